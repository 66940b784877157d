//! The dates on which the bounds are sampled, which may be many more than those that the rule was fitted on.
//!
//! A regression on every short step is slow, and its errors add up. So a rule and its martingale are fitted on a few
//! dozen dates, and serve the dates between them, since the coordinates are measured against the remaining life.
//!
//! For American exercise there are further *tiers* of dates, each with a quarter of the step of the one before. A path
//! takes a step on a finer tier only while it is near the exercise boundary, so its cost grows with the logarithm of
//! the dates. Both bounds hold for any such choice of dates, provided that each pays the allowance of its own step.

use std::ops::Range;
use std::sync::Arc;

use super::Policy;
use crate::contract::Trade;
use crate::math::{Purpose, Streams};
use crate::paths::{Problem, Stepper};
use crate::simd::*;
use crate::timeline::Timeline;
use crate::watch::Clock;
use crate::{SAME_TIME, Stopped};

/// Blocks of paths that measure how fast the boundary's index moves.
const SPEED_BLOCKS: usize = 16;
/// That speed is pooled over this share of the remaining life.
const SPEED_MEMORY: f64 = 0.15;

/// A policy on the dates of its bounds.
pub struct Sampler {
    pub policy: Arc<Policy>,
    /// From the coarsest, which every path visits.
    pub tiers: Vec<Tier>,
}

pub struct Tier {
    pub problem: Problem,
    /// By date before the maturity.
    pub(super) dates: Vec<TierDate>,
}

/// How the fit serves one date of a tier.
#[derive(Clone)]
pub(super) struct TierDate {
    /// The fitted step that it lies in, and the fitted date whose rule decides.
    pub step: usize,
    pub rule: Option<usize>,
    /// The length of the coming step, and of the finest tier's, as shares of the fitted step's.
    pub share: f32,
    pub finest_share: f32,
    /// The standard deviation of the index over a fitted step, near the boundary.
    pub speed: f32,
    /// The steps of the next tier that make up this one. None where there is no such tier, or no time to divide.
    pub substeps: Range<usize>,
}

impl Sampler {
    /// Each timeline after the first divides the steps of the one before.
    pub fn new(policy: Arc<Policy>, timelines: Vec<Timeline>, clock: Clock) -> Result<Self, Stopped> {
        let (fitted, last) = (&policy.problem.timeline, policy.problem.steps());
        let is_refined = timelines[timelines.len() - 1].longest_wait() < fitted.longest_wait();
        // Ties are found from the assets' own distances, with no use for the index's speed.
        let speeds = if is_refined && !policy.problem.is_exercised_on_ties {
            index_speeds(&policy, clock)?
        } else {
            vec![0.0; last]
        };
        let mut tiers: Vec<Tier> = vec![];
        for timeline in timelines.into_iter().rev() {
            clock.check()?;
            let mut first = 0;
            let date_of = |date: usize| {
                let (time, is_drop) = (timeline.times[date], timeline.is_drop(date));
                let step = fitted.date_at(time, is_drop).min(last - 1);
                // Between fitted dates the later rule decides, unless values jump there.
                let is_between = time > fitted.times[step] && step + 1 < last && !fitted.is_drop(step + 1);
                let rule = Some(step + usize::from(is_between))
                    .filter(|&rule| timeline.exercisable[date] && fitted.exercisable[rule]);
                let share = if is_drop || !is_refined {
                    1.0
                } else {
                    (timeline.length(date) / fitted.length(step)) as f32
                };
                let finer = tiers.last().filter(|_| !is_drop);
                let (substeps, finest_share) = finer.map_or((0..0, share), |finer| {
                    (first..first + Timeline::SUBSTEPS, finer.dates[first].finest_share)
                });
                first += substeps.len().max(1);
                TierDate { step, rule, share, finest_share, speed: speeds[rule.unwrap_or(step)], substeps }
            };
            let dates = (0..timeline.steps()).map(date_of).collect();
            tiers.push(Tier { dates, problem: policy.problem.on_finer(timeline) });
        }
        tiers.reverse();
        Ok(Self { policy, tiers })
    }

    /// The problem that every path follows.
    pub fn base(&self) -> &Problem {
        &self.tiers[0].problem
    }

    /// The same rule for a slightly different trade, on a timeline that has the base's number of dates.
    pub fn moved(&self, trade: &Trade, timeline: Timeline) -> Self {
        let tier = Tier { problem: self.base().moved(trade, timeline), dates: self.tiers[0].dates.clone() };
        Self { policy: self.policy.clone(), tiers: vec![tier] }
    }

    /// The share of the fitted dates' allowance that is left on the finest tier.
    pub fn allowance_share(&self) -> f64 {
        self.wait_share().powf(self.policy.problem.trade.allowance_order())
    }

    /// The longest wait for an exercise date on the finest tier, as a share of that on the fitted dates.
    pub fn wait_share(&self) -> f64 {
        let fitted = self.policy.problem.timeline.longest_wait();
        if fitted > 0.0 {
            self.tiers[self.tiers.len() - 1].problem.timeline.longest_wait() / fitted
        } else {
            1.0
        }
    }
}

/// By fitted date: the root mean square of the index's change over a step, among the paths near its zero.
fn index_speeds(Policy { problem, fit }: &Policy, clock: Clock) -> Result<Vec<f32>, Stopped> {
    let (mut stepper, mut scratch) = (Stepper::new(problem), vec![]);
    let (mut normals, timeline) = (Streams::new(0, Purpose::Pilot).normals(0), &problem.timeline);
    // By date: the index there, and its change, on each path on which exercise is in question.
    let mut moves: Vec<Vec<(f32, f32)>> = vec![vec![]; problem.steps()];
    for _ in 0..SPEED_BLOCKS {
        let (mut states, mut before) = (problem.states_today(), None::<(Column, u64)>);
        for date in 0..problem.steps() {
            stepper.regressors(date, &states);
            if let Some((index, undecided)) = before {
                let after = fit.control.index(date - 1, &stepper.design, &mut scratch);
                moves[date - 1]
                    .extend(paths_in(undecided).map(|path| (index[path], after[path] - index[path])));
            }
            before = (timeline.exercisable[date] && !timeline.is_drop(date)).then(|| {
                (fit.control.index(date, &stepper.design, &mut scratch), problem.undecided(&stepper.design))
            });
            problem.walk(date, &mut normals, &mut states, &mut stepper.transition);
        }
        clock.check()?;
    }
    let (mut speeds, mut sum, mut weights) = (vec![0.0; problem.steps()], 0.0, 0.0);
    let mut speed = 1.0f32;
    for date in (0..problem.steps()).rev() {
        let fade = (-timeline.length(date) / timeline.remaining(date).max(SAME_TIME) / SPEED_MEMORY)
            .exp()
            .max(0.3) as f32;
        (sum, weights) = (sum * fade, weights * fade);
        for &(index, change) in &moves[date] {
            let weight = (1.0 + (index / speed).powi(2)).powi(-2);
            (sum, weights) = (sum + weight * change.abs(), weights + weight);
        }
        // The mean size of a normal number is √(2/π) of its deviation.
        speed = if sum > 0.0 { 1.25 * sum / weights } else { speed };
        speeds[date] = speed;
    }
    // The last step has no move to measure.
    if let [.., before, last] = &mut speeds[..] {
        *last = *before;
    }
    Ok(speeds)
}
