// Steps on batches that are drawn one at a time.

fn take_steps(leg: Leg) {
    var taken = 0u;
    while taken < leg.steps {
        clear_sums();
        add_batch(leg, taken, 0u, leg.batch);
        take_step(leg, taken);
        taken++;
        if taken >= leg.steps { break; }
    }
}
