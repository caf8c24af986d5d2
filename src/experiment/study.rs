//! The main job: variance, training, a sweep and a comparison of schedules on one problem.

use serde::Serialize;

use super::lab::Lab;
use super::outcome::Status;
use super::plan::Plan;
use super::sweep::{self, BestSetting, Sweep};
use super::train::{self, Comparison, Training};
use super::variance::{self, Variance};
use crate::config::{Command, Config, Variant};
use crate::error::Result;
use crate::schedule::{BatchSchedule, LrSchedule, SNR_MARGIN};

/// The parts of a study. One is `None` if the study stopped before it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Study {
    /// `Diverged` if the training run or the whole sweep did.
    pub status: Status,
    /// Gradient variance at the start.
    pub variance: Option<Variance>,
    /// Loss and SNR over training: on stored data the default fit, otherwise down to a noise floor.
    pub train: Option<Training>,
    /// The batch-size trade-off.
    pub sweep: Option<Sweep>,
    /// Five schedules, raced to the sweep's target.
    pub schedules: Option<Comparison>,
}

pub(super) fn run(lab: &Lab, config: &mut Config) -> Result<Study> {
    lab.problem.solved()?;
    config.replicas.get_or_insert(16);
    let variance =
        lab.unless_interrupted(variance::run(lab, &mut config.only_for(Command::Variance)?))?;
    let train = lab.unless_interrupted(train::run(lab, &mut training(lab, config)?))?;
    let mut swept = config.only_for(Command::Sweep)?;
    let sweep = lab.unless_interrupted(sweep::run(lab, &mut swept))?;
    let race = |sweep: &Sweep| {
        // At a quarter of the critical batch size a constant η wastes few examples, so it is a fair rival.
        let quarter = sweep.balanced.as_ref()?.batch / 4;
        let baseline =
            sweep.best.iter().rfind(|best| best.batch <= quarter).or(sweep.best.first())?;
        Some(schedules(lab, &swept, baseline, sweep.critical.target_excess))
    };
    let schedules = lab.unless_interrupted(sweep.as_ref().and_then(race).transpose())?.flatten();
    let statuses =
        [train.as_ref().map(|train| train.status), sweep.as_ref().map(|sweep| sweep.status)];
    let status = lab.status(statuses.contains(&Some(Status::Diverged)));
    Ok(Study { status, variance, train, sweep, schedules })
}

/// The study's one training run. Lists and the target are for the sweep.
fn training(lab: &Lab, config: &Config) -> Result<Config> {
    let mut config = Config { target_excess: None, ..config.only_for(Command::Train)? };
    if config.lr.len() > 1 || config.batch.len() > 1 {
        (config.lr, config.batch) = (Vec::new(), Vec::new());
    }
    if lab.problem.is_stored() {
        // Every replica's probes read every row.
        config.replicas = config.replicas.min(Some(4));
    } else {
        config.probe_examples.get_or_insert(((1 << 15) / lab.problem.dim() as u64).clamp(64, 1024));
    }
    if Plan::new(lab, &config, None)?.schedule.needs_horizon() {
        config.steps.get_or_insert(1000);
    }
    Ok(config)
}

/// Each schedule takes its batch size and its pace from `baseline`, and gets its own best η. The SNR
/// rule is there to save tuning, so it gets none.
fn schedules(lab: &Lab, swept: &Config, baseline: &BestSetting, target: f64) -> Result<Comparison> {
    let (batch, pace) = (baseline.batch, baseline.steps.div_ceil(4));
    let most = lab.problem.examples().unwrap_or(u32::MAX.into()).min(16 * batch);
    let steady = Config { batch: vec![batch], ..Config::default() };
    let growing = |schedule| Config {
        batch: vec![(batch / 8).max(2)],
        batch_schedule: Some(schedule),
        max_batch: Some(most),
        ..Config::default()
    };
    let mut base = Config {
        lr: Vec::new(),
        batch: Vec::new(),
        lr_schedule: None,
        batch_schedule: None,
        max_batch: None,
        warmup: None,
        average: false,
        ..swept.clone()
    };
    (base.steps, base.epochs) = (Some(8 * baseline.steps + 64), None);
    for (name, mut changes) in [
        ("constant η", steady.clone()),
        (
            "decaying η",
            Config {
                lr_schedule: Some(LrSchedule::Power(1.0, 4.0 * pace as f64)),
                ..steady.clone()
            },
        ),
        ("growing B", growing(BatchSchedule::Step(2.0, pace))),
        ("tail averaging", Config { average: true, ..steady }),
    ] {
        changes.lr.extend(sweep::best_rate(lab, &base.changed_by(&changes)?, target)?);
        base.variants.push(Variant { name: name.into(), changes });
    }
    let changes = Config {
        lr_schedule: Some(LrSchedule::Snr(SNR_MARGIN)),
        ..growing(BatchSchedule::Snr(SNR_MARGIN))
    };
    base.variants.push(Variant { name: "SNR rule".into(), changes });
    train::compare(lab, &mut base)
}
