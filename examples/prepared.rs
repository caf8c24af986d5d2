//! Solves and uploads borrowed rows once, fits them on two threads, and goes on from the better fit.

use noisescale::results::Training;
use noisescale::{Config, Job, Outcome, Table};

fn main() -> noisescale::Result<()> {
    let x: Vec<f32> = (0..2000u32).map(|cell| (cell * cell % 101) as f32).collect();
    let y: Vec<f64> = x.chunks(2).map(|row| f64::from(3.0 * row[0] - row[1].sqrt())).collect();
    let table = Table::borrowed(&x, y)?.named(["area", "age"], "price")?;
    let problem = Job::new(Config::default()).data(table).prepare()?;

    let job = |batch| {
        let config = Config { batch: vec![batch], steps: Some(20), ..Config::default() };
        Job::new(config).problem(&problem)
    };
    let (small, large) = (job(4), job(256));
    let (large, small) = std::thread::scope(|scope| {
        let other = scope.spawn(|| small.train());
        (large.train(), other.join().expect("it does not panic"))
    });
    let excess = |fit: &Outcome<Training>| fit.result.trace.last().and_then(|row| row.excess);
    let (small, large) = (small?, large?);
    let better = if excess(&small) < excess(&large) { small } else { large };

    let rough = better.result.model.expect("the safe rate is stable");
    let job = Job::new(Config::default()).problem(&problem);
    let model = job.start(rough.coefficients, rough.intercept).train()?.result.model;
    println!("{:?}", model.expect("the default fit is stable").predict_rows(&x[..6])?);
    Ok(())
}
