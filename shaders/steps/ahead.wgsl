// Steps on small batches. One step's draws would leave most of the queue empty and wait for nothing
// but each other, so batches stand in one line, AHEAD places each, and are drawn several at once.

fn take_steps(leg: Leg) {
    var taken = 0u;
    while taken < leg.steps {
        let places = queue_places();
        draw(leg, taken + places / AHEAD, min(places % AHEAD, vec4u(leg.batch - 1u)));
        let drawn = min(taken + QUEUE * EXAMPLE_LANES / AHEAD, leg.steps);
        while taken < drawn {
            if STEP_LANES > 1u {
                pass_examples_down(leg, taken, min(taken + STEP_LANES, drawn));
            } else {
                clear_sums();
                add_queued(0u, AHEAD, leg.batch);
                take_step(leg, taken);
            }
            taken += STEP_LANES;
            if taken >= drawn { break; }
        }
        if taken >= leg.steps { break; }
    }
}

// A batch that leaves example lanes to spare has them fetch the next steps' examples, and pass those
// down to the first AHEAD lanes. The other lanes' runs mean nothing, and are never stored.
fn pass_examples_down(leg: Leg, begin: u32, end: u32) {
    const STRIDE = AHEAD * FEATURE_LANES;
    const SPAN = EXAMPLE_LANES * FEATURE_LANES;
    var example = next_example(f32(AHEAD == 1u || example_lane < live_positions(leg.batch)));
    var taken = begin;
    while taken < end {
        clear_sums();
        var examples: array<Example, PASS>;
        examples[0] = example;
        add_examples(examples);
        take_step(leg, taken);
        for (var q = 0u; q < LANE_QUADS; q++) {
            example.x[q] = bitcast<vec4f>(lane_next(bitcast<vec4u>(example.x[q]), STRIDE, SPAN));
        }
        let rest = bitcast<vec4f>(lane_next(bitcast<vec4u>(vec4f(example.offset, example.label, 0.0, 0.0)), STRIDE, SPAN));
        example.offset = rest.x;
        example.label = rest.y;
        taken++;
        if taken >= end { break; }
    }
}
