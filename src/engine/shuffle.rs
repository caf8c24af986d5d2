//! The shape of the Feistel network with which `sampler.wgsl` shuffles rows.

/// Splits row indices into two digits for the Feistel network: the bits of the low one, and the
/// radix of the high one. Their range exceeds N by less than one in √N, so walks are rare.
pub(super) fn digits(rows: u64) -> (u32, u32) {
    let low_bits = rows.next_power_of_two().ilog2().div_ceil(2).max(1);
    (low_bits, rows.div_ceil(1 << low_bits).max(2) as u32)
}

/// Each pair of rounds after the second divides the bias of pairs of rows by the smaller digit's
/// range. This leaves it under 2⁻¹⁸.
pub(super) fn feistel_pairs(rows: u64) -> u32 {
    2 + 18u32.div_ceil(digits(rows).1.ilog2())
}
