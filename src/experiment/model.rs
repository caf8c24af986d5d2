//! Fitted models in the data's own units: saving and loading.

use std::io::BufReader;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::data::table::Feature;
use crate::error::{Error, Result, require};
use crate::numeric::dot;
use crate::problem::{Loss, Problem, Source, sigmoid};

const FORMAT_VERSION: u32 = 1;

/// A linear model in the data's own units. It serialises to `model.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FittedModel {
    /// The version of this format.
    pub format_version: u32,
    /// With logistic loss, x·coefficients + intercept is the log-odds of the second label.
    pub loss: Loss,
    /// The column that it predicts.
    pub target: String,
    /// The target's two values, for logistic loss or a text target.
    pub labels: Option<[String; 2]>,
    /// Its inputs.
    pub features: Vec<Feature>,
    /// One for each feature.
    pub coefficients: Vec<f64>,
    /// 0 where none was fitted.
    pub intercept: f64,
}

impl FittedModel {
    pub(super) fn new(problem: &Problem, theta: &[f64]) -> Self {
        let logistic = problem.loss == Loss::Logistic;
        let mut model = Self {
            format_version: FORMAT_VERSION,
            loss: problem.loss,
            target: "y".into(),
            labels: logistic.then(|| ["0".into(), "1".into()]),
            features: (1..=theta.len())
                .map(|j| Feature { column: format!("x{j}"), level: None })
                .collect(),
            coefficients: theta.to_vec(),
            intercept: 0.0,
        };
        if let Source::Stored(rows) = &problem.source {
            let (table, coding) = (&rows.table, &rows.coding);
            (model.target, model.features) = (table.target.clone(), table.features.clone());
            model.labels = table.labels.clone().or_else(|| {
                Some(rows.two_targets().filter(|_| logistic)?.map(|value| value.to_string()))
            });
            model.coefficients =
                theta.iter().zip(&coding.gain).map(|(theta, gain)| theta * gain).collect();
            let shift = if logistic { 0.0 } else { coding.target_centre };
            model.intercept = theta.get(coding.gain.len()).unwrap_or(&0.0) + shift
                - dot(&model.coefficients, &coding.centre);
        }
        model
    }

    /// Reads a `model.json`.
    pub fn load(path: &Path) -> Result<Self> {
        let file = std::fs::File::open(path).map_err(|error| Error::in_file(path, error))?;
        let text = BufReader::new(encoding_rs_io::DecodeReaderBytes::new(file));
        let model: Self = serde_json::from_reader(text).map_err(|error| {
            Error::in_file(path, format!("not a model that `train --out` saved: {error}"))
        })?;
        if model.format_version != FORMAT_VERSION {
            return Err(Error::in_file(
                path,
                format!(
                    "has format_version {}, and this version reads {FORMAT_VERSION}",
                    model.format_version
                ),
            ));
        }
        if model.features.is_empty() || model.features.len() != model.coefficients.len() {
            return Err(Error::in_file(
                path,
                "needs one coefficient for each feature, and at least one",
            ));
        }
        Ok(model)
    }

    /// The predicted target for one row's features or, with logistic loss, the second label's probability.
    pub fn predict(&self, x: &[f64]) -> f64 {
        let margin = dot(&self.coefficients, x) + self.intercept;
        if self.loss == Loss::Logistic { sigmoid(margin) } else { margin }
    }

    /// This model in a problem's training coordinates.
    pub(super) fn parameters(&self, problem: &Problem) -> Result<Vec<f64>> {
        let blank = Self::new(problem, &vec![0.0; problem.dim()]);
        require(self.loss == blank.loss, "at", "the model was fitted with another --loss")?;
        let own: std::collections::HashMap<String, f64> = self
            .features
            .iter()
            .map(Feature::name)
            .zip(self.coefficients.iter().copied())
            .collect();
        let coefficients: Option<Vec<f64>> =
            blank.features.iter().map(|feature| own.get(&feature.name()).copied()).collect();
        let coefficients = coefficients
            .filter(|found| found.len() == own.len())
            .ok_or_else(|| Error::setting("at", "the model has other features than the data"))?;
        let (mut theta, mut intercept) = (coefficients.clone(), self.intercept - blank.intercept);
        if let Source::Stored(rows) = &problem.source {
            theta = coefficients
                .iter()
                .zip(&rows.coding.gain)
                .map(|(coefficient, &gain)| if gain == 0.0 { 0.0 } else { coefficient / gain })
                .collect();
            intercept += dot(&coefficients, &rows.coding.centre);
        }
        require(
            theta.len() < problem.dim() || intercept == 0.0,
            "at",
            "the model has an intercept, and this problem has none",
        )?;
        theta.resize(problem.dim(), intercept);
        Ok(theta)
    }
}
