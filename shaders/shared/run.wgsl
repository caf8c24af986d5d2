// A lane's share of its unit's runs, and how that moves to and from `records`.
//
// A run's record, in quads: its identity; for each feature lane the steps at which it crossed the
// limit; for each feature lane its noise sums; then δ = θ − θ_ref and the other planes in use.

const PLANE = LANE_QUADS * FEATURE_LANES;
const LANE_TILES = (LANE_QUADS + 3u) / 4u;
const HELD = RATES * LANE_QUADS;
const CROSSED_AT = 1u;
const NOISE_AT = CROSSED_AT + FEATURE_LANES;
const DELTA_AT = NOISE_AT + FEATURE_LANES;
const VELOCITY_AT = DELTA_AT + PLANE;
const MEAN_AT = VELOCITY_AT + u32(MOMENTUM) * PLANE;
const CENTRE_AT = MEAN_AT + u32(AVERAGE) * PLANE;
const RECORD = CENTRE_AT + u32(CENTRED) * PLANE;

// Drivers keep an array in registers only if they unroll its loops, and Mesa does that for long loops
// only where the loop's counter is the index and runs over the whole array.
alias Share = array<array<vec4f, LANE_QUADS>, RATES>;

var<private> lane: u32;
var<private> feature_lane: u32;
var<private> example_lane: u32;
var<private> unit: u32;
// Spare lanes repeat the last unit, so that they reach every barrier, and write nothing.
var<private> writes: bool;
var<private> replica: u32;
var<private> first_position: u32;

var<private> columns: array<Column, LANE_QUADS>;
var<private> rate: array<f32, RATES>;
var<private> crossed: array<vec4u, RATES>;
var<private> noise: array<vec2f, RATES>;
var<private> delta: Share;
var<private> velocity: Share;
var<private> mean: Share;
var<private> centre: Share;

// Over the batch so far: Σ(gᵢ − centre) and Σ‖gᵢ − centre‖².
var<private> sum: Share;
var<private> squares: array<vec4f, RATES>;

// Neighbouring lanes hold neighbouring quads, so that their loads coalesce.
fn quad_of(held: u32) -> u32 {
    return held * FEATURE_LANES + feature_lane;
}

// A tile is four of a lane's quads.
fn quads_of(tile: u32) -> vec4u {
    return (4u * tile + vec4u(0u, 1u, 2u, 3u)) * FEATURE_LANES + feature_lane;
}

fn load_runs(invocation: Invocation) {
    enter(invocation);
    order = order_in;
    lane = invocation.lane;
    feature_lane = lane % FEATURE_LANES;
    example_lane = lane / FEATURE_LANES % EXAMPLE_LANES;
    let wanted = invocation.group.x * GROUP_UNITS + lane / (FEATURE_LANES * EXAMPLE_LANES);
    unit = min(wanted, order.units - 1u);
    writes = wanted == unit && example_lane == 0u;
    for (var q = 0u; q < LANE_QUADS; q++) {
        columns[q] = columns_in[quad_of(q)];
    }
    for (var k = 0u; k < RATES; k++) {
        let record = (unit * RATES + k) * RECORD;
        replica = records[record].x;
        first_position = records[record].y;
        rate[k] = bitcast<f32>(records[record].z);
        crossed[k] = records[record + CROSSED_AT + feature_lane];
        noise[k] = bitcast<vec2f>(records[record + NOISE_AT + feature_lane].xy);
        for (var q = 0u; q < LANE_QUADS; q++) {
            let at = record + quad_of(q);
            delta[k][q] = bitcast<vec4f>(records[at + DELTA_AT]);
            if MOMENTUM { velocity[k][q] = bitcast<vec4f>(records[at + VELOCITY_AT]); }
            if AVERAGE { mean[k][q] = bitcast<vec4f>(records[at + MEAN_AT]); }
            if CENTRED { centre[k][q] = bitcast<vec4f>(records[at + CENTRE_AT]); }
        }
    }
}

fn store_runs() {
    // Other example lanes may still be loading what this one is about to overwrite.
    if EXAMPLE_LANES > 1u { lane_fence(); }
    if !writes { return; }
    for (var k = 0u; k < RATES; k++) {
        let record = (unit * RATES + k) * RECORD;
        records[record + CROSSED_AT + feature_lane] = crossed[k];
        if NOISE { records[record + NOISE_AT + feature_lane] = vec4u(bitcast<vec2u>(noise[k]), 0u, 0u); }
        for (var q = 0u; q < LANE_QUADS; q++) {
            let at = record + quad_of(q);
            records[at + DELTA_AT] = bitcast<vec4u>(delta[k][q]);
            if MOMENTUM { records[at + VELOCITY_AT] = bitcast<vec4u>(velocity[k][q]); }
            if AVERAGE { records[at + MEAN_AT] = bitcast<vec4u>(mean[k][q]); }
        }
    }
}

fn clear_sums() {
    sum = Share();
    squares = array<vec4f, RATES>();
}

// Gives every example lane the sums of all of them.
fn share_sums() {
    for (var k = 0u; k < RATES; k++) {
        for (var q = 0u; q < LANE_QUADS; q++) {
            sum[k][q] = lane_sum(sum[k][q], 4u, FEATURE_LANES, EXAMPLE_LANES / STEP_LANES);
        }
        if NOISE { squares[k] = lane_sum(squares[k], 4u, FEATURE_LANES, EXAMPLE_LANES / STEP_LANES); }
    }
}
