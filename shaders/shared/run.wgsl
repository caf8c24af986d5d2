// A lane's share of its unit's runs.

const LANE_TILES = (LANE_QUADS + 3u) / 4u;

// Drivers keep an array in registers only if they unroll its loops, and Mesa does that for long loops
// only where the loop's counter is the index and runs over the whole array.
alias Share = array<vec4f, LANE_QUADS>;

struct Run {
    rate: f32,
    crossed: vec4u,
    noise: vec2f,
    delta: Share,
    velocity: Share,
    mean: Share,
    centre: Share,
}

// Over the batch so far: Σ(gᵢ − centre) and Σ‖gᵢ − centre‖².
struct Sums {
    gradient: Share,
    squares: vec4f,
}

var<private> lane: u32;
var<private> feature_lane: u32;
var<private> example_lane: u32;
var<private> unit: u32;
// Spare lanes repeat the last unit, so that they reach every barrier, and write nothing.
var<private> writes: bool;
var<private> replica: u32;
var<private> first_position: u32;

var<private> columns: array<Column, LANE_QUADS>;
var<private> runs: array<Run, RATES>;
var<private> sums: array<Sums, RATES>;

fn find_place(invocation: Invocation) {
    enter(invocation);
    order = order_in;
    lane = invocation.lane;
    feature_lane = lane % FEATURE_LANES;
    example_lane = lane / FEATURE_LANES % EXAMPLE_LANES;
    let wanted = invocation.group.x * GROUP_UNITS + lane / (FEATURE_LANES * EXAMPLE_LANES);
    unit = min(wanted, order.units - 1u);
    writes = wanted == unit && example_lane == 0u;
}

// Neighbouring lanes hold neighbouring quads, so that their loads coalesce.
fn quad_of(held: u32) -> u32 {
    return held * FEATURE_LANES + feature_lane;
}

// A tile is four of a lane's quads.
fn quads_of(tile: u32) -> vec4u {
    return (4u * tile + vec4u(0u, 1u, 2u, 3u)) * FEATURE_LANES + feature_lane;
}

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
