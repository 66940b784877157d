//! The levels of effort that are open to a method, each about four times the work of the one below.

use crate::contract::Trade;
use crate::methods::{Estimator, MOST_POLYNOMIALS, MeshSettings, SampledMethod, polynomial_count};
use crate::regression::Target;
use crate::timeline::Timeline;
use crate::{Basis, Mesh, Refusal, RefusalKind, Rule, SAME_TIME, Settings};

/// Long steps leave the martingale coarse, so few exercise dates get others between them.
const LEAST_STEPS: usize = 5;
/// Between the dates of a Bermudan contract, values are interpolated in time.
const LEAST_STEPS_FOR_QUERIES: usize = 32;

/// A regression leaves out dates on which nothing is decided or paid, down to about this many.
const FITTED_STEPS: usize = 48;
/// Past each of these many exercise steps, an American gets one more tier of dates. The fitted ones are never few, since
/// the rule's boundary is corrected by a share of their step.
const REFINED_FROM: [usize; 5] = [100, 512, 4_096, 16_384, 65_536];

/// Training paths for each cell of a quantization tree.
const PATHS_A_CELL: usize = 24;
/// Most times of cash dividends, each of which is two dates of a path.
const MOST_DIVIDEND_TIMES: usize = 2_000;

/// How finely time is cut, where the settings leave it open.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Steps {
    /// Counts only for dense exercise.
    pub exercise: usize,
    /// Counts only where the model's steps are not exact.
    pub time: usize,
}

impl Steps {
    pub const FEWEST: Self = Self { exercise: 12, time: 12 };

    /// Just past a fine tier's threshold the fitted dates are fewest, which costs the rule more than the shorter waits gain.
    pub fn worthwhile(trade: &Trade, exercise: usize) -> usize {
        let just_past = |from: &&usize| (**from..**from * 3 / 2).contains(&exercise);
        REFINED_FROM[2..]
            .iter()
            .find(just_past)
            .filter(|_| trade.contract.exercise().is_american())
            .map_or(exercise, |&from| from)
    }

    pub fn fewer(self) -> Self {
        Self {
            exercise: (self.exercise * 3 / 4).max(Self::FEWEST.exercise),
            time: (self.time * 3 / 4).max(Self::FEWEST.time),
        }
    }
}

/// Everything that decides a fitted rule, besides the seed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Effort {
    pub estimator: Estimator,
    pub training_paths: usize,
    /// The steps that stand in for dense exercise. Other contracts keep all their dates.
    pub exercise_steps: Option<usize>,
    /// The least number of steps, where they are not exact.
    pub time_steps: Option<usize>,
}

impl Effort {
    /// The timeline that the rule is fitted on, and the tiers that the bounds run on; see [`Sampler`](crate::bounds::Sampler).
    pub fn timelines(&self, trade: &Trade) -> (Timeline, Vec<Timeline>) {
        let (from, steps) =
            (trade.contract.exercise().first(trade.market.maturity), self.exercise_steps.unwrap_or(0));
        let is_refined = trade.contract.exercise().is_american() && !self.is_plain_mesh();
        let refinements = if is_refined { REFINED_FROM.partition_point(|&from| from < steps) } else { 0 };
        let fitted_steps = steps.div_ceil(Timeline::SUBSTEPS.pow(refinements as u32));
        let every_date =
            |timeline: Timeline| if refinements > 0 { timeline.divided(1, from) } else { timeline };
        let base = every_date(
            Self { exercise_steps: self.exercise_steps.map(|_| fitted_steps), ..*self }
                .timeline(trade, LEAST_STEPS),
        );
        let (most, payments) = (fitted_steps.max(FITTED_STEPS), trade.contract.payment_times());
        let needed = |date: usize| {
            let (time, before) = (base.times[date], base.times[date - 1]);
            let next_payment =
                payments.get(payments.partition_point(|payment| *payment <= before + SAME_TIME));
            base.exercisable[date] && (refinements == 0 || time == from)
                || next_payment.is_some_and(|payment| *payment <= time + SAME_TIME)
        };
        let is_thinned = 2 * base.steps() > 3 * most && !self.is_plain_mesh();
        let fitted = if is_thinned { every_date(base.thinned(most, needed).0) } else { base.clone() };
        let finer = |tier: &Timeline| {
            (refinements > 0 && tier.longest_wait() * steps as f64 > 1.001 * (trade.market.maturity - from))
                .then(|| tier.divided(Timeline::SUBSTEPS, from))
        };
        (fitted, std::iter::successors(Some(base), finer).collect())
    }

    /// For a rule that answers at any time.
    pub fn timeline_for_queries(&self, trade: &Trade) -> Timeline {
        self.timeline(trade, LEAST_STEPS_FOR_QUERIES)
    }

    fn is_plain_mesh(&self) -> bool {
        matches!(self.estimator, Estimator::Mesh(MeshSettings { mesh: Mesh::Plain, .. }))
    }

    fn timeline(&self, trade: &Trade, steps: usize) -> Timeline {
        // The published mesh has nodes at the exercise dates only.
        let steps = if trade.contract.is_vanilla() { steps } else { FITTED_STEPS };
        let least_steps = if self.is_plain_mesh() { 1 } else { steps }.max(self.time_steps.unwrap_or(0));
        match self.exercise_steps {
            Some(steps) => trade.calendar().standing_in(steps, least_steps),
            None => trade.calendar().timeline(1, least_steps),
        }
    }

    /// What the rule's errors fall with: its training paths, or as many as its cells are given.
    pub fn size(&self) -> f64 {
        match self.estimator {
            Estimator::Quantization { grid_size } => (PATHS_A_CELL * grid_size) as f64,
            _ => self.training_paths as f64,
        }
    }

    /// The settings that ask for this effort again.
    pub fn settings(&self) -> Settings {
        let common = Settings {
            training_paths: Some(self.training_paths),
            exercise_steps: self.exercise_steps,
            time_steps: self.time_steps,
            ..Settings::default()
        };
        match self.estimator {
            Estimator::Regression { basis, degree, .. } => {
                Settings { basis: Some(basis), degree: Some(degree), ..common }
            }
            Estimator::Mesh(MeshSettings { mesh, rule, neighbours, truncation_radius, density_order }) => {
                Settings {
                    mesh: Some(mesh),
                    rule: Some(rule),
                    neighbours,
                    truncation_radius,
                    density_order,
                    ..common
                }
            }
            Estimator::Quantization { grid_size } => Settings { grid_size: Some(grid_size), ..common },
        }
    }
}

/// The efforts open to one method on one trade. What the user's settings fix is the same on every level.
#[derive(Clone, Copy)]
pub struct EffortSchedule<'a> {
    pub trade: &'a Trade,
    pub method: SampledMethod,
    pub settings: &'a Settings,
    /// See [`Trade::least_time_steps`].
    pub least_time_steps: usize,
}

impl EffortSchedule<'_> {
    pub const TOP: u32 = 5;

    /// Refuses too many dividends, and a plain basis that is too large to solve for.
    pub fn check(&self) -> Result<(), Refusal> {
        let dividends = self.trade.market.dividend_times.len();
        if dividends > MOST_DIVIDEND_TIMES {
            let message = format!(
                "pay cash at {dividends} different times before the maturity, past the limit of {MOST_DIVIDEND_TIMES} for sampling"
            );
            return Err(Refusal::new(RefusalKind::PastLimit, "market.assets", message));
        }
        let Estimator::Regression { basis: Basis::Polynomial, degree, .. } =
            self.effort(0, Steps::FEWEST).estimator
        else {
            return Ok(());
        };
        let count = polynomial_count(self.trade.market.factors(), degree);
        if count <= MOST_POLYNOMIALS as f64 {
            return Ok(());
        }
        let message = format!(
            "gives {count} polynomials of {} assets, past the limit of {MOST_POLYNOMIALS}; basis tailored serves any number of assets",
            self.trade.market.assets.len()
        );
        Err(Refusal::new(RefusalKind::PastLimit, "settings.degree", message))
    }

    pub fn effort(&self, level: u32, steps: Steps) -> Effort {
        let (settings, assets) = (self.settings, self.trade.market.assets.len());
        let time_steps = (!self.trade.market.has_exact_steps())
            .then(|| settings.time_steps.unwrap_or(steps.time.max(self.least_time_steps)));
        // A step that the model needs may as well end on an exercise date.
        let exercise_steps = settings.exercise_steps.unwrap_or(steps.exercise.max(time_steps.unwrap_or(0)));
        let exercise_steps = self.trade.is_dense().then_some(exercise_steps);
        let paths = |bottom: usize, top_level: u32| {
            settings.training_paths.unwrap_or(bottom << (2 * level.min(top_level)))
        };
        let (estimator, training_paths) = match self.method {
            SampledMethod::Ls | SampledMethod::Vf => {
                let target = if self.method == SampledMethod::Vf { Target::Value } else { Target::Cash };
                let basis = settings.resolved_basis();
                let paths = paths(1024, Self::TOP);
                let degree = settings.degree.unwrap_or(match basis {
                    Basis::Tailored => (paths.ilog2() as usize / 2).clamp(5, 9) - 3,
                    Basis::Polynomial if assets == 1 => 4,
                    Basis::Polynomial => 2,
                });
                (Estimator::Regression { target, basis, degree }, paths)
            }
            SampledMethod::Wsm => {
                let (mesh, rule) = (settings.mesh.unwrap_or_default(), settings.rule.unwrap_or_default());
                // The plain mesh, and every query to a kernel rule, take work in proportion to the nodes.
                let paths =
                    if mesh == Mesh::Plain || rule == Rule::Kernel { paths(512, 2) } else { paths(1024, 4) };
                let paths =
                    settings.training_paths.unwrap_or(paths.max(4 * settings.neighbours.unwrap_or(0)));
                let Settings { neighbours, truncation_radius, density_order, .. } = *settings;
                (
                    Estimator::Mesh(MeshSettings {
                        mesh,
                        rule,
                        neighbours,
                        truncation_radius,
                        density_order,
                    }),
                    paths,
                )
            }
            SampledMethod::Qtm if self.trade.market.is_gaussian_line() => {
                // Cells must be narrower than a step, or rounding to them would add variance.
                let dates = exercise_steps.unwrap_or_else(|| {
                    self.trade.contract.exercise().times(self.trade.market.maturity, 1).len()
                });
                let grid_size = settings.grid_size.unwrap_or(((24 + 6 * dates.isqrt()) << level).min(4096));
                (Estimator::Quantization { grid_size }, paths(2048, 1))
            }
            SampledMethod::Qtm => {
                let by_paths = settings
                    .training_paths
                    .map_or(64 << (3 * level.min(4) / 2), |paths| (paths / PATHS_A_CELL).clamp(2, 4096));
                let grid_size = settings.grid_size.unwrap_or(by_paths);
                (
                    Estimator::Quantization { grid_size },
                    settings.training_paths.unwrap_or((PATHS_A_CELL * grid_size).max(2048)),
                )
            }
        };
        Effort { estimator, training_paths, exercise_steps, time_steps }
    }
}
