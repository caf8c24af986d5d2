//! Rows in their own units, as a file or a caller gave them.

use serde::{Deserialize, Serialize};

/// The most features of any problem, the intercept included.
pub const MAX_DIM: usize = 16_384;
/// The most cells (rows × features) of stored data.
pub const MAX_CELLS: u64 = 1 << 32;

/// A row-major matrix of features, kept in the precision that it came in.
#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    /// Single precision.
    F32(Vec<f32>),
    /// Double precision.
    F64(Vec<f64>),
}

/// One input of a model: a numeric column, or the indicator of one level of a text column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Feature {
    /// The column's name in the file.
    pub column: String,
    /// The level that this feature indicates, for a text column.
    pub level: Option<String>,
}

impl Feature {
    /// `column`, or `column=level`.
    pub fn name(&self) -> String {
        match &self.level {
            Some(level) => format!("{}={level}", self.column),
            None => self.column.clone(),
        }
    }
}

/// A column that is not used.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LeftOut {
    /// The column's name in the file.
    pub column: String,
    /// Why, in a few words.
    pub reason: String,
}

/// Features and a target for each row. Every value is finite.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    pub(crate) features: Vec<Feature>,
    pub(crate) values: Values,
    pub(crate) target: String,
    pub(crate) targets: Vec<f64>,
    /// The texts behind targets 0 and 1, when the target column is text.
    pub(crate) labels: Option<[String; 2]>,
    /// Where each row stands in its file, from 1: its line in a text file, else its row.
    pub(crate) lines: Vec<u32>,
    /// How the file was read, such as "CSV, semicolons, decimal commas, header on line 1".
    pub(crate) format: String,
    pub(crate) rows_dropped: u64,
    pub(crate) left_out: Vec<LeftOut>,
}
