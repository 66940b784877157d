//! Exercise or hold: a rule that answers for any state.

mod dividend_eve;
mod fitted;

use std::time::Duration;

use fitted::FittedRule;

use super::{Engine, Job};
use crate::contract::Trade;
use crate::input::Faults;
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
        let (barrier, note) = (&self.request.contract.barrier, &self.request.contract.note);
        let is_untouched = barrier.as_ref().is_some_and(|barrier| !barrier.touched);
        let (has_memory, has_variance) = (
            note.as_ref().is_some_and(|note| note.memory),
            self.trade.market.factors() > self.trade.market.assets.len(),
        );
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
            for (name, is_given, applies, is_needed, owner) in [
                ("touched", state.touched.is_some(), barrier.is_some(), is_untouched, "a barrier"),
                (
                    "missed_coupons",
                    state.missed_coupons.is_some(),
                    has_memory,
                    has_memory,
                    "a note with memory",
                ),
                ("variance", state.variance.is_some(), has_variance, has_variance, "heston"),
            ] {
                let field = format_args!("states[{i}].{name}");
                if is_given && !applies {
                    faults.invalid(field, format_args!("would be ignored: it applies only to {owner}"));
                } else if is_needed && !is_given {
                    faults.invalid(field, format_args!("is needed for {owner}, whose rule depends on it"));
                }
            }
            let (missed, variance) = (state.missed_coupons.unwrap_or(0), state.variance.unwrap_or(0.0));
            faults.count(format_args!("states[{i}].missed_coupons"), missed, 0..=MAX_DATES);
            faults.number(format_args!("states[{i}].variance"), variance, 0.0..=MAX_VOLATILITY.powi(2), "");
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

    /// Whether it holds a fit. Any other rule does all its work when it decides.
    pub fn is_fitted(&self) -> bool {
        matches!(&self.source, Source::Fitted(rule) if rule.bytes() > 0)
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
        let observe = |state: &mut State| {
            let (own, _) = trade.after_events(state, SAME_TIME);
            state.touched = own.first().map(|touched| touched[0] == 1.0);
            trade.contract.ended(&own) != 0
        };
        let ended: Vec<bool> = asked.iter_mut().map(observe).collect();
        let mut payoffs: Vec<f64> = asked.iter().map(|state| payoff(trade, state)).collect();
        let (allowed, mut values) = (may_exercise(trade, &asked), self.continuation(&asked, clock)?);
        for (index, state) in asked.iter().enumerate() {
            let is_over = allowed[index] && trade.market.maturity - state.time <= SAME_TIME;
            // What an issuer's put pays at the maturity.
            let put =
                || f64::from(state.touched == Some(true)) * trade.contract.payoff().at(&state.spots, 1.0);
            (payoffs[index], values[index]) = match trade.contract.holder_sign() > 0.0 {
                _ if ended[index] => (0.0, 0.0),
                true => (payoffs[index], if is_over { 0.0 } else { values[index].max(0.0) }),
                false => (payoffs[index], if is_over { payoffs[index] + put() } else { values[index] }),
            };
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
            Source::Fitted(rule) => rule.continuation(&self.trade, states, clock),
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

/// What stopping pays in a state, whose spots are the trade's.
fn payoff(trade: &Trade, state: &State) -> f64 {
    trade.on_stopping(&state.spots, &trade.own_state(state))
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
