//! Rows in their own units, as a file or a caller gave them.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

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

impl From<Vec<f32>> for Values {
    fn from(values: Vec<f32>) -> Self {
        Self::F32(values)
    }
}

impl From<Vec<f64>> for Values {
    fn from(values: Vec<f64>) -> Self {
        Self::F64(values)
    }
}

impl Values {
    /// Copies row `row` of a matrix as wide as `out`.
    pub(crate) fn copy_row(&self, row: usize, out: &mut [f64]) {
        let cells = row * out.len()..(row + 1) * out.len();
        match self {
            Self::F32(values) => {
                out.iter_mut().zip(&values[cells]).for_each(|(out, &value)| *out = value.into())
            }
            Self::F64(values) => out.copy_from_slice(&values[cells]),
        }
    }
}

impl Table {
    /// Takes a row-major matrix with one row for each target. Its features are named `x1`, `x2`, …
    pub fn new(values: impl Into<Values>, targets: Vec<f64>) -> Result<Self> {
        let values = values.into();
        let (cells, unusable) = match &values {
            Values::F32(values) => {
                (values.len(), values.iter().position(|value| !value.is_finite()))
            }
            Values::F64(values) => {
                (values.len(), values.iter().position(|value| !value.is_finite()))
            }
        };
        let rows = targets.len();
        if cells == 0 || !cells.is_multiple_of(rows) {
            return Err(Error::Input(format!("{cells} values do not make {rows} equal rows")));
        }
        let dim = cells / rows;
        if dim > MAX_DIM || cells as u64 > MAX_CELLS {
            return Err(Error::Input(format!(
                "stored data is limited to {MAX_DIM} features and {MAX_CELLS} cells"
            )));
        }
        if let Some(row) =
            unusable.map(|cell| cell / dim).or_else(|| targets.iter().position(|y| !y.is_finite()))
        {
            return Err(Error::Input(format!("row {} holds a value that is not finite", row + 1)));
        }
        Ok(Self {
            features: (1..=dim).map(|j| Feature { column: format!("x{j}"), level: None }).collect(),
            values,
            target: "y".into(),
            targets,
            labels: None,
            lines: (1..=rows as u32).collect(),
            format: "arrays".into(),
            rows_dropped: 0,
            left_out: Vec::new(),
        })
    }
}
