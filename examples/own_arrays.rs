//! Fits a caller's own arrays, and asks which batch size suits them.

use std::sync::Arc;

use noisescale::{Config, Job, Report, Table};

fn main() -> noisescale::Result<()> {
    let x: Vec<f64> = (0..2000).map(|cell| f64::from(cell * cell % 101)).collect();
    let y = x.chunks(2).map(|row| 3.0 * row[0] - row[1] + 20.0 * row[0].sin()).collect();
    let table = Arc::new(Table::new(x, y)?);

    let training = Job::new(Config::default()).data(table.clone()).train()?.result;
    println!("coefficients {:?}", training.model.map(|model| model.coefficients));
    println!("σ² at the start {:?}", training.trace[0].sigma2);

    let sweep = Job::new(Config::default()).data(table).sweep()?;
    print!("{}", Report::from(&sweep));
    Ok(())
}
