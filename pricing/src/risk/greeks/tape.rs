//! The forward pass: a block of paths follows the rule, and leaves a record for the passes that differentiate it.

use super::law::{Law, Probe};
use super::{Plan, Sums};
use crate::Stopped;
use crate::bounds::Follower;
use crate::contract::Shape;
use crate::simd::*;
use crate::watch::Clock;

/// One step of a block. Lists are by asset, and then by further factor.
#[derive(Default)]
pub struct Step {
    /// One on the paths that have not stopped at its start.
    pub live: Column,
    /// Standard normal, with the market's correlations.
    pub draws: Vec<Column>,
    /// At its start. Like the laws, they are not kept for a Gaussian step.
    pub states: Vec<Column>,
    pub laws: Vec<Law>,
    /// Where the payoff jumps: the parts of the martingale's increment that are odd and even in the assets' draws.
    pub hedge: [Column; 2],
    /// Where steps are not exact: the derivatives of the value by each asset's centre and deviation.
    pub adjoints: Vec<[Column; 2]>,
}

/// The record of a block of paths.
pub struct Tape<'a> {
    plan: &'a Plan<'a>,
    follower: Follower<'a>,
    pub probe: Probe,
    /// The first `length` are this block's.
    pub steps: Vec<Step>,
    pub length: usize,
    /// Where the plan spreads the starts: the draws that did so.
    pub start_draws: Vec<Column>,
    /// By asset, where each path stops: its discounted log price. And what stopping pays.
    log_prices: Vec<Column>,
    payoff: Column,
    /// Where the payoff jumps: all the discounted cash, less the martingale.
    pub hedged: Column,
}

impl<'a> Tape<'a> {
    pub fn new(plan: &'a Plan<'a>) -> Self {
        let (problem, zeros) = (plan.problem, vec![Column::ZERO; plan.problem.assets()]);
        Self {
            plan,
            follower: Follower::on_tier(plan.sampler, 0),
            probe: Probe::new(&problem.process),
            steps: (0..problem.steps()).map(|_| Step::default()).collect(),
            length: 0,
            start_draws: zeros.clone(),
            log_prices: zeros,
            payoff: Column::ZERO,
            hedged: Column::ZERO,
        }
    }

    /// Runs fresh paths until all have stopped and the plan's window has passed.
    pub fn record(&mut self, normals: &mut Normals, sums: &mut Sums, clock: Clock) -> Result<(), Stopped> {
        let (plan, problem) = (self.plan, self.plan.problem);
        let (mut states, width) = (problem.states_today(), problem.process.width());
        if let Some(spread) = plan.spread {
            normals.fill(&mut self.start_draws);
            states.iter_mut().zip(&self.start_draws).for_each(|(state, draw)| *state = *draw * spread);
        }
        let (mut live, mut quiet) = (u64::MAX, u64::MAX);
        self.hedged = Column::ZERO;
        for date in 0..=problem.steps() {
            if date % 16 == 0 {
                clock.check()?;
            }
            let stops = self.stop(date, &states, live, sums);
            live &= !stops;
            self.length = date;
            sums.quiet[date] += f64::from((quiet & live).count_ones());
            if date == problem.steps() || live == 0 && date >= plan.window {
                break;
            }
            let step = &mut self.steps[date];
            step.live = Column::indicator(live);
            step.draws.resize(width, Column::ZERO);
            problem.process.draw_standard(normals, &mut step.draws);
            if !problem.process.is_gaussian(date) {
                states[..width].clone_into(&mut step.states);
                self.probe.laws(&problem.process, date, &step.states, &step.draws, &mut step.laws);
                let squares =
                    step.laws.iter().map(|law| ((law.jacobian - 1.0) * (law.jacobian - 1.0)).total());
                sums.tangent_variance[date] += squares.fold(0.0, f64::max);
            }
            self.draw_and_hedge(date, &states);
            let own_before = states[width..].to_vec();
            if let Some(cash) = self.follower.stepper.advance(date, &mut states) {
                self.earn(date + 1, cash * self.steps[date].live, sums);
                let changes = own_before.iter().zip(&states[width..]).map(|(before, after)| *after - *before);
                quiet &=
                    changes.chain([cash]).fold(u64::MAX, |quiet, x| quiet & !(x * x).above(&Column::ZERO));
            }
        }
        Ok(())
    }

    /// Returns the live paths that stop at this date, and prepares the step from it.
    fn stop(&mut self, date: usize, states: &[Column], live: u64, sums: &mut Sums) -> u64 {
        let problem = self.plan.problem;
        if !self.plan.jumps && date < problem.steps() && !problem.timeline.exercisable[date] {
            problem.process.prepare(date, states, &mut self.follower.stepper.transition);
            return 0;
        }
        let stops = self.follower.stops(date, states, live);
        let payoff = self.follower.stepper.design.payoff;
        if stops != 0 {
            let stopping = Column::indicator(stops);
            let on_stopping = |new: Column, old: Column| {
                Column::from_fn(|path| if stopping[path] > 0.0 { new[path] } else { old[path] })
            };
            self.earn(date, on_stopping(payoff, Column::ZERO), sums);
            self.payoff = on_stopping(payoff, self.payoff);
            if let Some(sum) = sums.allowance.get_mut(date).filter(|_| self.plan.directions.is_empty()) {
                *sum += on_stopping(problem.allowance(date, states, &[]), Column::ZERO).total();
            }
            for ((log_price, state), mean) in
                self.log_prices.iter_mut().zip(states).zip(problem.process.means(date))
            {
                *log_price = on_stopping(*state + *mean, *log_price);
            }
        }
        stops
    }

    fn earn(&mut self, date: usize, cash: Column, sums: &mut Sums) {
        sums.cash[date] += cash.total();
        self.hedged += cash;
    }

    /// Leaves the step's noise in the transition.
    fn draw_and_hedge(&mut self, date: usize, states: &[Column]) {
        let (problem, step, follower) = (self.plan.problem, &mut self.steps[date], &mut self.follower);
        let shape = |follower: &mut Follower, is_mirrored: bool| {
            let transition = &mut follower.stepper.transition;
            transition.noise.copy_from_slice(&step.draws);
            for noise in transition.noise[..problem.assets()].iter_mut().filter(|_| is_mirrored) {
                *noise = *noise * -1.0;
            }
            problem.process.shape_noise(date, states, transition);
        };
        if !self.plan.jumps {
            return shape(follower, false);
        }
        let [mirrored, own] = [true, false].map(|is_mirrored| {
            shape(follower, is_mirrored);
            follower.hedge(date) * step.live
        });
        step.hedge = [(own - mirrored) * 0.5, (own + mirrored) * 0.5];
        self.hedged = self.hedged - own;
    }

    /// The derivative of a call's or put's payoff by each log price, where the path stops. Tied leaders share it.
    pub fn payoff_gradient(&self) -> Vec<Column> {
        let payoff = self.plan.problem.trade.contract.payoff();
        let mut gradient = self.log_prices.clone();
        vectorized!(simd => for price in &mut gradient {
            (0..PARTS).for_each(|part| price.store(part, exp(price.load(simd, part))));
        });
        let mut share = Column::indicator(self.payoff.above(&Column::ZERO));
        if let Shape::Extremum { orientation } = payoff.shape() {
            let heights = || self.log_prices.iter().map(|log_price| *log_price * orientation as f32);
            let higher = |a: Column, b: Column| {
                Column::from_fn(|path| if a[path] > b[path] { a[path] } else { b[path] })
            };
            let (best, mut leaders) = (heights().fold(Column::splat(f32::MIN), higher), Column::ZERO);
            for (price, height) in gradient.iter_mut().zip(heights()) {
                let leads = Column::from_fn(|path| if height[path] == best[path] { 1.0 } else { 0.0 });
                (*price, leaders) = (*price * leads, leaders + leads);
            }
            share = share / leaders;
        }
        for (asset, price) in gradient.iter_mut().enumerate() {
            *price = *price * share * payoff.side(asset) as f32;
        }
        gradient
    }
}
