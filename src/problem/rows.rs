//! The mean loss over rows that the host holds, in f64.

use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, Mat, MatMut, MatRef, Par};

use super::hessian::{Hessian, Solver, apply, top_eigenvalue};
use super::{Loss, Optimum, no_minimum};
use crate::data::Dataset;
use crate::error::{Error, Result};
use crate::numeric::{add_scaled, difference, dot, largest};

/// Above this many features there is no Hessian, and so no exact optimum.
pub(crate) const MAX_SOLVED_FEATURES: usize = 4096;

pub(crate) struct RowObjective<'a> {
    pub rows: &'a Dataset,
    pub loss: Loss,
    /// The L2 weight of each parameter.
    pub ridge: &'a [f64],
}

impl RowObjective<'_> {
    /// The mean loss, without the penalty, at each of the concatenated θ.
    pub fn data_losses(&self, thetas: &[f64]) -> Vec<f64> {
        let dim = self.rows.dim();
        let thetas = MatRef::from_column_major_slice(thetas, dim, thetas.len() / dim);
        self.mean(thetas.ncols(), |sums, block| {
            let margins = block.matrix() * thetas;
            for (run, sum) in sums.iter_mut().enumerate() {
                *sum += self.loss.total(margins.col_as_slice(run), &block.y);
            }
        })
    }

    pub fn losses(&self, thetas: &[f64]) -> Vec<f64> {
        let penalty = |theta: &[f64]| {
            theta
                .iter()
                .zip(self.ridge)
                .map(|(theta, ridge)| 0.5 * ridge * theta * theta)
                .sum::<f64>()
        };
        self.data_losses(thetas)
            .iter()
            .zip(thetas.chunks(self.rows.dim()))
            .map(|(loss, theta)| loss + penalty(theta))
            .collect()
    }

    /// The mean of the examples' gradients, without the penalty.
    pub fn data_gradient(&self, theta: &[f64]) -> Vec<f64> {
        self.mean(theta.len(), |sums, block| {
            block.rows().for_each(|(x, y)| add_scaled(sums, self.loss.slope(dot(x, theta), y), x))
        })
    }

    /// ‖gᵢ − ḡ‖² for each row.
    pub fn deviations(&self, theta: &[f64]) -> Vec<f64> {
        let mean = self.data_gradient(theta);
        self.rows.map(|x, y| {
            let slope = self.loss.slope(dot(x, theta), y);
            x.iter().zip(&mean).map(|(x, mean)| (slope * x - mean).powi(2)).sum()
        })
    }

    /// The variance of the examples' gradients along each column of `basis`, or each coordinate.
    pub fn gradient_variances(&self, theta: &[f64], basis: Option<&Mat<f64>>) -> Vec<f64> {
        let mean = self.data_gradient(theta);
        self.mean(theta.len(), |sums, block| {
            for (x, &y) in block.x.chunks_mut(theta.len()).zip(&block.y) {
                let slope = self.loss.slope(dot(x, theta), y);
                x.iter_mut().zip(&mean).for_each(|(x, mean)| *x = slope * *x - mean);
            }
            let rotated = basis.map(|basis| apply(basis.transpose(), &block.x));
            for deviation in rotated.as_ref().unwrap_or(&block.x).chunks(theta.len()) {
                sums.iter_mut().zip(deviation).for_each(|(sum, part)| *sum += part * part);
            }
        })
    }

    /// Newton's method from θ = 0, with backtracking.
    pub fn solve(&self) -> Result<Optimum> {
        let mut theta = vec![0.0; self.rows.dim()];
        let mut loss = self.losses(&theta)[0];
        let mut hessian = self.hessian(&theta);
        let mut solver = Solver::new(&hessian).ok_or_else(unsolved)?;
        let start_loss = loss;
        for _ in 0..200 {
            let mut gradient = self.data_gradient(&theta);
            (0..theta.len()).for_each(|j| gradient[j] += self.ridge[j] * theta[j]);
            let step = solver.solve(&gradient);
            let gain = dot(&step, &gradient);
            if gain <= 1e-22 * loss + 1e-31 * start_loss {
                return Ok(Optimum { theta, loss, hessian: Hessian::dense(hessian) });
            }
            if self.loss == Loss::Logistic
                && self.ridge[0] == 0.0
                && gain < 1e-10
                && self.moves_a_margin(&step)
            {
                return Err(no_minimum());
            }
            let try_length = |halvings: i32| {
                let mut next = theta.clone();
                add_scaled(&mut next, -0.5f64.powi(halvings), &step);
                let next_loss = self.losses(&next)[0];
                (next_loss < loss).then_some((next, next_loss))
            };
            // The last steps gain less than the loss can show, and need no check.
            let small = gain < 1e-9 * loss;
            let Some(next) = (if small {
                Some((difference(&theta, &step), loss - gain / 2.0))
            } else {
                (0..30).find_map(try_length)
            }) else {
                return Ok(Optimum { theta, loss, hessian: Hessian::dense(hessian) });
            };
            (theta, loss) = next;
            if self.loss == Loss::Logistic {
                hessian = self.hessian(&theta);
                solver = Solver::new(&hessian).ok_or_else(unsolved)?;
            }
            if gain < 1e-15 * loss {
                return Ok(Optimum { theta, loss, hessian: Hessian::dense(hessian) });
            }
        }
        Err(unsolved())
    }

    /// On separable data Newton's steps keep pushing margins out while the loss no longer falls.
    fn moves_a_margin(&self, step: &[f64]) -> bool {
        largest(&self.rows.map(|x, _| dot(x, step).abs())) > 0.3
    }

    /// λ_max and R², from the loss's greatest curvature.
    pub fn sharpness(&self, optimum: Option<&Optimum>) -> (f64, f64) {
        let (dim, most) = (self.rows.dim(), self.loss.curvature(0.0));
        let bound = match optimum.map(|optimum| &optimum.hessian) {
            Some(Hessian::Dense(matrix, _)) if self.loss == Loss::Squared => Some(matrix.clone()),
            Some(_) => Some(self.hessian(&vec![0.0; dim])),
            None => None,
        };
        if let Some((solver, bound)) = bound.and_then(|bound| Some((Solver::new(&bound)?, bound))) {
            let fourth = self.second_moment(|x| most * most * dot(x, x));
            let sharpness = top_eigenvalue(dim, |v| apply(bound.as_ref(), v));
            return (
                sharpness,
                top_eigenvalue(dim, |v| solver.solve(&apply(fourth.as_ref(), v))) + self.ridge[0],
            );
        }
        let times_hessian = |v: &[f64]| {
            self.mean(dim, |sums, block| {
                block.rows().for_each(|(x, _)| add_scaled(sums, most * dot(x, v), x))
            })
        };
        (
            top_eigenvalue(dim, times_hessian) + self.ridge[0],
            most * largest(&self.rows.map(|x, _| dot(x, x))) + self.ridge[0],
        )
    }

    fn hessian(&self, theta: &[f64]) -> Mat<f64> {
        let mut hessian = self.second_moment(|x| self.loss.curvature(dot(x, theta)));
        (0..theta.len()).for_each(|j| hessian[(j, j)] += self.ridge[j]);
        hessian
    }

    /// mean(weight(x)·xxᵀ).
    fn second_moment(&self, weight: impl Fn(&[f64]) -> f64 + Sync) -> Mat<f64> {
        let dim = self.rows.dim();
        let lower = self.mean(dim * dim, |sums, block| {
            for x in block.x.chunks_mut(dim) {
                let root = weight(x).sqrt();
                x.iter_mut().for_each(|x| *x *= root);
            }
            let (sums, x, full) = (
                MatMut::from_column_major_slice_mut(sums, dim, dim),
                block.matrix(),
                BlockStructure::Rectangular,
            );
            triangular::matmul(
                sums,
                BlockStructure::TriangularLower,
                Accum::Add,
                x.transpose(),
                full,
                x,
                full,
                1.0,
                Par::Seq,
            );
        });
        Mat::from_fn(dim, dim, |i, j| lower[i.max(j) + dim * i.min(j)])
    }

    fn mean(
        &self,
        width: usize,
        add: impl Fn(&mut [f64], &mut crate::data::Block) + Sync,
    ) -> Vec<f64> {
        let mut sums = self.rows.sum(width, add);
        sums.iter_mut().for_each(|sum| *sum /= self.rows.len() as f64);
        sums
    }
}

fn unsolved() -> Error {
    Error::Input(
        "the features are too nearly collinear to solve for the optimum; add a small --l2".into(),
    )
}
