mod hazards;
mod random;
mod reference;
mod shaders;

use std::sync::Arc;

use super::*;
use crate::data::table::Table;
use crate::data::{Dataset, Generated, Spectrum};
use crate::gpu::Gpu;

fn driver(adapter: Option<&str>) -> Driver {
    Driver::new(Gpu::open(adapter).unwrap(), Arc::default())
}

fn engine<'a>(driver: &'a Driver, problem: &'a Problem) -> Engine<'a> {
    Engine::new(driver, &Alone, problem, 7, Storage::best_for(&driver.gpu)).unwrap()
}

fn generated(examples: u64, dim: usize) -> Generated {
    Generated {
        examples,
        spectrum: Spectrum::Power(1.0).values(dim).unwrap(),
        label_noise: 0.5,
        seed: 3,
    }
}

fn population(examples: u64, dim: usize) -> Problem {
    Problem::new(Source::Generated(generated(examples, dim), None), Loss::Squared, 0.0).unwrap()
}

fn dataset(x: Vec<f64>, y: Vec<f64>) -> Dataset {
    let rows = (0..y.len() as u32).collect();
    Dataset::raw(Arc::new(Table::new(x, y).unwrap()), rows)
}

fn plain(replicas: usize) -> Start<'static> {
    let (keeps, stream) = (Keeps::default(), Stream::Training);
    Start {
        replicas,
        rates: &[1.0],
        batch: 32,
        sampler: Sampler::Subset,
        keeps,
        varying: false,
        momentum: 0.0,
        stream,
        layout: None,
        limit: None,
    }
}

/// How often each row is in each replica's batch, step by step. With one indicator feature for each
/// row, a batch's gradient counts its rows; batches depend on no feature or target.
fn batch_counts(
    driver: &Driver,
    rows: usize,
    sampler: Sampler,
    replicas: usize,
    batches: &[u64],
) -> Vec<Vec<Vec<f64>>> {
    let indicators = (0..rows * rows).map(|cell| f64::from(cell / rows == cell % rows)).collect();
    let problem =
        Problem::new(Source::Stored(dataset(indicators, vec![-1.0; rows])), Loss::Squared, 0.0)
            .unwrap();
    let engine = engine(driver, &problem);
    let runs = engine
        .start(Start {
            sampler,
            keeps: Keeps { velocity: true, ..Keeps::default() },
            ..plain(replicas)
        })
        .unwrap();
    let stretches: Vec<_> =
        batches.iter().map(|&batch| vec![Leg { lr: 0.0, batch, steps: 1 }]).collect();
    let counts = |(runs, &batch): (&Runs, &u64)| {
        let shares = runs.get(Plane::Velocity, 0);
        shares
            .chunks(rows)
            .map(|shares| shares.iter().map(|share| (share * batch as f64).round()).collect())
            .collect()
    };
    engine.advance(&runs, &stretches).unwrap().iter().zip(batches).map(counts).collect()
}
