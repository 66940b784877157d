//! The basis for any underlying and any model. It assumes only that the noise has mean zero and its stated deviation.
//!
//! Its size grows with the factors, so it serves a handful of them. Beyond that the bounds still hold, but are wide.

use super::kernels::soft_positive;
use super::{Basis, Conditions, Design, Layout};
use crate::contract::Payoff;
use crate::market::Dynamics;
use crate::model::Transition;
use crate::simd::*;

/// The factors that get coordinates and shocks of their own.
const MOST_FACTORS: usize = 6;

#[derive(Clone)]
pub struct General {
    payoff: Payoff,
    assets: usize,
    factors: usize,
    /// Of the log prices over the whole life.
    deviation: f32,
}

impl General {
    pub fn new(payoff: &Payoff, market: &Dynamics) -> Self {
        let (factors, deviation) = (market.factors().min(MOST_FACTORS), market.typical_deviation(0.0) as f32);
        Self { payoff: payoff.clone(), assets: market.assets.len(), factors, deviation }
    }
}

impl Basis for General {
    /// Coordinates: moneyness, then each factor. Shocks: each factor's noise, then its square.
    fn layout(&self) -> Layout {
        let each = |cost: usize| vec![cost; self.factors];
        Layout {
            coordinate_costs: [vec![1], each(2)].concat(),
            shock_costs: [each(1), each(3)].concat(),
            leading: [0, 1, self.factors],
            nanoseconds: 20.0 + 10.0 * self.assets as f64,
        }
    }

    fn regressors(&mut self, at: &Conditions, states: &[Column], _: &Transition, design: &mut Design) {
        let underlying = self.payoff.underlying.values(&states[..self.assets], at.means);
        let (right, reach) =
            (self.payoff.right.sign() as f32, (at.typical_deviation * at.steps_left.sqrt()).min(1.0));
        dispatch!(at.level, simd => for part in 0..PARTS {
            let value = underlying.load(simd, part);
            let (intrinsic, scale) = ((value - at.strike) * right, (value.abs() + at.strike).mul_add(0.5, 1e-3));
            design.payoff.store(part, intrinsic.max(0.0));
            design.scale.store(part, scale);
            design.anchor.store(part, soft_positive(intrinsic, scale * reach));
            design.coordinates[0].store(part, squash(intrinsic / (scale * reach)));
            for (factor, coordinate) in design.coordinates[1..].iter_mut().enumerate() {
                let state = states[factor].load(simd, part);
                let level = if factor < self.assets { state } else { state.sqrt() };
                coordinate.store(part, squash(level / (2.0 * self.deviation)));
            }
        });
    }

    fn martingale_terms(
        &mut self,
        at: &Conditions,
        transition: &Transition,
        _: &Design,
        shocks: &mut [Column],
    ) {
        let per_reach = 1.0 / (at.typical_deviation * at.steps_left.sqrt());
        for (factor, (n, s)) in
            transition.noise.iter().zip(&transition.deviations).take(self.factors).enumerate()
        {
            shocks[factor] = Column::from_fn(|path| at.shock_unit * n[path]);
            shocks[self.factors + factor] =
                Column::from_fn(|path| at.shock_unit * per_reach * (n[path].powi(2) - s[path].powi(2)));
        }
    }
}
