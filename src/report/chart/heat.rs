//! The heat map and its colour bar.

use super::canvas::{Canvas, Colour, Rect};
use super::description::Scale;
use super::frame::{self, Frame};
use super::range::Range;
use super::ticks;
use super::tile::Tile;

pub const BAR_HEIGHT: f64 = 78.0;
/// Viridis from bright to dark; its lightness is monotonic, so it survives printing in grey.
const RAMP: [[f64; 3]; 5] = [
    [253.0, 231.0, 37.0],
    [94.0, 201.0, 98.0],
    [33.0, 145.0, 140.0],
    [59.0, 82.0, 139.0],
    [68.0, 1.0, 84.0],
];

pub fn draw(canvas: &mut Canvas, frame: &Frame, tiles: &[Tile], levels: Option<Range>) {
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

fn draw_bar(canvas: &mut Canvas, frame: &Frame, levels: Range) {
    let bar = Rect { top: frame::HEIGHT + 6.0, bottom: frame::HEIGHT + 18.0, ..frame.area };
    // Each step runs to the end of the bar, which leaves no seams between them.
    for fraction in (0..96).map(|step| f64::from(step) / 96.0) {
        canvas.fill(Rect { left: frame.across(fraction), ..bar }, colour(fraction));
    }
    let ticks = ticks::horizontal(levels, Scale::Log, bar.right - bar.left);
    frame.draw_scale(canvas, bar.bottom, &ticks, &frame.chart.colour_label);
}

fn colour(fraction: f64) -> Colour {
    let position = fraction * (RAMP.len() - 1) as f64;
    let stop = (position as usize).min(RAMP.len() - 2);
    let (from, to, share) = (RAMP[stop], RAMP[stop + 1], position - stop as f64);
    let [red, green, blue] = [0, 1, 2].map(|i| (from[i] + share * (to[i] - from[i])) as u8);
    Colour::rgb(red, green, blue)
}
