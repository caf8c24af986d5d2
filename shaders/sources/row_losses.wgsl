// What rows add to an evaluation: their loss or, if ABOVE_TANGENT, their share of the excess.
//
// At the optimum the rows' slopes cancel, so the excess is the mean of how far each row's loss stands
// above its tangent there. No such term is negative, and f32 loses nothing between rows. Less its
// second-order part, which is added exactly elsewhere, a term is so small that a sample of rows will do.

// Every feature lane has each margin, and one of them counts it.
var<private> term_weight: f32;

fn add_rows(step: u32, block: u32) {
    var leg = legs[dispatch.first_leg];
    term_weight = select(0.0, leg.per_example, feature_lane == 0u);
    leg.first_step = step;
    let begin = block * dispatch.block_examples;
    add_batch(leg, 0u, begin, min(begin + dispatch.block_examples, leg.batch));
}

fn add_examples(given: array<Example, PASS>) {
    var examples = given;
    for (var i = 0u; i < PASS; i++) {
        // A stored row's offset is taken at the optimum already.
        if ABOVE_TANGENT && GENERATED {
            var products = vec4f();
            for (var q = 0u; q < LANE_QUADS; q++) { products += examples[i].x[q] * coordinates[q].optimum; }
            examples[i].offset += lane_sum(vec4f(total(products)), 1u, 1u, FEATURE_LANES).x;
        }
    }
    for (var k = 0u; k < RATES; k++) {
        let margins = margins_of(k, &examples);
        for (var i = 0u; i < PASS; i++) {
            let term = row_term(margins[i], examples[i].offset, examples[i].label);
            runs[k].value.x += (examples[i].weight * term_weight) * term;
        }
    }
}

fn row_term(margin: f32, offset: f32, label: f32) -> f32 {
    if !ABOVE_TANGENT { return loss_value(margin, offset, label); }
    let curvature = dispatch.quadratic_share * loss_curvature(offset);
    return loss_above_tangent(margin, offset) - 0.5 * curvature * margin * margin;
}
