//! Writes generated rows, so that other tools can train on them.

use std::io::Write;

use npyz::WriterBuilder;

use crate::data::Generated;
use crate::data::table::MAX_CELLS;
use crate::engine::{Driver, read_rows};
use crate::error::{Result, require};
use crate::files::unwritten;
use crate::objective::Loss;
use crate::spec::{SourceSpec, Spec};

/// How exported rows are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowFormat {
    /// With the header `x1,…,y`.
    Csv,
    /// One f32 matrix.
    Npy,
}

/// What was exported.
#[derive(Clone, Copy, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Exported {
    /// N.
    pub rows: u64,
    /// The features and the target.
    pub columns: usize,
}

pub(super) fn dataset(spec: &Spec) -> Result<&Generated> {
    let SourceSpec::Generated(data) = &spec.problem.source else {
        unreachable!("`export` takes no setting of another source")
    };
    let most = MAX_CELLS / (data.spectrum.len() as u64 + 1);
    require(
        data.examples <= most,
        "examples",
        format!("at most {most} rows of this width can be exported, not {}", data.examples),
    )?;
    Ok(data)
}

pub(super) fn write(
    driver: &Driver,
    data: &Generated,
    loss: Loss,
    format: RowFormat,
    out: &mut dyn Write,
) -> Result<()> {
    let dim = data.spectrum.len();
    if format == RowFormat::Npy {
        let options = npyz::WriteOptions::<f32>::new()
            .default_dtype()
            .shape(&[data.examples, dim as u64 + 1]);
        let mut writer = options.writer(out).begin_nd().map_err(unwritten)?;
        read_rows(driver, data, loss, |x, y| {
            writer.extend(x.iter().copied().chain([y as f32])).map_err(unwritten)
        })?;
        return writer.finish().map_err(unwritten);
    }
    let mut writer = csv::Writer::from_writer(out);
    writer
        .write_record((1..=dim).map(|j| format!("x{j}")).chain(["y".into()]))
        .map_err(unwritten)?;
    read_rows(driver, data, loss, |x, y| writer.serialize((x, y as f32)).map_err(unwritten))?;
    writer.flush().map_err(unwritten)
}
