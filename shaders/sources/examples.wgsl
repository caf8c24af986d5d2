// Gradients from rows. A row is DIM features and then one number for the label, and a source's
// `row_tile` gives four quads, of any rows.

fn add_example(row: u32, label_number: f32, weight: f32) {
    var tiles: array<mat4x4f, LANE_TILES>;
    for (var t = 0u; t < LANE_TILES; t++) {
        tiles[t] = row_tile(vec4u(row), min(quads_of(t), vec4u(DIM / 4u)));
    }
    var x: array<vec4f, LANE_QUADS>;
    var signal = vec4f();
    for (var q = 0u; q < LANE_QUADS; q++) {
        x[q] = columns[q].scale * tiles[q / 4u][q % 4u];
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

// Adds this lane's share of the batch's positions from `begin` to `end`. DRAWERS feature lanes each
// draw the rows and labels of DRAWS different examples, and then pass them round.
fn add_gradients(step: Step, begin: u32, end: u32) {
    // A pass over all rows ends inside its last unit's batch.
    let live_end = select(min(end, order.rows - step.position), end, SAMPLER == REPLACEMENT);
    let drawer = feature_lane % DRAWERS;
    for (var first = begin; first < end; first += EXAMPLE_LANES * DRAWERS * DRAWS) {
        let mine = first + (vec4u(0u, 1u, 2u, 3u) * DRAWERS + drawer) * EXAMPLE_LANES + example_lane;
        var rows = sample_rows(step, select(vec4u(), step.position + mine, mine < vec4u(live_end)));
        var labels = bitcast<vec4u>(transpose(row_tile(rows, vec4u(DIM / 4u)))[DIM % 4u]);
        let turns = select(min(DRAWERS * DRAWS, (end - first - 1u) / EXAMPLE_LANES + 1u), 1u, DRAWERS * DRAWS == 1u);
        for (var turn = 0u; turn < turns; turn++) {
            var example = vec2u(rows.x, labels.x);
            if DRAWERS > 1u { example = lane_pick(example, lane - drawer + turn % DRAWERS); }
            let position = first + turn * EXAMPLE_LANES + example_lane;
            add_example(example.x, bitcast<f32>(example.y), f32(position < live_end));
            if DRAWS > 1u && (turn + 1u) % DRAWERS == 0u {
                rows = rows.yzww;
                labels = labels.yzww;
            }
        }
    }
}
