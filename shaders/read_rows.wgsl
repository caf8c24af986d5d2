// Writes generated rows out, so that the host solves and exports the very rows that training sees.

@compute @workgroup_size(WORKGROUP)
fn read_rows(invocation: Invocation) {
    order = order_in;
    let quads = DIM / 4u + 1u;
    let at = invocation.group.x * WORKGROUP + invocation.lane;
    if at < order.units * quads {
        partials[at] = row_tile(vec4u(order.first_block + at / quads), vec4u(at % quads))[0];
    }
    sign_receipt(invocation.lane);
}
