//! The basis of an option on one Heston asset: its moneyness over the variance still to come, and its variance.
//!
//! A Heston step is not normal. Its shocks use the exact first and second moments of the noise, and that the
//! price's noise is normal given the variance's.

use super::kernels::{around, describe_price, kinks};
use super::{Basis, Conditions, Design, Layout};
use crate::Heston;
use crate::contract::Payoff;
use crate::market::Dynamics;
use crate::model::{Affine, HestonStep, Transition};
use crate::simd::*;
use crate::timeline::Timeline;

#[derive(Clone)]
pub struct HestonBasis {
    right: f32,
    /// By date: the coming step, and the variance still to come.
    dates: std::sync::Arc<[(HestonStep, Affine)]>,
    /// Of the states last given: `v`, `ln(strike / price)`, the price in the unit of the shocks, one over the deviation
    /// still to come, and how that deviation moves with `v`.
    variance: Column,
    strike_gap: Column,
    price: Column,
    per_reach: Column,
    vega: Column,
}

impl HestonBasis {
    pub fn new(payoff: &Payoff, parameters: Heston, market: &Dynamics, timeline: &Timeline) -> Self {
        let dates = (0..timeline.steps()).map(|date| {
            let (start, end) = timeline.span(date);
            let to_come = Affine::integrated_variance(parameters, timeline.remaining(date).max(end - start));
            (HestonStep::new(parameters, &market.assets[0], (start, end)), to_come)
        });
        let [variance, strike_gap, price, per_reach, vega] = [Column::ZERO; 5];
        Self {
            right: payoff.right.sign() as f32,
            dates: dates.collect(),
            variance,
            strike_gap,
            price,
            per_reach,
            vega,
        }
    }
}

impl Basis for HestonBasis {
    /// Coordinates: moneyness, level, volatility.
    /// Shocks: the price's move, its square, its kink, the variance's move, its product with the price's, its square.
    fn layout(&self) -> Layout {
        Layout {
            coordinate_costs: vec![1, 4, 2],
            shock_costs: vec![0, 2, 4, 0, 3, 4],
            leading: [0, 2, 2],
            nanoseconds: 5.0,
        }
    }

    fn regressors(&mut self, at: &Conditions, states: &[Column], _: &Transition, design: &mut Design) {
        dispatch!(at.level, simd => self.coordinates(simd, at, states, design));
    }

    fn martingale_terms(
        &mut self,
        at: &Conditions,
        transition: &Transition,
        _: &Design,
        shocks: &mut [Column],
    ) {
        dispatch!(at.level, simd => self.shocks(simd, &self.dates[at.date].0, transition, shocks));
    }
}

impl HestonBasis {
    #[inline(always)]
    fn coordinates<S: Simd>(&mut self, simd: S, at: &Conditions, states: &[Column], design: &mut Design) {
        let (step, to_come) = &self.dates[at.date];
        let least_variance =
            0.15 * at.typical_deviation.powi(2) * at.steps_left + step.leap() * to_come.slope();
        let middle = step.typical_volatility;
        self.variance = states[1];
        for part in 0..PARTS {
            let (log_price, v) = (states[0].load(simd, part) + at.means[0], states[1].load(simd, part));
            let reach = to_come.at(v).mul_add(0.85, least_variance).sqrt();
            let (price, gap) = (exp(log_price), at.log_strike - log_price);
            let forward = price * at.growths[0] - at.dividends[0];
            let share = describe_price(at, (self.right, true), [price, gap, forward, reach], design, part);
            design.coordinates[2].store(part, around((v + 0.04 * middle * middle).sqrt(), middle));
            // The few paths of high variance would otherwise rule the regression.
            let risk = v.mul_add(0.5 / (middle * middle), 0.5).sqrt();
            design.scale.store(part, design.scale.load(simd, part) * risk);
            let per_reach = 1.0 / reach;
            self.strike_gap.store(part, gap);
            self.price.store(part, share / risk * at.shock_unit);
            self.per_reach.store(part, per_reach);
            self.vega.store(part, per_reach * (0.5 * to_come.slope()));
        }
    }

    #[inline(always)]
    fn shocks<S: Simd>(&self, simd: S, step: &HestonStep, transition: &Transition, shocks: &mut [Column]) {
        let (noise, deviations, leverage) = (&transition.noise, &transition.deviations, step.leverage());
        let [mut own, mut gaps, mut own_deviations] = [Column::ZERO; 3];
        for part in 0..PARTS {
            let change = noise[1].load(simd, part);
            own.store(part, change.mul_add(-leverage, noise[0].load(simd, part)));
            gaps.store(part, change.mul_add(-leverage, self.strike_gap.load(simd, part)));
            own_deviations.store(part, step.own_deviation(self.variance.load(simd, part), change));
        }
        let at_strike = kinks(simd, &own, &gaps, &own_deviations);
        for part in 0..PARTS {
            let (n, s) = (noise[0].load(simd, part), deviations[0].load(simd, part));
            let (change, spread) = (noise[1].load(simd, part), deviations[1].load(simd, part));
            let (price, vega) = (self.price.load(simd, part), self.vega.load(simd, part));
            let (square, curved) = (n.mul_sub(n, s * s), price * self.per_reach.load(simd, part));
            shocks[0].store(part, price * square.mul_add(0.5, n));
            shocks[1].store(part, curved * square);
            shocks[2].store(part, price * at_strike.load(simd, part));
            shocks[3].store(part, price * vega * change);
            shocks[4].store(part, curved * vega * n.mul_sub(change, spread * spread * leverage));
            shocks[5].store(part, curved * vega * vega * change.mul_sub(change, spread * spread));
        }
    }
}
