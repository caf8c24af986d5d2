//! Losses given by a formula, whose gradient noise is injected.

use serde::{Deserialize, Serialize};

/// How the injected noise is spread over the directions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum NoiseShape {
    /// Variance σ² in every direction.
    #[default]
    Isotropic,
    /// Variance σ²λⱼ in direction j.
    Hessian,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Shape {
    /// ½Σλⱼθⱼ².
    Quadratic,
    /// ½x² − ½y² + ¼y⁴.
    Saddle,
    /// ¼(x² − 1)²(1 + 0.6·tanh 2x): flat at −1 and sharp at +1.
    Wells,
}

#[derive(Clone, Debug)]
pub(crate) struct Landscape {
    pub shape: Shape,
    /// λⱼ of a quadratic. For every shape, it weighs the coordinates when a run's size is checked.
    pub curvature: Vec<f64>,
    /// The variance of one example's noise in each coordinate.
    pub noise: Vec<f64>,
}

impl Landscape {
    pub fn quadratic(curvature: Vec<f64>, sigma: f64, shape: NoiseShape) -> Self {
        let weight = |lambda: f64| if shape == NoiseShape::Hessian { lambda } else { 1.0 };
        let noise = curvature.iter().map(|&lambda| sigma * sigma * weight(lambda)).collect();
        Self { shape: Shape::Quadratic, curvature, noise }
    }

    /// A run's size is y², so that the step at which it passes a limit is its escape time.
    pub fn saddle(sigma: f64) -> Self {
        Self { shape: Shape::Saddle, curvature: vec![0.0, 1.0], noise: vec![sigma * sigma; 2] }
    }

    pub fn wells(sigma: f64) -> Self {
        Self { shape: Shape::Wells, curvature: vec![1.0], noise: vec![sigma * sigma] }
    }
}
