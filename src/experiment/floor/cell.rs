//! One ensemble, from its start through its burn-in to snapshots of its cloud.

use serde::{Deserialize, Serialize};

use super::{CloudRow, Direction, FloorCell};
use crate::engine::{Start, Stream};
use crate::error::Result;
use crate::experiment::ensemble::{Ensemble, Next, View, next_on_grid};
use crate::experiment::lab::Lab;
use crate::experiment::outcome::Status;
use crate::experiment::plan::Plan;
use crate::numeric::{Estimate, add_scaled, difference, mean, mean_vector, rounded};
use crate::problem::Loss;
use crate::schedule::Leg;
use crate::theory::{Model, Moments};

/// Looks at the cloud after the burn-in, spread over as many steps again.
const SNAPSHOTS: u64 = 16;
const CLOUD_POINTS: usize = 1000;

/// What the snapshots have gathered.
#[derive(Default, Serialize, Deserialize)]
struct Tally {
    /// For each replica, its mean squared deviation in each direction, and its mean excess.
    squares: Vec<f64>,
    excesses: Vec<f64>,
    trace: Vec<CloudRow>,
    cloud: Vec<[f64; 2]>,
    diverged_at: Option<u64>,
}

pub(super) struct Cell<'a> {
    pub lab: &'a Lab<'a>,
    pub model: &'a Model,
    pub lr: f64,
    pub batch: u64,
    pub burn_in: u64,
    /// Whether that is long enough to settle.
    pub has_time: bool,
    /// The directions that have curvature, sharpest first.
    pub directions: &'a [usize],
}

impl Cell<'_> {
    fn gap(&self) -> u64 {
        (self.burn_in / SNAPSHOTS).max(1)
    }

    /// The sharpest direction and the flattest.
    fn ends(&self) -> [usize; 2] {
        [self.directions[0], self.directions[self.directions.len() - 1]]
    }

    fn last_step(&self) -> u64 {
        self.burn_in + SNAPSHOTS * self.gap()
    }

    pub fn replica_cost(&self) -> f64 {
        let problem = self.lab.problem;
        let passes = problem
            .row_objective()
            .filter(|_| problem.loss == Loss::Logistic)
            .map_or(0, |objective| SNAPSHOTS * objective.rows.len() as u64);
        let width = problem.examples().map_or(problem.dim(), |_| problem.dim().max(16));
        (self.last_step() as f64 * problem.examples().map_or(1, |_| self.batch + 2) as f64
            + passes as f64
            + 500.0)
            * width as f64
    }

    pub fn measure(&self, plan: &Plan, index: u64, count: usize) -> Result<FloorCell> {
        let (lab, plan, last) = (self.lab, plan.at(self.lr, self.batch), self.last_step());
        let start = || {
            Ok((
                Ensemble::new(
                    lab,
                    &plan,
                    Start { stream: Stream::Ensemble(index), ..plan.start(&[1.0]) },
                )?,
                Tally::default(),
            ))
        };
        let next_mark = |step: u64| match step.checked_sub(self.burn_in) {
            Some(since) => step + self.gap() - since % self.gap(),
            None => next_on_grid(step, 4, self.gap()).min(self.burn_in),
        };
        let (_, tally) = lab.stage(start, |(ensemble, tally): &mut (Ensemble, Tally)| {
            lab.progress(
                "floor",
                (index as f64 + ensemble.clock().step as f64 / last as f64) / count as f64,
            );
            ensemble.round(lab, &plan, last, next_mark, |view| self.observe(view, tally))?;
            Ok(tally.diverged_at.is_some() || ensemble.clock().step == last)
        })?;
        Ok(self.conclude(tally))
    }

    fn observe(&self, view: &View, tally: &mut Tally) -> Result<Next> {
        tally.diverged_at = view.diverged_at(0);
        if tally.diverged_at.is_some() {
            return Ok(Next::Stop);
        }
        let (optimum, dim, replicas) =
            (self.lab.problem.solved()?, self.lab.problem.dim(), view.runs.replicas());
        let (mut offsets, shift) =
            (view.answers(0), difference(&self.lab.engine.anchor, &optimum.theta));
        offsets.chunks_mut(dim).for_each(|offset| add_scaled(offset, 1.0, &shift));
        let offsets = optimum.hessian.rotate(offsets);
        let centre = mean_vector(&offsets, dim);
        let unbias = replicas as f64 / (replicas - 1) as f64;
        let squares: Vec<f64> = offsets
            .iter()
            .zip(centre.iter().cycle())
            .map(|(offset, centre)| unbias * (offset - centre).powi(2))
            .collect();
        let ends = self.ends();
        for &j in &ends[..self.directions.len().min(2)] {
            let (mean, variance) = (along(&offsets, j, dim), along(&squares, j, dim));
            let (step, curvature, mean_ci, variance_ci) =
                (view.step(), self.model.curvature[j], mean.interval(), variance.interval());
            tally.trace.push(CloudRow {
                step,
                curvature,
                mean: mean.value,
                mean_ci,
                mean_theory: None,
                variance: variance.value,
                variance_ci,
                variance_theory: None,
            });
        }
        if view.step() > self.burn_in {
            for (sums, values) in [
                (&mut tally.squares, squares),
                (&mut tally.excesses, self.lab.heights(view.answers(0))),
            ] {
                sums.resize(values.len(), 0.0);
                add_scaled(sums, 1.0 / SNAPSHOTS as f64, &values);
            }
            tally.cloud = offsets
                .chunks(dim)
                .take(CLOUD_POINTS)
                .map(|offset| ends.map(|j| offset[j]))
                .collect();
        }
        Ok(Next::Continue)
    }

    fn conclude(&self, tally: Tally) -> FloorCell {
        let Self { lab, model, lr, batch, burn_in, .. } = *self;
        let Tally { squares, excesses, mut trace, cloud, diverged_at } = tally;
        let independent = model.holds_for(self.last_step().saturating_mul(batch));
        if !independent {
            lab.warn("batches within an epoch are dependent, which lowers the floor, so there is no prediction".into());
        }
        // An exact fit has no noise at its optimum, but for rounding.
        let floor = model
            .floor_excess(lr, batch)
            .map(|floor| if floor > 1e-20 * lab.problem.start_loss { floor } else { 0.0 });
        let mut predicted = model.floor_variances(lr, batch).filter(|_| independent);
        predicted
            .iter_mut()
            .filter(|_| floor == Some(0.0))
            .for_each(|variances| variances.fill(0.0));
        if independent && model.global {
            self.predict(&mut trace);
        }
        if independent && predicted.is_none() && diverged_at.is_none() {
            lab.warn(format!("η = {lr} at B = {batch} is unstable in mean square, so it has no floor: the mean loss grows without bound, if only through rare runs"));
        }
        let direction = |&j: &usize| {
            let variance = along(&squares, j, lab.problem.dim());
            Direction {
                curvature: model.curvature[j],
                variance: variance.value,
                variance_ci: variance.interval(),
                predicted: predicted.as_ref().map(|all| all[j]),
            }
        };
        let stable = diverged_at.is_none();
        FloorCell {
            batch,
            lr,
            status: if stable { Status::Completed } else { Status::Diverged },
            burn_in,
            diverged_at,
            stable_lr: rounded(lab.problem.safe_rate(model.momentum, model.sampling).at(batch)),
            settled: stable && self.has_time && floor > Some(0.0),
            excess: stable.then(|| mean(&excesses)),
            excess_ci: stable.then(|| Estimate::of(&excesses).interval()).flatten(),
            excess_theory: floor.filter(|_| independent),
            directions: self.directions.iter().filter(|_| stable).map(direction).collect(),
            trace,
            cloud,
        }
    }

    fn predict(&self, trace: &mut [CloudRow]) {
        let (mut moments, mut step) = (Moments::at(&self.model.start), 0);
        let ends = self.ends();
        for rows in trace.chunk_by_mut(|a, b| a.step == b.step) {
            moments.advance(
                self.model,
                Leg { lr: self.lr, batch: self.batch, steps: rows[0].step - step },
            );
            step = rows[0].step;
            for (row, j) in rows.iter_mut().zip(ends) {
                (row.mean_theory, row.variance_theory) =
                    (Some(moments.mean[j]), Some(moments.square[j] - moments.mean[j].powi(2)));
            }
        }
    }
}

/// The mean over replicas of component `j`.
fn along(vectors: &[f64], j: usize, dim: usize) -> Estimate {
    Estimate::of(&vectors[j..].iter().step_by(dim).copied().collect::<Vec<_>>())
}
