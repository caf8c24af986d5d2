//! How a set of runs is to be trained, once every default is known.

use super::lab::Lab;
use crate::config::{Config, Target};
use crate::engine::{Keeps, Layout, Sampler, Start, Stream};
use crate::error::{Result, require};
use crate::schedule::{BatchSchedule, LrSchedule, Rate, Sampling, Schedule};
use crate::theory::Model;

#[derive(Clone)]
pub(super) struct Plan<'a> {
    pub schedule: Schedule,
    pub momentum: f64,
    pub average: bool,
    pub sampling: Sampling,
    pub replicas: usize,
    pub layout: Option<Layout>,
    /// No step starts once a run has taken this many examples.
    pub most_examples: u64,
    /// `None` when the problem has no known optimum.
    pub model: Option<&'a Model>,
}

/// The sampler, which is filled in where there are rows to sample.
pub(super) fn sampling(lab: &Lab, config: &mut Config) -> Sampling {
    lab.problem.examples().map_or(Sampling::Subset, |_| *config.sampling.get_or_insert_default())
}

/// The theory for these settings, whose momentum and sampler it fills in.
pub(super) fn model(lab: &Lab, config: &mut Config) -> Option<Model> {
    let sampling = sampling(lab, config);
    Model::new(lab.problem, *config.momentum.get_or_insert(0.0), sampling)
}

/// Every pair of a learning rate and a batch size, by batch size first.
pub(super) fn grid(config: &Config) -> impl Iterator<Item = (f64, u64)> {
    config.batch.iter().flat_map(|&batch| config.lr.iter().map(move |&lr| (lr, batch)))
}

/// The target as an excess loss.
pub(super) fn target_excess(lab: &Lab, target: Target) -> Result<f64> {
    let least = lab.problem.solved()?.loss;
    match target {
        Target::Excess(excess) => Ok(excess),
        Target::Percent(percent) => {
            require(
                least > 1e-14 * lab.problem.start_loss,
                "target-excess",
                "the minimum loss is 0, so give a number and not a percentage",
            )?;
            Ok(percent / 100.0 * least)
        }
    }
}

impl<'a> Plan<'a> {
    /// The settings as they stand, from a rate of 1 and a batch of 1.
    pub fn new(lab: &Lab, config: &Config, model: Option<&'a Model>) -> Result<Self> {
        let (lr_schedule, batch_schedule) =
            (config.lr_schedule.unwrap_or_default(), config.batch_schedule.unwrap_or_default());
        let rows = lab.problem.examples().unwrap_or(1 << 31);
        // The SNR rule never stops doubling, so something must bound its cost or hand over to η.
        let unbounded = matches!(batch_schedule, BatchSchedule::Snr(_))
            && (config.target_excess.is_none() || matches!(lr_schedule, LrSchedule::Snr(_)));
        let most = if unbounded {
            config.batch.iter().copied().fold(1 << 16, u64::max).min(rows)
        } else {
            rows
        };
        let schedule = Schedule {
            lr: Rate::Fixed(1.0),
            lr_schedule,
            warmup: config.warmup.unwrap_or(0),
            batch: 1,
            batch_schedule,
            max_batch: config.max_batch.unwrap_or(most),
            horizon: config.steps.unwrap_or(u64::MAX),
            custom: lab.custom_schedule.clone(),
        };
        if schedule.is_adaptive() {
            lab.problem.solved()?;
        }
        let (momentum, sampling) =
            (config.momentum.unwrap_or(0.0), config.sampling.unwrap_or_default());
        Ok(Self {
            schedule,
            momentum,
            average: config.average,
            sampling,
            replicas: config.replicas.unwrap_or(1) as usize,
            layout: config.layout,
            most_examples: u64::MAX,
            model,
        })
    }

    /// The same plan from another learning rate and batch size.
    pub fn at(&self, lr: f64, batch: u64) -> Self {
        Self {
            schedule: Schedule { lr: Rate::Fixed(lr), batch, ..self.schedule.clone() },
            ..self.clone()
        }
    }

    /// The rate that is stable on this problem at a batch size.
    pub fn safe_rate(&self, lab: &Lab, batch: u64) -> f64 {
        lab.problem.safe_rate(self.momentum, self.sampling).at(batch)
    }

    pub fn start<'r>(&self, rates: &'r [f64]) -> Start<'r> {
        let schedule = &self.schedule;
        let fixed = schedule.has_one_batch_size();
        // A subset of one is a single uniform draw, which needs no permutation. Where rates share the
        // draw, that saves less than another shader costs.
        let single =
            fixed && rates.len() == 1 && schedule.batch == 1 && self.sampling == Sampling::Subset;
        Start {
            replicas: self.replicas,
            rates,
            batch: schedule.typical_batch(),
            varying: false,
            sampler: if single { Sampler::Replacement } else { self.sampling.into() },
            keeps: Keeps {
                velocity: self.momentum > 0.0,
                mean: self.average,
                noise: schedule.is_adaptive(),
                centre: false,
            },
            momentum: self.momentum,
            stream: Stream::Training,
            layout: self.layout,
            limit: None,
        }
    }

    /// Whether these runs' answers end on the noise floor of one rate and batch size.
    pub fn has_floor(&self) -> bool {
        self.schedule.is_constant() && !self.average
    }

    /// The theory, if it predicts the excess loss of these runs over time.
    pub fn predicting_model(&self) -> Option<&'a Model> {
        self.model.filter(|model| model.global && !self.average && !self.schedule.is_adaptive())
    }
}
