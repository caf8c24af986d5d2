//! Keeps submissions short, because watchdogs kill long ones.

use std::cell::Cell;
use std::time::Duration;

/// How long a full submission should last.
const SECONDS: f64 = 0.04;

/// How much of one kind of work fills a submission, in the caller's unit of work.
#[derive(Debug)]
pub(crate) struct Pace(Cell<f64>);

impl Pace {
    /// Starts from an amount that even a slow adapter finishes in time.
    pub fn new(work: f64) -> Self {
        Self(Cell::new(work))
    }

    pub fn allowance(&self) -> f64 {
        self.0.get()
    }

    /// Learns that `work` took at most so long, or just so long if `is_exact`. One odd timing, such
    /// as a shader's compilation, moves the allowance by a factor of 4 at most.
    pub(super) fn record(&self, work: f64, took: Duration, is_exact: bool) {
        let now = self.allowance();
        if work >= now / 4.0 {
            let least = if is_exact { now / 4.0 } else { now };
            self.0.set((work * SECONDS / took.as_secs_f64()).clamp(least, now * 4.0));
        }
    }
}
