//! From the derivatives by each step's law to the derivative along a move of the market or of time.

use super::Sums;
use super::tape::Tape;
use crate::market::Dynamics;
use crate::model::{Process, Start};
use crate::paths::Problem;
use crate::risk::{Bump, first_fixed_time, starting_at};
use crate::simd::*;
use crate::timeline::Timeline;
use crate::{Exercise, Request};

/// Changes smaller than this are rounding.
const NOTHING: f64 = 1e-15;
/// Sizes of bumps, in natural sizes: where a law is read in double precision, and where it is in single.
const FINE_BUMP: f64 = 1e-6;
const COARSE_BUMP: f64 = 4e-3;
/// A slice of an implied surface may move no further.
const LARGEST_BUMP: f64 = 1e-3;

/// How a small move changes the discounts and the laws of the steps. Prices count here as not discounted.
pub struct Direction {
    size: f64,
    /// By date: the change of the discount's logarithm.
    discounts: Vec<f64>,
    /// The changes that do not depend on the state: an index by step and asset, that of the centre, and that of the
    /// deviation. A bucket has few.
    changes: Vec<(usize, f64, f64)>,
    /// Where others do: the process after the move, and by date what it has less of discount.
    moved: Option<(Process, Vec<f32>)>,
}

impl Direction {
    pub fn of_bump(bump: Bump, request: &Request, problem: &Problem) -> Self {
        let market = &problem.trade.market;
        let changes_model = bump.moves_volatility() || market.assets.iter().any(|asset| !asset.is_traded());
        let share = if changes_model && !market.has_exact_steps() { COARSE_BUMP } else { FINE_BUMP };
        let size = (share * bump.natural_size(market)).min(LARGEST_BUMP);
        Self::new(problem, &bump.apply(request, &problem.trade, size), &problem.timeline, size, changes_model)
    }

    /// The paths start a little earlier, from today's spots.
    pub fn of_time(problem: &Problem) -> Self {
        let (timeline, size) = earlier(problem);
        Self::new(problem, &problem.trade.market, &timeline, size, true)
    }

    /// `changes_model` says that the move changes more than the drift of a traded asset.
    fn new(
        problem: &Problem,
        market: &Dynamics,
        timeline: &Timeline,
        size: f64,
        changes_model: bool,
    ) -> Self {
        let sides = [(&problem.trade.market, &problem.timeline), (market, timeline)];
        let accrual =
            |date: usize| sides.map(|(market, timeline)| market.rate.integral(timeline.times[date]));
        let change = |[before, after]: [f64; 2]| after - before;
        let (mut changes, is_exact) = (vec![], market.has_exact_steps());
        for step in (0..problem.steps()).filter(|&step| !timeline.is_drop(step)) {
            let growth = change(accrual(step + 1)) - change(accrual(step));
            for asset in 0..problem.assets() {
                let [(yield_before, before), (yield_after, after)] = sides.map(|(market, timeline)| {
                    let (asset, (start, end)) = (&market.assets[asset], timeline.span(step));
                    (asset.dividend_yield.between(start, end), asset.variance.between(start, end).max(0.0))
                });
                let centre = growth - (yield_after - yield_before) - (after - before) / 2.0;
                let deviation = if is_exact { after.sqrt() - before.sqrt() } else { 0.0 };
                if centre.abs().max(deviation.abs()) > NOTHING {
                    changes.push((step * problem.assets() + asset, centre, deviation));
                }
            }
        }
        let dates = 0..=problem.steps();
        let moved = (!is_exact && changes_model).then(|| {
            let accruals = dates.clone().map(|date| change(accrual(date)) as f32);
            (Process::new(market, timeline, &Start::TODAY), accruals.collect())
        });
        let discounts = dates.map(|date| change(accrual(0)) - change(accrual(date))).collect();
        Self { size, discounts, changes, moved }
    }

    /// Adds, by asset, what the changes that depend on the state do to a block. The moved process steps from the
    /// block's own prices and on its draws, but keeps further factors of its own.
    pub fn follow(&self, own: &Process, tape: &mut Tape, by_asset: &mut [f64]) {
        let Some((moved, accruals)) = &self.moved else { return };
        let (assets, probe) = (own.assets(), &mut tape.probe);
        let mut states: Vec<Column> = moved.origin().into_iter().map(Column::splat).collect();
        for (index, step) in
            tape.steps[..tape.length].iter().enumerate().filter(|(index, _)| !own.is_drop(*index))
        {
            for (asset, state) in states[..assets].iter_mut().enumerate() {
                *state = step.states[asset]
                    + (own.means(index)[asset] - moved.means(index)[asset] - accruals[index]);
            }
            probe.read(moved, index, &states, &step.draws);
            for (asset, (law, [by_centre, by_deviation])) in step.laws.iter().zip(&step.adjoints).enumerate()
            {
                let (centre, deviation) =
                    (probe.centres[asset] - law.centre, probe.deviations[asset] - law.deviation);
                by_asset[asset] += (*by_centre * centre + *by_deviation * deviation).total();
            }
            for (factor, change) in states.iter_mut().zip(&probe.centres).skip(assets) {
                *factor = Column::from_fn(|path| (factor[path] + change[path]).max(0.0));
            }
        }
    }

    /// The sum of the paths' derivatives through each asset, given what [`follow`](Self::follow) has added; and
    /// through the discounts.
    pub fn slopes(&self, sums: &Sums, followed: &[f64]) -> (Vec<f64>, f64) {
        let mut by_asset = followed.to_vec();
        for &(entry, centre, deviation) in &self.changes {
            by_asset[entry % followed.len()] +=
                sums.by_centre[entry] * centre + sums.by_deviation[entry] * deviation;
        }
        let discounts: f64 = self.discounts.iter().zip(&sums.cash).map(|(change, cash)| change * cash).sum();
        (by_asset.into_iter().map(|change| change / self.size).collect(), discounts / self.size)
    }
}

/// The timeline of theta, and the time at which it starts. Longer steps between an American's dates lose more of its
/// value, which is no part of theta and on a long life outweighs it. So its late steps take up the time, since only those
/// paths reach them that gain by it.
fn earlier(problem: &Problem) -> (Timeline, f64) {
    let Problem { trade, .. } = problem;
    let power = if *trade.contract.exercise() == Exercise::ANY_TIME { 5 } else { 1 };
    let share = if trade.market.has_exact_steps() { FINE_BUMP } else { COARSE_BUMP };
    let start = -(share * first_fixed_time(trade)).max(FINE_BUMP * 1e-2 * trade.market.maturity);
    (starting_at(problem, start, power), start)
}

/// The theta of what is still lost between the dates. That is a quarter of the allowance where a path stops early, as in
/// [`Policy::extrapolation`](crate::bounds::Policy::extrapolation), and so in proportion to the wait.
pub fn theta_between_dates(problem: &Problem, pilot: &Sums) -> f64 {
    let (moved, start) = earlier(problem);
    let waits = problem.timeline.waits.iter().zip(&moved.waits);
    let changes = pilot.allowance.iter().zip(waits).filter(|(_, (wait, _))| **wait > 0.0);
    let change: f64 = changes.map(|(allowance, (wait, moved))| allowance * (moved / wait - 1.0)).sum();
    if problem.is_exercised_on_ties { 0.0 } else { change / 4.0 / pilot.paths / start }
}
