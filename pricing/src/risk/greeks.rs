//! Greeks as differences of what the frozen rule earns, on common random numbers and less the martingale.
//!
//! The best rule's value does not change to first order when the rule does, so a good rule needs no refitting.

use rayon::prelude::*;

use super::Valued;
use super::contrast::contrast;
use crate::bounds::{CoupledPaths, Policy};
use crate::contract::{Sensitivities, Shape, Trade};
use crate::market::Dynamics;
use crate::math::{Purpose, Streams};
use crate::timeline::Timeline;
use crate::watch::Clock;
use crate::{Estimate, Stopped};

/// Paths of all blocks together, for each path that the price took, and at the least.
pub const EFFORT: f64 = 1.3;
const LEAST_PATHS: f64 = 256_000.0;
/// Shares of those paths. Second differences are the noisiest.
const FOR_SPOTS: f64 = 0.64;
const FOR_VOLATILITIES: f64 = 0.24;
const FOR_RATE_OR_TIME: f64 = 0.06;

/// Steps of the differences: of a spot, as a share of the distance over which the value bends; of a volatility,
/// as a share of itself; of a rate, in typical deviations over the life; and of time, in first steps.
const SPOT_STEP: f64 = 0.14;
const VOLATILITY_STEP: f64 = 0.1;
const RATE_STEP: f64 = 0.03;
const TIME_STEP: f64 = 0.4;

/// The relative error of a Greek on the fewest steps that a skew allows.
const SKEW_DOUBT: f64 = 0.04;

struct Differences<'a> {
    policy: &'a Policy,
    paths: f64,
    /// The relative error that the rule, and the dates that stand in for others, leave in a Greek.
    doubt: f64,
    /// What steps across a skew add to that.
    skew_doubt: f64,
    /// About the share of paths on which the time value is earned.
    chance: f64,
    rare_payoff: f64,
    streams: Streams,
    clock: Clock<'a>,
}

pub fn estimate(
    &Valued { bounded, limits, price, seed }: &Valued,
    clock: Clock,
) -> Result<Sensitivities, Stopped> {
    let (policy, samples, trade) = (&*bounded.policy, &bounded.samples, &bounded.policy.problem.trade);
    let (continuation, allowance) =
        (samples.continuation(limits).ok_or(Stopped::OutOfTime)?, bounded.allowance());
    if Some(continuation.value + bounded.premium() + 3.0 * continuation.std_error + 0.35 * allowance)
        < limits.intrinsic
    {
        return Ok(of_payoff(trade));
    }
    // A rule's loss is of second order in the error of its boundary, and the error of a Greek of first order. Both
    // count against the time value, which vanishes at the boundary.
    let rule_gap = samples.gap(limits).map_or(1e-3 * price, |gap| (gap.value - allowance).max(gap.std_error));
    let (others, worth) = (
        allowance / 2.0 + samples.payoffs.stepping_bias().value.abs(),
        (price - first_payoff(trade)).max(1e-30),
    );
    let coarseness = trade.least_time_steps() as f64 / policy.problem.timeline.fineness();
    let priced = (samples.payoffs.work + samples.gaps.work) as f64 / bounded.sampler.base().steps() as f64;
    let differences = Differences {
        policy,
        paths: (EFFORT * (priced + 3.0 * policy.fit.training_paths as f64)).max(LEAST_PATHS),
        doubt: (0.2 * (rule_gap / worth).sqrt() + others / worth).min(1.0),
        skew_doubt: SKEW_DOUBT * coarseness.min(4.0),
        chance: worth / limits.rare_payoff,
        rare_payoff: limits.rare_payoff,
        streams: Streams::new(seed, Purpose::Differences),
        clock,
    };
    let by_asset = (0..trade.market.assets.len())
        .into_par_iter()
        .map(|asset| Ok((differences.along_spot(asset)?, differences.along_volatility(asset)?)));
    let ((delta, gamma), vega) = by_asset.collect::<Result<_, Stopped>>()?;
    let yield_rho =
        if trade.is_geometric_mean() { differences.along_carry(0.0, 1.0)? } else { Estimate::default() };
    // The blocks' values are discounted to today, not to their own start.
    let theta = differences.along_time()?.plus(continuation.times(trade.market.rate.at(0.0)));
    Ok(Sensitivities {
        delta,
        gamma,
        vega,
        rho: differences.along_carry(1.0, 0.0)?,
        theta: widened(theta, (differences.doubt + 1.4 * differences.skew_doubt) * theta.value),
        yield_rho,
    })
}

/// What the first chance to exercise pays at the forwards.
fn first_payoff(trade: &Trade) -> f64 {
    trade.vanilla().map_or(0.0, |option| option.forward_payoff(option.first_exercise()))
}

/// Where exercise now is best.
fn of_payoff(trade: &Trade) -> Sensitivities {
    let (spots, zeros) = (trade.market.spots(), vec![Estimate::default(); trade.market.assets.len()]);
    let leads = |asset: usize| spots[asset] == trade.contract.payoff().underlying.value(&spots);
    let leaders = (0..spots.len()).filter(|&asset| leads(asset)).count();
    let delta = (0..spots.len()).map(|asset| match trade.contract.payoff().shape() {
        Shape::Basket { .. } | Shape::Other => trade.contract.payoff().side(asset),
        Shape::Extremum { .. } => {
            trade.contract.payoff().side(asset) * f64::from(leads(asset)) / leaders as f64
        }
    });
    Sensitivities {
        delta: delta.map(Estimate::sure).collect(),
        gamma: zeros.clone(),
        vega: zeros,
        ..Default::default()
    }
}

impl Differences<'_> {
    fn trade(&self) -> &Trade {
        &self.policy.problem.trade
    }

    /// Delta and gamma from five spots. How far three spots would differ counts towards the error.
    fn along_spot(&self, asset: usize) -> Result<(Estimate, Estimate), Stopped> {
        let (Policy { problem, fit }, trade) = (self.policy, self.trade());
        let share = (SPOT_STEP * bending_distance(trade, asset)).min(0.12);
        let step = share * trade.market.assets[asset].spot;
        let blocks = || {
            [-2.0, -1.0, 0.0, 1.0, 2.0]
                .map(|k| CoupledPaths::new(problem, fit).with_moved_spot(asset, 1.0 + k * share))
        };
        let weights = [
            [1.0, -8.0, 0.0, 8.0, -1.0].map(|weight| weight / (12.0 * step)),
            [-1.0, 16.0, -30.0, 16.0, -1.0].map(|weight| weight / (12.0 * step * step)),
            [0.0, -1.0, 0.0, 1.0, 0.0].map(|weight| weight / (2.0 * step)),
            [0.0, 1.0, -2.0, 1.0, 0.0].map(|weight| weight / (step * step)),
        ];
        let paths = self.paths * FOR_SPOTS / (5 * trade.market.assets.len()) as f64;
        let [delta, gamma, coarse_delta, coarse_gamma] =
            contrast(blocks, weights, paths as usize, self.streams, self.clock)?;
        // What a path that the sample has not met would add: the option coming into the money, or the asset leading.
        let unseen = (0.1 * self.rare_payoff / step).min(1.0);
        let (delta, gamma) = (delta.estimate(unseen), gamma.estimate(unseen / step));
        let doubt = self.doubt + self.skew_doubt;
        // At the boundary, delta is the payoff's.
        let doubted = match first_payoff(trade) > 0.0 {
            true => (0.3 * delta.value.abs()).min((delta.value - of_payoff(trade).delta[asset].value).abs()),
            false => 0.3 * delta.value,
        };
        Ok((
            widened(delta, (doubt * doubted).hypot(0.2 * (delta.value - coarse_delta.mean()))),
            widened(gamma, (1.4 * doubt * gamma.value).hypot(0.5 * (gamma.value - coarse_gamma.mean()))),
        ))
    }

    fn along_volatility(&self, asset: usize) -> Result<Estimate, Stopped> {
        let (trade, timeline) = (self.trade(), &self.policy.problem.timeline);
        let (dynamics, root_life) = (&trade.market.assets[asset], trade.market.maturity.sqrt());
        let up = VOLATILITY_STEP
            * dynamics.deviation(trade.market.maturity).max(0.02 * trade.market.typical_deviation(0.0))
            / root_life;
        let down = up.min(dynamics.volatility.least());
        let moved = |shift: f64| {
            (trade.market.with_volatility_shifts(|i| if i == asset { shift } else { 0.0 }), timeline.clone())
        };
        let share = FOR_VOLATILITIES / trade.market.assets.len() as f64;
        // Two points err by up to a percent where a quote is near zero, and elsewhere by less than any rule's doubt.
        let slope = if !trade.has_decisions() || dynamics.volatility.least() < 4.0 * up {
            self.slope(moved, [0.0, 1.0, 2.0, 3.0].map(|k| k * (up + down) / 3.0 - down), share)?
        } else {
            self.slope(moved, [-down, up], share)?
        };
        Ok(widened(slope, 0.5 * self.skew_doubt * slope.value))
    }

    fn along_carry(&self, rate: f64, dividend_yield: f64) -> Result<Estimate, Stopped> {
        let (trade, timeline) = (self.trade(), &self.policy.problem.timeline);
        let step = RATE_STEP * trade.market.typical_deviation(0.0).min(1.0) / trade.market.maturity;
        let moved = |shift: f64| {
            (trade.market.with_carry_shifts(shift * rate, shift * dividend_yield), timeline.clone())
        };
        // Carry moves the best boundary most, so the frozen one leaves more doubt.
        let slope = self.slope(moved, [-step, step], FOR_RATE_OR_TIME)?;
        Ok(widened(slope, 2.0 * self.doubt * slope.value))
    }

    /// The paths start a little earlier or later, from today's spots.
    fn along_time(&self) -> Result<Estimate, Stopped> {
        let (trade, timeline) = (self.trade(), &self.policy.problem.timeline);
        let breaks = trade
            .market
            .assets
            .iter()
            .flat_map(|dynamics| dynamics.variance.breaks().next())
            .chain(trade.market.rate.breaks().next());
        let step = TIME_STEP * breaks.fold(timeline.length(0).min(trade.market.maturity / 8.0), f64::min);
        let moved = |start: f64| {
            let mut timeline = timeline.clone();
            timeline.times[0] = start;
            (trade.market.clone(), timeline)
        };
        // However soon the first date is, the paths can start earlier.
        self.slope(moved, [-step.max(1e-4 * trade.market.maturity), step], FOR_RATE_OR_TIME)
    }

    /// The slope at no shift of the polynomial through the values at some rising shifts. How far the chord over all of
    /// them would differ counts towards the error.
    fn slope<const N: usize>(
        &self,
        moved: impl Fn(f64) -> (Dynamics, Timeline),
        shifts: [f64; N],
        share_of_paths: f64,
    ) -> Result<Estimate, Stopped> {
        self.clock.check()?;
        let problems = shifts
            .map(moved)
            .map(|(market, timeline)| self.policy.problem.moved(&self.trade().in_market(market), timeline));
        let blocks = || problems.each_ref().map(|problem| CoupledPaths::new(problem, &self.policy.fit));
        let (paths, distance) = ((self.paths * share_of_paths) as usize / N, shifts[N - 1] - shifts[0]);
        let mut chord = [0.0; N];
        (chord[0], chord[N - 1]) = (-1.0 / distance, 1.0 / distance);
        let [slope, chord] =
            contrast(blocks, [slope_weights(shifts), chord], paths, self.streams, self.clock)?;
        // Where few paths count, one that the sample has not met can hold most of the slope.
        let unseen = 0.02 + 1.0 / (1.0 + 0.1 * self.chance * paths as f64);
        let slope = slope.estimate(unseen * self.rare_payoff / distance);
        Ok(widened(slope, (self.doubt * slope.value).hypot(0.2 * (slope.value - chord.mean()))))
    }
}

/// The slope at 0 of each of Lagrange's polynomials on these points.
fn slope_weights<const N: usize>(points: [f64; N]) -> [f64; N] {
    std::array::from_fn(|i| {
        let factors = (0..N).filter(|&j| j != i).map(|j| (-points[j], points[i] - points[j]));
        factors
            .fold((1.0, 0.0), |(value, slope), (at_zero, scale)| {
                (value * at_zero / scale, (slope * at_zero + value) / scale)
            })
            .1
    })
}

fn widened(estimate: Estimate, error: f64) -> Estimate {
    Estimate { std_error: estimate.std_error.hypot(error), ..estimate }
}

/// The relative move of an asset's spot over which the value bends: the deviation, over the life, of the asset
/// against the strike or its closest rival, or of the basket.
fn bending_distance(trade: &Trade, asset: usize) -> f64 {
    let (deviation, typical) = (
        |i: usize| trade.market.assets[i].deviation(trade.market.maturity),
        trade.market.typical_deviation(0.0),
    );
    let own = deviation(asset);
    let distance = match trade.contract.payoff().shape() {
        Shape::Basket { .. } | Shape::Other => {
            trade.contract.payoff().deviation(&trade.market)
                * trade
                    .market
                    .assets
                    .iter()
                    .map(|asset| asset.spot_without_dividends(trade.market.maturity))
                    .sum::<f64>()
                / trade.market.assets[asset].spot
        }
        Shape::Extremum { .. } => {
            let apart = |i: usize| {
                let (other, rho) = (deviation(i), trade.market.correlations.between(asset, i));
                (own * own + other * other - 2.0 * rho * own * other).max(0.0).sqrt()
            };
            (0..trade.market.assets.len()).filter(|&i| i != asset).map(apart).fold(own, f64::min)
        }
    };
    // An early first date bends it sooner, and so does a steep skew.
    let first = trade.contract.exercise().first(trade.market.maturity);
    let by_date =
        if first > 0.0 { (4.0 * (first / trade.market.maturity).sqrt()).clamp(0.1, 1.0) } else { 1.0 };
    let by_skew =
        5.0 / (trade.market.assets[asset].least_time_steps(trade.market.maturity, 0.0) as f64).sqrt();
    (distance.max(0.1 * typical) * by_date.min(by_skew)).max(1e-4)
}
