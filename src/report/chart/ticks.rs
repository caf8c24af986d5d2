//! Round values along an axis, and their labels.

use super::description::Scale;
use super::range::Range;
use super::text;

pub struct Tick {
    /// How far along the axis, from 0 to 1.
    pub fraction: f64,
    pub label: String,
}

pub fn vertical(range: Range, scale: Scale) -> Vec<Tick> {
    at_most(8, range, scale)
}

/// As many ticks as have room for their labels side by side.
pub fn horizontal(range: Range, scale: Scale, pixels: f64) -> Vec<Tick> {
    let apart = |pair: &[Tick]| {
        let needed = text::width(&pair[0].label).midpoint(text::width(&pair[1].label)) + 12.0;
        (pair[1].fraction - pair[0].fraction) * pixels >= needed
    };
    let mut choices = (2..=8).rev().map(|count| at_most(count, range, scale));
    choices.find(|ticks| ticks.windows(2).all(apart)).unwrap_or_default()
}

fn at_most(count: usize, range: Range, scale: Scale) -> Vec<Tick> {
    let labelled = match scale {
        Scale::Linear => evenly_spaced(count, range),
        Scale::Log => logarithmic(count, range),
    };
    let tick = |(value, label)| Tick { fraction: range.fraction(scale.coordinate(value)), label };
    labelled.into_iter().map(tick).filter(|tick| (0.0..=1.0).contains(&tick.fraction)).collect()
}

/// Powers of ten; failing that 1, 2, 5; and within about a decade, even steps.
fn logarithmic(count: usize, range: Range) -> Vec<(f64, String)> {
    let (first, last) = (range.low.floor() as i32, range.high.ceil() as i32);
    let within = |value: &f64| (range.low..=range.high).contains(&value.log10());
    let multiples = |mantissas: &[f64], stride: i32| -> Vec<f64> {
        let exponents = (first.max(-323)..=last.min(308)).filter(|e| e % stride == 0);
        let powers = exponents.map(|e| 10f64.powf(e.into()));
        powers.flat_map(|power| mantissas.iter().map(move |m| m * power)).filter(within).collect()
    };
    let (decades, fine) = (multiples(&[1.0], 1), multiples(&[1.0, 2.0, 5.0], 1));
    if fine.len() < 3 {
        let [low, high] = [range.low, range.high].map(|c| 10f64.powf(c.clamp(-320.0, 308.25)));
        return evenly_spaced(count, Range { low, high });
    }
    let (values, plain) = if decades.len() < 3 && fine.len() <= count {
        (fine, -3..=4)
    } else {
        let strides = [1, 2, 3, 5, 10, 20, 50, 100, 200].into_iter();
        let mut choices = strides.map(|stride| multiples(&[1.0], stride));
        (choices.find(|values| values.len() <= count).unwrap_or_default(), -2..=2)
    };
    let label = |value| match exponent(value) {
        e if plain.contains(&e) => decimal(value, e),
        e => scientific(value, e),
    };
    values.into_iter().map(|value| (value, label(value))).collect()
}

fn evenly_spaced(count: usize, range: Range) -> Vec<(f64, String)> {
    let least = range.length() / count as f64;
    let power = 10f64.powf(least.log10().floor());
    let steps = [1.0, 2.0, 5.0, 10.0].map(|mantissa| mantissa * power);
    let Some(step) = steps.into_iter().find(|&step| step >= least && step > 0.0) else {
        return Vec::new();
    };
    let plain = (-3..=5).contains(&exponent(range.low.abs().max(range.high.abs())));
    let label = if plain { decimal } else { scientific };
    let multiples = (range.low / step).ceil() as i64..=(range.high / step).floor() as i64;
    let values = multiples.take(count + 1).map(|multiple| multiple as f64 * step);
    values.map(|v| (v, if v == 0.0 { "0".into() } else { label(v, exponent(step)) })).collect()
}

/// The nudge keeps 9.999…e-7 in the decade it was meant for.
fn exponent(value: f64) -> i32 {
    (value.abs().log10() + 1e-12).floor() as i32
}

/// Writes digits down to the place of 10^`last_place`.
fn decimal(value: f64, last_place: i32) -> String {
    format!("{value:.*}", (-last_place).max(0) as usize).replace('-', "−")
}

fn scientific(value: f64, last_place: i32) -> String {
    const RAISED: [char; 10] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];
    let exponent = exponent(value);
    let raise = |c: char| c.to_digit(10).map_or('⁻', |digit| RAISED[digit as usize]);
    let raised: String = exponent.to_string().chars().map(raise).collect();
    match decimal(value / 10f64.powf(exponent.into()), last_place - exponent).as_str() {
        "1" => format!("10{raised}"),
        mantissa => format!("{mantissa}×10{raised}"),
    }
}
