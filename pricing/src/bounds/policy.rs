//! A fitted rule with its problem, and a block of paths that follows it.

use crate::methods::{Fit, Query};
use crate::paths::{Problem, Stepper};
use crate::simd::*;

/// A fitted rule, with the problem that it was fitted to.
pub struct Policy {
    pub problem: Problem,
    pub fit: Fit,
}

/// Decides and hedges for one block of paths at a time.
pub struct Follower<'a> {
    pub stepper: Stepper<'a>,
    fit: &'a Fit,
    scratch: Vec<Column>,
}

impl<'a> Follower<'a> {
    pub fn new(problem: &'a Problem, fit: &'a Fit) -> Self {
        Self { stepper: Stepper::new(problem), fit, scratch: vec![] }
    }

    /// The paths asked that end at this date: by the rule, by the contract's terms, or at the maturity. What that pays
    /// is left in the design.
    pub fn stops(&mut self, date: usize, states: &[Column], asked: u64) -> u64 {
        self.stepper.regressors(date, states);
        let Stepper { problem, design, .. } = &self.stepper;
        let ended = if date == problem.steps() { asked } else { asked & problem.ended(states) };
        ended
            | self
                .fit
                .stops(Query { problem, date, states, design, asked: asked & !ended }, &mut self.scratch)
    }

    /// The martingale's increment at the noise that the transition holds.
    pub fn hedge(&mut self, date: usize) -> Column {
        self.stepper.martingale_terms(date);
        self.fit.control.martingale.increment(date, &self.stepper, &mut self.scratch)
    }

    /// The regression's value of holding the states last given.
    pub fn continuation(&mut self, date: usize) -> Column {
        self.fit.control.continuation(self.stepper.problem, date, &self.stepper.design, &mut self.scratch)
    }
}
