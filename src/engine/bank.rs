//! Takes the units that fit on the device at once through a stretch of schedule, in dispatches that
//! respect the loop cap and submissions that respect watchdogs. How it cuts the work changes no result.

use std::ops::Range;

use super::Engine;
use super::driver::{MAX_SEGMENTS, Slot, Submission};
use super::kernel::{Cost, Entry, Kernel};
use super::orders::{Order, Segment};
use super::runs::{Frame, Runs};
use crate::error::Result;

const MAX_BANK_BYTES: u64 = 1 << 25;
const MAX_WORKGROUPS: u64 = 65_535;

pub(super) struct Bank<'a> {
    engine: &'a Engine<'a>,
    kernel: Kernel,
    order: Order,
    bytes: u64,
    groups: u32,
    /// Turns one lane's work into the device's.
    lanes: f64,
    submission: Submission,
    /// Steps that wait for a `train` dispatch: where they start in the submission, and their cost.
    pending: (usize, Cost),
    entry: Entry,
    /// The bank's records at the end of each stretch go to the ends of these.
    snapshots: std::slice::IterMut<'a, Vec<u32>>,
}

/// The most units of a bank, and the slots for partial sums that each needs.
pub(super) fn capacity(
    engine: &Engine,
    frame: &Frame,
    batches: &[u64],
    steps: u64,
) -> (usize, u64) {
    let (kernel, layout) = (&frame.kernel, frame.kernel.layout);
    let split = |&batch: &u64| (kernel.block_examples(batch), batch);
    let (block, blocks) = batches.iter().map(split).fold((1, 1), |most, (block, batch)| {
        (block.max(most.0), batch.div_ceil(block).max(most.1))
    });
    let slots = if blocks > 1 { blocks.min(kernel.wave_blocks()) + 1 } else { 0 };
    let by_memory =
        MAX_BANK_BYTES / (4 * frame.unit_words() as u64).max(slots * kernel.partial_bytes());
    let unit_work = kernel.step_cost(block).work * u64::from(layout.features * layout.examples);
    // Loading the runs costs about a step, so a dispatch should have time for many.
    let by_time = (engine.driver.allowance(kernel) as u64 / unit_work / steps.clamp(1, 32))
        .max(engine.ample_lanes() / u64::from(layout.features * layout.examples));
    let groups = (by_memory.min(by_time) / u64::from(layout.units)).clamp(1, MAX_WORKGROUPS);
    (groups as usize * layout.units as usize, slots)
}

impl<'a> Bank<'a> {
    pub fn load(
        engine: &'a Engine,
        runs: &Runs,
        units: Range<usize>,
        slots: u64,
        snapshots: &'a mut [Vec<u32>],
    ) -> Self {
        let (frame, first_step) = (&runs.frame, runs.clock.step as u32);
        let words = &runs.words[units.start * frame.unit_words()..units.end * frame.unit_words()];
        let (kernel, units) = (frame.kernel, units.len() as u32);
        engine.driver.write(Slot::Records, bytemuck::cast_slice(words));
        engine.driver.reserve(Slot::Partials, u64::from(units) * slots * kernel.partial_bytes());
        let groups = units.div_ceil(kernel.layout.units);
        Self {
            engine,
            kernel,
            order: Order { units, slots: slots as u32, first_step, ..engine.order(frame) },
            bytes: 4 * words.len() as u64,
            groups,
            lanes: f64::from(groups) * f64::from(kernel.layout.workgroup()),
            submission: Submission::default(),
            pending: (0, Cost::default()),
            entry: Entry::Train,
            snapshots: snapshots.iter_mut(),
        }
    }

    pub fn run(mut self, stretches: &[Vec<Segment>]) -> Result<()> {
        for stretch in stretches {
            for &segment in stretch {
                let block = self.kernel.block_examples(segment.batch.into());
                if block < segment.batch.into() {
                    (0..segment.steps)
                        .try_for_each(|taken| self.split_step(skip(segment, taken), block))?;
                } else {
                    self.whole_steps(segment)?;
                }
            }
            self.dispatch_pending()?;
            self.submission.read_back(Slot::Records, self.bytes);
            self.submit_if_full()?;
        }
        self.submit()
    }

    fn whole_steps(&mut self, mut segment: Segment) -> Result<()> {
        let step = self.kernel.step_cost(segment.batch.into());
        let passes = self.kernel.loop_budget();
        let entry = self.kernel.entry(segment.batch.into());
        if entry != self.entry {
            self.dispatch_pending()?;
            self.entry = entry;
        }
        while segment.steps > 0 {
            let spent = self.pending.1;
            let passes_before = spent.passes + self.kernel.segment_passes();
            let work = (self.engine.driver.allowance(&self.kernel) / self.device_work(1, 1)) as u64;
            let fit = (passes.saturating_sub(passes_before) / step.passes)
                .min(work.saturating_sub(spent.work) / step.work);
            if spent.work > 0 && (fit == 0 || self.submission.segments.len() >= MAX_SEGMENTS) {
                self.dispatch_pending()?;
                continue;
            }
            let steps = fit.clamp(1, segment.steps.into());
            self.submission.segments.push(Segment { steps: steps as u32, ..segment });
            self.pending.1 = Cost {
                passes: passes_before + steps * step.passes,
                work: spent.work + steps * step.work,
            };
            segment = skip(segment, steps as u32);
        }
        Ok(())
    }

    fn dispatch_pending(&mut self) -> Result<()> {
        let (end, (first, cost)) = (self.submission.segments.len(), self.pending);
        if first < end {
            let order =
                Order { first_segment: first as u32, end_segment: end as u32, ..self.order };
            self.submission.dispatch(
                self.entry,
                order,
                [self.groups, 1],
                self.device_work(cost.work, 1),
            );
            self.pending = (end, Cost::default());
        }
        self.submit_if_full()
    }

    fn split_step(&mut self, step: Segment, block: u64) -> Result<()> {
        self.dispatch_pending()?;
        let (blocks, wave) = (u64::from(step.batch).div_ceil(block), self.kernel.wave_blocks());
        let work = self.kernel.step_cost(block).work;
        for wave_start in (0..blocks).step_by(wave as usize) {
            let filled = wave.min(blocks - wave_start);
            let mut slot = 0;
            while slot < filled {
                let fit = self.engine.driver.allowance(&self.kernel) / (work as f64 * self.lanes);
                let count = (fit as u64).clamp(1, (filled - slot).min(MAX_WORKGROUPS));
                let order = Order {
                    block_examples: block as u32,
                    first_block: (wave_start + slot) as u32,
                    first_slot: slot as u32,
                    ..self.order
                };
                self.dispatch_step(Entry::Gather, order, step, count, work)?;
                slot += count;
            }
            let (adds_carry, ends_step) =
                (u32::from(wave_start > 0), u32::from(wave_start + filled == blocks));
            let order = Order { filled_slots: filled as u32, adds_carry, ends_step, ..self.order };
            self.dispatch_step(Entry::Combine, order, step, 1, self.kernel.step_cost(0).work)?;
        }
        Ok(())
    }

    fn dispatch_step(
        &mut self,
        entry: Entry,
        order: Order,
        step: Segment,
        blocks: u64,
        work: u64,
    ) -> Result<()> {
        let order = Order { first_segment: self.submission.segments.len() as u32, ..order };
        self.submission.segments.push(step);
        self.pending.0 = self.submission.segments.len();
        self.submission.dispatch(
            entry,
            order,
            [self.groups, blocks as u32],
            self.device_work(work, blocks),
        );
        self.submit_if_full()
    }

    /// Too few lanes to fill the device take as long as enough would.
    fn device_work(&self, lane_work: u64, blocks: u64) -> f64 {
        lane_work as f64 * (self.lanes * blocks as f64).max(self.engine.idle_lanes() as f64)
    }

    fn submit_if_full(&mut self) -> Result<()> {
        let full = self.submission.is_full()
            || self.submission.work >= 0.75 * self.engine.driver.allowance(&self.kernel);
        if full { self.submit() } else { Ok(()) }
    }

    fn submit(&mut self) -> Result<()> {
        self.pending.0 = 0;
        let receive = |words: &[u32]| {
            self.snapshots.next().into_iter().for_each(|snapshot| snapshot.extend_from_slice(words))
        };
        self.engine.driver.submit(
            &self.kernel,
            self.engine.rows.as_ref(),
            std::mem::take(&mut self.submission),
            receive,
        )
    }
}

/// What is left of `segment` after `taken` steps. Only the epoch sampler reads the position.
fn skip(segment: Segment, taken: u32) -> Segment {
    Segment {
        first_step: segment.first_step + taken,
        steps: segment.steps - taken,
        position: segment.position.wrapping_add(taken.wrapping_mul(segment.batch)),
        averaged: segment.averaged + taken,
        ..segment
    }
}
