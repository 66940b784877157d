//! The basis of an option on the maximum or minimum, or on one asset.
//!
//! The *leader* is the asset that sets the payoff now. Each *rival* weighs `e = exp(−a − 0.3a²)`, where `a`
//! is its distance behind the leader in standard deviations of their ratio over the remaining life. The
//! powers `e`, `e²` and `e⁴` then stand for its chance to overtake within long, middle and short horizons,
//! and sums over all rivals replace any ranking.

mod shocks;

use std::f32::consts::LOG2_E;

use super::kernels::{MONEYNESS, around, describe_price};
use super::{Basis, Conditions, Design, Layout};
use crate::contract::Payoff;
use crate::market::{AssetDynamics, Correlations, Dynamics, PiecewiseConstant};
use crate::model::Transition;
use crate::simd::*;

#[derive(Clone)]
pub struct Extremum {
    right: f32,
    /// 1 for the maximum, −1 for the minimum.
    orientation: f32,
    has_rivals: bool,
    /// Whether deviations depend on the state.
    skewed: bool,
    /// Otherwise the value is far under any smoothed payoff, and the anchor stays zero.
    convex: bool,
    /// Whether it does not matter which asset leads.
    alike: bool,
    /// Whether coordinates tell apart the volatilities and correlations of the assets, and their yields.
    unequal_risks: bool,
    unequal_yields: bool,
    /// For the front's variance, where the true correlations would cost too much. Its square is then no shock.
    rough_correlations: Option<Correlations>,
    /// A usual pressure, in typical deviations. It is small where the assets move together.
    usual_pressure: f32,
    /// Nominal, for the correlations of one path.
    nanoseconds: f64,
    /// Of the states last given.
    leader: Leader,
    rivals: Rivals,
}

/// A *height* is a log price times the orientation, so that the leader's is the largest.
#[derive(Clone, Default)]
struct Leader {
    index: Column,
    height: Column,
    /// Its entries of the [`Conditions`], with the drift as that of a height.
    drift: Column,
    typical_deviation: Column,
    growth: Column,
    dividends: Column,
    /// In the unit of the shocks.
    price: Column,
    /// `strike / price`, and its logarithm.
    strike: Column,
    strike_gap: Column,
    /// Over the step.
    deviation: Column,
    noise: Column,
}

#[derive(Clone, Default)]
struct Rivals {
    /// By asset: its weight `e`; `v`, the deviation of its ratio to the leader over one step; and the gap that this
    /// ratio must close in that step.
    weights: Vec<Column>,
    deviations: Vec<Column>,
    gaps: Vec<Column>,
    /// Working space, by asset.
    exposures: Vec<Column>,
    product: Vec<Column>,
    /// The index, the weight and the `v` of the rival of most weight.
    runner_up: Column,
    runner_up_weight: Column,
    runner_up_deviation: Column,
    front_variance: Column,
    front_weight: Column,
}

/// Coordinates after the price's two. Each group is there only where the assets call for it; the leader's carry comes last.
const PRESSURES: usize = 2;
const FRONT_VOLATILITY: usize = 6;
const LEADER_VOLATILITY: usize = 7;
const RIVALS_VOLATILITY: usize = 8;

/// Up to this many unequal assets each have a shock of their own.
const MOST_SINGLED_OUT: usize = 32;
/// Up to this many assets, the front's variance is worth a product with their full correlation matrix.
const MOST_EXACT_FRONT: usize = 100;

impl Extremum {
    pub fn new(payoff: &Payoff, orientation: f64, market: &Dynamics) -> Self {
        let has_rivals = market.assets.len() > 1;
        let differ = |of: fn(&AssetDynamics) -> &PiecewiseConstant| {
            market.assets.iter().any(|asset| of(asset) != of(&market.assets[0]))
        };
        let unequal_risks = has_rivals && !market.has_exact_steps()
            || differ(|asset| &asset.variance)
            || matches!(market.correlations, Correlations::Dense(_));
        let unequal_yields = has_rivals && market.assets.iter().any(|asset| !asset.dividends.is_empty())
            || differ(|asset| &asset.dividend_yield);
        let [weights, deviations, gaps, exposures, product] =
            [(); 5].map(|()| vec![Column::ZERO; market.assets.len()]);
        let is_rough =
            matches!(market.correlations, Correlations::Dense(_)) && market.assets.len() > MOST_EXACT_FRONT;
        Self {
            usual_pressure: (3.0 * market.relative_deviation()).clamp(0.02, 1.0) as f32,
            rough_correlations: is_rough.then(|| market.correlations.averaged()),
            nanoseconds: if is_rough { 0.0 } else { market.correlations.nanoseconds() },
            leader: Leader::default(),
            rivals: Rivals { weights, deviations, gaps, exposures, product, ..Rivals::default() },
            right: payoff.right.sign() as f32,
            orientation: orientation as f32,
            has_rivals,
            skewed: !market.has_exact_steps(),
            convex: payoff.is_convex(market),
            alike: !unequal_risks && !unequal_yields,
            unequal_risks,
            unequal_yields,
        }
    }
}

impl Basis for Extremum {
    fn layout(&self) -> Layout {
        let mut layout = Layout {
            coordinate_costs: vec![1, 5],
            shock_costs: vec![0, 2, 4],
            leading: [MONEYNESS; 3],
            nanoseconds: 3.0,
        };
        if self.has_rivals {
            layout.coordinate_costs = vec![2, 5, 3, 2, 4, if self.convex { 5 } else { 3 }];
            layout.shock_costs.extend([2, 3, 3, 3, 4, 4, 4, 4, 4, 3]);
            let singled_out = if self.alike { 0 } else { self.rivals.weights.len().min(MOST_SINGLED_OUT) };
            layout.shock_costs.extend(vec![5; singled_out]);
            layout.leading = [MONEYNESS, PRESSURES + 1, PRESSURES + 2];
            layout.nanoseconds = 7.5
                + self.nanoseconds
                + self.rivals.weights.len() as f64 * if self.unequal_risks { 3.0 } else { 2.4 };
        }
        if self.unequal_risks {
            layout.coordinate_costs.extend([3, 3, 4]);
            layout.leading[2] = FRONT_VOLATILITY;
        }
        if self.unequal_yields {
            layout.leading[2] = layout.coordinate_costs.len();
            layout.coordinate_costs.push(3);
        }
        layout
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
        _: &Design,
        shocks: &mut [Column],
    ) {
        dispatch!(at.level, simd => self.shocks(simd, at, transition, shocks));
    }
}

impl Extremum {
    /// Each stage is a short loop over the whole block, which keeps the processor's pipelines full.
    #[inline(always)]
    fn coordinates<S: Simd>(
        &mut self,
        simd: S,
        at: &Conditions,
        states: &[Column],
        transition: &Transition,
        design: &mut Design,
    ) {
        self.find_leader(simd, at, states, transition);
        self.describe_leader(simd, at, design);
        if self.has_rivals {
            self.weigh_rivals(simd, at, states, transition);
            self.sum_pressures(simd, at, design);
            if !self.convex {
                self.find_tie(simd, at, design);
            }
            self.measure_front(simd, at, transition, design);
        }
    }

    #[inline(always)]
    fn find_leader<S: Simd>(&mut self, simd: S, at: &Conditions, states: &[Column], transition: &Transition) {
        for part in 0..PARTS {
            let zero = Lanes::splat(simd, 0.0);
            let (mut leader, mut best, mut index) = (zero, zero + f32::MIN, zero);
            for (state, &mean) in states.iter().zip(at.means) {
                let height = (state.load(simd, part) + mean) * self.orientation;
                leader = height.simd_gt(best).select(index, leader);
                (best, index) = (height.max(best), index + 1.0);
            }
            self.leader.index.store(part, leader);
            self.leader.height.store(part, best);
        }
        // A scenario may set apart assets that were alike when the rule was fitted.
        let alike = self.alike && at.deviations.iter().all(|deviation| *deviation == at.deviations[0]);
        let traits = |asset: usize| {
            [
                self.orientation * at.drifts[asset],
                at.deviations[asset],
                at.growths[asset],
                at.dividends[asset],
            ]
        };
        let Leader { index, drift, typical_deviation, growth, dividends, deviation, .. } = &mut self.leader;
        let mut entries = [drift, typical_deviation, growth, dividends];
        for (entry, value) in entries.iter_mut().zip(traits(0)) {
            **entry = Column::splat(value);
        }
        *deviation = if alike { transition.deviations[0] } else { pick(simd, &transition.deviations, index) };
        for asset in (1..states.len()).filter(|_| !alike) {
            let traits = traits(asset);
            for part in 0..PARTS {
                let leads = index.load(simd, part).simd_eq(asset as i32 as f32);
                for (entry, value) in entries.iter_mut().zip(traits) {
                    entry.store(part, leads.select(Lanes::splat(simd, value), entry.load(simd, part)));
                }
            }
        }
    }

    #[inline(always)]
    fn describe_leader<S: Simd>(&mut self, simd: S, at: &Conditions, design: &mut Design) {
        let (root_steps, typical) = (at.steps_left.sqrt(), at.typical_deviation);
        let mut prices = Column::ZERO;
        for part in 0..PARTS {
            let log_price = self.leader.height.load(simd, part) * self.orientation;
            prices.store(part, exp(log_price));
            self.leader.strike_gap.store(part, at.log_strike - log_price);
        }
        for part in 0..PARTS {
            let (price, own) = (prices.load(simd, part), self.leader.typical_deviation.load(simd, part));
            let forward =
                price.mul_sub(self.leader.growth.load(simd, part), self.leader.dividends.load(simd, part));
            // How far the leader can move in the remaining life, kept from zero by the other assets.
            let reach = own.mul_add(0.7, 0.3 * typical) * root_steps;
            let gap = self.leader.strike_gap.load(simd, part);
            let share =
                describe_price(at, (self.right, self.convex), [price, gap, forward, reach], design, part);
            if self.unequal_risks {
                let deviation = self.leader.deviation.load(simd, part);
                design.coordinates[LEADER_VOLATILITY].store(part, around(deviation, typical) * 2.0);
            }
            if let (true, Some(carry)) = (self.unequal_yields, design.coordinates.last_mut()) {
                let loss = (price - forward + (at.next_strike - at.strike)) * self.right;
                carry.store(
                    part,
                    squash(loss / (price + at.strike) * (2.0 * at.waits_left / (root_steps * typical))),
                );
            }
            self.leader.strike.store(part, (at.strike / price).min(1e17));
            self.leader.price.store(part, share * at.shock_unit);
        }
    }

    #[inline(always)]
    fn weigh_rivals<S: Simd>(
        &mut self,
        simd: S,
        at: &Conditions,
        states: &[Column],
        transition: &Transition,
    ) {
        let Rivals { weights, deviations, gaps, .. } = &mut self.rivals;
        let per_root_steps = 1.0 / at.steps_left.sqrt();
        let (horizon, convexity) = (0.8 * at.horizon, -0.3 * at.steps_left / at.horizon);
        let zero = Lanes::splat(simd, 0.0);
        at.correlations.with_each(simd, &self.leader.index, deviations);
        for (asset, state) in states.iter().enumerate() {
            let (s, drift, mean) =
                (&transition.deviations[asset], self.orientation * at.drifts[asset], at.means[asset]);
            let (distances, deviations, gaps) =
                (&mut weights[asset], &mut deviations[asset], &mut gaps[asset]);
            for part in 0..PARTS {
                let (own, rho) = (self.leader.deviation.load(simd, part), deviations.load(simd, part));
                let s = s.load(simd, part);
                let variance = rho.mul_add(s * -2.0, own).mul_add(own, s * s);
                // The leader is no rival, nor is an asset that moves with it: their `v` is zero.
                let v = variance.simd_gt(own * own * 2e-4).select(variance, zero).sqrt();
                let gap = (state.load(simd, part) + mean)
                    .mul_add(-self.orientation, self.leader.height.load(simd, part));
                let drift = self.leader.drift.load(simd, part) - drift;
                // A volatile rival gains most where it overtakes, which the term in its variance stands for.
                distances.store(
                    part,
                    variance.mul_add(convexity, drift).mul_add(horizon, gap) * per_root_steps / (v + 1e-30),
                );
                deviations.store(part, v);
                gaps.store(part, gap + drift);
            }
        }
        for (weight, v) in weights.iter_mut().zip(deviations.iter()) {
            for part in 0..PARTS {
                let distance = weight.load(simd, part).max(-1.0).min(5.0);
                let e = exp2_rough(distance * distance.mul_add(-0.3 * LOG2_E, -LOG2_E));
                weight.store(part, v.load(simd, part).simd_gt(0.0).select(e, zero));
            }
        }
    }

    /// Exercise is near ties, so the shortest pressure counts distances in the fitted steps' deviations, with no drift.
    #[inline(always)]
    fn find_tie<S: Simd>(&self, simd: S, at: &Conditions, design: &mut Design) {
        let decay = -1.5 * if at.shock_unit > 0.0 { at.typical_deviation * at.shock_unit } else { 1.0 };
        for part in 0..PARTS {
            let (mut nearest, mut pressure) = (Lanes::splat(simd, f32::MAX), Lanes::splat(simd, 0.0));
            for (gap, v) in self.rivals.gaps.iter().zip(&self.rivals.deviations) {
                let v = v.load(simd, part);
                let distance = gap.load(simd, part) / (v + 1e-30);
                nearest = v.simd_gt(0.0).select(distance.min(nearest), nearest);
                pressure = v.mul_add(exp2_rough((distance * decay).max(-30.0).min(1.0)), pressure);
            }
            design.coordinates[PRESSURES + 3]
                .store(part, around(pressure, self.usual_pressure * at.typical_deviation));
            // With no rival that could part from the leader, there is no tie to wait for.
            design.tie.store(part, nearest.simd_lt(f32::MAX).select(nearest, Lanes::splat(simd, 0.0)));
        }
    }

    /// The *pressures* are `Σ v eᵖ` for p = 1, 2, 4 and 16.
    #[inline(always)]
    fn sum_pressures<S: Simd>(&mut self, simd: S, at: &Conditions, design: &mut Design) {
        let (weights, deviations) = (&self.rivals.weights, &self.rivals.deviations);
        let zero = Lanes::splat(simd, 0.0);
        for part in 0..PARTS {
            let mut pressures = [zero; 4];
            for (weight, v) in weights.iter().zip(deviations.iter()) {
                let (long, v) = (weight.load(simd, part), v.load(simd, part));
                let middle = long * long;
                let short = middle * middle;
                let eighth = (short * short).max(1e-8).min(1.0);
                for (pressure, power) in pressures.iter_mut().zip([long, middle, short, eighth * eighth]) {
                    *pressure = v.mul_add(power, *pressure);
                }
            }
            for (horizon, pressure) in pressures.into_iter().enumerate() {
                design.coordinates[PRESSURES + horizon]
                    .store(part, around(pressure, self.usual_pressure * at.typical_deviation));
            }
            let (mut runner_up, mut most, mut index) = (zero, zero, zero);
            for weight in weights.iter() {
                runner_up = weight.load(simd, part).simd_gt(most).select(index, runner_up);
                (most, index) = (weight.load(simd, part).max(most), index + 1.0);
            }
            self.rivals.runner_up.store(part, runner_up);
            self.rivals.runner_up_weight.store(part, most);
        }
        self.rivals.runner_up_deviation = pick(simd, deviations, &self.rivals.runner_up);
    }

    /// The *front* is the portfolio of the leader and each rival's `e²`: what the extremum moves like.
    #[inline(always)]
    fn measure_front<S: Simd>(
        &mut self,
        simd: S,
        at: &Conditions,
        transition: &Transition,
        design: &mut Design,
    ) {
        let Rivals { weights, exposures, product, front_weight, front_variance, .. } = &mut self.rivals;
        let (zero, typical) = (Lanes::splat(simd, 0.0), at.typical_deviation);
        for part in 0..PARTS {
            let (mut total, mut deviation, mut index) = (zero, zero, zero);
            for ((weight, exposure), s) in
                weights.iter().zip(exposures.iter_mut()).zip(&transition.deviations)
            {
                let (share, s) = (weight.load(simd, part) * weight.load(simd, part), s.load(simd, part));
                exposure.store(part, self.leader.index.load(simd, part).simd_eq(index).select(s, share * s));
                (total, deviation, index) = (total + share, share.mul_add(s, deviation), index + 1.0);
            }
            front_weight.store(part, total + 1.0);
            if self.unequal_risks {
                let mean = (deviation + 1e-3 * typical) / (total + 1e-3);
                design.coordinates[RIVALS_VOLATILITY].store(part, around(mean, typical) * 2.0);
            }
        }
        *front_variance = self
            .rough_correlations
            .as_ref()
            .unwrap_or(at.correlations)
            .quadratic_form(simd, exposures, product);
        for part in (0..PARTS).filter(|_| self.unequal_risks) {
            let deviation = front_variance.load(simd, part).max(0.0).sqrt() / front_weight.load(simd, part);
            design.coordinates[FRONT_VOLATILITY].store(part, around(deviation, 0.8 * typical) * 2.0);
        }
    }
}

/// On each path, the entry of the asset whose index the path holds.
#[inline(always)]
fn pick<S: Simd>(simd: S, by_asset: &[Column], indices: &Column) -> Column {
    let mut picked = by_asset[0];
    for part in 0..PARTS {
        let (wanted, mut entry, mut index) =
            (indices.load(simd, part), picked.load(simd, part), Lanes::splat(simd, 1.0));
        for column in &by_asset[1..] {
            (entry, index) = (wanted.simd_eq(index).select(column.load(simd, part), entry), index + 1.0);
        }
        picked.store(part, entry);
    }
    picked
}
