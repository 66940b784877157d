//! The duality gap of Andersen and Broadie (2004): the upper bound less the lower.
//!
//! With `g` the payoff, `Q` the value of holding under the rule and `a` the American allowance, the gap on an
//! outer path is the largest of the *terms*
//!
//! ```text
//! a_k + Σ_{j<k, rule stops at j} (Q_j − g_j) + (g_k − Q_k if the rule holds at k).
//! ```
//!
//! Inner paths estimate each `Q` without bias, so their noise only raises the maximum. That holds for any
//! number of them, chosen with the whole outer path in stepper, so they go where two terms are predicted to be
//! close. Terms predicted far below the best each have a chance `p`, and one uniform `U` of the outer path keeps those
//! with `U < p`. In the order of falling chances, what each adds to the maximum so far counts `1/p` times. That is
//! unbiased for the maximum of them all, and the inner paths of an outer path do not grow in number with the dates.

use std::rc::Rc;

use rand::RngExt;
use rand::rngs::StdRng;

use super::policy::{Follower, Policy};
use super::pool::{Branch, PathPool};
use super::sample::Sample;
use crate::Stopped;
use crate::paths::Problem;
use crate::simd::*;
use crate::watch::Clock;

/// Outer paths that share a stream.
pub const OUTER_BLOCK: usize = 32;

/// A term is far if it is predicted this many standard deviations of an inner path below the best.
const FAR: f64 = 2.0;
/// About the most far terms that are sampled on an outer path.
const FAR_VISITS: f64 = 8.0;

/// A date of an outer path at which stopping might be best, or at which the rule stops.
struct Visit {
    date: usize,
    stops: bool,
    payoff: f32,
    allowance: f32,
    /// The regression's guess of `Q − g`, and of the standard deviation of an inner path.
    margin: f32,
    spread: f32,
    inner_paths: usize,
    /// That it is sampled.
    chance: f32,
    /// Index of the first of its two branches; each has half the inner paths.
    branch: usize,
}

/// The gaps of `paths` outer paths. Their companions use half the inner paths, and so show what inner noise adds.
pub fn draw(
    policy: &Policy,
    paths: usize,
    most_inner: usize,
    mut rng: StdRng,
    clock: Clock,
) -> Result<Sample, Stopped> {
    let (problem, outer_normals) = (&policy.problem, Normals::new(&mut rng));
    let mut visits = find_visits(policy, paths, outer_normals.clone(), clock)?;
    for visits in &mut visits {
        allocate(visits, most_inner, rng.random());
    }
    let branches = branch_out(problem, &mut visits, outer_normals, clock)?;
    let (mut pool, mut sums) = (PathPool::new(policy), vec![0.0; branches.len()]);
    pool.follow(&branches, &mut Normals::new(&mut rng), clock, |branch, value| {
        sums[branch] += f64::from(value)
    })?;

    let mut sample = Sample::default();
    for visits in &visits {
        let mean = |first: usize, count: usize| {
            let range = first..first + count;
            sums[range.clone()].iter().sum::<f64>()
                / branches[range].iter().map(|branch| branch.paths).sum::<usize>() as f64
        };
        sample.push(gap(visits, |visit| mean(visit.branch, 2)), gap(visits, |visit| mean(visit.branch, 1)));
    }
    sample.work = pool.work + (BLOCK * problem.steps()) as u64;
    Ok(sample)
}

/// Calls `visit` with the outer paths' states at each date after now.
fn walk(
    problem: &Problem,
    mut normals: Normals,
    clock: Clock,
    mut visit: impl FnMut(usize, &[Column]),
) -> Result<(), Stopped> {
    let mut states: Vec<Column> = problem.states_today();
    let mut transition = problem.process.transition();
    (0..problem.steps()).try_for_each(|step| {
        problem.walk(step, &mut normals, &mut states, &mut transition);
        visit(step + 1, &states);
        clock.check()
    })
}

/// Each outer path's visits. A date is skipped only where holding is proven to be worth the payoff.
fn find_visits(
    Policy { problem, fit }: &Policy,
    paths: usize,
    normals: Normals,
    clock: Clock,
) -> Result<Vec<Vec<Visit>>, Stopped> {
    let mut visits: Vec<Vec<Visit>> = (0..paths).map(|_| vec![]).collect();
    let (mut follower, mut live) = (Follower::new(problem, fit), first_paths(paths));
    walk(problem, normals, clock, |date, states| {
        let last = if date == problem.steps() { live } else { live & problem.ended(states) };
        if !problem.timeline.exercisable[date] && last == 0 {
            return;
        }
        let (stops, payoff) = (follower.stops(date, states, live), problem.payoff(date, states));
        let allowance = problem.allowance(date, states, &payoff);
        let (mut kept, mut continuation, mut spread) = (stops, payoff, 0.0);
        if problem.timeline.exercisable[date] && last != live {
            // A carry within rounding of zero proves nothing.
            let (design, most) =
                (&follower.stepper.design, Column::from_fn(|path| payoff[path] + allowance[path]));
            let padded = Column::from_fn(|path| most[path] + 1e-6 * design.scale[path]);
            kept |= live & most.above(&Column::ZERO) & padded.above(&problem.floor(design));
            (continuation, spread) = (follower.continuation(date), fit.control.spread(date));
        }
        live &= !last;
        for path in paths_in(kept) {
            visits[path].push(Visit {
                date,
                stops: stops >> path & 1 == 1,
                payoff: payoff[path],
                allowance: allowance[path],
                margin: continuation[path] - payoff[path],
                spread: spread * follower.stepper.design.scale[path],
                inner_paths: 0,
                chance: 1.0,
                branch: 0,
            });
        }
    })?;
    Ok(visits)
}

/// The terms of a path, given `Q − g` at each visit. The last visit ends the contract, and needs none.
fn terms(visits: &[Visit], margin: impl Fn(&Visit) -> f64) -> impl Iterator<Item = f64> {
    let (mut regret, last) = (0.0, visits.len() - 1);
    visits.iter().enumerate().map(move |(index, visit)| {
        let (term, margin) =
            (regret + f64::from(visit.allowance), if index == last { 0.0 } else { margin(visit) });
        if visit.stops {
            regret += margin;
            term
        } else {
            term - margin
        }
    })
}

/// Gives each visit inner paths by how near its error could come to changing which term is largest, and drops
/// the far visits that are not sampled.
fn allocate(visits: &mut Vec<Visit>, most_inner: usize, uniform: f32) {
    let predicted: Vec<f64> = terms(visits, |visit| visit.margin.into()).collect();
    let mut best_after = vec![f64::MIN; predicted.len()];
    for index in (1..predicted.len()).rev() {
        best_after[index - 1] = best_after[index].max(predicted[index]);
    }
    let share_sampled = (FAR_VISITS / predicted.len() as f64).min(1.0);
    let (mut best_before, last) = (f64::MIN, visits.len() - 1);
    for (index, visit) in visits[..last].iter_mut().enumerate() {
        let term = predicted[index];
        // An error at a stop moves all later terms; one at a hold moves its own.
        let lead = if visit.stops {
            best_before.max(term) - best_after[index]
        } else {
            best_before.max(best_after[index]) - term
        };
        let distance = lead.abs() / f64::from(visit.spread).max(f64::MIN_POSITIVE);
        let paths_at =
            |distance: f64| (most_inner as f64 / (1.0 + 2.0 * distance).powi(2)).ceil().max(1.0) as usize;
        visit.inner_paths = paths_at(distance);
        if !visit.stops && lead > 0.0 && distance > FAR {
            // Few visits with many paths each: the noise of a lone path would leak into the maximum.
            visit.chance = (share_sampled * (FAR / distance).powi(2).max(0.1)) as f32;
            visit.inner_paths = paths_at(0.75 * FAR);
        }
        best_before = best_before.max(term);
    }
    visits.retain(|visit| uniform < visit.chance);
}

/// Walks the outer paths again, to start inner paths from their visits.
fn branch_out(
    problem: &Problem,
    visits: &mut [Vec<Visit>],
    normals: Normals,
    clock: Clock,
) -> Result<Vec<Branch>, Stopped> {
    let mut branches = vec![];
    let mut waiting: Vec<_> = visits.iter_mut().map(|visits| visits.iter_mut().peekable()).collect();
    walk(problem, normals, clock, |date, states| {
        for (path, visits) in waiting.iter_mut().enumerate() {
            if let Some(visit) = visits.next_if(|visit| visit.date == date && visit.inner_paths > 0) {
                visit.branch = branches.len();
                let state: Rc<[f32]> = states.iter().map(|x| x[path]).collect();
                let halves = [visit.inner_paths.div_ceil(2), visit.inner_paths / 2];
                branches.extend(halves.map(|paths| Branch { date, state: state.clone(), paths }));
            }
        }
    })?;
    Ok(branches)
}

/// The gap of one outer path, given an estimate of `Q` at each visit.
fn gap(visits: &[Visit], continuation: impl Fn(&Visit) -> f64) -> f64 {
    let terms = terms(visits, |visit| continuation(visit) - f64::from(visit.payoff));
    let mut terms: Vec<(f64, f64)> = visits.iter().map(|visit| f64::from(visit.chance)).zip(terms).collect();
    terms.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (gap, _) = terms.iter().fold((terms[0].1, terms[0].1), |(gap, best), &(chance, term)| {
        (gap + (term - best).max(0.0) / chance, best.max(term))
    });
    gap
}
