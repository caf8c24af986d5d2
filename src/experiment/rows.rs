//! From a problem's spec to its objective. Stored rows are split, standardised and checked.

use std::sync::Arc;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use crate::data::Dataset;
use crate::data::table::{AnyTable, MAX_DIM};
use crate::error::{Error, Result, require};
use crate::numeric::largest;
use crate::objective::{Loss, Objective, Source};
use crate::spec::{ProblemSpec, SourceSpec, StoredSpec};

pub(super) struct Rows<'a> {
    pub objective: Objective<'a>,
    pub holdout: Option<Dataset<'a>>,
}

impl<'a> Rows<'a> {
    /// `table` holds the rows of a stored problem.
    pub fn new(spec: &ProblemSpec, table: Option<Arc<AnyTable<'a>>>) -> Result<Self> {
        let (source, holdout, flag) = match &spec.source {
            SourceSpec::Generated(data) => (Source::Generated(data.clone()), None, "examples"),
            SourceSpec::Injected(landscape) => (Source::Injected(landscape.clone()), None, ""),
            SourceSpec::Stored(stored) => {
                let (rows, holdout) =
                    split(stored, spec.loss, table.expect("its rows have been read"))?;
                (Source::Stored(rows), holdout, "data")
            }
        };
        let objective = Objective::new(source, spec.loss, spec.l2);
        require(
            objective.examples().is_none_or(|rows| rows >= 2),
            flag,
            "there must be at least 2 rows to train on",
        )?;
        Ok(Self { objective, holdout })
    }
}

/// The training rows and the held-out ones, in training's coordinates.
fn split<'a>(
    spec: &StoredSpec,
    loss: Loss,
    table: Arc<AnyTable<'a>>,
) -> Result<(Dataset<'a>, Option<Dataset<'a>>)> {
    let mut training: Vec<u32> = (0..table.targets.len() as u32).collect();
    let (mut held, share) = (Vec::new(), spec.holdout);
    if share > 0.0 {
        training.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(spec.holdout_seed));
        held =
            training.split_off(training.len() - (share * training.len() as f64).round() as usize);
        require(
            !held.is_empty() && !training.is_empty(),
            "holdout",
            format!(
                "{share} of {} rows leaves none to hold out, or none to train on",
                table.targets.len()
            ),
        )?;
        [&mut training, &mut held].into_iter().for_each(|rows| rows.sort_unstable());
    }
    let mut rows = Dataset::raw(table, training);
    if spec.standardize {
        rows.standardise(spec.intercept);
    }
    if spec.intercept {
        rows.add_intercept();
    }
    if loss.rule().classifies() {
        let reason = || {
            Error::setting(
                "loss",
                format!(
                    "{} needs a target with exactly two values, which {:?} is not",
                    loss.rule().title().to_lowercase(),
                    rows.table.target
                ),
            )
        };
        rows.code_labels(rows.two_targets().ok_or_else(reason)?);
    }
    check_usable(&rows, spec)?;
    let holdout = (!held.is_empty()).then(|| rows.with_rows(held));
    Ok((rows, holdout))
}

/// Refuses data whose numbers would leave the range of floats, or that has nothing to fit.
fn check_usable(rows: &Dataset, spec: &StoredSpec) -> Result<()> {
    let target = &rows.table.target;
    require(
        rows.width() <= MAX_DIM,
        "data",
        format!("has more than {MAX_DIM} features with its intercept"),
    )?;
    let spread = (0..rows.len()).map(|row| rows.target(row).abs()).fold(0.0, f64::max);
    if spread == 0.0 {
        return Err(Error::Input(format!(
            "the target {target:?} has one value in every row, so there is nothing to fit"
        )));
    }
    if !(1e-100..=1e100).contains(&spread) {
        return Err(Error::Input(format!(
            "the target {target:?} varies by {spread:e}; rescale it to between 1e-100 and 1e100"
        )));
    }
    if !spec.standardize {
        let size = largest(&rows.largest_values());
        require(
            (1e-9..=1e12).contains(&size),
            "no-standardize",
            format!("the largest feature value is {size:e}, and f32 gradients need 1e-9 to 1e12"),
        )?;
    }
    let coding = &rows.coding;
    match coding
        .centre
        .iter()
        .zip(&coding.gain)
        .position(|(centre, gain)| !(centre + gain).is_finite())
    {
        Some(j) => Err(Error::Input(format!(
            "the values of {:?} are too extreme to standardise",
            rows.parameter_name(j)
        ))),
        None => Ok(()),
    }
}
