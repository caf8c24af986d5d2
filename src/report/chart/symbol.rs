//! Marker shapes, and the look of each group.

use std::f64::consts::TAU;

use super::canvas::{Canvas, Colour, Point, WHITE};

#[derive(Clone, Copy, PartialEq)]
pub enum Symbol {
    /// Filled, and named by its corners and the turn from "up" to the first of them.
    Solid(u8, f64),
    Hollow(u8, f64),
    /// Strokes from the centre, named likewise.
    Spokes(u8, f64),
    Disc,
    Speck,
    /// A slashed ring.
    Zero,
    /// An arrow pointing up (1) or down (−1).
    Arrow(f64),
}

pub const UPPER_BOUND: Symbol = Symbol::Solid(3, 0.5);
pub const EVENT: Symbol = Symbol::Hollow(4, 0.0);

/// Okabe and Ito's colour-blind-safe palette, with indigo for its yellow, which is faint on white.
const GROUPS: [(Colour, Symbol); 8] = [
    (Colour::rgb(0, 114, 178), Symbol::Disc),
    (Colour::rgb(213, 94, 0), Symbol::Solid(4, 0.125)),
    (Colour::rgb(0, 158, 115), Symbol::Solid(3, 0.0)),
    (Colour::rgb(204, 121, 167), Symbol::Spokes(4, 0.125)),
    (Colour::rgb(230, 159, 0), Symbol::Spokes(4, 0.0)),
    (Colour::rgb(86, 180, 233), Symbol::Solid(3, 0.25)),
    (Colour::rgb(51, 34, 136), Symbol::Spokes(6, 0.0)),
    (Colour::rgb(0, 0, 0), Symbol::Solid(3, 0.75)),
];

pub fn of_group(index: usize) -> (Colour, Symbol) {
    GROUPS[index % GROUPS.len()]
}

impl Symbol {
    pub fn draw(self, canvas: &mut Canvas, centre: Point, colour: Colour) {
        let (x, y) = centre;
        let stroke = |canvas: &mut Canvas, points: &[Point]| canvas.line(points, colour, 1.75);
        match self {
            Self::Solid(corners, turn) => canvas.polygon(&outline(centre, corners, turn), colour),
            Self::Hollow(corners, turn) => {
                let outline = outline(centre, corners, turn);
                canvas.polygon(&outline, WHITE);
                // Going on past the start closes the last corner with a join.
                stroke(canvas, &[&outline[..], &outline[..2]].concat());
            }
            Self::Spokes(corners, turn) => {
                let tips = outline(centre, corners, turn).into_iter();
                stroke(canvas, &tips.flat_map(|tip| [centre, tip]).collect::<Vec<_>>());
            }
            Self::Disc => canvas.disc(centre, 4.25, colour),
            Self::Speck => canvas.disc(centre, 1.75, colour),
            Self::Zero => {
                Self::Hollow(16, 0.0).draw(canvas, centre, colour);
                stroke(canvas, &[(x - 5.5, y + 5.5), (x + 5.5, y - 5.5)]);
            }
            Self::Arrow(up) => {
                let tip = (x, y - 7.0 * up);
                stroke(
                    canvas,
                    &[(x - 5.0, y - up), tip, (x, y + 7.0 * up), tip, (x + 5.0, y - up)],
                );
            }
        }
    }
}

fn outline((x, y): Point, corners: u8, turn: f64) -> Vec<Point> {
    // Fewer corners need a larger radius to look as heavy.
    let radius = 4.0 + 7.5 / f64::from(corners);
    let angles = (0..corners).map(|i| TAU * (turn + f64::from(i) / f64::from(corners)));
    angles.map(|angle| (x + radius * angle.sin(), y - radius * angle.cos())).collect()
}
