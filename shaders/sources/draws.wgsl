// The examples that come next. DRAWERS feature lanes each draw the rows and labels of DRAWS different
// ones, which then queue up towards the first of those lanes.

const QUEUE = DRAWERS * DRAWS;

var<private> queued_rows: vec4u;
var<private> queued_labels: vec4u;

// Where this lane's draws stand among those of all example lanes.
fn queue_places() -> vec4u {
    return (feature_lane % DRAWERS * DRAWS + vec4u(0u, 1u, 2u, 3u)) * EXAMPLE_LANES + example_lane;
}

// Queues the examples at four positions of the batches of four of a leg's steps.
fn draw(leg: Leg, taken: vec4u, positions: vec4u) {
    queued_rows = sample_rows(leg, taken, positions);
    var zero = 0u;
    if QUEUE > 1u { zero = prefetch(queued_rows); }
    queued_labels = zero + bitcast<vec4u>(transpose(row_tile(queued_rows, vec4u(DIM / 4u)))[DIM % 4u]);
}

fn next_example(weight: f32) -> Example {
    let row = lane_first(queued_rows.x, DRAWERS);
    let label_number = bitcast<f32>(lane_first(queued_labels.x, DRAWERS));
    queued_rows = move_up(queued_rows);
    queued_labels = move_up(queued_labels);
    return fetch(row, label_number, weight);
}

fn move_up(mine: vec4u) -> vec4u {
    let behind = lane_next(mine, 1u, DRAWERS).x;
    return select(vec4u(mine.yzw, behind), vec4u(behind), DRAWS == 1u);
}

// Adds the queued examples, which stand at the batch's positions from `begin` to `end`. Those
// from `batch` on count for nothing.
fn add_queued(begin: u32, end: u32, batch: u32) {
    let live = live_positions(batch);
    var first = begin;
    while first < end {
        var examples: array<Example, PASS>;
        for (var i = 0u; i < PASS; i++) {
            examples[i] = next_example(f32(first + example_lane < live));
            first += EXAMPLE_LANES;
        }
        add_examples(examples);
        if QUEUE == 1u || (AHEAD > 0u && AHEAD <= EXAMPLE_LANES) || first >= end { break; }
    }
}

// Adds this lane's share of the batch's positions from `begin` to `end`.
fn add_batch(leg: Leg, taken: u32, begin: u32, end: u32) {
    var first = begin;
    while first < end {
        let count = min(QUEUE * EXAMPLE_LANES, end - first);
        // Spare draws repeat the last one, and so cost no trip to memory.
        draw(leg, vec4u(taken), first + min(queue_places(), vec4u(count - 1u)));
        add_queued(first, first + count, end);
        first += count;
        if first >= end { break; }
    }
}
