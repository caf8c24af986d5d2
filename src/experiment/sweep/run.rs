//! A sweep: its searches, and what follows from them.

use futures_util::future::{try_join, try_join3};
use itertools::Itertools;

use super::aim::aim;
use super::knee::{CriticalBatch, Knee};
use super::race::FIELD;
use super::result::{BestSetting, Stability, Sweep, SweepCell};
use super::scales;
use super::search::{Search, Tuning, predicted_steps};
use crate::config::{Command, Config, MAX_STEPS};
use crate::error::Result;
use crate::experiment::context::Context;
use crate::experiment::outcome::Status;
use crate::experiment::plan::Plan;
use crate::experiment::setup::Setup;
use crate::experiment::timer::Timer;
use crate::experiment::warning::Warning;
use crate::spec::Spec;

/// The looser targets, as multiples of the target.
const LOOSER: [f64; 2] = [4.0, 16.0];

pub(in crate::experiment) async fn run(
    context: &Context<'_>,
    setup: &Setup<'_>,
    spec: &Spec,
) -> Result<(Sweep, Spec)> {
    let aimed = Aimed::new(context, setup, spec)?;
    Ok((aimed.search().await?.conclude().await?, aimed.spec.clone()))
}

/// The learning rate at which a spec's first batch size reaches `target` soonest, if any does.
pub(in crate::experiment) async fn best_rate(
    context: Context<'_>,
    setup: &Setup<'_>,
    spec: &Spec,
    target: f64,
) -> Result<Option<f64>> {
    let (search, plan) = (Search::new(context, spec, target, false), Plan::new(setup, spec)?);
    Ok(search.run(&plan, spec.schedule.batches[0]).await?.winner().map(|(winner, _)| winner.lr))
}

/// A sweep whose target and batch sizes are chosen.
pub(in crate::experiment) struct Aimed<'a> {
    context: &'a Context<'a>,
    pub spec: Spec,
    pub plan: Plan<'a>,
    pub target: f64,
}

/// A sweep whose best rates are found.
pub(in crate::experiment) struct Searched<'a> {
    aimed: &'a Aimed<'a>,
    tunings: Vec<Tuning<'a>>,
    critical: CriticalBatch,
}

/// A batch size's best rate, with its steps and examples to the target.
#[derive(Clone, Copy)]
pub(in crate::experiment) struct Best {
    pub batch: u64,
    pub lr: f64,
    pub steps: u64,
    examples: u64,
}

impl<'a> Aimed<'a> {
    pub fn new(context: &'a Context<'a>, setup: &'a Setup<'a>, spec: &Spec) -> Result<Self> {
        let (spec, target) = aim(context, spec, &Plan::new(setup, spec)?)?;
        Ok(Self { context, plan: Plan::new(setup, &spec)?, spec, target })
    }

    pub async fn search(&'a self) -> Result<Searched<'a>> {
        let (batches, engine) = (&self.spec.schedule.batches, self.plan.setup.engine);
        // These kernels are needed last. One compiles beside the races' own, and the rest while they run.
        let later = async {
            engine.prepare_probe();
            engine.driver.queue.pause().await;
            self.timer().prepare(batches)
        };
        let (tunings, ()) =
            try_join(self.tune(self.context.part("search"), self.target, batches), later).await?;
        Ok(Searched { aimed: self, critical: critical_batch(self.target, &tunings), tunings })
    }

    async fn tune(
        &'a self,
        context: Context<'a>,
        target: f64,
        batches: &[u64],
    ) -> Result<Vec<Tuning<'a>>> {
        let (task, numbers) = (
            format!("sweeping to {target:.2e}"),
            self.plan.numbers() * self.spec.schedule.rates.len().max(FIELD),
        );
        let search = |context, &batch| {
            Search::new(context, &self.spec, target, target == self.target).run(&self.plan, batch)
        };
        context.each(Some(&task), batches, numbers, search).await
    }

    fn timer(&self) -> Timer<'a> {
        Timer::new(self.context, &self.spec, &self.plan)
    }

    fn stability(&self, batch: u64) -> Stability {
        let gaussian = self
            .plan
            .model
            .as_ref()
            .filter(|model| model.global && self.plan.setup.objective.stored().is_none());
        Stability {
            batch,
            largest_lr: gaussian.map(|model| model.stable_rate(batch)),
            safe_lr: self.plan.safe_rate().at(batch),
        }
    }

    /// A `train` command that repeats one cell.
    fn command(&self, tuning: &Tuning, lr: f64) -> String {
        let config = Config {
            lr: vec![lr],
            batch: vec![tuning.batch()],
            steps: Some(tuning.plan.schedule.horizon).filter(|&horizon| horizon <= MAX_STEPS),
            epochs: None,
            step_cost: Vec::new(),
            layout: None,
            ..self.spec.config()
        };
        config.command_line(Command::Train)
    }
}

impl Searched<'_> {
    /// By rising batch size.
    pub fn best(&self) -> impl Iterator<Item = Best> {
        self.tunings.iter().filter_map(|tuning| {
            let (winner, point) = tuning.winner()?;
            Some(Best {
                batch: tuning.batch(),
                lr: winner.lr,
                steps: point.step,
                examples: point.examples,
            })
        })
    }

    /// The one nearest the critical batch size or, without one, with the least steps × examples.
    pub fn balanced(&self) -> Option<Best> {
        let cost = |best: &Best| match self.critical.critical_batch {
            Some(knee) => (best.batch as f64 / knee).ln().abs(),
            None => best.steps as f64 * best.examples as f64,
        };
        self.best().min_by(|a, b| cost(a).total_cmp(&cost(b)))
    }

    pub async fn conclude(&self) -> Result<Sweep> {
        let (Aimed { context, spec, plan, .. }, critical) = (self.aimed, self.critical);
        self.warn();
        // The host predicts once the device has been given the others' first rounds.
        let predicting = async {
            plan.setup.engine.driver.queue.pause().await;
            Ok(predicted_steps(plan, &self.tunings, self.aimed.target))
        };
        let (noise_scales, looser_targets, predicted) =
            try_join3(self.noise_scales(), self.looser_targets(), predicting).await?;
        let (cells, best) = self.tables(predicted)?;
        let least = |cost: fn(&BestSetting) -> f64| {
            best.iter().min_by(|a, b| cost(a).total_cmp(&cost(b))).cloned()
        };
        Ok(Sweep {
            status: context.status(cells.iter().all(|cell| cell.status == Status::Diverged)),
            recommended: least(|best| best.seconds),
            most_data_efficient: least(|best| best.examples as f64),
            balanced: self.balanced().and_then(|balanced| {
                best.iter().find(|best| best.batch == balanced.batch).cloned()
            }),
            stability: spec
                .schedule
                .batches
                .iter()
                .map(|&batch| self.aimed.stability(batch))
                .collect(),
            theory: plan.predicting_model().map(|model| model.accuracy),
            cells,
            best,
            critical,
            looser_targets,
            noise_scales,
        })
    }

    fn tables(&self, predicted: Vec<Option<u64>>) -> Result<(Vec<SweepCell>, Vec<BestSetting>)> {
        let (aimed, mut cells, mut best) = (self.aimed, Vec::new(), Vec::new());
        let mut predicted = predicted.into_iter();
        for tuning in &self.tunings {
            for (entrant, steps_theory) in tuning.entrants.iter().zip(&mut predicted) {
                let (batch, lr, steps) =
                    (tuning.batch(), entrant.lr, entrant.reached.map(|point| point.step));
                cells.push(SweepCell { batch, lr, status: entrant.status, steps, steps_theory });
                let Some((_, point)) = tuning.winner().filter(|(winner, _)| winner.lr == lr) else {
                    continue;
                };
                best.push(BestSetting {
                    batch,
                    lr,
                    steps: point.step,
                    steps_theory,
                    examples: point.examples,
                    seconds: aimed.timer().seconds(point.step, point.examples)?,
                    residual: self
                        .critical
                        .steps_at(batch as f64)
                        .map(|fitted| point.step as f64 / fitted - 1.0),
                    holdout_loss: entrant.holdout_loss,
                    command: aimed.command(tuning, lr),
                });
            }
        }
        Ok((cells, best))
    }

    async fn noise_scales(&self) -> Result<Vec<scales::NoiseScales>> {
        let context = self.aimed.context.part("scales");
        let tuning = |best: Best| {
            Some((best, self.tunings.iter().find(|tuning| tuning.batch() == best.batch)?))
        };
        let Some((best, tuning)) = self.balanced().and_then(tuning) else { return Ok(Vec::new()) };
        let scales =
            scales::along(&context, &tuning.plan.at(best.lr, best.batch), best.steps).await;
        Ok(context.unless_interrupted(scales)?.unwrap_or_default())
    }

    /// A looser target has a smaller critical batch size, so each leaves out the batches far past the last one.
    async fn looser_targets(&self) -> Result<Vec<CriticalBatch>> {
        let (aimed, mut fit, mut fits) = (self.aimed, self.critical, Vec::new());
        let mut batches = &aimed.spec.schedule.batches[..];
        for multiple in LOOSER.into_iter().filter(|_| self.critical.knee != Knee::TooFewPoints) {
            let target = multiple * aimed.target;
            if target > aimed.plan.setup.start_excess() / 2.0 {
                break;
            }
            let wanted = batches.partition_point(|&batch| {
                fit.critical_batch.is_none_or(|knee| batch as f64 <= 3.0 * knee)
            });
            batches = &batches[..wanted.max(5).min(batches.len())];
            fit = critical_batch(
                target,
                &aimed
                    .tune(aimed.context.part(format!("looser {multiple}")), target, batches)
                    .await?,
            );
            fits.extend((!aimed.context.is_interrupted()).then_some(fit));
        }
        Ok(fits)
    }

    fn warn(&self) {
        let (context, listed) = (self.aimed.context, !self.aimed.spec.schedule.rates.is_empty());
        let batches = |holds: fn(&Tuning) -> bool| {
            Some(
                self.tunings.iter().filter(|tuning| holds(tuning)).map(Tuning::batch).collect_vec(),
            )
            .filter(|all| !all.is_empty())
        };
        if let Some(batches) = batches(|tuning| tuning.is_won_at_an_edge()) {
            context.warn(Warning::BestAtEdge { batches, listed });
        }
        if let Some(batches) = batches(|tuning| tuning.winner().is_none()) {
            context.warn(Warning::NoneReached { batches, listed });
        }
    }
}

fn critical_batch(target: f64, tunings: &[Tuning]) -> CriticalBatch {
    let point = |tuning: &Tuning| Some((tuning.batch() as f64, tuning.winner()?.1.step as f64));
    CriticalBatch::fit(target, &tunings.iter().filter_map(point).collect_vec())
}
