//! The basis of an option on a weighted sum.
//!
//! Over a short time the basket is nearly normal, with a variance that the current holdings set. Its value
//! then depends on little but the moneyness, the carry and the skew, each in units of the basket's reach over
//! the remaining life.

use super::kernels::{damp, growth, kinks, soft_positive};
use super::{Basis, Conditions, Design, Layout};
use crate::contract::Payoff;
use crate::market::Dynamics;
use crate::model::Transition;
use crate::simd::*;

#[derive(Clone)]
pub struct Basket {
    right: f32,
    signs: Vec<f32>,
    /// Whether deviations depend on the state.
    skewed: bool,
    /// A put on holdings that are all long pays at most its strike, so its martingale must be bounded too.
    bounded: bool,
    /// Nominal, for the correlations of one path.
    nanoseconds: f64,
    /// Of the states last given: the basket's size with the strike, and as shares of that, its distance from the strike
    /// and its deviation over the step.
    size: Column,
    strike_gap: Column,
    deviation: Column,
    /// How its variance and its carry move with it.
    skew: Column,
    carry_slope: Column,
    /// By asset: its share of that size, that times its deviation, and its part of the basket's variance.
    holdings: Vec<Column>,
    exposures: Vec<Column>,
    variances: Vec<Column>,
}

/// Moneyness, in reaches, at which the coordinate is 1/√2.
const BEND: f32 = 1.4;
/// A basket that moves less than this share of a typical asset counts as still.
const STILL: f32 = 1e-2;

impl Basket {
    pub fn new(payoff: &Payoff, signs: &[f64], market: &Dynamics) -> Self {
        let [size, strike_gap, deviation, skew, carry_slope] = [Column::ZERO; 5];
        let [holdings, exposures, variances] = [(); 3].map(|()| vec![Column::ZERO; signs.len()]);
        let (right, skewed, signs) = (
            payoff.right.sign() as f32,
            !market.has_exact_steps(),
            signs.iter().map(|&sign| sign as f32).collect(),
        );
        Self {
            right,
            nanoseconds: 1.5 * market.correlations.nanoseconds(),
            bounded: payoff.is_bounded(),
            signs,
            skewed,
            size,
            strike_gap,
            deviation,
            skew,
            carry_slope,
            holdings,
            exposures,
            variances,
        }
    }
}

impl Basis for Basket {
    /// Coordinates: moneyness, carry, skew, own variance, slope of the carry, kurtosis.
    /// Shocks: the basket's move, its square, its kink, the moves of variance and of carry, its cube.
    fn layout(&self) -> Layout {
        Layout {
            coordinate_costs: vec![1, 3, 3, 4, 5, 5],
            shock_costs: vec![0, 2, 4, 3, 3, 4],
            leading: [0, 1, 2],
            nanoseconds: 4.0 + self.nanoseconds + 0.5 * self.signs.len() as f64,
        }
    }

    fn regressors(
        &mut self,
        at: &Conditions,
        states: &[Column],
        transition: &Transition,
        design: &mut Design,
    ) {
        dispatch!(at.level, simd => self.coordinates(simd, at, states, transition, design));
    }

    fn martingale_terms(
        &mut self,
        at: &Conditions,
        transition: &Transition,
        design: &Design,
        shocks: &mut [Column],
    ) {
        dispatch!(at.level, simd => self.shocks(simd, at, transition, design, shocks));
    }
}

impl Basket {
    #[inline(always)]
    fn coordinates<S: Simd>(
        &mut self,
        simd: S,
        at: &Conditions,
        states: &[Column],
        transition: &Transition,
        design: &mut Design,
    ) {
        let zero = Lanes::splat(simd, 0.0);
        // Holdings are shares of the basket's size with the strike, so that their powers cannot overflow.
        let Self { holdings, exposures, variances: betas, .. } = self;
        let deviations = &transition.deviations;
        let mut dividends = 0.0;
        for (amount, sign) in at.dividends.iter().zip(&self.signs) {
            dividends += amount * sign;
        }
        for part in 0..PARTS {
            let (mut basket, mut forward, mut size) = (zero, zero, zero + at.strike);
            for (asset, state) in states.iter().enumerate() {
                let price = exp(state.load(simd, part) + at.means[asset]);
                let holding = price * self.signs[asset];
                holdings[asset].store(part, holding);
                (basket, forward, size) =
                    (basket + holding, holding.mul_add(at.growths[asset], forward), size + price);
            }
            let per_size = 1.0 / size;
            for asset in 0..states.len() {
                let share = holdings[asset].load(simd, part) * per_size;
                holdings[asset].store(part, share);
                exposures[asset].store(part, share * deviations[asset].load(simd, part));
            }
            let intrinsic = (basket - at.strike) * self.right;
            design.payoff.store(part, intrinsic.max(0.0));
            design.forward.store(part, (forward - (at.next_strike + dividends)) * self.right);
            self.strike_gap.store(part, (at.strike - basket) * per_size);
            self.size.store(part, size);
        }
        at.correlations.times(simd, exposures, betas);

        let root_steps = at.steps_left.sqrt();
        let least = STILL * at.typical_deviation;
        for part in 0..PARTS {
            // With w the holdings and mᵢ = Cov(noise of asset i, noise of the basket): Σwm, Σwm², Σwms², Σwmq, Σwm³.
            let (mut variance, mut skew, mut own, mut carry_slope, mut kurtosis) =
                (zero, zero, zero, zero, zero);
            for asset in 0..states.len() {
                let s = deviations[asset].load(simd, part);
                let m = betas[asset].load(simd, part) * s;
                let term = holdings[asset].load(simd, part) * m;
                betas[asset].store(part, term);
                variance += term;
                skew = term.mul_add(m, skew);
                own = term.mul_add(s * s, own);
                kurtosis = (term * m).mul_add(m, kurtosis);
                carry_slope = term.mul_add(1.0 - at.growths[asset], carry_slope);
            }
            let padded = variance.max(0.0) + least * least;
            let per_variance = 1.0 / padded;
            let reach = padded.sqrt() * root_steps;
            let per_reach = 1.0 / reach;
            let size = self.size.load(simd, part);
            let intrinsic = self.strike_gap.load(simd, part) * -self.right;
            let carry = intrinsic - design.forward.load(simd, part) / size;
            let skew = skew * per_variance;
            let size = if self.bounded { size.min(4.0 * at.strike + 1e-30) } else { size };
            self.size.store(part, size);
            design.anchor.store(part, size * soft_positive(intrinsic, reach.min(1.0) * BEND));
            design
                .scale
                .store(part, size * reach.min(1.0) * (1.0 / (at.typical_deviation * root_steps).min(1.0)));
            design.coordinates[0].store(part, squash(intrinsic * per_reach * (1.0 / BEND)));
            design.coordinates[1].store(part, squash(carry * per_reach * (at.waits_left / BEND)));
            design.coordinates[2].store(part, squash(skew * per_reach * at.steps_left));
            design.coordinates[3].store(part, squash(own * per_variance * at.steps_left));
            design.coordinates[4].store(part, squash(carry_slope * per_variance * (at.waits_left * 3.0)));
            design.coordinates[5].store(part, squash(kurtosis * per_variance * per_variance * at.steps_left));
            self.deviation.store(part, variance.max(0.0).sqrt());
            self.skew.store(part, skew);
            self.carry_slope.store(part, carry_slope * per_variance);
        }
    }

    #[inline(always)]
    fn shocks<S: Simd>(
        &self,
        simd: S,
        at: &Conditions,
        transition: &Transition,
        design: &Design,
        shocks: &mut [Column],
    ) {
        let zero = Lanes::splat(simd, 0.0);
        let Self { holdings, variances: terms, .. } = self;
        let root_steps = at.steps_left.sqrt();
        let least = STILL * at.typical_deviation;
        let (mut moves, mut deviations) = (Column::ZERO, Column::ZERO);
        for part in 0..PARTS {
            let (mut linear, mut full, mut of_variance, mut of_carry) = (zero, zero, zero, zero);
            for (asset, noise) in transition.noise.iter().enumerate() {
                let (n, s) = (noise.load(simd, part), transition.deviations[asset].load(simd, part));
                let holding = holdings[asset].load(simd, part);
                let change = holding * growth(n, s * s);
                linear = holding.mul_add(n, linear);
                full += change;
                of_variance = terms[asset].load(simd, part).mul_add(n, of_variance);
                of_carry = change.mul_add(1.0 - at.growths[asset], of_carry);
            }
            let deviation = self.deviation.load(simd, part);
            let variance = deviation * deviation;
            let per_deviation = 1.0 / deviation.max(least);
            let unit = self.size.load(simd, part) / design.scale.load(simd, part) * at.shock_unit;
            let skew = self.skew.load(simd, part);
            // What changes the basket's variance and carry, apart from its own move.
            let of_variance = (of_variance * per_deviation - skew * per_deviation * linear) * root_steps;
            let of_carry = (of_carry - self.carry_slope.load(simd, part) * full) * at.waits_left;

            shocks[0].store(part, unit * full);
            shocks[1].store(part, unit * (linear * linear - variance) * per_deviation * (1.0 / root_steps));
            shocks[2].store(part, unit);
            moves.store(part, linear);
            deviations.store(part, deviation.simd_gt(least).select(deviation, zero));
            shocks[3].store(part, unit * of_variance);
            shocks[4].store(part, unit * of_carry);
            shocks[5].store(
                part,
                unit * linear
                    * (linear * linear - variance * 3.0)
                    * per_deviation
                    * per_deviation
                    * (1.0 / at.steps_left),
            );
        }
        let at_strike = kinks(simd, &moves, &self.strike_gap, &deviations);
        shocks[2] = Column::from_fn(|path| shocks[2][path] * at_strike[path]);
        if self.skewed {
            // The basket's deviation is a share of its size with the strike, which is about twice its own.
            let deviation = Column::from_fn(|path| 2.0 * self.deviation[path]);
            damp(simd, at, &deviation, shocks, 1);
        }
    }
}
