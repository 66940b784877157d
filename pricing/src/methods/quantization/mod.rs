//! The quantization tree of Bally, Pagès and Printems (2005):
//!
//! ```text
//! U_k(xᵢ) = max(g_k(xᵢ), Σⱼ πᵢⱼ U_{k+1}(yⱼ)),    πᵢⱼ = P(X_{k+1} in cell j | X_k in cell i).
//! ```
//!
//! Each date's law is replaced by an optimised grid. Transition weights between the grids' Voronoi cells make
//! a finite Markov chain, backward induction solves it, and a state takes the decision of its nearest cell.
//! Rounding to cells removes variance, so the in-sample value is mostly low.

mod grids;
mod line;
mod sampled;

use super::{Fitted, Training};
use crate::paths::Problem;
use crate::regression::Control;

/// `grid_size` is the mean number of cells a date.
pub fn fit(training: Training, grid_size: usize, control: &Control) -> Fitted {
    let sizes = spread_cells(training.problem, grid_size);
    if training.problem.trade.market.is_gaussian_line() {
        line::fit(training, &sizes)
    } else {
        sampled::fit(training, &sizes, control)
    }
}

/// Cells for each date. The quantization error at a date is about `spread / n^(1/d)`, and the sum of these is
/// least for `n ∝ spread^(d/(d+1))`. Sizes are rounded to half-octaves, so that few grids serve all dates.
fn spread_cells(problem: &Problem, grid_size: usize) -> Vec<usize> {
    let dimension = problem.width().min(3) as f64;
    let (assets, maturity) = (&problem.trade.market.assets, problem.trade.market.maturity);
    let liveliest = (0..assets.len())
        .max_by(|&i, &j| assets[i].deviation(maturity).total_cmp(&assets[j].deviation(maturity)))
        .unwrap_or(0);
    let shares: Vec<f64> = problem
        .process
        .spreads(liveliest)
        .iter()
        .map(|spread| spread.powf(dimension / (dimension + 1.0)))
        .collect();
    let mean = shares[1..].iter().sum::<f64>() / problem.steps() as f64;
    let rounded = |cells: f64| {
        ((2.0 * cells.clamp(1.0, 2.0 * grid_size as f64).log2()).round() / 2.0).exp2().round() as usize
    };
    shares.iter().map(|share| rounded(grid_size as f64 * share / mean).max(1)).collect()
}
