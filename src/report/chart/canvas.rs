//! Shapes and text as SVG, addressed in fractional pixels.

use std::fmt::{self, Display, Write};

use itertools::Itertools;

use super::text::FONT_SIZE;

pub type Point = (f64, f64);

pub const WIDTH: f64 = 640.0;
pub const INK: Colour = Colour::rgb(40, 40, 40);
pub const GREY: Colour = Colour::rgb(130, 130, 130);
pub const WHITE: Colour = Colour::rgb(255, 255, 255);

/// Whole numbers are short and quick to write, so a pixel is several units of the viewBox.
const UNITS_PER_PIXEL: f64 = 8.0;

#[derive(Clone, Copy, PartialEq)]
pub struct Colour {
    rgb: [u8; 3],
    opacity: f64,
}

impl Colour {
    pub const fn rgb(red: u8, green: u8, blue: u8) -> Self {
        Self { rgb: [red, green, blue], opacity: 1.0 }
    }

    pub fn translucent(self, opacity: f64) -> Self {
        Self { opacity, ..self }
    }

    pub fn darker(self) -> Self {
        Self { rgb: self.rgb.map(|channel| channel / 2), ..self }
    }

    /// The attributes that give this colour to an element's `fill` or `stroke`.
    fn paint(self, part: &str) -> impl Display {
        let Self { rgb: [red, green, blue], opacity } = self;
        fmt::from_fn(move |f| {
            write!(f, r##"{part}="#{red:02x}{green:02x}{blue:02x}""##)?;
            if opacity < 1.0 { write!(f, r#" opacity="{opacity}""#) } else { Ok(()) }
        })
    }
}

/// The part of a text that stands at its point.
#[derive(Clone, Copy)]
pub enum Alignment {
    Start,
    Middle,
    End,
}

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

pub struct Canvas {
    svg: String,
}

impl Canvas {
    pub fn render(height: f64, paint: impl FnOnce(&mut Self)) -> String {
        let mut canvas = Self { svg: String::new() };
        let (right, bottom) = vertex((WIDTH, height));
        let (font_size, ink) = (units(FONT_SIZE), INK.paint("fill"));
        // Joins are round because a mitre overshoots a line's extremes.
        canvas.add(format_args!(
            "<svg width=\"{WIDTH}\" height=\"{height}\" viewBox=\"0 0 {right} {bottom}\" \
             xmlns=\"http://www.w3.org/2000/svg\" stroke-linejoin=\"round\" \
             font-family=\"sans-serif\" font-size=\"{font_size}\" {ink}>"
        ));
        canvas.fill(Rect { left: 0.0, top: 0.0, right: WIDTH, bottom: height }, WHITE);
        paint(&mut canvas);
        canvas.svg + "</svg>\n"
    }

    pub fn line(&mut self, points: &[Point], colour: Colour, width: f64) {
        self.polyline(points, colour, width, "");
    }

    pub fn dashes(&mut self, points: &[Point], colour: Colour, width: f64, (on, off): (f64, f64)) {
        let pattern = format!(r#" stroke-dasharray="{} {}""#, units(on), units(off));
        self.polyline(points, colour, width, &pattern);
    }

    pub fn polygon(&mut self, points: &[Point], colour: Colour) {
        let (fill, points) = (colour.paint("fill"), vertices(points));
        self.add(format_args!(r#"<polygon {fill} points="{points}"/>"#));
    }

    pub fn disc(&mut self, centre: Point, radius: f64, colour: Colour) {
        let ((x, y), radius, fill) = (vertex(centre), units(radius), colour.paint("fill"));
        self.add(format_args!(r#"<circle cx="{x}" cy="{y}" r="{radius}" {fill}/>"#));
    }

    pub fn fill(&mut self, Rect { left, top, right, bottom }: Rect, colour: Colour) {
        // Rounding the corners, and not the size, leaves no gap between neighbours.
        let ((x, y), (right, bottom)) = (vertex((left, top)), vertex((right, bottom)));
        let (width, height) = (right.saturating_sub(x), bottom.saturating_sub(y));
        let fill = colour.paint("fill");
        self.add(format_args!(
            r#"<rect x="{x}" y="{y}" width="{width}" height="{height}" {fill}/>"#
        ));
    }

    pub fn text(&mut self, text: &str, at: Point, anchor: Alignment) {
        self.label(text, at, anchor, "");
    }

    pub fn upward_text(&mut self, text: &str, centre: Point) {
        let (x, y) = vertex(centre);
        self.label(
            text,
            centre,
            Alignment::Middle,
            &format!(r#" transform="rotate(270 {x} {y})""#),
        );
    }

    fn polyline(&mut self, points: &[Point], colour: Colour, width: f64, extra: &str) {
        let (stroke, width, points) = (colour.paint("stroke"), units(width), vertices(points));
        self.add(format_args!(
            r#"<polyline fill="none" {stroke} stroke-width="{width}"{extra} points="{points}"/>"#
        ));
    }

    fn label(&mut self, text: &str, at: Point, anchor: Alignment, extra: &str) {
        let anchor = match anchor {
            Alignment::Start => "start",
            Alignment::Middle => "middle",
            Alignment::End => "end",
        };
        let (x, y) = vertex(at);
        // Labels may be a user's, and the page embeds the SVG as it is.
        let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        // Moving the baseline down by half the height of an x centres the text on its point.
        self.add(format_args!(
            r#"<text x="{x}" y="{y}" dy="0.5ex" text-anchor="{anchor}"{extra}>{text}</text>"#
        ));
    }

    fn add(&mut self, element: fmt::Arguments) {
        writeln!(self.svg, "{element}").expect("writing to a string cannot fail");
    }
}

/// The cast saturates and turns NaN into 0, so the SVG only ever holds valid numbers.
fn units(pixels: f64) -> u32 {
    (pixels * UNITS_PER_PIXEL).round() as u32
}

fn vertex((x, y): Point) -> (u32, u32) {
    (units(x), units(y))
}

fn vertices(points: &[Point]) -> impl Display {
    let distinct = points.iter().copied().map(vertex).dedup();
    distinct.format_with(" ", |(x, y), write| write(&format_args!("{x},{y}")))
}
