// A loss enters only through its slope r in the margin x·θ: the example's gradient is r·x.

// `margin` is x·δ. For squared loss `offset` is x·θ_ref − y, and for logistic loss x·θ_ref;
// `label` is then ±1.
fn loss_slope(margin: f32, offset: f32, label: f32) -> f32 {
    if !LOGISTIC {
        return margin + offset;
    }
    let agreement = label * (margin + offset);
    // exp never sees a positive argument, so it cannot overflow.
    let odds = exp(-abs(agreement));
    return -label * select(1.0, odds, agreement > 0.0) / (1.0 + odds);
}
