//! Which part of each axis is shown. A *coordinate* is a value after its axis's scale.

use super::{Chart, Rule, Scale, Series, heat};

/// Larger values on a linear axis count as infinite, so that range arithmetic cannot overflow.
const LARGEST_LINEAR: f64 = 1e300;

impl Scale {
    /// Infinite for a value that no range can hold, and NaN only for NaN.
    pub(super) fn coordinate(self, value: f64) -> f64 {
        match self {
            Self::Log if value <= 0.0 => f64::NEG_INFINITY,
            Self::Log => value.log10(),
            Self::Linear if value.abs() > LARGEST_LINEAR => value * f64::INFINITY,
            Self::Linear => value,
        }
    }
}

/// An interval of coordinates.
#[derive(Clone, Copy)]
pub struct Range {
    pub low: f64,
    pub high: f64,
}

impl Range {
    /// The smallest range that holds the finite coordinates, if there are any.
    pub fn of(coordinates: impl IntoIterator<Item = f64>) -> Option<Self> {
        let finite = coordinates.into_iter().filter(|c| c.is_finite());
        let points = finite.map(|c| Self { low: c, high: c });
        points.reduce(|a, b| Self { low: a.low.min(b.low), high: a.high.max(b.high) })
    }

    pub fn length(self) -> f64 {
        self.high - self.low
    }

    pub fn fraction(self, coordinate: f64) -> f64 {
        (coordinate - self.low) / self.length()
    }

    pub fn widened(self, margin: f64) -> Self {
        Self { low: self.low - margin, high: self.high + margin }
    }

    /// Opens up a range too narrow for its ticks to have different labels.
    pub fn opened(self, scale: Scale) -> Self {
        let size = self.low.abs().max(self.high.abs());
        match scale {
            Scale::Log if self.length() < 1e-7 => self.widened(0.5),
            Scale::Linear if size < 1.0 / LARGEST_LINEAR => self.widened(1.0),
            Scale::Linear if self.length() < 1e-7 * size => self.widened(0.5 * size),
            _ => self,
        }
    }

    fn ends(self) -> [f64; 2] {
        [self.low, self.high]
    }

    fn intersection(self, other: Self) -> Option<Self> {
        let (low, high) = (self.low.max(other.low), self.high.min(other.high));
        (low <= high).then_some(Self { low, high })
    }
}

pub fn horizontal(chart: &Chart, tiles: &[heat::Tile]) -> Range {
    let scale = chart.x.scale;
    let points = chart.series.iter().flat_map(|s| &s.points).map(|point| point.0);
    let bounds = chart.series.iter().flat_map(|s| &s.bounds).map(|bound| bound.0);
    let values = points.chain(bounds).map(|x| scale.coordinate(x));
    let cells = tiles.iter().flat_map(|tile| tile.x.ends());
    padded(Range::of(values.chain(cells).chain(levels(&chart.x_rules, scale))), scale, 0.03)
}

/// Holds every measurement. References and intervals widen it only so far, lest they squash those.
pub fn vertical(chart: &Chart, tiles: &[heat::Tile]) -> Range {
    let scale = chart.y.scale;
    let placed = |x: f64| chart.x.scale.coordinate(x).is_finite();
    let points = |series: &Series| {
        Range::of(series.points.iter().filter(|p| placed(p.0)).map(|p| scale.coordinate(p.1)))
    };
    let bounds = |series: &Series| {
        let ends = series.bounds.iter().filter(|b| placed(b.0)).flat_map(|b| [b.1, b.2]);
        Range::of(ends.map(|y| scale.coordinate(y)))
    };
    let measured = chart.series.iter().filter(|s| !s.mark.is_reference()).filter_map(points);
    let measured = Range::of(measured.chain(tiles.iter().map(|t| t.y)).flat_map(Range::ends));
    let limit = measured.map(|range| match scale {
        // A heat map should fill its plot.
        Scale::Log => range.widened(if tiles.is_empty() { 2.0 } else { 0.5 }),
        Scale::Linear => range.opened(scale).widened(0.5 * range.length()),
    });
    let wanted = chart.series.iter().flat_map(|series| [points(series), bounds(series)]).flatten();
    let granted = wanted.filter_map(|range| limit.map_or(Some(range), |l| l.intersection(range)));
    let ends = granted.chain(measured).flat_map(Range::ends);
    padded(Range::of(ends.chain(levels(&chart.y_rules, scale))), scale, 0.06)
}

fn levels(rules: &[Rule], scale: Scale) -> impl Iterator<Item = f64> {
    rules.iter().map(move |rule| scale.coordinate(rule.value))
}

/// The padding keeps real values clear of the edges, where out-of-range markers sit.
fn padded(range: Option<Range>, scale: Scale, share: f64) -> Range {
    let range = range.unwrap_or(Range { low: 0.0, high: 1.0 }).opened(scale);
    range.widened(share * range.length())
}
