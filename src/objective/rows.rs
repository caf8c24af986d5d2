//! The mean loss over rows that the host holds, in f64.

use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, Mat, MatMut, MatRef, Par};

use super::loss::LossRule;
use crate::data::{Block, Dataset};
use crate::numeric::{add_scaled, apply, dot};

#[derive(Clone, Copy)]
pub(crate) struct RowObjective<'a> {
    pub rows: &'a Dataset<'a>,
    pub loss: &'static dyn LossRule,
    /// The L2 weight of each parameter.
    pub ridge: &'a [f64],
}

pub(super) fn penalty(ridge: &[f64], theta: &[f64]) -> f64 {
    theta.iter().zip(ridge).map(|(theta, ridge)| 0.5 * ridge * theta * theta).sum()
}

impl RowObjective<'_> {
    /// The loss, with its penalty, at each of the concatenated θ.
    pub fn losses(&self, thetas: &[f64]) -> Vec<f64> {
        let width = self.rows.width();
        let columns = MatRef::from_column_major_slice(thetas, width, thetas.len() / width);
        let means = self.mean(columns.ncols(), |sums, block| {
            let margins = block.matrix() * columns;
            for (run, sum) in sums.iter_mut().enumerate() {
                let pairs = margins.col_as_slice(run).iter().zip(&block.y);
                *sum += pairs.map(|(&z, &y)| self.loss.value(z, y)).sum::<f64>();
            }
        });
        let penalties = thetas.chunks(width).map(|theta| penalty(self.ridge, theta));
        means.iter().zip(penalties).map(|(mean, penalty)| mean + penalty).collect()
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

    /// The mean of weightᵢ·slopeᵢ² over the rows.
    pub fn mean_square_slope(&self, theta: &[f64], weights: &[f64]) -> f64 {
        let squares = self.rows.map(|x, y| self.loss.slope(dot(x, theta), y).powi(2));
        dot(&squares, weights) / squares.len() as f64
    }

    /// The Hessian, with the penalty's, if each row's loss had the given curvature.
    pub fn hessian(&self, curvature: impl Fn(&[f64], f64) -> f64 + Sync) -> Mat<f64> {
        let mut hessian = self.second_moment(curvature);
        self.ridge.iter().enumerate().for_each(|(j, ridge)| hessian[(j, j)] += ridge);
        hessian
    }

    /// mean(weight(x, y)·xxᵀ).
    pub fn second_moment(&self, weight: impl Fn(&[f64], f64) -> f64 + Sync) -> Mat<f64> {
        let width = self.rows.width();
        let lower = self.mean(width * width, |sums, block| {
            for (x, &y) in block.x.chunks_mut(width).zip(&block.y) {
                let root = weight(x, y).sqrt();
                x.iter_mut().for_each(|x| *x *= root);
            }
            let (x, full) = (block.matrix(), BlockStructure::Rectangular);
            triangular::matmul(
                MatMut::from_column_major_slice_mut(sums, width, width),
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
        Mat::from_fn(width, width, |i, j| lower[i.max(j) + width * i.min(j)])
    }

    /// The means of `count` numbers, to which `add` contributes for each block of rows.
    pub fn mean(&self, count: usize, add: impl Fn(&mut [f64], &mut Block) + Sync) -> Vec<f64> {
        let mut sums = self.rows.sum(count, add);
        sums.iter_mut().for_each(|sum| *sum /= self.rows.len() as f64);
        sums
    }
}
