//! What `train` does when it is not told.

use crate::config::{Config, MAX_STEPS, Target};
use crate::error::{Result, require};
use crate::experiment::lab::Lab;
use crate::experiment::plan::{Plan, target_excess};
use crate::numeric::{difference, largest, rounded};
use crate::problem::{Loss, Optimum, Problem, Source};
use crate::schedule::{BatchSchedule, Gains, LrSchedule, Rate};
use crate::theory::Model;

/// A default fit has converged at this excess over the minimum loss. At 5e-4 a coefficient of real
/// data can still be half wrong.
const CONVERGED: f64 = 1e-9;
/// A run that is given a target and no length gives up after this many examples × features.
const PATIENCE: f64 = 1e11;

/// When a run ends.
pub(super) struct Length {
    pub steps: u64,
    pub target: Option<f64>,
}

/// With stored data and no step settings, sets those of a fit that converges: momentum from the
/// condition number, and a batch that doubles up to all rows at the pace of the slowest direction.
pub(super) fn choose_fit(lab: &Lab, config: &mut Config) {
    let problem = lab.problem;
    let told = config.entries().any(|(setting, _)| {
        matches!(setting.group, "Step" | "Schedules") && setting.name != "sampling"
    });
    let (Source::Stored(rows), false) = (&problem.source, told || lab.custom_schedule.is_some())
    else {
        return;
    };
    config.batch = vec![(rows.len() / 4).clamp(1, 256) as u64];
    let unbounded = config.steps.is_none() && config.epochs.is_none();
    let Some(optimum) = &problem.optimum else {
        (config.momentum, config.lr_schedule) = (Some(0.9), Some(LrSchedule::Cosine));
        config.steps = config.steps.or(unbounded.then_some((rows.len() as u64 / 16).max(1000)));
        return lab.warn(
            "there are too many features to solve for the optimum, so convergence is not checked"
                .into(),
        );
    };
    // An exact fit has a minimum loss of 0, which f32 can only approach.
    let target = rounded((CONVERGED * optimum.loss).max(1e-13 * problem.start_loss));
    let root = (problem.safe_rate(0.0, Default::default()).sharpness
        / flattest_that_matters(problem, optimum, target))
    .sqrt()
    .clamp(1.0, 1e4);
    config.momentum = Some(((1.0 - 1.0 / root).powi(2) * 1e6).round() / 1e6);
    config.batch_schedule = Some(BatchSchedule::Step(2.0, root.ceil() as u64));
    if unbounded {
        config.target_excess.get_or_insert(Target::Excess(target));
    }
}

/// The smallest curvature, but for directions that start within the target between them.
fn flattest_that_matters(problem: &Problem, optimum: &Optimum, target: f64) -> f64 {
    let (curvatures, start) = (
        optimum.hessian.eigenvalues(),
        optimum.hessian.rotate(difference(&problem.start, &optimum.theta)),
    );
    let mut spare = if problem.loss == Loss::Squared { target / 2.0 } else { 0.0 };
    let matters = |&(&h, delta): &(&f64, f64)| {
        spare -= 0.5 * h * delta * delta;
        spare < 0.0
    };
    curvatures.iter().zip(start).find(matters).map_or(largest(curvatures), |(&h, _)| h)
}

pub(super) fn plan<'a>(
    lab: &Lab,
    config: &mut Config,
    model: Option<&'a Model>,
) -> Result<(Plan<'a>, Length)> {
    config.replicas.get_or_insert(1);
    let target = config.target_excess.map(|target| target_excess(lab, target)).transpose()?;
    if target.is_none() && config.epochs.is_none() {
        config.steps.get_or_insert(1000);
    }
    let mut plan = Plan::new(lab, config, model)?;
    if lab.custom_schedule.is_none() {
        choose_step(lab, config, &mut plan, target);
    }
    let examples = config
        .epochs
        .zip(lab.problem.examples())
        .map(|(epochs, rows)| (epochs * rows as f64).ceil() as u64);
    let planned = examples
        .filter(|_| !plan.schedule.is_adaptive())
        .map(|examples| steps_for(&plan, examples))
        .transpose()?;
    let steps = [config.steps, planned].into_iter().flatten().min();
    require(
        steps.is_some() || !plan.schedule.needs_horizon(),
        "steps",
        "is needed, since a cosine or linear schedule runs over a known length",
    )?;
    plan.schedule.horizon = steps.unwrap_or(u64::MAX);
    let (steps, examples) = match (steps, examples) {
        (None, None) => patient_length(lab, &plan, target),
        _ => (steps.unwrap_or(MAX_STEPS), examples.filter(|_| planned.is_none())),
    };
    Ok((Plan { most_examples: examples.unwrap_or(u64::MAX), ..plan }, Length { steps, target }))
}

fn choose_step(lab: &Lab, config: &mut Config, plan: &mut Plan, target: Option<f64>) {
    if config.batch.is_empty() {
        config.batch.push(plan.schedule.max_batch.min(32));
    }
    let batch = config.batch[0];
    config.lr_schedule.get_or_insert_default();
    let grows = *config.batch_schedule.get_or_insert_default() != BatchSchedule::Constant;
    if config.lr.is_empty() && !grows {
        let settles = plan.model.zip(target).filter(|_| plan.has_floor());
        let low_enough = settles
            .map_or(f64::INFINITY, |(model, target)| model.rate_with_floor(0.7 * target, batch));
        config.lr.push(rounded(plan.safe_rate(lab, batch).min(low_enough)));
    }
    config.max_batch = grows.then_some(plan.schedule.max_batch);
    plan.schedule.batch = batch;
    plan.schedule.lr = config.lr.first().map_or_else(
        || Rate::Safe(lab.problem.safe_rate(plan.momentum, plan.sampling)),
        |&lr| Rate::Fixed(lr),
    );
}

/// The steps in which a preset schedule takes `examples` examples.
fn steps_for(plan: &Plan, examples: u64) -> Result<u64> {
    let schedule = crate::schedule::Schedule {
        lr_schedule: LrSchedule::Constant,
        warmup: 0,
        ..plan.schedule.clone()
    };
    let (mut steps, mut left) = (0, examples);
    if let BatchSchedule::Linear(last) = schedule.batch_schedule {
        (steps, left) = ((2 * examples).div_ceil(schedule.batch + last), 0);
    }
    while left > 0 && steps <= MAX_STEPS {
        let leg = schedule.leg(steps, Gains::NONE);
        let taken = leg.steps.min(left.div_ceil(leg.batch.max(1)));
        (steps, left) = (steps + taken, left.saturating_sub(taken * leg.batch));
    }
    require(steps <= MAX_STEPS, "epochs", format!("would take more than {MAX_STEPS} steps"))?;
    Ok(steps)
}

/// Steps and examples enough for any run that is going to reach its target.
fn patient_length(lab: &Lab, plan: &Plan, target: Option<f64>) -> (u64, Option<u64>) {
    let cells = lab.problem.dim().max(16) as f64;
    let first = plan.schedule.leg(0, Gains::NONE);
    // A constant schedule that is not there after this many relaxation times is on its floor.
    let settled = plan.model.filter(|model| model.global && plan.has_floor()).map(|model| {
        let hopeless = model
            .floor_excess(first.lr, first.batch)
            .zip(target)
            .is_some_and(|(floor, target)| floor > 2.0 * target);
        (if hopeless { 10.0 } else { 400.0 }) * model.relaxation_steps(first.lr)
            + plan.schedule.warmup as f64
    });
    let steps = settled.unwrap_or(2e6).clamp(1000.0, PATIENCE / cells / 16.0) as u64;
    let examples = lab.problem.examples().map(|_| (PATIENCE / cells / plan.replicas as f64) as u64);
    (steps, examples)
}
