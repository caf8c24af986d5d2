//! How a kernel queues its examples, as `draws.wgsl` and `ahead.wgsl` do it.

use super::variant::{EntryPoint, Feed, Kernel, Sampler};
use crate::engine::layout::Layout;

impl Kernel {
    /// Feature lanes that draw different examples.
    pub(super) fn drawers(&self) -> u32 {
        if self.streams() { 1 } else { self.layout.features.min(self.subgroup) }
    }

    /// Examples that each of them draws at once. A CPU overlaps their waits.
    pub(super) fn draws(&self) -> u32 {
        if self.software && !self.streams() { 4 } else { 1 }
    }

    pub(super) fn queue(&self) -> u64 {
        (self.drawers() * self.draws()).into()
    }

    /// Examples that a lane adds at once. More of them spare a CPU's cache and lengthen compiling,
    /// which pays only with many rates.
    pub(super) fn pass(&self) -> u32 {
        match (self.layout.rates, self.layout.rates * self.lane_quads() as u32) {
            (16, ..=64) if self.software => 4,
            (8.., 65..) if self.software => 2,
            _ => 1,
        }
    }

    /// Whether rows are read in order and fast enough for a CPU's prefetcher, which any read ahead
    /// would put off.
    fn streams(&self) -> bool {
        self.sampler == Sampler::InOrder && self.lane_quads() <= 16
    }

    /// Draws ahead if the queue holds two batches like this one.
    pub fn drawing_ahead(self, batch: u64) -> Self {
        let Layout { features, examples, rates, .. } = self.layout;
        let (lanes, queue) = (u64::from(examples), self.queue());
        let passes_down = batch < lanes && features * examples <= self.subgroup;
        let width =
            if passes_down { batch.next_power_of_two() } else { batch.next_multiple_of(lanes) };
        // Draws matter little to many rates, and a sweep would compile one kernel a batch size.
        let gains = rates == 1 && 2 * width <= queue * lanes;
        let draws = !matches!(self.feed, Feed::Injected(_));
        Self { ahead: if draws && gains { width as u32 } else { 0 }, ..self }
    }

    /// The entry that takes whole steps of this size.
    pub fn entry(&self, batch: u64) -> EntryPoint {
        if batch <= self.ahead.into() { EntryPoint::StepsAhead } else { EntryPoint::Steps }
    }
}
