//! Intervals along an axis. A *coordinate* is a value after its axis's scale.

use super::description::Scale;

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

    pub fn ends(self) -> [f64; 2] {
        [self.low, self.high]
    }

    pub fn intersection(self, other: Self) -> Option<Self> {
        let (low, high) = (self.low.max(other.low), self.high.min(other.high));
        (low <= high).then_some(Self { low, high })
    }
}
