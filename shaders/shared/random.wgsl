// Counter-based random numbers: every draw is a pure function of a counter and a key.

fn rotate(x: vec2u, by: vec2u) -> vec2u {
    return (x << by) | (x >> (vec2u(32u) - by));
}

// One round. Swapping the odd words each time stands for Threefry's alternating pairs.
fn mix(x: vec4u, first: u32, second: u32) -> vec4u {
    let even = x.xz + x.yw;
    let odd = rotate(x.yw, vec2u(first, second)) ^ even;
    return vec4u(even.x, odd.y, even.y, odd.x);
}

fn mix_early(x: vec4u) -> vec4u {
    return mix(mix(mix(mix(x, 10u, 26u), 11u, 21u), 13u, 27u), 23u, 5u);
}

fn mix_late(x: vec4u) -> vec4u {
    return mix(mix(mix(mix(x, 6u, 20u), 17u, 11u), 25u, 10u), 18u, 20u);
}

// Threefry4x32-13 (Salmon et al. 2011), which needs no wide multiply and passes BigCrush.
fn threefry(counter: vec4u, key: vec4u) -> vec4u {
    let parity = 0x1BD11BDAu ^ key.x ^ key.y ^ key.z ^ key.w;
    var x = mix_early(counter + key) + vec4u(key.yzw, parity + 1u);
    x = mix_late(x) + vec4u(key.zw, parity, key.x + 2u);
    x = mix_early(x) + vec4u(key.w, parity, key.x, key.y + 3u);
    return mix(x, 6u, 20u).xwzy;
}

// Four standard normals by Box–Muller.
fn normals(bits: vec4u) -> vec4f {
    // Signed conversions are single instructions on CPUs. The uniform is never 0, and log may be
    // slightly positive near 1.
    let uniform = (vec2f(vec2i(bits.xz >> vec2u(1u))) + 0.5) * 0x1p-31f;
    let radius = sqrt(max(vec2f(0.0), -1.3862943611 * log2(uniform)));
    // sin and cos are only accurate on [−π, π].
    let angle = vec2f(bitcast<vec2i>(bits.yw)) * (3.14159265359 * 0x1p-31f);
    return vec4f(radius * cos(angle), radius * sin(angle));
}
