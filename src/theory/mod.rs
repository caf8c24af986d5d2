//! Predictions in f64. Nothing here ever feeds a measured value.

pub(crate) mod escape;
mod model;
mod moments;
mod outlook;
mod stationary;

pub use model::Accuracy;
pub(crate) use model::Model;
pub(crate) use moments::Moments;

#[cfg(test)]
mod tests;
