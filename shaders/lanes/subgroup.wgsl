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

fn lane_pick(value: vec2u, neighbour: u32) -> vec2u {
    return subgroupShuffle(value, subgroup_lane ^ lane ^ neighbour);
}

// WGSL does not promise that subgroups take a workgroup's lanes in order, so it is checked.
fn lanes_are_in_order(lane: u32) -> bool {
    let gap = min(SUBGROUP, WORKGROUP) - 1u;
    return subgroupShuffleXor(lane, gap) == (lane ^ gap);
}
