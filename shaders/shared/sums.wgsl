// A batch's sums, and the partial sums of a batch that is split into blocks.

// Over the batch so far: Σgᵢ and Σ‖gᵢ‖², each about the mode's centre.
struct Sums {
    gradient: Share,
    squares: vec4f,
}

var<private> sums: array<Sums, RATES>;

// A run's partial sums: its gradient, and each feature lane's squares.
const PARTIAL = (LANE_QUADS + 1u) * FEATURE_LANES;

fn clear_sums() {
    sums = array<Sums, RATES>();
}

// Gives every example lane the sums of all of them.
fn share_sums() {
    const LANES = EXAMPLE_LANES / STEP_LANES;
    for (var k = 0u; k < RATES; k++) {
        for (var q = 0u; q < LANE_QUADS; q++) {
            sums[k].gradient[q] = lane_sum(sums[k].gradient[q], 4u, FEATURE_LANES, LANES);
        }
        if NOISE { sums[k].squares = lane_sum(sums[k].squares, 4u, FEATURE_LANES, LANES); }
    }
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

fn partial_at(slot: u32, k: u32, held: u32) -> u32 {
    return (((unit - dispatch.first_unit) * dispatch.slots + slot) * RATES + k) * PARTIAL + quad_of(held);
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
    for (var slot = example_lane; slot < dispatch.filled_slots + dispatch.adds_carry; slot += EXAMPLE_LANES) {
        sum += partials[partial_at(select(dispatch.slots - 1u, slot, slot < dispatch.filled_slots), k, held)];
    }
    return sum;
}
