//! The stationary cloud at a constant learning rate, direction by direction.

mod cell;

use cell::Cell;
use serde::{Deserialize, Serialize};

use super::lab::Lab;
use super::outcome::Status;
use super::plan::{self, Plan};
use crate::config::{Config, MAX_STEPS};
use crate::error::{Result, require};
use crate::numeric::{Interval, rounded};
use crate::schedule::Sampling;
use crate::theory::Accuracy;

/// Examples × features that the chosen replicas take between them.
const BUDGET: f64 = 1e9;

/// Noise floors. `excess` to `directions` repeat the first cell that did not diverge.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Floor {
    /// `Diverged` only if every cell did.
    pub status: Status,
    /// The mean excess loss on the floor.
    pub excess: Option<f64>,
    /// From the spread of the replicas.
    pub excess_ci: Option<Interval>,
    /// The predicted excess.
    pub excess_theory: Option<f64>,
    /// From the sharpest to the flattest.
    pub directions: Vec<Direction>,
    /// How good the predictions are, if there are any.
    pub theory: Option<Accuracy>,
    /// One for each batch size and learning rate.
    pub cells: Vec<FloorCell>,
}

/// The floor at one learning rate and batch size.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FloorCell {
    /// B.
    pub batch: u64,
    /// η.
    pub lr: f64,
    /// `Completed` or `Diverged`.
    pub status: Status,
    /// Steps before measuring began.
    pub burn_in: u64,
    /// The first step at which a replica diverged.
    pub diverged_at: Option<u64>,
    /// A rate that is stable at this batch size.
    pub stable_lr: f64,
    /// Whether a floor exists, and the burn-in was long enough to reach it.
    pub settled: bool,
    /// The mean excess loss on the floor.
    pub excess: Option<f64>,
    /// From the spread of the replicas.
    pub excess_ci: Option<Interval>,
    /// The predicted excess.
    pub excess_theory: Option<f64>,
    /// From the sharpest to the flattest.
    pub directions: Vec<Direction>,
    /// The ensemble over time.
    pub trace: Vec<CloudRow>,
    /// Some replicas' last positions along the sharpest and the flattest direction.
    #[serde(skip)]
    pub cloud: Vec<[f64; 2]>,
}

/// The cloud along one eigenvector of the Hessian.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Direction {
    /// Its eigenvalue.
    pub curvature: f64,
    /// The variance over replicas.
    pub variance: f64,
    /// From the spread of the replicas.
    pub variance_ci: Option<Interval>,
    /// The predicted variance.
    pub predicted: Option<f64>,
}

/// The ensemble at one step, along the sharpest or the flattest direction.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CloudRow {
    /// Steps taken.
    pub step: u64,
    /// The direction's eigenvalue.
    pub curvature: f64,
    /// The mean offset from the optimum.
    pub mean: f64,
    /// From the spread of the replicas.
    pub mean_ci: Option<Interval>,
    /// The predicted mean.
    pub mean_theory: Option<f64>,
    /// The variance over replicas.
    pub variance: f64,
    /// From the spread of the replicas.
    pub variance_ci: Option<Interval>,
    /// The predicted variance.
    pub variance_theory: Option<f64>,
}

pub(super) fn run(lab: &Lab, config: &mut Config) -> Result<Floor> {
    let problem = lab.problem;
    problem.solved()?;
    let model = &plan::model(lab, config).expect("a solved problem has a model");
    if config.batch.is_empty() {
        config.batch.push(problem.examples().map_or(1, |rows| (rows / 2).min(32)));
    }
    if config.lr.is_empty() {
        let smallest = config.batch.iter().copied().fold(u64::MAX, u64::min);
        config
            .lr
            .push(rounded(0.5 * problem.safe_rate(model.momentum, model.sampling).at(smallest)));
    }
    let mut directions: Vec<usize> =
        (0..problem.dim()).filter(|&j| model.curvature[j] > 0.0).collect();
    directions.sort_by(|&a, &b| model.curvature[b].total_cmp(&model.curvature[a]));

    let cell = |(lr, batch)| {
        // Far from the minimum a local model may be too hopeful.
        let needed = model.settling_steps(lr, batch) * if model.global { 1.0 } else { 1.5 };
        let burn_in = burn_in(lab, config, (lr, batch), needed)?;
        Ok(Cell {
            lab,
            model,
            lr,
            batch,
            burn_in,
            has_time: burn_in >= needed as u64,
            directions: &directions,
        })
    };
    let cells: Vec<Cell> = plan::grid(config).map(cell).collect::<Result<_>>()?;
    let affordable = (BUDGET / cells.iter().map(Cell::replica_cost).sum::<f64>()) as u64;
    config
        .replicas
        .get_or_insert(affordable.min((1 << 21) / problem.dim() as u64).clamp(16, 1 << 17));
    let plan = Plan::new(lab, config, Some(model))?;
    let numbered: Vec<_> = (0..).zip(&cells).collect();
    let cells =
        lab.each("floor", &numbered, |&(index, cell)| cell.measure(&plan, index, numbered.len()))?;
    let first = cells.iter().find(|cell| cell.diverged_at.is_none());
    Ok(Floor {
        status: lab.status(first.is_none()),
        excess: first.and_then(|cell| cell.excess),
        excess_ci: first.and_then(|cell| cell.excess_ci),
        excess_theory: first.and_then(|cell| cell.excess_theory),
        directions: first.map(|cell| cell.directions.clone()).unwrap_or_default(),
        theory: (model.sampling != Sampling::Epoch).then_some(model.accuracy),
        cells,
    })
}

fn burn_in(lab: &Lab, config: &Config, (lr, batch): (f64, u64), needed: f64) -> Result<u64> {
    if let Some(steps) = config.steps {
        if needed > (steps / 2) as f64 {
            lab.warn(format!("at η = {lr} and B = {batch} the cloud needs about {needed:.0} steps to settle, and half of --steps is fewer"));
        }
        return Ok(steps / 2);
    }
    require(
        needed <= MAX_STEPS as f64 / 2.1,
        "lr",
        format!(
            "at {lr} the flattest direction needs {needed:.1e} steps to settle; raise it, add a small --l2 if features are nearly collinear, or give --steps"
        ),
    )?;
    Ok(needed as u64)
}
