//! The step that training, both bounds and risk all take: the regressors of a state, the noise and its shocks, the
//! move, and then the contract's events.

use super::Problem;
use crate::basis::{Basis, Design};
use crate::model::Transition;
use crate::simd::*;

/// Takes one block of paths through one step at a time.
pub struct Stepper<'a> {
    pub problem: &'a Problem,
    /// Of the states last given.
    pub design: Design,
    pub transition: Transition,
    pub shocks: Vec<Column>,
    basis: Box<dyn Basis>,
}

impl<'a> Stepper<'a> {
    pub fn new(problem: &'a Problem) -> Self {
        Self {
            problem,
            design: Design::new(&problem.layout),
            transition: problem.process.transition(),
            shocks: vec![Column::ZERO; problem.layout.shock_costs.len()],
            basis: problem.basis.clone(),
        }
    }

    /// Sets the design from a block of states, and prepares their step. At the maturity it sets the payoff alone.
    pub fn regressors(&mut self, date: usize, states: &[Column]) {
        let (problem, market) = (self.problem, &states[..self.problem.process.width()]);
        if date == problem.steps() {
            self.design.payoff = problem.payoff(date, states);
            return;
        }
        problem.process.prepare(date, market, &mut self.transition);
        self.basis.regressors(&problem.conditions(date), states, &self.transition, &mut self.design);
        problem.on_stopping(date, states, &mut self.design.payoff);
        problem.on_stopping(date, states, &mut self.design.anchor);
    }

    /// Sets the shocks from the noise that the transition holds.
    pub fn martingale_terms(&mut self, date: usize) {
        self.basis.martingale_terms(
            &self.problem.conditions(date),
            &self.transition,
            &self.design,
            &mut self.shocks,
        );
    }

    /// Moves the states by that noise, and returns the cash that the contract then pays.
    pub fn advance(&self, date: usize, states: &mut [Column]) -> Option<Column> {
        let problem = self.problem;
        problem.process.advance(date, &mut states[..problem.process.width()], &self.transition);
        problem.apply_events(date + 1, states)
    }

    /// Sets the design and the shocks of the step that took one block of states to another.
    pub fn retrace(&mut self, date: usize, ends: [&[Column]; 2]) {
        self.regressors(date, ends[0]);
        self.problem.process.retrace(date, ends, &mut self.transition);
        self.martingale_terms(date);
    }
}
