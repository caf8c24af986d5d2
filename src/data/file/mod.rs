//! Reads users' files: delimited text, LIBSVM, NPY and Parquet.
//!
//! Each format's reader asks a `Request` which columns to parse, and fills a `Grid` with one
//! number for each cell. `encode` then turns that grid, in place, into features and targets.

mod blocks;
mod column;
mod delimited;
mod encode;
mod format;
mod grid;
mod guard;
mod header;
mod levels;
mod libsvm;
mod message;
mod notation;
mod npy;
mod options;
#[cfg(feature = "parquet")]
mod parquet;
mod plain;
mod records;
mod request;
mod sniff;
mod store;
#[cfg(test)]
mod tests;
mod text;
mod totals;

use std::path::Path;

pub use encode::Inputs;
pub use options::{Decimal, Delimiter, ReadOptions};
use request::Request;

use crate::data::table::{Feature, Table};
use crate::error::{Error, Result, require};

/// Reads features and a target, in the file's own units.
pub fn read(path: &Path, options: &ReadOptions) -> Result<Table> {
    let one_target = options.target.is_none() || options.target_file.is_none();
    require(one_target, "target-file", "give either it or --target, not both")?;
    let in_file = |reason| Error::in_file(path, reason);
    // From one of the pool's own threads, each block is shared out without a sleep and a wake-up.
    let grid = rayon::scope(|_| format::read(path, options, Request::Training(options)))
        .map_err(in_file)?;
    let targets = options.target_file.as_deref().map(|path| {
        npy::read_targets(path, grid.lines.len()).map_err(|reason| Error::in_file(path, reason))
    });
    let table = encode::table(grid, targets.transpose()?).map_err(in_file)?;
    totals::refuse(&table).map(|()| table).map_err(in_file)
}

/// Reads a saved model's `features`, matched by column name, in the model's order.
///
/// Other columns are not parsed, and only the options that describe the file's syntax apply.
pub fn read_features(path: &Path, options: &ReadOptions, features: &[Feature]) -> Result<Inputs> {
    format::read(path, options, Request::Prediction(features))
        .and_then(|grid| encode::inputs(grid, features))
        .map_err(|reason| Error::in_file(path, reason))
}
