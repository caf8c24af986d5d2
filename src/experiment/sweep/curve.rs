//! When a curve of excess loss has reached a target. Its first dip under the target is luck, so step
//! t counts only if the mean over steps 0.9t to 1.1t is at most the target.

use serde::{Deserialize, Serialize};

use crate::experiment::ensemble::next_on_grid;
use crate::numeric::mean;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Point {
    pub step: u64,
    pub examples: u64,
    pub excess: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Curve {
    points: Vec<Point>,
    /// The points before this one have missed the target.
    judged: usize,
}

/// Curves are sampled at every step up to 64, and then about every 2%.
pub(super) fn next_mark(step: u64) -> u64 {
    next_on_grid(step, 32, u64::MAX)
}

/// Four of the marks in each doubling.
pub(super) fn next_coarse_mark(step: u64) -> u64 {
    next_on_grid(step, 4, u64::MAX)
}

/// The step by which it is known whether `step` counts.
pub(super) fn verdict_step(step: u64) -> u64 {
    step + step / 10
}

impl Curve {
    pub fn last_excess(&self) -> Option<f64> {
        self.points.last().map(|point| point.excess)
    }

    /// Adds a point. Gives the first one that has reached `target`, with the mean about it.
    pub fn push(&mut self, point: Point, target: f64) -> Option<Point> {
        self.points.push(point);
        let is_due = |candidate: &&Point| verdict_step(candidate.step) <= point.step;
        while let Some(&candidate) = self.points.get(self.judged).filter(is_due) {
            let window = self
                .points
                .iter()
                .filter(|other| 10 * other.step.abs_diff(candidate.step) <= candidate.step);
            let excess = mean(&window.map(|other| other.excess).collect::<Vec<_>>());
            if excess <= target {
                return Some(Point { excess, ..candidate });
            }
            self.judged += 1;
        }
        None
    }

    /// Whether every mark is worth evaluating. Until then the coarse ones do: even an exponential
    /// fall is under two thirds of the way to the target.
    pub fn is_near(&self, start: f64, target: f64) -> bool {
        self.last_excess().is_none_or(|excess| excess / target <= 4.0 * (start / excess).sqrt())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lucky_dip_does_not_count() {
        let mut curve = Curve::default();
        let excess = |step| if step == 50 || step >= 100 { 0.0 } else { 2.0 };
        let reached = (1..200)
            .find_map(|step| curve.push(Point { step, examples: step, excess: excess(step) }, 1.0));
        assert_eq!(reached.map(|point| point.step), Some(100));
    }
}
