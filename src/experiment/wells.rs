//! How noise shares runs between a flat and a sharp minimum of equal depth.

use serde::{Deserialize, Serialize};

use super::ensemble::{Ensemble, Next, View, next_on_grid};
use super::lab::Lab;
use super::outcome::Status;
use super::plan::{self, Plan};
use crate::config::Config;
use crate::engine::{Plane, Start, Stream};
use crate::error::{Result, require};
use crate::numeric::{Estimate, Interval, mean};
use crate::theory::escape::{barrier, flat_share};

/// Once the shares from the two starts are this close, as many steps again leave only its square.
const AGREEMENT: f64 = 0.05;

/// The flat well's share of the runs.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Wells {
    /// `Diverged` only if every row did.
    pub status: Status,
    /// One for each batch size and learning rate.
    pub rows: Vec<WellsRow>,
}

/// The share at one learning rate and batch size.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct WellsRow {
    /// B.
    pub batch: u64,
    /// η.
    pub lr: f64,
    /// `Reached` once the two starts agree, and `Completed` if the steps ran out first.
    pub status: Status,
    /// Steps taken.
    pub steps: u64,
    /// The flat well's share, if the two starts agree.
    pub flat_share: Option<f64>,
    /// From the spread of the replicas.
    pub flat_share_ci: Option<Interval>,
    /// Its share of the density exp(−2BL/ησ²), which holds for small η.
    pub predicted: Option<f64>,
    /// The shares over time.
    pub trace: Vec<Shares>,
}

/// The flat well's share at one step, among the runs that started in each well.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Shares {
    /// Steps taken.
    pub step: u64,
    /// Of those from the flat well.
    pub from_flat: f64,
    /// Of those from the sharp well.
    pub from_sharp: f64,
}

#[derive(Serialize, Deserialize)]
struct State {
    ensemble: Ensemble,
    trace: Vec<Shares>,
    status: Option<Status>,
}

pub(super) fn run(lab: &Lab, config: &mut Config) -> Result<Wells> {
    if config.lr.is_empty() {
        config.lr = vec![0.015, 0.02, 0.03, 0.05];
    }
    if config.batch.is_empty() {
        config.batch.push(1);
    }
    require(
        *config.replicas.get_or_insert(1 << 13) >= 2,
        "replicas",
        "must be at least 2, one for each well",
    )?;
    let (most_steps, sigma) =
        (*config.steps.get_or_insert(1 << 17), config.gradient_noise.unwrap_or_default());
    let plan = Plan::new(lab, config, None)?;
    let settings: Vec<_> = (0..).zip(plan::grid(config)).collect();
    let rows = lab.each("mixing", &settings, |&(index, (lr, batch))| {
        let plan = plan.at(lr, batch);
        let State { ensemble, trace, status } = mix(lab, &plan, index, most_steps)?;
        let (status, view) = (status.unwrap_or(Status::Interrupted), ensemble.view(&plan));
        if status == Status::Completed {
            lab.warn(format!("at η = {lr} and B = {batch} the wells had not mixed after {most_steps} steps. Allow more --steps, or raise η/B"));
        }
        let share = (status == Status::Reached).then(|| Estimate::of(&in_flat_well(&view)));
        let predicted = Some(flat_share(lr * sigma * sigma / (2.0 * batch as f64))).filter(|share| share.is_finite());
        Ok(WellsRow { batch, lr, status, steps: view.step(), flat_share: share.map(|share| share.value), flat_share_ci: share.and_then(Estimate::interval), predicted, trace })
    })?;
    let failed = rows.iter().all(|row| row.status == Status::Diverged);
    Ok(Wells { status: lab.status(failed), rows })
}

fn mix(lab: &Lab, plan: &Plan, index: u64, most_steps: u64) -> Result<State> {
    let half = plan.replicas / 2;
    let start = || {
        let mut ensemble = Ensemble::new(
            lab,
            plan,
            Start { stream: Stream::Ensemble(index), ..plan.start(&[1.0]) },
        )?;
        ensemble.runs.set(Plane::Delta, 0, |replica| if replica < half { &[-1.0] } else { &[1.0] });
        Ok(State { ensemble, trace: Vec::new(), status: None })
    };
    let next_mark = |step| next_on_grid(step, 4, u64::MAX).min(most_steps);
    lab.stage(start, |State { ensemble, trace, status }| {
        ensemble.round(lab, plan, next_mark(ensemble.clock().step), next_mark, |view| {
            let (step, flat) = (view.step(), in_flat_well(view));
            trace.push(Shares {
                step,
                from_flat: mean(&flat[..half]),
                from_sharp: mean(&flat[half..]),
            });
            *status =
                match trace.iter().find(|shares| shares.from_flat - shares.from_sharp <= AGREEMENT)
                {
                    _ if view.diverged_at(0).is_some() => Some(Status::Diverged),
                    Some(agreed) if step >= 2 * agreed.step => Some(Status::Reached),
                    _ => (step == most_steps).then_some(Status::Completed),
                };
            Ok(Next::Continue)
        })?;
        Ok(status.is_some())
    })
}

/// 1 for each run on the flat side of the barrier, and 0 for the others.
fn in_flat_well(view: &View) -> Vec<f64> {
    let (top, _) = barrier();
    view.answers(0).iter().map(|&x| f64::from(x < top)).collect()
}
