//! One schedule: the loss and the noise over training, and the fitted model.

mod compare;
mod defaults;
mod fit;
mod trace;

pub(super) use compare::compare;
pub use compare::{Comparison, TrainedVariant};
use defaults::Length;
pub use fit::Fit;
use serde::{Deserialize, Serialize};
pub use trace::TraceRow;
use trace::Tracer;

use super::ensemble::{Ensemble, Next, View, next_on_grid};
use super::lab::Lab;
use super::model::FittedModel;
use super::outcome::Status;
use super::plan::{self, Plan};
use super::summary::DataSummary;
use crate::config::Config;
use crate::engine::DIVERGED;
use crate::error::Result;
use crate::numeric::{add_scaled, mean, mean_vector, rounded};
use crate::schedule::Gains;
use crate::theory::Accuracy;

/// Targets are checked at every step up to 128, and then about every 1%.
const CHECKS_PER_DOUBLING: u64 = 64;

/// What one schedule did.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Training {
    /// How it ended.
    pub status: Status,
    /// The rows that it used.
    pub data: DataSummary,
    /// The mean over replicas of the final parameters; `None` if it diverged.
    pub model: Option<FittedModel>,
    /// How good that model is.
    pub fit: Option<Fit>,
    /// The excess loss that it was to reach.
    pub target_excess: Option<f64>,
    /// Where and why it diverged.
    pub divergence: Option<Divergence>,
    /// The Robbins–Monro conditions, for a preset rate at one batch size.
    pub robbins_monro: Option<RobbinsMonro>,
    /// How good the trace's predictions are, if it has any.
    pub theory: Option<Accuracy>,
    /// From step 0 to the last step.
    pub trace: Vec<TraceRow>,
}

/// A run whose loss passed a multiple of its starting loss.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Divergence {
    /// The first step at which a replica did.
    pub step: u64,
    /// That multiple.
    pub loss_multiple: f64,
    /// A learning rate that is stable at the first batch size.
    pub stable_lr: f64,
}

/// The two conditions under which a schedule, continued for ever, converges on any convex loss.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct RobbinsMonro {
    /// Σηₜ is infinite, so that it can travel any distance.
    pub sum_diverges: bool,
    /// Σηₜ² is finite, so that its noise dies out.
    pub squares_converge: bool,
}

#[derive(Serialize, Deserialize)]
struct State {
    ensemble: Ensemble,
    tracer: Tracer,
    /// The last step to take. It moves up when a replica is found to have diverged.
    end: u64,
    status: Option<Status>,
}

pub(super) fn run(lab: &Lab, config: &mut Config) -> Result<Training> {
    defaults::choose_fit(lab, config);
    let model = plan::model(lab, config);
    let (plan, length) = defaults::plan(lab, config, model.as_ref())?;
    let start = || {
        let ensemble = Ensemble::new(lab, &plan, plan.start(&[1.0]))?;
        Ok(State {
            ensemble,
            tracer: Tracer::new(&plan, config, &length),
            end: length.steps,
            status: None,
        })
    };
    let mut state = lab.partial_stage(start, |state| round(lab, &plan, &length, state))?;
    let view = state.ensemble.view(&plan);
    if state.status.is_none() {
        state.tracer.record_unprobed(lab, &plan, &view);
    }
    let status = state.status.unwrap_or(Status::Interrupted);
    let first = plan.schedule.leg(0, Gains::NONE);
    let divergence = view.diverged_at(0).map(|step| Divergence {
        step,
        loss_multiple: DIVERGED,
        stable_lr: rounded(plan.safe_rate(lab, first.batch)),
    });
    let theta = divergence.is_none().then(|| mean_answer(lab, &view));
    if status == Status::Completed {
        warn(lab, config, &plan, &length, &state.tracer.rows);
    }
    let conditions =
        plan.schedule.lr_schedule.robbins_monro().filter(|_| plan.schedule.has_one_batch_size());
    Ok(Training {
        status,
        data: DataSummary::new(lab.problem),
        model: theta.as_ref().map(|theta| FittedModel::new(lab.problem, theta)),
        fit: theta.map(|theta| Fit::new(lab, &theta)),
        target_excess: length.target,
        divergence,
        robbins_monro: conditions.map(|(sum_diverges, squares_converge)| RobbinsMonro {
            sum_diverges,
            squares_converge,
        }),
        theory: plan.predicting_model().map(|model| model.accuracy),
        trace: state.tracer.rows,
    })
}

fn round(lab: &Lab, plan: &Plan, length: &Length, state: &mut State) -> Result<bool> {
    let State { ensemble, tracer, end, status } = state;
    let (step, grid, fresh) = (ensemble.clock().step, tracer.grid, tracer.rows.is_empty());
    let next_check = |step| {
        length.target.map_or(u64::MAX, |_| next_on_grid(step, CHECKS_PER_DOUBLING, u64::MAX))
    };
    let (last, spent) = (*end, ensemble.clock().examples as f64 / plan.most_examples as f64);
    lab.progress("training", spent.max(step as f64 / last.max(1) as f64));
    let mut visit = |view: &View| {
        if let Some(step) = view.diverged_at(0).filter(|&step| step < view.step()) {
            *end = step;
            return Ok(Next::Rewind);
        }
        let finished =
            view.step() == length.steps || view.runs.clock.examples >= plan.most_examples;
        let checked = finished || view.step() == 0 || next_check(view.step() - 1) == view.step();
        let ended = match length.target {
            _ if view.diverged_at(0).is_some() => Some(Status::Diverged),
            Some(target) if checked && mean(&lab.heights(view.answers(0))) <= target => {
                Some(Status::Reached)
            }
            _ => finished.then_some(Status::Completed),
        };
        tracer.record(lab, plan, view, ended)?;
        *status = ended;
        Ok(if ended.is_some() { Next::Stop } else { Next::Continue })
    };
    if fresh {
        visit(&ensemble.view(plan))?;
    } else {
        // Steps past a target are wasted, so a run that has one looks only a little ahead.
        let ahead = length.target.map_or(last, |_| last.min(step + step / 8 + 4));
        ensemble.round_in_full(
            lab,
            plan,
            ahead,
            |step| grid.next(step).min(next_check(step)).min(last),
            visit,
        )?;
    }
    Ok(status.is_some())
}

/// The mean over replicas of their answers, as θ.
fn mean_answer(lab: &Lab, view: &View) -> Vec<f64> {
    let mut theta = mean_vector(&view.answers(0), lab.problem.dim());
    add_scaled(&mut theta, 1.0, &lab.engine.anchor);
    theta
}

fn warn(lab: &Lab, config: &Config, plan: &Plan, length: &Length, trace: &[TraceRow]) {
    let (Some(first), Some(last)) = (trace.first(), trace.last()) else {
        return;
    };
    if let Some(target) = length.target {
        let floor = plan
            .model
            .filter(|_| plan.has_floor())
            .and_then(|model| model.floor_excess(last.lr, last.batch));
        let cause = match floor {
            Some(floor) if floor > target => format!(
                "this η and B have a noise floor of {floor:.2e}. Lower --lr or raise --batch"
            ),
            _ if config.no_standardize => {
                "leave out --no-standardize, or allow more --steps".into()
            }
            _ => "allow more --steps or, if features are nearly collinear, add a small --l2".into(),
        };
        lab.warn(format!("the excess did not reach {target:.2e} in {} steps: {cause}", last.step));
    }
    if last.loss > 2.0 * first.loss {
        lab.warn(format!(
            "the loss rose from {:.2e} to {:.2e}, so η is too large or the noise is strong",
            first.loss, last.loss
        ));
    }
    if plan.predicting_model().is_some_and(|model| !model.holds_for(last.examples)) {
        lab.warn("batches within an epoch are dependent, so predictions stop after a twentieth of the rows".into());
    }
}
