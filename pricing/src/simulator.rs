//! Sample paths of a request, for callers that bring their own exercise rule.

use rand::Rng;

use crate::Job;
use crate::model::Start;
use crate::paths::Problem;
use crate::simd::{BLOCK, Column, Normals};

/// A path at one exercise date. Money is in the currency of the spots.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Visit {
    /// In years from now.
    pub time: f64,
    /// The `f(S)` that is compared with the strike, as of `time`.
    pub underlying: f64,
    /// What exercise pays, discounted to today.
    pub discounted_payoff: f64,
}

/// Draws paths under the pricing measure, from the model that [`Job::price`] uses.
pub struct Simulator(Problem);

impl Simulator {
    /// Paths visit the contract's exercise dates after today. For American exercise, `american_dates` even
    /// dates stand in for them. A model whose steps are not exact takes at least the request's `time_steps`, or 200.
    pub fn new(job: &Job, american_dates: std::num::NonZeroUsize) -> Self {
        let Job { trade, request, .. } = job;
        let steps =
            if trade.market.has_exact_steps() { 1 } else { request.settings.time_steps.unwrap_or(200) };
        Self(Problem::new(trade, trade.calendar().timeline(american_dates.get(), steps), &Start::TODAY))
    }

    /// What each of [`BLOCK`] independent paths pays if it is held until the maturity, discounted to today.
    pub fn final_payoffs(&self, random: &mut impl Rng) -> [f64; BLOCK] {
        let states = self.run(random, |_, _| {});
        self.0.payoff(self.0.steps(), &states).map(|payoff| f64::from(payoff) * self.0.trade.unit)
    }

    /// [`BLOCK`] independent paths, each with its visits in order of time.
    pub fn paths(&self, random: &mut impl Rng) -> Vec<Vec<Visit>> {
        let Problem { trade, timeline, process, .. } = &self.0;
        let (mut paths, mut spots) = (vec![Vec::new(); BLOCK], vec![Column::ZERO; process.assets()]);
        self.run(random, |date, states| {
            process.spots(date, states, &mut spots);
            let (time, payoffs) = (timeline.times[date], self.0.payoff(date, states));
            for (index, path) in paths.iter_mut().enumerate() {
                let discounted: Vec<f64> = spots.iter().map(|spot| spot[index].into()).collect();
                path.push(Visit {
                    time,
                    underlying: trade.contract.payoff().underlying.value(&discounted) * trade.unit
                        / trade.market.discount(time),
                    discounted_payoff: f64::from(payoffs[index]) * trade.unit,
                });
            }
        });
        paths
    }

    /// Shows a block's states at each exercise date, and returns the last.
    fn run(&self, random: &mut impl Rng, mut visit: impl FnMut(usize, &[Column])) -> Vec<Column> {
        let Problem { timeline, process, .. } = &self.0;
        let (mut normals, mut transition) = (Normals::new(random), process.transition());
        let mut states: Vec<Column> = self.0.states_today();
        for date in 1..=timeline.steps() {
            self.0.walk(date - 1, &mut normals, &mut states, &mut transition);
            if timeline.exercisable[date] {
                visit(date, &states);
            }
        }
        states
    }
}
