// Generated rows take no memory: a row's standard normals follow from its index.

fn row_quad(row: u32, quad: u32) -> vec4f {
    return normals(threefry(vec4u(row, quad, 0u, 0u), order.data_key));
}
