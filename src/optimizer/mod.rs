//! The update rules, which turn a batch's gradient into a step.

mod heavy_ball;
mod plain;
mod rule;

use heavy_ball::HeavyBall;
use plain::Plain;
use rule::UpdateRule;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Optimizer {
    Plain,
    HeavyBall(HeavyBall),
}

impl Optimizer {
    pub fn with_momentum(beta: f64) -> Self {
        if beta > 0.0 { Self::HeavyBall(HeavyBall { beta }) } else { Self::Plain }
    }

    pub fn rule(&self) -> &dyn UpdateRule {
        match self {
            Self::Plain => &Plain,
            Self::HeavyBall(rule) => rule,
        }
    }
}
