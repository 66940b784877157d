//! Exercise or hold: a rule that answers for any state.

mod dividend_eve;
mod fitted;

use std::time::Duration;

use fitted::FittedRule;

use super::{Engine, Job};
use crate::contract::Trade;
use crate::input::Faults;
use crate::simd::Column;
use crate::solvers::Solver;
use crate::watch::Clock;
use crate::{
    Decision, Exercise, MAX_DATES, MAX_VOLATILITY, Method, Refusal, Settings, State, Stopped, Watch,
};

/// Years within which a state's time counts as an exercise date: about half a minute.
const SAME_TIME: f64 = 1e-6;

/// A method's exercise rule.
pub struct ExerciseRule {
    trade: Trade,
    source: Source,
    method: Method,
    settings: Settings,
    time_limit: Duration,
}

/// Where the value of holding comes from.
enum Source {
    /// Nothing is left to chance.
    Certain,
    Solved(Solver),
    Fitted(Box<FittedRule>),
}

impl Job {
    /// Refuses states that do not fit the contract.
    pub fn check_states(&self, states: &[State]) -> Result<(), Refusal> {
        let (mut faults, assets) = (Faults::default(), self.request.market.assets.len());
        for (i, state) in states.iter().enumerate() {
            faults.number(
                format_args!("states[{i}].time"),
                state.time,
                0.0..=self.trade.market.maturity,
                "; it is in years from now",
            );
            if state.spots.len() != assets {
                faults.invalid(
                    format_args!("states[{i}].spots"),
                    format_args!("has {} spots for {assets} assets", state.spots.len()),
                );
            }
            for (j, &spot) in state.spots.iter().enumerate() {
                faults.number(format_args!("states[{i}].spots[{j}]"), spot, 1e-15..=1e15, "");
            }
            let terms = &self.request.contract;
            let has_memory = terms.note.as_ref().is_some_and(|note| note.memory);
            for (name, given, needed, owner) in [
                ("touched", state.touched.is_some(), terms.barrier.is_some(), "a barrier"),
                ("missed_coupons", state.missed_coupons.is_some(), has_memory, "a note with memory"),
            ] {
                let field = format_args!("states[{i}].{name}");
                match (given, needed) {
                    (true, false) => {
                        faults.invalid(field, format_args!("would be ignored: it applies only to {owner}"))
                    }
                    (false, true)
                        if name == "missed_coupons"
                            || terms.barrier.as_ref().is_some_and(|barrier| !barrier.touched) =>
                    {
                        faults
                            .invalid(field, format_args!("is needed for {owner}, whose rule depends on it"));
                    }
                    _ => {}
                }
            }
            faults.count(
                format_args!("states[{i}].missed_coupons"),
                state.missed_coupons.unwrap_or(0),
                0..=MAX_DATES,
            );
            let field = format_args!("states[{i}].variance");
            match (state.variance, self.trade.market.factors() > self.trade.market.assets.len()) {
                (Some(variance), true) => faults.number(field, variance, 0.0..=MAX_VOLATILITY.powi(2), ""),
                (None, true) => faults.invalid(field, "is needed for heston, whose rule depends on it"),
                (Some(_), false) => faults.invalid(field, "would be ignored: it applies only to heston"),
                (None, false) => {}
            }
        }
        faults.finish()
    }

    /// Finds the method's rule, without bounding it.
    pub fn fit_rule(&self, watch: &Watch) -> Result<ExerciseRule, Stopped> {
        let (trade, time_limit) = (&self.trade, self.request.accuracy.time_limit);
        let source = match self.route.engine {
            _ if trade.vanilla().is_some_and(|option| option.is_certain()) => Source::Certain,
            Engine::Solver(solver) => Source::Solved(solver),
            Engine::Sampled(method) => {
                let (effort, _) = self.planner(method).rule_effort(time_limit.as_secs_f64());
                Source::Fitted(
                    FittedRule::new(trade, effort, self.request.seed, Clock::new(watch, time_limit))?.into(),
                )
            }
        };
        let settings =
            if let Source::Fitted(rule) = &source { rule.settings() } else { self.request.settings };
        Ok(ExerciseRule {
            trade: trade.clone(),
            source,
            method: self.route.engine.method(),
            settings,
            time_limit,
        })
    }
}

impl ExerciseRule {
    /// Memory held.
    pub fn bytes(&self) -> usize {
        let own = match &self.source {
            Source::Certain | Source::Solved(_) => 0,
            Source::Fitted(rule) => rule.bytes(),
        };
        1024 + self.trade.market.correlations.bytes() + 64 * self.trade.market.assets.len() + own
    }

    pub fn method(&self) -> Method {
        self.method
    }

    pub fn settings(&self) -> Settings {
        self.settings
    }

    /// The states must have passed [`Job::check_states`]. Between the dates of a Bermudan contract, and before
    /// the window of an American one, the answer is to hold. Within a day of a dividend, holding means holding through it.
    pub fn decide(&self, states: &[State], watch: &Watch) -> Result<Vec<Decision>, Stopped> {
        let (trade, clock) = (&self.trade, Clock::new(watch, self.time_limit));
        let mut asked: Vec<State> =
            states.iter().map(|state| State { spots: trade.spots_of(&state.spots), ..*state }).collect();
        let mut eves = vec![];
        for index in 0..states.len() {
            watch.check()?;
            if let Some((later, discount)) = dividend_eve::after_the_drop(trade, &asked[index]) {
                eves.push((index, asked.len()..asked.len() + later.len(), discount));
                asked.extend(later);
            }
        }
        let ended: Vec<bool> = asked.iter_mut().map(|state| observe(trade, state)).collect();
        let mut payoffs: Vec<f64> = asked.iter().map(|state| payoff(trade, state)).collect();
        let (allowed, mut values) = (may_exercise(trade, &asked), self.continuation(&asked, clock)?);
        for ((value, state), allowed) in values.iter_mut().zip(&asked).zip(&allowed) {
            let is_over = *allowed && trade.market.maturity - state.time <= SAME_TIME;
            *value = match trade.contract.holder_sign() > 0.0 {
                true if is_over => 0.0,
                true => value.max(0.0),
                false if is_over => {
                    payoff(trade, state)
                        + f64::from(own_state(trade, state)[0][0])
                            * trade.contract.payoff().at(&state.spots, 1.0)
                }
                false => *value,
            };
        }
        for index in (0..asked.len()).filter(|&index| ended[index]) {
            (payoffs[index], values[index]) = (0.0, 0.0);
        }
        for (index, later, discount) in eves {
            values[index] =
                discount / later.len() as f64 * later.map(|k| values[k].max(payoffs[k])).sum::<f64>();
        }
        let decision = |index: usize| Decision {
            exercise: allowed[index] && payoffs[index] > values[index],
            payoff: payoffs[index] * trade.money(),
            continuation: values[index] * trade.money(),
        };
        Ok((0..states.len()).map(decision).collect())
    }

    /// The value of holding each state for at least an instant, as of its time.
    fn continuation(&self, states: &[State], clock: Clock) -> Result<Vec<f64>, Stopped> {
        let option = || self.trade.vanilla().expect("only a vanilla takes a formula or a solver");
        match &self.source {
            Source::Fitted(rule) => rule.continuation(states, clock),
            Source::Certain => states
                .iter()
                .map(|state| clock.check().map(|()| option().certain_continuation(state.time, &state.spots)))
                .collect(),
            Source::Solved(solver) => {
                let times = option().exercise_times(1);
                let on_date = |state: &State| match nearest(&times, state.time) {
                    (date, distance) if distance <= SAME_TIME => State { time: times[date], ..state.clone() },
                    _ => state.clone(),
                };
                solver.continuation(option(), &states.iter().map(on_date).collect::<Vec<_>>(), clock)
            }
        }
    }
}

/// Touches the barrier if the state's own spots do so at its time. Returns whether the contract has then ended.
fn observe(trade: &Trade, state: &mut State) -> bool {
    let (contract, mut own) = (&trade.contract, own_state(trade, state));
    let passed = |time: f64| contract.event_times().partition_point(|event| *event <= time);
    for event in passed(state.time - SAME_TIME)..passed(state.time + SAME_TIME) {
        contract.apply(
            event,
            &Column::splat(contract.payoff().underlying.value(&state.spots) as f32),
            &mut own,
        );
    }
    state.touched = own.first().map(|touched| touched[0] == 1.0);
    contract.ended(&own) != 0
}

/// What stopping pays in a state, whose spots are the trade's.
fn payoff(trade: &Trade, state: &State) -> f64 {
    trade.on_stopping(&state.spots, &own_state(trade, state))
}

/// As far as payoffs depend on it.
fn own_state(trade: &Trade, state: &State) -> Vec<Column> {
    let mut own: Vec<Column> = trade.contract.initial_state().into_iter().map(Column::splat).collect();
    if state.touched == Some(true) {
        own.iter_mut().take(1).for_each(|touched| *touched = Column::ONE);
    }
    own
}

/// By state: whether the contract may be stopped at its time.
fn may_exercise(trade: &Trade, states: &[State]) -> Vec<bool> {
    let (exercise, times) =
        (trade.contract.exercise(), trade.contract.exercise().times(trade.market.maturity, 1));
    let is_allowed = |state: &State| {
        matches!(exercise, Exercise::American { from } if state.time >= *from)
            || nearest(&times, state.time).1 <= SAME_TIME
    };
    states.iter().map(is_allowed).collect()
}

/// The index of the nearest of some rising times, and how far it is.
fn nearest(times: &[f64], time: f64) -> (usize, f64) {
    let after = times.partition_point(|&other| other < time).min(times.len() - 1);
    let before = after.saturating_sub(1);
    let index = if time - times[before] < times[after] - time { before } else { after };
    (index, (times[index] - time).abs())
}
