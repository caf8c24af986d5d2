// The training kernel. Each unit keeps its runs in registers and takes many steps in one dispatch;
// no workgroup waits for another. A batch too large for that is split into blocks: `gather` writes
// each block's sums, and `combine` adds them in a fixed order and takes the step.

const PARTIAL = (HELD + RATES) * FEATURE_LANES;

@compute @workgroup_size(WORKGROUP)
fn train(invocation: Invocation) {
    load_runs(invocation);
    var s = order.first_segment;
    while s < order.end_segment {
        if AHEAD > 0u { take_steps_ahead(segments[s]); } else { take_steps(segments[s]); }
        s++;
        if s >= order.end_segment { break; }
    }
    store_runs();
    sign_receipt(lane);
}

fn take_steps(segment: Segment) {
    var taken = 0u;
    while taken < segment.steps {
        clear_sums();
        add_gradients(segment, taken, 0u, segment.batch);
        take_step(segment, taken);
        taken++;
        if taken >= segment.steps { break; }
    }
}

fn take_step(segment: Segment, taken: u32) {
    share_sums();
    update(segment, taken);
}

@compute @workgroup_size(WORKGROUP)
fn gather(invocation: Invocation) {
    load_runs(invocation);
    let step = segments[order.first_segment];
    let begin = (order.first_block + invocation.group.y) * order.block_examples;
    clear_sums();
    add_gradients(step, 0u, begin, min(begin + order.block_examples, step.batch));
    share_sums();
    store_partial(order.first_slot + invocation.group.y);
    sign_receipt(lane);
}

// Blocks come in waves. The last slot carries the earlier waves' total, which is added last so that
// small terms never meet a large sum one by one.
@compute @workgroup_size(WORKGROUP)
fn combine(invocation: Invocation) {
    load_runs(invocation);
    let carry = order.slots - 1u;
    clear_sums();
    for (var slot = example_lane; slot < order.filled_slots + order.adds_carry; slot += EXAMPLE_LANES) {
        add_partial(select(carry, slot, slot < order.filled_slots));
    }
    share_sums();
    if order.ends_step == 1u {
        update(segments[order.first_segment], 0u);
    }
    store_runs();
    if order.ends_step == 0u {
        store_partial(carry);
    }
    sign_receipt(lane);
}

fn store_partial(slot: u32) {
    if !writes { return; }
    let at = (unit * order.slots + slot) * PARTIAL;
    for (var k = 0u; k < RATES; k++) {
        for (var q = 0u; q < LANE_QUADS; q++) {
            partials[at + quad_of(k * LANE_QUADS + q)] = sum[k][q];
        }
        if NOISE { partials[at + quad_of(HELD + k)] = squares[k]; }
    }
}

fn add_partial(slot: u32) {
    let at = (unit * order.slots + slot) * PARTIAL;
    for (var k = 0u; k < RATES; k++) {
        for (var q = 0u; q < LANE_QUADS; q++) {
            sum[k][q] += partials[at + quad_of(k * LANE_QUADS + q)];
        }
        if NOISE { squares[k] += partials[at + quad_of(HELD + k)]; }
    }
}
