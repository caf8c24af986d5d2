//! How far a set of runs has come, and which of its iterates a tail average covers.
//!
//! The device keeps a running mean over a block of steps. Blocks end at four fixed steps for each
//! doubling, and the tail is the blocks that cover the later half of the run.

use serde::{Deserialize, Serialize};

/// The most blocks in a tail, with the one that is still open.
pub(super) const TAIL_BLOCKS: usize = 6;

/// The runs of a set all move together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Clock {
    pub step: u64,
    pub examples: u64,
    pub(super) epoch: u64,
    /// Rows of this epoch already used.
    pub(super) position: u64,
    /// Iterates in the running mean.
    pub(super) averaged: u64,
}

/// A block of the tail that has ended, with its runs' means.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct TailBlock<T> {
    pub end: u64,
    pub steps: u64,
    pub means: T,
}

impl<T> TailBlock<T> {
    pub fn with<U>(&self, means: U) -> TailBlock<U> {
        TailBlock { end: self.end, steps: self.steps, means }
    }

    pub(super) fn is_in_tail_at(&self, step: u64) -> bool {
        self.end > step / 2
    }
}

/// The first end of a block after `step`.
pub(super) fn block_end(step: u64) -> u64 {
    const QUARTERS: [f64; 4] = [1.0, 1.189, 1.414, 1.682];
    let ends = (step.max(1).ilog2()..).flat_map(|doublings| {
        QUARTERS.map(|quarter| (quarter * (1u64 << doublings) as f64).ceil() as u64)
    });
    ends.into_iter().find(|&end| end > step).unwrap_or(u64::MAX)
}
