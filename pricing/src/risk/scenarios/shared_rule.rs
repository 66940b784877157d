//! Small shocks by sampling. One rule, fitted on spread starts, serves them all, on the same random numbers.
//!
//! What it loses against a scenario's own rule is of second order in the shock. That loss is measured at the largest.

use rayon::prelude::*;

use super::Shocks;
use super::own_rule::{self, Today};
use crate::bounds::{CoupledPaths, Moments, Sampler};
use crate::contract::Trade;
use crate::math::{Purpose, Streams};
use crate::model::Start;
use crate::paths::Problem;
use crate::risk::{Valued, starting_at};
use crate::simd::*;
use crate::watch::Clock;
use crate::{ScenarioValue, Stopped};

/// About what the rule and its check cost, and what each scenario adds, for each second of the price.
pub const EFFORT: (f64, f64) = (2.0, 0.06);
/// Fewer scenarios gain nothing by sharing.
const FEWEST: usize = 8;
/// A scenario has this share of the price's test paths, and no fewer blocks than this.
const PATH_SHARE: f64 = 1.0 / 8.0;
const LEAST_BLOCKS: usize = 16;

/// The places of the scenarios that would share, each with the size of its shock.
pub fn candidates(shocks: Shocks) -> Vec<(usize, f64)> {
    let (mut small, maturity) = (shocks.small(), shocks.trade.market.maturity);
    let scenarios = &shocks.request.scenarios;
    small.retain(|&(place, _)| {
        scenarios[place].time_shift <= 0.1 * maturity && shocks.keeps_dates(&scenarios[place])
    });
    if small.len() < FEWEST { vec![] } else { small }
}

/// Enters the values whose loss is within the `tolerance`, in the trade's unit. Returns whether time left them all their paths.
pub fn value(
    valued: &Valued,
    shocks: Shocks,
    tolerance: f64,
    values: &mut [Option<ScenarioValue>],
    clock: Clock,
) -> Result<bool, Stopped> {
    let (mut small, scenarios) = (candidates(shocks), &shocks.request.scenarios);
    let (today, Trade { market, unit, .. }) = (Today::of(valued)?, shocks.trade);
    small.sort_by(|a, b| b.1.total_cmp(&a.1));
    let Some(&(largest, most)) =
        small.iter().find(|(place, _)| shocks.moved(&scenarios[*place], true).is_ok())
    else {
        return Ok(true);
    };
    let start = Start { years: (0.5 * most).powi(2) * market.maturity, centres: vec![] };
    let paths = (2 * valued.bounded.policy.fit.training_paths).clamp(4096, 65_536);
    let fit = |problem: &mut Problem| valued.fit_boundary(problem, paths, clock);
    let sampler = valued.refit(shocks.trade, |problem| problem.timeline.clone(), &start, fit, clock)?;
    // What finer dates and steps add to the price is taken to grow with it.
    let finer = sampler.extrapolation()
        + valued.bounded.rule_gap()
        + valued.bounded.samples.payoffs.stepping_bias().value.abs();
    let (streams, started) = (Streams::new(valued.seed, Purpose::Differences), clock.now());
    let wanted =
        ((PATH_SHARE * valued.bounded.samples.payoffs.count() as f64) as usize / BLOCK).max(LEAST_BLOCKS);
    let base = earnings(&sampler, wanted, streams, clock)?;
    let seconds_a_block = (clock.now() - started).as_secs_f64() / wanted as f64;

    let shared = |place: usize, blocks: usize| -> Result<Option<ScenarioValue>, Stopped> {
        let scenario = &scenarios[place];
        let Ok(mut trade) = shocks.moved(scenario, true) else { return Ok(None) };
        trade
            .market
            .assets
            .iter_mut()
            .zip(shocks.spots(scenario))
            .for_each(|(asset, spot)| asset.spot = spot);
        let moved = sampler.moved(&trade, starting_at(sampler.base(), scenario.time_shift, 1));
        let (growth, mut changes) = (1.0 / trade.market.discount(scenario.time_shift), Moments::default());
        for (earned, base) in flatten(&earnings(&moved, blocks, streams, clock)?).iter().zip(flatten(&base)) {
            changes.push(growth * f64::from(*earned) - f64::from(*base));
        }
        let change = changes.estimate(0.0).times(trade.money());
        Ok(Some(today.changed(
            &trade,
            scenario.time_shift,
            change,
            finer * unit * today.relative(change.value),
        )))
    };
    let own = own_rule::value(
        valued,
        &shocks.moved(&scenarios[largest], false).expect("it is valid"),
        scenarios[largest].time_shift,
        clock,
    )?;
    let (loss, noise) = shared(largest, wanted)?.map_or((0.0, 0.0), |shared| {
        ((own.price - shared.price).abs(), own.change.std_error.hypot(shared.change.std_error))
    });
    values[largest] = Some(own);
    let share_of_loss = |size: f64| if most > 0.0 { (size / most).powi(2) } else { 0.0 };
    small.retain(|&(place, size)| {
        place != largest && (loss - 2.0 * noise) * share_of_loss(size) <= tolerance * unit
    });
    small.sort_by_key(|(place, _)| *place);

    let affordable = 0.6 * clock.seconds_left() * rayon::current_num_threads() as f64
        / (seconds_a_block * small.len() as f64);
    let blocks = wanted.min((affordable as usize).max(LEAST_BLOCKS / 4));
    let found: Vec<_> =
        small.par_iter().map(|&(place, _)| clock.check().and_then(|()| shared(place, blocks))).collect();
    for (&(place, size), value) in small.iter().zip(found) {
        values[place] = value
            .or_else(|stopped| if stopped == Stopped::OutOfTime { Ok(None) } else { Err(stopped) })?
            .map(|value| ScenarioValue { bias: value.bias + loss * share_of_loss(size), ..value });
    }
    Ok(blocks == wanted)
}

/// Each block has a stream of its own, so that it gets the same numbers in every market.
fn earnings(
    sampler: &Sampler,
    blocks: usize,
    streams: Streams,
    clock: Clock,
) -> Result<Vec<Column>, Stopped> {
    let mut paths = [CoupledPaths::on_base(sampler)];
    let earned = |block: usize| {
        CoupledPaths::run_together(&mut paths, &mut streams.normals(block), clock).map(|_| paths[0].earned)
    };
    (0..blocks).map(earned).collect()
}
