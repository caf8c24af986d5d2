//! Predictions in f64. Nothing here ever feeds a measured value.

pub(crate) mod escape;
mod moments;
mod outlook;
mod stationary;

pub(crate) use moments::Moments;
use serde::{Deserialize, Serialize};

use crate::numeric::difference;
use crate::problem::{Loss, Problem, Source};
use crate::schedule::Sampling;

/// How far a prediction can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Accuracy {
    /// The mean over many runs tends to it.
    Exact,
    /// It treats a finite dataset as Gaussian, or the loss as quadratic about its minimum.
    Approximate,
}

/// SGD on a quadratic, direction by direction. With δ = θ − θ_opt and e = δ + bias, one example's
/// gradient noise has variance noiseⱼ + λⱼ²(eⱼ² − biasⱼ²) + λⱼΣₖλₖ(eₖ² − biasₖ²), where λ = `coupling`.
#[derive(Clone, Debug)]
pub(crate) struct Model {
    pub curvature: Vec<f64>,
    pub noise: Vec<f64>,
    coupling: Vec<f64>,
    /// 2λ·bias.
    pull: Vec<f64>,
    pub start: Vec<f64>,
    pub momentum: f64,
    pub sampling: Sampling,
    rows: Option<u64>,
    pub accuracy: Accuracy,
    /// Whether it also holds far from the minimum.
    pub global: bool,
}

impl Model {
    /// `None` when the problem has no known optimum.
    pub fn new(problem: &Problem, momentum: f64, sampling: Sampling) -> Option<Self> {
        let optimum = problem.optimum.as_ref()?;
        let curvature = optimum.hessian.eigenvalues().to_vec();
        let zeros = vec![0.0; problem.dim()];
        let (coupling, bias, accuracy) = match (&problem.source, problem.loss) {
            (Source::Injected(_), _) => (zeros.clone(), zeros, Accuracy::Exact),
            (_, Loss::Logistic) => (zeros.clone(), zeros, Accuracy::Approximate),
            (Source::Generated(data, None), _) => (
                data.spectrum.clone(),
                difference(&optimum.theta, &problem.anchor()),
                Accuracy::Exact,
            ),
            _ => (
                curvature.iter().map(|h| (h - problem.ridge[0]).max(0.0)).collect(),
                zeros,
                Accuracy::Approximate,
            ),
        };
        let start = optimum.hessian.rotate(difference(&problem.start, &optimum.theta));
        // A curvature too small to tell from 0 may hide much of the loss.
        let seen: f64 =
            curvature.iter().zip(&start).map(|(h, delta)| 0.5 * h * delta * delta).sum();
        Some(Self {
            noise: problem.noise_at(optimum).to_vec(),
            start,
            global: problem.loss == Loss::Squared
                && problem.start_excess() - seen <= 1e-6 * problem.start_loss,
            rows: problem.examples(),
            pull: coupling.iter().zip(bias).map(|(lambda, bias)| 2.0 * lambda * bias).collect(),
            curvature,
            coupling,
            momentum,
            sampling,
            accuracy,
        })
    }

    /// The model of plain SGD, only where it is exact.
    pub fn exact(problem: &Problem, sampling: Sampling) -> Option<Self> {
        (problem.row_objective().is_none() && problem.loss == Loss::Squared)
            .then(|| Self::new(problem, 0.0, sampling))?
    }

    /// Whether batches are independent over this many examples, as every prediction assumes.
    pub fn holds_for(&self, examples: u64) -> bool {
        self.sampling != Sampling::Epoch || self.rows.is_none_or(|rows| examples <= rows / 20)
    }

    /// Var(ĝ)/σ².
    pub fn variance_ratio(&self, batch: u64) -> f64 {
        self.sampling.variance_ratio(batch, self.rows)
    }
}

#[cfg(test)]
mod tests;
