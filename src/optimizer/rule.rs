//! What an optimizer must say about itself.

/// All that the rest of the program may know of an optimizer.
pub(crate) trait UpdateRule {
    /// Defines `direction`.
    fn wgsl(&self) -> &'static str;
    /// The vectors like θ that a run remembers between steps. They start at 0.
    fn memory(&self) -> usize;
    /// What the shader finds in `dispatch.optimizer`.
    fn constants(&self) -> [f32; 4];
    /// The share of its step that one gradient takes at once. The safe rate's noise term is divided by it.
    fn immediate_share(&self) -> f64;
    /// The β with which the heavy-ball recursions of `theory` describe it; `None` if none does.
    fn theory(&self) -> Option<f64>;
}
