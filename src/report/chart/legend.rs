//! The legend, which wraps in rows under the plot.

use super::canvas::{Alignment, Canvas, INK, Point, Rect, WIDTH};
use super::pen::Pen;
use super::symbol::Symbol;
use super::text::{self, LINE_HEIGHT};
use super::tile::Blank;

const MARGIN: f64 = 16.0;
const KEY_WIDTH: f64 = 40.0;
const GAP: f64 = 18.0;

#[derive(PartialEq)]
pub enum Key {
    Pen(Pen),
    Edge(Symbol),
    Blank(Blank),
}

#[derive(PartialEq)]
pub struct LegendEntry {
    label: String,
    key: Key,
}

impl LegendEntry {
    pub fn new(label: &str, key: Key) -> Self {
        Self { label: text::fit(label, WIDTH - 2.0 * MARGIN - KEY_WIDTH), key }
    }

    pub fn edge(symbol: Symbol) -> Self {
        let label = if symbol == Symbol::Zero { "zero or below" } else { "off scale" };
        Self::new(label, Key::Edge(symbol))
    }

    pub fn blank(blank: Blank) -> Self {
        Self::new(blank.label, Key::Blank(blank))
    }
}

pub struct Legend {
    placed: Vec<(LegendEntry, Point)>,
    pub bottom: f64,
}

impl Legend {
    pub fn new(entries: impl Iterator<Item = LegendEntry>, top: f64) -> Self {
        let mut placed: Vec<(LegendEntry, Point)> = Vec::new();
        let (mut x, mut y) = (MARGIN, top + LINE_HEIGHT / 2.0 + 4.0);
        for entry in entries {
            if placed.iter().any(|(earlier, _)| *earlier == entry) {
                continue;
            }
            let width = KEY_WIDTH + text::width(&entry.label);
            if x > MARGIN && x + width > WIDTH - MARGIN {
                (x, y) = (MARGIN, y + LINE_HEIGHT);
            }
            placed.push((entry, (x, y)));
            x += width + GAP;
        }
        let bottom = if placed.is_empty() { top } else { y + LINE_HEIGHT - 4.0 };
        Self { placed, bottom }
    }

    pub fn draw(&self, canvas: &mut Canvas) {
        for &(ref entry, (left, y)) in &self.placed {
            let key = Rect { left, top: y - 9.0, right: left + 32.0, bottom: y + 9.0 };
            match entry.key {
                Key::Pen(pen) => pen.draw_sample(canvas, key.centre()),
                Key::Edge(symbol) => symbol.draw(canvas, key.centre(), INK),
                Key::Blank(blank) => blank.draw(canvas, key),
            }
            canvas.text(&entry.label, (left + KEY_WIDTH, y), Alignment::Start);
        }
    }
}
