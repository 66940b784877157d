//! Small weighted least squares, by the normal equations.

use faer::linalg::solvers::Solve;
use faer::{Mat, Side};

/// Equations `row · x = target`, gathered one by one.
pub struct LeastSquares {
    /// Its lower triangle.
    normal: Mat<f64>,
    right: Mat<f64>,
    sum: f64,
}

impl LeastSquares {
    pub fn new(unknowns: usize) -> Self {
        Self { normal: Mat::zeros(unknowns, unknowns), right: Mat::zeros(unknowns, 1), sum: 0.0 }
    }

    /// `row` has the coefficients of the unknowns from `first` on. `weight` multiplies the squared miss.
    pub fn add(&mut self, first: usize, row: &[f64], target: f64, weight: f64) {
        for (j, b) in row.iter().enumerate() {
            let column = &mut self.normal.col_as_slice_mut(first + j)[first + j..];
            column.iter_mut().zip(&row[j..]).for_each(|(entry, a)| *entry += weight * b * a);
            self.right[(first + j, 0)] += weight * b * target;
        }
        self.sum += weight * target * target;
    }

    /// Of the weighted squares at `x = 0`.
    pub fn sum(&self) -> f64 {
        self.sum
    }

    /// `None` where the equations leave `x` open.
    pub fn solve(&self) -> Option<Vec<f64>> {
        let solution = self.normal.llt(Side::Lower).ok()?.solve(&self.right);
        Some(solution.col_as_slice(0).to_vec()).filter(|x| x.iter().all(|x| x.is_finite()))
    }
}
