//! Gradient statistics at given θ. A probe is a set of runs with no learning rate, whose velocity
//! adds up their batch gradients.

use super::{Engine, Keeps, Plane, Runs, Sampler, Start, Stream};
use crate::error::Result;
use crate::numeric::{Estimate, add_scaled, difference, dot};
use crate::schedule::{Leg, Sampling};

/// Sums over some examples of gᵢ − centre and of its squared norm.
#[derive(Clone, Debug)]
struct Sums {
    examples: f64,
    gradient: Vec<f64>,
    square: f64,
}

impl Sums {
    fn add(&mut self, sign: f64, other: &Self) {
        self.examples += sign * other.examples;
        add_scaled(&mut self.gradient, sign, &other.gradient);
        self.square += sign * other.square;
    }

    fn mean(&self) -> Vec<f64> {
        self.gradient.iter().map(|sum| sum / self.examples).collect()
    }

    /// mean‖gᵢ‖² − ‖ĝ‖².
    fn scatter(&self) -> f64 {
        (self.square - dot(&self.gradient, &self.gradient) / self.examples) / self.examples
    }
}

/// The examples' gradients at one θ, summed in groups.
#[derive(Clone, Debug)]
pub(crate) struct Probe {
    groups: Vec<Sums>,
    total: Sums,
    centre: Vec<f64>,
    /// The penalty's gradient, which every example shares.
    penalty: Vec<f64>,
    rows: Option<u64>,
}

impl Probe {
    pub fn examples(&self) -> u64 {
        self.total.examples as u64
    }

    pub fn covers_all_rows(&self) -> bool {
        self.rows == Some(self.examples())
    }

    /// The mean of the examples' gradients, without the penalty.
    pub fn data_gradient(&self) -> Vec<f64> {
        self.total.mean().iter().zip(&self.centre).map(|(mean, centre)| mean + centre).collect()
    }

    fn gradient_from(&self, sums: &Sums) -> Vec<f64> {
        let mut gradient = sums.mean();
        add_scaled(&mut gradient, 1.0, &self.centre);
        add_scaled(&mut gradient, 1.0, &self.penalty);
        gradient
    }

    /// Unbiased estimates of ‖∇L‖² and σ².
    pub fn estimates(&self) -> [f64; 2] {
        self.estimates_from(&self.total)
    }

    fn estimates_from(&self, sums: &Sums) -> [f64; 2] {
        // The scatter within a sample lacks the variance of the sample's own mean.
        let ratio = Sampling::Subset.variance_ratio(sums.examples as u64, self.rows);
        let (sigma2, gradient) = (sums.scatter() / (1.0 - ratio), self.gradient_from(sums));
        [dot(&gradient, &gradient) - ratio * sigma2, sigma2]
    }

    /// Jackknife values that centre on the estimates, and whose spread gives their errors.
    pub fn samples(&self) -> Vec<[f64; 2]> {
        let (whole, count) = (self.estimates(), self.groups.len() as f64);
        if self.covers_all_rows() {
            return vec![whole; 2];
        }
        let without = |group: &Sums| {
            let mut rest = self.total.clone();
            rest.add(-1.0, group);
            self.estimates_from(&rest)
        };
        let parts: Vec<[f64; 2]> = self.groups.iter().map(without).collect();
        let means = [0, 1].map(|i| parts.iter().map(|part| part[i]).sum::<f64>() / count);
        parts
            .iter()
            .map(|part| [0, 1].map(|i| whole[i] + (count - 1.0) * (means[i] - part[i])))
            .collect()
    }

    /// Estimates of ∇LᵀH∇L and tr(HΣ) from the scatter of the groups' means; `forms` gives vᵀHv.
    pub fn weighted_estimates(&self, forms: impl Fn(&[f64]) -> Vec<f64>) -> [f64; 2] {
        let mean = self.total.mean();
        let misses: Vec<f64> =
            self.groups.iter().flat_map(|group| difference(&group.mean(), &mean)).collect();
        let scatter: f64 = forms(&misses)
            .iter()
            .zip(&self.groups)
            .map(|(form, group)| form * group.examples)
            .sum();
        let trace = scatter / (self.groups.len() as f64 - 1.0);
        let ratio = Sampling::Subset.variance_ratio(self.examples(), self.rows);
        [forms(&self.gradient_from(&self.total))[0] - ratio * trace, trace]
    }
}

/// Batch gradients at one θ, gathered by independent units.
#[derive(Clone, Debug)]
pub(crate) struct BatchSpread {
    runs: Runs,
    batch: u64,
}

impl BatchSpread {
    pub fn batches(&self) -> u64 {
        self.runs.clock.step * self.runs.replicas() as u64
    }

    /// Draws at least `batches` more.
    pub fn draw(&mut self, engine: &Engine, batches: u64) -> Result<()> {
        let steps = batches.div_ceil(self.runs.replicas() as u64);
        self.runs = engine.advance_by(&self.runs, Leg { lr: 0.0, batch: self.batch, steps })?;
        Ok(())
    }

    /// The sample variance of the batch gradients.
    pub fn variance(&self) -> Estimate {
        let (steps, batches) = (self.runs.clock.step as f64, self.batches() as f64);
        let sums = self.runs.get(Plane::Velocity, 0);
        let sums = sums.chunks(sums.len() / self.runs.replicas());
        let mut mean = vec![0.0; self.runs.frame.kernel.dim];
        sums.clone().for_each(|sum| add_scaled(&mut mean, 1.0 / batches, sum));
        let about_mean = |(sum, [_, square]): (&[f64], [f64; 2])| {
            (square - 2.0 * dot(sum, &mean)) / steps + dot(&mean, &mean)
        };
        Estimate::of(&sums.zip(self.runs.noise_sums()).map(about_mean).collect::<Vec<_>>())
            .times(batches / (batches - 1.0))
    }
}

impl Engine<'_> {
    /// Probes each of the concatenated δ on about `examples` examples in about `groups` groups.
    /// Stored data is always probed on all of its rows, because a few of them may carry most of σ².
    pub fn probe(
        &self,
        deltas: &[f64],
        examples: u64,
        groups: usize,
        step: u64,
    ) -> Result<Vec<Probe>> {
        let probes = self.probe_about(deltas, &vec![0.0; deltas.len()], examples, groups, step)?;
        // When all gradients are alike their scatter cancels in f32, unless it is taken about their mean.
        if probes
            .iter()
            .any(|probe| probe.total.square > 100.0 * probe.total.examples * probe.total.scatter())
        {
            return self.probe_about(
                deltas,
                &probes.iter().flat_map(Probe::data_gradient).collect::<Vec<_>>(),
                examples,
                groups,
                step,
            );
        }
        Ok(probes)
    }

    /// Probes one δ, in enough groups for errors where it takes a sample.
    pub fn probe_at(&self, delta: &[f64], examples: u64) -> Result<Probe> {
        let groups = if self.problem.is_stored() { 16 } else { 256 };
        Ok(self.probe(delta, examples, groups, 0)?.remove(0))
    }

    fn probe_about(
        &self,
        deltas: &[f64],
        centres: &[f64],
        examples: u64,
        groups: usize,
        step: u64,
    ) -> Result<Vec<Probe>> {
        let (dim, rows) = (self.problem.dim(), self.problem.examples());
        let stored = self.problem.is_stored();
        let examples = rows.map_or(examples, |rows| if stored { rows } else { examples.min(rows) });
        // Stored groups a power of two apart would fight over the same few lines of a cache.
        let each = examples.div_ceil(groups as u64) | u64::from(stored);
        let groups = examples.div_ceil(each) as usize;
        let sampler = if stored { Sampler::InOrder } else { Sampler::Subset };
        let mut runs = self.start_probe([deltas, centres], groups, sampler, Stream::Probe(step))?;
        // A landscape draws once for a whole batch, so there each example is a step of its own.
        let (batch, steps) = if rows.is_some() { (each, 1) } else { (1, each) };
        if rows.is_some() {
            (0..runs.replicas()).for_each(|unit| {
                runs.share_shuffle(unit, unit / groups, (unit % groups) as u64 * each)
            });
        }
        let runs = self.advance_by(&runs, Leg { lr: 0.0, batch, steps })?;
        let velocities = runs.get(Plane::Velocity, 0);
        let mut sums = velocities.chunks(dim).zip(runs.noise_sums()).enumerate().map(
            |(unit, (mean, [scatter, norm2]))| Sums {
                examples: rows.map_or(each, |rows| each.min(rows - (unit % groups) as u64 * each))
                    as f64,
                gradient: mean.iter().map(|mean| mean * batch as f64).collect(),
                square: (scatter + norm2) * batch as f64,
            },
        );
        let probe = |(delta, centre): (&[f64], &[f64])| {
            let groups: Vec<Sums> = sums.by_ref().take(groups).collect();
            let mut total = groups[0].clone();
            groups[1..].iter().for_each(|group| total.add(1.0, group));
            let penalty =
                (0..dim).map(|j| self.problem.ridge[j] * (self.anchor[j] + delta[j])).collect();
            Probe { groups, total, centre: centre.to_vec(), penalty, rows }
        };
        Ok(deltas.chunks(dim).zip(centres.chunks(dim)).map(probe).collect())
    }

    /// Prepares to draw independent batches at δ, whose gradients lie about `centre`.
    pub fn batch_spread(
        &self,
        delta: &[f64],
        centre: &[f64],
        batch: u64,
        sampling: Sampling,
    ) -> Result<BatchSpread> {
        // One batch of an epoch is a uniform subset.
        let sampler =
            if sampling == Sampling::Replacement { Sampler::Replacement } else { Sampler::Subset };
        Ok(BatchSpread {
            runs: self.start_probe([delta, centre], 256, sampler, Stream::Variance(batch))?,
            batch,
        })
    }

    fn start_probe(
        &self,
        [deltas, centres]: [&[f64]; 2],
        groups: usize,
        sampler: Sampler,
        stream: Stream,
    ) -> Result<Runs> {
        let dim = self.problem.dim();
        // One shape for any points and batch, so that a job compiles one probe.
        let batch = 1024;
        let shape = super::JobShape { dim, replicas: 256, rates: 1, batch };
        // A pass over stored rows has a kernel of its own anyway, which is faster without a centre.
        let centre = sampler != Sampler::InOrder || centres.iter().any(|&value| value != 0.0);
        let mut runs = self.start(Start {
            replicas: deltas.len() / dim * groups,
            rates: &[0.0],
            batch,
            sampler,
            keeps: Keeps { velocity: true, mean: false, noise: true, centre },
            varying: false,
            momentum: 1.0,
            stream,
            layout: Some(super::Layout::choose(self.driver.gpu.adapter(), shape)),
            limit: None,
        })?;
        runs.set(Plane::Delta, 0, |unit| &deltas[unit / groups * dim..][..dim]);
        if centre {
            runs.set(Plane::Centre, 0, |unit| &centres[unit / groups * dim..][..dim]);
        }
        Ok(runs)
    }
}
