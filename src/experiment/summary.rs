//! What a reader needs to know about a problem before its results.

use serde::Serialize;

use super::setup::Setup;
use crate::data::table::LeftOut;
use crate::numeric::{dot, largest};
use crate::problem::{Loss, Optimum, Problem, RowObjective, Shape, Source};

/// How many rows or columns a list of influences names.
const NAMED: usize = 5;

/// What was minimised.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ProblemSummary {
    /// One sentence on the loss and the data.
    pub description: String,
    /// What excess loss is measured against, and in which coordinates σ², η and L2 apply.
    pub notes: Vec<String>,
    /// The loss at the starting point.
    pub start_loss: Option<f64>,
    /// The exact minimum.
    pub min_loss: Option<f64>,
    /// Columns of a file that are not used.
    pub left_out: Vec<LeftOut>,
    /// What dominates σ² and limits η in stored data.
    pub influences: Vec<Influence>,
}

/// A row or column of stored data that matters more than the others.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Influence {
    /// What `value` measures.
    pub measure: &'static str,
    /// The row's line in its file; `None` for a whole column.
    pub line: Option<u32>,
    /// The column, or the row's largest feature.
    pub feature: String,
    /// A share from 0 to 1, or a multiple of the mean.
    pub value: f64,
}

/// The rows that were used.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct DataSummary {
    /// Rows trained on; `None` under injected noise.
    pub rows: Option<u64>,
    /// Rows dropped for a missing value.
    pub rows_dropped: u64,
    /// The features' names.
    pub features: Vec<String>,
}

impl DataSummary {
    pub(super) fn new(problem: &Problem) -> Self {
        let (rows_dropped, features) = match &problem.source {
            Source::Stored(rows) => (
                rows.table.rows_dropped,
                rows.table.features.iter().map(|feature| feature.name()).collect(),
            ),
            _ => (0, (1..=problem.dim()).map(|j| format!("x{j}")).collect()),
        };
        Self { rows: problem.examples(), rows_dropped, features }
    }
}

impl ProblemSummary {
    pub(super) fn new(setup: &Setup, config: &crate::Config) -> Self {
        let problem = &setup.problem;
        let mut loss = if problem.loss == Loss::Squared {
            "Squared loss".to_string()
        } else {
            "Logistic loss".into()
        };
        if problem.ridge[0] > 0.0 {
            loss += &format!(" with L2 {}", problem.ridge[0]);
        }
        let shape = || {
            format!(
                "d = {}, spectrum {}",
                problem.dim(),
                config.spectrum.as_ref().map(ToString::to_string).unwrap_or_default()
            )
        };
        let (start_loss, min_loss) = (Some(problem.start_loss), problem.min_loss());
        let mut summary = Self {
            description: String::new(),
            notes: Vec::new(),
            start_loss,
            min_loss,
            left_out: Vec::new(),
            influences: Vec::new(),
        };
        match &problem.source {
            Source::Generated(data, rows) => {
                summary.description = format!(
                    "{loss} on {} generated examples: {}, label noise {}.",
                    shortest(data.examples),
                    shape(),
                    data.label_noise
                );
                let owner = if rows.is_some() {
                    "this dataset's own optimum"
                } else {
                    "the population's optimum, as the dataset is too large to solve"
                };
                summary.notes.push(format!("Excess loss is against {owner}."));
            }
            Source::Stored(_) => summary.describe_stored(setup, config, &loss),
            Source::Injected(landscape) => {
                let sigma = config.gradient_noise.unwrap_or_default();
                summary.description = match landscape.shape {
                    Shape::Quadratic => {
                        format!("A quadratic with injected noise: {}, σ = {sigma}.", shape())
                    }
                    Shape::Saddle => {
                        format!("The saddle ½x² − ½y² + ¼y⁴ from (1, 0), with noise σ = {sigma}.")
                    }
                    Shape::Wells => format!(
                        "The wells ¼(x² − 1)²(1 + 0.6·tanh 2x), flat at −1 and sharp at +1, with noise σ = {sigma}."
                    ),
                };
                if landscape.shape != Shape::Quadratic {
                    (summary.start_loss, summary.min_loss) = (None, None);
                }
            }
        }
        summary
    }

    fn describe_stored(&mut self, setup: &Setup, config: &crate::Config, loss: &str) {
        let Some(objective) = setup.problem.row_objective() else { return };
        let (table, held) = (
            &objective.rows.table,
            setup
                .holdout
                .as_ref()
                .map_or(String::new(), |rows| format!(", {} held out", rows.len())),
        );
        let name =
            config.data.as_ref().map_or(String::new(), |path| format!("{} as ", path.display()));
        let (rows, features, target, dropped) =
            (objective.rows.len(), table.features.len(), &table.target, table.rows_dropped);
        self.description = format!(
            "Read {name}{}: {rows} rows{held}, {features} features, target {target:?}, {dropped} rows dropped for missing values.",
            table.format
        );
        self.left_out = table.left_out.clone();
        let coordinates = if config.no_standardize {
            "the data's own coordinates"
        } else {
            "standardised coordinates"
        };
        self.notes.push(format!("{loss}. σ², η and L2 apply in {coordinates}; losses and coefficients are in the data's units."));
        if let Some(optimum) = &setup.problem.optimum {
            self.influences = influences(&objective, optimum);
        }
    }
}

/// `1e9`, but `4096`.
fn shortest(count: u64) -> String {
    if count.is_multiple_of(100_000) { format!("{count:e}") } else { count.to_string() }
}

fn influences(objective: &RowObjective, optimum: &Optimum) -> Vec<Influence> {
    let rows = objective.rows;
    let of_row = |measure, (row, value): (usize, f64)| {
        let mut x = vec![0.0; rows.dim()];
        rows.fill(row, &mut x);
        let sizes: Vec<f64> = x[..rows.table.features.len()].iter().map(|x| x.abs()).collect();
        let feature = sizes.iter().position(|&size| size == largest(&sizes)).unwrap_or(0);
        Influence {
            measure,
            line: Some(rows.line(row)),
            feature: rows.parameter_name(feature),
            value,
        }
    };
    let noisy_rows = top_shares(objective.deviations(&optimum.theta))
        .map(|top| of_row("row's share of σ² at the optimum", top));
    let noisy_columns =
        top_shares(objective.gradient_variances(&optimum.theta, None)).map(|(j, value)| {
            Influence {
                measure: "column's share of σ² at the optimum",
                line: None,
                feature: rows.parameter_name(j),
                value,
            }
        });
    let long_rows = top_shares(rows.map(|x, _| dot(x, x))).map(|(row, share)| {
        of_row("row's ‖x‖² over the mean, which limits η", (row, share * rows.len() as f64))
    });
    noisy_rows.chain(noisy_columns).chain(long_rows).collect()
}

/// The largest values' places, and their shares of the total.
fn top_shares(values: Vec<f64>) -> impl Iterator<Item = (usize, f64)> {
    let total: f64 = values.iter().sum();
    let mut top: Vec<(usize, f64)> = Vec::new();
    for (place, value) in values.into_iter().enumerate().filter(|&(_, value)| value > 0.0) {
        if top.get(NAMED - 1).is_none_or(|last| value > last.1) {
            top.insert(top.partition_point(|other| other.1 >= value), (place, value));
            top.truncate(NAMED);
        }
    }
    top.into_iter().map(move |(place, value)| (place, value / total))
}
