// L = ¼(x² − 1)²(1 + 0.6·tanh 2x).

fn landscape_slope(theta: vec4f, curvature: vec4f) -> vec4f {
    let well = theta * theta - 1.0;
    // Some drivers overflow in tanh of a large argument.
    let lean = tanh(clamp(2.0 * theta, vec4f(-10.0), vec4f(10.0)));
    return theta * well * (1.0 + 0.6 * lean) + 0.3 * well * well * (1.0 - lean * lean);
}
