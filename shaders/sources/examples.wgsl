// Examples from rows. A row is DIM features and then one number for the label, and a source's
// `row_tile` gives four quads, of any rows.

// A lane's share of a row, with what the loss needs to know of its target.
struct Example {
    x: Share,
    offset: f32,
    label: f32,
    // 1, or 0 for a place in the queue that the batch does not fill.
    weight: f32,
}

fn fetch(row: u32, label_number: f32, weight: f32) -> Example {
    var tiles: array<mat4x4f, LANE_TILES>;
    for (var t = 0u; t < LANE_TILES; t++) {
        tiles[t] = row_tile(vec4u(row), min(quads_of(t), vec4u(DIM / 4u)));
    }
    var x: Share;
    var signal = vec4f();
    for (var q = 0u; q < LANE_QUADS; q++) {
        x[q] = tiles[q / 4u][q % 4u];
        // Stored rows have no scale but the zeros that hide what follows their features.
        if GENERATED || 4u * (q + 1u) * FEATURE_LANES > DIM { x[q] *= coordinates[q].scale; }
        // Mesa 26 generates a row anew after each barrier, unless an operation like this one ends it.
        if SOFTWARE && GENERATED && FEATURE_LANES > SUBGROUP { x[q] = max(x[q], vec4f(-3e38)); }
        signal += x[q];
    }
    let offset = dispatch.offset_scale * label_number;
    if CLASSIFIES && GENERATED {
        // θ_ref is the θ* = (1, …, 1) that labels the rows.
        let margin = lane_sum(vec4f(total(signal)), 1u, 1u, FEATURE_LANES).x;
        return Example(x, margin, select(-1.0, 1.0, margin > offset), weight);
    }
    // Stored rows carry their label as their sign.
    return Example(x, offset, 1.0, weight);
}

// x·δ of run k, for each example.
fn margins_of(k: u32, examples: ptr<function, array<Example, PASS>>) -> vec4f {
    var products: mat4x4f;
    for (var q = 0u; q < LANE_QUADS; q++) {
        for (var i = 0u; i < PASS; i++) { products[i] += examples[i].x[q] * runs[k].delta[q]; }
    }
    let shares = vec4f(total(products[0]), total(products[1]), total(products[2]), total(products[3]));
    return lane_sum(shares, PASS, 1u, FEATURE_LANES);
}
