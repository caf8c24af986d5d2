// Gradients from a landscape: its true slope plus Gaussian noise of variance σ²/B.

const QUADRATIC = 0u;
const SADDLE = 1u;
const WELLS = 2u;

fn landscape_slope(theta: vec4f, curvature: vec4f) -> vec4f {
    if LANDSCAPE == SADDLE {
        // L = ½x² − ½y² + ¼y⁴, for two runs (x, y, x, y).
        let y = theta.yw;
        return vec4f(theta.xz, y * y * y - y).xzyw;
    }
    if LANDSCAPE == WELLS {
        // L = ¼(x² − 1)²(1 + 0.6·tanh 2x). Some drivers overflow in tanh of a large argument.
        let well = theta * theta - 1.0;
        let lean = tanh(clamp(2.0 * theta, vec4f(-10.0), vec4f(10.0)));
        return theta * well * (1.0 + 0.6 * lean) + 0.3 * well * well * (1.0 - lean * lean);
    }
    return curvature * theta;
}

// One draw stands for the whole batch, so a step costs the same at every B.
fn add_gradients(segment: Segment, taken: u32, begin: u32, end: u32) {
    let batch = f32(segment.batch);
    let spread = sqrt(batch);
    var tiles: array<mat4x4f, LANE_TILES>;
    for (var t = 0u; t < LANE_TILES; t++) {
        tiles[t] = normals(threefry_four(Words(quads_of(t), vec4u(segment.first_step + taken), vec4u(replica), vec4u()), order.key));
    }
    for (var q = 0u; q < LANE_QUADS; q++) {
        let kick = columns[q].scale * tiles[q / 4u][q % 4u];
        for (var k = 0u; k < RATES; k++) {
            var slope = landscape_slope(runs[k].delta[q], columns[q].curvature);
            if CENTRED { slope -= runs[k].centre[q]; }
            sums[k].gradient[q] = batch * slope + spread * kick;
            if NOISE {
                // B examples with this mean, each scattered as the one draw is.
                let gradient = sums[k].gradient[q] / batch;
                sums[k].squares += batch * gradient * gradient + (batch - 1.0) * kick * kick;
            }
        }
    }
}
