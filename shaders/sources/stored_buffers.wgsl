// Stored rows in buffers, split over up to eight bindings.

@group(1) @binding(0) var<storage> shard_0: array<vec4f>;
@group(1) @binding(1) var<storage> shard_1: array<vec4f>;
@group(1) @binding(2) var<storage> shard_2: array<vec4f>;
@group(1) @binding(3) var<storage> shard_3: array<vec4f>;
@group(1) @binding(4) var<storage> shard_4: array<vec4f>;
@group(1) @binding(5) var<storage> shard_5: array<vec4f>;
@group(1) @binding(6) var<storage> shard_6: array<vec4f>;
@group(1) @binding(7) var<storage> shard_7: array<vec4f>;

fn row_quad(row: u32, quad: u32) -> vec4f {
    // The shard comes first, because row·DIM can overflow.
    var shard = 0u;
    if SHARDS > 1u { shard = row / dispatch.shard_rows; }
    let at = (row - shard * dispatch.shard_rows) * ROW_QUADS + quad;
    if SHARDS > 1u && shard == 1u { return shard_1[at]; }
    if SHARDS > 2u && shard == 2u { return shard_2[at]; }
    if SHARDS > 3u && shard == 3u { return shard_3[at]; }
    if SHARDS > 4u && shard == 4u { return shard_4[at]; }
    if SHARDS > 5u && shard == 5u { return shard_5[at]; }
    if SHARDS > 6u && shard == 6u { return shard_6[at]; }
    if SHARDS > 7u && shard == 7u { return shard_7[at]; }
    return shard_0[at];
}

// A GPU hides its waits behind other lanes.
fn prefetch(rows: vec4u) -> u32 {
    return 0u;
}
