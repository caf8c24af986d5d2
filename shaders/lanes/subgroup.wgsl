// Exchanges within SUBGROUP neighbouring lanes: the smallest subgroup that the adapter may use.

var<private> subgroup_lane: u32;

struct Invocation {
    @builtin(local_invocation_index) lane: u32,
    @builtin(workgroup_id) group: vec3u,
    @builtin(subgroup_invocation_id) subgroup_lane: u32,
}

fn enter(invocation: Invocation) {
    subgroup_lane = invocation.subgroup_lane;
}

fn lane_swap(value: vec4f, gap: u32) -> vec4f {
    return subgroupShuffleXor(value, gap);
}

// The value of the first of each `span` neighbours. Between 16 lanes, Mesa 22 makes one instruction
// of a shuffle whose lanes are known when it compiles, and a loop of any other.
fn lane_first(value: u32, span: u32) -> u32 {
    if span == 1u { return value; }
    return subgroupShuffle(value, subgroup_lane & ~(span - 1u));
}

// The value of the lane `stride` further on, going round each `span` neighbours.
fn lane_next(value: vec4u, stride: u32, span: u32) -> vec4u {
    if span == 1u { return value; }
    return subgroupShuffle(value, (subgroup_lane & ~(span - 1u)) | ((subgroup_lane + stride) & (span - 1u)));
}

// WGSL does not promise that subgroups take a workgroup's lanes in order, so it is checked.
fn lanes_are_in_order(lane: u32) -> bool {
    let gap = min(SUBGROUP, WORKGROUP) - 1u;
    return subgroupShuffleXor(lane, gap) == (lane ^ gap) && ((lane ^ subgroup_lane) & gap) == 0u;
}
