// Stored rows in textures. Software adapters load from a buffer one lane and one float at a time,
// but gather texels for all lanes at once. A storage texture spares them the mip levels.

@group(1) @binding(0) var shard_0: texture_storage_2d<rgba32float, read>;
@group(1) @binding(1) var shard_1: texture_storage_2d<rgba32float, read>;
@group(1) @binding(2) var shard_2: texture_storage_2d<rgba32float, read>;
@group(1) @binding(3) var shard_3: texture_storage_2d<rgba32float, read>;
@group(1) @binding(4) var shard_4: texture_storage_2d<rgba32float, read>;
@group(1) @binding(5) var shard_5: texture_storage_2d<rgba32float, read>;
@group(1) @binding(6) var shard_6: texture_storage_2d<rgba32float, read>;
@group(1) @binding(7) var shard_7: texture_storage_2d<rgba32float, read>;

fn row_quad(row: u32, quad: u32) -> vec4f {
    var shard = 0u;
    if SHARDS > 1u { shard = row / dispatch.shard_rows; }
    let inner = row - shard * dispatch.shard_rows;
    let at = vec2u(inner % LINE_ROWS * ROW_QUADS + quad, inner / LINE_ROWS);
    if SHARDS > 1u && shard == 1u { return textureLoad(shard_1, at); }
    if SHARDS > 2u && shard == 2u { return textureLoad(shard_2, at); }
    if SHARDS > 3u && shard == 3u { return textureLoad(shard_3, at); }
    if SHARDS > 4u && shard == 4u { return textureLoad(shard_4, at); }
    if SHARDS > 5u && shard == 5u { return textureLoad(shard_5, at); }
    if SHARDS > 6u && shard == 6u { return textureLoad(shard_6, at); }
    if SHARDS > 7u && shard == 7u { return textureLoad(shard_7, at); }
    return textureLoad(shard_0, at);
}

// Reads from every cache line of four rows, so that a CPU waits for all of them at once. The result
// is 0, but compilers cannot know that, and keep the reads.
fn prefetch(rows: vec4u) -> u32 {
    const LINE_QUADS = 4u;
    if ROW_QUADS <= LINE_QUADS { return 0u; }
    var bits = 0u;
    var quad = feature_lane / DRAWERS * LINE_QUADS;
    loop {
        let words = bitcast<vec4u>(transpose(row_tile(rows, vec4u(min(quad, DIM / 4u))))[0]);
        bits |= words.x | words.y | words.z | words.w;
        quad += FEATURE_LANES / DRAWERS * LINE_QUADS;
        if quad + 1u >= rolled(ROW_QUADS) { break; }
    }
    return bits & dispatch.zero;
}
