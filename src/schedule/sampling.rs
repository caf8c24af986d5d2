//! How a batch is drawn.

use serde::{Deserialize, Serialize};

/// How the rows of a batch are drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sampling {
    /// A fresh uniform subset at each step.
    #[default]
    Subset,
    /// Independent draws.
    Replacement,
    /// Consecutive batches of one shuffle, which is renewed when it cannot fill another batch.
    Epoch,
}

impl Sampling {
    /// Var(ĝ)/σ² for a batch out of `rows`, or out of an endless supply.
    pub(crate) fn variance_ratio(self, batch: u64, rows: Option<u64>) -> f64 {
        let finite = match rows {
            Some(rows) if self != Self::Replacement => {
                rows.saturating_sub(batch) as f64 / (rows.max(2) - 1) as f64
            }
            _ => 1.0,
        };
        finite / batch as f64
    }
}
