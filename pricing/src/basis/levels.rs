//! Adds a contract's barrier and triggers to the basis of its payoff.
//!
//! Each level gives one coordinate, about the chance `Q = 1/(1 + Σ oᵢ)` that no asset is beyond it at a horizon, where `oᵢ`
//! are the odds that asset `i` is; and one shock, about the change of that chance in the step. A basket counts as one asset.

use std::f32::consts::LOG2_E;
use std::sync::Arc;

use super::{Basis, Conditions, Design, Layout};
use crate::SAME_TIME;
use crate::contract::{Shape, Trade};
use crate::model::Transition;
use crate::simd::*;
use crate::timeline::Timeline;

/// With more observations than this, the next one is no event of its own.
const FEW_OBSERVATIONS: usize = 72;
/// Observations a time apart act like constant ones on a barrier that is further away by this many deviations over that time
/// (Broadie, Glasserman and Kou, 1997).
const DISCRETE_SHIFT: f32 = 0.5826;
/// A jump at the end of a step is hedged by a ramp of twice this many deviations, whose mean is known.
const RAMP: f32 = 0.08;

#[derive(Clone)]
pub struct Levels {
    inner: Box<dyn Basis>,
    /// The inner basis's coordinates and shocks, and the market's columns.
    sizes: [usize; 3],
    /// Of a basket; none for an extremum.
    signs: Vec<f32>,
    counter: Option<usize>,
    has_normal_noise: bool,
    chances: Vec<Chance>,
    /// Of the states last given, by asset: its log price, and its deviation over the step. A basket has one of each, in the
    /// unit of its size, and the shares of its assets.
    heights: Vec<Column>,
    deviations: Vec<Column>,
    shares: Vec<Column>,
}

#[derive(Clone)]
struct Chance {
    /// 1 if *beyond* is above the level, and −1 if below.
    side: f32,
    /// Whether it counts only until the barrier is touched, and whether any time until the horizon counts.
    is_barrier: bool,
    is_running: bool,
    /// By date; none after the last time.
    horizons: Arc<[Option<Horizon>]>,
    /// Of the states last given. By asset: the deviations until the horizon by which it is short of the level; its odds; and
    /// what the odds gain in one deviation.
    distances: Vec<Column>,
    odds: Vec<Column>,
    slopes: Vec<Column>,
    chance: Column,
}

#[derive(Clone, Copy)]
struct Horizon {
    /// Discounted.
    level: f32,
    /// In lengths of the coming step: until the horizon, and until the next observation.
    steps: f32,
    next: f32,
}

impl Levels {
    pub fn new(inner: Box<dyn Basis>, trade: &Trade, timeline: &Timeline) -> Self {
        let (market, contract, layout) = (&trade.market, &trade.contract, inner.layout());
        let (orientation, signs) = match contract.payoff().shape() {
            Shape::Extremum { orientation } => {
                (Some(orientation).filter(|_| market.assets.len() > 1), vec![])
            }
            Shape::Basket { signs } => (None, signs.iter().map(|&sign| sign as f32).collect()),
            Shape::Other => (None, vec![1.0; market.assets.len()]),
        };
        let columns = vec![Column::ZERO; if signs.is_empty() { market.assets.len() } else { 1 }];
        let mut chances = vec![];
        for level in contract.levels().into_iter().filter(|level| !level.times.is_empty()) {
            let side = orientation.or(level.barrier).unwrap_or(-1.0);
            let (is_long, is_short) = (
                level.barrier.is_some() && level.times.len() > 1,
                level.barrier.is_none() || level.times.len() <= FEW_OBSERVATIONS,
            );
            for until_last in [true, false].into_iter().filter(|&long| if long { is_long } else { is_short })
            {
                let horizon = |date: usize| {
                    let (start, end) = timeline.span(date);
                    let next = *level.times.get(level.times.partition_point(|time| {
                        *time <= start + if timeline.is_drop(date) { -SAME_TIME } else { SAME_TIME }
                    }))?;
                    let time = if until_last { level.times[level.times.len() - 1] } else { next };
                    let [steps, next] =
                        [time, next].map(|time| ((time - start) / (end - start)).clamp(1e-3, 1e12) as f32);
                    Some(Horizon {
                        level: (level.value * market.discount(time)) as f32,
                        steps: steps.max(1.0),
                        next,
                    })
                };
                chances.push(Chance {
                    side: side as f32,
                    is_barrier: level.barrier.is_some(),
                    is_running: until_last && level.barrier == Some(side),
                    horizons: (0..timeline.steps()).map(horizon).collect(),
                    distances: columns.clone(),
                    odds: columns.clone(),
                    slopes: columns.clone(),
                    chance: Column::ZERO,
                });
            }
        }
        Self {
            inner,
            sizes: [layout.coordinate_costs.len(), layout.shock_costs.len(), market.factors()],
            counter: contract.counter(),
            has_normal_noise: market.factors() == market.assets.len(),
            chances,
            heights: columns.clone(),
            deviations: columns,
            shares: vec![Column::ZERO; 3 * signs.len()],
            signs,
        }
    }

    /// Sets the heights and deviations, and returns the basket's size.
    #[inline(always)]
    fn locate<S: Simd>(
        &mut self,
        simd: S,
        at: &Conditions,
        states: &[Column],
        transition: &Transition,
    ) -> Column {
        if self.signs.is_empty() {
            for ((height, state), mean) in self.heights.iter_mut().zip(states).zip(at.means) {
                *height = Column::from_fn(|path| state[path] + mean);
            }
            self.deviations.copy_from_slice(&transition.deviations[..at.means.len()]);
            return Column::ONE;
        }
        let ((shares, rest), mut size) = (self.shares.split_at_mut(self.signs.len()), Column::ZERO);
        let (risks, scratch) = rest.split_at_mut(shares.len());
        for part in 0..PARTS {
            let (mut sum, mut total) = (Lanes::splat(simd, 0.0), Lanes::splat(simd, 1e-30));
            for (asset, share) in shares.iter_mut().enumerate() {
                let price = exp(states[asset].load(simd, part) + at.means[asset]);
                share.store(part, price * self.signs[asset]);
                (sum, total) = (price.mul_add(self.signs[asset], sum), total + price);
            }
            for ((share, risk), s) in shares.iter_mut().zip(risks.iter_mut()).zip(&transition.deviations) {
                share.store(part, share.load(simd, part) / total);
                risk.store(part, share.load(simd, part) * s.load(simd, part));
            }
            self.heights[0].store(part, sum / total);
            size.store(part, total);
        }
        let variance = at.correlations.quadratic_form(simd, risks, scratch);
        self.deviations[0] = Column::from_fn(|path| variance[path].max(0.0).sqrt());
        size
    }
}

impl Basis for Levels {
    fn layout(&self) -> Layout {
        let mut layout = self.inner.layout();
        layout.coordinate_costs.extend(self.chances.iter().map(|_| 2));
        layout.coordinate_costs.extend(self.counter.map(|_| 3));
        layout.shock_costs.extend(self.chances.iter().map(|_| 1));
        layout.nanoseconds += self.chances.len() as f64 * (1.0 + 1.2 * self.heights.len() as f64)
            + 2.0 * self.signs.len() as f64;
        layout
    }

    fn regressors(
        &mut self,
        at: &Conditions,
        states: &[Column],
        transition: &Transition,
        design: &mut Design,
    ) {
        let ([inner, _, factors], all) = (self.sizes, design.coordinates.len());
        // The inner basis takes all the coordinates that it sees for its own.
        design.coordinates.truncate(inner);
        self.inner.regressors(at, &states[..factors], transition, design);
        design.coordinates.resize(all, Column::ZERO);
        // No smoothed payoff is near such a contract's value.
        design.anchor = Column::ZERO;
        dispatch!(at.level, simd => {
            let size = self.locate(simd, at, states, transition);
            for (chance, coordinate) in self.chances.iter_mut().zip(&mut design.coordinates[inner..]) {
                chance.weigh(simd, at, [&self.heights, &self.deviations], Some(&size).filter(|_| !self.signs.is_empty()), &states[factors]);
                *coordinate = Column::from_fn(|path| 2.0 * chance.chance[path] - 1.0);
            }
        });
        if let Some(counter) = self.counter {
            let count = &states[factors + counter];
            design.coordinates[all - 1] = Column::from_fn(|path| 2.0 * count[path] / (count[path] + 12.0));
        }
    }

    fn martingale_terms(
        &mut self,
        at: &Conditions,
        transition: &Transition,
        design: &Design,
        shocks: &mut [Column],
    ) {
        let (inner, own) = shocks.split_at_mut(self.sizes[1]);
        self.inner.martingale_terms(at, transition, design, inner);
        let shares = self.shares.iter().zip(&transition.noise).take(self.signs.len());
        let basket = [shares.fold(Column::ZERO, |sum, (share, n)| {
            Column::from_fn(|path| share[path].mul_add(n[path], sum[path]))
        })];
        let noise = if self.signs.is_empty() { &transition.noise[..] } else { &basket };
        dispatch!(at.level, simd => for (chance, shock) in self.chances.iter().zip(own) {
            *shock = chance.change(simd, at, [noise, &self.deviations], self.has_normal_noise);
        });
    }
}

impl Chance {
    #[inline(always)]
    fn weigh<S: Simd>(
        &mut self,
        simd: S,
        at: &Conditions,
        [heights, deviations]: [&[Column]; 2],
        basket_size: Option<&Column>,
        touched: &Column,
    ) {
        let (Some(Horizon { level, steps, next }), mut total) = (self.horizons[at.date], Column::ONE) else {
            self.chance = Column::from_fn(|path| if self.is_barrier { 1.0 - touched[path] } else { 0.0 });
            return;
        };
        let (per_root, shift) =
            (1.0 / steps.sqrt(), if self.is_running { DISCRETE_SHIFT * (next / steps).sqrt() } else { 0.0 });
        let level = basket_size
            .map_or(Column::splat(level.max(1e-30).ln()), |size| Column::from_fn(|path| level / size[path]));
        for (asset, (height, s)) in heights.iter().zip(deviations).enumerate() {
            for part in 0..PARTS {
                let s = s.load(simd, part).max(1e-9);
                let drift = if basket_size.is_some() {
                    Lanes::splat(simd, 0.0)
                } else {
                    (s * s).mul_add(-0.5, at.drifts[asset])
                };
                // A running barrier is touched early or not at all, so the drift counts for less.
                let gap = level.load(simd, part)
                    - drift.mul_add(if self.is_running { 0.0 } else { steps }, height.load(simd, part));
                let d = (gap * (self.side * per_root) / s + shift).min(6.0).max(if self.is_running {
                    0.03
                } else {
                    -5.0
                });
                // Φ(−d) / Φ(d) ≈ exp(−1.6d − 0.07d³). By reflection, a running barrier is touched with twice the chance Φ(−d).
                let e = exp2_rough(d * (d * d).mul_add(-0.07 * LOG2_E, -1.6 * LOG2_E));
                let (odds, steepness) = if self.is_running {
                    (e * 2.0 / (1.0 - e), 1.0 / (1.0 - e))
                } else {
                    (e, Lanes::splat(simd, 1.0))
                };
                self.distances[asset].store(part, d);
                self.odds[asset].store(part, odds);
                self.slopes[asset].store(part, odds * steepness * (d * d).mul_add(0.21, 1.6));
                total.store(part, total.load(simd, part) + odds);
            }
        }
        self.chance =
            Column::from_fn(|path| (1.0 - f32::from(self.is_barrier) * touched[path]) / total[path]);
    }

    /// Each term has mean zero, and a weight that is known before the step.
    #[inline(always)]
    fn change<S: Simd>(
        &self,
        simd: S,
        at: &Conditions,
        [noise, deviations]: [&[Column]; 2],
        has_normal_noise: bool,
    ) -> Column {
        let (Some(Horizon { steps, .. }), mut change) = (self.horizons[at.date], Column::ZERO) else {
            return Column::ZERO;
        };
        let (jumps, per_root) = (has_normal_noise && !self.is_running && steps < 1.01, 1.0 / steps.sqrt());
        for part in 0..PARTS {
            let (chance, zero) = (self.chance.load(simd, part), Lanes::splat(simd, 0.0));
            let mut sum = zero;
            for (asset, (n, s)) in noise.iter().zip(deviations).enumerate() {
                let (s, d) = (s.load(simd, part), self.distances[asset].load(simd, part));
                let z = n.load(simd, part) * self.side / s.max(1e-9);
                let term = if jumps {
                    // By parity, the less likely side of the jump serves for both.
                    let (sign, a) = (Lanes::splat(simd, 1.0).copysign(d), d.abs().max(RAMP));
                    let ramp = (z * sign - a + RAMP).max(0.0).min(2.0 * RAMP)
                        - (normal_excess(a - RAMP) - normal_excess(a + RAMP));
                    ramp * sign * (0.5 / RAMP)
                        / (1.0 - chance * self.odds[asset].load(simd, part)).max(chance + 1e-30)
                } else {
                    // Two Hermite terms.
                    z.mul_sub(z, 1.0).mul_add(d * (0.5 * per_root), z)
                        * per_root
                        * chance
                        * self.slopes[asset].load(simd, part)
                };
                sum += s.simd_gt(1e-9).select(term, zero);
            }
            change.store(part, sum * chance * (0.3 * at.shock_unit));
        }
        change
    }
}
