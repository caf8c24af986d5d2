// What stored rows have in common, wherever `row_quad` finds them.

fn row_tile(rows: vec4u, quads: vec4u) -> mat4x4f {
    return mat4x4f(row_quad(rows.x, quads.x), row_quad(rows.y, quads.y), row_quad(rows.z, quads.z), row_quad(rows.w, quads.w));
}
