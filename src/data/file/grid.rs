//! What every reader fills: one number for each cell of the selected columns.

use super::column::Column;
use super::message::Parsed;
use super::request::Selection;
use super::store::{CellStore, MAX_ROWS};
use crate::data::table::LeftOut;

pub struct Grid {
    pub columns: Vec<Column>,
    pub left_out: Vec<LeftOut>,
    pub matrix: CellStore,
    pub lines: Vec<u32>,
    /// What `lines` counts: "line" or "row".
    pub unit: &'static str,
    pub format: String,
}

impl Grid {
    pub fn new(Selection { columns, left_out }: Selection, unit: &'static str) -> Self {
        let matrix = CellStore::double(columns.len());
        Self { columns, left_out, matrix, lines: Vec::new(), unit, format: String::new() }
    }

    /// Checks the limits and the memory for `rows` rows at once, before any is read.
    pub fn reserve(&mut self, rows: u64) -> Parsed<()> {
        self.matrix.reserve(usize::try_from(rows).unwrap_or(usize::MAX))
    }

    /// Adds a row, with each cell as `read` gives it for its column.
    pub fn push_row(
        &mut self,
        line: u64,
        mut read: impl FnMut(&mut Column) -> Parsed<f64>,
    ) -> Parsed<()> {
        let row = self.lines.len();
        self.matrix.grow(row + 1)?;
        self.lines.push(line.try_into().map_err(|_| format!("there are over {MAX_ROWS} lines"))?);
        for (index, column) in self.columns.iter_mut().enumerate() {
            let value = read(column).map_err(|reason| column.locate(self.unit, line, &reason))?;
            self.matrix.set(row, index, value);
        }
        Ok(())
    }
}
