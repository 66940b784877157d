//! The shocks of an option on the maximum or minimum, or on one asset.

use super::*;
use crate::basis::kernels::{damp, growth, kinks, soft_positive};

impl Extremum {
    /// The leader's shocks are its move, its square, and its kink at the strike. The rivals' follow.
    #[inline(always)]
    pub(super) fn shocks<S: Simd>(
        &mut self,
        simd: S,
        at: &Conditions,
        transition: &Transition,
        shocks: &mut [Column],
    ) {
        let per_reach = 1.0 / (at.steps_left.sqrt() * at.typical_deviation);
        self.leader.noise = pick(simd, &transition.noise, &self.leader.index);
        let at_strike = kinks(simd, &self.leader.noise, &self.leader.strike_gap, &self.leader.deviation);
        for part in 0..PARTS {
            let (own, price) = (self.leader.noise.load(simd, part), self.leader.price.load(simd, part));
            let variance = self.leader.deviation.load(simd, part) * self.leader.deviation.load(simd, part);
            shocks[0].store(part, price * growth(own, variance));
            shocks[1].store(part, price * own.mul_sub(own, variance) * per_reach);
            shocks[2].store(part, price * at_strike.load(simd, part));
        }
        if self.has_rivals {
            let (together, [odd, singles @ ..]) = shocks[3..].split_at_mut(9) else { unreachable!() };
            self.rival_shocks(simd, at, transition, together);
            *odd = self.odd_part(simd, at, transition);
            self.single_pulls(simd, transition, singles);
        }
        if self.skewed {
            self.damp(simd, at, transition, shocks);
        }
    }

    /// `(F(n) − F(−n)) / 2` of a smoothed payoff `F` after the step. Whatever `F` is, that has mean zero, since the noise
    /// `n` is symmetric; and it holds all the odd Hermite terms of all the assets at once.
    #[inline(always)]
    fn odd_part<S: Simd>(&self, simd: S, at: &Conditions, transition: &Transition) -> Column {
        /// The extremum is smoothed to `τ ln Σ exp(height / τ)`, where `τ` is this share of the runner-up's deviation against
        /// the leader over the life after the step.
        const TEMPERATURE: f32 = 0.38;
        let root_steps = (at.steps_left - 1.0).max(0.04).sqrt();
        // After the noise and after its opposite: the sum, and then the smoothed extremum over the leader's price now.
        let (mut prices, mut temperatures, mut odd) = ([Column::ZERO; 2], Column::ZERO, Column::ZERO);
        for part in 0..PARTS {
            let own = self.leader.noise.load(simd, part);
            let pair = self.rivals.runner_up_deviation.load(simd, part).max(0.03 * at.typical_deviation);
            let temperature = pair * (TEMPERATURE * root_steps);
            let (per_gap, mut sums) = (LOG2_E / temperature, [Lanes::splat(simd, 1e-30); 2]);
            let per_gain = per_gap * self.orientation;
            for (noise, gap) in transition.noise.iter().zip(&self.rivals.gaps) {
                let (gain, gap) = ((noise.load(simd, part) - own) * per_gain, gap.load(simd, part) * per_gap);
                sums[0] += exp2_rough((gain - gap).max(-99.0).min(99.0));
                sums[1] += exp2_rough((-gain - gap).max(-99.0).min(99.0));
            }
            prices[0].store(part, sums[0]);
            prices[1].store(part, sums[1]);
            temperatures.store(part, temperature * self.orientation);
        }
        for (price, sign) in prices.iter_mut().zip([1.0, -1.0]) {
            for part in 0..PARTS {
                let own = self.leader.noise.load(simd, part) * sign;
                price.store(part, ln(price.load(simd, part)).mul_add(temperatures.load(simd, part), own));
            }
        }
        for price in &mut prices {
            for part in 0..PARTS {
                price.store(part, exp(price.load(simd, part)));
            }
        }
        for part in 0..PARTS {
            let strike = self.leader.strike.load(simd, part);
            let width = self.leader.deviation.load(simd, part) * root_steps * strike.min(2.0);
            let up = soft_positive((prices[0].load(simd, part) - strike) * self.right, width);
            let down = soft_positive((prices[1].load(simd, part) - strike) * self.right, width);
            odd.store(part, (up - down) * self.leader.price.load(simd, part) * 0.5);
        }
        odd
    }

    /// Each of the first few assets' own move against the leader, which makes up for what the weights miss of unequal assets.
    #[inline(always)]
    fn single_pulls<S: Simd>(&self, simd: S, transition: &Transition, shocks: &mut [Column]) {
        for part in 0..PARTS {
            let share = self.leader.price.load(simd, part) / self.rivals.front_weight.load(simd, part);
            for ((shock, noise), weight) in shocks.iter_mut().zip(&transition.noise).zip(&self.rivals.weights)
            {
                let (pull, weight) =
                    (noise.load(simd, part) - self.leader.noise.load(simd, part), weight.load(simd, part));
                shock.store(part, pull * weight * weight * share);
            }
        }
    }

    #[inline(always)]
    fn damp<S: Simd>(&self, simd: S, at: &Conditions, transition: &Transition, shocks: &mut [Column]) {
        let weights = &self.rivals.weights;
        let ((own, rivals), mut wildest) = (shocks.split_at_mut(3), self.leader.deviation);
        damp(simd, at, &wildest, own, 1);
        if self.has_rivals {
            for (weight, s) in weights.iter().zip(&transition.deviations) {
                wildest = Column::from_fn(|path| wildest[path].max(weight[path] * s[path]));
            }
            damp(simd, at, &wildest, rivals, 3);
        }
    }

    #[inline(always)]
    fn rival_shocks<S: Simd>(
        &self,
        simd: S,
        at: &Conditions,
        transition: &Transition,
        shocks: &mut [Column],
    ) {
        let Rivals { weights, deviations, gaps, .. } = &self.rivals;
        let noise = &transition.noise;
        let (zero, typical) = (Lanes::splat(simd, 0.0), at.typical_deviation);
        let per_reach = 1.0 / (at.steps_left.sqrt() * typical);
        let (mut overtaking, pair_deviation) =
            (pick(simd, noise, &self.rivals.runner_up), &self.rivals.runner_up_deviation);
        for part in 0..PARTS {
            overtaking.store(
                part,
                (overtaking.load(simd, part) - self.leader.noise.load(simd, part)) * self.orientation,
            );
        }
        let at_tie = kinks(simd, &overtaking, &pick(simd, gaps, &self.rivals.runner_up), pair_deviation);
        for part in 0..PARTS {
            let (own, price) = (self.leader.noise.load(simd, part), self.leader.price.load(simd, part));
            let own_variance =
                self.leader.deviation.load(simd, part) * self.leader.deviation.load(simd, part);
            let own_growth = own.mul_add(own.mul_add(0.5, 1.0), own_variance * -0.5);
            // By horizon, sums over the rivals of eᵖ, and of eᵖ times the move against the leader.
            let (mut totals, mut pulls) = ([zero + 1.0; 2], [zero; 3]);
            for ((noise, weight), s) in noise.iter().zip(weights.iter()).zip(&transition.deviations) {
                let (n, long, s) = (noise.load(simd, part), weight.load(simd, part), s.load(simd, part));
                let (middle, pull) = (long * long, n.mul_sub(n, s * s).mul_add(0.5, n) - own_growth);
                totals = [totals[0] + long, middle.mul_add(middle, totals[1])];
                pulls = [
                    long.mul_add(pull, pulls[0]),
                    middle.mul_add(pull, pulls[1]),
                    (middle * middle).mul_add(pull, pulls[2]),
                ];
            }
            // The same of that move's square; the front's noise; and twice its rivals' covariance with the leader.
            let (mut curves, mut front, mut covariance) = ([zero; 2], own, zero);
            for (((noise, weight), v), s) in
                noise.iter().zip(weights.iter()).zip(deviations.iter()).zip(&transition.deviations)
            {
                let s = s.load(simd, part);
                let (n, long, v) = (noise.load(simd, part), weight.load(simd, part), v.load(simd, part));
                let (middle, curve) = (long * long, (n - own).mul_sub(n - own, v * v));
                curves = [long.mul_add(curve, curves[0]), (middle * middle).mul_add(curve, curves[1])];
                front = middle.mul_add(n, front);
                covariance = middle.mul_add(own_variance - v.mul_sub(v, s * s), covariance);
            }
            let per_front = 1.0 / self.rivals.front_weight.load(simd, part);
            let shares = [price / totals[0], price * per_front, price / totals[1]];
            let weight = self.rivals.runner_up_weight.load(simd, part);
            // With f the front's noise a unit of weight and n the leader's: n², fn and f², each less its mean.
            let own_square = own.mul_sub(own, own_variance);
            let cross = front.mul_sub(own, covariance.mul_add(0.5, own_variance)) * per_front;
            let front_square =
                front.mul_sub(front, self.rivals.front_variance.load(simd, part)) * per_front * per_front;
            let per_pair_reach = per_reach * typical / pair_deviation.load(simd, part).max(0.03 * typical);
            let rivals = [
                pulls[1] * shares[1],
                pulls[0] * shares[0],
                pulls[2] * shares[2],
                curves[0] * shares[0] * per_pair_reach,
                curves[1] * shares[2] * per_pair_reach,
                (cross - own_square) * price * per_reach,
                (front_square - cross * 2.0 + own_square)
                    * price
                    * (per_reach * f32::from(self.rough_correlations.is_none())),
                at_tie.load(simd, part) * price,
                overtaking.load(simd, part) * weight * weight * shares[1],
            ];
            for (shock, value) in shocks.iter_mut().zip(rivals) {
                shock.store(part, value);
            }
        }
    }
}
