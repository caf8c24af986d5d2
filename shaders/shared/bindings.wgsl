// What the host hands to every kernel. Features travel in quads: four to a vec4.

// One dispatch.
struct Order {
    key: vec4u,
    data_key: vec4u,
    rows: u32,
    // A row index splits into `low_bits` bits and a digit below `high_radix`.
    low_bits: u32,
    high_radix: u32,
    shard_rows: u32,
    offset_scale: f32,
    momentum: f32,
    limit: f32,
    canary_trips: u32,
    // A unit is one stream of batches and the RATES runs that share it.
    units: u32,
    first_segment: u32,
    end_segment: u32,
    block_examples: u32,
    first_block: u32,
    // Blocks of partial sums: where this dispatch's start, and how many each unit has room for.
    first_slot: u32,
    slots: u32,
    filled_slots: u32,
    adds_carry: u32,
    ends_step: u32,
    // The step at which `step_rates` begins.
    first_step: u32,
    // Always 0, which no compiler can know.
    zero: u32,
}

// Consecutive steps with one batch size, and one learning rate unless that is VARYING.
struct Segment {
    first_step: u32,
    steps: u32,
    batch: u32,
    per_example: f32,
    lr: f32,
    epoch: u32,
    // Rows of the epoch that earlier steps used, and iterates already in the running mean.
    position: u32,
    averaged: u32,
}

// Constants of four features.
struct Column {
    scale: vec4f,
    curvature: vec4f,
    // The penalty's gradient is ridge·δ + tilt.
    ridge: vec4f,
    tilt: vec4f,
}

struct Receipt {
    workgroups: atomic<u32>,
    faults: atomic<u32>,
}

@group(0) @binding(0) var<storage> order_in: Order;
@group(0) @binding(1) var<storage> segments: array<Segment>;
@group(0) @binding(2) var<storage> step_rates: array<f32>;
@group(0) @binding(3) var<storage> columns_in: array<Column>;
@group(0) @binding(4) var<storage, read_write> records: array<vec4u>;
@group(0) @binding(5) var<storage, read_write> partials: array<vec4f>;
@group(0) @binding(6) var<storage, read_write> receipt: Receipt;

// A private copy, since drivers reload storage inside loops.
var<private> order: Order;

// Proves to the host that this workgroup ran to its end. Old Mesa ends every loop of an invocation
// after 65,535 passes in all, silently; the canary loop then comes up short.
fn sign_receipt(lane: u32) {
    var canary = 1u;
    for (var trip = 0u; trip < order.canary_trips; trip++) {
        canary = canary * 3u + 1u;
    }
    if canary != CANARY || !lanes_are_in_order(lane) {
        atomicOr(&receipt.faults, 1u);
    }
    if lane == 0u {
        atomicAdd(&receipt.workgroups, 1u);
    }
}
