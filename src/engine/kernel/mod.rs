//! One variant of the training kernel.

mod cost;
mod queue;
mod text;

pub(super) use cost::Cost;
use serde::{Deserialize, Serialize};

use super::Layout;
use crate::problem::{Loss, Shape};
use crate::schedule::Sampling;

pub(super) const CANARY_TRIPS: u32 = 3;

/// In the order of the constants in `sampler.wgsl`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Sampler {
    Subset,
    Replacement,
    Epoch,
    InOrder,
}

impl From<Sampling> for Sampler {
    fn from(sampling: Sampling) -> Self {
        match sampling {
            Sampling::Subset => Self::Subset,
            Sampling::Replacement => Self::Replacement,
            Sampling::Epoch => Self::Epoch,
        }
    }
}

/// What runs keep besides δ, and so what a step computes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Keeps {
    pub velocity: bool,
    pub mean: bool,
    /// Sums of the gradients' squares.
    pub noise: bool,
    /// A vector taken from every gradient, so that a probe does not lose their scatter.
    pub centre: bool,
}

/// Where the kernel's gradients come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum Feed {
    Generated,
    Buffers { shards: u32 },
    Textures { shards: u32, line_rows: u32 },
    Injected(Shape),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Kernel {
    pub layout: Layout,
    pub subgroup: u32,
    pub software: bool,
    pub feed: Feed,
    pub dim: usize,
    /// Runs side by side in one quad, for landscapes of one or two dimensions.
    pub packed: usize,
    pub loss: Loss,
    pub ridge: bool,
    pub sampler: Sampler,
    pub feistel_pairs: u32,
    /// Batches up to this size are drawn ahead of their steps.
    pub ahead: u32,
    /// Whether each step looks its learning rate up.
    pub varying: bool,
    pub keeps: Keeps,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Entry {
    Train,
    TrainAhead,
    Gather,
    Combine,
    ReadRows,
}

impl Entry {
    pub fn name(self) -> &'static str {
        ["train", "train", "gather", "combine", "read_rows"][self as usize]
    }
}

impl Kernel {
    pub fn lane_quads(&self) -> usize {
        self.layout.lane_quads(self.dim) as usize
    }

    /// Quads in one plane of a record.
    pub fn plane_quads(&self) -> usize {
        self.lane_quads() * self.layout.features as usize
    }

    /// Bytes in one block's partial sums.
    pub fn partial_bytes(&self) -> u64 {
        16 * u64::from(self.layout.rates)
            * (self.plane_quads() as u64 + u64::from(self.layout.features))
    }
}

/// The quads that a stored row takes with its label. Three become four in a CPU's textures, which
/// keeps each row within one cache line.
pub(super) fn row_quads(dim: usize, textures: bool) -> usize {
    let quads = dim / 4 + 1;
    if textures && quads == 3 { 4 } else { quads }
}
