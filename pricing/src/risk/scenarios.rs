//! Values under moves of the market. Each takes a rule of its own, fitted on the same training numbers, and is
//! compared with today's on common test numbers.

use super::Valued;
use super::contrast::contrast;
use crate::bounds::{CoupledPaths, Limits, Policy, TEST_BLOCK};
use crate::contract::Trade;
use crate::math::{Purpose, Streams};
use crate::methods::Training;
use crate::model::Start;
use crate::paths::Problem;
use crate::watch::Clock;
use crate::{Estimate, ScenarioValue, Stopped};

/// About what one scenario costs, for each second of the price.
pub const EFFORT: f64 = 0.7;

/// Of the trade in the moved market, in the currency of the spots.
pub fn value(
    &Valued { bounded, limits, price, seed }: &Valued,
    trade: &Trade,
    clock: Clock,
) -> Result<ScenarioValue, Stopped> {
    clock.check()?;
    let (today, samples, unit) = (&*bounded.policy, &bounded.samples, bounded.policy.problem.trade.unit);
    let (holding, price_today) =
        (samples.continuation(limits).ok_or(Stopped::OutOfTime)?.times(unit), price * unit);
    let changed = |price: f64, std_error: f64| ScenarioValue {
        price,
        change: Estimate { value: price - price_today, std_error },
    };
    if let Some(value) = trade.vanilla().and_then(|option| option.certain_value()) {
        return Ok(changed(value * trade.unit, holding.std_error));
    }
    let (problem, paths) =
        (Problem::new(trade, today.problem.timeline.clone(), &Start::TODAY), today.fit.training_paths);
    let fit =
        today.fit.estimator.fit(Training { problem: &problem, paths, seed, sharp_values: false, clock })?;
    let moved = Policy { problem, fit };
    let paths = (samples.payoffs.count() / 3).max(TEST_BLOCK);
    let difference = difference([today, &moved], paths, Streams::new(seed, Purpose::Differences), clock)?;
    // Both prices add to the value of holding what continuous exercise would bring.
    let extrapolations = [today.extrapolation() * unit, moved.extrapolation() * trade.unit];
    let held_today =
        if Some(price) > limits.intrinsic { price_today } else { holding.value + extrapolations[0] };
    let price = held_today + difference.value + (extrapolations[1] - extrapolations[0]);
    // The extrapolation is good to about its own size, and the rule's loss is taken to grow with the value.
    let loss = bounded.rule_gap();
    let doubt = (extrapolations[1] - extrapolations[0])
        .hypot(loss * unit * (difference.value / price_today.max(1e-30)).abs().min(4.0));
    let Limits { floor, cap, .. } = Limits::of(trade);
    let price = price.clamp(floor * trade.unit, cap * trade.unit);
    Ok(changed(price, difference.std_error.hypot(doubt)))
}

/// What the second rule earns more than the first, in money, with the bias of stepping made up for.
fn difference(
    policies: [&Policy; 2],
    paths: usize,
    streams: Streams,
    clock: Clock,
) -> Result<Estimate, Stopped> {
    let whole = || policies.map(|Policy { problem, fit }| CoupledPaths::new(problem, fit));
    let [from, to] = policies.map(|policy| policy.problem.trade.unit);
    let [Some(finer_from), Some(finer_to)] = policies.map(|policy| policy.problem.halved()) else {
        return Ok(contrast(whole, [[-from, to]], paths, streams, clock)?[0].estimate(0.0));
    };
    let blocks = || {
        let ([a, b], [c, d]) = (whole(), whole());
        [a, b, c.in_half_steps(finer_from), d.in_half_steps(finer_to)]
    };
    let rows = [[from, -to, -2.0 * from, 2.0 * to], [from, -to, -from, to]];
    let [extrapolated, gain] =
        contrast(blocks, rows, paths / 2, streams, clock)?.map(|sample| sample.estimate(0.0));
    Ok(Estimate { std_error: extrapolated.std_error.hypot(0.5 * gain.value), ..extrapolated })
}

impl ScenarioValue {
    /// From the value of the party who decides.
    pub(crate) fn for_holder(self, trade: &Trade) -> Self {
        let sign = trade.contract.holder_sign();
        Self { price: sign * self.price, change: self.change.times(sign) }
    }
}
