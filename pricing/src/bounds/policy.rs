//! A fitted rule with its problem, and a block of paths that follows it.

use super::tiers::{Sampler, TierDate};
use crate::methods::{Fit, Query};
use crate::paths::{Problem, Stepper};
use crate::regression::CARRY_LOST;
use crate::simd::*;

/// A step is taken on a finer tier within these many of its deviations outside the boundary, and inside it. A path that
/// jumps to the boundary from further off pays the allowance of the whole step.
const NEAR_OUTSIDE: f32 = 4.0;
const NEAR_INSIDE: f32 = 2.0;
/// Where exercise is on ties, a path may stop within the first number of the finest step's deviations from one, or else
/// beyond the second number of a fitted step's. In between it waits for the tie.
const ON_TIE: f32 = 0.75;
const CLEAR_OF_TIE: f32 = 1.5;
/// There, a step is refined if a move of this many deviations would make stopping best. Steps under the share of a fitted one
/// are refined only near a tie.
const REACH: f32 = 5.0;
const FINE_SHARE: f32 = 0.1;

/// A fitted rule, with the problem that it was fitted to.
pub struct Policy {
    pub problem: Problem,
    pub fit: Fit,
}

/// Decides and hedges for one block of paths at a time.
pub struct Follower<'a> {
    pub stepper: Stepper<'a>,
    /// The problem that the rule knows, and how it serves each date, where that is another than the stepper's.
    fitted: &'a Problem,
    dates: &'a [TierDate],
    fit: &'a Fit,
    scratch: Vec<Column>,
}

impl<'a> Follower<'a> {
    /// On as many dates as the rule was fitted on.
    pub fn new(problem: &'a Problem, fit: &'a Fit) -> Self {
        Self { stepper: Stepper::new(problem), fitted: problem, dates: &[], fit, scratch: vec![] }
    }

    pub fn on_tier(Sampler { policy, tiers }: &'a Sampler, tier: usize) -> Self {
        Self {
            fitted: &policy.problem,
            dates: &tiers[tier].dates,
            ..Self::new(&tiers[tier].problem, &policy.fit)
        }
    }

    fn at(&self, date: usize) -> TierDate {
        let own = TierDate {
            step: date,
            rule: Some(date),
            share: 1.0,
            finest_share: 1.0,
            speed: 0.0,
            substeps: 0..0,
        };
        self.dates.get(date).cloned().unwrap_or(own)
    }

    /// The paths asked that end at this date: by the rule, by the contract's terms, or at the maturity. What that pays
    /// is left in the design.
    pub fn stops(&mut self, date: usize, states: &[Column], asked: u64) -> u64 {
        self.stepper.regressors(date, states);
        let (at, Stepper { problem, design, .. }) = (self.at(date), &mut self.stepper);
        let ended = if date == problem.steps() { asked } else { asked & problem.ended(states) };
        let Some(rule) = at.rule.filter(|_| ended != asked) else { return ended };
        let (mut asked, mut carries, forward) = (asked & !ended, 0.0, design.forward);
        if at.finest_share < 1.0 && problem.is_exercised_on_ties {
            let [on_tie, clear] = [ON_TIE * at.finest_share.sqrt(), CLEAR_OF_TIE]
                .map(|fitted| Column::splat(fitted / at.share.sqrt()));
            asked &= on_tie.above(&design.tie) | design.tie.above(&clear);
        } else if at.finest_share < 1.0 {
            carries = CARRY_LOST * (1.0 - at.finest_share.sqrt());
            design.forward = Column::from_fn(|path| {
                design.payoff[path] + (forward[path] - design.payoff[path]) / at.share
            });
        }
        let stops = self.fit.stops(
            Query { problem: self.fitted, date: rule, states, design, asked, carries },
            &mut self.scratch,
        );
        design.forward = forward;
        ended | stops
    }

    /// Of the states last given: about how many deviations of the coming step they lie outside the exercise region.
    fn distance(&mut self, at: &TierDate, rule: usize) -> Column {
        let index = self.fit.control.index(rule, &self.stepper.design, &mut self.scratch);
        let (per_speed, per_deviation) = (1.0 / at.speed, 1.0 / at.share.sqrt());
        let mut distance = Column::ZERO;
        vectorized!(simd => for part in 0..PARTS {
            // Outside, the value of holding leaves the payoff as a square: the index is `speed · (u + u²)` at `u` deviations.
            let x = index.load(simd, part) * per_speed;
            distance.store(part, x / ((x.max(0.0) + 0.25).sqrt() + 0.5) * per_deviation);
        });
        distance
    }

    /// Those of the states last given that should take the coming step on a finer tier.
    pub fn near_boundary(&mut self, date: usize) -> u64 {
        let (at, problem) = (self.at(date), self.stepper.problem);
        if at.substeps.is_empty() || problem.timeline.waits[date + 1] == 0.0 {
            return 0;
        }
        // Today has no rule of its own, and in the last step the boundary runs to the strike.
        let Some(rule) = at.rule.or(self.at(date + 1).rule).filter(|_| date + 1 < problem.steps()) else {
            return u64::MAX;
        };
        if !problem.is_exercised_on_ties {
            let distance = self.distance(&at, rule);
            return Column::splat(NEAR_OUTSIDE).above(&distance)
                & distance.above(&Column::splat(-NEAR_INSIDE));
        }
        let (design, reach) = (&self.stepper.design, REACH * problem.conditions(date).typical_deviation);
        let continuation = self.fit.control.continuation(self.fitted, rule, design, &mut self.scratch);
        let near_tie =
            if at.share < FINE_SHARE { Column::splat(NEAR_OUTSIDE).above(&design.tie) } else { u64::MAX };
        near_tie
            & Column::from_fn(|path| design.forward[path] + reach * design.scale[path]).above(&continuation)
    }

    /// The martingale's increment at the noise that the transition holds.
    pub fn hedge(&mut self, date: usize) -> Column {
        self.stepper.martingale_terms(date);
        self.fit.control.martingale.increment(self.at(date).step, &self.stepper, &mut self.scratch)
    }

    /// Of the states last given, at an exercise date on which these paths stop: a guess of the value of holding less the
    /// payoff, and the standard deviation of one path's estimate of it. They only steer the dual's inner paths, so a poor guess
    /// costs width and never validity.
    pub fn margins(&mut self, date: usize, stops: u64) -> [Column; 2] {
        let (at, control) = (self.at(date), &self.fit.control);
        let rule = at.rule.unwrap_or(at.step);
        let continuation = control.continuation(self.fitted, rule, &self.stepper.design, &mut self.scratch);
        let is_refined = at.finest_share < 1.0;
        let needs_distance = is_refined && !self.stepper.problem.is_exercised_on_ties;
        let distance = if needs_distance { self.distance(&at, rule) } else { Column::ZERO };
        let (design, problem) = (&self.stepper.design, self.stepper.problem);
        let mut margins = Column::from_fn(|path| continuation[path] - design.payoff[path]);
        let mut spreads = Column::from_fn(|path| control.spread(rule) * design.scale[path]);
        if !is_refined {
            return [margins, spreads];
        }
        let (conditions, finest) = (problem.conditions(date), at.finest_share / at.share);
        for path in 0..BLOCK {
            let (carry, stops) =
                ((design.payoff[path] - design.forward[path]).max(0.0), stops >> path & 1 == 1);
            let (step, tie, distance) =
                (conditions.typical_deviation * design.scale[path], design.tie[path], distance[path]);
            if problem.is_exercised_on_ties {
                // Leaving a tie loses a small share of a step's move, and waiting for one gains a share of the way. A path
                // runs far only if it escapes the tie, with a chance in proportion to its distance.
                const SHARES: [f32; 2] = [0.05, 0.1];
                margins[path] = match stops {
                    true => -carry - if tie < 1.0 { SHARES[0] * step * finest.sqrt() } else { 0.0 },
                    false => margins[path].max(SHARES[1] * step * tie.min(3.0)),
                };
                let escapes = tie.max(finest.sqrt()) / conditions.steps_left.sqrt();
                spreads[path] *= (1.5 * escapes.sqrt()).min(1.0);
            } else if stops {
                // Inside, a step loses its carry. Most paths stop again at once, and so have little noise.
                margins[path] = -carry * (distance * distance / 9.0).max(0.5 * finest).min(1.0);
                spreads[path] *= 2.0 * (finest / conditions.steps_left).powf(0.25).min(0.5)
                    / (1.0 + distance.abs() / finest.sqrt());
            } else {
                // By smooth pasting, it is the carry times the square of the distance.
                margins[path] = margins[path].max(carry * distance.clamp(0.0, 3.0 / at.share.sqrt()).powi(2));
            }
        }
        [margins, spreads]
    }
}
