//! Plotters' SVG backend, addressed in fractional pixels.

use plotters::coord::Shift;
use plotters::element::{DashedPathElement, Drawable, PointCollection};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::text::FONT_SIZE;

pub type Point = (f64, f64);

pub const WIDTH: f64 = 640.0;
pub const INK: RGBColor = RGBColor(40, 40, 40);
pub const GREY: RGBColor = RGBColor(130, 130, 130);

/// Plotters rounds to whole units, so a pixel is several of them and the viewBox scales back.
const UNITS_PER_PIXEL: f64 = 8.0;
/// The backend divides every font size by this.
const FONT_SHRINK: f64 = 1.24;

#[derive(Clone, Copy)]
pub struct Rect {
    pub left: f64,
    pub top: f64,
    pub right: f64,
    pub bottom: f64,
}

impl Rect {
    pub fn contains(&self, (x, y): Point) -> bool {
        (self.left..=self.right).contains(&x) && (self.top..=self.bottom).contains(&y)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        (self.left < other.right && other.left < self.right)
            && (self.top < other.bottom && other.top < self.bottom)
    }

    pub fn centre(&self) -> Point {
        (self.left.midpoint(self.right), self.top.midpoint(self.bottom))
    }
}

pub struct Canvas<'a>(DrawingArea<SVGBackend<'a>, Shift>);

impl Canvas<'_> {
    pub fn render(height: f64, paint: impl FnOnce(&Canvas)) -> String {
        let mut svg = String::new();
        let size = (units(WIDTH), units(height));
        {
            let canvas = Canvas(SVGBackend::with_string(&mut svg, size).into_drawing_area());
            canvas.fill(Rect { left: 0.0, top: 0.0, right: WIDTH, bottom: height }, WHITE);
            paint(&canvas);
        }
        // Plotters can set neither the displayed size nor the joins; mitres overshoot extremes.
        let drawn = format!(r#"width="{}" height="{}""#, size.0, size.1);
        let shown = format!(r#"width="{WIDTH}" height="{height}" stroke-linejoin="round""#);
        svg.replacen(&drawn, &shown, 1)
    }

    pub fn line(&self, points: &[Point], colour: impl Color, width: f64) {
        self.draw(PathElement::new(vertices(points), colour.stroke_width(units(width))));
    }

    pub fn dashes(&self, points: &[Point], colour: RGBColor, width: f64, (on, off): (f64, f64)) {
        let style = colour.stroke_width(units(width));
        self.draw(DashedPathElement::new(vertices(points), units(on), units(off), style));
    }

    pub fn polygon(&self, points: &[Point], colour: impl Color) {
        self.draw(Polygon::new(vertices(points), colour.filled()));
    }

    pub fn disc(&self, centre: Point, radius: f64, colour: impl Color) {
        self.draw(Circle::new(vertex(centre), units(radius), colour.filled()));
    }

    pub fn fill(&self, Rect { left, top, right, bottom }: Rect, colour: impl Color) {
        self.draw(Rectangle::new([vertex((left, top)), vertex((right, bottom))], colour.filled()));
    }

    pub fn text(&self, text: &str, at: Point, anchor: HPos) {
        self.draw(Text::new(text.to_owned(), vertex(at), text_style(anchor)));
    }

    pub fn upward_text(&self, text: &str, centre: Point) {
        let style = text_style(HPos::Center).transform(FontTransform::Rotate270);
        self.draw(Text::new(text.to_owned(), vertex(centre), style));
    }

    fn draw<E>(&self, element: E)
    where
        for<'e> &'e E: PointCollection<'e, (i32, i32)>,
        E: for<'b> Drawable<SVGBackend<'b>>,
    {
        self.0.draw(&element).expect("drawing into a string cannot fail");
    }
}

fn text_style(anchor: HPos) -> TextStyle<'static> {
    let font = ("sans-serif", FONT_SIZE * UNITS_PER_PIXEL * FONT_SHRINK).into_font();
    font.color(&INK).pos(Pos::new(anchor, VPos::Center))
}

fn units(pixels: f64) -> u32 {
    (pixels * UNITS_PER_PIXEL).round() as u32
}

fn vertex((x, y): Point) -> (i32, i32) {
    (units(x) as i32, units(y) as i32)
}

fn vertices(points: &[Point]) -> Vec<(i32, i32)> {
    let mut vertices: Vec<_> = points.iter().copied().map(vertex).collect();
    vertices.dedup();
    vertices
}
