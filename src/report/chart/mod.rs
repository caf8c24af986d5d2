//! Charts as standalone SVG. `description` says what a chart holds, and `plot` draws it.

mod canvas;
mod description;
mod extent;
mod frame;
mod heat;
mod legend;
mod marks;
mod path;
mod pen;
mod plot;
mod range;
mod rules;
mod symbol;
#[cfg(test)]
mod tests;
mod text;
mod ticks;
mod tile;

pub use description::{Axis, CellValue, Chart, HeatCell, Mark, Series};
