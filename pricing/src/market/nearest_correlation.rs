//! The valid correlation that a rounded one stands for.
//!
//! Rounding a singular or nearly singular matrix often leaves it a small negative eigenvalue. Alternating projections
//! (Higham, 2002) between the positive semidefinite matrices and those that round to the given one find a matrix that
//! is both, if there is one.

use faer::Mat;

use super::eigen;
use crate::Correlation;

/// A matrix typed with fewer places is taken to have the first; one with more than the last is not rounded.
const PLACES: std::ops::RangeInclusive<i32> = 2..=6;
const MOST_PROJECTIONS: usize = 40;

/// A valid correlation within the rounding of an invalid one, and the largest change of an entry.
pub fn repair_rounding(correlation: &Correlation, assets: usize) -> Option<(Correlation, f64)> {
    let entry = |i: usize, j: usize| match correlation {
        _ if i == j => 1.0,
        Correlation::Uniform(rho) => *rho,
        Correlation::Matrix(rows) => rows[i.max(j)][i.min(j)],
    };
    let pairs = || (0..assets).flat_map(|i| (0..i).map(move |j| (i, j)));
    let has_places = |scale: &f64| {
        pairs().all(|(i, j)| ((entry(i, j) * scale).round() - entry(i, j) * scale).abs() < 1e-6)
    };
    let rounding = 0.5 / PLACES.map(|places| 10f64.powi(places)).find(has_places)?;
    if let Correlation::Uniform(rho) = correlation {
        let least = -1.0 / (assets - 1) as f64;
        return (least - rho <= rounding).then_some((Correlation::Uniform(least), least - rho));
    }
    let mut matrix = Mat::from_fn(assets, assets, entry);
    for _ in 0..MOST_PROJECTIONS {
        let (values, vectors) = eigen(assets, |i, j| matrix[(i, j)]);
        // Rounding changes `vᵀρv` by at most this, so a form that stays negative proves that there is none.
        let worst = vectors.col(0);
        let form: f64 = 1.0 + 2.0 * pairs().map(|(i, j)| worst[i] * worst[j] * entry(i, j)).sum::<f64>();
        if form + rounding * (worst.norm_l1().powi(2) - 1.0) < 0.0 {
            return None;
        }
        let mut root = Mat::from_fn(assets, assets, |i, k| vectors[(i, k)] * values[k].max(0.0).sqrt());
        let projected = &root * root.transpose();
        root = Mat::from_fn(assets, assets, |i, j| {
            projected[(i, j)] / (projected[(i, i)] * projected[(j, j)]).sqrt()
        });
        let change = pairs().map(|(i, j)| (root[(i, j)] - entry(i, j)).abs()).fold(0.0, f64::max);
        if change <= rounding {
            return Some((
                Correlation::Matrix(root.row_iter().map(|row| row.iter().copied().collect()).collect()),
                change,
            ));
        }
        // Aiming inside the rounding lets the next projection end within it.
        let within =
            |i: usize, j: usize| (projected[(i, j)] - entry(i, j)).clamp(-0.9 * rounding, 0.9 * rounding);
        matrix = Mat::from_fn(assets, assets, |i, j| if i == j { 1.0 } else { entry(i, j) + within(i, j) });
    }
    None
}
