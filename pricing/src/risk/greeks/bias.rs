//! Estimates of what the Greeks miss besides sampling. The factors are empirical; `benches/greeks.py` tests them.

use crate::Greek;
use crate::bounds::Sampler;
use crate::contract::{Sensitivities, Shape, Trade};
use crate::risk::{Valued, first_payoff};

/// The relative error of a Greek on the fewest steps that a skew allows.
const SKEW_BIAS: f64 = 0.04;

/// Where assets move together, the rule is rough near their ties. The price hardly notices, but an asset's own Greeks are off
/// by about the first number over their relative deviation, and at most by the second.
const TIE_BIAS: [f64; 2] = [0.0005, 0.03];

/// Relative errors that are common to all Greeks.
pub struct Bias {
    /// Left by the rule, and by the dates and steps that stand in for finer ones.
    share: f64,
    /// What steps across a skew add to that.
    of_skew: f64,
    /// And what ties add.
    of_ties: f64,
}

impl Bias {
    /// `sampler` has the rule and the dates of the Greeks.
    pub fn of(today: &Valued, sampler: &Sampler) -> Self {
        let &Valued { bounded, limits, price, .. } = today;
        let (samples, problem, allowance) = (&bounded.samples, sampler.base(), bounded.allowance());
        // A rule's loss is of second order in the error of its boundary, and the error of a Greek of first order. Both
        // count against the time value, which vanishes at the boundary.
        let unknown_gap = if problem.trade.has_decisions() { 1e-3 * price.abs() } else { 0.0 };
        let rule_gap =
            samples.gap(limits).map_or(unknown_gap, |gap| (gap.value - allowance).max(gap.std_error));
        // The price's gap is on the finest dates. On coarser ones a rule loses about as much again as the dates do.
        let rule_gap = rule_gap + sampler.policy.extrapolation();
        let of_dates = sampler.allowance();
        let others = of_dates / 2.0 + samples.payoffs.stepping_bias().value.abs();
        let time_value = today.time_value();
        let coarseness = match problem.trade.market.has_exact_steps() {
            true => 0.0,
            false => problem.trade.least_time_steps() as f64 / problem.timeline.fineness(),
        };
        let trade = &problem.trade;
        let has_ties = matches!(trade.contract.payoff().shape(), Shape::Extremum { .. })
            && trade.market.assets.len() > 1
            && trade.has_decisions();
        Self {
            of_ties: if has_ties {
                (TIE_BIAS[0] / trade.market.relative_deviation()).min(TIE_BIAS[1])
            } else {
                0.0
            },
            share: (0.2 * (rule_gap / time_value).sqrt() + others / time_value).min(1.0),
            of_skew: SKEW_BIAS * coarseness.min(4.0),
        }
    }

    /// Sets each Greek's. `smoothing` is the relative error that the window or the spread of starts leaves in gamma.
    pub fn enter(&self, trade: &Trade, smoothing: f64, greeks: &mut Sensitivities) {
        let set = |greek: &mut Greek, share: f64| greek.bias = share * greek.value.abs();
        let Self { share, of_skew, of_ties } = *self;
        let at_boundary = (first_payoff(trade) > 0.0).then(|| super::of_payoff(trade).delta);
        for (asset, delta) in greeks.delta.iter_mut().enumerate() {
            // At the boundary, delta is the payoff's.
            let apart =
                at_boundary.as_ref().map_or(f64::MAX, |payoff| (delta.value - payoff[asset].value).abs());
            delta.bias = (share + of_skew + of_ties) * delta.value.abs().min(apart);
        }
        let second_order = greeks.gamma.iter_mut().chain(greeks.cross_gamma.iter_mut().flatten());
        second_order
            .chain([&mut greeks.theta])
            .for_each(|greek| set(greek, 1.4 * (share + of_skew) + 4.0 * of_ties + smoothing));
        let by_noise =
            greeks.vega_buckets.iter_mut().chain(&mut greeks.correlation).chain([&mut greeks.vega]);
        by_noise.flatten().for_each(|greek| set(greek, share + 0.5 * of_skew + of_ties));
        // Carry counts for as long as a path lives, so it depends on the boundary most.
        let by_carry = greeks.rho_buckets.iter_mut().chain(&mut greeks.yields);
        by_carry.chain([&mut greeks.rho, &mut greeks.yield_rho]).for_each(|greek| set(greek, 2.0 * share));
    }
}
