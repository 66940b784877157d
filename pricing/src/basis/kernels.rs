//! The pieces from which every basis builds its coordinates and shocks.

use super::{Conditions, Design};
use crate::simd::*;

/// The coordinates that [`describe_price`] sets.
pub const MONEYNESS: usize = 0;
const LEVEL: usize = 1;

/// Moneyness, in reaches, at which the coordinate is 1/√2.
const BEND: f32 = 1.1;

/// A state whose deviation is more than this many typical ones is wild; see [`damp`].
const MOST_DEVIATIONS: f32 = 5.0;

/// Sets one part of a design, with its moneyness and level, from the price that decides the payoff: that price,
/// `ln(strike / price)`, its forward, and its deviation over the remaining life. Returns the price's share of
/// its mean with the strike.
#[inline(always)]
pub(super) fn describe_price<S: Simd>(
    at: &Conditions,
    (right, anchored): (f32, bool),
    [price, gap, forward, reach]: [Lanes<S>; 4],
    design: &mut Design,
    part: usize,
) -> Lanes<S> {
    let (intrinsic, per_middle) = ((price - at.strike) * right, 2.0 / (price + at.strike));
    let (moneyness, reach) = (gap * -right, reach * BEND);
    // A put's payoff is bounded, and so its martingale must be.
    let scale = if right > 0.0 { (price + at.strike) * 0.5 } else { Lanes::splat(price.simd, at.strike) };
    design.payoff.store(part, intrinsic.max(0.0));
    design.forward.store(part, (forward - at.next_strike) * right);
    design.scale.store(part, scale);
    if anchored {
        design.anchor.store(part, soft_positive(intrinsic, scale * reach.min(1.0)));
    }
    design.coordinates[MONEYNESS].store(part, moneyness / moneyness.mul_add(moneyness, reach * reach).sqrt());
    design.coordinates[LEVEL].store(part, intrinsic * per_middle * 0.5);
    price * per_middle
}

/// Where a state's deviation is many times the typical one, its shocks would outweigh all others in the regression,
/// which then diverges. This scales them back, by a factor of the state alone: their means stay zero. `linear` of
/// them are of first order in the noise.
#[inline(always)]
pub(super) fn damp<S: Simd>(
    simd: S,
    at: &Conditions,
    deviation: &Column,
    shocks: &mut [Column],
    linear: usize,
) {
    for part in 0..PARTS {
        let factor =
            (MOST_DEVIATIONS * at.typical_deviation / deviation.load(simd, part).max(1e-30)).min(1.0);
        for (index, shock) in shocks.iter_mut().enumerate() {
            shock.store(
                part,
                shock.load(simd, part) * if index < linear { factor } else { factor * factor * factor },
            );
        }
    }
}

/// `(x − middle) / (x + middle)`: maps positive numbers into (−1, 1).
#[inline(always)]
pub(super) fn around<S: Simd>(x: Lanes<S>, middle: f32) -> Lanes<S> {
    (x - middle) / (x + middle)
}

/// `(√(x² + w²) + x) / 2`: the positive part of `x`, rounded over a width `w`.
#[inline(always)]
pub(super) fn soft_positive<S: Simd>(x: Lanes<S>, width: Lanes<S>) -> Lanes<S> {
    (x.mul_add(x, width * width).sqrt() + x) * 0.5
}

/// A payoff's kink within one step: `(n − c)⁺` less its mean, and less about its part linear in `n`, for
/// `n ~ N(0, s²)`. It is zero where `s` is.
#[inline(always)]
pub(super) fn kinks<S: Simd>(simd: S, noise: &Column, at: &Column, deviation: &Column) -> Column {
    let (mut distances, mut kinks) = (Column::ZERO, Column::ZERO);
    for part in 0..PARTS {
        distances.store(part, (at.load(simd, part).abs() / (deviation.load(simd, part) + 1e-30)).min(7.0));
    }
    for part in 0..PARTS {
        kinks.store(part, normal_excess(distances.load(simd, part)));
    }
    for part in 0..PARTS {
        let (c, s, distance) = (at.load(simd, part), deviation.load(simd, part), distances.load(simd, part));
        // By parity, the less likely side of the kink differs from the other by a linear term.
        let towards = noise.load(simd, part) * Lanes::splat(simd, 1.0).copysign(c);
        let chance = exp2_rough(distance.mul_add(-0.6, -1.1).mul_sub(distance, 1.0));
        let kink = (towards - c.abs()).max(0.0) - s.mul_add(kinks.load(simd, part), chance * towards);
        kinks.store(part, s.simd_gt(0.0).select(kink, Lanes::splat(simd, 0.0)));
    }
    kinks
}

/// `e^(n − s²/2) − 1` for `n ~ N(0, s²)`, to three Hermite terms. The mean is zero exactly.
#[inline(always)]
pub(super) fn growth<S: Simd>(n: Lanes<S>, variance: Lanes<S>) -> Lanes<S> {
    n.mul_add(n.mul_add(n.mul_add(1.0 / 6.0, 0.5), variance.mul_add(-0.5, 1.0)), variance * -0.5)
}
