// The update rule, from the batch's sums: v ← βv + ĝ, δ ← δ − ηv.

fn total(v: vec4f) -> f32 {
    return (v.x + v.y) + (v.z + v.w);
}

// A CPU loads for one lane after another, so one lane loads for its neighbours.
fn learning_rate(segment: Segment, taken: u32) -> f32 {
    if !VARYING { return segment.lr; }
    const SPAN = select(1u, SUBGROUP, SOFTWARE);
    var bits = 0u;
    if lane % SPAN == 0u { bits = bitcast<u32>(step_rates[segment.first_step + taken - order.first_step]); }
    return bitcast<f32>(lane_first(bits, SPAN));
}

fn update(segment: Segment, taken: u32) {
    let lr = learning_rate(segment, taken);
    for (var k = 0u; k < RATES; k++) {
        var size = vec4f();
        var batch_norm2 = vec4f();
        var gradient_norm2 = vec4f();
        for (var q = 0u; q < LANE_QUADS; q++) {
            var gradient = sums[k].gradient[q] * segment.per_example;
            batch_norm2 += gradient * gradient;
            if RIDGE { gradient += columns[q].ridge * runs[k].delta[q] + columns[q].tilt; }
            gradient_norm2 += gradient * gradient;
            if MOMENTUM {
                runs[k].velocity[q] = order.momentum * runs[k].velocity[q] + gradient;
                gradient = runs[k].velocity[q];
            }
            runs[k].delta[q] -= (lr * runs[k].rate) * gradient;
            if AVERAGE { runs[k].mean[q] += (runs[k].delta[q] - runs[k].mean[q]) / f32(segment.averaged + taken + 1u); }
            size += columns[q].curvature * runs[k].delta[q] * runs[k].delta[q];
        }
        if NOISE {
            runs[k].noise += vec2f(total(sums[k].squares * segment.per_example - batch_norm2), total(gradient_norm2));
        }
        // Shaders may assume that NaN never occurs, so the limit is compared on the bits, where NaN
        // is above every number. Packed runs each have their own components.
        if !PACKED { size.x = total(size); }
        let over = bitcast<vec4u>(size) > vec4u(bitcast<u32>(order.limit));
        let crossed = min(runs[k].crossed, select(vec4u(0xffffffffu), vec4u(segment.first_step + taken + 1u), over));
        if PACKED { runs[k].crossed = crossed; } else { runs[k].crossed.x = crossed.x; }
    }
}
