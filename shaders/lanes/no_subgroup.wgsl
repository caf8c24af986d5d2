// Without subgroups SUBGROUP is 1: the only gap is 0, and a lane's only neighbour is itself.

struct Invocation {
    @builtin(local_invocation_index) lane: u32,
    @builtin(workgroup_id) group: vec3u,
}

fn enter(invocation: Invocation) {}

fn lane_swap(value: vec4f, gap: u32) -> vec4f {
    return value;
}

fn lane_first(value: u32, span: u32) -> u32 {
    return value;
}

fn lane_next(value: vec4u, stride: u32, span: u32) -> vec4u {
    return value;
}

fn lanes_are_in_order(lane: u32) -> bool {
    return true;
}
