//! Checks that need no device.

use std::mem::offset_of;

use wgpu::naga;

use super::*;
use crate::gpu::Adapter;
use crate::problem::Shape;

fn validated(kernel: &Kernel) -> naga::Module {
    let source = kernel.source(kernel.entry(1));
    let module = naga::front::wgsl::parse_str(&source)
        .unwrap_or_else(|error| panic!("{}", error.emit_to_string(&source)));
    let capabilities = if kernel.subgroup > 1 {
        naga::valid::Capabilities::SUBGROUP
    } else {
        naga::valid::Capabilities::empty()
    };
    naga::valid::Validator::new(naga::valid::ValidationFlags::all(), capabilities)
        .validate(&module)
        .unwrap();
    module
}

fn kernel(feed: Feed, subgroup: u32, extras: bool) -> Kernel {
    let layout = Layout { features: 2, examples: 64, units: 1, rates: 2, block: 16 };
    let keeps = Keeps { velocity: extras, mean: extras, noise: extras, centre: extras };
    let loss = if extras { Loss::Logistic } else { Loss::Squared };
    Kernel {
        layout,
        subgroup,
        software: subgroup == 1,
        feed,
        dim: 33,
        packed: 1,
        loss,
        ridge: extras,
        sampler: Sampler::Subset,
        feistel_pairs: 4,
        ahead: (extras && !matches!(feed, Feed::Injected(_))).into(),
        varying: extras,
        keeps,
    }
}

#[test]
fn every_composed_shader_is_valid() {
    let rows =
        [Feed::Generated, Feed::Buffers { shards: 3 }, Feed::Textures { shards: 1, line_rows: 8 }];
    for feed in
        rows.into_iter().chain([Shape::Quadratic, Shape::Saddle, Shape::Wells].map(Feed::Injected))
    {
        for (subgroup, extras) in [(1, false), (1, true), (32, false), (32, true)] {
            assert!(validated(&kernel(feed, subgroup, extras)).entry_points.len() >= 3);
        }
    }
}

#[test]
fn structs_are_laid_out_alike_on_both_sides() {
    let module = validated(&kernel(Feed::Generated, 1, false));
    let members = |name: &str| match &module
        .types
        .iter()
        .find(|(_, ty)| ty.name.as_deref() == Some(name))
        .unwrap()
        .1
        .inner
    {
        naga::TypeInner::Struct { members, span } => (
            members
                .iter()
                .map(|member| (member.name.clone().unwrap(), member.offset as usize))
                .collect::<Vec<_>>(),
            *span as usize,
        ),
        other => panic!("{other:?}"),
    };
    macro_rules! offsets {
        ($name:ident: $($field:ident)+) => { vec![$((stringify!($field).to_string(), offset_of!($name, $field))),+] };
    }
    let order = offsets!(Order: key data_key rows low_bits high_radix shard_rows offset_scale momentum limit canary_trips units
        first_segment end_segment block_examples first_block first_slot slots filled_slots adds_carry ends_step first_step zero);
    assert_eq!(members("Order").0, order);
    assert_eq!(
        members("Segment"),
        (
            offsets!(Segment: first_step steps batch per_example lr epoch position averaged),
            size_of::<Segment>()
        )
    );
    assert_eq!(
        members("Column"),
        (offsets!(Column: scale curvature ridge tilt), size_of::<Column>())
    );
}

#[test]
fn the_layout_rule_fits_every_adapter_and_shape() {
    for (software, max_workgroup, subgroup) in
        [(true, 1024, 8), (true, 1024, 1), (false, 1024, 32), (false, 256, 1)]
    {
        let [name, backend, driver] = Default::default();
        let adapter = Adapter {
            name,
            backend,
            driver,
            software,
            max_binding_bytes: 1 << 27,
            max_workgroup,
            subgroup,
        };
        for dim in [1, 4, 5, 33, 255, 257, 1000, 5000, 16_384] {
            for (replicas, rates, batch) in
                [(1, 1, 1), (1, 1, 1 << 30), (7, 3, 3), (16, 16, 4096), (1 << 20, 1, 32)]
            {
                Layout::choose(&adapter, JobShape { dim, replicas, rates, batch })
                    .check(&adapter, dim)
                    .unwrap();
            }
        }
    }
}
