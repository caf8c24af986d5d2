//! A saved model's predictions for a file.

use std::io::Write;

use serde::Serialize;

use super::model::FittedModel;
use super::setup::read_options;
use crate::config::Config;
use crate::data::file::read_features;
use crate::error::{Error, Result};
use crate::files::{inert, unwritten};
use crate::problem::Loss;

/// One prediction for every data row of a file.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Predictions {
    /// The model that made them.
    pub model: FittedModel,
    /// In the file's order.
    pub rows: Vec<Prediction>,
}

/// One row's prediction. It has none if a value is missing, or a level is new.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Prediction {
    /// The row's line in its file.
    pub line: u32,
    /// The target or, with logistic loss, the second label's probability.
    pub value: Option<f64>,
    /// The likelier label, if the model has labels.
    pub label: Option<String>,
}

/// The predictions, and any warning.
pub(super) fn run(config: &Config) -> Result<(Predictions, Option<String>)> {
    let model = FittedModel::load(
        config.model.as_deref().ok_or_else(|| Error::setting("model", "is required"))?,
    )?;
    let path = config.data.as_deref().ok_or_else(|| Error::setting("data", "is required"))?;
    let inputs = read_features(path, &read_options(config), &model.features)?;
    let mut x = vec![0.0; model.features.len()];
    let predict = |(row, &line)| {
        inputs.values.copy_row(row, &mut x);
        let value = Some(model.predict(&x)).filter(|value| value.is_finite());
        Prediction {
            line,
            value,
            label: model
                .labels
                .as_ref()
                .zip(value)
                .map(|(labels, value)| labels[usize::from(value > 0.5)].clone()),
        }
    };
    let rows: Vec<Prediction> = inputs.lines.iter().enumerate().map(predict).collect();
    let unknown = rows.iter().filter(|row| row.value.is_none()).count();
    let warning = format!(
        "{unknown} of {} rows have no prediction, for a missing value or a level that training did not see",
        rows.len()
    );
    Ok((Predictions { model, rows }, (unknown > 0).then_some(warning)))
}

impl Predictions {
    /// Writes `line,prediction` or, for a model with labels, its probability or score between those.
    pub fn write_csv(&self, out: &mut dyn Write) -> Result<()> {
        let (mut writer, labelled) = (csv::Writer::from_writer(out), self.model.labels.is_some());
        let score = if self.model.loss == Loss::Logistic { "probability" } else { "score" };
        writer
            .write_record(
                ["line"].into_iter().chain(labelled.then_some(score)).chain(["prediction"]),
            )
            .map_err(unwritten)?;
        for Prediction { line, value, label } in &self.rows {
            let written = if labelled {
                writer.serialize((line, value, label.as_deref().map(inert)))
            } else {
                writer.serialize((line, value))
            };
            written.map_err(unwritten)?;
        }
        writer.flush().map_err(unwritten)
    }
}
