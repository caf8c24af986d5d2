// The training kernel. Each unit keeps its runs in registers and takes many steps in one dispatch;
// no workgroup waits for another. A batch too large for that is split into blocks: `gather` writes
// each block's sums, and `combine` adds them in a fixed order and takes the step.
//
// Hot loops here and in the sources test their condition at both ends. With the first test alone
// Mesa runs the body once more, masked; with the last alone it copies every sum in every pass.

@compute @workgroup_size(WORKGROUP)
fn train(invocation: Invocation) {
    load_runs(invocation);
    var s = order.first_segment;
    while s < order.end_segment {
        take_steps(segments[s]);
        s++;
        if s >= order.end_segment { break; }
    }
    store_runs();
    sign_receipt(lane);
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

@compute @workgroup_size(WORKGROUP)
fn combine(invocation: Invocation) {
    load_runs(invocation);
    load_partials();
    share_sums();
    if order.ends_step == 1u {
        update(segments[order.first_segment], 0u);
    }
    store_runs();
    if order.ends_step == 0u {
        store_partial(order.slots - 1u);
    }
    sign_receipt(lane);
}
