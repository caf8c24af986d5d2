//! Learning rates race to a target on shared batches.

use serde::{Deserialize, Serialize};

use super::curve::{Curve, Point, next_coarse_mark, next_mark, verdict_step};
use crate::config::MAX_RUN_CELLS;
use crate::error::Result;
use crate::experiment::ensemble::{Ensemble, Next, View};
use crate::experiment::lab::Lab;
use crate::experiment::outcome::Status;
use crate::experiment::plan::Plan;
use crate::numeric::mean;

/// The search's own number of rates in a race. Fewer are laid out as so many, to reuse the shader.
const FIELD: usize = 8;

/// How one learning rate fared.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Entrant {
    pub lr: f64,
    pub status: Status,
    pub reached: Option<Point>,
    /// The mean excess when it stopped.
    pub excess: Option<f64>,
    pub holdout_loss: Option<f64>,
}

#[derive(Clone, Copy)]
pub(super) struct Race<'a> {
    pub lab: &'a Lab<'a>,
    pub plan: &'a Plan<'a>,
    pub target: f64,
    pub most_steps: u64,
    pub most_examples: u64,
    /// Tells the observer that the work goes on.
    pub tick: &'a dyn Fn(),
}

#[derive(Serialize, Deserialize)]
struct Heat {
    ensemble: Ensemble,
    /// In the order of the ensemble's rates.
    running: Vec<(f64, Curve)>,
    finished: Vec<Entrant>,
}

impl Entrant {
    /// Lower is better: fewer steps, and then a lower loss.
    fn score(&self) -> (u64, f64) {
        self.reached.map_or((u64::MAX, self.excess.unwrap_or(f64::INFINITY)), |point| {
            (point.step, point.excess)
        })
    }
}

/// The winner or, if none has reached the target, the one that came closest.
pub(super) fn leader<'e>(entrants: impl IntoIterator<Item = &'e Entrant>) -> Option<&'e Entrant> {
    let stable = entrants.into_iter().filter(|entrant| entrant.status != Status::Diverged);
    stable.min_by(|a, b| a.score().0.cmp(&b.score().0).then(a.score().1.total_cmp(&b.score().1)))
}

impl Race<'_> {
    /// Races `rates` against each other and the `entrants` so far, and adds them to those.
    pub fn run(&self, rates: &[f64], entrants: &mut Vec<Entrant>) -> Result<()> {
        // The adaptive scheduler gives each rate a schedule of its own, so they share no batches.
        let adaptive = self.plan.schedule.is_adaptive();
        let fits = MAX_RUN_CELLS as usize / (self.plan.replicas * self.lab.problem.dim());
        // All start together if they can, since only a winner stops the rates that are too small.
        let field = if adaptive { 1 } else { fits.clamp(1, rates.len().max(FIELD)) };
        for rates in rates.chunks(field) {
            let (base, batch) = (if adaptive { rates[0] } else { 1.0 }, self.plan.schedule.batch);
            let plan = self.plan.at(base, batch);
            let start = || {
                let factors: Vec<f64> =
                    rates.iter().cycle().take(field).map(|lr| lr / base).collect();
                let mut ensemble = Ensemble::new(self.lab, &plan, plan.start(&factors))?;
                ensemble.retain_rates(&(0..rates.len()).collect::<Vec<_>>());
                Ok(Heat {
                    ensemble,
                    running: rates.iter().map(|&lr| (lr, Curve::default())).collect(),
                    finished: Vec::new(),
                })
            };
            let heat = self
                .lab
                .stage(start, |heat| Race { plan: &plan, ..*self }.round(heat, entrants))?;
            entrants.extend(heat.finished);
        }
        Ok(())
    }

    fn round(&self, heat: &mut Heat, earlier: &[Entrant]) -> Result<bool> {
        (self.tick)();
        let Heat { ensemble, running, finished } = heat;
        let (step, last) = (ensemble.clock().step, verdict_step(self.most_steps));
        let is_near = |curve: &Curve| curve.is_near(self.lab.problem.start_excess(), self.target);
        let (mut stopped, any_near) =
            (vec![false; running.len()], running.iter().any(|(_, curve)| is_near(curve)));
        let visit = |view: &View| {
            let winner =
                leader(earlier.iter().chain(&*finished)).and_then(|entrant| entrant.reached);
            for (rate, (lr, curve)) in running.iter_mut().enumerate() {
                let is_due =
                    is_near(curve) || view.step() == next_coarse_mark(view.step() - 1).min(last);
                if let Some(entrant) = (is_due && !stopped[rate])
                    .then(|| self.judge(view, rate, (*lr, curve), winner))
                    .flatten()
                {
                    stopped[rate] = true;
                    finished.push(entrant);
                }
            }
            Ok(if stopped.contains(&false) { Next::Continue } else { Next::Stop })
        };
        // Steps past the end of the race are wasted, so a round looks only a little ahead.
        let end = if any_near { step + step / 8 + 2 } else { next_coarse_mark(step) };
        let marks = if any_near { next_mark } else { next_coarse_mark };
        ensemble.round(self.lab, self.plan, end.min(last), |step| marks(step).min(last), visit)?;
        let kept: Vec<usize> = (0..stopped.len()).filter(|&rate| !stopped[rate]).collect();
        if kept.len() < stopped.len() {
            ensemble.retain_rates(&kept);
            *running = kept.iter().map(|&rate| std::mem::take(&mut running[rate])).collect();
        }
        Ok(running.is_empty())
    }

    /// The rate's result, if this is where it stops.
    fn judge(
        &self,
        view: &View,
        rate: usize,
        (lr, curve): (f64, &mut Curve),
        winner: Option<Point>,
    ) -> Option<Entrant> {
        if view.diverged_at(rate).is_some() {
            return Some(Entrant {
                lr,
                status: Status::Diverged,
                reached: None,
                excess: None,
                holdout_loss: None,
            });
        }
        let (step, examples) = (view.step(), view.runs.clock.examples);
        let spent = step >= verdict_step(self.most_steps) || examples >= self.most_examples;
        let beaten = winner
            .is_some_and(|winner| 2 * step > 3 * winner.step || examples / 8 > winner.examples);
        let answers = view.answers(rate);
        let reached = curve.push(
            Point { step, examples, excess: mean(&self.lab.heights(answers.clone())) },
            self.target,
        );
        let status = match reached {
            Some(_) => Status::Reached,
            None if beaten => Status::Lost,
            None if spent => Status::Completed,
            None => return None,
        };
        Some(Entrant {
            lr,
            status,
            reached,
            excess: curve.last_excess(),
            holdout_loss: reached.and_then(|_| self.lab.holdout_loss(&answers)),
        })
    }
}
