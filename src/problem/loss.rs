//! The losses, as functions of an example's margin z = x·θ and its target y.

use serde::{Deserialize, Serialize};

/// What is minimised.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Loss {
    /// ½(z − y)².
    #[default]
    Squared,
    /// ln(1 + exp(−yz)), for y = ±1.
    Logistic,
}

pub(crate) fn sigmoid(z: f64) -> f64 {
    1.0 / (1.0 + (-z).exp())
}

impl Loss {
    pub(crate) fn value(self, z: f64, y: f64) -> f64 {
        match self {
            Self::Squared => 0.5 * (z - y) * (z - y),
            Self::Logistic => (-y * z).max(0.0) + (-z.abs()).exp().ln_1p(),
        }
    }

    /// The sum of up to a thousand examples' losses.
    pub(crate) fn total(self, margins: &[f64], targets: &[f64]) -> f64 {
        let pairs = margins.iter().zip(targets);
        if self == Self::Squared {
            return pairs.map(|(&z, &y)| self.value(z, y)).sum();
        }
        // One logarithm serves them all: Σ ln(1 + e) = ln(1 + (Π(1 + e) − 1)).
        let (linear, product) = pairs.fold((0.0, 0.0), |(linear, product), (z, y)| {
            let odds = (-z.abs()).exp();
            (linear + (-y * z).max(0.0), product * (1.0 + odds) + odds)
        });
        linear + f64::ln_1p(product)
    }

    pub(crate) fn slope(self, z: f64, y: f64) -> f64 {
        match self {
            Self::Squared => z - y,
            Self::Logistic => -y * sigmoid(-y * z),
        }
    }

    /// The second derivative, which is largest at z = 0.
    pub(crate) fn curvature(self, z: f64) -> f64 {
        match self {
            Self::Squared => 1.0,
            Self::Logistic => sigmoid(z) * sigmoid(-z),
        }
    }
}
