//! The exact recursion for the first and second moments of δ and the velocity.

use serde::{Deserialize, Serialize};

use super::Model;
use crate::schedule::Leg;

/// For each direction E[δ], E[v], E[δ²], E[δv] and E[v²].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Moments {
    pub mean: Vec<f64>,
    mean_velocity: Vec<f64>,
    pub square: Vec<f64>,
    cross: Vec<f64>,
    velocity_square: Vec<f64>,
}

impl Moments {
    /// Every run at rest at δ.
    pub fn at(delta: &[f64]) -> Self {
        let zeros = vec![0.0; delta.len()];
        let square = delta.iter().map(|delta| delta * delta).collect();
        Self {
            mean: delta.to_vec(),
            mean_velocity: zeros.clone(),
            square,
            cross: zeros.clone(),
            velocity_square: zeros,
        }
    }

    pub fn advance(&mut self, model: &Model, leg: Leg) {
        const BLOCK: u64 = 512;
        let ratio = model.variance_ratio(leg.batch);
        for first in (0..leg.steps).step_by(BLOCK as usize) {
            let before = (leg.steps - first > BLOCK).then(|| self.square.clone());
            (first..leg.steps.min(first + BLOCK)).for_each(|_| self.step(model, leg.lr, ratio));
            let Some(before) = before else { break };
            // Denormal numbers are slow, and a run on its floor stays there.
            let all = [
                &mut self.mean,
                &mut self.mean_velocity,
                &mut self.square,
                &mut self.cross,
                &mut self.velocity_square,
            ];
            all.into_iter()
                .flatten()
                .filter(|value| value.abs() < 1e-150)
                .for_each(|value| *value = 0.0);
            if !before
                .iter()
                .zip(&self.square)
                .any(|(before, now)| (now - before).abs() > 1e-14 * now)
            {
                break;
            }
        }
    }

    fn step(&mut self, model: &Model, lr: f64, ratio: f64) {
        let (dim, beta, coupled) = (self.mean.len(), model.momentum, self.coupled(model));
        let (curvature, noise, coupling, bias) = (
            &model.curvature[..dim],
            &model.noise[..dim],
            &model.coupling[..dim],
            &model.bias[..dim],
        );
        let (mean, mean_velocity) = (&mut self.mean[..dim], &mut self.mean_velocity[..dim]);
        let (square, cross, velocity_square) =
            (&mut self.square[..dim], &mut self.cross[..dim], &mut self.velocity_square[..dim]);
        for j in 0..dim {
            let (h, m, c) = (curvature[j], square[j], cross[j]);
            let q = ratio
                * (noise[j]
                    + coupling[j] * (coupling[j] * (m + 2.0 * bias[j] * mean[j]) + coupled));
            let u = beta * beta * velocity_square[j] + 2.0 * beta * h * c + h * h * m + q;
            let k = beta * c + h * m;
            (square[j], cross[j], velocity_square[j]) =
                (m - 2.0 * lr * k + lr * lr * u, k - lr * u, u);
            mean_velocity[j] = beta * mean_velocity[j] + h * mean[j];
            mean[j] -= lr * mean_velocity[j];
        }
    }

    /// λⱼ·E[eⱼ² − biasⱼ²] for each direction.
    fn displaced<'a>(&'a self, model: &'a Model) -> impl Iterator<Item = f64> + 'a {
        let moments = self.square.iter().zip(&self.mean);
        moments
            .zip(model.coupling.iter().zip(&model.bias))
            .map(|((m, mean), (lambda, bias))| lambda * (m + 2.0 * bias * mean))
    }

    fn coupled(&self, model: &Model) -> f64 {
        self.displaced(model).sum()
    }

    pub fn excess(&self, model: &Model) -> f64 {
        // A step that lands on the optimum leaves rounding of either sign.
        0.5 * crate::numeric::dot(&model.curvature, &self.square).abs()
    }

    pub fn grad_norm2(&self, model: &Model) -> f64 {
        model.curvature.iter().zip(&self.square).map(|(h, m)| h * h * m).sum()
    }

    pub fn sigma2(&self, model: &Model) -> f64 {
        let coupled = self.coupled(model);
        let each = self.displaced(model).zip(&model.coupling).zip(&model.noise);
        each.map(|((displaced, lambda), noise)| noise + lambda * (displaced + coupled)).sum()
    }
}
