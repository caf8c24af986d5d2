// Standard normals by Box–Muller. A GPU has instructions for log, sin and cos. A software adapter
// has routines for any argument, which cost twice what the minimax fits here do, to within 1e-6.

// Squared radii are counted in this unit, which makes a float's exponent bits their whole part.
const UNIT = 1.3862943611 * 0x1p-23;
const ROOT = sqrt(UNIT);

// −2·ln(count/2³¹) in units, for a count from ½ to 2³¹. It is never negative.
fn exponential(count: vec4f) -> vec4f {
    if !SOFTWARE { return max(vec4f(0.0), -0x1p23f * log2(count * 0x1p-31f)); }
    // With the nearest power of two, ln(power/count) = 2·artanh s.
    let power_bits = (bitcast<vec4i>(count) + 0x4AFB0D) & vec4i(0x7F800000);
    let power = bitcast<vec4f>(power_bits);
    let s = (power - count) / (power + count);
    let s2 = s * s;
    return s * (4.00000048 / UNIT + s2 * (1.33304383 / UNIT + s2 * (0.825950343 / UNIT))) + vec4f(0x4F000000 - power_bits);
}

// The cosine and the sine of t·π/2, for t from −1 to 1, on a circle of radius ROOT.
fn half_circle(t: vec4f) -> mat2x4f {
    if !SOFTWARE { return ROOT * mat2x4f(cos(1.5707963268 * t), sin(1.5707963268 * t)); }
    const COS = ROOT * vec4(-1.23369822, 0.253650746, -0.0208106298, 0.000858191616);
    const SIN = ROOT * vec4(1.57079101, -0.64589285, 0.0794343446, -0.00433309526);
    let t2 = t * t;
    return mat2x4f(
        ROOT * 0.999999954 + t2 * (COS.x + t2 * (COS.y + t2 * (COS.z + t2 * COS.w))),
        t * (SIN.x + t2 * (SIN.y + t2 * (SIN.z + t2 * SIN.w))),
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
