//! Regression for the sign of holding less stopping, which is all that a rule needs.
//!
//! With `y` a path's realised gain from holding, least squares spends its basis on states where the decision is
//! obvious, and its error near the boundary is paid again at every date. Here the polynomial `f` solves
//!
//! ```text
//! Σ basis · (y − B · f / √(1 + f²)) = 0,    B = √(y² + band²).
//! ```
//!
//! Given the state, `f / √(1 + f²) = E y / E B`, so `f` has the sign of `E y` whatever the law of the noise. The
//! link saturates, so paths far from the boundary get little weight, unless they are on its wrong side. A wide band
//! gives ordinary least squares. Each Newton step is one weighted least-squares fit.

use super::Monomials;
use crate::basis::Design;
use crate::paths::Problem;
use crate::regression::least_squares::Accumulator;
use crate::simd::*;

/// A path with less weight than this many bands is kept by lot and weighted up, but at least one in sixteen is.
const FULL_WEIGHT: f32 = 0.5;

/// A Gaussian walk that starts on the best boundary for exercise at any time, and is watched once a step, is stopped
/// beyond it. By smooth pasting that loses the step's carry times the mean squared overshoot, which is 0.82 (Siegmund,
/// 1979). Pooled dates set the boundary somewhat far out already, so less gives the narrowest intervals.
pub const CARRY_LOST: f32 = 0.6;
/// A walk that should stop on a tie misses it, and loses about this share of an asset's deviation over the step.
const DEVIATIONS_LOST: f32 = 0.11;

/// The cash of holding until the next date, plus what it loses because the timeline is coarser than the dates on which the rule
/// will be asked. The boundary that is fitted to this is the one for those dates.
pub fn with_finer_dates(problem: &Problem, date: usize, design: &Design, cash: &Column) -> Column {
    let length = problem.timeline.length(date);
    if problem.finest_wait >= length {
        return *cash;
    }
    let regained = 1.0 - (problem.finest_wait / length).sqrt() as f32;
    let deviation = problem.conditions(date).typical_deviation;
    Column::from_fn(|path| {
        let lost = match problem.is_exercised_on_ties {
            true => DEVIATIONS_LOST * deviation * design.scale[path],
            false => CARRY_LOST * (design.payoff[path] - design.forward[path]).max(0.0),
        };
        cash[path] + regained * lost
    })
}

/// Gathers the paths that matter into full blocks, and feeds them to the normal equations of a Newton step.
pub struct NewtonRows<'a> {
    monomials: &'a Monomials,
    band: f32,
    sums: &'a mut Accumulator,
    coordinates: Vec<Column>,
    root_weight: Column,
    response: Column,
    filled: usize,
    columns: Vec<Column>,
}

impl<'a> NewtonRows<'a> {
    pub fn new(monomials: &'a Monomials, coordinates: usize, band: f32, sums: &'a mut Accumulator) -> Self {
        let (zero, columns) = (Column::ZERO, vec![Column::ZERO; monomials.len() + 1]);
        Self {
            monomials,
            band,
            sums,
            coordinates: vec![zero; coordinates],
            root_weight: zero,
            response: zero,
            filled: 0,
            columns,
        }
    }

    /// Offers the `open` paths of a block, at which the polynomial now stands at `index`. `lot` varies the draw.
    pub fn offer(&mut self, design: &Design, cash: &Column, index: &Column, open: u64, lot: usize) {
        let [root_weight, response, chance] =
            vectorized!(simd => linearise(simd, design, cash, index, self.band));
        let uniforms =
            Column::from_fn(|path| ((path + lot) % BLOCK) as f32 / BLOCK as f32 + 0.5 / BLOCK as f32);
        for path in paths_in(open & chance.above(&uniforms)) {
            let row = self.filled % BLOCK;
            for (column, coordinate) in self.coordinates.iter_mut().zip(&design.coordinates) {
                column[row] = coordinate[path];
            }
            (self.root_weight[row], self.response[row]) = (root_weight[path], response[path]);
            self.filled += 1;
            if self.filled == BLOCK {
                self.flush();
            }
        }
    }

    pub fn flush(&mut self) {
        if self.filled > 0 {
            self.root_weight[self.filled..].fill(0.0);
            let (response, basis) =
                self.columns.split_last_mut().expect("there is a column for the response");
            self.monomials.expand(&self.coordinates, &self.root_weight, basis);
            *response = Column::from_fn(|row| self.root_weight[row] * self.response[row]);
            self.sums.add(&self.columns);
            self.filled = 0;
        }
    }
}

/// For each path: the root of its weight if kept, its working response, and its chance of being kept.
#[inline(always)]
fn linearise<S: Simd>(simd: S, design: &Design, cash: &Column, index: &Column, band: f32) -> [Column; 3] {
    let [mut root_weight, mut response, mut chances] = [Column::ZERO; 3];
    for part in 0..PARTS {
        let f = index.load(simd, part).max(-1e3).min(1e3);
        let y = (cash.load(simd, part) - design.payoff.load(simd, part)) / design.scale.load(simd, part);
        let bound = y.mul_add(y, band * band).sqrt();
        let r = 1.0 / f.mul_add(f, 1.0).sqrt();
        let residual = y - bound * f * r;
        // The link's slope; or a secant's, where the slope would send a wrong and saturated `f` too far.
        let weight = (bound * r * r * r).max(residual.abs() / (f.abs() + 1.0)).max(1e-6 * band);
        let chance = (weight * (1.0 / (FULL_WEIGHT * band))).max(1.0 / 16.0).min(1.0);
        root_weight.store(part, (weight / chance).sqrt());
        response.store(part, f + residual / weight);
        chances.store(part, chance);
    }
    [root_weight, response, chances]
}
