//! λ_max and R² of a loss over rows, from its greatest curvature. They set the safe rate.

use super::hessian::{Hessian, Solver};
use super::optimum::Optimum;
use crate::numeric::{add_scaled, apply, dot, largest};
use crate::objective::RowObjective;

pub(super) fn of_rows(objective: RowObjective, optimum: Option<&Optimum>) -> (f64, f64) {
    let RowObjective { rows, loss, ridge } = objective;
    let (width, most) = (rows.width(), loss.greatest_curvature());
    let bound = optimum.map(|optimum| match &optimum.hessian {
        Hessian::Dense(matrix, _) if loss.is_quadratic() => matrix.clone(),
        _ => objective.hessian(|_, _| most),
    });
    if let Some((solver, bound)) = bound.and_then(|bound| Some((Solver::new(&bound)?, bound))) {
        let fourth = objective.second_moment(|x, _| most * most * dot(x, x));
        return (
            top_eigenvalue(width, |v| apply(bound.as_ref(), v)),
            top_eigenvalue(width, |v| solver.solve(&apply(fourth.as_ref(), v))) + ridge[0],
        );
    }
    let times_hessian = |v: &[f64]| {
        objective.mean(width, |sums, block| {
            block.rows().for_each(|(x, _)| add_scaled(sums, most * dot(x, v), x))
        })
    };
    (
        top_eigenvalue(width, times_hessian) + ridge[0],
        most * largest(&rows.map(|x, _| dot(x, x))) + ridge[0],
    )
}

/// The largest eigenvalue of a map whose eigenvalues are real and not negative, by power iteration.
fn top_eigenvalue(dim: usize, map: impl Fn(&[f64]) -> Vec<f64>) -> f64 {
    // An irregular start, which no symmetry of the data makes orthogonal to the answer.
    let mut vector: Vec<f64> = (1..=dim).map(|j| (j as f64 * 0.618_034).fract() - 0.3).collect();
    let mut growth = 0.0;
    for _ in 0..100 {
        let norm = dot(&vector, &vector).sqrt();
        vector.iter_mut().for_each(|v| *v /= norm);
        vector = map(&vector);
        let before = std::mem::replace(&mut growth, dot(&vector, &vector).sqrt());
        if (growth - before).abs() <= 1e-4 * growth {
            break;
        }
    }
    growth
}
