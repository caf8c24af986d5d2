//! The rectangle and the level of each cell of a heat map.

use super::canvas::{Canvas, Colour, Rect};
use super::description::{CellValue, Chart, Scale};
use super::range::Range;
use super::symbol::Symbol;

const MARKER: Colour = Colour::rgb(90, 90, 90);

/// A cell with its extent, in coordinates.
pub struct Tile {
    pub x: Range,
    pub y: Range,
    value: CellValue,
}

/// The look of a cell that has no place on the colour scale.
#[derive(Clone, Copy, PartialEq)]
pub struct Blank {
    pub label: &'static str,
    grey: u8,
    symbol: Symbol,
}

impl Blank {
    pub fn draw(self, canvas: &mut Canvas, rect: Rect) {
        canvas.fill(rect, Colour::rgb(self.grey, self.grey, self.grey));
        self.symbol.draw(canvas, rect.centre(), MARKER);
    }
}

impl Tile {
    /// The coordinate on the colour scale.
    pub fn level(&self) -> Result<f64, Blank> {
        let blank = |label, grey, symbol| Err(Blank { label, grey, symbol });
        match self.value {
            CellValue::Value(value) if value <= 0.0 => blank("zero or below", 255, Symbol::Zero),
            CellValue::Value(value) if value.is_finite() => Ok(value.log10()),
            CellValue::Unfinished => blank("unfinished", 240, Symbol::Speck),
            _ => blank("diverged", 208, Symbol::Spokes(4, 0.125)),
        }
    }
}

pub fn tiles(chart: &Chart) -> Vec<Tile> {
    let (x_scale, y_scale) = (chart.x.scale, chart.y.scale);
    let cells = chart.cells.iter().map(|c| (x_scale.coordinate(c.x), y_scale.coordinate(c.y), c));
    let mut cells: Vec<_> = cells.filter(|(x, y, _)| x.is_finite() && y.is_finite()).collect();
    cells.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
    cells.dedup_by_key(|cell| (cell.0, cell.1));
    let columns: Vec<_> = cells.chunk_by(|a, b| a.0 == b.0).collect();
    let xs: Vec<f64> = columns.iter().map(|column| column[0].0).collect();
    let mut tiles = Vec::new();
    for (column, x) in columns.iter().zip(extents(&xs, x_scale)) {
        let ys: Vec<f64> = column.iter().map(|cell| cell.1).collect();
        let rows = column.iter().zip(extents(&ys, y_scale));
        tiles.extend(rows.map(|(cell, y)| Tile { x, y, value: cell.2.value }));
    }
    tiles
}

/// Half-way to each neighbour, but on a log axis no further than a factor of 1.5: more would
/// colour ground that was never measured.
fn extents(centres: &[f64], scale: Scale) -> impl Iterator<Item = Range> {
    let (limit, alone) = match scale {
        Scale::Log => (1.5f64.log10(), 1.5f64.log10()),
        Scale::Linear => (f64::INFINITY, 0.5),
    };
    centres.iter().enumerate().map(move |(i, &centre)| {
        let reach = |neighbour: &f64| ((neighbour - centre).abs() / 2.0).min(limit);
        let (below, above) = (centres[..i].last().map(reach), centres.get(i + 1).map(reach));
        let (below, above) = (below.or(above).unwrap_or(alone), above.or(below).unwrap_or(alone));
        Range { low: centre - below, high: centre + above }
    })
}

/// The range of the colour scale, if any cell is on it.
pub fn levels(tiles: &[Tile]) -> Option<Range> {
    Range::of(tiles.iter().filter_map(|tile| tile.level().ok())).map(|r| r.opened(Scale::Log))
}
