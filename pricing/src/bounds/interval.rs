//! From samples to an interval about the contract as requested. Money is in the trade's unit.

use super::Sample;
use super::tails::HeavyTail;
use crate::Estimate;
use crate::contract::Trade;

/// What single precision can add to a bound, relative to the money involved.
const ROUNDING: f64 = 1e-6;

/// What is known of a trade's value before any path is drawn.
#[derive(Clone, Debug)]
pub struct Limits {
    /// By no arbitrage.
    pub floor: f64,
    pub cap: f64,
    /// What stopping now pays, where that is allowed.
    pub intrinsic: Option<f64>,
    /// Twice what a rare event is worth when it comes: an option ending in the money, a distant rival overtaking, or a jump at a level. With
    /// none among `n` paths, `z` errors of this over `n` make the rule of three: they may be as common as 3.7 in `n`.
    pub rare_payoff: f64,
    /// Of the underlying today, with no asset cancelling another.
    size: f64,
    has_decisions: bool,
    /// With their forwards, of the assets that the payoff or the martingale grows with.
    heavy_tails: Vec<(HeavyTail, f64)>,
}

impl Limits {
    pub fn of(trade: &Trade) -> Self {
        let (market, payoff) = (&trade.market, trade.contract.payoff());
        let (forwards, strike) =
            (market.discounted_forwards(market.maturity), payoff.strike * market.discount(market.maturity));
        let is_bounded = payoff.is_bounded();
        let money = if is_bounded { strike } else { payoff.size(&forwards).max(strike) };
        let tails =
            market.assets.iter().zip(&forwards).filter(|_| !is_bounded).filter_map(|(asset, forward)| {
                Some((HeavyTail::of(asset, market.maturity)?, forward.max(asset.spot)))
            });
        let (deviation, levels) = (payoff.deviation(market), trade.contract.levels());
        // No path reaches a level that is further off than this.
        let reach = payoff.size(&forwards).max(payoff.size(&market.spots())).max(strike)
            * (6.0 * deviation).min(3.0).exp();
        let jumps = levels.iter().map(|level| level.jump.min(reach));
        // The limits can meet, and their formulas round too.
        let intrinsic = trade.intrinsic();
        let (floor, cap) = match intrinsic.filter(|_| trade.is_settled()) {
            Some(value) => (value - ROUNDING * value.abs(), value + ROUNDING * value.abs()),
            None => trade.contract.limits(market),
        };
        Self {
            floor: (floor - 1e-12 * floor.abs())
                .max(intrinsic.filter(|_| !trade.is_settled()).unwrap_or(f64::MIN)),
            cap: cap.max(floor) + 1e-12 * cap.max(floor).abs(),
            intrinsic,
            rare_payoff: jumps.fold(1.6 * money * deviation.min(1.25), |most, jump| most.max(2.0 * jump)),
            size: payoff.size(&market.spots()),
            has_decisions: trade.has_decisions(),
            heavy_tails: tails.collect(),
        }
    }

    /// What a wrong decision that no outer path met might cost, given the standard deviation of a test path.
    pub fn rare_gap(&self, noise: f64) -> f64 {
        (0.5 * noise).max(0.02 * self.rare_payoff)
    }

    /// What each end of an interval about this value allows for rounding. Only the paths that pay are rounded, and
    /// those of a small value are few.
    pub fn rounding(&self, value: f64) -> f64 {
        let paying = (30.0 * value.abs() / self.rare_payoff.max(f64::MIN_POSITIVE)).clamp(0.01, 1.0);
        ROUNDING * (value.abs() + paying * self.size)
    }

    /// The part of the assets' means that lies beyond the reach of so many paths.
    pub fn unseen_tail(&self, paths: usize) -> f64 {
        self.heavy_tails.iter().map(|(tail, forward)| forward * tail.share_beyond(paths)).sum()
    }
}

/// The samples behind an interval. Either may be empty.
#[derive(Clone, Copy, Debug, Default)]
pub struct Samples {
    /// What the rule earns.
    pub payoffs: Sample,
    pub gaps: Sample,
}

impl Samples {
    /// The value of holding now under the rule.
    pub fn continuation(&self, limits: &Limits) -> Option<Estimate> {
        (self.payoffs.count() > 0).then(|| self.payoffs.estimate(limits.rare_payoff))
    }

    /// The upper bound less the lower.
    pub fn gap(&self, limits: &Limits) -> Option<Estimate> {
        if !limits.has_decisions {
            return Some(Estimate::default());
        }
        (self.gaps.count() > 0).then(|| self.gaps.estimate(limits.rare_gap(self.payoffs.variance().sqrt())))
    }

    /// The lower and upper bound: each moved outwards by the unseen tail, and with exercise now where that is better.
    pub fn bounds(&self, limits: &Limits) -> (Option<Estimate>, Option<Estimate>) {
        let (least, tail) =
            (limits.intrinsic.unwrap_or(limits.floor.min(0.0)), limits.unseen_tail(self.payoffs.count()));
        let moved = |bound: Estimate, by: f64| Estimate { value: (bound.value + by).max(least), ..bound };
        (
            self.continuation(limits).map(|lower| moved(lower, -tail)),
            self.dual(limits).map(|upper| moved(upper, tail)),
        )
    }

    /// `z` standard errors beyond each bound, within the no-arbitrage limits.
    pub fn interval(&self, limits: &Limits, z: f64) -> (f64, f64) {
        let (floor, cap) = (limits.floor, limits.cap);
        let Some(lower) = self.continuation(limits) else { return (floor, cap) };
        let slack = limits.rounding(lower.value)
            + limits.unseen_tail(self.payoffs.count())
            + self.stepping_slack(1.0);
        let low = (lower.value - z * lower.std_error - slack).clamp(floor, cap);
        (
            low,
            self.dual(limits)
                .map_or(cap, |upper| (upper.value.max(floor) + z * upper.std_error + slack).clamp(low, cap)),
        )
    }

    /// What each end allows for a bias of stepping that is not of first order. The first `errors` standard errors of
    /// its estimate count as noise.
    pub fn stepping_slack(&self, errors: f64) -> f64 {
        /// As a share of the estimate, this covers every order from 0.6 up.
        const SHARE: f64 = 0.5;
        let bias = self.payoffs.stepping_bias();
        SHARE * (bias.value.abs() - errors * bias.std_error).max(0.0)
    }

    fn dual(&self, limits: &Limits) -> Option<Estimate> {
        let (lower, gap) = (self.continuation(limits)?, self.gap(limits)?);
        Some(Estimate {
            value: lower.value + gap.value.max(0.0),
            std_error: lower.std_error.hypot(gap.std_error),
        })
    }
}
