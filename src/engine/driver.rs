//! The device's side of the engine: pipelines, working buffers and checked submissions.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use wgpu::BufferUsages as Usage;

use super::kernel::{Entry, Kernel};
use super::orders::{Order, Segment};
use super::stored::StoredRows;
use crate::error::{Error, Result};
use crate::gpu::{Gpu, Pace};

/// The largest offset alignment that an adapter may ask for.
const ORDER_STRIDE: usize = 256;
const MAX_ORDERS: usize = 512;
pub(super) const MAX_SEGMENTS: usize = 1 << 15;
const MAX_STAGED_BYTES: u64 = 1 << 25;
const RECEIPT_BYTES: u64 = 8;

/// In the order of their bindings, and then the buffer that the host reads.
#[derive(Clone, Copy, Debug)]
pub(super) enum Slot {
    Orders,
    Segments,
    StepRates,
    Columns,
    Records,
    Partials,
    Receipt,
    Staging,
}

enum Command {
    Dispatch(Entry, [u32; 2]),
    ReadBack(Slot, u64),
}

/// Work that goes to the device in one piece.
#[derive(Default)]
pub(super) struct Submission {
    commands: Vec<Command>,
    orders: Vec<u8>,
    pub segments: Vec<Segment>,
    pub work: f64,
    staged_bytes: u64,
    workgroups: u64,
}

impl Submission {
    pub fn dispatch(&mut self, entry: Entry, order: Order, groups: [u32; 2], work: f64) {
        self.commands.push(Command::Dispatch(entry, groups));
        self.orders.extend(bytemuck::bytes_of(&order));
        self.orders.resize(self.orders.len().next_multiple_of(ORDER_STRIDE), 0);
        self.workgroups += u64::from(groups[0]) * u64::from(groups[1]);
        self.work += work;
    }

    pub fn read_back(&mut self, slot: Slot, bytes: u64) {
        self.commands.push(Command::ReadBack(slot, bytes));
        self.staged_bytes += bytes;
    }

    pub fn is_full(&self) -> bool {
        self.orders.len() >= MAX_ORDERS * ORDER_STRIDE
            || self.segments.len() >= MAX_SEGMENTS
            || self.staged_bytes >= MAX_STAGED_BYTES
    }
}

pub(crate) struct Driver {
    pub gpu: Gpu,
    cancel: Arc<AtomicBool>,
    layout: wgpu::BindGroupLayout,
    buffers: RefCell<([wgpu::Buffer; 8], wgpu::BindGroup)>,
    pipelines: RefCell<HashMap<(Kernel, Entry), wgpu::ComputePipeline>>,
    paces: RefCell<HashMap<Kernel, Pace>>,
    /// Fixes the work in a submission, so that tests can show that it changes nothing.
    pub(super) fixed_allowance: Option<f64>,
}

impl Driver {
    pub fn new(gpu: Gpu, cancel: Arc<AtomicBool>) -> Self {
        let entry = |binding: u32| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty: wgpu::BufferBindingType::Storage { read_only: binding < Slot::Records as u32 },
                has_dynamic_offset: binding == Slot::Orders as u32,
                min_binding_size: None,
            },
            count: None,
        };
        let entries: Vec<_> = (0..Slot::Staging as u32).map(entry).collect();
        let layout = gpu.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label: Some("runs"),
            entries: &entries,
        });
        let slots = [
            Slot::Orders,
            Slot::Segments,
            Slot::StepRates,
            Slot::Columns,
            Slot::Records,
            Slot::Partials,
            Slot::Receipt,
            Slot::Staging,
        ];
        let buffers = slots.map(|slot| new_buffer(&gpu, slot, ORDER_STRIDE as u64));
        let bound = bind(&gpu, &layout, &buffers);
        let (pipelines, paces) = Default::default();
        Self {
            gpu,
            cancel,
            layout,
            buffers: RefCell::new((buffers, bound)),
            pipelines,
            paces,
            fixed_allowance: None,
        }
    }

    pub fn check_cancel(&self) -> Result<()> {
        if self.cancel.load(Ordering::Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// Makes a buffer hold at least `bytes`. Growing it loses its contents.
    pub(super) fn reserve(&self, slot: Slot, bytes: u64) {
        let (buffers, bound) = &mut *self.buffers.borrow_mut();
        if buffers[slot as usize].size() < bytes {
            buffers[slot as usize] = new_buffer(&self.gpu, slot, bytes.next_power_of_two());
            *bound = bind(&self.gpu, &self.layout, buffers);
        }
    }

    pub(super) fn write(&self, slot: Slot, bytes: &[u8]) {
        self.reserve(slot, bytes.len() as u64);
        self.gpu.queue.write_buffer(&self.buffers.borrow().0[slot as usize], 0, bytes);
    }

    /// The work that one submission of `kernel` should hold.
    pub(super) fn allowance(&self, kernel: &Kernel) -> f64 {
        self.fixed_allowance.unwrap_or_else(|| {
            self.paces.borrow_mut().entry(*kernel).or_insert(Pace::new(2e9)).allowance()
        })
    }

    /// Runs a submission, makes sure that all of it ran, and hands each read-back to `receive`.
    pub(super) fn submit(
        &self,
        kernel: &Kernel,
        rows: Option<&StoredRows>,
        submission: Submission,
        mut receive: impl FnMut(&[u32]),
    ) -> Result<()> {
        self.check_cancel()?;
        self.write(Slot::Orders, &submission.orders);
        self.write(Slot::Segments, bytemuck::cast_slice(&submission.segments));
        self.reserve(Slot::Staging, submission.staged_bytes + RECEIPT_BYTES);
        let commands = self.encode(kernel, rows, &submission)?;
        let started = Instant::now();
        self.gpu.run(Some(commands))?;
        if let Some(pace) = self.paces.borrow_mut().get_mut(kernel) {
            pace.record(submission.work, started.elapsed());
        }
        let staging = &self.buffers.borrow().0[Slot::Staging as usize];
        self.gpu.read(staging, submission.staged_bytes + RECEIPT_BYTES, |words| {
            let (mut staged, receipt) = words.split_at(words.len() - 2);
            if receipt != [submission.workgroups as u32, 0] {
                return Err(self.gpu.failed(
                    "it cut a shader short or reordered its lanes, so the results would be wrong",
                ));
            }
            for command in &submission.commands {
                if let Command::ReadBack(_, bytes) = command {
                    receive(staged.split_off(..*bytes as usize / 4).unwrap_or_default());
                }
            }
            Ok(())
        })?
    }

    fn encode(
        &self,
        kernel: &Kernel,
        rows: Option<&StoredRows>,
        submission: &Submission,
    ) -> Result<wgpu::CommandBuffer> {
        let (buffers, bound) = &*self.buffers.borrow();
        let (receipt, staging) =
            (&buffers[Slot::Receipt as usize], &buffers[Slot::Staging as usize]);
        let mut encoder = self
            .gpu
            .device
            .create_command_encoder(&wgpu::CommandEncoderDescriptor { label: Some("steps") });
        encoder.clear_buffer(receipt, 0, None);
        let (mut order_offset, mut staged) = (0, 0);
        let both_dispatch = |a: &Command, b: &Command| {
            matches!((a, b), (Command::Dispatch(..), Command::Dispatch(..)))
        };
        for commands in submission.commands.chunk_by(both_dispatch) {
            if let [Command::ReadBack(slot, bytes)] = *commands {
                encoder.copy_buffer_to_buffer(&buffers[slot as usize], 0, staging, staged, bytes);
                staged += bytes;
                continue;
            }
            let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
                label: Some("steps"),
                timestamp_writes: None,
            });
            pass.set_bind_group(1, rows.map(|rows| &rows.bound), &[]);
            for command in commands {
                let Command::Dispatch(entry, [x, y]) = *command else { continue };
                pass.set_pipeline(&self.pipeline(kernel, entry, rows)?);
                pass.set_bind_group(0, bound, &[order_offset]);
                pass.dispatch_workgroups(x, y, 1);
                order_offset += ORDER_STRIDE as u32;
            }
        }
        encoder.copy_buffer_to_buffer(receipt, 0, staging, staged, RECEIPT_BYTES);
        Ok(encoder.finish())
    }

    fn pipeline(
        &self,
        kernel: &Kernel,
        entry: Entry,
        rows: Option<&StoredRows>,
    ) -> Result<wgpu::ComputePipeline> {
        let mut pipelines = self.pipelines.borrow_mut();
        let pipeline = pipelines.entry((*kernel, entry)).or_insert_with(|| {
            tracing::debug!("using {} with {}", entry.name(), kernel.layout);
            let groups: Vec<_> =
                [&self.layout].into_iter().chain(rows.map(|rows| &rows.layout)).map(Some).collect();
            let descriptor = wgpu::PipelineLayoutDescriptor {
                label: Some("runs"),
                bind_group_layouts: &groups,
                immediate_size: 0,
            };
            self.gpu.pipeline(
                kernel.source(entry),
                entry.name(),
                &self.gpu.device.create_pipeline_layout(&descriptor),
            )
        });
        self.gpu.check().map(|()| pipeline.clone())
    }
}

fn new_buffer(gpu: &Gpu, slot: Slot, bytes: u64) -> wgpu::Buffer {
    let usage = if matches!(slot, Slot::Staging) {
        Usage::MAP_READ
    } else {
        Usage::STORAGE | Usage::COPY_SRC
    };
    gpu.buffer(&format!("{slot:?}"), bytes, usage | Usage::COPY_DST)
}

fn bind(gpu: &Gpu, layout: &wgpu::BindGroupLayout, buffers: &[wgpu::Buffer]) -> wgpu::BindGroup {
    let entry = |(binding, buffer)| {
        let size =
            wgpu::BufferSize::new(ORDER_STRIDE as u64).filter(|_| binding == Slot::Orders as u32);
        wgpu::BindGroupEntry {
            binding,
            resource: wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                buffer,
                offset: 0,
                size,
            }),
        }
    };
    let entries: Vec<_> = (0..Slot::Staging as u32).zip(buffers).map(entry).collect();
    gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: Some("runs"),
        layout,
        entries: &entries,
    })
}
