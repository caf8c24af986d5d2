//! The losses, as functions of an example's margin z = x·θ and its target y.

mod logistic;
mod rule;
mod squared;

pub(crate) use logistic::sigmoid;
pub(crate) use rule::LossRule;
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

impl Loss {
    pub(crate) fn rule(self) -> &'static dyn LossRule {
        match self {
            Self::Squared => &squared::Squared,
            Self::Logistic => &logistic::Logistic,
        }
    }
}
