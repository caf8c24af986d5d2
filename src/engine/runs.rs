//! The state of a set of runs: plain data, laid out as `run.wgsl` reads it.

use serde::{Deserialize, Serialize};

use super::kernel::Kernel;

/// Which random numbers a set of runs draws.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Stream {
    Training,
    /// A probe at this step.
    Probe(u64),
    /// Batches of this size.
    Variance(u64),
    /// One of several ensembles that must be independent.
    Ensemble(u64),
}

impl Stream {
    pub(super) fn key(self, seed: u64) -> [u32; 4] {
        let (purpose, index) = match self {
            Self::Training => (1, 0),
            Self::Probe(step) => (2, step),
            Self::Variance(batch) => (3, batch),
            Self::Ensemble(index) => (4, index),
        };
        [seed as u32, (seed >> 32) as u32, purpose, index as u32]
    }
}

/// How far the runs have come. They all move together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Clock {
    pub step: u64,
    pub examples: u64,
    pub(super) epoch: u64,
    /// Rows of this epoch already used.
    pub(super) position: u64,
    /// Iterates in the running mean.
    pub averaged: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Plane {
    Delta,
    Velocity,
    Mean,
    Centre,
}

/// Everything about a set of runs but their numbers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Frame {
    pub kernel: Kernel,
    pub replicas: usize,
    pub rates: usize,
    pub stream: Stream,
    pub momentum: f64,
    /// The size Σ curvature·δ² whose first crossing each run remembers.
    pub limit: f64,
    /// What one of the device's numbers is worth in the problem's units: a power of two.
    pub unit: f64,
}

/// `replicas` independent runs at each of several learning rates. Runs of one replica share batches.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Runs {
    pub(super) frame: Frame,
    pub clock: Clock,
    pub(super) words: Vec<u32>,
}

impl Frame {
    /// Replicas, after packing.
    fn slots(&self) -> usize {
        self.replicas.div_ceil(self.kernel.packed)
    }

    fn unit_rates(&self) -> usize {
        self.kernel.layout.rates as usize
    }

    pub fn units(&self) -> usize {
        self.slots() * self.rates.div_ceil(self.unit_rates())
    }

    fn lanes(&self) -> usize {
        self.kernel.layout.features as usize
    }

    /// Where the plane with `before` planes in front of it would start, in words.
    fn plane_offset(&self, before: usize) -> usize {
        let keeps = self.kernel.keeps;
        let planes = [true, keeps.velocity, keeps.mean, keeps.centre][..before]
            .iter()
            .filter(|&&kept| kept)
            .count();
        4 * (1 + 2 * self.lanes() + planes * self.kernel.plane_quads())
    }

    fn record_words(&self) -> usize {
        self.plane_offset(4)
    }

    pub fn unit_words(&self) -> usize {
        self.unit_rates() * self.record_words()
    }

    /// Finds the records of one rate, by slot.
    fn records(&self, rate: usize) -> impl Fn(usize) -> usize + use<> {
        let (unit_words, group) = (self.unit_words(), rate / self.unit_rates());
        let first =
            group * self.slots() * unit_words + rate % self.unit_rates() * self.record_words();
        move |slot| first + slot * unit_words
    }

    /// Finds one rate's values in `plane`, by replica.
    fn values(
        &self,
        plane: Plane,
        rate: usize,
    ) -> impl Fn(usize) -> std::ops::Range<usize> + use<> {
        let (record, offset) = (self.records(rate), self.plane_offset(plane as usize));
        let (dim, packing) = (self.kernel.dim, self.kernel.packed.ilog2());
        move |replica| {
            let first =
                record(replica >> packing) + offset + (replica & ((1 << packing) - 1)) * dim;
            first..first + dim
        }
    }
}

impl Runs {
    /// Runs at δ = 0 and at rest.
    pub(super) fn new(frame: Frame, rates: &[f64]) -> Self {
        let mut words = vec![0; frame.units() * frame.unit_words()];
        for rate in 0..rates.len().next_multiple_of(frame.unit_rates()) {
            let (record, lr) = (frame.records(rate), rates.get(rate).map_or(0.0, |&lr| lr as f32));
            for slot in 0..frame.slots() {
                let record = &mut words[record(slot)..];
                (record[0], record[2]) = (slot as u32, lr.to_bits());
                record[4..4 + 4 * frame.lanes()].fill(u32::MAX);
            }
        }
        Self { frame, clock: Clock::default(), words }
    }

    pub fn replicas(&self) -> usize {
        self.frame.replicas
    }

    pub fn rates(&self) -> usize {
        self.frame.rates
    }

    pub fn layout(&self) -> super::Layout {
        self.frame.kernel.layout
    }

    pub fn bytes(&self) -> usize {
        4 * self.words.len()
    }

    /// Makes `replica` read another replica's shuffle, from `position` on.
    pub(super) fn share_shuffle(&mut self, replica: usize, shuffle: usize, position: u64) {
        let record = self.frame.records(0)(replica);
        self.words[record..record + 2].copy_from_slice(&[shuffle as u32, position as u32]);
    }

    /// Gives each replica of `rate` its vector in `plane`.
    pub fn set<'a>(&mut self, plane: Plane, rate: usize, vector: impl Fn(usize) -> &'a [f64]) {
        let (values, per_unit) = (self.frame.values(plane, rate), 1.0 / self.frame.unit);
        for replica in 0..self.frame.replicas {
            let words = self.words[values(replica)].iter_mut();
            words
                .zip(vector(replica))
                .for_each(|(word, value)| *word = ((value * per_unit) as f32).to_bits());
        }
    }

    /// The vectors in `plane` of every replica of `rate`, one after another.
    pub fn get(&self, plane: Plane, rate: usize) -> Vec<f64> {
        let values = self.frame.values(plane, rate);
        let mut all = Vec::with_capacity(self.frame.replicas * self.frame.kernel.dim);
        for replica in 0..self.frame.replicas {
            all.extend(
                self.words[values(replica)]
                    .iter()
                    .map(|&word| f64::from(f32::from_bits(word)) * self.frame.unit),
            );
        }
        all
    }

    /// For each replica of `rate`, the step at which it first passed the limit.
    pub fn crossings(&self, rate: usize) -> impl Iterator<Item = Option<u64>> {
        let (record, Kernel { dim, packed, .. }) = (self.frame.records(rate), self.frame.kernel);
        (0..self.frame.replicas).map(move |replica| {
            let quads =
                self.words[record(replica / packed) + 4..][..4 * self.frame.lanes()].chunks(4);
            let own = if packed > 1 {
                replica % packed * dim..(replica % packed + 1) * dim
            } else {
                0..1
            };
            let first = quads.flat_map(|quad| &quad[own.clone()]).min().copied();
            first.filter(|&step| step != u32::MAX).map(u64::from)
        })
    }

    /// For each replica of the first rate, the sums over steps of mean‖gᵢ‖² − ‖ĝ‖² and of ‖ĝ‖².
    pub fn noise_sums(&self) -> impl Iterator<Item = [f64; 2]> {
        self.noise_ranges().map(|range| {
            let total = |part: usize| {
                self.words[range.clone()]
                    .chunks(4)
                    .map(|quad| f64::from(f32::from_bits(quad[part])))
                    .sum::<f64>()
            };
            [0, 1].map(|part| total(part) * self.frame.unit.powi(2))
        })
    }

    pub fn clear_noise_sums(&mut self) {
        self.noise_ranges().for_each(|range| self.words[range].fill(0));
    }

    fn noise_ranges(&self) -> impl Iterator<Item = std::ops::Range<usize>> + use<> {
        let (record, lanes) = (self.frame.records(0), self.frame.lanes());
        (0..self.frame.replicas).map(move |replica| {
            record(replica) + 4 * (1 + lanes)..record(replica) + 4 * (1 + 2 * lanes)
        })
    }

    /// Keeps only the rates at these indices, so that the others stop costing time.
    pub fn retain_rates(&mut self, kept: &[usize]) {
        let mut fewer =
            Self::new(Frame { rates: kept.len(), ..self.frame }, &vec![0.0; kept.len()]);
        let words = self.frame.record_words();
        for (rate, &old_rate) in kept.iter().enumerate() {
            let (to, from) = (fewer.frame.records(rate), self.frame.records(old_rate));
            (0..self.frame.slots()).for_each(|slot| {
                fewer.words[to(slot)..][..words].copy_from_slice(&self.words[from(slot)..][..words])
            });
        }
        *self = Self { clock: self.clock, ..fewer };
    }
}
