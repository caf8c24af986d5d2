// ℓ = ln(1 + exp(−label·z)) of z = margin + offset, where `margin` is x·δ, `offset` is x·θ_ref and
// `label` is ±1. exp never sees an argument at which it could overflow.

fn loss_value(margin: f32, offset: f32, label: f32) -> f32 {
    let agreement = label * (margin + offset);
    return max(-agreement, 0.0) + ln_1p(exp(-abs(agreement)));
}

fn loss_slope(margin: f32, offset: f32, label: f32) -> f32 {
    let agreement = label * (margin + offset);
    let odds = exp(-abs(agreement));
    return -label * select(1.0, odds, agreement > 0.0) / (1.0 + odds);
}

fn loss_curvature(offset: f32) -> f32 {
    let p = unlikelier(offset);
    return p * (1.0 - p);
}

// ℓ(offset + margin) − ℓ(offset) − ℓ′(offset)·margin, to the relative precision of f32 however small
// it is. With p the unlikelier label's probability and t the margin towards that label, it is
// ln(1 − p + p·eᵗ) − pt, whose series has the cumulants of a coin that shows heads with chance p.
fn loss_above_tangent(margin: f32, offset: f32) -> f32 {
    let p = unlikelier(offset);
    let t = select(margin, -margin, offset > 0.0);
    let v = p * (1.0 - p);
    let skew = v * (1.0 - 2.0 * p);
    let series = t * t * (v / 2.0 + t * (skew / 6.0 + t * (v * (1.0 - 6.0 * v) / 24.0
        + t * (skew * (1.0 - 12.0 * v) / 120.0 + t * (v * (1.0 + v * (120.0 * v - 30.0)) / 720.0)))));
    // p·eᵗ is taken in one piece, since either factor alone may leave the range of floats. Past e³⁰
    // the logarithm is a straight line.
    let z = t - abs(offset);
    let whole = ln_1p((1.0 - p) * exp(min(z, 30.0)) - p) + max(z - 30.0, 0.0) - p * t;
    return select(whole, series, abs(t) < 0.3);
}

fn unlikelier(z: f32) -> f32 {
    let odds = exp(-abs(z));
    return odds / (1.0 + odds);
}

// ln(1 + u). Near u = 0, where `log` promises no relative precision, it is 2·artanh(u/(2 + u)).
fn ln_1p(u: f32) -> f32 {
    let s = u / (2.0 + u);
    let s2 = s * s;
    let series = s * (2.0 + s2 * (2.0 / 3.0 + s2 * (2.0 / 5.0 + s2 * (2.0 / 7.0 + s2 * (2.0 / 9.0)))));
    return select(log(1.0 + u), series, abs(s) < 0.2);
}
