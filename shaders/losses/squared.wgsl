// ℓ = ½r² of the residual r = margin + offset, where `margin` is x·δ and `offset` is x·θ_ref − y.

fn loss_value(margin: f32, offset: f32, label: f32) -> f32 {
    return 0.5 * (margin + offset) * (margin + offset);
}

fn loss_slope(margin: f32, offset: f32, label: f32) -> f32 {
    return margin + offset;
}

fn loss_curvature(offset: f32) -> f32 {
    return 1.0;
}

fn loss_above_tangent(margin: f32, offset: f32) -> f32 {
    return 0.5 * margin * margin;
}
