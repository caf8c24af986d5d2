//! What is minimised, with its optimum and Hessian in f64.

mod hessian;
mod landscape;
mod loss;
mod population;
mod rows;

use std::sync::OnceLock;

pub(crate) use hessian::Hessian;
pub use landscape::NoiseShape;
pub(crate) use landscape::{Landscape, Shape};
pub use loss::Loss;
pub(crate) use loss::sigmoid;
use population::Population;
pub(crate) use rows::{MAX_SOLVED_FEATURES, RowObjective};

use crate::data::{Dataset, Generated};
use crate::error::{Error, Result};
use crate::numeric::largest;
use crate::schedule::{SafeRate, Sampling};

/// Where gradients come from.
#[derive(Debug)]
pub(crate) enum Source {
    /// With its rows read back, if there are few enough.
    Generated(Generated, Option<Dataset>),
    Stored(Dataset),
    Injected(Landscape),
}

impl Source {
    /// N; `None` for a landscape, whose noise never repeats.
    pub fn examples(&self) -> Option<u64> {
        match self {
            Self::Generated(data, _) => Some(data.examples),
            Self::Stored(rows) => Some(rows.len() as u64),
            Self::Injected(_) => None,
        }
    }

    pub fn dim(&self) -> usize {
        match self {
            Self::Generated(data, _) => data.spectrum.len(),
            Self::Stored(rows) => rows.dim(),
            Self::Injected(landscape) => landscape.noise.len(),
        }
    }
}

#[derive(Debug)]
pub(crate) struct Optimum {
    pub theta: Vec<f64>,
    pub loss: f64,
    pub hessian: Hessian,
}

#[derive(Debug)]
pub(crate) struct Problem {
    pub source: Source,
    pub loss: Loss,
    /// The L2 weight of each parameter; an intercept's is 0.
    pub ridge: Vec<f64>,
    pub start: Vec<f64>,
    pub start_loss: f64,
    pub optimum: Option<Optimum>,
    sharpness: OnceLock<(f64, f64)>,
    noise: OnceLock<Vec<f64>>,
}

impl Problem {
    pub fn new(source: Source, loss: Loss, l2: f64) -> Result<Self> {
        let dim = source.dim();
        let penalised =
            if let Source::Stored(rows) = &source { rows.table.features.len() } else { dim };
        let start = if matches!(source, Source::Injected(_)) { 1.0 } else { 0.0 };
        let ridge = (0..dim).map(|j| if j < penalised { l2 } else { 0.0 }).collect();
        let (sharpness, noise) = Default::default();
        let mut problem = Self {
            source,
            loss,
            ridge,
            start: vec![start; dim],
            start_loss: 0.0,
            optimum: None,
            sharpness,
            noise,
        };
        problem.optimum = problem.solve()?;
        problem.start_loss = problem.min_loss().unwrap_or(0.0) + problem.heights(&problem.start)[0];
        Ok(problem)
    }

    fn solve(&self) -> Result<Option<Optimum>> {
        match (&self.source, self.row_objective()) {
            (_, Some(objective)) if objective.rows.table.features.len() > MAX_SOLVED_FEATURES => {
                Ok(None)
            }
            (_, Some(objective)) => objective.solve().map(Some),
            (Source::Generated(data, _), _) => self.population(data).solve(self.loss).map(Some),
            (Source::Injected(Landscape { curvature, .. }), _) => {
                // Only a quadratic has its minimum here; the other shapes use this to size their runs.
                Ok(Some(Optimum {
                    theta: vec![0.0; self.dim()],
                    loss: 0.0,
                    hessian: Hessian::Diagonal(curvature.clone()),
                }))
            }
            (Source::Stored(_), None) => unreachable!("stored data has rows"),
        }
    }

    pub fn dim(&self) -> usize {
        self.start.len()
    }

    pub fn examples(&self) -> Option<u64> {
        self.source.examples()
    }

    /// Whether the rows are a file's or the caller's.
    pub fn is_stored(&self) -> bool {
        matches!(self.source, Source::Stored(_))
    }

    pub fn row_objective(&self) -> Option<RowObjective<'_>> {
        let (Source::Generated(_, Some(rows)) | Source::Stored(rows)) = &self.source else {
            return None;
        };
        Some(RowObjective { rows, loss: self.loss, ridge: &self.ridge })
    }

    fn population<'a>(&self, data: &'a Generated) -> Population<'a> {
        Population { data, l2: self.ridge[0] }
    }

    pub fn min_loss(&self) -> Option<f64> {
        self.optimum.as_ref().map(|optimum| optimum.loss)
    }

    pub fn start_excess(&self) -> f64 {
        self.start_loss - self.min_loss().unwrap_or(0.0)
    }

    /// The optimum, for a job that cannot do without it.
    pub fn solved(&self) -> Result<&Optimum> {
        self.optimum.as_ref().ok_or_else(|| {
            Error::Input(format!("this needs the exact optimum, which is only solved for up to {MAX_SOLVED_FEATURES} features"))
        })
    }

    /// θ_ref. The device holds δ = θ − θ_ref, so that small updates survive in f32.
    pub fn anchor(&self) -> Vec<f64> {
        match (&self.source, &self.optimum) {
            (Source::Generated(..), _) => vec![1.0; self.dim()],
            (_, Some(optimum)) => optimum.theta.clone(),
            (_, None) => self.start.clone(),
        }
    }

    /// The excess loss at each of the concatenated θ or, with no optimum, the loss.
    pub fn heights(&self, thetas: &[f64]) -> Vec<f64> {
        self.heights_from(&vec![0.0; self.dim()], thetas.to_vec())
    }

    /// As [`Self::heights`] at θ = origin + δ, without rounding a tiny δ away.
    pub fn heights_from(&self, origin: &[f64], mut deltas: Vec<f64>) -> Vec<f64> {
        let quadratic = self.optimum.as_ref().filter(|_| self.loss == Loss::Squared);
        let shift = quadratic
            .map_or(origin.to_vec(), |optimum| crate::numeric::difference(origin, &optimum.theta));
        deltas
            .chunks_mut(self.dim())
            .for_each(|delta| crate::numeric::add_scaled(delta, 1.0, &shift));
        let losses = match (quadratic, &self.source, self.row_objective()) {
            (Some(optimum), ..) => {
                return optimum.hessian.forms(&deltas).iter().map(|form| 0.5 * form).collect();
            }
            (_, _, Some(objective)) => objective.losses(&deltas),
            (_, Source::Generated(data, _), _) => deltas
                .chunks(self.dim())
                .map(|theta| self.population(data).logistic_loss(theta))
                .collect(),
            _ => unreachable!("a landscape is quadratic"),
        };
        losses.iter().map(|loss| loss - self.min_loss().unwrap_or(0.0)).collect()
    }

    pub fn safe_rate(&self, momentum: f64, sampling: Sampling) -> SafeRate {
        let &(sharpness, example_sharpness) =
            self.sharpness.get_or_init(|| match (&self.source, self.row_objective()) {
                (_, Some(objective)) => objective.sharpness(self.optimum.as_ref()),
                (Source::Generated(data, _), _) => {
                    let (most, top) = (self.loss.curvature(0.0), largest(&data.spectrum));
                    (
                        most * top + self.ridge[0],
                        most * (data.spectrum.iter().sum::<f64>() + 2.0 * top) + self.ridge[0],
                    )
                }
                _ => (
                    self.optimum
                        .as_ref()
                        .map_or(1.0, |optimum| largest(optimum.hessian.eigenvalues())),
                    0.0,
                ),
            });
        SafeRate { sharpness, example_sharpness, momentum, sampling, rows: self.examples() }
    }

    /// Σⱼⱼ at the optimum: the variance of one example's gradient along each direction of the Hessian.
    pub fn noise_at(&self, optimum: &Optimum) -> &[f64] {
        self.noise.get_or_init(|| match (&self.source, self.row_objective()) {
            (_, Some(objective)) => {
                objective.gradient_variances(&optimum.theta, optimum.hessian.eigenvectors())
            }
            (Source::Generated(data, _), _) if self.loss == Loss::Logistic => {
                self.population(data).logistic_gradient_variances(optimum)
            }
            (Source::Generated(data, _), _) => {
                let misses = || {
                    data.spectrum
                        .iter()
                        .zip(&optimum.theta)
                        .map(|(lambda, theta)| (lambda, lambda * (theta - 1.0).powi(2)))
                };
                let residual2 =
                    misses().map(|(_, miss)| miss).sum::<f64>() + data.label_noise.powi(2);
                misses().map(|(lambda, miss)| lambda * (miss + residual2)).collect()
            }
            (Source::Injected(landscape), _) => landscape.noise.clone(),
            (Source::Stored(_), None) => unreachable!("stored data has rows"),
        })
    }
}

fn no_minimum() -> Error {
    Error::Input(
        "the labels are separable, in whole or in part, so the logistic loss has no minimum: it \
         falls for ever as the coefficients grow. Add a penalty, such as --l2 1e-3"
            .into(),
    )
}
