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

#[derive(Clone, Debug)]
pub(crate) enum Shape {
    /// ½Σλⱼθⱼ².
    Quadratic(Vec<f64>),
    /// ½x² − ½y² + ¼y⁴.
    Saddle,
    /// ¼(x² − 1)²(1 + 0.6·tanh 2x): flat at −1 and sharp at +1.
    Wells,
}

#[derive(Clone, Debug)]
pub(crate) struct Landscape {
    pub shape: Shape,
    /// σ.
    pub sigma: f64,
    /// The variance of one example's noise in each coordinate.
    pub noise: Vec<f64>,
}

impl Landscape {
    pub fn quadratic(curvature: Vec<f64>, sigma: f64, shape: NoiseShape) -> Self {
        let weight = |lambda: f64| if shape == NoiseShape::Hessian { lambda } else { 1.0 };
        let noise = curvature.iter().map(|&lambda| sigma * sigma * weight(lambda)).collect();
        Self { shape: Shape::Quadratic(curvature), sigma, noise }
    }

    pub fn saddle(sigma: f64) -> Self {
        Self { shape: Shape::Saddle, sigma, noise: vec![sigma * sigma; 2] }
    }

    pub fn wells(sigma: f64) -> Self {
        Self { shape: Shape::Wells, sigma, noise: vec![sigma * sigma] }
    }

    /// Where runs start unless they are told.
    pub fn origin(&self) -> Vec<f64> {
        match self.shape {
            Shape::Saddle => vec![1.0, 0.0],
            Shape::Quadratic(_) | Shape::Wells => vec![1.0; self.noise.len()],
        }
    }

    /// Defines `landscape_slope`.
    pub fn wgsl(&self) -> &'static str {
        match self.shape {
            Shape::Quadratic(_) => include_str!("../../shaders/landscapes/quadratic.wgsl"),
            Shape::Saddle => include_str!("../../shaders/landscapes/saddle.wgsl"),
            Shape::Wells => include_str!("../../shaders/landscapes/wells.wgsl"),
        }
    }
}
