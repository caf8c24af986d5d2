// L = ½Σλθ².

fn landscape_slope(theta: vec4f, curvature: vec4f) -> vec4f {
    return curvature * theta;
}
