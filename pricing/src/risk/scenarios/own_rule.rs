//! A large shock by sampling. It takes a rule of its own, fitted on the same training numbers, which is compared with
//! today's on common test numbers.

use super::after;
use super::contrast::contrast;
use crate::bounds::{CoupledPaths, Limits, Sampler, TEST_BLOCK};
use crate::contract::Trade;
use crate::math::{Purpose, Streams};
use crate::methods::{Fit, Training};
use crate::model::Start;
use crate::paths::Problem;
use crate::risk::{Valued, starting_at};
use crate::watch::Clock;
use crate::{Estimate, ScenarioValue, Stopped};

/// About what one scenario costs, for each second of the price.
pub const EFFORT: f64 = 0.7;

/// Today's price and value of holding, in the holder's money.
pub(super) struct Today {
    price: f64,
    held: Estimate,
}

impl Today {
    pub fn of(&Valued { bounded, limits, price, .. }: &Valued) -> Result<Self, Stopped> {
        let (unit, earned) = (
            bounded.policy.problem.trade.money(),
            bounded.samples.continuation(limits).ok_or(Stopped::OutOfTime)?,
        );
        let value = if Some(price) > limits.intrinsic {
            price
        } else {
            earned.value + bounded.sampler.extrapolation()
        };
        Ok(Self { price: price * unit, held: Estimate { value, ..earned }.times(unit) })
    }

    /// The size of a change, as a share of the price.
    pub fn relative(&self, change: f64) -> f64 {
        (change / self.price.abs().max(1e-30)).abs().min(4.0)
    }

    /// The moved trade after so many years, if holding it is worth so much more than today.
    pub fn changed(&self, trade: &Trade, years: f64, change: Estimate, bias: f64) -> ScenarioValue {
        let Limits { floor, cap, .. } =
            if years > 0.0 { Limits::of(&after(trade, years)) } else { Limits::of(trade) };
        let value = ((self.held.value + change.value) / trade.money()).clamp(floor, cap) * trade.money();
        // Without a change, rounding must not make one.
        let value = if change.value == 0.0 && (value - self.price).abs() <= 1e-14 * value.abs() {
            self.price
        } else {
            value
        };
        ScenarioValue::new(value, self.price, change.std_error, bias)
    }
}

/// Of the trade in the moved market, after some years within which it has no fixed date.
pub fn value(valued: &Valued, trade: &Trade, years: f64, clock: Clock) -> Result<ScenarioValue, Stopped> {
    let (&Valued { bounded, seed, .. }, today) = (valued, Today::of(valued)?);
    let (policy, unit) = (&*bounded.policy, bounded.policy.problem.trade.money());
    if trade.vanilla().is_some_and(|option| option.is_certain()) {
        let later = after(trade, years);
        let value = later.vanilla().and_then(|option| option.certain_value()).expect("it stays certain");
        return Ok(ScenarioValue::new(value * trade.money(), today.price, today.held.std_error, 0.0));
    }
    let Fit { estimator, training_paths: paths, .. } = policy.fit;
    let fit = |problem: &mut Problem| {
        // Today's boundary is set for finer dates than these, and what that loses must cancel.
        problem.finest_wait = policy.problem.finest_wait;
        estimator.fit(Training { problem, paths, seed, sharp_values: false, clock })
    };
    let moved = valued.refit(trade, |problem| starting_at(problem, years, 1), &Start::TODAY, fit, clock)?;
    let (samplers, units) =
        ([&valued.on_base(clock)?, &moved], [unit, trade.money() / trade.market.discount(years)]);
    let (paths, streams) =
        ((bounded.samples.payoffs.count() / 3).max(2 * TEST_BLOCK), Streams::new(seed, Purpose::Differences));
    let (earned, of_steps) = difference(samplers, units, paths, streams, clock)?;
    // Both prices add to the value of holding what continuous exercise would bring. That is good to about its own size,
    // and the rule's loss is taken to grow with the value.
    let extrapolation = samplers[1].extrapolation() * units[1] - samplers[0].extrapolation() * unit;
    let bias = of_steps + extrapolation.hypot(bounded.rule_gap() * unit * today.relative(earned.value));
    Ok(today.changed(trade, years, Estimate { value: earned.value + extrapolation, ..earned }, bias))
}

/// What the second rule earns more than the first, in money, with the bias of stepping made up for; and how far that may miss.
fn difference(
    samplers: [&Sampler; 2],
    [from, to]: [f64; 2],
    paths: usize,
    streams: Streams,
    clock: Clock,
) -> Result<(Estimate, f64), Stopped> {
    let whole = || samplers.map(CoupledPaths::on_base);
    let [Some(finer_from), Some(finer_to)] = samplers.map(|sampler| sampler.base().halved()) else {
        return Ok((contrast(whole, [[-from, to]], paths, streams, clock)?[0].estimate(0.0), 0.0));
    };
    let blocks = || {
        let ([a, b], [c, d]) = (whole(), whole());
        [a, c.in_half_steps(finer_from), b, d.in_half_steps(finer_to)]
    };
    let rows = [[from, -2.0 * from, -to, 2.0 * to], [from, -from, -to, to]];
    let [extrapolated, gain] =
        contrast(blocks, rows, paths / 2, streams, clock)?.map(|sample| sample.estimate(0.0));
    Ok((extrapolated, 0.5 * gain.value.abs()))
}
