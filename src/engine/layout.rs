//! How a job is spread over lanes, and the fixed rule that chooses it.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::{Result, require};
use crate::gpu::Adapter;

/// The most quads of a row, and of all its runs' parameters, that one lane may hold.
const MAX_LANE_QUADS: u32 = 32;
const MAX_HELD_QUADS: u32 = 256;
/// The most terms of a running sum in f32.
const MAX_BLOCK: u32 = 8192;

/// The shape of the training kernel. A *unit* is one stream of batches with the runs that share it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Layout {
    /// Lanes that share one row.
    pub features: u32,
    /// Lanes that share one batch.
    pub examples: u32,
    /// Units in a workgroup.
    pub units: u32,
    /// Learning rates in a unit.
    pub rates: u32,
    /// The most examples of a batch that a lane takes before the batch is split over workgroups.
    pub block: u32,
}

/// What the layout rule needs to know of a whole job.
#[derive(Clone, Copy, Debug)]
pub(crate) struct JobShape {
    pub dim: usize,
    pub replicas: usize,
    pub rates: usize,
    /// A typical batch size.
    pub batch: u64,
}

fn power_of_two(at_least: u64) -> u32 {
    at_least.clamp(1, 1 << 20).next_power_of_two() as u32
}

impl Layout {
    pub(crate) fn choose(adapter: &Adapter, job: JobShape) -> Self {
        if adapter.software { Self::for_cpu(adapter, job) } else { Self::for_gpu(adapter, job) }
    }

    /// For evaluating `points` at once, which see the same `rows`, if there are any.
    pub(crate) fn for_evaluating(adapter: &Adapter, dim: usize, points: usize, rows: bool) -> Self {
        let (rates, batch) = if rows { (if points > 1 { 8 } else { 1 }, 256) } else { (1, 1) };
        let layout = Self::choose(adapter, JobShape { dim, replicas: 1024, rates, batch });
        if !adapter.software {
            return layout;
        }
        if !rows {
            // Starting a workgroup costs a CPU more than several points do.
            return Self { rates: 16, ..layout };
        }
        // Every feature lane works a row's loss out, so a CPU gives its lanes to the examples.
        let fewest = power_of_two(dim.div_ceil(32) as u64).min(layout.features);
        let lanes = layout.workgroup();
        Self { features: fewest, examples: lanes / fewest, units: 1, block: 1024, ..layout }
    }

    /// A CPU has few lanes and pays dearly for barriers, so a lane holds as much as it can.
    fn for_cpu(adapter: &Adapter, job: JobShape) -> Self {
        // GL does not tell the width of the vectors, and a workgroup of two costs nothing.
        let vector = if adapter.subgroup > 1 { adapter.subgroup.max(8) } else { 16 };
        let quads = job.dim.div_ceil(4) as u64;
        let lanes_for = |lane_quads: u64| power_of_two(quads.div_ceil(lane_quads));
        let wanted_rates = power_of_two(job.rates as u64).min(16);
        // Short shares of a row compile fastest, but a sum over a whole vector of lanes takes long.
        let wanted = if wanted_rates > 8 { lanes_for(2) } else { lanes_for(5).min(8) };
        let mut features = (wanted.max(lanes_for(if wanted_rates > 4 { 4 } else { 10 })))
            .min(vector)
            .max(lanes_for(MAX_LANE_QUADS.into()))
            .min(adapter.max_workgroup);
        // Two workgroups would leave cores idle. More lanes for a row cost less than drawing it again.
        let few = |features| job.replicas as u64 * u64::from(features) <= 2 * u64::from(vector);
        if wanted_rates > 4 && few(features) {
            features = features.max(lanes_for(2).min(2 * features).min(vector));
        }
        let lane_quads = quads.div_ceil(features.into());
        // Long shares of more rates take many seconds to compile, which only a large job earns back.
        let large = job.rates > 8 && job.replicas >= 64;
        let room = 1 << (64 / lane_quads).max(if large { 8 } else { 4 }).ilog2();
        let rates = wanted_rates.min(if few(features) { 4 } else { room });
        let units = (job.replicas * job.rates.div_ceil(rates as usize)) as u64;
        let spare = (vector / power_of_two(units * u64::from(features))).max(1);
        // A batch too small to give each spare lane an example leaves them to the features.
        let examples = if job.batch >= spare.into() {
            spare
        } else {
            (spare * features / power_of_two(quads)).clamp(1, spare)
        };
        features *= spare / examples;
        // A lone workgroup shares a batch with other cores once that is worth waking them for.
        let alone = units * u64::from(features * examples) <= vector.max(features).into();
        let block = match (alone, lane_quads) {
            (true, 9..) => 256,
            (true, _) => 1024,
            (false, _) => MAX_BLOCK,
        };
        Self { features, examples, units: (vector / (features * examples)).max(1), rates, block }
    }

    /// A GPU wants many lanes with few registers each, and neighbours that read neighbouring quads.
    fn for_gpu(adapter: &Adapter, job: JobShape) -> Self {
        const CHIP: u64 = 1 << 17;
        let quads = job.dim.div_ceil(4) as u32;
        let most = adapter.max_workgroup.min(512);
        let widest = power_of_two(quads.into()).min(most);
        // Narrower is worth it where it leaves fewer lanes without features.
        let narrower = (0..3)
            .map(|halvings| (widest >> halvings).max(1))
            .filter(|&lanes| lanes == widest || quads.div_ceil(lanes) <= 4);
        let features =
            narrower.min_by_key(|&lanes| quads.next_multiple_of(lanes)).unwrap_or(widest);
        let runs = (job.replicas * job.rates) as u64;
        let lanes_free = u64::from(features) * job.batch.div_ceil(8).min((most / features).into());
        let rates = power_of_two((runs * lanes_free / CHIP).min(job.rates as u64))
            .min((8 / power_of_two(quads.div_ceil(features).into())).max(1));
        let units = runs.div_ceil(rates.into());
        let examples =
            power_of_two((CHIP / (units * u64::from(features))).min(job.batch.div_ceil(2)))
                .min(most / features);
        let fills_chip = units * u64::from(features * examples) >= CHIP / 2;
        let group = (128 / (features * examples)).clamp(1, power_of_two(units));
        Self { features, examples, units: group, rates, block: if fills_chip { 256 } else { 16 } }
    }

    /// The layouts that halve or double one count, and suit a job of this shape.
    pub(crate) fn neighbours(
        self,
        adapter: &Adapter,
        dim: usize,
        rates: usize,
        batch: u64,
    ) -> Vec<Self> {
        let moves = [|count| count / 2, |count| count * 2].into_iter().flat_map(
            |change: fn(u32) -> u32| {
                // A CPU's workgroup is one vector, so lanes that one count gives up go to another.
                let units = |lanes: u32| {
                    if adapter.software {
                        (self.workgroup() / lanes.max(1)).max(1)
                    } else {
                        self.units
                    }
                };
                let (features, examples) = (change(self.features), change(self.examples));
                let traded = if adapter.software && self.units == 1 {
                    (self.workgroup() / features.max(1)).max(1)
                } else {
                    self.examples
                };
                [
                    Self { features, examples: traded, units: units(features * traded), ..self },
                    Self { examples, units: units(self.features * examples), ..self },
                    Self { rates: change(self.rates), ..self },
                ]
            },
        );
        let suits = |layout: &Self| {
            layout.check(adapter, dim).is_ok()
                && layout.rates as usize <= rates
                && u64::from(layout.examples) <= batch
        };
        moves.filter(suits).collect()
    }

    pub(crate) fn workgroup(self) -> u32 {
        self.features * self.examples * self.units
    }

    pub(crate) fn lane_quads(self, dim: usize) -> u32 {
        (dim.div_ceil(4) as u32).div_ceil(self.features)
    }

    pub(crate) fn check(self, adapter: &Adapter, dim: usize) -> Result<()> {
        let counts = [self.features, self.examples, self.units, self.rates, self.block];
        let sane = counts.iter().all(|count| count.is_power_of_two())
            && counts[..3].iter().all(|&lanes| lanes <= 1024)
            && self.rates <= 16
            && self.block <= MAX_BLOCK;
        require(
            sane,
            "layout",
            format!(
                "every count must be a power of two up to 1024, but rates at most 16 and block {MAX_BLOCK}"
            ),
        )?;
        let most = adapter.max_workgroup;
        require(
            self.workgroup() <= most,
            "layout",
            format!("features × examples × units must be at most {most} on this adapter"),
        )?;
        let quads = self.lane_quads(dim);
        let fits = quads <= MAX_LANE_QUADS && quads * self.rates <= MAX_HELD_QUADS;
        require(
            fits,
            "layout",
            format!("{} feature lanes are too few for {dim} features", self.features),
        )
    }
}

impl FromStr for Layout {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let mut layout = Self { features: 1, examples: 1, units: 1, rates: 1, block: 256 };
        let expected = || {
            format!(
                "expected features=N,examples=N,units=N,rates=N,block=N or some of those, not {text:?}"
            )
        };
        for part in text.split(',') {
            let (name, count) = part.split_once('=').ok_or_else(expected)?;
            *match name.trim() {
                "features" => &mut layout.features,
                "examples" => &mut layout.examples,
                "units" => &mut layout.units,
                "rates" => &mut layout.rates,
                "block" => &mut layout.block,
                _ => return Err(expected()),
            } = count.trim().parse().map_err(|_| expected())?;
        }
        Ok(layout)
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { features, examples, units, rates, block } = self;
        write!(
            f,
            "features={features},examples={examples},units={units},rates={rates},block={block}"
        )
    }
}
