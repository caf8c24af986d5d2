// Writes generated rows out, so that the host solves and exports the very rows that training sees.

@group(0) @binding(5) var<storage, read_write> rows_out: array<vec4f>;

struct Run {
    delta: Share,
}

@compute @workgroup_size(WORKGROUP)
fn read_rows(invocation: Invocation) {
    dispatch = dispatch_in;
    let quads = DIM / 4u + 1u;
    let at = invocation.group.x * WORKGROUP + invocation.lane;
    if at < dispatch.end_unit * quads {
        rows_out[at] = row_tile(vec4u(dispatch.first_block + at / quads), vec4u(at % quads))[0];
    }
    sign_receipt(invocation.lane);
}
