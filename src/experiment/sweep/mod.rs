//! For each batch size, the best learning rate and what it costs to reach a target.

mod aim;
mod curve;
mod knee;
mod race;
mod scales;
mod search;

pub use knee::{CriticalBatch, Knee};
pub use scales::NoiseScales;
use search::{Column, Search};
use serde::Serialize;

use super::lab::Lab;
use super::outcome::Status;
use super::plan::{self, Plan};
use super::timer::Timer;
use crate::config::{Command, Config, MAX_STEPS};
use crate::error::Result;
use crate::theory::Accuracy;

/// The looser targets, as multiples of the target.
const LOOSER: [f64; 2] = [4.0, 16.0];

/// The trade-off between steps and examples.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Sweep {
    /// `Diverged` only if every cell did.
    pub status: Status,
    /// Every setting that was tried, by batch size and then learning rate.
    pub cells: Vec<SweepCell>,
    /// The best setting of each batch size that reached the target.
    pub best: Vec<BestSetting>,
    /// The target and its critical batch size.
    #[serde(flatten)]
    pub critical: CriticalBatch,
    /// The same for looser targets, each with its own best rates.
    pub looser_targets: Vec<CriticalBatch>,
    /// The best setting that takes the fewest seconds.
    pub recommended: Option<BestSetting>,
    /// The one that takes the fewest examples.
    pub most_data_efficient: Option<BestSetting>,
    /// The one nearest the critical batch size or, without one, with the least steps × examples.
    pub balanced: Option<BestSetting>,
    /// Along the run of `balanced`.
    pub noise_scales: Vec<NoiseScales>,
    /// The predicted limits of a constant learning rate.
    pub stability: Vec<Stability>,
    /// How good `steps_theory` is, if there is any.
    pub theory: Option<Accuracy>,
}

/// One learning rate at one batch size.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SweepCell {
    /// The first batch size.
    pub batch: u64,
    /// The learning rate before its schedule.
    pub lr: f64,
    /// `Completed` means that it ran out of steps.
    pub status: Status,
    /// The first t at which the mean excess over steps 0.9t to 1.1t was at most the target.
    pub steps: Option<u64>,
    /// The same for the predicted curve, up to three times the best steps.
    pub steps_theory: Option<u64>,
}

/// The learning rate that took the fewest steps at one batch size.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct BestSetting {
    /// The first batch size.
    pub batch: u64,
    /// The learning rate before its schedule.
    pub lr: f64,
    /// Measured steps to the target.
    pub steps: u64,
    /// Predicted steps at this rate.
    pub steps_theory: Option<u64>,
    /// One run's examples to the target.
    pub examples: u64,
    /// One run's time to the target.
    pub seconds: f64,
    /// The measured steps over the fitted hyperbola's, less 1.
    pub residual: Option<f64>,
    /// The loss on held-out rows, a tenth past the target's step.
    pub holdout_loss: Option<f64>,
    /// A `train` command that repeats it.
    pub command: String,
}

/// Where a constant learning rate stops being stable.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Stability {
    /// B.
    pub batch: u64,
    /// The limit in mean square, which is known for Gaussian rows and the quadratic.
    pub largest_lr: Option<f64>,
    /// A rate that is stable on any data.
    pub safe_lr: f64,
}

pub(super) fn run(lab: &Lab, config: &mut Config) -> Result<Sweep> {
    config.replicas.get_or_insert(16);
    config.lr.sort_by(f64::total_cmp);
    config.lr.dedup();
    let model = plan::model(lab, config);
    let plan = Plan::new(lab, config, model.as_ref())?;
    let target = aim::aim(lab, config, &plan)?;
    let config = &*config;
    let (mut timer, mut cells, mut best) = (Timer::new(lab, config, &plan), Vec::new(), Vec::new());
    let columns = columns(lab, config, &plan, target, |column| {
        let (batch, predicted) = (column.plan.schedule.batch, column.predicted_steps(target));
        for (entrant, steps_theory) in column.entrants.iter().zip(predicted) {
            let (lr, steps) = (entrant.lr, entrant.reached.map(|point| point.step));
            if let Some((_, point)) = column.winner().filter(|(winner, _)| winner.lr == lr) {
                let (seconds, command) = (
                    timer.seconds(point.step, point.examples)?,
                    train_config(config, &column.plan, lr).command_line(Command::Train),
                );
                let (steps, examples, holdout_loss) =
                    (point.step, point.examples, entrant.holdout_loss);
                best.push(BestSetting {
                    batch,
                    lr,
                    steps,
                    steps_theory,
                    examples,
                    seconds,
                    residual: None,
                    holdout_loss,
                    command,
                });
            }
            cells.push(SweepCell { batch, lr, status: entrant.status, steps, steps_theory });
        }
        Ok(())
    })?;
    warn(lab, config, &columns);
    let critical = critical_batch(target, &columns);
    best.iter_mut().for_each(|best| {
        best.residual =
            critical.steps_at(best.batch as f64).map(|fitted| best.steps as f64 / fitted - 1.0)
    });
    let least = |cost: &dyn Fn(&BestSetting) -> f64| {
        best.iter().min_by(|a, b| cost(a).total_cmp(&cost(b))).cloned()
    };
    let balanced = least(&|best| {
        critical.critical_batch.map_or(best.steps as f64 * best.examples as f64, |knee| {
            (best.batch as f64 / knee).ln().abs()
        })
    });
    let scales_of = |best: &BestSetting| {
        let column = columns.iter().find(|column| column.plan.schedule.batch == best.batch)?;
        Some(scales::along(lab, &column.plan.at(best.lr, best.batch), best.steps))
    };
    let noise_scales = lab
        .unless_interrupted(balanced.as_ref().and_then(scales_of).transpose())?
        .flatten()
        .unwrap_or_default();
    let looser_targets = if critical.knee == Knee::TooFewPoints {
        Vec::new()
    } else {
        looser_targets(lab, config, &plan, critical)?
    };
    let failed = cells.iter().all(|cell| cell.status == Status::Diverged);
    Ok(Sweep {
        status: lab.status(failed),
        recommended: least(&|best| best.seconds),
        most_data_efficient: least(&|best| best.examples as f64),
        stability: config.batch.iter().map(|&batch| stability(lab, &plan, batch)).collect(),
        theory: plan.predicting_model().map(|model| model.accuracy),
        cells,
        best,
        critical,
        looser_targets,
        balanced,
        noise_scales,
    })
}

/// The learning rate at which these settings reach `target` soonest, if any does.
pub(super) fn best_rate(lab: &Lab, config: &Config, target: f64) -> Result<Option<f64>> {
    let model = plan::model(lab, &mut config.clone());
    let search = Search { lab, config, target, tick: &|| lab.progress("tuning schedules", 0.0) };
    Ok(search
        .column(&Plan::new(lab, config, model.as_ref())?, config.batch[0])?
        .winner()
        .map(|(winner, _)| winner.lr))
}

fn columns<'p>(
    lab: &Lab,
    config: &Config,
    plan: &Plan<'p>,
    target: f64,
    mut visit: impl FnMut(&Column) -> Result<()>,
) -> Result<Vec<Column<'p>>> {
    let (task, places) =
        (format!("sweeping to {target:.2e}"), (0..config.batch.len()).collect::<Vec<_>>());
    lab.each(&task, &places, |&place| {
        let tick = || lab.progress(&task, place as f64 / places.len() as f64);
        let column =
            Search { lab, config, target, tick: &tick }.column(plan, config.batch[place])?;
        visit(&column).map(|()| column)
    })
}

fn critical_batch(target: f64, columns: &[Column]) -> CriticalBatch {
    let point =
        |column: &Column| Some((column.plan.schedule.batch as f64, column.winner()?.1.step as f64));
    CriticalBatch::fit(target, &columns.iter().filter_map(point).collect::<Vec<_>>())
}

/// A looser target has a smaller critical batch size, so each leaves out the batches well past the last.
fn looser_targets(
    lab: &Lab,
    config: &Config,
    plan: &Plan,
    mut fit: CriticalBatch,
) -> Result<Vec<CriticalBatch>> {
    let (mut config, mut fits) = (config.clone(), Vec::new());
    for target in LOOSER
        .map(|multiple| multiple * fit.target_excess)
        .into_iter()
        .filter(|&target| target <= lab.problem.start_excess() / 2.0)
    {
        let wanted = config.batch.partition_point(|&batch| {
            fit.critical_batch.is_none_or(|knee| batch as f64 <= 3.0 * knee)
        });
        config.batch.truncate(wanted.max(5));
        fit = critical_batch(target, &columns(lab, &config, plan, target, |_| Ok(()))?);
        fits.extend((!lab.interrupted.get()).then_some(fit));
    }
    Ok(fits)
}

fn stability(lab: &Lab, plan: &Plan, batch: u64) -> Stability {
    let gaussian = plan.model.filter(|model| model.global && !lab.problem.is_stored());
    Stability {
        batch,
        largest_lr: gaussian.map(|model| model.stable_rate(batch)),
        safe_lr: plan.safe_rate(lab, batch),
    }
}

fn train_config(config: &Config, plan: &Plan, lr: f64) -> Config {
    let steps = Some(plan.schedule.horizon).filter(|&horizon| horizon <= MAX_STEPS);
    Config {
        lr: vec![lr],
        batch: vec![plan.schedule.batch],
        steps,
        epochs: None,
        step_cost: Vec::new(),
        layout: None,
        ..config.clone()
    }
}

fn warn(lab: &Lab, config: &Config, columns: &[Column]) {
    let batches = |holds: &dyn Fn(&Column) -> bool| {
        let names: Vec<String> = columns
            .iter()
            .filter(|column| holds(column))
            .map(|column| column.plan.schedule.batch.to_string())
            .collect();
        (!names.is_empty()).then(|| names.join(", "))
    };
    if let Some(batches) = batches(&|column| column.is_won_at_an_edge()) {
        let advice = if config.lr.is_empty() {
            ""
        } else {
            ", so --lr is too narrow. Widen it, or leave it out"
        };
        lab.warn(format!("at B = {batches} the best η is at an edge of those tried{advice}"));
    }
    if let Some(batches) = batches(&|column| column.winner().is_none()) {
        let advice = if config.lr.is_empty() { "" } else { ", widen --lr" };
        lab.warn(format!("at B = {batches} no η reached the target. Loosen --target-excess{advice} or allow more --steps"));
    }
}
