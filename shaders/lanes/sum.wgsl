// Sums across the lanes of a workgroup. Every barrier of the engine is here.

const WORKGROUP = GROUP_UNITS * EXAMPLE_LANES * FEATURE_LANES;
const RADIX = 16u;

var<workgroup> scratch: array<array<f32, WORKGROUP>, 4>;

// Adds the first `width` components over `count` lanes that are `stride` apart. All of those lanes
// get the same bits. The whole workgroup must call it, with constants for all but `value`.
fn lane_sum(value: vec4f, width: u32, stride: u32, count: u32) -> vec4f {
    let span = stride * count;
    var total = value;
    // Mesa runs the body of a loop with no trips once, masked, so the bounds here are plain numbers
    // and the conditions fold away.
    for (var bit = 0u; bit < 7u; bit++) {
        let gap = 1u << bit;
        if gap >= stride && gap < min(span, SUBGROUP) { total += lane_swap(total, gap); }
    }
    let gap = max(stride, SUBGROUP);
    total = sum_through_memory(total, width, gap, span);
    total = sum_through_memory(total, width, gap * RADIX, span);
    return sum_through_memory(total, width, gap * RADIX * RADIX, span);
}

// Adds up to RADIX lanes that are `gap` apart, within `span` lanes.
fn sum_through_memory(value: vec4f, width: u32, gap: u32, span: u32) -> vec4f {
    if gap >= span { return value; }
    let terms = min(RADIX, span / gap);
    let first = lane & ~(gap * (terms - 1u));
    workgroupBarrier();
    for (var component = 0u; component < width; component++) {
        scratch[component][lane] = value[component];
    }
    workgroupBarrier();
    var total = vec4f();
    for (var term = 0u; term < terms; term++) {
        for (var component = 0u; component < width; component++) {
            total[component] += scratch[component][first + term * gap];
        }
    }
    return total;
}

// Orders this workgroup's earlier reads of storage before its later writes.
fn lane_fence() {
    storageBarrier();
}
