//! The colour, stroke and marker of a series.

use super::canvas::{Canvas, Colour, Point};
use super::description::{Chart, Mark, Series};
use super::symbol::{self, Symbol};

/// How a series looks, in the plot and in the legend.
#[derive(Clone, Copy, PartialEq)]
pub struct Pen {
    mark: Mark,
    pub colour: Colour,
    pub symbol: Option<Symbol>,
}

impl Pen {
    pub fn new(series: &Series, chart: &Chart) -> Self {
        let Series { mark, group, .. } = *series;
        let (colour, shape) = symbol::of_group(group);
        let has_rival = chart.series.iter().any(|other| other.mark == mark && other.group != group);
        let symbol = match mark {
            Mark::Line => (group > 0 || has_rival).then_some(shape),
            // Only what is measured has markers.
            Mark::Dashed | Mark::Dotted => None,
            Mark::Dots | Mark::LineDots => Some(shape),
            Mark::Cloud => Some(Symbol::Speck),
            Mark::UpperBound => Some(symbol::UPPER_BOUND),
            Mark::Event => Some(symbol::EVENT),
        };
        // A darker prediction still shows when it lies exactly on its measurement.
        Self { mark, colour: if mark.is_reference() { colour.darker() } else { colour }, symbol }
    }

    pub fn draw_sample(self, canvas: &mut Canvas, (x, y): Point) {
        self.stroke(canvas, &[(x - 16.0, y), (x + 16.0, y)]);
        self.stamp(canvas, (x, y));
    }

    pub fn stroke(self, canvas: &mut Canvas, run: &[Point]) {
        match self.mark {
            Mark::Line | Mark::LineDots => canvas.line(run, self.colour, 2.0),
            Mark::Dashed => canvas.dashes(run, self.colour, 1.75, (7.5, 4.5)),
            Mark::Dotted => canvas.dashes(run, self.colour, 1.75, (2.0, 3.5)),
            _ => {}
        }
    }

    pub fn stamp(self, canvas: &mut Canvas, at: Point) {
        match self.symbol {
            Some(Symbol::Speck) => canvas.disc(at, 1.75, self.colour.translucent(0.45)),
            Some(symbol) => symbol.draw(canvas, at, self.colour),
            None => {}
        }
    }
}
