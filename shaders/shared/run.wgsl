// A lane's share of its unit's runs. Each mode says what a `Run` holds besides its δ = θ − θ_ref.

const QUADS = (DIM + 3u) / 4u;
const LANE_TILES = (LANE_QUADS + 3u) / 4u;
// The step of a crossing that has not happened.
const NEVER = 0xffffffffu;

// Drivers keep an array in registers only if they unroll its loops, and Mesa does that for long loops
// only where the loop's counter is the index and runs over the whole array.
alias Share = array<vec4f, LANE_QUADS>;

var<private> lane: u32;
var<private> feature_lane: u32;
var<private> example_lane: u32;
var<private> unit: u32;
// Spare lanes repeat the last unit, so that they reach every barrier, and write nothing.
var<private> writes: bool;
var<private> replica: u32;
var<private> first_position: u32;

var<private> coordinates: array<Coordinates, LANE_QUADS>;
var<private> runs: array<Run, RATES>;

fn find_place(invocation: Invocation) {
    enter(invocation);
    dispatch = dispatch_in;
    lane = invocation.lane;
    feature_lane = lane % FEATURE_LANES;
    example_lane = lane / FEATURE_LANES % EXAMPLE_LANES;
    let wanted = dispatch.first_unit + invocation.group.x * GROUP_UNITS + lane / (FEATURE_LANES * EXAMPLE_LANES);
    unit = min(wanted, dispatch.end_unit - 1u);
    writes = wanted == unit && example_lane == 0u;
    load_coordinates();
}

// Neighbouring lanes hold neighbouring quads, so that their loads coalesce.
fn quad_of(held: u32) -> u32 {
    return held * FEATURE_LANES + feature_lane;
}

// A tile is four of a lane's quads.
fn quads_of(tile: u32) -> vec4u {
    return (4u * tile + vec4u(0u, 1u, 2u, 3u)) * FEATURE_LANES + feature_lane;
}

fn total(v: vec4f) -> f32 {
    return (v.x + v.y) + (v.z + v.w);
}
