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
