//! How many paths and dates the Greeks take, what that costs, and what they refuse.

use super::{Bump, Precision, Valued, by_correlation, has_density, jumps};
use crate::basis::basis_of;
use crate::contract::{Sensitivities, Trade};
use crate::input::Faults;
use crate::paths::training::stored_bytes;
use crate::planner::{CostEstimate, Costs, Effort};
use crate::risk::by_ls;
use crate::simd::Column;
use crate::{FEW_DATES, Greek, Refusal, Request, Risk};

/// Paths for each path that the price took, which is also about their time for each second of its.
pub const EFFORT: f64 = 1.5;
/// The fewest paths, unless they would take more steps than this.
const LEAST_PATHS: f64 = 262_144.0;
const LEAST_PATH_STEPS: f64 = 16e6;
/// Likelihood ratios go on to so many times more while they are noisy: the second number with the correlations' Greeks,
/// whose scores are the noisiest.
const FOR_JUMPS: [f64; 2] = [4.0, 10.0];
/// The Greeks' own rule takes the first of these numbers of paths that fits in so much memory. If the price's had more,
/// it takes as many, up to a limit.
const TRAINING_PATHS: [usize; 3] = [16_384, 8192, 4096];
const TRAINING_BYTES: usize = 48 << 20;
const MOST_TRAINING_PATHS: usize = 65_536;
/// The fewest steps that stand in for dense exercise. Up to [`FEW_DATES`] are taken, to keep their allowance within this
/// share of the time value.
const EXERCISE_STEPS: usize = 72;
const ALLOWANCE_SHARE: f64 = 0.015;
/// Most slices of a surface for `vega_buckets`, since each has a process of its own.
const MOST_SLICES: usize = 100;

/// The size of a sample.
#[derive(Clone, Copy)]
pub struct Paths {
    pub least: f64,
    pub most: f64,
}

impl Paths {
    /// Whatever the price took.
    fn usual(request: &Request, trade: &Trade, steps: usize) -> Self {
        let least = LEAST_PATHS.min(LEAST_PATH_STEPS / steps as f64);
        Self {
            least,
            most: least
                * if jumps(trade) { FOR_JUMPS[usize::from(by_correlation(request, trade))] } else { 1.0 },
        }
    }
}

/// On so many steps. A narrow width gives them more paths too.
pub fn paths(&Valued { bounded, .. }: &Valued, request: &Request, steps: usize) -> Paths {
    let Paths { least, most } = Paths::usual(request, &bounded.policy.problem.trade, steps);
    let priced = (bounded.samples.payoffs.work + bounded.samples.gaps.work) as f64 / steps as f64
        + 3.0 * bounded.policy.fit.training_paths as f64;
    Paths { least: least.max(EFFORT * priced), most: most.max(EFFORT * priced) }
}

/// Whether no error is above 1% of the largest Greek of its kind, or 3% for gamma. Each pair's correlation is a risk of
/// its own, and takes 3% of itself.
pub fn is_sharp(greeks: &Sensitivities) -> bool {
    let is_within = |kind: &[Greek], share: f64| {
        let largest = kind.iter().map(|greek| greek.value.abs()).fold(0.0, f64::max);
        kind.iter().all(|greek| greek.std_error <= share * largest)
    };
    let mut pairs = greeks.correlation.iter().enumerate().flat_map(|(i, row)| row[..i].chunks(1));
    [&greeks.delta[..], &greeks.vega, &[greeks.rho], &[greeks.theta]].iter().all(|kind| is_within(kind, 0.01))
        && is_within(&greeks.gamma, 0.03)
        && pairs.all(|pair| is_within(pair, 0.03))
}

pub fn training_paths(today: &Valued) -> usize {
    let policy = &today.bounded.policy;
    policy.fit.training_paths.clamp(usual_training_paths(&policy.problem.trade), MOST_TRAINING_PATHS)
}

fn usual_training_paths(trade: &Trade) -> usize {
    let fits =
        |paths: &usize| stored_bytes(*paths, trade.market.factors(), most_dates(trade)) <= TRAINING_BYTES;
    TRAINING_PATHS.into_iter().find(fits).unwrap_or(2048)
}

/// Of exercise.
fn most_dates(trade: &Trade) -> usize {
    trade.contract.exercise().times(trade.market.maturity, FEW_DATES).len().min(FEW_DATES)
}

/// Long lives and spots beside the boundary need the most. No fewer than the price's coarsest are taken.
pub fn exercise_steps(today: &Valued) -> usize {
    let (policy, base) = (&today.bounded.policy, today.bounded.sampler.base());
    let of_one_step = policy.fit.control.summary.early_allowance * policy.problem.timeline.fineness();
    let wanted = of_one_step / (ALLOWANCE_SHARE * today.time_value());
    (wanted as usize).clamp(EXERCISE_STEPS, FEW_DATES).max(base.timeline.fineness() as usize)
}

/// Of the usual paths, and of the rule that they follow.
pub fn cost(request: &Request, trade: &Trade) -> CostEstimate {
    let (market, is_dense) = (&trade.market, trade.contract.exercise().is_dense());
    let training_paths = usual_training_paths(trade);
    let effort = Effort {
        estimator: by_ls(training_paths),
        training_paths,
        exercise_steps: is_dense.then_some(EXERCISE_STEPS),
        time_steps: (!market.has_exact_steps()).then(|| trade.least_time_steps()),
    };
    let (fitted, tiers) = effort.timelines(trade);
    let costs = Costs::of(trade, &basis_of(trade, &fitted).layout(), &effort, &fitted, &tiers);
    let (fit, bytes) =
        if trade.has_decisions() || jumps(trade) { (costs.fit, costs.bytes) } else { (0.0, 0) };
    // The noise of likelihood ratios grows with the steps, so on few of them only the correlations need many paths.
    let Paths { least, most } = Paths::usual(request, trade, costs.steps);
    let paths = least
        * (most / least)
            .powf((costs.steps as f64 / 200.0).clamp(0.6 * f64::from(by_correlation(request, trade)), 1.0));
    // In steps of the bounds' paths. Likelihood ratios hedge twice, and a skew is probed again for each direction.
    let directions = Bump::further(request).iter().filter(|bump| bump.moves_volatility()).count() + 2;
    let step = if jumps(trade) { 1.6 } else { 1.3 }
        + if market.has_exact_steps() { 0.0 } else { 1.2 + 0.6 * directions as f64 };
    let seconds = fit + paths * costs.steps as f64 * step * costs.path_step;
    // Stored paths grow with the root of the dates, and dense exercise may take four times as many of those.
    let (most_bytes, bytes_per_thread) = (bytes * (1 + usize::from(is_dense)), tape_bytes(request, trade));
    CostEstimate { most_bytes, bytes_per_thread, ..CostEstimate::fixed(seconds, bytes) }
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
    if request.greeks && tape_bytes(request, trade) > memory_budget {
        let (needed, budget) = (tape_bytes(request, trade).div_ceil(1 << 20), memory_budget >> 20);
        faults
            .past_limit("greeks", format_args!("need {needed} MB of memory, past the budget of {budget} MB"));
    }
    faults.finish()
}

/// About the memory that each thread takes.
fn tape_bytes(request: &Request, trade: &Trade) -> usize {
    let (market, contract) = (&trade.market, &trade.contract);
    let fixed = request.settings.exercise_steps.max(request.settings.time_steps).unwrap_or(0);
    let steps = most_dates(trade).max(fixed).max(trade.least_time_steps())
        + contract.event_times().len()
        + 2 * market.dividend_times.len();
    let (assets, columns) = (market.assets.len(), if market.has_exact_steps() { 1 } else { 9 });
    let steps = steps + if market.has_exact_steps() { 6 * market.dividend_times.len() } else { 0 };
    let matrices = if request.risk.is_empty() { 0 } else { 128 * assets * assets };
    steps * (3 + columns * trade.market.factors()) * size_of::<Column>() + matrices
}
