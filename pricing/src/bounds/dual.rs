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

use super::policy::Follower;
use super::pool::{Block, Branch, PathPool, Place, UntilStopped, Visitor};
use super::{Sample, Sampler};
use crate::Stopped;
use crate::simd::*;
use crate::watch::Clock;

/// Outer paths that share a stream, where there are many tiers. With few, a quarter as many do.
pub const OUTER_BLOCK: usize = 128;

/// A date at which the rule holds is always sampled if its term is predicted within this distance of the best. Beyond it the
/// chance falls as the square, and the inner paths to this share of the most.
const NEAR: f64 = 0.2;
const LEAST_SHARE: f64 = 0.25;
/// An outer path that lingers on the boundary has no more inner paths than this many full visits would.
const MOST_FULL_VISITS: usize = 32;

/// A date of an outer path at which stopping might be best, or at which the rule stops.
struct Visit {
    place: Place,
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

/// The gaps of `paths` outer paths.
pub fn draw(
    sampler: &Sampler,
    paths: usize,
    most_inner: usize,
    mut rng: StdRng,
    clock: Clock,
) -> Result<Sample, Stopped> {
    let (origin, outer_normals): (Rc<[f32]>, _) =
        (sampler.base().origin.as_slice().into(), Normals::new(&mut rng));
    let outer: Vec<_> =
        (0..paths).map(|_| Branch { place: Place::default(), state: origin.clone(), paths: 1 }).collect();
    let mut walk = OuterPaths { visits: (0..paths).map(|_| vec![]).collect(), branches: None };
    let mut work = PathPool::run(sampler, &outer, &mut outer_normals.clone(), &mut walk, clock)?;
    // Terms on fine dates lie close together, and are predicted more sharply than one path could.
    let sharpness =
        if sampler.wait_share() < 1.0 { ((most_inner as f64).sqrt() / 5.0).max(1.5) } else { 1.5 };
    walk.visits.iter_mut().for_each(|visits| allocate(visits, most_inner, sharpness, rng.random()));
    walk.branches = Some((vec![], vec![0; paths]));
    work += PathPool::run(sampler, &outer, &mut outer_normals.clone(), &mut walk, clock)?;
    let (visits, (branches, _)) = (walk.visits, walk.branches.unwrap_or_default());
    let mut sums = vec![0.0; branches.len()];
    let mut inner = UntilStopped(|branch: usize, value: f32| sums[branch] += f64::from(value));
    work += PathPool::run(sampler, &branches, &mut Normals::new(&mut rng), &mut inner, clock)?;

    let mut sample = Sample::default();
    for visits in &visits {
        let mean = |first: usize, count: usize| {
            let range = first..first + count;
            sums[range.clone()].iter().sum::<f64>()
                / branches[range].iter().map(|branch| branch.paths).sum::<usize>() as f64
        };
        let [whole, half] = [2, 1].map(|branches| gap(visits, |visit| mean(visit.branch, branches)));
        sample.values.push(whole);
        sample.inner_noise.push(half - whole);
        sample
            .allowances
            .push(visits.iter().find(|visit| visit.stops).map_or(0.0, |visit| visit.allowance.into()));
    }
    sample.work = work;
    Ok(sample)
}

/// The outer paths, which go on where the rule stops. They are walked twice on the same numbers: to find their visits,
/// and to start inner paths from those that are kept. A path's tally is the allowance for its last step.
struct OuterPaths {
    visits: Vec<Vec<Visit>>,
    /// In the second walk: the inner paths, and the next visit of each outer path.
    branches: Option<(Vec<Branch>, Vec<usize>)>,
}

impl Visitor for OuterPaths {
    fn arrive(&mut self, follower: &mut Follower, block: &Block, asked: u64) -> u64 {
        let (Block { place, states, tally: allowance, owners }, problem) = (block, follower.stepper.problem);
        let ended = if place.date == problem.steps() { asked } else { asked & problem.ended(states) };
        if let Some((branches, next)) = &mut self.branches {
            follower.stepper.regressors(place.date, states);
            for (path, owner) in paths_in(asked & !ended).map(|path| (path, owners[path] as usize)) {
                let visit = &mut self.visits[owner][next[owner]];
                if visit.place == *place {
                    (visit.branch, next[owner]) = (branches.len(), next[owner] + 1);
                    let state: Rc<[f32]> = states.iter().map(|column| column[path]).collect();
                    let halves = [visit.inner_paths.div_ceil(2), visit.inner_paths / 2];
                    branches.extend(halves.map(|paths| Branch {
                        place: *place,
                        state: state.clone(),
                        paths,
                    }));
                }
            }
            return ended;
        }
        let stops = follower.stops(place.date, states, asked);
        let (design, mut kept) = (&follower.stepper.design, stops);
        let (payoff, mut guesses) = (design.payoff, [Column::ZERO; 2]);
        if problem.timeline.exercisable[place.date] && ended != asked {
            // A date is skipped only where holding is proven to be as good. A carry within rounding of zero proves nothing.
            let most = Column::from_fn(|path| payoff[path] + allowance[path]);
            let padded = Column::from_fn(|path| most[path] + 1e-6 * design.scale[path]);
            kept |= asked & problem.may_pay(&most) & padded.above(&problem.floor(design));
            guesses = follower.margins(place.date, stops);
        }
        for path in paths_in(kept) {
            self.visits[owners[path] as usize].push(Visit {
                place: *place,
                stops: stops >> path & 1 == 1,
                payoff: payoff[path],
                allowance: allowance[path],
                margin: guesses[0][path],
                spread: guesses[1][path],
                inner_paths: 0,
                chance: 1.0,
                branch: 0,
            });
        }
        ended
    }

    fn advance(
        &mut self,
        Follower { stepper, .. }: &mut Follower,
        Block { place, states, tally, .. }: &mut Block,
    ) {
        let shifts = self
            .branches
            .is_none()
            .then(|| stepper.problem.near_rivals(place.date, states, &stepper.transition));
        stepper.advance(place.date, states);
        if let Some(shifts) = shifts {
            **tally = stepper.problem.allowance(place.date + 1, states, &shifts);
        }
    }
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
fn allocate(visits: &mut Vec<Visit>, most_inner: usize, sharpness: f64, uniform: f32) {
    let predicted: Vec<f64> = terms(visits, |visit| visit.margin.into()).collect();
    let mut best_after = vec![f64::MIN; predicted.len()];
    for index in (1..predicted.len()).rev() {
        best_after[index - 1] = best_after[index].max(predicted[index]);
    }
    let least_chance = (1.0 / predicted.len() as f64).min(0.1);
    let (mut best_before, last) = (f64::MIN, visits.len() - 1);
    for (index, visit) in visits[..last].iter_mut().enumerate() {
        let term = predicted[index];
        // An error at a stop moves all later terms; one at a hold moves its own.
        let lead = if visit.stops {
            best_before.max(term) - best_after[index]
        } else {
            best_before.max(best_after[index]) - term
        };
        let distance = if visit.stops { 1.0 } else { sharpness } * lead.abs()
            / f64::from(visit.spread).max(f64::MIN_POSITIVE);
        let mut share = (1.0 + distance).powi(-2);
        if !visit.stops && lead > 0.0 {
            // Few visits with many paths each: the noise of a lone path would leak into the maximum.
            visit.chance = (NEAR / distance).powi(2).clamp(least_chance, 1.0) as f32;
            share = share.max(LEAST_SHARE);
        }
        visit.inner_paths = (most_inner as f64 * share).ceil().max(1.0) as usize;
        best_before = best_before.max(term);
    }
    // By their mean number, since no estimate may depend on the uniform.
    let wanted: f32 = visits.iter().map(|visit| visit.chance * visit.inner_paths as f32).sum();
    let excess = (wanted as usize).div_ceil(MOST_FULL_VISITS * most_inner).max(1);
    visits.retain(|visit| uniform < visit.chance);
    visits.iter_mut().for_each(|visit| visit.inner_paths = visit.inner_paths.div_ceil(excess));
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
