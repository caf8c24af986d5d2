// What rows add to a batch's sums. An example's gradient is its loss's slope times x.

// Runs too large for the registers take several examples in a pass, and so are loaded less often.
fn add_examples(given: array<Example, PASS>) {
    var examples = given;
    var slopes: array<vec4f, RATES>;
    for (var k = 0u; k < RATES; k++) {
        let margins = margins_of(k, &examples);
        for (var i = 0u; i < PASS; i++) {
            slopes[k][i] = examples[i].weight * loss_slope(margins[i], examples[i].offset, examples[i].label);
        }
    }
    for (var k = 0u; k < RATES; k++) {
        for (var q = 0u; q < LANE_QUADS; q++) {
            for (var i = 0u; i < PASS; i++) {
                var gradient = slopes[k][i] * examples[i].x[q];
                if CENTRED { gradient -= examples[i].weight * centre(k, q); }
                sums[k].gradient[q] += gradient;
                if NOISE { sums[k].squares += gradient * gradient; }
            }
        }
    }
}
