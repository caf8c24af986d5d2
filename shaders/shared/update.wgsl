// The update rule, from the batch's sums: v ← βv + ĝ, δ ← δ − ηv.

fn total(v: vec4f) -> f32 {
    return (v.x + v.y) + (v.z + v.w);
}

fn update(segment: Segment, taken: u32) {
    let per_example = 1.0 / f32(segment.batch);
    for (var k = 0u; k < RATES; k++) {
        var size = vec4f();
        var batch_norm2 = vec4f();
        var gradient_norm2 = vec4f();
        for (var q = 0u; q < LANE_QUADS; q++) {
            var gradient = sum[k][q] * per_example;
            batch_norm2 += gradient * gradient;
            if RIDGE { gradient += columns[q].ridge * delta[k][q] + columns[q].tilt; }
            gradient_norm2 += gradient * gradient;
            if MOMENTUM {
                velocity[k][q] = order.momentum * velocity[k][q] + gradient;
                gradient = velocity[k][q];
            }
            delta[k][q] -= (segment.lr * rate[k]) * gradient;
            if AVERAGE { mean[k][q] += (delta[k][q] - mean[k][q]) / f32(segment.averaged + taken + 1u); }
            size += columns[q].curvature * delta[k][q] * delta[k][q];
        }
        if NOISE {
            noise[k] += vec2f(total(squares[k] * per_example - batch_norm2), total(gradient_norm2));
        }
        // Shaders may assume that NaN never occurs, so the limit is compared on the bits, where NaN
        // is above every number. Packed runs each have their own components.
        if !PACKED { size = vec4f(total(size)); }
        let over = bitcast<vec4u>(size) > vec4u(bitcast<u32>(order.limit));
        crossed[k] = min(crossed[k], select(vec4u(0xffffffffu), vec4u(segment.first_step + taken + 1u), over));
    }
}
