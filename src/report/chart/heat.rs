//! The heat map and its colour bar.

use plotters::style::RGBColor;

use super::canvas::{Canvas, Rect};
use super::frame::{self, Frame};
use super::legend::{Entry, Key};
use super::range::Range;
use super::symbol::Symbol;
use super::{CellValue, Chart, Scale, ticks};

pub const BAR_HEIGHT: f64 = 78.0;
const MARKER: RGBColor = RGBColor(90, 90, 90);
/// Viridis from bright to dark; its lightness is monotonic, so it survives printing in grey.
const RAMP: [[f64; 3]; 5] = [
    [253.0, 231.0, 37.0],
    [94.0, 201.0, 98.0],
    [33.0, 145.0, 140.0],
    [59.0, 82.0, 139.0],
    [68.0, 1.0, 84.0],
];

/// A cell with its extent, in coordinates.
pub struct Tile {
    pub x: Range,
    pub y: Range,
    value: CellValue,
}

/// The look of a cell that has no place on the colour scale.
#[derive(Clone, Copy, PartialEq)]
pub struct Blank {
    label: &'static str,
    grey: u8,
    symbol: Symbol,
}

impl Blank {
    pub fn draw(self, canvas: &Canvas, rect: Rect) {
        canvas.fill(rect, RGBColor(self.grey, self.grey, self.grey));
        self.symbol.draw(canvas, rect.centre(), MARKER);
    }
}

impl Tile {
    /// The coordinate on the colour scale.
    fn level(&self) -> Result<f64, Blank> {
        let blank = |label, grey, symbol| Err(Blank { label, grey, symbol });
        match self.value {
            CellValue::Value(value) if value <= 0.0 => blank("zero or below", 255, Symbol::Zero),
            CellValue::Value(value) if value.is_finite() => Ok(value.log10()),
            CellValue::Unfinished => blank("unfinished", 240, Symbol::Speck),
            _ => blank("diverged", 208, Symbol::Spokes(4, 0.125)),
        }
    }

    pub fn entry(&self) -> Option<Entry> {
        self.level().err().map(|blank| Entry::new(blank.label, Key::Cell(blank)))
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

pub fn draw(canvas: &Canvas, frame: &Frame, tiles: &[Tile]) {
    let levels = levels(tiles);
    for tile in tiles {
        let (left, top) = frame.pixel((tile.x.low, tile.y.high));
        let (right, bottom) = frame.pixel((tile.x.high, tile.y.low));
        let rect = Rect { left, top, right, bottom };
        match tile.level() {
            Ok(level) => canvas.fill(rect, colour(levels.map_or(0.0, |l| l.fraction(level)))),
            Err(blank) => blank.draw(canvas, rect),
        }
    }
    if let Some(levels) = levels {
        draw_bar(canvas, frame, levels);
    }
}

fn draw_bar(canvas: &Canvas, frame: &Frame, levels: Range) {
    let bar = Rect { top: frame::HEIGHT + 6.0, bottom: frame::HEIGHT + 18.0, ..frame.area };
    // Each step runs to the end of the bar, which leaves no seams between them.
    for fraction in (0..96).map(|step| f64::from(step) / 96.0) {
        canvas.fill(Rect { left: frame.across(fraction), ..bar }, colour(fraction));
    }
    let ticks = ticks::horizontal(levels, Scale::Log, bar.right - bar.left);
    frame.draw_scale(canvas, bar.bottom, &ticks, &frame.chart.colour_label);
}

fn colour(fraction: f64) -> RGBColor {
    let position = fraction * (RAMP.len() - 1) as f64;
    let stop = (position as usize).min(RAMP.len() - 2);
    let (from, to, share) = (RAMP[stop], RAMP[stop + 1], position - stop as f64);
    let [red, green, blue] = [0, 1, 2].map(|i| (from[i] + share * (to[i] - from[i])) as u8);
    RGBColor(red, green, blue)
}
