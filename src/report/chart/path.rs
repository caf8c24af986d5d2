//! Geometry of polylines and point sets, in pixels.

use std::collections::HashSet;

use super::canvas::{Point, Rect};

pub fn is_finite((x, y): Point) -> bool {
    x.is_finite() && y.is_finite()
}

/// The unbroken pieces of a line that lie inside `area`.
pub fn visible_runs(points: &[Point], area: Rect) -> Vec<Vec<Point>> {
    let mut runs = Vec::new();
    for unbroken in points.split(|&point| !is_finite(point)) {
        let line = cut_at_edges(&thin(unbroken), area);
        let inside = line.split(|&point| !area.contains(point)).filter(|run| !run.is_empty());
        runs.extend(inside.map(<[Point]>::to_vec));
    }
    runs
}

/// One side of a band, which follows the edge of `area` wherever it would leave.
pub fn band_side(points: &[Point], area: Rect) -> Vec<Point> {
    let line = cut_at_edges(&thin(points), area);
    line.into_iter().map(|(x, y)| (x, y.clamp(area.top, area.bottom))).collect()
}

/// Where the line first passes `x`.
pub fn crossing(runs: &[Vec<Point>], x: f64) -> Option<Point> {
    let mut segments = runs.iter().flat_map(|run| run.windows(2)).map(|pair| (pair[0], pair[1]));
    let (a, b) = segments.find(|(a, b)| (a.0 < x) != (b.0 < x))?;
    Some((x, a.1 + (b.1 - a.1) * (x - a.0) / (b.0 - a.0)))
}

/// Keeps one point in each square of side `spacing`.
pub fn spread(points: impl IntoIterator<Item = Point>, spacing: f64) -> Vec<Point> {
    let mut taken = HashSet::new();
    let square = |(x, y): Point| ((x / spacing) as i32, (y / spacing) as i32);
    points.into_iter().filter(|&point| taken.insert(square(point))).collect()
}

/// Keeps the first, lowest, highest and last point of each visit to a pixel column.
fn thin(points: &[Point]) -> Vec<Point> {
    let mut kept = Vec::new();
    for column in points.chunk_by(|a, b| a.0.floor() == b.0.floor()) {
        let by_height = |&i: &usize, &j: &usize| column[i].1.total_cmp(&column[j].1);
        let extremes = [(0..column.len()).min_by(by_height), (0..column.len()).max_by(by_height)];
        let mut indices = [0, extremes[0].unwrap_or(0), extremes[1].unwrap_or(0), column.len() - 1];
        indices.sort_unstable();
        kept.extend(indices.map(|index| column[index]));
    }
    kept.dedup();
    kept
}

/// Adds a vertex wherever the line crosses the top or bottom. The x range holds every point.
fn cut_at_edges(points: &[Point], area: Rect) -> Vec<Point> {
    let mut cut = Vec::from_iter(points.first().copied());
    for (&a, &b) in points.iter().zip(points.iter().skip(1)) {
        let edges = if a.1 < b.1 { [area.top, area.bottom] } else { [area.bottom, area.top] };
        let crossed = edges.into_iter().filter(|&y| a.1.min(b.1) < y && y < a.1.max(b.1));
        cut.extend(crossed.map(|y| (a.0 + (b.0 - a.0) * (y - a.1) / (b.1 - a.1), y)));
        cut.push(b);
    }
    cut
}
