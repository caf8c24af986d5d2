//! Tail averaging at any step. The device keeps a running mean over a block of steps, blocks end at
//! four fixed steps for each doubling, and the tail is the blocks that cover the later half of the run.

use serde::{Deserialize, Serialize};

use crate::engine::{Plane, Runs};
use crate::numeric::add_scaled;

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Block {
    end: u64,
    steps: u64,
    /// For each rate, its replicas' means.
    means: Vec<Vec<f64>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Tail {
    blocks: Vec<Block>,
}

/// The first end of a block after `step`.
pub(super) fn block_end(step: u64) -> u64 {
    const QUARTERS: [f64; 4] = [1.0, 1.189, 1.414, 1.682];
    let ends = (step.max(1).ilog2()..).flat_map(|doublings| {
        QUARTERS.map(|quarter| (quarter * (1u64 << doublings) as f64).ceil() as u64)
    });
    ends.into_iter().find(|&end| end > step).unwrap_or(u64::MAX)
}

impl Tail {
    /// Takes over the running mean of runs that are at the end of a block.
    pub fn close_block(&mut self, runs: &mut Runs) {
        let (end, steps) = (runs.clock.step, std::mem::take(&mut runs.clock.averaged));
        self.blocks.retain(|block| block.end > end / 2);
        self.blocks.push(Block {
            end,
            steps,
            means: (0..runs.rates()).map(|rate| runs.get(Plane::Mean, rate)).collect(),
        });
    }

    /// The tail average of δ for every replica of `rate`.
    pub fn average(&self, runs: &Runs, rate: usize) -> Vec<f64> {
        if runs.clock.step == 0 {
            return runs.get(Plane::Delta, rate);
        }
        let blocks = || self.blocks.iter().filter(|block| block.end > runs.clock.step / 2);
        let steps = (runs.clock.averaged + blocks().map(|block| block.steps).sum::<u64>()) as f64;
        let mut average: Vec<f64> = runs
            .get(Plane::Mean, rate)
            .iter()
            .map(|mean| mean * runs.clock.averaged as f64 / steps)
            .collect();
        blocks().for_each(|block| {
            add_scaled(&mut average, block.steps as f64 / steps, &block.means[rate])
        });
        average
    }

    pub fn retain_rates(&mut self, kept: &[usize]) {
        self.blocks.iter_mut().for_each(|block| {
            block.means = kept.iter().map(|&rate| std::mem::take(&mut block.means[rate])).collect()
        });
    }
}
