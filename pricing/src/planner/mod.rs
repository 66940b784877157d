//! Chooses how hard to work: which rule to fit, on how many dates, and how many paths bound it.
//!
//! One [`Planner::plan`] serves the search and its forecast. It starts from a short pilot, and counts work in
//! operations. The clock enters only as a budget, so it changes nothing while the width is well within reach.

mod calibration;
mod effort;
mod operations;
mod outlook;
mod pilot;
mod search;
#[cfg(test)]
mod tests;
mod theory;

use std::sync::Mutex;

pub use calibration::{calibrate, seconds_here};
pub use effort::Effort;
use effort::{EffortSchedule, Steps};
pub use operations::Costs;
use outlook::{MOST_INNER_PATHS, Outlook, Sizes};
pub use pilot::Pilot;
pub use search::Findings;
pub use theory::ProblemSize;

use crate::basis::{Layout, basis_of};
use crate::bounds::Limits;
use crate::contract::Trade;
use crate::math::normal;
use crate::methods::SampledMethod;
use crate::{Refusal, RefusalKind, Request, Settings};

/// The most memory that Snell chooses to use. Settings may ask for more, up to the budget.
const MOST_CHOSEN_BYTES: usize = 512 << 20;
/// Memory that a search may always take, beyond which it gets this many times what is expected of it.
const FREE_BYTES: usize = 24 << 20;
const HEADROOM: usize = 5;
/// Plans aim this far under the width, since the price and the variances are estimates.
const MARGIN: f64 = 0.985;
/// Where the width is out of reach, ever wider ones are tried, each this many times the last.
const WIDENING: f64 = 1.19;
/// Shares of the budget. The first interval comes early, and a new rule is less certain than more paths.
const FIRST_INTERVAL_SHARE: f64 = 0.2;
const REFIT_SHARE: f64 = 0.7;
const SAMPLING_SHARE: f64 = 0.9;

/// The accuracy asked for, in the trade's unit.
#[derive(Clone, Copy, Debug)]
pub struct Goal {
    /// Standard errors to each side.
    pub z: f64,
    asked: Option<f64>,
    share_of_price: f64,
    /// The largest spot that the payoff uses.
    scale: f64,
}

impl Goal {
    fn new(request: &Request, trade: &Trade, method: SampledMethod) -> Self {
        Self {
            z: normal::quantile((1.0 + request.accuracy.confidence) / 2.0),
            asked: request.accuracy.width.map(|width| (width / trade.unit).clamp(1e-100, 1e100)),
            share_of_price: match (trade.contract.exercise().is_american(), method) {
                _ if request.contract.note.is_some() => 0.0005,
                (false, _) => 0.001,
                _ if trade.allowance_order() < 1.0 => 0.05,
                (true, SampledMethod::Ls) => 0.0025,
                (true, _) => 0.005,
            },
            scale: request.scale() / trade.unit,
        }
    }

    /// The width wanted if this is the price.
    pub fn width(&self, price: f64) -> f64 {
        let floor = (0.05 * price.abs()).clamp(1e-6 * self.scale, 5e-5 * self.scale);
        self.asked.unwrap_or(floor.max(self.share_of_price * price.abs()))
    }
}

/// One sampled method on one checked request.
pub struct Planner<'a> {
    pub trade: &'a Trade,
    pub settings: &'a Settings,
    pub method: SampledMethod,
    pub goal: Goal,
    pub limits: Limits,
    /// See [`Trade::least_time_steps`].
    pub least_time_steps: usize,
    seed: u64,
    layout: Layout,
    /// Plans weigh the same efforts again and again, and a timeline may have thousands of dates.
    known_costs: Mutex<Vec<(Effort, Costs)>>,
    memory_budget: usize,
}

/// The cheapest way to the narrowest width that a budget allows.
struct Plan {
    width: f64,
    reaches_goal: bool,
    /// What is expected of the rule to fit next. `None` keeps the current one.
    refit: Option<Outlook>,
    sizes: Sizes,
    /// Where they are not the current rule's, its dual starts anew.
    inner_paths: usize,
    /// Nominal, until the end.
    seconds: f64,
}

/// What a search is expected to take.
#[derive(Clone, Copy, Debug)]
pub struct CostEstimate {
    /// Nominal, on one thread.
    pub seconds: f64,
    pub reaches_width: bool,
    /// Peak memory as expected, and the most that the search may take; both apart from each thread's own.
    pub bytes: usize,
    pub most_bytes: usize,
    pub bytes_per_thread: usize,
}

impl CostEstimate {
    /// Of work whose size is known beforehand.
    pub fn fixed(seconds: f64, bytes: usize) -> Self {
        Self { seconds, reaches_width: true, bytes, most_bytes: bytes, bytes_per_thread: 0 }
    }
}

impl<'a> Planner<'a> {
    pub fn new(request: &'a Request, trade: &'a Trade, method: SampledMethod, memory_budget: usize) -> Self {
        Self {
            trade,
            settings: &request.settings,
            method,
            goal: Goal::new(request, trade, method),
            limits: Limits::of(trade),
            least_time_steps: trade.least_time_steps(),
            seed: request.seed,
            layout: basis_of(trade, &trade.calendar().rough(1)).layout(),
            known_costs: Mutex::default(),
            memory_budget,
        }
    }

    /// Refuses a request whose least work is past the limits.
    pub fn check(&self) -> Result<(), Refusal> {
        self.schedule().check()?;
        let effort = self.schedule().effort(0, Steps::FEWEST);
        let costs = self.costs(&effort);
        let needed = costs.bytes + costs.bytes_per_thread;
        if needed <= self.memory_budget {
            return Ok(());
        }
        let field = match (self.settings.training_paths, self.settings.grid_size) {
            (Some(_), _) => "settings.training_paths",
            (None, Some(_)) => "settings.grid_size",
            (None, None) => "market.assets",
        };
        let message = format!(
            "needs {} MB of memory for {} training paths of {} assets on {} dates, past the budget of {} MB",
            needed.div_ceil(1 << 20),
            effort.training_paths,
            self.trade.market.assets.len(),
            costs.steps,
            self.memory_budget >> 20
        );
        Err(Refusal::new(RefusalKind::PastLimit, field, message))
    }

    pub fn has_dual(&self) -> bool {
        self.settings.upper_bound != Some(false) && self.trade.has_decisions()
    }

    /// Plays the search through on what the pilot predicts, in place of what each rule would show.
    pub fn estimate(&self, pilot: &Pilot, time_limit: f64) -> CostEstimate {
        /// What the search may be given, for each second of the limit. It must not depend on the threads.
        const MOST_SPEED: f64 = 16.0;
        /// The pilot's hedge is poor, so on a plain Bermudan the search typically takes this share of what it predicts.
        const PILOT_SHARE: f64 = 0.55;
        let is_led_by_pilot =
            self.settings.test_paths.is_none() && self.trade.contract.is_vanilla() && !self.trade.is_dense();
        let (mut latest, mut current, mut seconds) = (self.first_outlook(pilot), None, 0.0);
        loop {
            let plan = self.plan(
                current.as_ref(),
                &latest,
                MOST_SPEED * time_limit - seconds,
                self.memory_to_choose(),
            );
            let Some(next) = plan.refit else {
                let bytes = latest.costs.bytes;
                return CostEstimate {
                    seconds: (seconds + plan.seconds) * if is_led_by_pilot { PILOT_SHARE } else { 1.0 },
                    reaches_width: plan.reaches_goal && self.settings.upper_bound != Some(false),
                    bytes,
                    most_bytes: self.memory_to_choose().min(FREE_BYTES.max(HEADROOM * bytes)).max(bytes),
                    bytes_per_thread: latest.costs.bytes_per_thread,
                };
            };
            seconds += next.costs.fit + next.seconds(self.first_sizes());
            latest = Outlook { sampled: self.first_sizes(), ..next };
            current = Some(latest);
        }
    }

    /// For a rule that answers questions: a fair one, on as many of these steps as a quarter of the time allows.
    pub fn rule_effort(&self, time_limit: f64) -> (Effort, Costs) {
        let (mut level, mut steps) = (2, Steps { exercise: 400, time: 100 });
        loop {
            let effort = self.schedule().effort(level, steps);
            let costs =
                Costs::of(self.trade, &self.layout, &effort, &effort.timeline_for_queries(self.trade), &[]);
            if costs.bytes <= self.memory_to_choose() && costs.fit <= time_limit / 4.0
                || (level, steps) == (0, Steps::FEWEST)
            {
                return (effort, costs);
            }
            (level, steps) = if level > 0 { (level - 1, steps) } else { (0, steps.fewer()) };
        }
    }

    /// Either more paths for the `current` rule, or a better rule than the `latest` that was fitted. Before the first
    /// fit, `latest` is the pilot's, and the plan is always to fit.
    fn plan(&self, current: Option<&Outlook>, latest: &Outlook, budget: f64, most_bytes: usize) -> Plan {
        let goal = MARGIN * self.width_to_sample(current.unwrap_or(latest).value);
        let is_fixed = self.settings.test_paths.or(self.settings.outer_paths).is_some();
        let levels = match current {
            // Without the dual nothing shows that a rule is poor.
            None if self.settings.upper_bound == Some(false) => 2..=2,
            None if matches!(self.method, SampledMethod::Ls | SampledMethod::Vf) => 0..=1,
            None => 0..=2,
            Some(_) => latest.level..=(latest.level + 1).min(EffortSchedule::TOP),
        };
        let plan_for = |width: f64| {
            let complete = |outlook: &Outlook, fit: Option<f64>| {
                let sizes = outlook.sizes(self, width, width == goal)?;
                let seconds = fit.unwrap_or(0.0) + outlook.seconds(sizes);
                let share = if fit.is_some() { REFIT_SHARE } else { SAMPLING_SHARE };
                let is_affordable =
                    if is_fixed { fit.unwrap_or(0.0) } else { seconds } <= share * budget.max(0.0);
                is_affordable.then(|| Plan {
                    width,
                    reaches_goal: width == goal,
                    refit: fit.map(|_| *outlook),
                    sizes,
                    inner_paths: outlook.inner_paths,
                    seconds,
                })
            };
            let refits = levels.clone().filter_map(|level| {
                let steps = latest.steps_for(self, level, width, current.is_some())?;
                // Fine dates are not worth listing if their tables alone would take too long.
                if self.settings.exercise_steps.is_none()
                    && self.trade.is_dense()
                    && steps.exercise as f64 * Costs::of_a_date(&self.trade.market) > budget
                {
                    return None;
                }
                let next = self.expect(latest, level, steps, width);
                let is_early =
                    next.costs.fit + next.seconds(self.first_sizes()) <= FIRST_INTERVAL_SHARE * budget;
                let is_allowed = if current.is_some() { next.effort != latest.effort } else { is_early };
                complete(&next, Some(next.costs.fit)).filter(|_| is_allowed && next.costs.bytes <= most_bytes)
            });
            let more_paths = current.and_then(|current| complete(current, None));
            let more_inner_paths = current
                .filter(|current| {
                    !is_fixed && self.settings.inner_paths.is_none() && current.inner_paths < MOST_INNER_PATHS
                })
                .and_then(|current| complete(&current.with_inner_paths(3 * current.inner_paths), None));
            more_paths
                .into_iter()
                .chain(more_inner_paths)
                .chain(refits)
                .min_by(|a, b| a.seconds.total_cmp(&b.seconds))
        };
        // No rule is so poor that it leaves a width beyond this, and none leaves less than rounding does.
        let widest = 10.0 * self.limits.rare_payoff;
        let first_wider = (goal * WIDENING).max(self.limits.rounding(latest.value));
        let wider = std::iter::successors(Some(first_wider), |width| Some(width * WIDENING))
            .take_while(|width| *width < widest);
        [goal].into_iter().chain(wider).find_map(plan_for).unwrap_or_else(|| {
            let refit = current.is_none().then(|| self.expect(latest, 0, Steps::FEWEST, widest));
            let sizes = self.fixed_or(current.map_or(self.first_sizes(), |current| current.sampled));
            let seconds = current.map_or(0.0, |current| current.seconds(sizes));
            let inner_paths = current.unwrap_or(latest).inner_paths;
            Plan { width: widest.max(goal), reaches_goal: false, refit, sizes, inner_paths, seconds }
        })
    }

    /// What a rule of this effort is expected to show, if it is sampled for this width.
    fn expect(&self, known: &Outlook, level: u32, steps: Steps, width: f64) -> Outlook {
        let effort = self.schedule().effort(level, steps);
        known.at(self, level, effort, self.costs(&effort), width)
    }

    /// The width that sampling must reach if holding is worth this. It is vast where the no-arbitrage limits
    /// are narrow enough by themselves.
    fn width_to_sample(&self, continuation: f64) -> f64 {
        let Limits { floor, cap, .. } = self.limits;
        if cap - floor <= self.goal.width(floor) {
            1e100
        } else {
            self.goal.width(continuation.clamp(floor, cap))
        }
    }

    /// The samples that every rule gets at once: the fewest whose variances can be trusted.
    fn first_sizes(&self) -> Sizes {
        let (fixed, least) = (self.fixed_or(Sizes::LEAST), Sizes::LEAST);
        Sizes {
            test_paths: fixed.test_paths.min(least.test_paths),
            outer_paths: fixed.outer_paths.min(least.outer_paths),
        }
    }

    fn fixed_or(&self, sizes: Sizes) -> Sizes {
        Sizes {
            test_paths: self.settings.test_paths.unwrap_or(sizes.test_paths),
            outer_paths: if self.has_dual() {
                self.settings.outer_paths.unwrap_or(sizes.outer_paths)
            } else {
                0
            },
        }
    }

    fn schedule(&self) -> EffortSchedule<'_> {
        EffortSchedule {
            trade: self.trade,
            method: self.method,
            settings: self.settings,
            least_time_steps: self.least_time_steps,
        }
    }

    fn costs(&self, effort: &Effort) -> Costs {
        let mut known = self.known_costs.lock().expect("counting does not panic");
        known.iter().find(|(other, _)| other == effort).map(|(_, costs)| *costs).unwrap_or_else(|| {
            let (fitted, tiers) = effort.timelines(self.trade);
            known.push((*effort, Costs::of(self.trade, &self.layout, effort, &fitted, &tiers)));
            known[known.len() - 1].1
        })
    }

    fn memory_to_choose(&self) -> usize {
        self.memory_budget.min(MOST_CHOSEN_BYTES)
    }
}
