//! Exit statuses.

pub const FAILED: u8 = 1;
pub const BAD_INPUT: u8 = 2;
pub const INTERRUPTED: u8 = 130;
/// As Rust itself exits after a panic.
pub const PANICKED: u8 = 101;
