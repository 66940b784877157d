//! Greeks and scenarios of a price.

pub mod buckets;
mod bumps;
pub mod greeks;
pub mod scenarios;

use std::sync::Arc;

pub use bumps::Bump;

use crate::bounds::{BoundedPolicy, Limits, Policy, Sampler};
use crate::contract::Trade;
use crate::math::{Purpose, Streams};
use crate::methods::{Estimator, Fit};
use crate::model::Start;
use crate::paths::Problem;
use crate::regression::{Sweep, Target};
use crate::timeline::Timeline;
use crate::watch::Clock;
use crate::{Basis, Exercise, SAME_TIME, Stopped};

/// Today's price, and what it rests on.
pub struct Valued<'a> {
    pub bounded: &'a BoundedPolicy,
    pub limits: &'a Limits,
    /// In the trade's unit.
    pub price: f64,
    pub seed: u64,
}

impl Valued<'_> {
    /// The price less what the first chance to exercise pays at the forwards. It vanishes at an exercise boundary.
    fn time_value(&self) -> f64 {
        (self.price - first_payoff(&self.bounded.policy.problem.trade)).abs().max(1e-30)
    }

    /// Today's rule, on the dates that every path of its bounds visits and no finer ones.
    fn on_base(&self, clock: Clock) -> Result<Sampler, Stopped> {
        Sampler::new(self.bounded.policy.clone(), vec![self.bounded.sampler.base().timeline.clone()], clock)
    }

    /// Likewise a new rule for this trade, which `fit` gives on the `dates` that are made of each of today's timelines.
    fn refit(
        &self,
        trade: &Trade,
        dates: impl Fn(&Problem) -> Timeline,
        start: &Start,
        fit: impl FnOnce(&mut Problem) -> Result<Fit, Stopped>,
        clock: Clock,
    ) -> Result<Sampler, Stopped> {
        let (fitted, base) = (&self.bounded.policy.problem, dates(self.bounded.sampler.base()));
        let mut problem = Problem::new(trade, dates(fitted), start);
        problem.observed = fitted.observed.as_ref().map(|_| problem.on_finer(base.clone()).into());
        Sampler::new(Policy { fit: fit(&mut problem)?, problem }.into(), vec![base], clock)
    }

    /// A rule of [`by_ls`] that is fitted for its boundary, on today's training numbers.
    fn fit_boundary(&self, problem: &Problem, paths: usize, clock: Clock) -> Result<Fit, Stopped> {
        let (estimator, streams) = (by_ls(paths), Streams::new(self.seed, Purpose::Control));
        let sweep = Sweep { sharp_boundary: true, ..estimator.sweep(paths, false) };
        let control = Arc::new(sweep.run(problem, streams, clock)?);
        let in_sample = control.summary.value;
        Ok(Fit { rule: control.clone(), control, in_sample, estimator, training_paths: paths })
    }
}

/// `ls`, which is the best method at a given effort, with the degree that goes with so many training paths.
fn by_ls(paths: usize) -> Estimator {
    let degree = (paths.ilog2() as usize / 2).clamp(5, 9) - 3;
    Estimator::Regression { target: Target::Cash, basis: Basis::Tailored, degree }
}

/// What the first chance to exercise pays at the forwards.
fn first_payoff(trade: &Trade) -> f64 {
    trade.vanilla().map_or(0.0, |option| option.forward_payoff(option.first_exercise()))
}

/// The first time after now that the contract or the market fixes. Any dates before it only stand in for all times.
fn first_fixed_time(Trade { market, contract, .. }: &Trade) -> f64 {
    let exercise = match *contract.exercise() {
        Exercise::American { from } => vec![from],
        ref dates => dates.times(market.maturity, 1),
    };
    let events = contract.event_times().iter().filter(|time| **time > SAME_TIME);
    let breaks = market.covariance_breaks();
    let times = market.dividend_times.iter().chain(events).chain(&exercise).chain(&breaks);
    times.copied().filter(|time| *time > 0.0).fold(market.maturity, f64::min)
}

/// The problem's timeline if it started at another time, before the first fixed one. The steps until then share the
/// change: evenly at a `power` of 1, and the later ones more at a higher one.
fn starting_at(problem: &Problem, start: f64, power: i32) -> Timeline {
    let (fixed, mut timeline) = (first_fixed_time(&problem.trade), problem.timeline.clone());
    let moved = |time: f64| time + start * (1.0 - (time / fixed).powi(power));
    for (time, wait) in timeline.times.iter_mut().zip(&mut timeline.waits).filter(|(time, _)| **time < fixed)
    {
        (*time, *wait) = (moved(*time), moved(*time) - moved(*time - *wait));
    }
    timeline
}
