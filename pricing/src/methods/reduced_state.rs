//! At most three coordinates in which nearby states call for the same decision.
//!
//! Neighbours and cells are far apart in many dimensions. One or two lognormal assets are described by their own
//! states; others by the leading features of the payoff, such as moneyness and the pressure of rivals.

use crate::basis::Design;
use crate::paths::Problem;
use crate::simd::*;

/// A block of points of a reduced state. Coordinates past its rank are zero.
pub type Points = [Column; 3];

/// How much each axis counts in a distance.
pub const STRETCH: [f32; 3] = [1.0, 1.0, 0.5];

/// The coordinates before they are standardised.
pub fn raw_points(problem: &Problem, states: &[Column], design: &Design) -> Points {
    if states.len() <= 2 && problem.trade.market.is_gaussian() {
        std::array::from_fn(|axis| states.get(axis).copied().unwrap_or(Column::ZERO))
    } else {
        problem.layout.leading.map(|coordinate| design.coordinates[coordinate])
    }
}

/// The affine map that gives one date's points mean zero and uncorrelated axes of deviation [`STRETCH`].
pub struct Reduction {
    centre: [f32; 3],
    /// A row for each axis along which the points vary.
    rows: Vec<[f32; 3]>,
}

impl Reduction {
    /// Gram–Schmidt in the order of the axes, on the first few thousand points.
    pub fn of<'a>(raw: impl Iterator<Item = &'a Points>) -> Self {
        let blocks = raw
            .take(64)
            .flat_map(|block| (0..BLOCK).map(|path| block.each_ref().map(|axis| f64::from(axis[path]))));
        let points: Vec<[f64; 3]> = blocks.collect();
        let mean = |of: &dyn Fn(&[f64; 3]) -> f64| points.iter().map(of).sum::<f64>() / points.len() as f64;
        let centre: [f64; 3] = std::array::from_fn(|i| mean(&|p| p[i]));
        let covariance: [[f64; 3]; 3] = std::array::from_fn(|i| {
            std::array::from_fn(|j| mean(&|p| (p[i] - centre[i]) * (p[j] - centre[j])))
        });
        let inner = |a: &[f64; 3], b: &[f64; 3]| {
            (0..9).map(|k| a[k / 3] * covariance[k / 3][k % 3] * b[k % 3]).sum::<f64>()
        };
        let mut rows: Vec<[f64; 3]> = vec![];
        for axis in 0..3 {
            let mut row = std::array::from_fn(|i| f64::from(i == axis));
            for earlier in &rows {
                let overlap = inner(&row, earlier);
                row = std::array::from_fn(|i| row[i] - overlap * earlier[i]);
            }
            let variance = inner(&row, &row);
            if variance > 1e-5 * covariance[axis][axis] + 1e-12 * centre[axis].powi(2) + 1e-36 {
                rows.push(row.map(|entry| entry / variance.sqrt()));
            }
        }
        let rows =
            rows.iter().zip(STRETCH).map(|(row, stretch)| row.map(|entry| entry as f32 * stretch)).collect();
        Self { centre: centre.map(|x| x as f32), rows }
    }

    pub fn rank(&self) -> usize {
        self.rows.len()
    }

    pub fn place(&self, raw: &Points) -> Points {
        let centred: Points =
            std::array::from_fn(|axis| Column::from_fn(|path| raw[axis][path] - self.centre[axis]));
        std::array::from_fn(|axis| self.rows.get(axis).map_or(Column::ZERO, |row| combine(row, &centred)))
    }
}
