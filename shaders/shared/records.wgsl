// Moves runs and partial sums between storage and registers.
//
// Mesa spends longer on compiling an access to storage than on anything else, so there these loops
// stay rolled. Their counters then cannot index registers, and values pass through the arrays
// instead, last first: each enters at the front, and pushes one out at the back.

// A run's record, in quads: its identity; for each feature lane the steps at which it crossed the
// limit; for each feature lane its noise sums; then δ = θ − θ_ref and the other planes in use.
const PLANE = LANE_QUADS * FEATURE_LANES;
const CROSSED_AT = 1u;
const NOISE_AT = CROSSED_AT + FEATURE_LANES;
const DELTA_AT = NOISE_AT + FEATURE_LANES;
const VELOCITY_AT = DELTA_AT + PLANE;
const MEAN_AT = VELOCITY_AT + u32(MOMENTUM) * PLANE;
const CENTRE_AT = MEAN_AT + u32(AVERAGE) * PLANE;
const RECORD = CENTRE_AT + u32(CENTRED) * PLANE;
// A run's partial sums: a plane of gradient, and each feature lane's squares.
const PARTIAL = PLANE + FEATURE_LANES;

// A loop's trips, hidden from a software adapter's compiler.
fn rolled(trips: u32) -> u32 {
    return select(trips, trips + order.zero, SOFTWARE && trips > 1u);
}

fn push_quad(share: ptr<function, Share>, entering: vec4f) -> vec4f {
    var moving = entering;
    for (var q = 0u; q < LANE_QUADS; q++) {
        let held = share[q];
        share[q] = moving;
        moving = held;
    }
    return moving;
}

fn push_run(entering: Run) -> Run {
    var moving = entering;
    for (var k = 0u; k < RATES; k++) {
        let held = runs[k];
        runs[k] = moving;
        moving = held;
    }
    return moving;
}

fn push_sums(entering: Sums) -> Sums {
    var moving = entering;
    for (var k = 0u; k < RATES; k++) {
        let held = sums[k];
        sums[k] = moving;
        moving = held;
    }
    return moving;
}

fn load_columns() {
    var scale: Share;
    var curvature: Share;
    var ridge: Share;
    var tilt: Share;
    for (var q = rolled(LANE_QUADS); q > 0u; q--) {
        let column = columns_in[quad_of(q - 1u)];
        push_quad(&scale, column.scale);
        push_quad(&curvature, column.curvature);
        push_quad(&ridge, column.ridge);
        push_quad(&tilt, column.tilt);
    }
    for (var q = 0u; q < LANE_QUADS; q++) { columns[q] = Column(scale[q], curvature[q], ridge[q], tilt[q]); }
}

fn load_plane(at: u32) -> Share {
    var share: Share;
    for (var q = rolled(LANE_QUADS); q > 0u; q--) {
        push_quad(&share, bitcast<vec4f>(records[at + quad_of(q - 1u)]));
    }
    return share;
}

fn store_plane(at: u32, plane: Share) {
    var share = plane;
    for (var q = rolled(LANE_QUADS); q > 0u; q--) {
        records[at + quad_of(q - 1u)] = bitcast<vec4u>(push_quad(&share, vec4f()));
    }
}

fn load_runs(invocation: Invocation) {
    find_place(invocation);
    load_columns();
    for (var k = rolled(RATES); k > 0u; k--) {
        let record = (unit * RATES + k - 1u) * RECORD;
        let identity = records[record];
        replica = identity.x;
        first_position = identity.y;
        var run: Run;
        run.rate = bitcast<f32>(identity.z);
        run.crossed = records[record + CROSSED_AT + feature_lane];
        run.delta = load_plane(record + DELTA_AT);
        if NOISE { run.noise = bitcast<vec2f>(records[record + NOISE_AT + feature_lane].xy); }
        if MOMENTUM { run.velocity = load_plane(record + VELOCITY_AT); }
        if AVERAGE { run.mean = load_plane(record + MEAN_AT); }
        if CENTRED { run.centre = load_plane(record + CENTRE_AT); }
        push_run(run);
    }
}

fn store_runs() {
    // Other example lanes may still be loading what this one is about to overwrite.
    if EXAMPLE_LANES > 1u { lane_fence(); }
    if !writes { return; }
    for (var k = rolled(RATES); k > 0u; k--) {
        let record = (unit * RATES + k - 1u) * RECORD;
        let run = push_run(Run());
        records[record + CROSSED_AT + feature_lane] = run.crossed;
        store_plane(record + DELTA_AT, run.delta);
        if NOISE { records[record + NOISE_AT + feature_lane] = vec4u(bitcast<vec2u>(run.noise), 0u, 0u); }
        if MOMENTUM { store_plane(record + VELOCITY_AT, run.velocity); }
        if AVERAGE { store_plane(record + MEAN_AT, run.mean); }
    }
}

fn partial_at(slot: u32, k: u32, held: u32) -> u32 {
    return ((unit * order.slots + slot) * RATES + k) * PARTIAL + quad_of(held);
}

fn store_partial(slot: u32) {
    if !writes { return; }
    for (var k = rolled(RATES); k > 0u; k--) {
        let leaving = push_sums(Sums());
        var gradient = leaving.gradient;
        for (var q = rolled(LANE_QUADS); q > 0u; q--) {
            partials[partial_at(slot, k - 1u, q - 1u)] = push_quad(&gradient, vec4f());
        }
        if NOISE { partials[partial_at(slot, k - 1u, LANE_QUADS)] = leaving.squares; }
    }
}

// Gives each example lane the sums of its share of the slots.
fn load_partials() {
    for (var k = rolled(RATES); k > 0u; k--) {
        var gradient: Share;
        for (var q = rolled(LANE_QUADS); q > 0u; q--) {
            push_quad(&gradient, sum_of_slots(k - 1u, q - 1u));
        }
        var squares = vec4f();
        if NOISE { squares = sum_of_slots(k - 1u, LANE_QUADS); }
        push_sums(Sums(gradient, squares));
    }
}

// Blocks come in waves. The last slot carries the earlier waves' total, which is added last so that
// small terms never meet a large sum one by one.
fn sum_of_slots(k: u32, held: u32) -> vec4f {
    var sum = vec4f();
    for (var slot = example_lane; slot < order.filled_slots + order.adds_carry; slot += EXAMPLE_LANES) {
        sum += partials[partial_at(select(order.slots - 1u, slot, slot < order.filled_slots), k, held)];
    }
    return sum;
}
