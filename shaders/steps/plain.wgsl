// Steps on batches that are drawn one at a time.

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
