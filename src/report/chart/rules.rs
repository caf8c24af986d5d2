//! Labelled vertical and horizontal lines.

use super::canvas::{Alignment, Canvas, GREY, Point, Rect, WHITE};
use super::frame::Frame;
use super::text::{self, LINE_HEIGHT};

const GAP: f64 = 5.0;

/// Draws every rule, with its label wherever it hides the least `ink`.
pub fn draw(canvas: &mut Canvas, frame: &Frame, ink: &[Point]) {
    let Rect { left, top, right, bottom } = frame.area;
    let x_rules = frame.chart.x_rules.iter().map(|rule| {
        let x = frame.place((rule.value, 1.0)).0;
        (rule, Rect { left: x, right: x, top, bottom })
    });
    let y_rules = frame.chart.y_rules.iter().map(|rule| {
        let y = frame.place((1.0, rule.value)).1;
        (rule, Rect { top: y, bottom: y, left, right })
    });
    let rules = x_rules.chain(y_rules).filter(|(_, line)| frame.area.contains(line.centre()));
    let rules: Vec<_> = rules.collect();
    for (_, line) in &rules {
        canvas.line(&[(line.left, line.top), (line.right, line.bottom)], GREY, 1.25);
    }

    let mut taken: Vec<Rect> = Vec::new();
    for (rule, line) in rules.iter().filter(|(rule, _)| !rule.label.is_empty()) {
        let label = text::fit(&rule.label, (right - left) / 2.0 - GAP);
        // In order of harm: leaving the plot, hiding a label, hiding data, crossing a rule.
        let harm = |spot: &Rect| {
            let corners = [(spot.left, spot.top), (spot.right, spot.bottom)];
            (
                corners.into_iter().any(|corner| !frame.area.contains(corner)),
                taken.iter().any(|other| other.overlaps(spot)),
                ink.iter().filter(|&&point| spot.contains(point)).count(),
                rules.iter().filter(|(_, other)| other.overlaps(spot)).count(),
            )
        };
        let Some(spot) = spots(*line, text::width(&label)).into_iter().min_by_key(harm) else {
            continue;
        };
        canvas.fill(spot, WHITE.translucent(0.75));
        // The width is only an estimate, so anchor the end that touches the rule or the edge.
        let hugs_left = (spot.left - line.left).abs() <= 2.0 * GAP;
        let (x, anchor) =
            if hugs_left { (spot.left, Alignment::Start) } else { (spot.right, Alignment::End) };
        canvas.text(&label, (x, spot.centre().1), anchor);
        taken.push(spot);
    }
}

/// Places beside a line for a label of this width, best first.
fn spots(line: Rect, width: f64) -> Vec<Rect> {
    let spot = |left, top| Rect { left, top, right: left + width, bottom: top + LINE_HEIGHT };
    if line.left == line.right {
        let rows = (0..13).map(|row| line.top + f64::from(row) * LINE_HEIGHT);
        rows.flat_map(|top| [spot(line.left + GAP, top), spot(line.left - GAP - width, top)])
            .collect()
    } else {
        let lefts = [line.right - GAP - width, line.left + GAP, line.centre().0 - width / 2.0];
        let tops = [line.top - LINE_HEIGHT - 1.0, line.top + 1.0];
        lefts.into_iter().flat_map(|left| tops.map(|top| spot(left, top))).collect()
    }
}
