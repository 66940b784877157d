//! Every Greek from every path, under one rule.
//!
//! A block of paths is recorded on a [`tape`]. One [`adjoint`] sweep gives the derivatives by the [`law`] of every
//! step, and each first-order Greek is a [`direction`] in those. [`spots`] has delta and gamma. A call or put is
//! differentiated path by path. Any other contract jumps, and takes likelihood ratios on its hedged cash. A [`plan`]
//! runs the batches of paths, and [`effort`] says how many.

mod adjoint;
mod bias;
mod direction;
mod effort;
mod law;
mod plan;
mod spots;
mod sums;
mod tape;

pub use effort::{EFFORT, check, cost};

use self::bias::Bias;
use self::direction::{Direction, theta_between_dates};
use self::law::Precision;
use self::plan::Plan;
use self::sums::{Means, Sums};
use super::{Bump, Valued};
use crate::bounds::Sampler;
use crate::contract::{Sensitivities, Shape, Trade};
use crate::math::{Purpose, Streams};
use crate::model::Start;
use crate::paths::Problem;
use crate::simd::*;
use crate::watch::Clock;
use crate::{Greek, Request, Risk, Stopped, Volatility};

const PILOT_BLOCKS: usize = 32;
/// The window of gamma's weight ends once the contract has done something to this share of the paths. It also ends once
/// a skew has given this variance to the logarithm of a path's tangent, since the weight's tails grow with that.
const DISTURBED: f64 = 0.003;
const MOST_TANGENT_VARIANCE: f64 = 0.06;
/// Where no weight exists, the starts are spread by this share of the distance over which the value bends.
const SPREAD: f64 = 0.15;

/// Whether the payoff may jump, so that it takes likelihood ratios.
fn jumps(trade: &Trade) -> bool {
    !trade.contract.is_vanilla() || trade.contract.payoff().shape() == Shape::Other
}

fn by_correlation(request: &Request, trade: &Trade) -> bool {
    request.risk.contains(&Risk::Correlation) && trade.market.assets.len() > 1
}

/// Whether the asset's price has noise of its own in every step.
fn has_density(volatility: &Volatility) -> bool {
    volatility.least() > 0.0
        && !matches!(volatility, Volatility::Heston(heston) if heston.correlation.abs() > 0.9999)
}

pub fn estimate(today: &Valued, request: &Request, clock: Clock) -> Result<Sensitivities, Stopped> {
    let trade = &today.bounded.policy.problem.trade;
    if trade.is_settled() || stops_now(today)? {
        return Ok(of_payoff(trade));
    }
    let sampler = sharp_rule(today, clock)?;
    let problem = sampler.base();
    let mut bumps = [vec![Bump::Volatility, Bump::Rate], Bump::further(request)].concat();
    bumps.extend((trade.is_geometric_mean() && !bumps.contains(&Bump::Yield)).then_some(Bump::Yield));
    let directions =
        bumps.iter().map(|&bump| clock.check().map(|()| Direction::of_bump(bump, request, problem)));
    let directions: Vec<_> = directions.chain([Ok(Direction::of_time(problem))]).collect::<Result<_, _>>()?;
    let (precision, streams) =
        (Precision::of(&trade.market.correlations), Streams::new(today.seed, Purpose::Differences));
    let plain = Plan::plain(&sampler, precision.as_ref());
    let pilot = plain.run(PILOT_BLOCKS, streams.normals(0), clock)?;
    let window = window(&pilot);
    let has_weight = plain.jumps || plain.has_weight(window);
    let plan = Plan {
        by_correlation: by_correlation(request, trade),
        cross_gamma: request.risk.contains(&Risk::CrossGamma),
        bumps: &bumps,
        directions: &directions,
        window: if has_weight { window } else { 0 },
        means: Means::of(problem, &pilot, false),
        ..plain
    };

    let paths = effort::paths(today, request, problem.steps());
    let sample = |plan: &Plan, clock| plan.sample(paths, today.limits.rare_payoff, streams, clock);
    let mut greeks = sample(&plan, clock.share(if has_weight { 1.0 } else { 0.5 }))?;
    if !has_weight {
        let spread = Some((SPREAD * bending_distance(trade)) as f32);
        let means = Means::of(problem, &pilot, true);
        let smoothed = sample(&Plan { spread, by_correlation: false, means, ..plan }, clock)?;
        (greeks.gamma, greeks.cross_gamma) = (smoothed.gamma, smoothed.cross_gamma);
    }
    greeks.theta.value += theta_between_dates(problem, &pilot);
    Bias::of(today, &sampler).enter(trade, if has_weight { DISTURBED } else { SPREAD * SPREAD }, &mut greeks);
    Ok(greeks)
}

/// Whether stopping now is clearly best.
fn stops_now(&Valued { bounded, limits, .. }: &Valued) -> Result<bool, Stopped> {
    let held = bounded.samples.continuation(limits).ok_or(Stopped::OutOfTime)?;
    Ok(Some(held.value + bounded.premium() + 3.0 * held.std_error + 0.35 * bounded.allowance())
        < limits.intrinsic)
}

/// A price forgives a rule's error to first order, and a Greek does not. So the Greeks fit a rule of their own, on dates
/// of their own where those only stand in for the contract's. Where time is short, today's rule serves.
fn sharp_rule(today: &Valued, clock: Clock) -> Result<Sampler, Stopped> {
    let (trade, base) = (&today.bounded.policy.problem.trade, &today.bounded.sampler.base().timeline);
    if !trade.has_decisions() && !jumps(trade) {
        return today.on_base(clock);
    }
    let own = trade.contract.exercise().is_dense().then(|| {
        let least_steps = if trade.market.has_exact_steps() { 1 } else { base.fineness() as usize };
        trade.calendar().standing_in(effort::exercise_steps(today), least_steps)
    });
    let dates = |problem: &Problem| own.as_ref().unwrap_or(&problem.timeline).clone();
    let (paths, early) = (effort::training_paths(today), clock.share(0.5));
    match today.refit(trade, dates, &Start::TODAY, |problem| today.fit_boundary(problem, paths, early), early)
    {
        Err(Stopped::OutOfTime) => today.on_base(clock),
        sampler => sampler,
    }
}

/// The steps of gamma's weight; see [`spots`].
fn window(pilot: &Sums) -> usize {
    let mut variance = pilot.tangent_variance[0] / pilot.paths;
    let is_within = |(quiet, added): &(&f64, &f64)| {
        variance += *added / pilot.paths;
        **quiet >= (1.0 - DISTURBED) * pilot.paths && variance <= MOST_TANGENT_VARIANCE
    };
    1 + pilot.quiet[1..].iter().zip(&pilot.tangent_variance[1..]).take_while(is_within).count()
}

/// Where the contract has ended, or stopping now is best.
fn of_payoff(trade: &Trade) -> Sensitivities {
    let (spots, payoff) = (trade.market.spots(), trade.contract.payoff());
    let leads = |asset: usize| spots[asset] == payoff.underlying.value(&spots);
    let leaders = (0..spots.len()).filter(|&asset| leads(asset)).count();
    let delta = (0..spots.len()).map(|asset| match payoff.shape() {
        Shape::Basket { .. } | Shape::Other => payoff.side(asset),
        Shape::Extremum { .. } => payoff.side(asset) * f64::from(leads(asset)) / leaders as f64,
    });
    // What stopping pays is the payoff, or does not depend on it.
    let mut paid = [Column::ZERO, Column::splat(f32::from(payoff.at(&spots, 1.0) > 0.0))];
    paid.iter_mut().for_each(|paid| trade.contract.on_stopping(1.0, &trade.today().0, paid));
    let (delta, zeros) = (
        delta.map(|delta| delta * f64::from(paid[1][0] - paid[0][0]) + 0.0),
        vec![Greek::default(); spots.len()],
    );
    Sensitivities {
        delta: delta.map(Greek::sure).collect(),
        gamma: zeros.clone(),
        vega: zeros,
        ..Default::default()
    }
}

/// The relative move of the spots over which the value bends: the deviation, over the life, of the underlying, or of
/// an asset against its closest rival. An early first date bends it sooner.
fn bending_distance(trade: &Trade) -> f64 {
    let (market, payoff) = (&trade.market, trade.contract.payoff());
    let deviations: Vec<f64> = market.assets.iter().map(|asset| asset.deviation(market.maturity)).collect();
    let apart = |(i, j): (usize, usize)| {
        let (a, b) = (deviations[i], deviations[j]);
        ((a * a + b * b) / 2.0 - market.correlations.between(i, j) * a * b).max(0.0).sqrt()
    };
    let rivals = if matches!(payoff.shape(), Shape::Extremum { .. }) { deviations.len() } else { 0 };
    let pairs = (0..rivals).flat_map(|i| (0..i).map(move |j| (i, j)));
    let distance = pairs.map(apart).fold(payoff.deviation(market), f64::min);
    let first = trade.contract.exercise().first(market.maturity);
    let by_date = if first > 0.0 { (4.0 * (first / market.maturity).sqrt()).clamp(0.1, 1.0) } else { 1.0 };
    (distance.max(0.1 * market.typical_deviation(0.0)) * by_date).clamp(1e-4, 1.0)
}
