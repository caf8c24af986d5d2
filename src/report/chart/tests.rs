use super::canvas::Rect;
use super::description::Scale;
use super::frame::Frame;
use super::range::Range;
use super::*;

const AREA: Rect = Rect { left: 0.0, top: 0.0, right: 100.0, bottom: 100.0 };
const MARKS: [Mark; 8] = {
    use Mark::*;
    [Line, Dots, LineDots, Dashed, Dotted, Cloud, UpperBound, Event]
};

fn log_chart() -> Chart {
    Chart::new(Axis::log("x"), Axis::log("y"))
}

fn tick_labels(scale: Scale, low: f64, high: f64) -> String {
    let range = Range { low: scale.coordinate(low), high: scale.coordinate(high) };
    let labels: Vec<_> = ticks::vertical(range, scale).into_iter().map(|t| t.label).collect();
    labels.join(" ")
}

#[test]
fn ticks_are_round_at_every_span() {
    assert_eq!(tick_labels(Scale::Log, 0.9, 2e4), "1 10 100 10³ 10⁴");
    assert_eq!(tick_labels(Scale::Log, 9e-41, 1e15), "10⁻⁴⁰ 10⁻³⁰ 10⁻²⁰ 10⁻¹⁰ 1 10¹⁰");
    assert_eq!(tick_labels(Scale::Log, 1.5e-6, 1.5e-5), "2×10⁻⁶ 5×10⁻⁶ 10⁻⁵");
    assert_eq!(tick_labels(Scale::Log, 0.295, 0.345), "0.30 0.31 0.32 0.33 0.34");
    assert_eq!(tick_labels(Scale::Linear, -1.1, 1.1), "−1.0 −0.5 0 0.5 1.0");
}

#[test]
fn values_with_no_place_on_the_axis_are_explained() {
    let svg = |y| log_chart().with(Series::new("a", Mark::Line, [(1.0, 1.0), (2.0, y)])).svg();
    assert!(svg(0.0).contains("zero or below") && svg(-1.0).contains("zero or below"));
    assert!(svg(f64::INFINITY).contains("off scale"));
    for ordinary in [svg(1e-40), svg(f64::NAN)] {
        assert!(!ordinary.contains("zero or below") && !ordinary.contains("off scale"));
    }
}

#[test]
fn a_series_with_nothing_to_draw_is_not_in_the_legend() {
    let series = Series::new("absent", Mark::Dots, [(0.0, 1.0), (1.0, f64::NAN)]);
    assert!(!log_chart().with(series).svg().contains("absent"));
}

#[test]
fn a_prediction_widens_the_range_by_two_decades_at_most() {
    let chart = log_chart()
        .with(Series::new("", Mark::Dots, [(1.0, 1.0), (2.0, 10.0)]))
        .with(Series::new("", Mark::Dashed, [(1.0, 1.0), (2.0, 1e-30)]))
        .with(Series::new("floor", Mark::Dotted, [(1.0, 1e9), (2.0, 1e9)]));
    let frame = Frame::new(&chart, &[]);
    let shown = |y| frame.area.contains(frame.place((1.0, y)));
    assert!(shown(0.01) && !shown(0.001) && !shown(100.0));
    assert!(chart.svg().contains("floor (off scale)"));
}

#[test]
fn lines_break_at_nan_and_are_cut_at_the_edge() {
    let line = [(0.0, 50.0), (20.0, 150.0), (40.0, 50.0), (50.0, f64::NAN), (60.0, 50.0)];
    let runs =
        [vec![(0.0, 50.0), (10.0, 100.0)], vec![(30.0, 100.0), (40.0, 50.0)], vec![(60.0, 50.0)]];
    assert_eq!(path::visible_runs(&line, AREA), runs);
}

#[test]
fn long_lines_are_thinned_but_keep_their_spikes() {
    let noise = |i: i32| if i == 54_321 { 99.0 } else { 50.0 + f64::from(i).sin() };
    let line: Vec<_> = (0..100_000).map(|i| (f64::from(i) / 1000.0, noise(i))).collect();
    assert!(path::visible_runs(&line, AREA)[0].contains(&(54.321, 99.0)));
    assert!(log_chart().with(Series::new("", Mark::Line, line)).svg().len() < 40_000);
}

#[test]
fn cells_reach_half_way_but_no_further_than_a_factor_of_one_and_a_half() {
    let cells = [100.0, 1.0, 1.44].map(|y| HeatCell { x: 1.0, y, value: CellValue::Diverged });
    let tiles = tile::tiles(&log_chart().heat("", cells.to_vec()));
    assert!((10f64.powf(tiles[1].y.low) - 1.2).abs() < 1e-9);
    assert!((10f64.powf(tiles[1].y.high) - 1.44 * 1.5).abs() < 1e-9);
}

#[test]
fn an_equal_aspect_keeps_squares_square() {
    let chart = Chart::new(Axis::linear(""), Axis::linear("")).equal_aspect();
    let chart = chart.with(Series::new("", Mark::Cloud, [(0.0, 0.0), (30.0, 1.0)]));
    let frame = Frame::new(&chart, &[]);
    let (origin, corner) = (frame.place((0.0, 0.0)), frame.place((1.0, 1.0)));
    assert!(((corner.0 - origin.0) - (origin.1 - corner.1)).abs() < 1e-9);
}

#[test]
fn labels_stay_text_and_long_ones_keep_both_ends() {
    let label = format!("<b>&\0\u{1b}\u{ffff}{}end", "é".repeat(5000));
    let chart = Chart::new(Axis::log(&label), Axis::log(&label)).rule_x(1.0, &label);
    let svg = chart.with(Series::new(&label, Mark::Dots, [(1.0, 1.0)])).svg();
    assert_eq!(svg.matches("&lt;b&gt;&amp;").count(), 4);
    assert_eq!(svg.matches("éend").count(), 4);
    assert!(!svg.contains(['\0', '\u{1b}', '\u{ffff}']) && svg.matches('é').count() < 250);
}

#[test]
fn extreme_values_give_a_small_finite_drawing() {
    let values =
        [0.0, 5e-324, 1e-300, 1.0, 1.0 + 1e-15, 1e300, f64::MAX, -1e308, f64::INFINITY, f64::NAN];
    for axis in [Axis::linear(""), Axis::log("")] {
        let empty = Chart::new(axis.clone(), axis);
        assert!(empty.svg().starts_with(r#"<svg width="640" height="400""#));
        for (a, b) in values.into_iter().flat_map(|a| values.map(|b| (a, b))) {
            let series = |mark| Series::new("s", mark, [(a, a), (b, b)]).interval([(a, a, b); 2]);
            let cells = vec![HeatCell { x: a, y: b, value: CellValue::Value(b) }];
            let plain = empty.clone().with_all(MARKS.map(series));
            for chart in [plain.clone().rule_y(a, "r").heat("h", cells).equal_aspect(), plain] {
                let svg = chart.svg();
                assert!(!svg.contains("NaN") && !svg.contains("inf"), "{a} {b}");
                assert!(svg.len() < 100_000, "{a} {b}");
            }
        }
    }
}
