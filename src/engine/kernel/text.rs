//! A kernel's source: its constants, and then the shaders for its lanes, its feed and its steps.

use std::fmt::Write;

use super::{CANARY_TRIPS, Entry, Feed, Kernel, row_quads};
use crate::problem::Loss;

macro_rules! shaders {
    ($($path:literal),+) => { concat!($(include_str!(concat!("../../../shaders/", $path, ".wgsl"))),+) };
}

impl Kernel {
    pub fn source(&self, entry: Entry) -> String {
        let lanes = if self.subgroup > 1 {
            shaders!("lanes/subgroup")
        } else {
            shaders!("lanes/no_subgroup")
        };
        let rows = shaders!("sources/draws", "sources/examples");
        let (feed, rows) = match self.feed {
            Feed::Generated => (shaders!("sources/generated", "read_rows"), rows),
            Feed::Buffers { .. } => (shaders!("sources/stored_buffers", "sources/stored"), rows),
            Feed::Textures { .. } => (shaders!("sources/stored_textures", "sources/stored"), rows),
            Feed::Injected(_) => (shaders!("sources/injected"), ""),
        };
        let steps = if entry == Entry::TrainAhead {
            shaders!("steps/ahead")
        } else {
            shaders!("steps/plain")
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
        [&self.constants(entry), lanes, feed, rows, steps, body].concat()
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
            ("PASS", self.pass()),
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
}
