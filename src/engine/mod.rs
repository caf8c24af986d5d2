//! Advances runs by stretches of schedule, and probes their gradients. It keeps no run's state
//! between calls: that is plain data, which experiments save and processes share.

mod bank;
mod driver;
mod generated;
mod kernel;
mod layout;
mod orders;
mod probe;
mod runs;
mod shuffle;
mod stored;
mod team;

use bank::Bank;
pub(crate) use driver::Driver;
use driver::Slot;
pub(crate) use generated::read_rows;
use kernel::{CANARY_TRIPS, Feed, Kernel};
pub(crate) use kernel::{Keeps, Sampler};
pub(crate) use layout::JobShape;
pub use layout::Layout;
use orders::{Column, Order, Segment};
pub(crate) use probe::{BatchSpread, Probe};
use runs::Frame;
pub(crate) use runs::{Clock, Plane, Runs, Stream};
pub(crate) use stored::Storage;
use stored::{StoredRows, Upload};
pub(crate) use team::Alone;
pub use team::Team;

use crate::error::Result;
use crate::numeric::{difference, largest};
use crate::problem::{Loss, Problem, Source};
use crate::schedule::Leg;

/// A run has diverged when its loss passes this multiple of its starting loss.
pub(crate) const DIVERGED: f64 = 1e6;

/// A set of runs to start.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Start<'a> {
    pub replicas: usize,
    /// What multiplies the schedule's learning rate, for each run of a replica.
    pub rates: &'a [f64],
    /// A typical batch size, for the layout rule.
    pub batch: u64,
    /// Whether the learning rate changes every few steps, for which there is a faster kernel.
    pub varying: bool,
    pub sampler: Sampler,
    pub keeps: Keeps,
    pub momentum: f64,
    pub stream: Stream,
    /// Overrides the layout rule.
    pub layout: Option<Layout>,
    /// Overrides the size at which a run counts as diverged.
    pub limit: Option<f64>,
}

pub(crate) struct Engine<'a> {
    driver: &'a Driver,
    team: &'a dyn Team,
    pub problem: &'a Problem,
    /// θ_ref.
    pub anchor: Vec<f64>,
    seed: u64,
    unit: f64,
    /// The Hessian's diagonal, which weighs a run's size.
    weights: Vec<f64>,
    rows: Option<StoredRows>,
}

impl<'a> Engine<'a> {
    pub fn new(
        driver: &'a Driver,
        team: &'a dyn Team,
        problem: &'a Problem,
        seed: u64,
        storage: Storage,
    ) -> Result<Self> {
        let (anchor, loss) = (problem.anchor(), problem.loss);
        let (unit, rows) = match &problem.source {
            Source::Stored(rows) => {
                // Targets may be of any size, and their squares must fit in f32.
                let unit = if loss == Loss::Squared {
                    problem.start_loss.sqrt().log2().round().exp2()
                } else {
                    1.0
                };
                (unit, Some(Upload { rows, loss, anchor: &anchor, unit }.to(driver, storage)?))
            }
            _ => (1.0, None),
        };
        let weights = match &problem.optimum {
            Some(optimum) => optimum.hessian.diagonal(),
            None => vec![
                problem.safe_rate(0.0, Default::default()).sharpness / problem.dim() as f64;
                problem.dim()
            ],
        };
        Ok(Self { driver, team, problem, anchor, seed, unit, weights, rows })
    }

    /// Runs at the problem's starting point.
    pub fn start(&self, start: Start) -> Result<Runs> {
        let (adapter, problem) = (self.driver.gpu.adapter(), self.problem);
        let (feed, noise) = match (&problem.source, &self.rows) {
            (Source::Injected(landscape), _) => {
                (Feed::Injected(landscape.shape), landscape.noise.iter().sum())
            }
            (_, Some(rows)) => (rows.feed, 0.0),
            (_, None) => (Feed::Generated, 0.0),
        };
        let (injected, dim) = (matches!(feed, Feed::Injected(_)), problem.dim());
        let packed = if injected && dim <= 2 && !start.keeps.noise { 4 / dim } else { 1 };
        let shape = JobShape {
            dim,
            replicas: start.replicas.div_ceil(packed),
            rates: start.rates.len(),
            batch: if injected { 1 } else { start.batch },
        };
        let mut layout = start.layout.unwrap_or_else(|| Layout::choose(adapter, shape));
        layout.check(adapter, dim)?;
        if injected {
            layout.examples = 1;
        }
        let probes = matches!(start.stream, Stream::Probe(_) | Stream::Variance(_));
        let permutes = !injected && matches!(start.sampler, Sampler::Subset | Sampler::Epoch);
        let kernel = Kernel {
            layout,
            subgroup: adapter.subgroup,
            software: adapter.software,
            feed,
            dim,
            packed,
            loss: problem.loss,
            ridge: problem.ridge[0] > 0.0 && !probes,
            sampler: if injected { Sampler::InOrder } else { start.sampler },
            feistel_pairs: problem
                .examples()
                .filter(|_| permutes)
                .map_or(0, shuffle::feistel_pairs),
            ahead: 0,
            varying: start.varying,
            keeps: start.keeps,
        }
        .drawing_ahead(shape.batch);
        let delta = difference(&problem.start, &self.anchor);
        let size: f64 =
            delta.iter().zip(&self.weights).map(|(delta, weight)| weight * delta * delta).sum();
        // Injected noise is no part of the loss, and may hold a stable run far above its start.
        let limit = start.limit.unwrap_or(
            DIVERGED * largest(&[2.0 * problem.start_loss, size, noise / largest(&self.weights)]),
        );
        let Start { replicas, rates, stream, momentum, .. } = start;
        let mut runs = Runs::new(
            Frame {
                kernel,
                replicas,
                rates: rates.len(),
                stream,
                momentum,
                limit,
                unit: self.unit,
            },
            rates,
        );
        (0..rates.len()).for_each(|rate| runs.set(Plane::Delta, rate, |_| &delta));
        Ok(runs)
    }

    /// The runs as they stand after each stretch in turn.
    pub fn advance(&self, runs: &Runs, stretches: &[Vec<Leg>]) -> Result<Vec<Runs>> {
        self.advance_with(self.team, runs, stretches)
    }

    /// The seconds that the first process takes over `leg`.
    pub fn time(&self, runs: &Runs, leg: Leg) -> Result<f64> {
        let timed = self.team.divide(1, 1, |share| {
            let started = std::time::Instant::now();
            share
                .clone()
                .try_for_each(|_| self.advance_with(&Alone, runs, &[vec![leg]]).map(drop))?;
            Ok(vec![share.map(|_| started.elapsed().as_secs_f32().to_bits()).collect()])
        })?;
        Ok(f32::from_bits(timed[0][0]).into())
    }

    fn advance_with(
        &self,
        team: &dyn Team,
        runs: &Runs,
        stretches: &[Vec<Leg>],
    ) -> Result<Vec<Runs>> {
        let (frame, mut clock) = (&runs.frame, runs.clock);
        let plan = |legs: &Vec<Leg>| (self.segments(legs, frame, &mut clock), clock);
        let (segments, clocks): (Vec<_>, Vec<_>) = stretches.iter().map(plan).unzip();
        let mut batches: Vec<u64> = stretches.iter().flatten().map(|leg| leg.batch).collect();
        batches.dedup();
        self.driver.write(Slot::Columns, bytemuck::cast_slice(&self.columns(&frame.kernel)));
        if frame.kernel.varying {
            let each_step = |leg: &Leg| std::iter::repeat_n(leg.lr as f32, leg.steps as usize);
            let rates: Vec<f32> = stretches.iter().flatten().flat_map(each_step).collect();
            self.driver.write(Slot::StepRates, bytemuck::cast_slice(&rates));
        }
        let words = frame.unit_words();
        let snapshots =
            team.divide(frame.units(), frame.kernel.layout.units as usize, |mut units| {
                let mut snapshots: Vec<Vec<u32>> =
                    segments.iter().map(|_| Vec::with_capacity(units.len() * words)).collect();
                self.driver.check_cancel()?;
                while !units.is_empty() {
                    let (most, slots) =
                        bank::capacity(self, frame, &batches, clock.step - runs.clock.step);
                    let end = units.end.min(units.start + most);
                    Bank::load(self, runs, units.start..end, slots, &mut snapshots)
                        .run(&segments)?;
                    units.start = end;
                }
                Ok(snapshots)
            })?;
        Ok(snapshots
            .into_iter()
            .zip(clocks)
            .map(|(words, clock)| Runs { frame: *frame, clock, words })
            .collect())
    }

    /// The runs after one more leg.
    pub fn advance_by(&self, runs: &Runs, leg: Leg) -> Result<Runs> {
        Ok(self.advance(runs, &[vec![leg]])?.swap_remove(0))
    }

    /// Joins the legs that the kernel need not tell apart, cuts them at the ends of epochs, and moves
    /// the clock past them.
    fn segments(&self, legs: &[Leg], frame: &Frame, clock: &mut Clock) -> Vec<Segment> {
        let epoch_rows = self.problem.examples().filter(|_| frame.kernel.sampler == Sampler::Epoch);
        let mut segments = Vec::new();
        let alike = |a: &Leg, b: &Leg| a.batch == b.batch && (frame.kernel.varying || a.lr == b.lr);
        for legs in legs.chunk_by(alike) {
            let Leg { lr, batch, .. } = legs[0];
            let end = clock.step + legs.iter().map(|leg| leg.steps).sum::<u64>();
            while clock.step < end {
                if epoch_rows.is_some_and(|rows| clock.position + batch > rows) {
                    (clock.epoch, clock.position) = (clock.epoch + 1, 0);
                }
                let steps = epoch_rows
                    .map_or(u64::MAX, |rows| (rows - clock.position) / batch)
                    .min(end - clock.step);
                let [first_step, epoch, position, averaged] =
                    [clock.step, clock.epoch, clock.position, clock.averaged]
                        .map(|count| count as u32);
                segments.push(Segment {
                    first_step,
                    steps: steps as u32,
                    batch: batch as u32,
                    per_example: 1.0 / batch as f32,
                    lr: lr as f32,
                    epoch,
                    position,
                    averaged,
                });
                clock.step += steps;
                clock.averaged += steps;
                clock.examples += steps * batch;
                clock.position += steps * batch;
            }
        }
        segments
    }

    fn columns(&self, kernel: &Kernel) -> Vec<Column> {
        let mut columns = vec![Column::default(); kernel.plane_quads()];
        for place in 0..kernel.dim * kernel.packed {
            let (column, part, j) = (&mut columns[place / 4], place % 4, place % kernel.dim);
            column.scale[part] = match &self.problem.source {
                Source::Generated(data, _) => data.spectrum[j].sqrt() as f32,
                Source::Stored(_) => 1.0,
                Source::Injected(landscape) => landscape.noise[j].sqrt() as f32,
            };
            column.curvature[part] = self.weights[j] as f32;
            column.ridge[part] = self.problem.ridge[j] as f32;
            column.tilt[part] = (self.problem.ridge[j] * self.anchor[j] / self.unit) as f32;
        }
        columns
    }

    /// What every dispatch for these runs has in common.
    fn order(&self, frame: &Frame) -> Order {
        let rows = self.problem.examples().unwrap_or(1);
        let (low_bits, high_radix) = shuffle::digits(rows);
        let (data_key, offset_scale) = match &self.problem.source {
            Source::Generated(data, _) => (generated::data_key(data), data.label_noise as f32),
            _ => ([0; 4], 1.0),
        };
        Order {
            key: frame.stream.key(self.seed),
            data_key,
            rows: rows as u32,
            low_bits,
            high_radix,
            shard_rows: self
                .rows
                .as_ref()
                .map_or(1, |rows| rows.shard_rows.min(u32::MAX as usize) as u32),
            offset_scale,
            momentum: frame.momentum as f32,
            limit: ((frame.limit / self.unit.powi(2)) as f32).min(f32::MAX),
            canary_trips: CANARY_TRIPS,
            ..Order::default()
        }
    }

    /// Roughly the operations in one step of these runs.
    pub fn step_work(&self, runs: &Runs, batch: u64) -> f64 {
        let kernel = &runs.frame.kernel;
        let lanes =
            runs.frame.units() as u64 * u64::from(kernel.layout.features * kernel.layout.examples);
        kernel.step_cost(batch).work as f64 * lanes.max(self.idle_lanes()) as f64
    }

    /// The operations of a round that lasts a fraction of a second.
    pub fn round_work(&self) -> f64 {
        self.team.size() as f64 * if self.software() { 5e10 } else { 5e12 }
    }

    /// An engine on the same device for another problem.
    pub fn sibling<'b>(&'b self, problem: &'b Problem) -> Result<Engine<'b>> {
        Engine::new(self.driver, self.team, problem, self.seed, Storage::best_for(&self.driver.gpu))
    }

    fn software(&self) -> bool {
        self.driver.gpu.adapter().software
    }

    /// With fewer lanes than this, part of the device is idle.
    fn idle_lanes(&self) -> u64 {
        if self.software() { 16 } else { 1 << 14 }
    }

    /// Lanes that keep every core of the device evenly busy.
    fn ample_lanes(&self) -> u64 {
        if self.software() { 64 * rayon::current_num_threads() as u64 } else { 1 << 16 }
    }
}

#[cfg(test)]
mod tests;
