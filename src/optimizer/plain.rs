//! θ ← θ − ηĝ.

use super::rule::UpdateRule;

pub(super) struct Plain;

impl UpdateRule for Plain {
    fn wgsl(&self) -> &'static str {
        include_str!("../../shaders/optimizers/plain.wgsl")
    }

    fn memory(&self) -> usize {
        0
    }

    fn constants(&self) -> [f32; 4] {
        [0.0; 4]
    }

    fn immediate_share(&self) -> f64 {
        1.0
    }

    fn theory(&self) -> Option<f64> {
        Some(0.0)
    }
}
