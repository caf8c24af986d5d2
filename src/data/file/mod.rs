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
mod matrix;
mod notation;
mod npy;
mod options;
#[cfg(feature = "parquet")]
mod parquet;
mod plain;
mod records;
mod request;
mod sniff;
#[cfg(test)]
mod tests;
mod text;
mod totals;

use std::path::Path;

pub use options::{Decimal, Delimiter, ReadOptions};
use request::Request;

use crate::data::table::{Feature, Table, Values};
use crate::error::{Error, Result, require};

/// A value, or why the file cannot give it. The file's name is added once, in this module.
type Parsed<T> = std::result::Result<T, String>;

/// A model's features for every data row of a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Inputs {
    /// Row-major, with NaN where a cell is missing or its level was not seen in training.
    pub values: Values,
    /// Where each row stands in its file, from 1: its line in a text file, else its row.
    pub lines: Vec<u32>,
}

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

/// Text from a file as a message shows it: quoted, short and free of control characters.
fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// The first few of `texts`, for a message.
fn listed(texts: &[String]) -> String {
    const SHOWN: usize = 12;
    let shown: Vec<_> = texts.iter().take(SHOWN).map(|text| quoted(text)).collect();
    shown.join(", ") + if texts.len() > SHOWN { ", …" } else { "" }
}
