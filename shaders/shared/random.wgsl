// Counter-based random numbers: every draw is a pure function of a counter and a key.
//
// Draws are made four at a time, one in each component. A draw is one long chain of dependent
// operations, and a CPU only overlaps chains that stand side by side. Compilers drop unused ones.

// Four words of each of four draws.
struct Words {
    a: vec4u,
    b: vec4u,
    c: vec4u,
    d: vec4u,
}

fn rotate(x: vec4u, by: u32) -> vec4u {
    return (x << vec4u(by)) | (x >> vec4u(32u - by));
}

// One round. Swapping b and d each time stands for Threefry's alternating pairs.
fn mix(x: Words, first: u32, second: u32) -> Words {
    let a = x.a + x.b;
    let c = x.c + x.d;
    return Words(a, rotate(x.d, second) ^ c, c, rotate(x.b, first) ^ a);
}

fn mix_early(x: Words) -> Words {
    return mix(mix(mix(mix(x, 10u, 26u), 11u, 21u), 13u, 27u), 23u, 5u);
}

fn mix_late(x: Words) -> Words {
    return mix(mix(mix(mix(x, 6u, 20u), 17u, 11u), 25u, 10u), 18u, 20u);
}

fn inject(x: Words, key: vec4u) -> Words {
    return Words(x.a + key.x, x.b + key.y, x.c + key.z, x.d + key.w);
}

// Threefry4x32-13 (Salmon et al. 2011), which needs no wide multiply and passes BigCrush.
fn threefry_four(counters: Words, key: vec4u) -> Words {
    let parity = 0x1BD11BDAu ^ key.x ^ key.y ^ key.z ^ key.w;
    var x = inject(mix_early(inject(counters, key)), vec4u(key.yzw, parity + 1u));
    x = inject(mix_late(x), vec4u(key.zw, parity, key.x + 2u));
    x = inject(mix_early(x), vec4u(key.w, parity, key.x, key.y + 3u));
    x = mix(x, 6u, 20u);
    return Words(x.a, x.d, x.c, x.b);
}
