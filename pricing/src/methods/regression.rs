//! Regression on realised cash (`ls`: Longstaff and Schwartz, 2001) and on values (`vf`: Tsitsiklis and Van Roy, 2001):
//!
//! ```text
//! Q_k = argmin Σₙ (Y_{k+1}(n) − Q(x_k(n)))²,    Y_k = g_k if g_k > Q_k, else Y_{k+1} (ls) or Q_k (vf).
//! ```
//!
//! The in-sample value of `ls` is low by its rule's loss, and high by its foresight of the training paths. That of `vf`
//! is high, since it takes the maximum of noisy fits at every date.
//!
//! On the tailored basis the rule is the [`Control`]'s own boundary. On plain polynomials it is the published
//! algorithm: least squares with no control variate, on the paths in the money for `ls` and on all for `vf`.

use std::sync::Arc;

use rayon::prelude::*;

use super::{Fitted, Query, Rule, Training};
use crate::math::Purpose;
use crate::paths::Problem;
use crate::paths::training;
use crate::regression::Monomials;
use crate::regression::least_squares::accumulate;
use crate::regression::{Control, Target};
use crate::simd::*;

/// The largest plain basis.
pub const MOST_POLYNOMIALS: usize = 1000;

/// `C(assets + degree, degree)`
pub fn polynomial_count(assets: usize, degree: usize) -> f64 {
    (1..=degree).map(|k| (assets + k) as f64 / k as f64).product::<f64>().round()
}

impl Rule for Control {
    fn continuation(&self, query: Query, scratch: &mut Vec<Column>) -> Column {
        self.continuation(query.problem, query.date, query.design, scratch)
    }

    fn stops(&self, query: Query, scratch: &mut Vec<Column>) -> u64 {
        self.stops(query.problem, query.date, query.design, query.asked, scratch)
    }

    fn bytes(&self) -> usize {
        0
    }
}

/// Polynomials of the spots, with coefficients by date.
struct Polynomials {
    monomials: Monomials,
    /// By asset and date: the standard deviation of the log price.
    spreads: Vec<Vec<f64>>,
    coefficients: Vec<Vec<f32>>,
}

impl Polynomials {
    /// The spots, shifted and scaled to order one. That spans the same polynomials, and conditions the fit.
    /// A further factor adds its root.
    fn coordinates(&self, problem: &Problem, date: usize, states: &[Column]) -> Vec<Column> {
        let mut spots = states.to_vec();
        problem.process.spots(date, states, &mut spots);
        for ((spot, mean), spreads) in spots.iter_mut().zip(problem.process.means(date)).zip(&self.spreads) {
            let (per_median, per_width) = ((-mean).min(41.0).exp(), 0.5 / spreads[date].max(1e-3) as f32);
            *spot = Column::from_fn(|path| ((spot[path] * per_median - 1.0) * per_width).min(100.0));
        }
        for factor in &mut spots[problem.assets()..] {
            let typical = problem.process.model.typical_root(date);
            *factor = Column::from_fn(|path| (factor[path].sqrt() / typical - 1.0).min(100.0));
        }
        spots
    }

    fn evaluate(
        &self,
        problem: &Problem,
        date: usize,
        states: &[Column],
        scratch: &mut Vec<Column>,
    ) -> Column {
        self.monomials.evaluate(
            &self.coefficients[date],
            &self.coordinates(problem, date, states),
            &Column::ONE,
            scratch,
        )
    }
}

impl Rule for Polynomials {
    fn continuation(&self, query: Query, scratch: &mut Vec<Column>) -> Column {
        self.evaluate(query.problem, query.date, query.states, scratch)
    }

    fn bytes(&self) -> usize {
        self.coefficients.len() * (4 * self.monomials.len() + 8 * self.spreads.len())
    }
}

pub fn fit_polynomials(training: Training, target: Target, degree: usize) -> Fitted {
    let Training { problem, paths, clock, .. } = training;
    let mut rule = Polynomials {
        monomials: Monomials::new(&vec![1; problem.width()], degree),
        spreads: (0..problem.assets()).map(|asset| problem.process.spreads(asset)).collect(),
        coefficients: vec![vec![]; problem.steps()],
    };
    let terms = rule.monomials.len();
    let mut batches = training::with_payoffs(problem, paths, training.streams(Purpose::Training), clock)?;
    for date in (0..problem.steps()).rev().filter(|&date| problem.timeline.exercisable[date]) {
        batches.par_iter_mut().try_for_each(|(shard, _)| shard.rewind(date))?;
        let equations = accumulate(terms, &batches, 4, |batches, sums| {
            let mut columns = vec![Column::ZERO; terms + 1];
            batches.iter().try_for_each(|(shard, future)| {
                for (block, future) in future.iter().enumerate() {
                    let states = shard.states(date, block);
                    let weight = Column::indicator(match target {
                        Target::Cash => shard.used(block) & problem.payoff(date, states).above(&Column::ZERO),
                        Target::Value => shard.used(block),
                    });
                    rule.monomials.expand(
                        &rule.coordinates(problem, date, states),
                        &weight,
                        &mut columns[..terms],
                    );
                    columns[terms] = Column::from_fn(|path| weight[path] * future[path]);
                    sums.add(&columns);
                }
                clock.check()
            })
        })?;
        rule.coefficients[date] = equations.solve(0.0);
        batches.par_iter_mut().try_for_each_init(Vec::new, |scratch, (shard, future)| {
            for (block, future) in future.iter_mut().enumerate() {
                let states = shard.states(date, block);
                let (payoff, continuation) =
                    (problem.payoff(date, states), rule.evaluate(problem, date, states, scratch));
                *future = Column::from_fn(|path| match target {
                    Target::Cash if payoff[path] > continuation[path].max(0.0) => payoff[path],
                    Target::Cash => future[path],
                    Target::Value => payoff[path].max(continuation[path]),
                });
            }
            clock.check()
        })?;
    }
    Ok((Arc::new(rule), training::mean(&batches)))
}
