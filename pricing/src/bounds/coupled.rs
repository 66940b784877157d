//! Follows blocks of paths on common random numbers, so that the differences between them are nearly free of
//! noise. Unlike those of a pool, these paths keep their lanes when others stop.

use std::f32::consts::FRAC_1_SQRT_2;

use super::{Follower, Sampler};
use crate::Stopped;
use crate::model::{Process, Transition};
use crate::simd::*;
use crate::watch::Clock;

/// One block of paths under a rule.
pub struct CoupledPaths<'a> {
    follower: Follower<'a>,
    start: Vec<f32>,
    /// A process that takes each step in two halves, in place of the problem's.
    halved: Option<(&'a Process, Transition)>,
    states: Vec<Column>,
    live: u64,
    /// Each path's discounted cash less the martingale.
    pub earned: Column,
}

impl<'a> CoupledPaths<'a> {
    /// From today's state, on the dates that every path of the bounds visits.
    pub fn on_base(sampler: &'a Sampler) -> Self {
        let follower = Follower::on_tier(sampler, 0);
        let start = follower.stepper.problem.origin.clone();
        Self { follower, start, halved: None, states: vec![], live: 0, earned: Column::ZERO }
    }

    pub fn in_half_steps(self, halved: &'a Process) -> Self {
        Self { halved: Some((halved, halved.transition())), ..self }
    }

    /// Runs fresh paths in each block until all have stopped, and returns the path steps that it took. The
    /// problems must have the same dates and correlations.
    pub fn run_together(blocks: &mut [Self], normals: &mut Normals, clock: Clock) -> Result<u64, Stopped> {
        let (problem, halved) =
            (blocks[0].follower.stepper.problem, blocks.iter().any(|block| block.halved.is_some()));
        let [mut whole, mut first, mut second] =
            [(); 3].map(|()| vec![Column::ZERO; problem.process.width()]);
        let (mut half_step, mut work) = (0, 0);
        for block in blocks.iter_mut() {
            block.states = block.start.iter().copied().map(Column::splat).collect();
            (block.live, block.earned) = (u64::MAX, Column::ZERO);
        }
        for date in 0..problem.steps() {
            if date % 16 == 0 {
                clock.check()?;
            }
            if halved {
                problem.process.draw_standard(normals, &mut first);
                problem.process.draw_standard(normals, &mut second);
                for ((whole, first), second) in whole.iter_mut().zip(&first).zip(&second) {
                    *whole = Column::from_fn(|path| (first[path] + second[path]) * FRAC_1_SQRT_2);
                }
            } else {
                problem.process.draw_standard(normals, &mut whole);
            }
            let halves = &[&first[..], &second[..]][..if problem.timeline.is_drop(date) { 1 } else { 2 }];
            for block in blocks.iter_mut().filter(|block| block.live != 0) {
                block.stop(date);
                block.advance(date, &whole, half_step, halves);
                work += BLOCK as u64;
            }
            half_step += halves.len();
            if blocks.iter().all(|block| block.live == 0) {
                break;
            }
        }
        blocks.iter_mut().for_each(|block| block.stop(problem.steps()));
        Ok(work)
    }

    fn stop(&mut self, date: usize) {
        let stops = self.follower.stops(date, &self.states, self.live);
        paths_in(stops).for_each(|path| self.earned[path] += self.follower.stepper.design.payoff[path]);
        self.live &= !stops;
    }

    /// Adds `weight` times an amount to what the live paths have earned.
    fn earn(&mut self, weight: f32, amount: Column) {
        let live = Column::indicator(self.live);
        self.earned = Column::from_fn(|path| self.earned[path] + weight * live[path] * amount[path]);
    }

    fn hedge(&mut self, date: usize, weight: f32) {
        let increment = self.follower.hedge(date);
        self.earn(-weight, increment);
    }

    /// In half steps too, the hedge takes the noise of the whole step, whose shocks have mean zero.
    fn advance(&mut self, date: usize, draws: &[Column], half_step: usize, halves: &[&[Column]]) {
        let stepper = &mut self.follower.stepper;
        stepper.transition.noise.copy_from_slice(draws);
        stepper.problem.process.shape_noise(date, &self.states, &mut stepper.transition);
        self.hedge(date, 1.0);
        let cash = match self.halved.is_some() {
            true => self.advance_in_halves(date, half_step, halves),
            false => self.follower.stepper.advance(date, &mut self.states),
        };
        cash.into_iter().for_each(|cash| self.earn(1.0, cash));
    }

    fn advance_in_halves(&mut self, date: usize, half_step: usize, halves: &[&[Column]]) -> Option<Column> {
        let (process, transition) = self.halved.as_mut()?;
        let states = &mut self.states[..process.width()];
        for (step, draws) in (half_step..).zip(halves) {
            process.prepare(step, states, transition);
            transition.noise.copy_from_slice(draws);
            process.shape_noise(step, states, transition);
            process.advance(step, states, transition);
            for (unhedged, noise) in self.follower.stepper.transition.noise.iter_mut().zip(&transition.noise)
            {
                *unhedged = Column::from_fn(|path| unhedged[path] - noise[path]);
            }
        }
        // The two noises differ by an amount of mean zero, which the martingale's slope at no noise hedges too.
        const SMALL: f32 = 1.0 / 16.0;
        for (factor, weight) in [(-SMALL, 0.5 / SMALL), (-1.0, -0.5 / SMALL)] {
            for noise in &mut self.follower.stepper.transition.noise {
                *noise = Column::from_fn(|path| factor * noise[path]);
            }
            self.hedge(date, weight);
        }
        self.follower.stepper.problem.apply_events(date + 1, &mut self.states)
    }
}
