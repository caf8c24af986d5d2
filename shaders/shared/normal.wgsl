// Standard normals by Box–Muller. A GPU has instructions for log, sin and cos. A software adapter
// has routines for any argument, which cost twice what the minimax fits here do, to within 1e-6.

// −2·ln(count/2³¹), for a count from ½ to 2³¹. It is never negative.
fn exponential(count: vec4f) -> vec4f {
    if !SOFTWARE { return max(vec4f(0.0), -1.3862943611 * log2(count * 0x1p-31f)); }
    // count/2³¹ = 2^power·m, with m between 1/√2 and √2, and −ln m = 2·artanh s.
    let shifted = bitcast<vec4i>(count) - 0x4EB504F3;
    let power = vec4f(shifted >> vec4u(23u));
    let m = bitcast<vec4f>((shifted & vec4i(0x7FFFFF)) + 0x3F3504F3);
    let s = (1.0 - m) / (1.0 + m);
    let s2 = s * s;
    return s * (4.00000048 + s2 * (1.33304383 + s2 * 0.825950343)) - 1.3862943611 * power;
}

// The cosine and the sine of t·π/2, for t from −1 to 1.
fn half_circle(t: vec4f) -> mat2x4f {
    if !SOFTWARE { return mat2x4f(cos(1.5707963268 * t), sin(1.5707963268 * t)); }
    let t2 = t * t;
    return mat2x4f(
        0.999999954 + t2 * (-1.23369822 + t2 * (0.253650746 + t2 * (-0.0208106298 + t2 * 0.000858191616))),
        t * (1.57079101 + t2 * (-0.64589285 + t2 * (0.0794343446 - t2 * 0.00433309526))),
    );
}

// Signed conversions are single instructions on CPUs, and the bit that they leave over picks the
// half of the circle.
fn normal_pairs(size: vec4u, turn: vec4u) -> mat2x4f {
    let radius = sqrt(exponential(vec4f(vec4i(size >> vec4u(1u))) + 0.5));
    let signed = bitcast<vec4f>(bitcast<vec4u>(radius) ^ (size << vec4u(31u)));
    let unit = half_circle(vec4f(bitcast<vec4i>(turn)) * 0x1p-31f);
    return mat2x4f(signed * unit[0], signed * unit[1]);
}

// A quad of normals from each of four draws.
fn normals(bits: Words) -> mat4x4f {
    let first = normal_pairs(bits.a, bits.b);
    let second = normal_pairs(bits.c, bits.d);
    return transpose(mat4x4f(first[0], first[1], second[0], second[1]));
}
