//! What the finite differences on one factor and on two have in common.

use std::collections::{BTreeMap, BTreeSet};

use crate::contract::Vanilla;
use crate::watch::Clock;
use crate::{Exercise, SAME_TIME, Stopped};

/// Stands for a value of zero, and keeps the tails of a grid from slow subnormal numbers.
pub const NOTHING: f64 = 1e-100;

/// A span of time with no dividend or exercise date inside.
pub struct Span {
    pub start: f64,
    pub end: f64,
    /// Whether the end is an exercise date, or the maturity.
    pub exercise: bool,
    /// Whether exercise is allowed throughout.
    pub american: bool,
    /// The least [`Steps`] that its place among the other spans allows.
    least_steps: f64,
}

/// The steps of a span at a fineness of 1: a whole number, or a power of ½ if several finenesses share one step.
#[derive(Clone, Copy)]
pub struct Steps(f64);

impl Steps {
    pub fn new(count: f64) -> Self {
        Self(count.max(1.0))
    }

    pub fn at(self, fineness: usize) -> usize {
        (self.0 * fineness as f64).ceil() as usize
    }
}

impl Span {
    /// Less than one step, if no more than the `needed` share of one is wanted and the span is one of many short ones.
    ///
    /// Exercise dates `Δ` apart are worth `O(Δ)` less than American exercise, and that loss depends only on the first four
    /// moments of the move between them. One step of second order gets those right, and leaves an error of `O(Δ^1.5)`.
    pub fn shared_step(&self, needed: f64) -> Option<Steps> {
        let share = needed.max(self.least_steps);
        (share <= 0.5 && !self.american).then(|| Steps(share.log2().ceil().exp2()))
    }
}

/// The spans from `start` until the maturity. They end at the dividends, the exercise dates and the `cuts`.
pub fn spans(option: Vanilla, start: f64, mut cuts: Vec<f64>) -> Vec<Span> {
    let maturity = option.market.maturity;
    let (dates, from) = match *option.exercise {
        Exercise::American { from } => (vec![maturity], from),
        _ => (option.exercise_times(1), maturity),
    };
    cuts.extend(option.market.dividend_times.iter().chain(&dates).chain([&from]));
    cuts.retain(|time| *time > start + SAME_TIME);
    cuts.push(start);
    cuts.sort_by(f64::total_cmp);
    cuts.dedup();
    let is_date = |time: f64| dates.binary_search_by(|date| date.total_cmp(&time)).is_ok();
    // Steps matter most soon after the start, and just before the kinks that the maturity and a dividend leave.
    let least_steps = |ends: &[f64]| {
        let dividends = &option.market.dividend_times;
        let kink = dividends.get(dividends.partition_point(|time| *time < ends[1])).unwrap_or(&maturity);
        let length = ends[1] - ends[0];
        (2.0 * (length / (ends[1] - start)).sqrt()).max(8.0 * length / (kink - ends[0]))
    };
    let span = |ends: &[f64]| Span {
        start: ends[0],
        end: ends[1],
        exercise: is_date(ends[1]),
        american: ends[0] + SAME_TIME >= from,
        least_steps: least_steps(ends),
    };
    cuts.windows(2).map(span).collect()
}

/// What to add to the two nodes around a kink of `max(V, payoff)`, where the difference of the two changes by `jump`
/// over the cell and is zero at this `share` of it.
///
/// Nodes weigh a kink as the trapezoidal rule does, which by Euler and Maclaurin misses `½·jump·B₂(share)`. That is put
/// back, as far as the `variance` before the kink, counted in cells, spreads it. An American's payoff would cut off what
/// is taken away, so there `B₂` is raised by its minimum. That leaves an even error, which extrapolation removes.
pub fn missed_kink(jump: f64, share: f64, variance: f64, american: bool) -> f64 {
    let (constant, spread) =
        (if american { 1.0 / 4.0 } else { 1.0 / 6.0 }, (2.0 * variance).min(1e9).powi(2));
    jump / 2.0 * (share * share - share + constant) * spread / (1.0 + spread)
}

/// Looks at the clock. Work that is `needed` for any answer at all goes on past the time limit.
pub fn check(clock: Clock, needed: bool) -> Result<(), Stopped> {
    match clock.check() {
        Err(Stopped::OutOfTime) if needed => Ok(()),
        result => result,
    }
}

/// What is known of today's value without a grid.
pub struct Limits {
    intrinsic: f64,
    floor: f64,
    pub cap: f64,
    is_american: bool,
}

impl Limits {
    pub fn of(option: Vanilla) -> Self {
        let (intrinsic, is_american) = (option.intrinsic(), option.exercise.is_american());
        Self { intrinsic, floor: option.floor().max(intrinsic), cap: option.cap(), is_american }
    }

    /// The value, its error, and whether the option is exercised now, given the grids' value of holding, the range
    /// that they leave for it, and whether the last of them exercises an American.
    pub fn settle(&self, held: f64, (low, high): (f64, f64), exercised: bool) -> (f64, f64, bool) {
        let exercised = exercised || self.intrinsic > 0.0 && !self.is_american && self.intrinsic > held;
        let value = if exercised { self.intrinsic } else { held.min(self.cap).max(self.floor) };
        (value, (high.min(self.cap) - value).max(value - low.max(self.floor)).max(0.0), exercised)
    }
}

/// Richardson's extrapolation of an error of second order, from a grid and one `ratio` times as fine.
pub fn extrapolate(coarse: f64, fine: f64, ratio: f64) -> f64 {
    fine + (fine - coarse) / (ratio * ratio - 1.0)
}

/// A value from coarser grids and from finer ones. Their difference is about the error of the first.
pub type Extrapolations = [f64; 2];

/// The nodes and steps that `pde` lays for one option. Values at other spots and in other markets share their error.
pub trait Grid {
    /// Whether today's nodes are close enough around these spots.
    fn resolves(&self, option: Vanilla, spots: &[f64]) -> bool;

    /// The coarser fineness of each of the [`Extrapolations`]. The finer is twice that.
    fn finenesses(&self) -> [usize; 2];

    /// The value of holding at each of the spots. The option's market may differ from the grid's, but not in its
    /// spots or dates.
    fn values_at(
        &self,
        fineness: usize,
        option: Vanilla,
        spots: &[Vec<f64>],
        clock: Clock,
    ) -> Result<Vec<f64>, Stopped>;

    /// The same, extrapolated.
    fn values(
        &self,
        option: Vanilla,
        spots: &[Vec<f64>],
        clock: Clock,
    ) -> Result<Vec<Extrapolations>, Stopped> {
        let (pairs, mut solved) = (self.finenesses(), BTreeMap::new());
        for fineness in BTreeSet::from_iter(pairs.into_iter().flat_map(|coarse| [coarse, 2 * coarse])) {
            solved.insert(fineness, self.values_at(fineness, option, spots, clock)?);
        }
        let at =
            |k: usize| pairs.map(|coarse| extrapolate(solved[&coarse][k], solved[&(2 * coarse)][k], 2.0));
        Ok((0..spots.len()).map(at).collect())
    }
}
