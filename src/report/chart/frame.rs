//! The plot area: where values land in it, and the grid and axes around it.

use super::canvas::{Alignment, Canvas, Colour, GREY, Point, Rect, WIDTH};
use super::description::Chart;
use super::range::Range;
use super::ticks::{self, Tick};
use super::tile::Tile;
use super::{extent, text};

/// Down to the foot of the x axis's label.
pub const HEIGHT: f64 = 400.0;
const GRID: Colour = Colour::rgb(232, 232, 232);

pub struct Frame<'a> {
    pub chart: &'a Chart,
    pub area: Rect,
    x: Range,
    y: Range,
}

impl<'a> Frame<'a> {
    pub fn new(chart: &'a Chart, tiles: &[Tile]) -> Self {
        let area = Rect { left: 0.0, top: 12.0, right: WIDTH - 16.0, bottom: HEIGHT - 60.0 };
        let (x, y) = (extent::horizontal(chart, tiles), extent::vertical(chart, tiles));
        let mut frame = Self { chart, area, x, y };
        // The margin depends on the y labels, and an equal aspect makes those depend on the margin.
        for _ in 0..2 {
            let labels = ticks::vertical(frame.y, chart.y.scale);
            let widest = labels.iter().map(|tick| text::width(&tick.label)).fold(32.0, f64::max);
            frame.area.left = widest + 42.0;
            if chart.equal_aspect {
                let (width, height) = (area.right - frame.area.left, area.bottom - area.top);
                let per_pixel = (x.length() / width).max(y.length() / height);
                frame.x = x.widened((per_pixel * width - x.length()) / 2.0);
                frame.y = y.widened((per_pixel * height - y.length()) / 2.0);
            }
        }
        frame
    }

    /// The pixel of a data point. What has no finite coordinate stays NaN or infinite.
    pub fn place(&self, (x, y): Point) -> Point {
        self.pixel((self.chart.x.scale.coordinate(x), self.chart.y.scale.coordinate(y)))
    }

    pub fn pixel(&self, (x, y): Point) -> Point {
        // A far-off point stays finite, so that the line towards it can be clipped.
        let up = if y.is_finite() { self.y.fraction(y).clamp(-1e9, 1e9) } else { y };
        (self.across(self.x.fraction(x)), self.up(up))
    }

    pub fn across(&self, fraction: f64) -> f64 {
        self.area.left + fraction * (self.area.right - self.area.left)
    }

    fn up(&self, fraction: f64) -> f64 {
        self.area.bottom - fraction * (self.area.bottom - self.area.top)
    }

    pub fn draw(&self, canvas: &mut Canvas) {
        let Rect { left, top, right, bottom } = self.area;
        let x_ticks = ticks::horizontal(self.x, self.chart.x.scale, right - left);
        for x in x_ticks.iter().map(|tick| self.across(tick.fraction)) {
            canvas.line(&[(x, top), (x, bottom)], GRID, 1.0);
        }
        for tick in ticks::vertical(self.y, self.chart.y.scale) {
            let y = self.up(tick.fraction);
            canvas.line(&[(left, y), (right, y)], GRID, 1.0);
            canvas.line(&[(left - 5.0, y), (left, y)], GREY, 1.0);
            canvas.text(&tick.label, (left - 9.0, y), Alignment::End);
        }
        canvas.line(&[(left, top), (left, bottom), (right, bottom)], GREY, 1.0);
        self.draw_scale(canvas, bottom, &x_ticks, &self.chart.x.label);
        let label = text::fit(&self.chart.y.label, HEIGHT - 8.0);
        let middle = self.area.centre().1.max(text::width(&label) / 2.0 + 4.0);
        canvas.upward_text(&label, (14.0, middle));
    }

    /// Hangs ticks and a label under the horizontal edge at `y`.
    pub fn draw_scale(&self, canvas: &mut Canvas, y: f64, ticks: &[Tick], label: &str) {
        let centred = |canvas: &mut Canvas, text: &str, x: f64, y| {
            let inside = x.min(WIDTH - 2.0 - text::width(text) / 2.0);
            canvas.text(text, (inside, y), Alignment::Middle);
        };
        for tick in ticks {
            let x = self.across(tick.fraction);
            canvas.line(&[(x, y), (x, y + 5.0)], GREY, 1.0);
            centred(canvas, &tick.label, x, y + 19.0);
        }
        centred(canvas, &text::fit(label, WIDTH - 8.0), self.across(0.5), y + 44.0);
    }
}
