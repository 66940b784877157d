//! Least squares by normal equations, fed a block of rows at a time.

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::linalg::solvers::Solve;
use faer::{Accum, Mat, MatRef, Par, Side};
use rayon::prelude::*;

use crate::Stopped;
use crate::simd::{BLOCK, Column, flatten};

/// Most accumulators that live at once.
pub const MOST_TASKS: usize = 16;

/// The lower triangle of `[A y]ᵀ[A y]`.
#[derive(Clone)]
pub struct NormalEquations {
    gram: Mat<f64>,
}

/// Sums products of rows in single precision for a while, and then in double.
pub struct Accumulator {
    total: NormalEquations,
    recent: Mat<f32>,
    recent_blocks: usize,
}

impl Accumulator {
    pub fn new(regressors: usize) -> Self {
        let recent = Mat::zeros(regressors + 1, regressors + 1);
        Self { total: NormalEquations::new(regressors), recent, recent_blocks: 0 }
    }

    /// Adds a block of rows: a column for each regressor, then the target.
    pub fn add(&mut self, columns: &[Column]) {
        use BlockStructure::{Rectangular, TriangularLower};
        let rows = MatRef::<f32>::from_column_major_slice(flatten(columns), BLOCK, columns.len());
        let mode = if self.recent_blocks == 0 { Accum::Replace } else { Accum::Add };
        matmul(
            &mut self.recent,
            TriangularLower,
            mode,
            rows.transpose(),
            Rectangular,
            rows,
            Rectangular,
            1.0,
            Par::Seq,
        );
        self.recent_blocks += 1;
        if self.recent_blocks == 16 {
            self.flush();
        }
    }

    fn flush(&mut self) {
        for j in (0..self.recent.ncols()).filter(|_| self.recent_blocks > 0) {
            let sums = &mut self.total.gram.col_as_slice_mut(j)[j..];
            for (sum, &term) in sums.iter_mut().zip(&self.recent.col_as_slice(j)[j..]) {
                *sum += f64::from(term);
            }
        }
        self.recent_blocks = 0;
    }

    pub fn finish(mut self) -> NormalEquations {
        self.flush();
        self.total
    }
}

impl NormalEquations {
    pub fn new(regressors: usize) -> Self {
        Self { gram: Mat::zeros(regressors + 1, regressors + 1) }
    }

    pub fn merge(&mut self, other: &Self) {
        self.gram += &other.gram;
    }

    /// Multiplies the weight of every row so far.
    pub fn fade(&mut self, factor: f64) {
        self.gram *= factor;
    }

    /// The coefficients; zero where there were no rows. A ridge just above the rounding of the sums
    /// silences regressors that are collinear, or that are rounding themselves. `prior` is a further ridge.
    pub fn solve(&self, prior: f64) -> Vec<f32> {
        self.solve_with(|_| prior)
    }

    /// The mean square of the target, where the first regressor is 1.
    pub fn target_square(&self) -> f64 {
        let size = self.gram.nrows() - 1;
        self.gram[(size, size)] / self.gram[(0, 0)].max(1.0)
    }

    /// With a prior for each regressor.
    pub fn solve_with(&self, prior: impl Fn(usize) -> f64) -> Vec<f32> {
        let size = self.gram.nrows() - 1;
        let mean_diagonal = (0..size).map(|i| self.gram[(i, i)]).sum::<f64>() / size as f64;
        let moments = Mat::from_fn(size, 1, |i, _| self.gram[(size, i)]);
        let solutions = [2e-6, 1e-4, 1e-2].into_iter().filter_map(|ridge| {
            let mut matrix = self.gram.submatrix(0, 0, size, size).to_owned();
            for i in 0..size {
                matrix[(i, i)] += ridge * (matrix[(i, i)] + 0.1 * mean_diagonal) + prior(i);
            }
            let solution = matrix.llt(Side::Lower).ok()?.solve(&moments);
            Some(solution.col_as_slice(0).iter().map(|&c| c as f32).collect::<Vec<_>>())
        });
        solutions.into_iter().find(|c| c.iter().all(|c| c.is_finite())).unwrap_or_else(|| vec![0.0; size])
    }
}

/// Feeds `items` to accumulators in parallel. The split does not depend on the threads, so neither do the bits.
pub fn accumulate<T: Sync>(
    regressors: usize,
    items: &[T],
    least_per_task: usize,
    add: impl Fn(&[T], &mut Accumulator) -> Result<(), Stopped> + Sync,
) -> Result<NormalEquations, Stopped> {
    let tasks = items.par_chunks(items.len().div_ceil(MOST_TASKS).max(least_per_task)).map(|items| {
        let mut accumulator = Accumulator::new(regressors);
        add(items, &mut accumulator).map(|()| accumulator.finish())
    });
    let merged = tasks.collect::<Result<Vec<_>, _>>()?.into_iter().reduce(|mut total, part| {
        total.merge(&part);
        total
    });
    Ok(merged.unwrap_or_else(|| NormalEquations::new(regressors)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_fitted_as_in_f64_and_a_repeated_regressor_is_shared() {
        let x = |row: usize| (0.37 * row as f64).sin();
        let y = |row: usize| 2.0 - 3.0 * x(row) + (1.3 * row as f64).cos();
        let blocks: Vec<usize> = (0..50).collect();
        let equations = accumulate(3, &blocks, 20, |blocks, sums| {
            for block in blocks {
                let [x, y] = [&x as &dyn Fn(usize) -> f64, &y]
                    .map(|f| Column::from_fn(|row| f(block * BLOCK + row) as f32));
                sums.add(&[Column::ONE, x, x, y]);
            }
            Ok(())
        });
        let mean = |f: &dyn Fn(usize) -> f64| (0..50 * BLOCK).map(f).sum::<f64>() / (50 * BLOCK) as f64;
        let slope =
            (mean(&|r| x(r) * y(r)) - mean(&x) * mean(&y)) / (mean(&|r| x(r) * x(r)) - mean(&x).powi(2));
        for (found, wanted) in equations.unwrap().solve(0.0).into_iter().zip([
            mean(&y) - slope * mean(&x),
            slope / 2.0,
            slope / 2.0,
        ]) {
            assert!((f64::from(found) - wanted).abs() < 1e-4, "{found}, not {wanted}");
        }
        assert_eq!(NormalEquations::new(2).solve(0.0), [0.0, 0.0]);
    }
}
