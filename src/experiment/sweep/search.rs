//! Finds the best learning rate for one batch size. Theory says where to start, and races decide.

use rayon::prelude::*;

use super::aim::{PATIENCE, outlook, step_cells};
use super::curve::{Curve, Point, next_mark, verdict_step};
use super::race::{Entrant, Race, leader};
use crate::config::{Config, MAX_STEPS};
use crate::error::Result;
use crate::experiment::lab::Lab;
use crate::experiment::outcome::Status;
use crate::experiment::plan::Plan;
use crate::numeric::rounded;
use crate::schedule::BatchSchedule;

/// Rates lie on a scale of twelve notches a doubling. These are notches from a centre, likeliest first.
const COARSE: [i32; 8] = [0, -6, 6, -12, 12, -18, 18, -24];
const FINE: [i32; 8] = [1, -1, 2, -2, 3, -3, 4, -4];
const MOST_MOVES: usize = 12;

/// The rates that were tried at one batch size.
pub(super) struct Column<'a> {
    pub plan: Plan<'a>,
    /// By rising rate.
    pub entrants: Vec<Entrant>,
    most_steps: u64,
}

impl<'a> Column<'a> {
    fn new(plan: Plan<'a>, mut entrants: Vec<Entrant>, most_steps: u64) -> Self {
        entrants.sort_by(|a, b| a.lr.total_cmp(&b.lr));
        Self { plan, entrants, most_steps }
    }

    pub fn winner(&self) -> Option<(&Entrant, Point)> {
        leader(&self.entrants).and_then(|entrant| Some((entrant, entrant.reached?)))
    }

    /// Whether a better rate may lie outside those tried.
    pub fn is_won_at_an_edge(&self) -> bool {
        let edges = [self.entrants.first(), self.entrants.last()];
        self.winner()
            .is_some_and(|(winner, _)| edges.iter().flatten().any(|edge| edge.lr == winner.lr))
    }

    /// Each entrant's predicted steps, if those are within a few times the winner's.
    pub fn predicted_steps(&self, target: f64) -> Vec<Option<u64>> {
        let last =
            verdict_step(self.winner().map_or(self.most_steps, |(_, point)| 3 * point.step + 8));
        let predict = |entrant: &Entrant| {
            let (model, schedule) = (
                self.plan.predicting_model()?,
                self.plan.at(entrant.lr, self.plan.schedule.batch).schedule,
            );
            let floor = model.floor_excess(entrant.lr, schedule.batch);
            if entrant.status == Status::Diverged
                || (schedule.is_constant() && floor.is_none_or(|floor| floor > 2.0 * target))
            {
                return None;
            }
            let marks = std::iter::successors(Some(1), |&step| Some(next_mark(step)))
                .take_while(|&step| step <= last);
            let mut curve = Curve::default();
            let reached = model.excess_curve(&schedule, marks).find_map(|(step, excess)| {
                curve.push(Point { step, examples: 0, excess }, target)
            })?;
            model.holds_for(reached.step * schedule.batch).then_some(reached.step)
        };
        self.entrants.par_iter().map(predict).collect()
    }
}

pub(super) struct Search<'a> {
    pub lab: &'a Lab<'a>,
    pub config: &'a Config,
    pub target: f64,
    pub tick: &'a dyn Fn(),
}

impl Search<'_> {
    pub fn column<'p>(&self, plan: &Plan<'p>, batch: u64) -> Result<Column<'p>> {
        let mut plan = plan.at(1.0, batch);
        plan.schedule.max_batch = plan.schedule.max_batch.max(batch);
        let (promising, rough_steps) = outlook(self.lab, &plan, batch, self.target);
        let centre = if plan.has_floor() {
            promising
        } else {
            (4.0 * promising).min(plan.safe_rate(self.lab, batch))
        };
        let first =
            (4.0 * rough_steps + 32.0 + plan.schedule.warmup as f64).min(MAX_STEPS as f64 / 1.2);
        let last = (PATIENCE / step_cells(self.lab, &plan, batch))
            .clamp(first, 16.0 * first)
            .min(MAX_STEPS as f64 / 1.2);
        let epochs = self.config.epochs.zip(self.lab.problem.examples());
        let most_steps = self
            .config
            .steps
            .into_iter()
            .chain(epochs.map(|(epochs, rows)| (epochs * rows as f64 / batch as f64).ceil() as u64))
            .min();
        plan.schedule.horizon = most_steps.unwrap_or(u64::MAX);
        match most_steps {
            Some(steps) => {
                self.tune(plan, centre, [steps.min(first as u64), steps.min(MAX_STEPS * 9 / 10)])
            }
            None if plan.schedule.needs_horizon() => {
                self.shortest_horizon(&plan, centre, [first / 8.0, last])
            }
            None => self.tune(plan, centre, [first as u64, last as u64]),
        }
    }

    /// A schedule that ends at a known step is tuned for its length too, to about 10%.
    fn shortest_horizon<'p>(
        &self,
        plan: &Plan<'p>,
        mut centre: f64,
        [mut horizon, longest]: [f64; 2],
    ) -> Result<Column<'p>> {
        let (mut too_short, mut best) = (0.0, None::<Column>);
        loop {
            let mut plan = plan.clone();
            plan.schedule.horizon = horizon as u64;
            let column = self.tune(plan, centre, [horizon as u64; 2])?;
            match column.winner().map(|(winner, _)| winner.lr) {
                Some(lr) => (centre, best) = (lr, Some(column)),
                None if best.is_none() && horizon >= longest => return Ok(column),
                None => too_short = horizon,
            }
            horizon = match best.as_ref().map(|column| column.plan.schedule.horizon as f64) {
                None => 2.0 * horizon,
                Some(enough) => match best.take_if(|_| enough <= 1.1 * too_short + 1.0) {
                    Some(column) => return Ok(column),
                    None => too_short.midpoint(enough).floor(),
                },
            };
        }
    }

    /// Moves a coarse grid until its winner is inside it, with more steps for as long as there is no
    /// winner, and then tries the winner's neighbours.
    fn tune<'p>(
        &self,
        plan: Plan<'p>,
        centre: f64,
        [mut most_steps, limit]: [u64; 2],
    ) -> Result<Column<'p>> {
        let growing = plan.schedule.batch_schedule != BatchSchedule::Constant
            && self.lab.problem.examples().is_some();
        let affordable = (PATIENCE / step_cells(self.lab, &plan, 0)) as u64;
        let race = |rates: &[f64], most_steps: u64, entrants: &mut Vec<Entrant>| {
            let most_examples = if growing {
                affordable.max(4 * most_steps.saturating_mul(plan.schedule.batch).min(1 << 60))
            } else {
                u64::MAX
            };
            let untried: Vec<f64> = rates
                .iter()
                .copied()
                .filter(|&lr| entrants.iter().all(|entrant| entrant.lr != lr))
                .collect();
            Race {
                lab: self.lab,
                plan: &plan,
                target: self.target,
                most_steps,
                most_examples,
                tick: self.tick,
            }
            .run(&untried, entrants)
        };
        let about = |middle: i32, notches: [i32; 8]| {
            notches
                .map(|notch| rounded(centre * (f64::from(middle + notch) / 12.0).exp2()))
                .to_vec()
        };
        let notch_of = |entrant: &Entrant| (12.0 * (entrant.lr / centre).log2()).round() as i32;
        let (mut entrants, mut middle, mut closest) = (Vec::new(), 0, f64::INFINITY);
        if !self.config.lr.is_empty() {
            race(&self.config.lr, limit, &mut entrants)?;
            return Ok(Column::new(plan, entrants, limit));
        }
        for _ in 0..MOST_MOVES {
            race(&about(middle, COARSE), most_steps, &mut entrants)?;
            let Some((notch, won, excess)) = leader(&entrants)
                .map(|leader| (notch_of(leader), leader.reached.is_some(), leader.excess))
            else {
                middle -= 48;
                continue;
            };
            let inside = [-6, 6]
                .iter()
                .all(|gap| entrants.iter().any(|entrant| notch_of(entrant) == notch + gap));
            middle = notch;
            // More steps are no use to a schedule that the last increase hardly helped.
            if !won && most_steps < limit && excess < Some(0.6 * closest) {
                closest = excess.unwrap_or_default();
                most_steps = limit.min(4 * most_steps);
                entrants.retain(|entrant| entrant.status == Status::Diverged);
            } else if inside {
                break;
            }
        }
        if entrants.iter().any(|entrant| entrant.reached.is_some()) {
            race(&about(middle, FINE), most_steps, &mut entrants)?;
        }
        Ok(Column::new(plan, entrants, most_steps))
    }
}
