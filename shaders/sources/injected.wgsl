// Gradients from a landscape: its true slope plus Gaussian noise of variance σ²/B.

// One draw stands for the whole batch, so a step costs the same at every B.
fn add_batch(leg: Leg, taken: u32, begin: u32, end: u32) {
    let batch = f32(leg.batch);
    let spread = sqrt(batch);
    var tiles: array<mat4x4f, LANE_TILES>;
    for (var t = 0u; t < LANE_TILES; t++) {
        tiles[t] = normals(threefry_four(Words(quads_of(t), vec4u(leg.first_step + taken), vec4u(replica), vec4u()), dispatch.key));
    }
    for (var q = 0u; q < LANE_QUADS; q++) {
        let kick = coordinates[q].scale * tiles[q / 4u][q % 4u];
        for (var k = 0u; k < RATES; k++) {
            var slope = landscape_slope(runs[k].delta[q], coordinates[q].curvature);
            if CENTRED { slope -= centre(k, q); }
            sums[k].gradient[q] = batch * slope + spread * kick;
            if NOISE {
                // B examples with this mean, each scattered as the one draw is.
                let gradient = sums[k].gradient[q] / batch;
                sums[k].squares += batch * gradient * gradient + (batch - 1.0) * kick * kick;
            }
        }
    }
}
