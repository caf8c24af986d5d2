// Which row stands at each position of a batch.

const SUBSET = 0u;
const REPLACEMENT = 1u;
const EPOCH = 2u;
const IN_ORDER = 3u;

// One step of one unit.
struct Step {
    index: u32,
    batch: u32,
    lr: f32,
    // Where the batch starts in its permutation, and that permutation's key.
    position: u32,
    key: vec4u,
    averaged: u32,
}

fn step_of(segment: Segment, taken: u32) -> Step {
    let index = segment.first_step + taken;
    let shuffle = select(index, segment.epoch, SAMPLER == EPOCH);
    let used = select(0u, segment.position + taken * segment.batch, SAMPLER == EPOCH);
    let key = threefry(vec4u(0u, shuffle, replica, 1u), order.key);
    return Step(index, segment.batch, segment.lr, first_position + used, key, segment.averaged + taken);
}

// The high word of a·b.
fn multiply_high(a: u32, b: u32) -> u32 {
    let low = (a & 0xffffu) * (b & 0xffffu);
    let middle = (a >> 16u) * (b & 0xffffu) + (low >> 16u);
    let other = (a & 0xffffu) * (b >> 16u) + (middle & 0xffffu);
    return (a >> 16u) * (b >> 16u) + (middle >> 16u) + (other >> 16u);
}

// ⌊N·u⌋ for a 64-bit fraction u; 32 bits would favour some rows by a quarter at N = 10⁹.
fn uniform_row(bits: vec2u) -> u32 {
    let low = bits.x * order.rows;
    return multiply_high(bits.x, order.rows) + u32(low + multiply_high(bits.y, order.rows) < low);
}

// The round function: its high bits depend on every bit of `digit` and `key`.
fn scramble(digit: u32, key: u32) -> u32 {
    let once = (digit ^ key) * 0x9E3779B1u;
    let twice = (once ^ (once >> 15u)) * 0x85EBCA77u;
    return (twice ^ (twice >> 13u)) * 0xC2B2AE3Du;
}

// A keyed permutation of 0…N−1: a Feistel network on two digits whose range just covers N, repeated
// until it lands below N. `position` must be below N, or the walk may never end.
fn permute(position: u32, key: vec4u) -> u32 {
    let mask = (1u << order.low_bits) - 1u;
    let radix = order.high_radix & 0xffffu;
    var row = position;
    loop {
        var low = row & mask;
        var high = row >> order.low_bits;
        var keys = key;
        for (var pair = 0u; pair < FEISTEL_PAIRS; pair++) {
            low ^= scramble(high, keys.x) >> (32u - order.low_bits);
            high += multiply_high(scramble(low, keys.y), radix);
            high = min(high, high - radix);
            keys = vec4u(keys.zw, keys.xy + rotate(keys.wz, vec2u(11u, 19u)));
        }
        row = (high << order.low_bits) | low;
        if row < order.rows {
            break;
        }
    }
    return row;
}

fn sample_row(step: Step, position: u32) -> u32 {
    if SAMPLER == IN_ORDER {
        return position;
    }
    if SAMPLER == REPLACEMENT {
        return uniform_row(threefry(vec4u(position, step.index, replica, 0u), order.key).xy);
    }
    return permute(position, step.key);
}
