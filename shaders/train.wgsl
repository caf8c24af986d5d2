// The training kernel. Each unit keeps its runs in registers and takes many steps in one dispatch;
// no workgroup waits for another. A batch too large for that is split into blocks: `gather` writes
// each block's sums, and `combine` adds them in a fixed order and takes the step.

const PARTIAL = (HELD + RATES) * FEATURE_LANES;

@compute @workgroup_size(WORKGROUP)
fn train(invocation: Invocation) {
    load_runs(invocation);
    for (var s = order.first_segment; s < order.end_segment; s++) {
        let segment = segments[s];
        for (var taken = 0u; taken < segment.steps; taken++) {
            let step = step_of(segment, taken);
            clear_sums();
            add_gradients(step, 0u, step.batch);
            share_sums();
            update(step);
        }
    }
    store_runs();
    sign_receipt(lane);
}

@compute @workgroup_size(WORKGROUP)
fn gather(invocation: Invocation) {
    load_runs(invocation);
    let step = step_of(segments[order.first_segment], 0u);
    let begin = (order.first_block + invocation.group.y) * order.block_examples;
    clear_sums();
    add_gradients(step, begin, min(begin + order.block_examples, step.batch));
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
        update(step_of(segments[order.first_segment], 0u));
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
