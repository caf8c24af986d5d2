// The entry points of training and probing. Each unit keeps its runs in registers, takes many steps
// in one dispatch and stores a snapshot at each look; no workgroup waits for another. A batch too
// large for that is split into blocks: `gather` writes each block's sums, and `combine` adds them in
// a fixed order and takes the step.
//
// Hot loops here and in the sources test their condition at both ends. With the first test alone
// Mesa runs the body once more, masked; with the last alone it copies every sum in every pass.

@compute @workgroup_size(WORKGROUP)
fn steps(invocation: Invocation) {
    load_runs(invocation);
    var next = dispatch.first_leg;
    var snapshot = dispatch.store_at;
    while next < dispatch.end_leg {
        while next < dispatch.end_leg {
            let leg = legs[next];
            take_steps(leg);
            next++;
            if leg.stores == 1u { break; }
        }
        store_runs(snapshot);
        snapshot += dispatch.snapshot_quads;
        if next >= dispatch.end_leg { break; }
    }
    sign_receipt(lane);
}

fn take_step(leg: Leg, taken: u32) {
    share_sums();
    finish_step(leg, taken);
}

@compute @workgroup_size(WORKGROUP)
fn gather(invocation: Invocation) {
    load_runs(invocation);
    let leg = legs[dispatch.first_leg];
    let begin = (dispatch.first_block + invocation.group.y) * dispatch.block_examples;
    clear_sums();
    add_batch(leg, 0u, begin, min(begin + dispatch.block_examples, leg.batch));
    share_sums();
    store_partial(dispatch.first_slot + invocation.group.y);
    sign_receipt(lane);
}

@compute @workgroup_size(WORKGROUP)
fn combine(invocation: Invocation) {
    load_runs(invocation);
    load_partials();
    share_sums();
    if dispatch.ends_step == 1u {
        finish_step(legs[dispatch.first_leg], 0u);
    }
    store_runs(dispatch.store_at);
    if dispatch.ends_step == 0u {
        store_partial(dispatch.slots - 1u);
    }
    sign_receipt(lane);
}
