//! What is known of a plain call or put without sampling, in its unit of money.

use super::{Payoff, Shape};
use crate::market::{AssetDynamics, Dynamics};
use crate::math::normal::exchange_value;
use crate::{Exercise, SAME_TIME};

/// Stands for no limit: the largest price that paths can hold.
const UNBOUNDED: f64 = 1e18;

/// A call or put with no further terms, in its market. Closed forms and the solvers take nothing else.
#[derive(Clone, Copy, Debug)]
pub struct Vanilla<'a> {
    pub market: &'a Dynamics,
    pub payoff: &'a Payoff,
    pub exercise: &'a Exercise,
}

impl Vanilla<'_> {
    pub fn first_exercise(&self) -> f64 {
        self.exercise.first(self.market.maturity)
    }

    pub fn exercisable_now(&self) -> bool {
        self.first_exercise() == 0.0
    }

    /// See [`Exercise::times`].
    pub fn exercise_times(&self, steps: usize) -> Vec<f64> {
        self.exercise.times(self.market.maturity, steps)
    }

    pub fn discounted_strike(&self, time: f64) -> f64 {
        self.payoff.strike * self.market.discount(time)
    }

    /// The discounted payoff at `time` if every asset followed its forward.
    pub fn forward_payoff(&self, time: f64) -> f64 {
        self.payoff.at(&self.market.discounted_forwards(time), self.market.discount(time))
    }

    /// What exercise pays now, if it is allowed now.
    pub fn intrinsic(&self) -> f64 {
        if self.exercisable_now() { self.payoff.at(&self.market.spots(), 1.0) } else { 0.0 }
    }

    /// Whether nothing is left to chance: no time, no volatility, or a payoff of zero whatever happens.
    pub fn is_certain(&self) -> bool {
        self.market.maturity <= SAME_TIME
            || self.market.typical_deviation(0.0) < 1e-15
            || self.payoff.right.sign() < 0.0 && self.payoff.strike == 0.0 && self.cap() == 0.0
    }

    pub fn certain_value(&self) -> Option<f64> {
        self.is_certain().then(|| self.forward_payoff(self.best_forward_time()))
    }

    /// Where nothing is left to chance: the value at `time`, with these spots, of not exercising then.
    pub fn certain_continuation(&self, time: f64, spots: &[f64]) -> f64 {
        // Holding lasts at least a moment: a millionth of a year.
        const MOMENT: f64 = 1e-6;
        if self.market.maturity - time <= MOMENT {
            return 0.0;
        }
        let exercise = match self.exercise.seen_from(time, self.market.maturity) {
            Exercise::American { from } => Exercise::American { from: from.max(MOMENT) },
            Exercise::Times(waits) => {
                Exercise::Times(waits.into_iter().filter(|wait| *wait > MOMENT).collect())
            }
            other => other,
        };
        let later = Vanilla { market: &self.market.seen_from(time, spots), exercise: &exercise, ..*self };
        later.forward_payoff(later.best_forward_time())
    }

    /// The value where the no-arbitrage limits meet: a European on one asset, or an option never exercised early.
    pub fn pinned_value(&self) -> Option<f64> {
        let floor = self.floor();
        (self.cap() <= floor * (1.0 + 1e-12)).then_some(floor)
    }

    /// The European value of the same option on one lognormal asset alone, as if it paid no cash.
    pub fn european_on(&self, asset: &AssetDynamics) -> f64 {
        let (forward, strike) = (
            asset.spot_without_dividends(self.market.maturity),
            self.discounted_strike(self.market.maturity),
        );
        let (receive, pay) =
            if self.payoff.right.sign() > 0.0 { (forward, strike) } else { (strike, forward) };
        exchange_value(receive, pay, asset.deviation(self.market.maturity))
    }

    /// A no-arbitrage lower limit.
    pub fn floor(&self) -> f64 {
        if !self.payoff.is_above_forwards(self.market) {
            return self.intrinsic();
        }
        // Jensen's inequality. Cash dividends count in full where they hurt the holder, and else not at all.
        let by_forwards = |time: f64| {
            let forward = |(i, asset): (usize, &AssetDynamics)| match self.payoff.side(i) > 0.0 {
                true => asset.discounted_forward(&self.market.rate, time),
                false => asset.spot_without_dividends(time),
            };
            let forwards: Vec<f64> = self.market.assets.iter().enumerate().map(forward).collect();
            self.payoff.at(&forwards, self.market.discount(time))
        };
        let by_forwards = by_forwards(self.first_exercise()).max(by_forwards(self.market.maturity));
        let put = self.payoff.right.sign() < 0.0;
        let european = |asset: &&AssetDynamics| asset.is_gaussian() || put && asset.volatility.is_lognormal();
        match self.payoff.shape() {
            Shape::Extremum { .. } => self
                .market
                .assets
                .iter()
                .filter(european)
                .map(|asset| self.european_on(asset))
                .fold(by_forwards, f64::max),
            Shape::Basket { .. } | Shape::Other => by_forwards,
        }
    }

    /// A no-arbitrage upper limit, from European options on the single assets. Each asset and the strike are
    /// taken at their most favourable discount, which leaves a convex payoff of a martingale: best held to the end.
    pub fn cap(&self) -> f64 {
        let (first, call) = (self.first_exercise().min(self.market.maturity), self.payoff.right.sign() > 0.0);
        let extremes = |asset: &AssetDynamics| {
            let (least, most) = asset.dividend_yield.discounts(first, self.market.maturity);
            (
                asset.spot * least * asset.kept_between(0.0, self.market.maturity),
                if asset.is_traded() { asset.spot * most } else { UNBOUNDED },
            )
        };
        let assets: Vec<(f64, f64)> = self.market.assets.iter().map(extremes).collect();
        let (least, most) = self.market.rate.discounts(first, self.market.maturity);
        let (least_strike, most_strike) = (self.payoff.strike * least, self.payoff.strike * most);
        // The option on one asset, struck at this share of the strike.
        let option = |i: usize, share: f64| {
            let asset = &self.market.assets[i];
            let (receive, pay) =
                if call { (assets[i].1, share * least_strike) } else { (share * most_strike, assets[i].0) };
            if !asset.volatility.is_lognormal() {
                return receive;
            }
            // Cash dividends only lower a call, and a put gains them at most.
            let most_growth = (-asset.dividend_yield.range(0.0, self.market.maturity).0.min(0.0)
                * self.market.maturity)
                .exp();
            let gained = asset
                .dividends
                .iter()
                .filter(|_| !call)
                .map(|paid| paid.amount * self.market.discount(paid.time) * most_growth);
            (exchange_value(receive, pay, asset.deviation(self.market.maturity)) + gained.sum::<f64>())
                .min(receive)
        };
        let all = 0..assets.len();
        match self.payoff.shape() {
            Shape::Extremum { .. } if !self.payoff.is_convex(self.market) => {
                all.map(|i| option(i, 1.0)).fold(f64::MAX, f64::min)
            }
            Shape::Extremum { .. } if call => all.map(|i| option(i, 1.0)).sum(),
            Shape::Extremum { .. } => all.map(|i| option(i, 1.0)).sum::<f64>().min(most_strike),
            Shape::Basket { signs } => {
                // The long assets share the strike. Short ones only lower a call, and a put gains them at most.
                let (long, short): (Vec<usize>, Vec<usize>) = all.partition(|&i| signs[i] > 0.0);
                let total = |indices: &[usize]| indices.iter().map(|&i| assets[i].1).sum::<f64>();
                let long_total = total(&long).max(f64::MIN_POSITIVE);
                let options: f64 = long.iter().map(|&i| option(i, assets[i].1 / long_total)).sum();
                let unshared_strike = if long.is_empty() { most_strike } else { 0.0 };
                if call { options } else { options + unshared_strike + total(&short) }
            }
            Shape::Other => UNBOUNDED,
        }
    }

    /// The exercise time of the largest forward payoff.
    pub fn best_forward_time(&self) -> f64 {
        const POINTS: usize = 2048;
        if let (Exercise::American { from }, [asset]) = (self.exercise, self.market.assets.as_slice())
            && let (Some(rate), Some(dividend_yield)) = (self.market.rate.flat(), asset.dividend_yield.flat())
            && asset.dividends.is_empty()
        {
            // Ke^(−rt) − Se^(−qt) turns once at most. Where it never does, the NaN gives way to the maturity.
            let turn =
                (dividend_yield * asset.spot / (rate * self.payoff.strike)).ln() / (dividend_yield - rate);
            let first = from.min(self.market.maturity);
            return self.best_of([first, self.market.maturity, turn.min(self.market.maturity).max(first)]);
        }
        let mut times = self.exercise_times(if self.market.maturity > 0.0 { POINTS } else { 1 });
        if let Exercise::American { from } = *self.exercise {
            // The payoff jumps at a dividend, and bends where a rate changes.
            let sides = self.market.dividend_times.iter().flat_map(|&time| [time.next_down(), time]);
            times.extend(sides.chain(self.market.rate.breaks()).filter(|time| *time >= from));
            times.sort_by(f64::total_cmp);
        }
        if !self.exercise.is_american() {
            return self.best_of(times);
        }
        let values: Vec<f64> = times.iter().map(|&time| self.forward_payoff(time)).collect();
        let around = |k: usize| (k.saturating_sub(1), (k + 1).min(times.len() - 1));
        let peaks = (0..times.len())
            .filter(|&k| (k == 0 || values[k] > values[k - 1]) && values[k] >= values[around(k).1]);
        let mut peaks: Vec<usize> = peaks.collect();
        peaks.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
        let refined = peaks
            .iter()
            .take(64)
            .map(|&k| around(k))
            .map(|(left, right)| self.peak_between(times[left], times[right]));
        self.best_of([times[peaks[0]]].into_iter().chain(refined))
    }

    /// The first of these times whose forward payoff is the largest, but for rounding.
    fn best_of(&self, times: impl IntoIterator<Item = f64>) -> f64 {
        let valued = times.into_iter().map(|time| (time, self.forward_payoff(time)));
        let best = valued.reduce(|best, other| if other.1 > best.1 + 1e-15 { other } else { best });
        best.map_or(self.market.maturity, |(time, _)| time)
    }

    /// Ternary search for the time of the forward payoff's maximum.
    fn peak_between(&self, mut left: f64, mut right: f64) -> f64 {
        for _ in 0..80 {
            let third = (right - left) / 3.0;
            if self.forward_payoff(left + third) < self.forward_payoff(right - third) {
                left += third;
            } else {
                right -= third;
            }
        }
        left
    }
}
