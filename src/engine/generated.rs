//! Reads generated rows back from the device.

use super::Layout;
use super::driver::{Driver, Slot, Submission};
use super::kernel::{CANARY_TRIPS, Entry, Feed, Keeps, Kernel, Sampler};
use super::orders::Order;
use crate::data::Generated;
use crate::error::Result;
use crate::problem::Loss;

pub(super) fn data_key(data: &Generated) -> [u32; 4] {
    [data.seed as u32, (data.seed >> 32) as u32, 0, 0]
}

/// Hands each row to `receive`: its features, as training sees them, and its target.
/// Logistic labels are 0 and 1.
pub(crate) fn read_rows(
    driver: &Driver,
    data: &Generated,
    loss: Loss,
    mut receive: impl FnMut(&[f32], f64) -> Result<()>,
) -> Result<()> {
    const WORKGROUP: u32 = 64;
    let dim = data.spectrum.len();
    let kernel = Kernel {
        layout: Layout { features: WORKGROUP, examples: 1, units: 1, rates: 1, block: 1 },
        subgroup: 1,
        software: driver.gpu.adapter().software,
        feed: Feed::Generated,
        dim,
        packed: 1,
        loss: Loss::Squared,
        ridge: false,
        sampler: Sampler::InOrder,
        feistel_pairs: 0,
        ahead: 0,
        varying: false,
        keeps: Keeps::default(),
    };
    let (quads, scales) = (
        dim as u64 / 4 + 1,
        data.spectrum.iter().map(|lambda| lambda.sqrt() as f32).collect::<Vec<_>>(),
    );
    let piece = (1 << 20) / quads;
    let mut x = vec![0.0; dim];
    for first in (0..data.examples).step_by(piece as usize) {
        let count = piece.min(data.examples - first);
        let order = Order {
            data_key: data_key(data),
            canary_trips: CANARY_TRIPS,
            units: count as u32,
            first_block: first as u32,
            ..Order::default()
        };
        let mut submission = Submission::default();
        driver.reserve(Slot::Partials, 16 * count * quads);
        submission.dispatch(
            Entry::ReadRows,
            order,
            [((count * quads) as u32).div_ceil(WORKGROUP), 1],
            0.0,
        );
        submission.read_back(Slot::Partials, 16 * count * quads);
        let mut read: Vec<f32> = Vec::new();
        driver.submit(&kernel, None, submission, |words| {
            read.extend_from_slice(bytemuck::cast_slice(words))
        })?;
        for normals in read.chunks(4 * quads as usize) {
            x.iter_mut()
                .zip(normals)
                .zip(&scales)
                .for_each(|((x, normal), scale)| *x = scale * normal);
            let y = x.iter().map(|&x| f64::from(x)).sum::<f64>()
                - f64::from(data.label_noise as f32 * normals[dim]);
            receive(&x, if loss == Loss::Logistic { f64::from(y > 0.0) } else { y })?;
        }
    }
    Ok(())
}
