// L = ½x² − ½y² + ¼y⁴, for two runs (x, y, x, y).

fn landscape_slope(theta: vec4f, curvature: vec4f) -> vec4f {
    let y = theta.yw;
    return vec4f(theta.xz, y * y * y - y).xzyw;
}
