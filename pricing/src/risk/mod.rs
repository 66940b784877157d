//! Greeks and scenarios of a price.

pub mod buckets;
mod bumps;
pub mod greeks;
pub mod scenarios;

pub use bumps::Bump;

use crate::bounds::{BoundedPolicy, Limits, Policy, Sampler};
use crate::contract::Trade;
use crate::methods::{Estimator, Training};
use crate::model::Start;
use crate::paths::Problem;
use crate::regression::Target;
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
    /// Today's rule, on the dates that every path of its bounds visits and no finer ones.
    fn on_base(&self, clock: Clock) -> Result<Sampler, Stopped> {
        Sampler::new(self.bounded.policy.clone(), vec![self.bounded.sampler.base().timeline.clone()], clock)
    }

    /// Likewise a new rule for this trade, on the `dates` that are made of each of today's timelines.
    fn refit(
        &self,
        trade: &Trade,
        dates: impl Fn(&Problem) -> Timeline,
        start: &Start,
        (estimator, paths): (Estimator, usize),
        clock: Clock,
    ) -> Result<Sampler, Stopped> {
        let (fitted, base) = (&self.bounded.policy.problem, dates(self.bounded.sampler.base()));
        let mut problem = Problem::new(trade, dates(fitted), start);
        problem.observed = fitted.observed.as_ref().map(|_| problem.on_finer(base.clone()).into());
        let fit = estimator.fit(Training {
            problem: &problem,
            paths,
            seed: self.seed,
            sharp_values: false,
            clock,
        })?;
        Sampler::new(Policy { problem, fit }.into(), vec![base], clock)
    }
}

/// The rule of `ls`, which is the best at a given effort, on so many paths and with the degree that goes with them.
fn by_ls(paths: usize) -> (Estimator, usize) {
    let degree = (paths.ilog2() as usize / 2).clamp(5, 9) - 3;
    (Estimator::Regression { target: Target::Cash, basis: Basis::Tailored, degree }, paths)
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

/// The problem's timeline if it started at another time, before the first fixed one. The steps until then share the change.
fn starting_at(problem: &Problem, start: f64) -> Timeline {
    let (fixed, mut timeline) = (first_fixed_time(&problem.trade), problem.timeline.clone());
    for (time, wait) in timeline.times.iter_mut().zip(&mut timeline.waits).filter(|(time, _)| **time < fixed)
    {
        (*time, *wait) = (*time + start * (1.0 - *time / fixed), *wait * (1.0 - start / fixed));
    }
    timeline
}
