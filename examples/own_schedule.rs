//! Trains under a caller's own schedule, on a shared device, with progress and a way to cancel.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use noisescale::{Config, Gpu, Job};

fn main() -> noisescale::Result<()> {
    // `Gpu::from_device` takes a wgpu device of the caller's.
    let gpu = Gpu::open(None)?;
    let cancel = Arc::new(AtomicBool::new(false));
    let outcome = Job::new(Config { steps: Some(200), replicas: Some(64), ..Config::default() })
        .schedule(|step| (1.0, 16 + step * step / 16))
        .gpu(gpu.clone())
        .observer(|progress| eprintln!("{} {:.0}%", progress.task, 100.0 * progress.fraction))
        .cancel(cancel.clone())
        .train()?;
    for row in &outcome.result.trace {
        println!("step {}: excess {:?}, predicted {:?}", row.step, row.excess, row.excess_theory);
    }
    Ok(())
}
