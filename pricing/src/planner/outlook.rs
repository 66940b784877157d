//! What it takes to finish with a given rule, and what is expected of another.
//!
//! With `a` and `b` the standard errors of the lower bound and of the gap, the width is
//! `gap + z·a + z·√(a² + b²)`. Each error costs in proportion to one over its square.
//!
//! The powers by which one effort predicts another are typical ones. `benches/run unseen` measures how well the
//! forecasts that rest on them come out.

use super::{Costs, Effort, Planner, Steps};
use crate::bounds::{OUTER_BLOCK, Policy, TEST_BLOCK};
use crate::regression::Target;
use crate::{MAX_DATES, MAX_EXERCISE_STEPS};

/// The noise of a test path falls as these powers of the training paths, and of the steps up to `HEDGED_STEPS`. With
/// more steps the basis limits the hedge.
const NOISE_BY_PATHS: f64 = -0.12;
const NOISE_BY_STEPS: f64 = -0.36;
const HEDGED_STEPS: usize = 50;
/// A rule's loss is of second order in its errors, but part of it is the basis's.
pub const GAP_BY_PATHS: f64 = -0.5;
/// Where the dates are refined, part of it comes from correcting the boundary for them.
const GAP_BY_WAIT: f64 = 0.25;
/// So finer dates are worth trying even where that gap seems to leave less than this share of the width.
const LEAST_ROOM: f64 = 0.2;
/// The shares of what the rule's gap leaves of the width that the allowance for exercise between dates may take; and
/// the slack for the bias of stepping, alone and beside that allowance.
const ALLOWANCE_SHARE: f64 = 0.62;
const STEPPING_SHARES: [f64; 2] = [0.3, 0.15];

/// The share of the width that the inner paths' noise may take, and the most of them that it is worth.
const INNER_SHARE: f64 = 0.08;
pub const MOST_INNER_PATHS: usize = 8_192;

/// The first rule has at most this many exercise steps. What the dual costs on more is known only once it has run.
const MOST_FIRST_STEPS: usize = 1_600;

/// The paths of both bounds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sizes {
    pub test_paths: usize,
    pub outer_paths: usize,
}

impl Sizes {
    pub const LEAST: Self = Self { test_paths: TEST_BLOCK, outer_paths: 2 * OUTER_BLOCK };
}

/// What samples have shown of a rule, or what is expected of it. Money is in the trade's unit.
#[derive(Clone, Copy, Debug)]
pub struct Outlook {
    pub level: u32,
    pub effort: Effort,
    pub costs: Costs,
    pub inner_paths: usize,
    pub sampled: Sizes,
    /// A dual that starts again takes as many as the last did. A smaller one would be kept for missing the rare large gaps.
    pub least_outer_paths: usize,
    pub value: f64,
    /// The parts of the width that more paths do not shrink. The first three make the mean duality gap.
    pub rule_gap: f64,
    pub inner_gap: f64,
    pub allowance: f64,
    pub stepping_slack: f64,
    /// The power of the training paths by which `rule_gap` falls.
    pub gap_by_paths: f64,
    /// Standard deviations of one test path and of one outer path.
    pub noise: f64,
    pub gap_noise: f64,
    /// The share of a test path's variance that comes from overfitting, and falls in proportion to the training paths.
    pub overfitted: f64,
    /// Path steps that one of each takes.
    pub test_steps: f64,
    pub outer_steps: f64,
}

impl Outlook {
    /// What is expected of another effort, before any of its paths.
    pub fn at(&self, planner: &Planner, level: u32, effort: Effort, costs: Costs, width: f64) -> Self {
        let (richer, hedged) =
            (effort.size() / self.effort.size(), |costs: Costs| costs.steps.min(HEDGED_STEPS) as f64);
        let kept = 1.0 - self.overfitted + self.overfitted / richer;
        let noise = self.noise
            * kept.sqrt()
            * richer.powf(NOISE_BY_PATHS)
            * (hedged(costs) / hedged(self.costs)).powf(NOISE_BY_STEPS);
        // What the inner paths' noise would add to the gap if there were one of them.
        let of_one =
            self.inner_gap * self.inner_paths as f64 * (noise / self.noise.max(f64::MIN_POSITIVE)).powi(2);
        let needed = ((of_one / (INNER_SHARE * width)) as usize).min(MOST_INNER_PATHS).next_multiple_of(32);
        let inner_paths =
            planner.settings.inner_paths.unwrap_or(Self::inner_paths(noise, width, costs).max(needed));
        let shorter_waits = if self.costs.wait > 0.0 { costs.wait / self.costs.wait } else { 0.0 };
        let of_dates = if self.costs.tiers > 1 { shorter_waits.powf(GAP_BY_WAIT) } else { 1.0 };
        Self {
            level,
            effort,
            costs,
            inner_paths,
            sampled: Sizes::default(),
            least_outer_paths: Sizes::LEAST.outer_paths,
            rule_gap: self.rule_gap * richer.powf(self.gap_by_paths) * of_dates,
            inner_gap: of_one / inner_paths as f64,
            allowance: self.allowance * shorter_waits.powf(planner.trade.allowance_order()),
            stepping_slack: self.stepping_slack * self.costs.fineness / costs.fineness,
            noise,
            overfitted: self.overfitted / richer / kept,
            gap_noise: self.gap_noise * richer.powf(self.gap_by_paths / 2.0),
            test_steps: self.test_steps * costs.steps as f64 / self.costs.steps as f64,
            outer_steps: self.outer_steps * costs.outer_steps(inner_paths)
                / self.costs.outer_steps(self.inner_paths),
            ..*self
        }
    }

    /// With the same rule and test paths, and a new dual of more inner paths.
    pub fn with_inner_paths(&self, inner_paths: usize) -> Self {
        Self {
            inner_paths,
            inner_gap: self.inner_gap * self.inner_paths as f64 / inner_paths as f64,
            outer_steps: self.outer_steps * self.costs.outer_steps(inner_paths)
                / self.costs.outer_steps(self.inner_paths),
            sampled: Sizes { outer_paths: 0, ..self.sampled },
            least_outer_paths: self.least_outer_paths.max(self.sampled.outer_paths),
            ..*self
        }
    }

    /// The mean duality gap, and the slack for the bias of stepping.
    fn floor(&self) -> f64 {
        self.rule_gap + self.inner_gap + self.allowance + self.stepping_slack
    }

    /// The steps at which the allowance and the bias of stepping take their shares of the width, unless the rule's own
    /// gap fills it. A `fitted` rule keeps its steps where they nearly do.
    pub fn steps_for(&self, planner: &Planner, level: u32, width: f64, fitted: bool) -> Option<Steps> {
        let richer = planner.schedule().effort(level, Steps::FEWEST).size() / self.effort.size();
        let room = (width * (1.0 - INNER_SHARE) - self.rule_gap * richer.powf(self.gap_by_paths))
            .max(if self.allowance > 0.0 { LEAST_ROOM * width } else { 0.0 });
        let scaled = |steps: f64, factor: f64| {
            let wanted = if fitted && factor < 1.25 { steps } else { steps * factor };
            (wanted.ceil() as usize).max(Steps::FEWEST.time)
        };
        let own = |chosen: Option<usize>| chosen.map_or(self.costs.fineness, |steps| steps as f64);
        let time = self.stepping_slack / (STEPPING_SHARES[usize::from(self.allowance > 0.0)] * room);
        let exercise =
            (self.allowance / (ALLOWANCE_SHARE * room)).powf(1.0 / planner.trade.allowance_order());
        (room > 0.0).then(|| Steps {
            exercise: Steps::worthwhile(planner.trade, scaled(own(self.effort.exercise_steps), exercise))
                .min(if fitted { MAX_EXERCISE_STEPS } else { MOST_FIRST_STEPS }),
            time: if time < 1.25 {
                scaled(own(self.effort.time_steps), 1.0)
            } else {
                scaled(self.costs.fineness, time)
            }
            .min(MAX_DATES),
        })
    }

    /// Given the noise on fresh paths. The training paths show somewhat less than the best hedge would leave.
    pub fn overfitted(policy: &Policy, noise: f64) -> f64 {
        let sweep = policy.fit.estimator.sweep(policy.fit.training_paths, false);
        let in_sample = 1.15 * policy.fit.control.summary.noise / noise.max(f64::MIN_POSITIVE);
        if sweep.paths == policy.fit.training_paths && sweep.target == Target::Cash {
            (1.0 - in_sample * in_sample).clamp(0.0, 0.9)
        } else {
            0.0
        }
    }

    /// More effort is taken to be better unless the samples show otherwise, since one rare path can rule a small sample.
    pub fn is_clearly_worse_than(&self, other: &Self) -> bool {
        let [(gap, error), (other_gap, other_error)] = [self, other].map(|outlook| {
            (outlook.floor(), outlook.gap_noise / (outlook.sampled.outer_paths.max(1) as f64).sqrt())
        });
        gap > other_gap + 2.0 * error.hypot(other_error)
            || self.noise > 1.5 * other.noise && gap > 0.8 * other_gap
    }

    /// The most inner paths from a date with which to start. Their noise adds about `noise² / paths` to the gap.
    /// Where many dates are close to the boundary, it adds in proportion to the root of that, and more with each fine tier.
    pub fn inner_paths(noise: f64, width: f64, costs: Costs) -> usize {
        let of_tiers = costs.tiers.saturating_sub(3) as f64 * 1.5 + 1.0;
        let for_dense = if costs.wait > 0.0 {
            (of_tiers * (0.9 * noise / width).powi(2)).clamp(128.0, 2048.0)
        } else {
            0.0
        };
        let for_tails = if costs.has_heavy_tails { 8.0 } else { 1.0 };
        ((for_tails * (2.0 * noise / width).clamp(32.0, 512.0)).max(for_dense) as usize).next_multiple_of(32)
    }

    /// Nominal seconds to grow the samples to these sizes.
    pub fn seconds(&self, sizes: Sizes) -> f64 {
        let test = sizes.test_paths.saturating_sub(self.sampled.test_paths) as f64 * self.test_steps;
        let outer = sizes.outer_paths.saturating_sub(self.sampled.outer_paths) as f64 * self.outer_steps;
        (test + outer) * self.costs.path_step
    }

    /// The cheapest sizes that reach the width, if any do. Short of the goal, errors of a sixth of the width will do:
    /// more paths would hardly narrow the interval.
    pub fn sizes(&self, planner: &Planner, width: f64, is_goal: bool) -> Option<Sizes> {
        let limits = &planner.limits;
        let slack = limits.rounding(self.value) + limits.unseen_tail(self.sampled.test_paths.max(1 << 20));
        let room = width - (self.floor() + 2.0 * slack);
        if room < width * if is_goal { 0.03 } else { 0.16 } {
            return None;
        }
        let room = room / planner.goal.z;
        let test = Spread { deviation: self.noise, rare: limits.rare_payoff };
        // A few hundred outer paths often miss the large gaps, which come with the inner paths' noise.
        let outer =
            Spread { deviation: self.gap_noise.max(0.012 * self.noise), rare: limits.rare_gap(self.noise) };
        let candidates =
            [0.1, 0.15, 0.2, 0.27, 0.35, 0.45, 0.55, 0.65, 0.75, 0.85, 0.93].map(|share: f64| {
                let wanted =
                    outer.paths(share * room, OUTER_BLOCK).min(100_000_000).max(self.least_outer_paths);
                let outer_paths = planner
                    .fixed_or(Sizes { test_paths: 0, outer_paths: wanted.max(self.sampled.outer_paths) })
                    .outer_paths;
                let b = if planner.has_dual() { outer.error(outer_paths) } else { 0.0 };
                let a = (room * room - b * b) / (2.0 * room);
                let wanted =
                    test.paths(a, TEST_BLOCK).max(Sizes::LEAST.test_paths).max(self.sampled.test_paths);
                let sizes = planner.fixed_or(Sizes { test_paths: wanted, outer_paths });
                (test.error(sizes.test_paths) <= a).then_some(sizes)
            });
        candidates.into_iter().flatten().min_by(|a, b| self.seconds(*a).total_cmp(&self.seconds(*b)))
    }
}

/// A sample whose squared error is `deviation²/n + rare²/n²`.
struct Spread {
    deviation: f64,
    rare: f64,
}

impl Spread {
    fn error(&self, paths: usize) -> f64 {
        (self.deviation / (paths as f64).sqrt()).hypot(self.rare / paths as f64)
    }

    /// The whole blocks of paths that give this error.
    fn paths(&self, error: f64, block: usize) -> usize {
        let half = (self.deviation / error).powi(2) / 2.0;
        ((half + half.hypot(self.rare / error)).min(9e9) as usize + 1).next_multiple_of(block)
    }
}
