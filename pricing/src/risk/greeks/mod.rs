//! Every Greek from every path, under one rule.
//!
//! A block of paths is recorded on a [`tape`]. One [`adjoint`] sweep gives the derivatives by the [`law`] of every
//! step, and each first-order Greek is a [`direction`] in those. [`spots`] has delta and gamma. A call or put is
//! differentiated path by path. Any other contract jumps, and takes likelihood ratios on its hedged cash.

mod adjoint;
mod bias;
mod direction;
mod law;
mod spots;
mod sums;
mod tape;

use rayon::prelude::*;

use self::bias::Bias;
use self::direction::Direction;
use self::law::Precision;
use self::sums::{Means, Sums};
use self::tape::Tape;
use super::{Bump, Valued, by_ls, first_fixed_time, starting_at};
use crate::bounds::{Moments, Policy, Sampler};
use crate::contract::{Sensitivities, Shape, Trade};
use crate::input::Faults;
use crate::math::{Purpose, Streams};
use crate::methods::Estimator;
use crate::model::Start;
use crate::paths::Problem;
use crate::regression::Target;
use crate::simd::*;
use crate::watch::Clock;
use crate::{Basis, Exercise, FEW_DATES, Greek, Refusal, Request, Risk, Stopped, Volatility};

/// Paths for each path that the price took, which is also about their time for each second of its.
pub const EFFORT: f64 = 3.0;
/// The fewest paths, unless they would take more steps than this. Likelihood ratios get so many times more of both:
/// the second number with the correlations' Greeks, whose scores are the noisiest.
const LEAST_PATHS: f64 = 262_144.0;
const LEAST_PATH_STEPS: f64 = 16e6;
const FOR_JUMPS: [f64; 2] = [4.0, 10.0];
/// Standard errors come from the scatter of batches: this many, or if time runs out at least the second number.
const BATCHES: (usize, usize) = (256, 8);
const PILOT_BLOCKS: usize = 32;
/// Training paths of a rule that needs no refitting.
const SHARP_PATHS: usize = 16_384;
/// The fewest steps that stand in for American exercise.
const AMERICAN_STEPS: usize = 72;
/// The window of gamma's weight ends once the contract has done something to this share of the paths.
const DISTURBED: f64 = 0.003;
/// Where no weight exists, the starts are spread by this share of the distance over which the value bends.
const SPREAD: f64 = 0.15;
/// Sizes of bumps, in natural sizes: where a law is read in double precision, and where it is in single.
const FINE_BUMP: f64 = 1e-6;
const COARSE_BUMP: f64 = 4e-3;
/// A slice of an implied surface may move no further.
const LARGEST_BUMP: f64 = 1e-3;
/// Most slices of a surface for `vega_buckets`, since each has a process of its own.
const MOST_SLICES: usize = 100;

/// How the paths are differentiated.
struct Plan<'a> {
    problem: &'a Problem,
    sampler: &'a Sampler,
    /// Whether by likelihood ratios.
    jumps: bool,
    /// `None` where the correlations are singular.
    precision: Option<&'a Precision>,
    by_correlation: bool,
    cross_gamma: bool,
    directions: &'a [Direction],
    /// The steps in gamma's weight. Or else the deviation of the starts, whose draws make the weight.
    window: usize,
    spread: Option<f32>,
    means: Means,
}

fn jumps(trade: &Trade) -> bool {
    !trade.contract.is_vanilla() || trade.contract.payoff().shape() == Shape::Other
}

/// Whether the asset's price has noise of its own in every step.
fn has_density(volatility: &Volatility) -> bool {
    volatility.least() > 0.0
        && !matches!(volatility, Volatility::Heston(heston) if heston.correlation.abs() > 0.9999)
}

/// Refuses the Greeks that sampling cannot give.
pub fn check(request: &Request, trade: &Trade, memory_budget: usize) -> Result<(), Refusal> {
    let (mut faults, market) = (Faults::default(), &trade.market);
    let is_singular = || Precision::of(&market.correlations).is_none();
    if request.risk.contains(&Risk::Correlation) && is_singular() {
        faults.invalid(
            "risk",
            "cannot have correlation where the correlations are singular, and cannot move both ways",
        );
    }
    let lacks_density = || market.assets.iter().any(|asset| !has_density(&asset.volatility)) || is_singular();
    if request.greeks && jumps(trade) && lacks_density() {
        let message =
            "of a payoff that jumps need volatilities above 0, and correlations that are not singular";
        faults.invalid("greeks", message);
    }
    let slices = request.market.assets.iter().map(|asset| asset.volatility.buckets()).max().unwrap_or(0);
    if request.risk.contains(&Risk::VegaBuckets) && !market.has_exact_steps() && slices > MOST_SLICES {
        let message =
            format_args!("asks for {slices} vega_buckets under a skew, past the limit of {MOST_SLICES}");
        faults.past_limit("risk", message);
    }
    if request.greeks && bytes(request, trade) > memory_budget {
        let (needed, budget) = (bytes(request, trade).div_ceil(1 << 20), memory_budget >> 20);
        faults
            .past_limit("greeks", format_args!("need {needed} MB of memory, past the budget of {budget} MB"));
    }
    faults.finish()
}

/// About the memory that each thread takes.
pub fn bytes(request: &Request, trade: &Trade) -> usize {
    let (market, contract) = (&trade.market, &trade.contract);
    let dates = contract.exercise().times(market.maturity, FEW_DATES).len().min(FEW_DATES);
    let fixed = request.settings.exercise_steps.max(request.settings.time_steps).unwrap_or(0);
    let steps = dates.max(fixed).max(trade.least_time_steps())
        + contract.event_times().len()
        + 2 * market.dividend_times.len();
    let (assets, columns) = (market.assets.len(), if market.has_exact_steps() { 1 } else { 9 });
    let steps = steps + if market.has_exact_steps() { 6 * market.dividend_times.len() } else { 0 };
    let matrices = if request.risk.is_empty() { 0 } else { 128 * assets * assets };
    steps * (3 + columns * trade.market.factors()) * size_of::<Column>() + matrices
}

pub fn estimate(today: &Valued, request: &Request, clock: Clock) -> Result<Sensitivities, Stopped> {
    let &Valued { bounded, limits, .. } = today;
    let (policy, samples, trade) = (&*bounded.policy, &bounded.samples, &bounded.policy.problem.trade);
    let continuation = samples.continuation(limits).ok_or(Stopped::OutOfTime)?;
    if Some(
        continuation.value + bounded.premium() + 3.0 * continuation.std_error + 0.35 * bounded.allowance(),
    ) < limits.intrinsic
        || trade.is_settled()
    {
        return Ok(of_payoff(trade));
    }
    let sampler = sharp_rule(today, clock)?;
    let problem = sampler.base();
    let mut bumps = [vec![Bump::Volatility, Bump::Rate], Bump::further(request)].concat();
    bumps.extend((trade.is_geometric_mean() && !bumps.contains(&Bump::Yield)).then_some(Bump::Yield));
    let directions = bumps.iter().map(|&bump| clock.check().map(|()| along(bump, request, problem)));
    let directions: Vec<_> = directions.chain([Ok(along_time(problem))]).collect::<Result<_, _>>()?;
    let (precision, streams) =
        (Precision::of(&trade.market.correlations), Streams::new(today.seed, Purpose::Differences));
    let mut plan = Plan {
        problem,
        sampler: &sampler,
        jumps: jumps(trade),
        precision: precision.as_ref(),
        by_correlation: false,
        cross_gamma: false,
        directions: &[],
        window: 0,
        spread: None,
        means: Means::of(problem, &Sums::new(problem, 0, [false; 2]), false),
    };
    let pilot = plan.run(PILOT_BLOCKS, streams.normals(0), clock)?;
    let window = 1 + pilot.quiet[1..].partition_point(|quiet| *quiet >= (1.0 - DISTURBED) * pilot.paths);
    let has_weight = plan.jumps || plan.has_weight(window);
    plan = Plan {
        by_correlation: request.risk.contains(&Risk::Correlation) && problem.assets() > 1,
        cross_gamma: request.risk.contains(&Risk::CrossGamma),
        directions: &directions,
        window: if has_weight { window } else { 0 },
        means: Means::of(problem, &pilot, false),
        ..plan
    };

    let (steps, more) =
        (problem.steps() as f64, if plan.jumps { FOR_JUMPS[usize::from(plan.by_correlation)] } else { 1.0 });
    let priced =
        (samples.payoffs.work + samples.gaps.work) as f64 / steps + 3.0 * policy.fit.training_paths as f64;
    let paths = (EFFORT * priced).max(more * LEAST_PATHS.min(LEAST_PATH_STEPS / steps));
    let sample = |plan: &Plan, clock| plan.sample(&bumps, paths, limits.rare_payoff, streams, clock);
    let mut greeks = sample(&plan, clock.share(if has_weight { 1.0 } else { 0.5 }))?;
    if !has_weight {
        let spread = Some((SPREAD * bending_distance(trade)) as f32);
        let smoothed = sample(
            &Plan { spread, by_correlation: false, means: Means::of(problem, &pilot, true), ..plan },
            clock,
        )?;
        (greeks.gamma, greeks.cross_gamma) = (smoothed.gamma, smoothed.cross_gamma);
    }
    Bias::of(today, &sampler).enter(trade, if has_weight { DISTURBED } else { SPREAD * SPREAD }, &mut greeks);
    Ok(greeks)
}

/// A price forgives a rule's error to first order, and a Greek does not. So a cheap rule gives way to a better one,
/// and few dates for American exercise to more.
fn sharp_rule(today: &Valued, clock: Clock) -> Result<Sampler, Stopped> {
    let Policy { problem: Problem { trade, .. }, fit } = &*today.bounded.policy;
    let is_sharp = fit.training_paths >= SHARP_PATHS
        && matches!(
            fit.estimator,
            Estimator::Regression { target: Target::Cash, basis: Basis::Tailored, .. }
        );
    let parts = match *trade.contract.exercise() {
        Exercise::American { .. } => AMERICAN_STEPS.div_ceil(today.bounded.sampler.base().steps()),
        _ => 1,
    };
    let dates = |Problem { timeline, .. }: &Problem| match parts {
        1 => timeline.clone(),
        _ => timeline.divided(parts, trade.contract.exercise().first(trade.market.maturity)),
    };
    if is_sharp && parts == 1 || !trade.has_decisions() && !jumps(trade) {
        return today.on_base(clock);
    }
    let paths = (4 * fit.training_paths).clamp(SHARP_PATHS / 4, SHARP_PATHS);
    match today.refit(trade, dates, &Start::TODAY, by_ls(paths), clock.share(0.5)) {
        Err(Stopped::OutOfTime) => today.on_base(clock),
        sampler => sampler,
    }
}

fn along(bump: Bump, request: &Request, problem: &Problem) -> Direction {
    let market = &problem.trade.market;
    let changes_model = bump.moves_volatility() || market.assets.iter().any(|asset| !asset.is_traded());
    let share = if changes_model && !market.has_exact_steps() { COARSE_BUMP } else { FINE_BUMP };
    let size = (share * bump.natural_size(market)).min(LARGEST_BUMP);
    Direction::new(
        problem,
        &bump.apply(request, &problem.trade, size),
        &problem.timeline,
        size,
        changes_model,
    )
}

/// The paths start a little earlier, from today's spots.
fn along_time(problem: &Problem) -> Direction {
    let market = &problem.trade.market;
    let share = if market.has_exact_steps() { FINE_BUMP } else { COARSE_BUMP };
    let size = -(share * first_fixed_time(&problem.trade)).max(FINE_BUMP * 1e-2 * market.maturity);
    Direction::new(problem, market, &starting_at(problem, size), size, true)
}

impl Plan<'_> {
    /// Whether every asset has noise of its own in the window, so that a likelihood ratio can move it alone.
    fn has_weight(&self, window: usize) -> bool {
        let (market, end) = (&self.problem.trade.market, self.problem.timeline.times[window]);
        let least = 0.02 * market.typical_deviation(0.0) * (end / market.maturity).sqrt();
        self.precision.is_some()
            && end > 1e-6 * market.maturity
            && market
                .assets
                .iter()
                .all(|asset| has_density(&asset.volatility) && asset.deviation(end) > least)
    }

    fn run(&self, blocks: usize, mut normals: Normals, clock: Clock) -> Result<Sums, Stopped> {
        let mut sums =
            Sums::new(self.problem, self.directions.len(), [self.cross_gamma, self.by_correlation]);
        let mut tape = Tape::new(self);
        for _ in 0..blocks {
            tape.record(&mut normals, &mut sums, clock)?;
            let gradient = adjoint::sweep(self, &mut tape, &mut sums);
            spots::differentiate(self, &tape, &gradient, &mut sums);
            for (direction, by_asset) in self.directions.iter().zip(&mut sums.followed) {
                direction.follow(&self.problem.process, &mut tape, by_asset);
            }
            (sums.paths, sums.hedged) = (sums.paths + BLOCK as f64, sums.hedged + tape.hedged.total());
        }
        // The first step brings what is paid today, which no discount touches.
        sums.cash[1] -= self.problem.trade.today().1 * sums.paths;
        Ok(sums)
    }

    /// A batch's Greeks, in groups: delta, gamma, the correlations', those of each bump, and theta.
    fn greeks(&self, bumps: &[Bump], sums: &Sums) -> Vec<Vec<f64>> {
        let spots = self.problem.trade.market.spots();
        let delta = sums.delta.iter().zip(&spots).map(|(sum, spot)| sum / spot);
        let gamma = sums.gamma.places().map(|(i, j)| {
            (sums.gamma.symmetric(i, j) - if i == j { sums.delta[i] } else { 0.0 }) / spots[i] / spots[j]
        });
        let correlation =
            sums.correlation.places().map(|(i, j)| f64::from(i != j) * sums.correlation.symmetric(i, j));
        let mut groups: Vec<Vec<f64>> = vec![delta.collect(), gamma.collect(), correlation.collect()];
        for (index, (direction, followed)) in self.directions.iter().zip(&sums.followed).enumerate() {
            let (by_asset, by_discounts) = direction.slopes(sums, followed);
            let is_by_asset = bumps.get(index).is_some_and(|bump| bump.is_by_asset());
            groups.push(if is_by_asset {
                by_asset
            } else {
                vec![by_asset.iter().sum::<f64>() + by_discounts]
            });
        }
        groups.iter_mut().flatten().for_each(|sum| *sum /= sums.paths);
        groups
    }

    /// If time runs out, the batches before the first unfinished one stay, provided that they are enough.
    fn sample(
        &self,
        bumps: &[Bump],
        paths: f64,
        rare_payoff: f64,
        streams: Streams,
        clock: Clock,
    ) -> Result<Sensitivities, Stopped> {
        let (blocks, wave) = ((paths as usize).div_ceil(BATCHES.0 * BLOCK), 4 * rayon::current_num_threads());
        let batch = |index| Ok(self.greeks(bumps, &self.run(blocks, streams.normals(1 + index), clock)?));
        let waves = (0..BATCHES.0).step_by(wave).flat_map(|first| {
            (first..BATCHES.0.min(first + wave)).into_par_iter().map(batch).collect::<Vec<_>>()
        });
        let mut samples: Vec<Vec<Moments>> = vec![];
        for (done, groups) in waves.enumerate() {
            let groups = match groups {
                Err(Stopped::OutOfTime) if done >= BATCHES.1 => break,
                groups => groups?,
            };
            samples.resize(groups.len(), vec![]);
            for (sample, group) in samples.iter_mut().zip(groups) {
                sample.resize(group.len(), Moments::default());
                sample.iter_mut().zip(group).for_each(|(moments, value)| moments.push(value));
            }
        }
        Ok(self.sensitivities(bumps, &samples, 0.1 * rare_payoff / (blocks * BLOCK) as f64))
    }

    /// `unseen` is what a path that the sample has not met would add to a batch's value, over a natural move.
    fn sensitivities(&self, bumps: &[Bump], samples: &[Vec<Moments>], unseen: f64) -> Sensitivities {
        let (market, assets) = (&self.problem.trade.market, self.problem.assets());
        let group = |index: usize, natural_size: f64| -> Vec<Greek> {
            samples[index].iter().map(|moments| moments.estimate(unseen / natural_size).into()).collect()
        };
        let rows =
            |entries: Vec<Greek>| -> Vec<Vec<Greek>> { entries.chunks(assets).map(<[_]>::to_vec).collect() };
        let spot_move =
            market.spots().into_iter().fold(0.0, f64::max) * market.typical_deviation(0.0).clamp(1e-4, 1.0);
        let mut greeks = Sensitivities {
            delta: group(0, spot_move),
            gamma: group(1, spot_move * spot_move),
            theta: group(3 + bumps.len(), market.maturity)[0],
            ..Sensitivities::default()
        };
        if self.cross_gamma {
            greeks.cross_gamma = rows(std::mem::take(&mut greeks.gamma));
            greeks.gamma = (0..assets).map(|asset| greeks.cross_gamma[asset][asset]).collect();
        }
        if self.by_correlation {
            greeks.correlation = rows(group(2, 1.0));
        }
        for (index, bump) in bumps.iter().enumerate() {
            bump.record(group(3 + index, bump.natural_size(market)), &mut greeks);
        }
        greeks
    }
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
