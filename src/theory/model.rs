//! SGD as theory sees it: a quadratic with noise.

use serde::{Deserialize, Serialize};

use crate::numeric::difference;
use crate::objective::{Source, Theta};
use crate::optimizer::Optimizer;
use crate::reference::Reference;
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
    pub(super) coupling: Vec<f64>,
    /// 2λ·bias.
    pub(super) pull: Vec<f64>,
    pub start: Vec<f64>,
    pub momentum: f64,
    pub sampling: Sampling,
    rows: Option<u64>,
    pub accuracy: Accuracy,
    /// Whether it also holds far from the minimum.
    pub global: bool,
    /// The starting excess along directions whose curvature is too small to tell from 0.
    pub hidden: f64,
}

impl Model {
    /// Runs from `start`. `None` when the optimum is unknown, or the optimizer has no theory.
    pub fn new(
        reference: Reference,
        start: &Theta,
        optimizer: Optimizer,
        sampling: Sampling,
    ) -> Option<Self> {
        let (objective, optimum) = (reference.objective, reference.optimum()?);
        let momentum = optimizer.rule().theory()?;
        let (curvature, quadratic) =
            (optimum.hessian.eigenvalues().to_vec(), reference.quadratic());
        let zeros = vec![0.0; objective.parameters()];
        let (coupling, bias, accuracy) = match &objective.source {
            Source::Injected(_) => (zeros.clone(), zeros, Accuracy::Exact),
            _ if quadratic.is_none() => (zeros.clone(), zeros, Accuracy::Approximate),
            Source::Generated(data) if reference.population().is_some() => (
                data.spectrum.clone(),
                optimum.theta.iter().map(|theta| theta - 1.0).collect(),
                Accuracy::Exact,
            ),
            _ => (
                curvature.iter().map(|h| (h - objective.l2).max(0.0)).collect(),
                zeros,
                Accuracy::Approximate,
            ),
        };
        let offsets = optimum.hessian.rotate(difference(start, &optimum.theta));
        let seen: f64 =
            curvature.iter().zip(&offsets).map(|(h, delta)| 0.5 * h * delta * delta).sum();
        let start_loss = reference.loss_at(start);
        let hidden = quadratic.map_or(0.0, |optimum| start_loss - optimum.loss - seen);
        let hidden = if hidden > 1e-6 * start_loss { hidden } else { 0.0 };
        Some(Self {
            noise: reference.noise_at(optimum).to_vec(),
            start: offsets,
            global: quadratic.is_some() && hidden == 0.0,
            hidden,
            rows: objective.examples(),
            pull: coupling.iter().zip(bias).map(|(lambda, bias)| 2.0 * lambda * bias).collect(),
            curvature,
            coupling,
            momentum,
            sampling,
            accuracy,
        })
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
