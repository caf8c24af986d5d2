//! Puts a dataset's rows on the device, split over as many bindings as they need.

use rayon::prelude::*;

use super::driver::Driver;
use super::kernel::{Feed, row_quads};
use crate::data::Dataset;
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::numeric::dot;
use crate::problem::Loss;

const TEXEL: wgpu::TextureFormat = wgpu::TextureFormat::Rgba32Float;
const MAX_SHARDS: usize = 8;
/// Running out of staging memory loses the device, so rows go up in pieces.
const UPLOAD_BYTES: usize = 1 << 23;

/// How rows are held on the device.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Storage {
    pub textures: bool,
    pub shard_bytes: u64,
}

impl Storage {
    pub fn best_for(gpu: &Gpu) -> Self {
        let adapter = gpu.adapter();
        // The largest texture that every llvmpipe accepts.
        let shard_bytes =
            if adapter.software { 1 << 30 } else { adapter.max_binding_bytes.min(1 << 32) };
        Self { textures: adapter.software, shard_bytes }
    }
}

/// What the device's rows are made from.
pub(super) struct Upload<'a> {
    pub rows: &'a Dataset,
    pub loss: Loss,
    pub anchor: &'a [f64],
    pub unit: f64,
}

pub(super) struct StoredRows {
    pub feed: Feed,
    pub shard_rows: usize,
    pub layout: wgpu::BindGroupLayout,
    pub bound: wgpu::BindGroup,
}

enum Shard {
    Buffer(wgpu::Buffer),
    Texture(wgpu::TextureView),
}

impl Upload<'_> {
    /// Each row's features and then its offset, as `loss.wgsl` takes them. Rows past the end are 0.
    fn encode(&self, rows: std::ops::Range<usize>, row_quads: usize) -> Vec<f32> {
        let (dim, stride) = (self.rows.dim(), 4 * row_quads);
        let mut floats = vec![0.0; rows.len() * stride];
        let real = floats
            .par_chunks_mut(stride)
            .zip(rows.start..rows.end.min(self.rows.len()))
            .with_min_len(256);
        real.for_each_init(
            || vec![0.0; dim],
            |x, (out, row)| {
                let y = self.rows.fill(row, x);
                let margin = dot(x, self.anchor);
                let (sign, offset) = if self.loss == Loss::Logistic {
                    (y.signum(), y.signum() * margin)
                } else {
                    (1.0, (margin - y) / self.unit)
                };
                out.iter_mut().zip(x.iter()).for_each(|(out, x)| *out = (sign * x) as f32);
                out[dim] = offset as f32;
            },
        );
        floats
    }

    pub fn to(&self, driver: &Driver, storage: Storage) -> Result<StoredRows> {
        let row_quads = row_quads(self.rows.dim(), storage.textures);
        let (gpu, row_bytes) = (&driver.gpu, 16 * row_quads);
        let side = gpu.device.limits().max_texture_dimension_2d as usize;
        // A texture's line holds whole rows; in a buffer, a line is one row. Drivers pad lines.
        let room = (storage.shard_bytes as usize / row_bytes).max(1);
        let line_rows = if storage.textures {
            1 << (side / row_quads).min(room).min(self.rows.len()).max(1).ilog2()
        } else {
            1
        };
        let shard_lines =
            if storage.textures { (room / line_rows / 4 * 4).clamp(1, side) } else { room };
        let lines = self.rows.len().div_ceil(line_rows);
        if lines > MAX_SHARDS * shard_lines {
            let (needed, most) = (
                (self.rows.len() * row_bytes) as f64 / 1e9,
                (MAX_SHARDS * shard_lines * line_rows * row_bytes) as f64 / 1e9,
            );
            return Err(Error::Input(format!(
                "the data takes {needed:.3} GB on the device, and this adapter can bind {most:.3} GB"
            )));
        }
        let shard = |first_line: usize| -> Result<Shard> {
            let (lines, line_bytes) = (shard_lines.min(lines - first_line), line_rows * row_bytes);
            let shard = Shard::new(gpu, storage.textures, line_bytes, lines);
            let piece = (UPLOAD_BYTES / line_bytes).max(1);
            for line in (0..lines).step_by(piece) {
                driver.check_cancel()?;
                gpu.check()?;
                let floats = self.encode(
                    (first_line + line) * line_rows
                        ..(first_line + lines.min(line + piece)) * line_rows,
                    row_quads,
                );
                shard.write(gpu, line, line_bytes, bytemuck::cast_slice(&floats));
                gpu.run(None)?;
            }
            Ok(shard)
        };
        let shards: Vec<Shard> =
            (0..lines).step_by(shard_lines).map(shard).collect::<Result<_>>()?;
        let count = shards.len() as u32;
        let feed = if storage.textures {
            Feed::Textures { shards: count, line_rows: line_rows as u32 }
        } else {
            Feed::Buffers { shards: count }
        };
        let (layout, bound) = bind(gpu, &shards);
        Ok(StoredRows { feed, shard_rows: shard_lines * line_rows, layout, bound })
    }
}

impl Shard {
    fn new(gpu: &Gpu, texture: bool, line_bytes: usize, lines: usize) -> Self {
        if !texture {
            return Self::Buffer(gpu.buffer(
                "rows",
                (line_bytes * lines) as u64,
                wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_DST,
            ));
        }
        let texture = gpu.device.create_texture(&wgpu::TextureDescriptor {
            label: Some("rows"),
            size: extent(line_bytes, lines),
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: TEXEL,
            usage: wgpu::TextureUsages::STORAGE_BINDING | wgpu::TextureUsages::COPY_DST,
            view_formats: &[],
            texture_binding_view_dimension: None,
        });
        Self::Texture(texture.create_view(&wgpu::TextureViewDescriptor::default()))
    }

    fn write(&self, gpu: &Gpu, first_line: usize, line_bytes: usize, bytes: &[u8]) {
        match self {
            Self::Buffer(buffer) => {
                gpu.queue.write_buffer(buffer, (first_line * line_bytes) as u64, bytes)
            }
            Self::Texture(view) => {
                let target = wgpu::TexelCopyTextureInfo {
                    origin: wgpu::Origin3d { x: 0, y: first_line as u32, z: 0 },
                    ..view.texture().as_image_copy()
                };
                let layout = wgpu::TexelCopyBufferLayout {
                    offset: 0,
                    bytes_per_row: Some(line_bytes as u32),
                    rows_per_image: None,
                };
                gpu.queue.write_texture(
                    target,
                    bytes,
                    layout,
                    extent(line_bytes, bytes.len() / line_bytes),
                );
            }
        }
    }

    fn binding(&self) -> (wgpu::BindingType, wgpu::BindingResource<'_>) {
        match self {
            Self::Buffer(buffer) => {
                let ty = wgpu::BufferBindingType::Storage { read_only: true };
                (
                    wgpu::BindingType::Buffer {
                        ty,
                        has_dynamic_offset: false,
                        min_binding_size: None,
                    },
                    buffer.as_entire_binding(),
                )
            }
            Self::Texture(view) => {
                let (access, view_dimension) =
                    (wgpu::StorageTextureAccess::ReadOnly, wgpu::TextureViewDimension::D2);
                (
                    wgpu::BindingType::StorageTexture { access, format: TEXEL, view_dimension },
                    wgpu::BindingResource::TextureView(view),
                )
            }
        }
    }
}

fn extent(line_bytes: usize, lines: usize) -> wgpu::Extent3d {
    wgpu::Extent3d { width: line_bytes as u32 / 16, height: lines as u32, depth_or_array_layers: 1 }
}

/// Bindings that the data does not need repeat its shards.
fn bind(gpu: &Gpu, shards: &[Shard]) -> (wgpu::BindGroupLayout, wgpu::BindGroup) {
    let entries = (0..MAX_SHARDS as u32).zip(shards.iter().cycle()).map(|(binding, shard)| {
        let (ty, resource) = shard.binding();
        (
            wgpu::BindGroupLayoutEntry {
                binding,
                visibility: wgpu::ShaderStages::COMPUTE,
                ty,
                count: None,
            },
            wgpu::BindGroupEntry { binding, resource },
        )
    });
    let (kinds, resources): (Vec<_>, Vec<_>) = entries.unzip();
    let layout = gpu.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
        label: Some("rows"),
        entries: &kinds,
    });
    let bound = gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: Some("rows"),
        layout: &layout,
        entries: &resources,
    });
    (layout, bound)
}
