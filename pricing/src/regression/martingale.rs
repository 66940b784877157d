//! The fitted martingale: `ΔM = scale · Σⱼ shockⱼ · polynomialⱼ(coordinates)`.
//!
//! Every shock has mean zero given the state, so `M` is a martingale whatever its coefficients: a poor fit
//! costs variance and never bias. A good one is the hedge, and cancels nearly all of a path's noise.

use super::Monomials;
use crate::basis::Layout;
use crate::paths::Stepper;
use crate::simd::*;

/// The terms of the martingale, and their coefficients at each step.
pub struct Martingale {
    monomials: Monomials,
    /// By shock: how many of the monomials multiply it.
    lengths: Vec<usize>,
    by_step: Vec<Vec<f32>>,
}

impl Martingale {
    /// The zero martingale whose terms cost at most `budget`.
    pub fn new(layout: &Layout, budget: usize, steps: usize) -> Self {
        let monomials = Monomials::new(&layout.coordinate_costs, budget);
        let lengths = layout
            .shock_costs
            .iter()
            .map(|&cost| budget.checked_sub(cost).map_or(0, |left| monomials.within(left)));
        Self { lengths: lengths.collect(), monomials, by_step: vec![vec![]; steps] }
    }

    pub fn terms(&self) -> usize {
        self.lengths.iter().sum()
    }

    pub fn set(&mut self, step: usize, coefficients: Vec<f32>) {
        self.by_step[step] = coefficients;
    }

    /// Fills one column a term with `weight` times the term, in units of the scale.
    pub fn regressors(&self, stepper: &Stepper, weight: &Column, mut columns: &mut [Column]) {
        for (shock, &length) in stepper.shocks.iter().zip(&self.lengths).filter(|(_, length)| **length > 0) {
            let factor = Column::from_fn(|path| shock[path] * weight[path]);
            let own = columns.split_off_mut(..length).expect("there is a column for each term");
            self.monomials.expand(&stepper.design.coordinates, &factor, own);
        }
    }

    /// `ΔM` over the step whose shocks the stepper holds. `basis` is working space.
    pub fn increment(&self, step: usize, stepper: &Stepper, basis: &mut Vec<Column>) -> Column {
        vectorized!(simd => self.increment_with(simd, step, stepper, room(basis, self.monomials.len())))
    }

    #[inline(always)]
    fn increment_with<S: Simd>(
        &self,
        simd: S,
        step: usize,
        stepper: &Stepper,
        basis: &mut [Column],
    ) -> Column {
        self.monomials.expand_with(simd, &stepper.design.coordinates, &stepper.design.scale, basis);
        let (mut total, mut coefficients) = (Column::ZERO, self.by_step[step].as_slice());
        for (shock, &length) in stepper.shocks.iter().zip(&self.lengths) {
            let (own, rest) = coefficients.split_at(length);
            let slope = combine_with(simd, own, basis);
            for part in 0..PARTS {
                total.store(
                    part,
                    slope.load(simd, part).mul_add(shock.load(simd, part), total.load(simd, part)),
                );
            }
            coefficients = rest;
        }
        total
    }
}
