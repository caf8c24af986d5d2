//! One variant of the training kernel: its constants, its source text and its costs.

use std::fmt::Write;

use serde::{Deserialize, Serialize};

use super::Layout;
use crate::problem::{Loss, Shape};
use crate::schedule::Sampling;

/// Mesa before 25.0 silently ends all of an invocation's loops after 65,535 passes in total.
/// The rest is kept for loading and storing runs, and for unlucky cycle walks.
const LOOP_BUDGET: u64 = 56_000;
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

/// What one lane spends on a piece of work.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cost {
    /// Passes of the loops that a driver does not unroll.
    pub passes: u64,
    /// Arithmetic operations, roughly.
    pub work: u64,
}

macro_rules! shaders {
    ($($path:literal),+) => { concat!($(include_str!(concat!("../../shaders/", $path, ".wgsl"))),+) };
}

impl Kernel {
    pub fn source(&self, entry: Entry) -> String {
        let lanes = if self.subgroup > 1 {
            shaders!("lanes/subgroup")
        } else {
            shaders!("lanes/no_subgroup")
        };
        let feed = match self.feed {
            Feed::Generated => shaders!(
                "sources/generated",
                "sources/draws",
                "sources/ahead",
                "sources/examples",
                "read_rows"
            ),
            Feed::Buffers { .. } => {
                shaders!(
                    "sources/stored_buffers",
                    "sources/stored",
                    "sources/draws",
                    "sources/ahead",
                    "sources/examples"
                )
            }
            Feed::Textures { .. } => {
                shaders!(
                    "sources/stored_textures",
                    "sources/stored",
                    "sources/draws",
                    "sources/ahead",
                    "sources/examples"
                )
            }
            Feed::Injected(_) => shaders!("sources/injected"),
        };
        let body = shaders!(
            "shared/bindings",
            "shared/random",
            "shared/normal",
            "shared/sampler",
            "shared/loss",
            "shared/run",
            "shared/records",
            "shared/update",
            "lanes/sum",
            "train"
        );
        [&self.constants(entry), lanes, feed, body].concat()
    }

    fn constants(&self, entry: Entry) -> String {
        let (shards, line_rows, landscape) = match self.feed {
            Feed::Generated => (0, 0, 0),
            Feed::Buffers { shards } => (shards, 0, 0),
            Feed::Textures { shards, line_rows } => (shards, line_rows, 0),
            Feed::Injected(shape) => (0, 0, shape as u32),
        };
        let ahead = if entry == Entry::TrainAhead { self.ahead } else { 0 };
        let counts = [
            ("DIM", self.dim as u32),
            ("LANE_QUADS", self.lane_quads() as u32),
            ("FEATURE_LANES", self.layout.features),
            ("EXAMPLE_LANES", self.layout.examples),
            ("GROUP_UNITS", self.layout.units),
            ("RATES", self.layout.rates),
            ("SUBGROUP", self.subgroup),
            ("SAMPLER", self.sampler as u32),
            ("FEISTEL_PAIRS", self.feistel_pairs),
            ("DRAWERS", self.drawers()),
            ("DRAWS", self.draws()),
            ("AHEAD", ahead),
            ("STEP_LANES", if ahead > 0 { self.layout.examples.div_ceil(ahead) } else { 1 }),
            ("SHARDS", shards),
            ("ROW_QUADS", row_quads(self.dim, matches!(self.feed, Feed::Textures { .. })) as u32),
            ("LINE_ROWS", line_rows),
            ("LANDSCAPE", landscape),
            ("CANARY", (0..CANARY_TRIPS).fold(1, |canary, _| canary * 3 + 1)),
        ];
        let switches = [
            ("GENERATED", self.feed == Feed::Generated),
            ("SOFTWARE", self.software),
            ("PACKED", self.packed > 1),
            ("LOGISTIC", self.loss == Loss::Logistic),
            ("VARYING", self.varying),
            ("RIDGE", self.ridge),
            ("MOMENTUM", self.keeps.velocity),
            ("AVERAGE", self.keeps.mean),
            ("NOISE", self.keeps.noise),
            ("CENTRED", self.keeps.centre),
        ];
        let mut text = String::new();
        counts.iter().for_each(|(name, count)| _ = writeln!(text, "const {name} = {count}u;"));
        switches.iter().for_each(|(name, on)| _ = writeln!(text, "const {name} = {on};"));
        text
    }

    /// Feature lanes that draw different examples.
    fn drawers(&self) -> u32 {
        if self.streams() { 1 } else { self.layout.features.min(self.subgroup) }
    }

    /// Examples that each of them draws at once. A CPU overlaps their waits.
    fn draws(&self) -> u32 {
        if self.software && !self.streams() { 4 } else { 1 }
    }

    /// Whether rows are read in order and fast enough for a CPU's prefetcher, which any read ahead
    /// would put off.
    fn streams(&self) -> bool {
        self.sampler == Sampler::InOrder && self.lane_quads() <= 16
    }

    /// Draws ahead if the queue holds two batches like this one.
    pub fn drawing_ahead(self, batch: u64) -> Self {
        let Layout { features, examples, rates, .. } = self.layout;
        let (lanes, queue) = (u64::from(examples), u64::from(self.drawers() * self.draws()));
        let passes_down = batch < lanes && features * examples <= self.subgroup;
        let width =
            if passes_down { batch.next_power_of_two() } else { batch.next_multiple_of(lanes) };
        // Draws matter little to many rates, and sweeps would compile a kernel for each batch size.
        let gains = rates == 1 && 2 * width <= queue * lanes;
        let draws = !matches!(self.feed, Feed::Injected(_));
        Self { ahead: if draws && gains { width as u32 } else { 0 }, ..self }
    }

    /// The entry that takes whole steps of this size.
    pub fn entry(&self, batch: u64) -> Entry {
        if batch <= self.ahead.into() { Entry::TrainAhead } else { Entry::Train }
    }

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

    /// A whole step on `examples` examples of a batch.
    pub fn step_cost(&self, examples: u64) -> Cost {
        let (quads, rates) = (self.lane_quads() as u64, u64::from(self.layout.rates));
        let (features, example_lanes) = (self.layout.features, self.layout.examples);
        let over_runs = rates * (quads + 2) + 1;
        let sharing = rates * (quads + 1) * self.sum_passes(4, features, example_lanes);
        let step = Cost { passes: sharing + 1, work: 200 + 16 * over_runs + 8 * sharing };
        if matches!(self.feed, Feed::Injected(_)) {
            return Cost { work: step.work + 300 * quads, ..step };
        }
        let margins = (rates + 1) * self.sum_passes(1, 1, features);
        let row = if self.feed == Feed::Generated { 300 } else { 100 };
        let walk = self.draw_passes();
        let queue = u64::from(self.drawers() * self.draws());
        let (count, draws) = if (1..=self.ahead.into()).contains(&examples) {
            let steps = queue * u64::from(example_lanes) / u64::from(self.ahead);
            (u64::from(self.ahead.div_ceil(example_lanes)), walk.div_ceil(steps))
        } else {
            let count = examples.div_ceil(example_lanes.into());
            (count, count.div_ceil(queue) * walk)
        };
        Cost {
            passes: step.passes + count * (1 + margins) + draws,
            work: step.work + count * ((quads + 1) * row + 10 * over_runs + 8 * margins),
        }
    }

    /// The loop passes of starting a segment, whose last draws may serve only one step.
    pub fn segment_passes(&self) -> u64 {
        2 + if self.ahead > 0 { self.draw_passes() } else { 0 }
    }

    /// The loop passes of filling the queue. The longest cycle walk among a CPU's lanes takes about
    /// five at the worst N, and a prefetch takes one for each cache line of a row.
    fn draw_passes(&self) -> u64 {
        10 + self.dim as u64 / 16
    }

    /// The loop passes of `lane_sum`'s stages through memory. Its shuffles are always unrolled.
    fn sum_passes(&self, width: u64, stride: u32, count: u32) -> u64 {
        let through_memory = stride * count / self.subgroup.clamp(stride, stride * count);
        u64::from(through_memory.ilog2().div_ceil(4) * (through_memory.min(16) + 1)) * (width + 2)
    }

    /// Loop passes that a dispatch may spend on steps.
    pub fn loop_budget(&self) -> u64 {
        if self.software { LOOP_BUDGET } else { u64::MAX }
    }

    /// The examples that one workgroup takes of a batch; the whole batch unless it must be split.
    /// It depends on the batch size alone, so that sums repeat bit for bit.
    pub fn block_examples(&self, batch: u64) -> u64 {
        const ENOUGH_BLOCKS: u64 = 256;
        const LONGEST_SUM: u64 = 1024;
        if matches!(self.feed, Feed::Injected(_)) {
            return batch;
        }
        let (lanes, fixed) = (u64::from(self.layout.examples), self.step_cost(0).passes);
        let affordable = self.loop_budget().saturating_sub(fixed)
            / (self.step_cost(64 * lanes).passes - fixed).div_ceil(64);
        let wanted = batch.div_ceil(lanes * ENOUGH_BLOCKS).max(self.layout.block.into());
        let longest = lanes * wanted.min(LONGEST_SUM).min(affordable).max(1);
        batch.div_ceil(batch.div_ceil(longest)).next_multiple_of(lanes)
    }

    /// The most blocks that one `combine` adds.
    pub fn wave_blocks(&self) -> u64 {
        let passes = u64::from(self.layout.rates) * (self.lane_quads() as u64 + 2) + 2;
        let per_lane =
            (LOOP_BUDGET.saturating_sub(self.step_cost(0).passes) / passes).clamp(2, 257) - 1;
        (per_lane * u64::from(self.layout.examples)).min((1 << 22) / self.partial_bytes()).max(16)
    }
}

/// The quads that a stored row takes with its label. Three become four in a CPU's textures, which
/// keeps each row within one cache line.
pub(super) fn row_quads(dim: usize, textures: bool) -> usize {
    let quads = dim / 4 + 1;
    if textures && quads == 3 { 4 } else { quads }
}

/// Splits row indices into two digits for the Feistel network: the bits of the low one, and the
/// radix of the high one. Their range exceeds N by less than one in √N, so walks are rare.
pub(super) fn digits(rows: u64) -> (u32, u32) {
    let low_bits = rows.next_power_of_two().ilog2().div_ceil(2).max(1);
    (low_bits, rows.div_ceil(1 << low_bits).max(2) as u32)
}

/// Each pair of rounds after the second divides the bias of pairs of rows by the smaller digit's
/// range. This leaves it under 2⁻¹⁸.
pub(super) fn feistel_pairs(rows: u64) -> u32 {
    2 + 18u32.div_ceil(digits(rows).1.ilog2())
}
