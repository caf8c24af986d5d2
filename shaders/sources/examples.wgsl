// Gradients from rows. A row source gives `row_quad`: DIM features, then one number for the label.

// Feature lanes in one subgroup each draw a different example's row and label, then pass them round.
const DRAWERS = min(FEATURE_LANES, SUBGROUP);

fn add_example(row: u32, label_number: f32, weight: f32) {
    var x: array<vec4f, LANE_QUADS>;
    var signal = vec4f();
    for (var q = 0u; q < LANE_QUADS; q++) {
        x[q] = columns[q].scale * row_quad(row, min(quad_of(q), DIM / 4u));
        signal += x[q];
    }
    var offset = order.offset_scale * label_number;
    // Stored rows carry their label as their sign.
    var label = 1.0;
    if LOGISTIC && GENERATED {
        // θ_ref is the θ* = (1, …, 1) that labels the rows.
        let margin = lane_sum(vec4f(total(signal)), 1u, 1u, FEATURE_LANES).x;
        label = select(-1.0, 1.0, margin > offset);
        offset = margin;
    }
    for (var k = 0u; k < RATES; k++) {
        var products = vec4f();
        for (var q = 0u; q < LANE_QUADS; q++) {
            products += x[q] * delta[k][q];
        }
        let margin = lane_sum(vec4f(total(products)), 1u, 1u, FEATURE_LANES).x;
        let slope = weight * loss_slope(margin, offset, label);
        for (var q = 0u; q < LANE_QUADS; q++) {
            var gradient = slope * x[q];
            if CENTRED { gradient -= weight * centre[k][q]; }
            sum[k][q] += gradient;
            if NOISE { squares[k] += gradient * gradient; }
        }
    }
}

// Adds this lane's share of the batch's positions from `begin` to `end`.
fn add_gradients(step: Step, begin: u32, end: u32) {
    // A pass over all rows ends inside its last unit's batch.
    let live_end = select(min(end, order.rows - step.position), end, SAMPLER == REPLACEMENT);
    let drawer = feature_lane % DRAWERS;
    for (var first = begin; first < end; first += EXAMPLE_LANES * DRAWERS) {
        let mine = first + drawer * EXAMPLE_LANES + example_lane;
        let row = sample_row(step, select(0u, step.position + mine, mine < live_end));
        let drawn = vec2u(row, bitcast<u32>(row_quad(row, DIM / 4u)[DIM % 4u]));
        let turns = select(min(DRAWERS, (end - first - 1u) / EXAMPLE_LANES + 1u), 1u, DRAWERS == 1u);
        for (var turn = 0u; turn < turns; turn++) {
            var example = drawn;
            if DRAWERS > 1u { example = lane_pick(drawn, lane - drawer + turn); }
            let position = first + turn * EXAMPLE_LANES + example_lane;
            add_example(example.x, bitcast<f32>(example.y), f32(position < live_end));
        }
    }
}
