// Gradients from rows. A row is DIM features and then one number for the label, and a source's
// `row_tile` gives four quads, of any rows.

// A lane's share of a row, with what `loss_slope` needs to know of its target.
struct Example {
    x: array<vec4f, LANE_QUADS>,
    offset: f32,
    label: f32,
}

fn fetch(row: u32, label_number: f32) -> Example {
    var tiles: array<mat4x4f, LANE_TILES>;
    for (var t = 0u; t < LANE_TILES; t++) {
        tiles[t] = row_tile(vec4u(row), min(quads_of(t), vec4u(DIM / 4u)));
    }
    var x: array<vec4f, LANE_QUADS>;
    var signal = vec4f();
    for (var q = 0u; q < LANE_QUADS; q++) {
        x[q] = tiles[q / 4u][q % 4u];
        // Stored rows have no scale but the zeros that hide what follows their features.
        if GENERATED || 4u * (q + 1u) * FEATURE_LANES > DIM { x[q] *= columns[q].scale; }
        signal += x[q];
    }
    let offset = order.offset_scale * label_number;
    if LOGISTIC && GENERATED {
        // θ_ref is the θ* = (1, …, 1) that labels the rows.
        let margin = lane_sum(vec4f(total(signal)), 1u, 1u, FEATURE_LANES).x;
        return Example(x, margin, select(-1.0, 1.0, margin > offset));
    }
    // Stored rows carry their label as their sign.
    return Example(x, offset, 1.0);
}

fn add_example(example: Example, weight: f32) {
    var x = example.x;
    var slopes: array<f32, RATES>;
    for (var k = 0u; k < RATES; k++) {
        var products = vec4f();
        for (var q = 0u; q < LANE_QUADS; q++) {
            products += x[q] * runs[k].delta[q];
        }
        let margin = lane_sum(vec4f(total(products)), 1u, 1u, FEATURE_LANES).x;
        slopes[k] = weight * loss_slope(margin, example.offset, example.label);
    }
    for (var k = 0u; k < RATES; k++) {
        for (var q = 0u; q < LANE_QUADS; q++) {
            var gradient = slopes[k] * x[q];
            if CENTRED { gradient -= weight * runs[k].centre[q]; }
            sums[k].gradient[q] += gradient;
            if NOISE { sums[k].squares += gradient * gradient; }
        }
    }
}
