//! Checks and times the kernels.

mod trial;
mod workload;

use serde::Serialize;
use trial::Trial;
use workload::Group;

use super::lab::Progress;
use super::outcome::Status;
use super::setup::read_back;
use crate::config::Config;
use crate::data::{Generated, Spectrum};
use crate::engine::{Alone, Driver, Engine, Storage};
use crate::error::{Error, Result};
use crate::problem::{Landscape, Loss, NoiseShape, Problem, Source};

/// The floats of a stored dataset, which no CPU's or GPU's cache holds.
const STORED_CELLS: usize = 1 << 25;

/// This adapter's throughput.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Bench {
    /// `Completed` or `Interrupted`. A wrong result is an error.
    pub status: Status,
    /// Bytes read and written in a second by a copy between buffers.
    pub copy_bandwidth: f64,
    /// One for each workload, source and dimension.
    pub rows: Vec<BenchRow>,
}

/// One workload in its chosen layout.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct BenchRow {
    /// The workload's name.
    pub workload: &'static str,
    /// `generated`, `stored` or `injected`.
    pub source: &'static str,
    /// d.
    pub dim: usize,
    /// N.
    pub examples: Option<u64>,
    /// B, or the rows of a σ² pass.
    pub batch: u64,
    /// Independent streams of batches.
    pub replicas: usize,
    /// The rates that share each stream.
    pub lr: Vec<f64>,
    /// Steps in one timing.
    pub steps: u64,
    /// As `--layout` takes it.
    pub layout: Option<String>,
    /// The best of three timings, with the results read back.
    pub seconds: f64,
    /// Per-example gradients in a second, over all runs.
    pub examples_per_second: f64,
    /// Bytes of stored rows read in a second.
    pub bandwidth: Option<f64>,
    /// The runs' mean ½Σλⱼ(θⱼ − θ*ⱼ)² at the end.
    pub excess: Option<f64>,
    /// The result of a σ² pass.
    pub sigma2: Option<f64>,
    /// The layouts one move away.
    pub neighbours: Vec<Neighbour>,
}

/// A workload in another layout.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Neighbour {
    /// As `--layout` takes it.
    pub layout: String,
    /// Per-example gradients in a second, over all runs.
    pub examples_per_second: f64,
}

pub(super) fn run(
    driver: &Driver,
    config: &mut Config,
    observer: &dyn Fn(Progress),
) -> Result<Bench> {
    let (groups, seed) = (workload::matrix(config)?, *config.seed.get_or_insert(0));
    let mut bench = Bench {
        status: Status::Completed,
        copy_bandwidth: driver.gpu.copy_bandwidth()?,
        rows: Vec::new(),
    };
    let count: usize = groups.iter().map(|group| group.workloads.len()).sum();
    let finished = groups.iter().try_for_each(|group| {
        let spectrum = Spectrum::Power(1.0).values(group.dim)?;
        let problem = problem(driver, group, spectrum.clone())?;
        let engine = Engine::new(driver, &Alone, &problem, seed, Storage::best_for(&driver.gpu))?;
        for &workload in &group.workloads {
            observer(Progress { task: "timing", fraction: bench.rows.len() as f64 / count as f64 });
            bench.rows.push(
                Trial {
                    engine: &engine,
                    driver,
                    source: group.source,
                    spectrum: &spectrum,
                    workload,
                }
                .run(config)?,
            );
        }
        Ok(())
    });
    match finished {
        Err(Error::Interrupted) => Ok(Bench { status: Status::Interrupted, ..bench }),
        other => other.map(|()| bench),
    }
}

fn problem(driver: &Driver, group: &Group, spectrum: Vec<f64>) -> Result<Problem> {
    let rows =
        |examples| Generated { examples, spectrum: spectrum.clone(), label_noise: 0.5, seed: 0 };
    let source = match group.source {
        "generated" => Source::Generated(rows(1_000_000_000), None),
        "stored" => Source::Stored(read_back(
            driver,
            &rows(1 << (STORED_CELLS / group.dim).ilog2()),
            Loss::Squared,
        )?),
        _ => Source::Injected(Landscape::quadratic(spectrum, 1.0, NoiseShape::Isotropic)),
    };
    Problem::new(source, Loss::Squared, 0.0)
}
