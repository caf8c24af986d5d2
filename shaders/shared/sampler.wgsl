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

// The high words of a·b.
fn multiply_high(a: vec4u, b: u32) -> vec4u {
    let half = vec4u(16u);
    let mask = vec4u(0xffffu);
    let low = (a & mask) * (b & 0xffffu);
    let middle = (a >> half) * (b & 0xffffu) + (low >> half);
    let other = (a & mask) * (b >> 16u) + (middle & mask);
    return (a >> half) * (b >> 16u) + (middle >> half) + (other >> half);
}

// ⌊N·u⌋ for 64-bit fractions u; 32 bits would favour some rows by a quarter at N = 10⁹.
fn uniform_rows(bits: Words) -> vec4u {
    let low = bits.a * order.rows;
    return multiply_high(bits.a, order.rows) + vec4u(low + multiply_high(bits.b, order.rows) < low);
}

// The round function: its high bits depend on every bit of `digit` and `key`.
fn scramble(digit: vec4u, key: u32) -> vec4u {
    let once = (digit ^ vec4u(key)) * 0x9E3779B1u;
    let twice = (once ^ (once >> vec4u(15u))) * 0x85EBCA77u;
    return (twice ^ (twice >> vec4u(13u))) * 0xC2B2AE3Du;
}

// A keyed permutation of 0…N−1: a Feistel network on two digits whose range just covers N, repeated
// until it lands below N. `positions` must be below N, or the walk may never end.
fn permute(positions: vec4u, key: vec4u) -> vec4u {
    let low_bits = vec4u(order.low_bits);
    let radix = order.high_radix & 0xffffu;
    var rows = positions;
    var walking = vec4(true);
    loop {
        var high = rows >> low_bits;
        var low = rows - (high << low_bits);
        var keys = key;
        for (var pair = 0u; pair < FEISTEL_PAIRS; pair++) {
            low ^= scramble(high, keys.x) >> (32u - low_bits);
            high += multiply_high(scramble(low, keys.y), radix);
            high = min(high, high - radix);
            keys = vec4u(keys.zw, keys.xy + vec2u(rotate(keys, 11u).w, rotate(keys, 19u).z));
        }
        rows = select(rows, (high << low_bits) | low, walking);
        walking = rows >= vec4u(order.rows);
        if !select(any(walking), walking.x, DRAWS == 1u) {
            break;
        }
    }
    return rows;
}

// The rows at four positions, of which the first DRAWS are wanted.
fn sample_rows(step: Step, positions: vec4u) -> vec4u {
    if SAMPLER == IN_ORDER {
        return positions;
    }
    if SAMPLER == REPLACEMENT {
        return uniform_rows(threefry_four(Words(positions, vec4u(step.index), vec4u(replica), vec4u()), order.key));
    }
    return permute(positions, step.key);
}
