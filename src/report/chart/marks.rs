//! Draws one series.

use super::canvas::{Canvas, Point, Rect, WHITE};
use super::description::{Mark, Scale, Series};
use super::frame::Frame;
use super::legend::{Key, LegendEntry};
use super::path;
use super::pen::Pen;
use super::symbol::Symbol;

const CLOUD_POINTS: usize = 2000;
const MARKERS_PER_LINE: usize = 5;

/// A series in pixels.
pub struct Trace<'a> {
    series: &'a Series,
    frame: &'a Frame<'a>,
    pen: Pen,
    points: Vec<Point>,
    runs: Vec<Vec<Point>>,
}

impl<'a> Trace<'a> {
    pub fn new(series: &'a Series, frame: &'a Frame) -> Self {
        let placed = series.points.iter().map(|&point| frame.place(point));
        let points: Vec<_> = placed.filter(|point| !point.0.is_infinite()).collect();
        let line = if series.mark.is_line() { &points[..] } else { &[] };
        let runs = path::visible_runs(line, frame.area);
        Self { series, frame, pen: Pen::new(series, frame.chart), points, runs }
    }

    pub fn entry(&self) -> Option<LegendEntry> {
        let label = &self.series.label;
        if label.is_empty() || !self.points.iter().any(|p| !p.0.is_nan() && !p.1.is_nan()) {
            return None;
        }
        let unseen = self.series.mark.is_reference() && self.runs.is_empty();
        let note = if unseen && self.edge_marks().is_empty() { " (off scale)" } else { "" };
        Some(LegendEntry::new(&format!("{label}{note}"), Key::Pen(self.pen)))
    }

    /// The markers that stand in for values with no place on the y axis.
    pub fn edge_marks(&self) -> Vec<(Symbol, Point)> {
        let Rect { top, bottom, .. } = self.frame.area;
        let log = self.frame.chart.y.scale == Scale::Log;
        let below = if log { Symbol::Zero } else { Symbol::Arrow(-1.0) };
        let edges = [(f64::NEG_INFINITY, top, Symbol::Arrow(1.0)), (f64::INFINITY, bottom, below)];
        let along = |(beyond, edge, symbol): (f64, f64, Symbol)| {
            let points = self.points.iter().filter(|p| p.0.is_finite() && p.1 == beyond);
            path::spread(points.map(|p| (p.0, edge)), 14.0).into_iter().map(move |p| (symbol, p))
        };
        edges.into_iter().flat_map(along).collect()
    }

    /// Points that a label should not cover.
    pub fn ink(&self) -> Vec<Point> {
        let columns = (0..100).map(|i| self.frame.across(f64::from(i) / 100.0));
        let line = columns.filter_map(|x| path::crossing(&self.runs, x));
        path::spread(line.chain(self.finite_points()), 4.0)
    }

    pub fn draw_interval(&self, canvas: &mut Canvas) {
        let area = self.frame.area;
        let end = |x, y| match self.frame.place((x, y)) {
            (x, y) if y.is_infinite() => (x, y.clamp(area.top, area.bottom)),
            point => point,
        };
        let spans = self.series.bounds.iter().map(|&(x, low, high)| (end(x, low), end(x, high)));
        let spans: Vec<_> = spans.filter(|span| !span.0.0.is_infinite()).collect();
        for run in spans.split(|span| !path::is_finite(span.0) || !path::is_finite(span.1)) {
            if run.len() == 1 || matches!(self.series.mark, Mark::Dots | Mark::LineDots) {
                run.iter().for_each(|&(low, high)| self.draw_error_bar(canvas, [low, high]));
            } else if !run.is_empty() {
                let (lows, highs): (Vec<_>, Vec<_>) = run.iter().copied().unzip();
                let mut outline = path::band_side(&lows, area);
                outline.extend(path::band_side(&highs, area).iter().rev());
                canvas.polygon(&outline, self.pen.colour.translucent(0.18));
            }
        }
    }

    /// A bar that runs off the plot has no cap at that end.
    fn draw_error_bar(&self, canvas: &mut Canvas, ends: [Point; 2]) {
        let area = self.frame.area;
        canvas.line(&path::band_side(&ends, area), self.pen.colour, 1.25);
        for (x, y) in ends.into_iter().filter(|end| area.top < end.1 && end.1 < area.bottom) {
            canvas.line(&[(x - 3.5, y), (x + 3.5, y)], self.pen.colour, 1.25);
        }
    }

    /// White under the series, for contrast with a heat map.
    pub fn draw_halo(&self, canvas: &mut Canvas) {
        self.runs.iter().for_each(|run| canvas.line(run, WHITE, 4.5));
        self.marker_points().into_iter().for_each(|at| canvas.disc(at, 6.5, WHITE));
    }

    pub fn draw(&self, canvas: &mut Canvas) {
        let (lone, lines): (Vec<_>, Vec<_>) = self.runs.iter().partition(|run| run.len() == 1);
        lines.iter().for_each(|run| self.pen.stroke(canvas, run));
        for at in path::spread(lone.iter().map(|run| run[0]), 2.0) {
            canvas.disc(at, 2.5, self.pen.colour);
        }
        self.marker_points().into_iter().for_each(|at| self.pen.stamp(canvas, at));
        for (symbol, at) in self.edge_marks() {
            symbol.draw(canvas, at, self.pen.colour);
        }
    }

    fn marker_points(&self) -> Vec<Point> {
        match self.series.mark {
            _ if self.pen.symbol.is_none() => Vec::new(),
            Mark::Line => self.sparse_points(),
            Mark::Cloud => {
                let stride = self.points.len().div_ceil(CLOUD_POINTS).max(1);
                self.finite_points().step_by(stride).collect()
            }
            _ => path::spread(self.finite_points(), 3.0),
        }
    }

    /// Staggered, so that lines which coincide, such as a measurement and its prediction, still
    /// show every shape.
    fn sparse_points(&self) -> Vec<Point> {
        let slot = self.series.group % 8 * 3;
        let offset = ((slot % 8) as f64 + 1.5) / 10.0;
        let fractions =
            (0..MARKERS_PER_LINE).map(|i| (i as f64 + offset) / MARKERS_PER_LINE as f64);
        let on_line = fractions.filter_map(|f| path::crossing(&self.runs, self.frame.across(f)));
        let mut points: Vec<_> = on_line.collect();
        if points.is_empty() {
            points.extend(self.runs.first().map(|run| run[run.len() / 2]));
        }
        points
    }

    fn finite_points(&self) -> impl Iterator<Item = Point> {
        self.points.iter().copied().filter(|&point| path::is_finite(point))
    }
}
