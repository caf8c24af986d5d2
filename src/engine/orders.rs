//! The structs of `bindings.wgsl`, whose fields are explained there.

use bytemuck::{Pod, Zeroable};

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub(super) struct Order {
    pub key: [u32; 4],
    pub data_key: [u32; 4],
    pub rows: u32,
    pub low_bits: u32,
    pub high_radix: u32,
    pub shard_rows: u32,
    pub offset_scale: f32,
    pub momentum: f32,
    pub limit: f32,
    pub canary_trips: u32,
    pub units: u32,
    pub first_segment: u32,
    pub end_segment: u32,
    pub block_examples: u32,
    pub first_block: u32,
    pub first_slot: u32,
    pub slots: u32,
    pub filled_slots: u32,
    pub adds_carry: u32,
    pub ends_step: u32,
    pub first_step: u32,
    pub zero: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub(super) struct Segment {
    pub first_step: u32,
    pub steps: u32,
    pub batch: u32,
    pub per_example: f32,
    pub lr: f32,
    pub epoch: u32,
    pub position: u32,
    pub averaged: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub(super) struct Column {
    pub scale: [f32; 4],
    pub curvature: [f32; 4],
    pub ridge: [f32; 4],
    pub tilt: [f32; 4],
}
