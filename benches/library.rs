//! Times jobs through the library: each once with its shaders to compile, and then again on that `Gpu`.

use std::time::Instant;

use noisescale::{Config, Gpu, Job, Result, Table};

fn main() -> Result<()> {
    for (name, value) in noisescale::driver_settings() {
        // SAFETY: no other thread has started.
        unsafe { std::env::set_var(name, value) };
    }
    let long = Config { steps: Some(3_000_000), ..Config::default() };
    let falling = |step| (0.01 / (1.0 + step as f64 / 1e4), 1);
    println!("| job | first | again |\n| --- | ---: | ---: |");
    time("`train`", Config::default(), |job| job.train().map(drop))?;
    time("`variance`", Config::default(), |job| job.variance().map(drop))?;
    time("`sweep`", Config::default(), |job| job.sweep().map(drop))?;
    time("`study`", Config::default(), |job| job.study().map(drop))?;
    prepared()?;
    time("3·10⁶ steps at B = 1, on the caller's schedule", long, |job| {
        job.schedule(falling).train().map(drop)
    })
}

fn time(name: &str, config: Config, run: impl Fn(Job) -> Result<()>) -> Result<()> {
    let gpu = Gpu::open(None)?;
    let seconds = || {
        let started = Instant::now();
        run(Job::new(config.clone()).gpu(gpu.clone())).map(|()| started.elapsed().as_secs_f64())
    };
    let first = seconds()?;
    let again = seconds()?.min(seconds()?);
    println!("| {name} | {first:.3} s | {again:.3} s |");
    Ok(())
}

/// A short run on 200,000 × 64 borrowed rows: with preparing them, and then on what is prepared.
fn prepared() -> Result<()> {
    let x: Vec<f32> =
        (0..200_000 * 64).map(|cell| (f64::from(cell).powi(2) % 1009.3) as f32).collect();
    let y: Vec<f64> = x.chunks(64).map(|row| f64::from(row[0] + row[1] * row[2])).collect();
    let (started, config) = (Instant::now(), Config { batch: vec![64], ..Config::default() });
    let problem = Job::new(Config::default()).data(Table::borrowed(&x, y)?).prepare()?;
    let seconds = |started: Instant| {
        Job::new(config.clone()).problem(&problem).train().map(|_| started.elapsed().as_secs_f64())
    };
    let first = seconds(started)?;
    let again = seconds(Instant::now())?.min(seconds(Instant::now())?);
    println!("| `train` on a prepared problem of 200,000 × 64 | {first:.3} s | {again:.3} s |");
    Ok(())
}
