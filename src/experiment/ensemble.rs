//! Runs with their scheduler. Every experiment that trains advances one of these, a round at a time.

use serde::{Deserialize, Serialize};

use super::lab::Lab;
use super::plan::Plan;
use super::tail::{Tail, block_end};
use crate::engine::{Clock, Plane, Runs, Start};
use crate::error::{Error, Result};
use crate::schedule::{Gains, Leg};
use crate::steering::{Decision, Steering};

/// Bounds on one round, which is the most that an interruption loses.
const ROUND_LEGS: usize = 1 << 16;
const ROUND_BYTES: usize = 1 << 26;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Ensemble {
    pub runs: Runs,
    steering: Option<Steering>,
    tail: Option<Tail>,
}

/// The runs at one step.
pub(super) struct View<'a> {
    pub runs: &'a Runs,
    tail: Option<&'a Tail>,
    /// The rate and batch size that the next step takes.
    pub next: Leg,
    pub decision: Option<Decision>,
}

/// What a visitor wants after seeing a view.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Next {
    Continue,
    /// End the round here.
    Stop,
    /// End the round at the view before this one.
    Rewind,
}

impl View<'_> {
    pub fn step(&self) -> u64 {
        self.runs.clock.step
    }

    /// What each replica of `rate` offers as its answer: its last δ, or its tail average.
    pub fn answers(&self, rate: usize) -> Vec<f64> {
        self.tail
            .map_or_else(|| self.runs.get(Plane::Delta, rate), |tail| tail.average(self.runs, rate))
    }

    /// The first step at which any replica of `rate` passed the limit.
    pub fn diverged_at(&self, rate: usize) -> Option<u64> {
        self.runs.crossings(rate).flatten().min()
    }
}

impl Ensemble {
    pub fn new(lab: &Lab, plan: &Plan, start: Start) -> Result<Self> {
        // Where several rates share a step, another kernel saves less than compiling it costs.
        let varying = start.rates.len() == 1 && plan.schedule.varies_often();
        Ok(Self {
            runs: lab.engine.start(Start { varying, ..start })?,
            steering: plan.schedule.is_adaptive().then(Steering::new),
            tail: plan.average.then(Tail::default),
        })
    }

    pub fn clock(&self) -> Clock {
        self.runs.clock
    }

    fn gains(&self) -> Gains {
        self.steering.map_or(Gains::NONE, |steering| steering.gains)
    }

    pub fn view(&self, plan: &Plan) -> View<'_> {
        View {
            runs: &self.runs,
            tail: self.tail.as_ref(),
            next: plan.schedule.leg(self.clock().step, self.gains()),
            decision: None,
        }
    }

    /// Advances towards `end`. `visit` sees the runs at each step that `next_mark` names, and at each
    /// decision of the scheduler. Where rounds begin and end changes no result.
    pub fn round(
        &mut self,
        lab: &Lab,
        plan: &Plan,
        end: u64,
        next_mark: impl Fn(u64) -> u64,
        mut visit: impl FnMut(&View) -> Result<Next>,
    ) -> Result<()> {
        let mut mark = next_mark(self.clock().step);
        self.round_in_full(lab, plan, end, &next_mark, |view| {
            let wanted = view.decision.is_some() || view.step() == mark;
            mark = next_mark(view.step());
            if wanted { visit(view) } else { Ok(Next::Continue) }
        })
    }

    /// As [`Self::round`], but `visit` also sees wherever the round happens to end.
    pub fn round_in_full(
        &mut self,
        lab: &Lab,
        plan: &Plan,
        end: u64,
        next_mark: impl Fn(u64) -> u64,
        mut visit: impl FnMut(&View) -> Result<Next>,
    ) -> Result<()> {
        let block_end = self.tail.is_some().then(|| block_end(self.clock().step));
        let end = [self.steering.map(|steering| steering.due), block_end]
            .into_iter()
            .flatten()
            .fold(end, u64::min);
        let stretches = self.stretches(lab, plan, end, &next_mark)?;
        for mut runs in lab.engine.advance(&self.runs, &stretches)? {
            let (step, mut steering, mut decision) = (runs.clock.step, self.steering, None);
            if let Some((steering, model)) =
                steering.as_mut().filter(|steering| steering.due == step).zip(plan.model)
            {
                decision = steering.decide(&runs, &plan.schedule, model);
                runs.clear_noise_sums();
            }
            let next =
                plan.schedule.leg(step, steering.map_or(Gains::NONE, |steering| steering.gains));
            let verdict = visit(&View { runs: &runs, tail: self.tail.as_ref(), next, decision })?;
            if verdict == Next::Rewind {
                break;
            }
            if let Some(tail) = self.tail.as_mut().filter(|_| block_end == Some(step)) {
                tail.close_block(&mut runs);
            }
            (self.runs, self.steering) = (runs, steering);
            if verdict == Next::Stop {
                break;
            }
        }
        Ok(())
    }

    /// The schedule from one mark to the next, for as far as one round should go.
    fn stretches(
        &self,
        lab: &Lab,
        plan: &Plan,
        end: u64,
        next_mark: impl Fn(u64) -> u64,
    ) -> Result<Vec<Vec<Leg>>> {
        let (mut step, mut stretches) = (self.clock().step, Vec::new());
        let (mut work_left, mut legs_left) = (lab.engine.round_work(), ROUND_LEGS);
        let mut examples_left = plan.most_examples.saturating_sub(self.clock().examples);
        let (mut batch, mut work) = (0, 0.0);
        while step < end
            && work_left > 0.0
            && legs_left > 0
            && stretches.len() * self.runs.bytes() < ROUND_BYTES
        {
            let mut stretch = Vec::new();
            for leg in
                plan.schedule.legs(step..next_mark(step).min(end), self.gains()).take(legs_left)
            {
                check(leg, step, lab)?;
                if leg.batch != batch {
                    (batch, work) = (leg.batch, lab.engine.step_work(&self.runs, leg.batch));
                }
                let steps = leg
                    .steps
                    .min((work_left / work).ceil() as u64)
                    .min(examples_left.div_ceil(leg.batch));
                stretch.push(Leg { steps, ..leg });
                (step, work_left, legs_left) =
                    (step + steps, work_left - steps as f64 * work, legs_left - 1);
                examples_left = examples_left.saturating_sub(steps * leg.batch);
                if steps < leg.steps || work_left <= 0.0 || examples_left == 0 {
                    work_left = 0.0;
                    break;
                }
            }
            stretches.push(stretch);
        }
        Ok(stretches)
    }

    pub fn retain_rates(&mut self, kept: &[usize]) {
        self.runs.retain_rates(kept);
        self.tail.iter_mut().for_each(|tail| tail.retain_rates(kept));
    }
}

/// Only a caller's own schedule can fail this.
fn check(Leg { lr, batch, .. }: Leg, step: u64, lab: &Lab) -> Result<()> {
    let rows = lab.problem.examples().unwrap_or(u32::MAX.into());
    if lr >= 0.0 && (1..=rows).contains(&batch) {
        return Ok(());
    }
    Err(Error::Input(format!(
        "at step {step} the schedule gives η = {lr} and B = {batch}; η must be at least 0, and B from 1 to {rows}"
    )))
}

/// The first point after `step` of a fixed grid that thins out as it goes, with gaps of at most `widest`.
/// `points_per_doubling` must be a power of two.
pub(super) fn next_on_grid(step: u64, points_per_doubling: u64, widest: u64) -> u64 {
    let gap = 1 << (step / points_per_doubling).clamp(1, widest.max(1)).ilog2();
    (step / gap + 1) * gap
}
