//! A sampled method's exercise rule. It is fitted on paths that start scattered, so that it knows states far from
//! today's. A regression cannot be trusted beyond its paths or within its steps, so states further out, or close to the
//! maturity, get a rule that is fitted on paths from those very states. So do all states of a note or a barrier option,
//! since paths need not meet their own state.

use std::collections::BTreeMap;

use super::{SAME_TIME, may_exercise, nearest, payoff};
use crate::bounds::Policy;
use crate::contract::Trade;
use crate::methods::{Query, Training};
use crate::model::Start;
use crate::paths::{Problem, Stepper};
use crate::planner::Effort;
use crate::simd::*;
use crate::watch::Clock;
use crate::{Settings, State, Stopped};

/// A rule knows the states within this many deviations of its paths' middle, and this many steps or more from the maturity.
const KNOWN_DEVIATIONS: f64 = 2.0;
const KNOWN_STEPS: f64 = 8.0;
/// States share a further rule where their remaining lives are within this factor. It has at most this many steps.
const LIFE_RATIO: f64 = 4.0;
const REFIT_STEPS: usize = 100;

pub struct FittedRule {
    /// The first rule, which only a vanilla has.
    policy: Option<Policy>,
    effort: Effort,
    seed: u64,
}

impl FittedRule {
    pub fn new(trade: &Trade, effort: Effort, seed: u64, clock: Clock) -> Result<Self, Stopped> {
        let start = Start { years: trade.market.maturity, centres: vec![] };
        let policy = trade.contract.is_vanilla().then(|| fit(trade, &start, effort, seed, clock));
        Ok(Self { policy: policy.transpose()?, effort, seed })
    }

    /// As resolved.
    pub fn settings(&self) -> Settings {
        let estimator = self.policy.as_ref().map_or(self.effort.estimator, |policy| policy.fit.estimator);
        Effort { estimator, ..self.effort }.settings()
    }

    /// Memory held.
    pub fn bytes(&self) -> usize {
        self.policy.as_ref().map_or(0, |Policy { problem, fit }| {
            fit.rule.bytes() + fit.control.bytes() + problem.steps() * (12 * problem.assets() + 40)
        })
    }

    /// The value of holding each state before the maturity, as of its time. Spots are the trade's.
    pub fn continuation(&self, trade: &Trade, states: &[State], clock: Clock) -> Result<Vec<f64>, Stopped> {
        let mut values = match &self.policy {
            Some(policy) => read(policy, states, clock)?,
            None => vec![0.0; states.len()],
        };
        let (maturity, deviation) = (trade.market.maturity, trade.contract.payoff().deviation(&trade.market));
        let (mut unknown, allowed) = (BTreeMap::<_, Vec<usize>>::new(), may_exercise(trade, states));
        for (index, state) in states.iter().enumerate().filter(|(_, state)| maturity - state.time > SAME_TIME)
        {
            if !self.policy.as_ref().is_some_and(|policy| knows(policy, state, deviation)) {
                let life = (maturity / (maturity - state.time)).log(LIFE_RATIO) as u32;
                // Its value jumps at events, so nothing is interpolated in time.
                let paid =
                    trade.contract.payment_times().partition_point(|time| *time <= state.time + SAME_TIME);
                let moment = (self.policy.is_none() && !allowed[index]).then(|| state.time.to_bits());
                unknown
                    .entry((life, paid, moment, state.touched, state.missed_coupons))
                    .or_default()
                    .push(index);
            }
        }
        for indices in unknown.into_values() {
            let now = indices.iter().map(|&index| states[index].time).fold(f64::MAX, f64::min);
            let events = trade.contract.event_times();
            let next = events.get(events.partition_point(|event| *event < now - SAME_TIME));
            let now = next.copied().filter(|event| *event <= now + SAME_TIME).unwrap_or(now);
            let asked: Vec<State> = indices
                .iter()
                .map(|&index| State { time: (states[index].time - now).max(0.0), ..states[index].clone() })
                .collect();
            let middle = |asset: usize| {
                (asked.iter().map(|state| state.spots[asset].ln()).sum::<f64>() / asked.len() as f64).exp()
            };
            let spots: Vec<f64> = (0..trade.market.assets.len()).map(middle).collect();
            let centre = |state: &State| {
                state
                    .spots
                    .iter()
                    .zip(&spots)
                    .map(|(spot, middle)| (spot / middle).ln())
                    .chain(state.variance)
                    .map(|x| x as f32)
                    .collect()
            };
            let start =
                Start { years: (maturity - now) / LIFE_RATIO, centres: asked.iter().map(centre).collect() };
            let effort = Effort {
                exercise_steps: self.effort.exercise_steps.map(|steps| steps.min(REFIT_STEPS)),
                ..self.effort
            };
            let later = trade.seen_from(&State { time: now, spots, ..asked[0].clone() });
            let policy = fit(&later, &start, effort, self.seed, clock)?;
            indices
                .into_iter()
                .zip(read(&policy, &asked, clock)?)
                .for_each(|(index, value)| values[index] = value);
        }
        Ok(values)
    }
}

fn fit(trade: &Trade, start: &Start, effort: Effort, seed: u64, clock: Clock) -> Result<Policy, Stopped> {
    let mut timeline = effort.timeline_for_queries(trade);
    timeline.exercisable[0] = trade.contract.exercise().first(trade.market.maturity) == 0.0;
    let (problem, paths) = (Problem::new(trade, timeline, start), effort.training_paths);
    let fit = effort.estimator.fit(Training { problem: &problem, paths, seed, sharp_values: true, clock })?;
    Ok(Policy { problem, fit })
}

/// `deviation` is that of the underlying over the whole life.
fn knows(policy: &Policy, state: &State, deviation: f64) -> bool {
    let Problem { trade: Trade { market, contract, .. }, timeline, process, .. } = &policy.problem;
    let (payoff, spread) =
        (contract.payoff(), KNOWN_DEVIATIONS * (1.0 + state.time / market.maturity).sqrt());
    let forwards: Vec<f64> = market
        .discounted_forwards(state.time)
        .iter()
        .map(|forward| forward / market.discount(state.time))
        .collect();
    // Of many assets, some are always far out.
    let each = spread * (1.0 + (forwards.len() as f64).ln().sqrt() / 2.0);
    let is_near = |((spot, forward), asset): ((&f64, &f64), &crate::market::AssetDynamics)| {
        (spot / forward).ln().abs() <= each * asset.deviation(market.maturity)
    };
    let moved =
        (payoff.underlying.value(&state.spots) - payoff.underlying.value(&forwards)) / payoff.size(&forwards);
    let is_usual = |(variance, today): (&f64, f32)| {
        (variance.sqrt() - f64::from(today).sqrt()).abs() <= f64::from(process.model.typical_root(0))
    };
    market.maturity - state.time >= KNOWN_STEPS * timeline.length(timeline.steps() - 1)
        && state.spots.iter().zip(&forwards).zip(&market.assets).all(is_near)
        && moved.max(-0.999).ln_1p().abs() <= spread * deviation
        && state.variance.iter().zip(process.model.initial_factors()).all(is_usual)
}

/// What a rule says. Where exercise is allowed it takes the nearest date. Otherwise it mixes holding at the earlier
/// with the option's value at the later.
fn read(Policy { problem, fit }: &Policy, states: &[State], clock: Clock) -> Result<Vec<f64>, Stopped> {
    let (trade, timeline, last) = (&problem.trade, &problem.timeline, problem.steps());
    // By date: which state asks there, with what weight, and whether it may still exercise on that date.
    let mut asks: Vec<Vec<(usize, f64, bool)>> = vec![vec![]; last + 1];
    for (index, (state, allowed)) in states.iter().zip(may_exercise(trade, states)).enumerate() {
        let (date, distance) = nearest(&timeline.times, state.time);
        // Of a dividend's two dates, a state takes the later from the dividend's time on.
        let date = match state.time >= timeline.times[date] - SAME_TIME {
            true => timeline.times.partition_point(|&time| time <= timeline.times[date]) - 1,
            false => timeline.times.partition_point(|&time| time < timeline.times[date]),
        };
        if allowed || distance <= SAME_TIME {
            // Ahead of a dividend, the chance to exercise a moment before it is still to come.
            let ahead = date < last && timeline.is_drop(date) && timeline.exercisable[date];
            asks[date.min(last - 1)].push((index, 1.0, ahead));
        } else {
            let before = if timeline.times[date] < state.time { date } else { date - 1 }.min(last - 1);
            let share = ((state.time - timeline.times[before]) / timeline.length(before)).min(1.0);
            asks[before].push((index, 1.0 - share, false));
            asks[before + 1].push((index, share, timeline.exercisable[before + 1]));
        }
    }
    let (mut values, mut stepper, mut scratch) = (vec![0.0; states.len()], Stepper::new(problem), vec![]);
    for (date, block) in
        asks.iter().enumerate().flat_map(|(date, asks)| asks.chunks(BLOCK).map(move |block| (date, block)))
    {
        clock.check()?;
        let discount = trade.market.discount(timeline.times[date]);
        let entry = |state: &State, column: usize| match state.spots.get(column) {
            Some(spot) => {
                (spot * discount).ln().clamp(-80.0, 80.0) as f32 - problem.process.means(date)[column]
            }
            None if column < problem.process.width() => state.variance.unwrap_or(0.0) as f32,
            None => problem.origin[column],
        };
        let column = |column: usize| {
            Column::from_fn(|path| entry(&states[block[path.min(block.len() - 1)].0], column))
        };
        let (columns, mut margins): (Vec<Column>, _) =
            ((0..problem.width()).map(column).collect(), Column::ZERO);
        if date < last {
            stepper.regressors(date, &columns);
            let design = &stepper.design;
            let continuation = match timeline.exercisable[date] {
                true => fit.rule.continuation(
                    Query {
                        problem,
                        date,
                        states: &columns,
                        design,
                        asked: first_paths(block.len()),
                        carries: 0.0,
                    },
                    &mut scratch,
                ),
                false => fit.control.continuation(problem, date, design, &mut scratch),
            };
            // The difference from the payoff is what single precision knows well, and what decides.
            margins = Column::from_fn(|path| continuation[path] - design.payoff[path]);
        }
        for (&(index, weight, may_exercise), &margin) in block.iter().zip(margins.iter()) {
            let margin = f64::from(if may_exercise { margin.max(0.0) } else { margin }) / discount;
            values[index] += weight * (payoff(trade, &states[index]) + margin);
        }
    }
    Ok(values)
}
