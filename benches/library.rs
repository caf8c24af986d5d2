//! Times jobs through the library: each once with its shaders to compile, and then again on that `Gpu`.

use std::time::Instant;

use noisescale::{Config, Gpu, Job, Result};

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
