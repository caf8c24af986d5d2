//! v ← βv + ĝ, θ ← θ − ηv.

use super::rule::UpdateRule;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct HeavyBall {
    pub(super) beta: f64,
}

impl UpdateRule for HeavyBall {
    fn wgsl(&self) -> &'static str {
        include_str!("../../shaders/optimizers/heavy_ball.wgsl")
    }

    fn memory(&self) -> usize {
        1
    }

    fn constants(&self) -> [f32; 4] {
        [self.beta as f32, 0.0, 0.0, 0.0]
    }

    fn immediate_share(&self) -> f64 {
        1.0 - self.beta
    }

    fn theory(&self) -> Option<f64> {
        Some(self.beta)
    }
}
