//! The target and the batch sizes of a sweep that is not given them.

use crate::config::{Config, Target};
use crate::error::{Error, Result, require};
use crate::experiment::lab::Lab;
use crate::experiment::plan::{Plan, target_excess};
use crate::numeric::rounded;
use crate::problem::Loss;
use crate::schedule::BatchSchedule;

/// A chosen target lets several batch sizes get there within this many examples × features.
const BUDGET: f64 = 5e8;
/// Examples × features after which a search stops allowing more steps.
pub(super) const PATIENCE: f64 = 2e10;
const FEWEST_BATCHES: usize = 6;
const LARGEST_BATCH: u64 = 1 << 20;

/// What one step of one rate costs, in examples × features.
pub(super) fn step_cells(lab: &Lab, plan: &Plan, batch: u64) -> f64 {
    let examples = lab.problem.examples().map_or(1, |_| batch + 2);
    examples as f64 * (plan.replicas * lab.problem.dim().max(16)) as f64
}

/// A promising constant rate, and roughly its steps to `target`.
pub(super) fn outlook(lab: &Lab, plan: &Plan, batch: u64, target: f64) -> (f64, f64) {
    let safe = plan.safe_rate(lab, batch);
    // Theory takes rows to be Gaussian, and under squared loss rare rows make such rates diverge.
    let wary = lab.problem.is_stored() && lab.problem.loss == Loss::Squared;
    let most = if wary { 2.0 * safe } else { f64::INFINITY };
    plan.model.map_or((safe, 1e3), |model| model.promising_rate(batch, target, most))
}

/// Fills in the target and the batch sizes, and gives the target as an excess.
pub(super) fn aim(lab: &Lab, config: &mut Config, plan: &Plan) -> Result<f64> {
    let (least, start) = (lab.problem.solved()?.loss, lab.problem.start_excess());
    if start <= 1e-12 * least {
        return Err(Error::Input("the start is already the optimum: the features explain none of the target, so there is nothing to sweep".into()));
    }
    let target = match config.target_excess {
        Some(target) => target_excess(lab, target)?,
        None => {
            let usual = if least > 1e-6 * start { least / 100.0 } else { start / 1e3 };
            let mut target = usual.min(start / 10.0);
            while 2.0 * target <= start / 10.0
                && batches(lab, plan, target)
                    .iter()
                    .take(FEWEST_BATCHES)
                    .any(|&(_, cells)| cells > BUDGET)
            {
                target *= 2.0;
            }
            let chosen = if target == least / 100.0 {
                Target::Percent(1.0)
            } else {
                Target::Excess(rounded(target))
            };
            target_excess(lab, *config.target_excess.insert(chosen))?
        }
    };
    require(
        target < start,
        "target-excess",
        format!("the start is already there, at an excess of {start:.3e}"),
    )?;
    if config.batch.is_empty() {
        config.batch = batches(lab, plan, target).into_iter().map(|(batch, _)| batch).collect();
    }
    config.batch.sort_unstable();
    config.batch.dedup();
    Ok(target)
}

/// Doubling batch sizes, up to where they stop saving steps, by rising expected cost. Dear ones
/// are left out while there are enough others.
fn batches(lab: &Lab, plan: &Plan, target: f64) -> Vec<(u64, f64)> {
    let schedule = &plan.schedule;
    let ceiling = if let BatchSchedule::Linear(last) = schedule.batch_schedule {
        last
    } else {
        schedule.max_batch
    }
    .min(LARGEST_BATCH);
    let doubled = |&batch: &u64| (batch < ceiling).then(|| ceiling.min(2 * batch));
    let fewest_steps = outlook(lab, plan, ceiling, target).1;
    let (mut costs, mut past_the_knee) = (Vec::new(), 0);
    for batch in
        std::iter::successors(Some(ceiling.min(1 + u64::from(schedule.is_adaptive()))), doubled)
    {
        let steps = outlook(lab, plan, batch, target).1;
        costs.push((batch, steps * step_cells(lab, plan, batch)));
        past_the_knee += usize::from(steps <= 1.35 * fewest_steps);
        if past_the_knee >= 2 && costs.len() >= FEWEST_BATCHES {
            break;
        }
    }
    costs.sort_by(|a, b| a.1.total_cmp(&b.1));
    costs.truncate(costs.partition_point(|&(_, cells)| cells <= 3.0 * BUDGET).max(FEWEST_BATCHES));
    costs
}
