//! A Hessian and its eigenvectors, which are only found when something needs them.

use std::sync::OnceLock;

use faer::linalg::solvers::{Llt, Solve};
use faer::{Mat, MatMut, MatRef, Side};

use crate::numeric::{dot, largest};

#[derive(Debug)]
pub(crate) enum Hessian {
    Diagonal(Vec<f64>),
    Dense(Mat<f64>, OnceLock<(Vec<f64>, Mat<f64>)>),
}

impl Hessian {
    pub fn dense(matrix: Mat<f64>) -> Self {
        Self::Dense(matrix, OnceLock::new())
    }

    pub fn diagonal(&self) -> Vec<f64> {
        match self {
            Self::Diagonal(values) => values.clone(),
            Self::Dense(matrix, _) => matrix.diagonal().column_vector().iter().copied().collect(),
        }
    }

    /// The curvature of each direction. It is exactly 0 where features are constant or collinear.
    pub fn eigenvalues(&self) -> &[f64] {
        match self {
            Self::Diagonal(values) => values,
            Self::Dense(matrix, eigen) => &eigen.get_or_init(|| decompose(matrix)).0,
        }
    }

    /// The directions as columns; `None` when they are the coordinates.
    pub fn eigenvectors(&self) -> Option<&Mat<f64>> {
        match self {
            Self::Diagonal(_) => None,
            Self::Dense(matrix, eigen) => Some(&eigen.get_or_init(|| decompose(matrix)).1),
        }
    }

    /// Concatenated vectors as their components along the directions.
    pub fn rotate(&self, vectors: Vec<f64>) -> Vec<f64> {
        match self.eigenvectors() {
            None => vectors,
            Some(basis) => apply(basis.transpose(), &vectors),
        }
    }

    /// vᵀHv for each of the concatenated vectors.
    pub fn forms(&self, vectors: &[f64]) -> Vec<f64> {
        match self {
            Self::Diagonal(values) => vectors
                .chunks(values.len())
                .map(|v| v.iter().zip(values).map(|(v, h)| h * v * v).sum())
                .collect(),
            Self::Dense(matrix, _) => {
                let (dim, products) = (matrix.nrows(), apply(matrix.as_ref(), vectors));
                vectors
                    .chunks(dim)
                    .zip(products.chunks(dim))
                    .map(|(v, product)| dot(v, product).abs())
                    .collect()
            }
        }
    }
}

/// A square matrix times each of the concatenated vectors.
pub(super) fn apply(matrix: MatRef<f64>, vectors: &[f64]) -> Vec<f64> {
    let (dim, count) = (matrix.nrows(), vectors.len() / matrix.nrows());
    let mut products = vec![0.0; vectors.len()];
    let out = MatMut::from_column_major_slice_mut(&mut products, dim, count);
    let vectors = MatRef::from_column_major_slice(vectors, dim, count);
    faer::linalg::matmul::matmul(out, faer::Accum::Replace, matrix, vectors, 1.0, faer::Par::Seq);
    products
}

fn decompose(matrix: &Mat<f64>) -> (Vec<f64>, Mat<f64>) {
    let eigen =
        matrix.self_adjoint_eigen(Side::Lower).expect("a finite symmetric matrix has eigenvalues");
    let values: Vec<f64> = eigen.S().column_vector().iter().copied().collect();
    let rounding = 1e-13 * largest(&values);
    (
        values.into_iter().map(|value| if value > rounding { value } else { 0.0 }).collect(),
        eigen.U().to_owned(),
    )
}

/// Solves Hx = b for a positive semi-definite H, whatever the scales of its coordinates.
/// A trace of ridge makes singular systems solvable; repeating the solve on what is left removes it.
pub(super) struct Solver {
    factor: Llt<f64>,
    scale: Vec<f64>,
}

impl Solver {
    pub fn new(matrix: &Mat<f64>) -> Option<Self> {
        let dim = matrix.nrows();
        let scale: Vec<f64> = (0..dim)
            .map(|j| if matrix[(j, j)] > 0.0 { matrix[(j, j)].sqrt().recip() } else { 0.0 })
            .collect();
        let ridge = 1e-13 * dim as f64;
        let scaled = Mat::from_fn(dim, dim, |i, j| {
            if i == j { 1.0 + ridge } else { scale[i] * matrix[(i, j)] * scale[j] }
        });
        Some(Self { factor: scaled.llt(Side::Lower).ok()?, scale })
    }

    pub fn solve(&self, b: &[f64]) -> Vec<f64> {
        let solved = self.factor.solve(Mat::from_fn(b.len(), 1, |j, _| b[j] * self.scale[j]));
        (0..b.len()).map(|j| solved[(j, 0)] * self.scale[j]).collect()
    }
}

/// The largest eigenvalue of a map whose eigenvalues are real and not negative, by power iteration.
pub(super) fn top_eigenvalue(dim: usize, map: impl Fn(&[f64]) -> Vec<f64>) -> f64 {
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
