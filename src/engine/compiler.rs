//! A job's pipelines. Each is compiled on a thread of its own, from when it is first mentioned.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use super::kernel::{EntryPoint, Kernel};
use super::stored;
use crate::gpu::{Gpu, Pace, Pipeline};

/// The largest offset alignment that an adapter may ask for.
pub(super) const DISPATCH_STRIDE: usize = 256;
/// The bindings of `bindings.wgsl`, and the first that a shader may write.
const BINDINGS: usize = 8;
const FIRST_WRITTEN: u32 = 5;
/// Operations that even a slow adapter finishes within a submission's time.
const FIRST_ALLOWANCE: f64 = 2e9;

pub(crate) struct Compiler {
    gpu: Gpu,
    layout: wgpu::BindGroupLayout,
    pipelines: RefCell<HashMap<(Kernel, EntryPoint), Arc<Pipeline>>>,
    paces: RefCell<HashMap<Kernel, Rc<Pace>>>,
    /// The pipelines that this job is the first to need, and the threads that compile them.
    new: RefCell<Vec<Arc<Pipeline>>>,
    threads: RefCell<Vec<JoinHandle<()>>>,
}

impl Compiler {
    pub(super) fn new(gpu: Gpu) -> Self {
        let entry = |binding: u32| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty: wgpu::BufferBindingType::Storage { read_only: binding < FIRST_WRITTEN },
                has_dynamic_offset: binding == 0,
                min_binding_size: None,
            },
            count: None,
        };
        let entries: Vec<_> = (0..BINDINGS as u32).map(entry).collect();
        let descriptor = wgpu::BindGroupLayoutDescriptor { label: Some("runs"), entries: &entries };
        let layout = gpu.device.create_bind_group_layout(&descriptor);
        let (pipelines, paces, new, threads) = Default::default();
        Self { gpu, layout, pipelines, paces, new, threads }
    }

    /// The pipelines that the job has asked for.
    pub fn count(&self) -> u64 {
        self.pipelines.borrow().len() as u64
    }

    /// The time that its threads have spent on compiling.
    pub fn time(&self) -> Duration {
        self.new.borrow().iter().filter_map(|pipeline| pipeline.compile_time()).sum()
    }

    pub(super) fn pipeline(&self, kernel: &Kernel, entry: EntryPoint) -> Arc<Pipeline> {
        let mut pipelines = self.pipelines.borrow_mut();
        pipelines.entry((*kernel, entry)).or_insert_with(|| self.start(kernel, entry)).clone()
    }

    fn start(&self, kernel: &Kernel, entry: EntryPoint) -> Arc<Pipeline> {
        tracing::debug!("using {} to {} with {}", entry.name(), kernel.mode, kernel.layout);
        let (device, rows) = (&self.gpu.device, stored::layout(&self.gpu, kernel.feed));
        let groups: Vec<_> = [&self.layout].into_iter().chain(&rows).map(Some).collect();
        let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: Some("runs"),
            bind_group_layouts: &groups,
            immediate_size: 0,
        });
        let pipeline = self.gpu.pipelines.find(device, kernel.source(entry), entry.name(), layout);
        if pipeline.compile_time().is_none() {
            let compiled = pipeline.clone();
            // Without a thread, the first submission compiles it.
            let thread = std::thread::Builder::new()
                .name("compile".into())
                .stack_size(8 << 20)
                .spawn(move || _ = compiled.compiled());
            self.threads.borrow_mut().extend(thread);
            self.new.borrow_mut().push(pipeline.clone());
        }
        pipeline
    }

    pub(super) fn pace(&self, kernel: &Kernel) -> Rc<Pace> {
        let mut paces = self.paces.borrow_mut();
        paces.entry(*kernel).or_insert_with(|| Rc::new(Pace::new(FIRST_ALLOWANCE))).clone()
    }

    pub(super) fn bind(&self, buffers: [&wgpu::Buffer; BINDINGS]) -> wgpu::BindGroup {
        let entry = |(binding, buffer)| {
            let size = wgpu::BufferSize::new(DISPATCH_STRIDE as u64).filter(|_| binding == 0);
            let resource =
                wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset: 0, size });
            wgpu::BindGroupEntry { binding, resource }
        };
        let entries: Vec<_> = (0..).zip(buffers).map(entry).collect();
        self.gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: Some("runs"),
            layout: &self.layout,
            entries: &entries,
        })
    }
}

impl Drop for Compiler {
    /// A process that exits while a driver is compiling may crash.
    fn drop(&mut self) {
        self.threads.take().into_iter().for_each(|thread| _ = thread.join());
    }
}
