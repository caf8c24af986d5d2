//! The exact recursion for the first and second moments of δ and the velocity.

use itertools::izip;
use serde::{Deserialize, Serialize};

use super::model::Model;
use crate::numeric::dot;
use crate::schedule::Leg;

/// Steps between the checks for a floor and for denormal numbers.
const BLOCK: u64 = 512;

/// For each direction E[δ], E[v], E[δ²], E[δv] and E[v²].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Moments {
    pub mean: Vec<f64>,
    mean_velocity: Vec<f64>,
    pub square: Vec<f64>,
    cross: Vec<f64>,
    velocity_square: Vec<f64>,
    steps: u64,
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
            steps: 0,
        }
    }

    pub fn advance(&mut self, model: &Model, leg: Leg) {
        let ratio = model.variance_ratio(leg.batch);
        for first in (0..leg.steps).step_by(BLOCK as usize) {
            let before = (leg.steps - first > BLOCK).then(|| self.square.clone());
            (first..leg.steps.min(first + BLOCK)).for_each(|_| self.step(model, leg.lr, ratio));
            // A run on its floor stays there.
            let moved = |(before, now): (&f64, &f64)| (now - before).abs() > 1e-14 * now;
            if before.is_some_and(|before| !before.iter().zip(&self.square).any(moved)) {
                break;
            }
        }
    }

    fn step(&mut self, model: &Model, lr: f64, ratio: f64) {
        let Self { mean, mean_velocity, square, cross, velocity_square, steps } = self;
        step(model, [lr, ratio], mean, mean_velocity, square, cross, velocity_square);
        *steps += 1;
        if steps.is_multiple_of(BLOCK) {
            // Denormal numbers are slow.
            let all = [mean, mean_velocity, square, cross, velocity_square].into_iter().flatten();
            all.filter(|value| value.abs() < 1e-150).for_each(|value| *value = 0.0);
        }
    }

    pub fn excess(&self, model: &Model) -> f64 {
        // A step that lands on the optimum leaves rounding of either sign.
        0.5 * dot(&model.curvature, &self.square).abs()
    }

    pub fn grad_norm2(&self, model: &Model) -> f64 {
        model.curvature.iter().zip(&self.square).map(|(h, m)| h * h * m).sum()
    }

    pub fn sigma2(&self, model: &Model) -> f64 {
        let coupled = coupled(model, &self.mean, &self.square);
        izip!(&model.noise, &model.coupling, &model.pull, &self.square, &self.mean)
            .map(|(noise, lambda, pull, m, mean)| {
                noise + lambda * (lambda * m + pull * mean + coupled)
            })
            .sum()
    }
}

/// ΣλⱼE[eⱼ² − biasⱼ²].
#[inline(always)]
fn coupled(model: &Model, mean: &[f64], square: &[f64]) -> f64 {
    dot(&model.coupling, square) + dot(&model.pull, mean)
}

/// At B = 1 this outlasts the training step unless it runs on the CPU's widest vectors, which
/// takes each slice as an argument of its own.
#[multiversion::multiversion(targets = "simd")]
fn step(
    model: &Model,
    [lr, ratio]: [f64; 2],
    mean: &mut [f64],
    mean_velocity: &mut [f64],
    square: &mut [f64],
    cross: &mut [f64],
    velocity_square: &mut [f64],
) {
    let (beta, coupled) = (model.momentum, coupled(model, mean, square));
    let constants = izip!(&model.curvature, &model.noise, &model.coupling, &model.pull);
    let moments = izip!(mean, mean_velocity, square, cross, velocity_square);
    for ((h, noise, lambda, pull), (mean, velocity, m, c, u)) in constants.zip(moments) {
        let q = ratio * (noise + lambda * (lambda * *m + pull * *mean + coupled));
        let k = beta * *c + h * *m;
        *u = beta * beta * *u + h * (beta * *c + k) + q;
        *c = k - lr * *u;
        *m -= lr * (k + *c);
        *velocity = beta * *velocity + h * *mean;
        *mean -= lr * *velocity;
    }
}
