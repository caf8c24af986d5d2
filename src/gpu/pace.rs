//! Keeps submissions short, because watchdogs kill long ones.

use std::time::Duration;

const SECONDS: f64 = 0.04;

/// How much work goes into one submission, in the caller's unit of work.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pace(f64);

impl Pace {
    /// Starts from an amount that even a slow adapter finishes in time.
    pub fn new(work: f64) -> Self {
        Self(work)
    }

    pub fn allowance(self) -> f64 {
        self.0
    }

    /// Learns from a finished submission. One odd timing, such as a shader's compilation, moves the
    /// allowance by a factor of 4 at most.
    pub fn record(&mut self, work: f64, took: Duration) {
        if work >= self.0 / 4.0 {
            self.0 = (work * SECONDS / took.as_secs_f64()).clamp(self.0 / 4.0, self.0 * 4.0);
        }
    }
}
