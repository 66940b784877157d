//! Takes paths from date to date, on whichever tier each needs. Both bounds are made of such paths.

use std::rc::Rc;

use super::policy::Follower;
use super::tiers::Sampler;
use crate::Stopped;
use crate::simd::*;
use crate::watch::Clock;

/// A date, on the coarsest tier that has it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Place {
    pub tier: usize,
    pub date: usize,
}

/// `paths` paths that leave one state. They do not stop where they start.
pub struct Branch {
    pub place: Place,
    pub state: Rc<[f32]>,
    pub paths: usize,
}

/// A block of paths at a date. Each has a tally of the visitor's, which starts at zero.
pub struct Block<'a> {
    pub place: Place,
    pub states: &'a mut [Column],
    pub tally: &'a mut Column,
    /// By path: its branch.
    pub owners: &'a [u32],
}

/// What the paths are for.
pub trait Visitor {
    /// Sees the paths asked, which have just arrived, and returns those of them that end. It must leave the follower with
    /// the regressors of the block.
    fn arrive(&mut self, follower: &mut Follower, block: &Block, asked: u64) -> u64;

    /// Moves the block by the noise that the follower holds.
    fn advance(&mut self, follower: &mut Follower, block: &mut Block);
}

/// Calls this with each path's branch and its discounted cash less the martingale, whose mean is the value of holding
/// under the rule.
pub struct UntilStopped<F>(pub F);

impl<F: FnMut(usize, f32)> Visitor for UntilStopped<F> {
    fn arrive(&mut self, follower: &mut Follower, block: &Block, asked: u64) -> u64 {
        let stops = follower.stops(block.place.date, block.states, asked);
        for path in paths_in(stops) {
            self.0(block.owners[path] as usize, follower.stepper.design.payoff[path] + block.tally[path]);
        }
        stops
    }

    fn advance(&mut self, follower: &mut Follower, Block { place, states, tally, .. }: &mut Block) {
        let increment = follower.hedge(place.date);
        **tally = Column::from_fn(|path| tally[path] - increment[path]);
        if let Some(cash) = follower.stepper.advance(place.date, states) {
            **tally = Column::from_fn(|path| tally[path] + cash[path]);
        }
    }
}

/// The live paths of one tier, packed at the front so that no lane idles. A block holds the columns of a state, and then
/// the tally.
#[derive(Default)]
struct Packed {
    columns: Vec<Column>,
    owners: Vec<u32>,
}

impl Packed {
    /// Adds paths that all have these entries.
    fn add_paths(
        &mut self,
        owner: u32,
        entries: impl Iterator<Item = f32> + Clone,
        width: usize,
        paths: usize,
    ) {
        let (start, end) = (self.owners.len(), self.owners.len() + paths);
        self.owners.resize(end, owner);
        self.columns.resize(self.columns.len().max(end.div_ceil(BLOCK) * width), Column::ZERO);
        for block in start / BLOCK..end.div_ceil(BLOCK) {
            let lanes = start.saturating_sub(block * BLOCK)..(end - block * BLOCK).min(BLOCK);
            for (column, entry) in self.columns[block * width..].iter_mut().zip(entries.clone()) {
                column[lanes.clone()].fill(entry);
            }
        }
    }

    /// Adds a copy of another's path.
    fn copy_from(&mut self, other: &Self, path: usize, width: usize) {
        let end = self.owners.len();
        self.owners.push(other.owners[path]);
        let to = &mut room(&mut self.columns, (end / BLOCK + 1) * width)[end / BLOCK * width..];
        for (to, from) in to.iter_mut().zip(&other.columns[path / BLOCK * width..]) {
            to[end % BLOCK] = from[path % BLOCK];
        }
    }

    /// Fills the place of each of these paths of a block with the last live one.
    fn remove(&mut self, block: usize, paths: u64, width: usize) {
        for from_top in paths_in(paths.reverse_bits()) {
            let (hole, last) = (BLOCK - 1 - from_top, self.owners.len() - 1);
            self.owners.swap_remove(block * BLOCK + hole);
            for column in 0..width {
                self.columns[block * width + column][hole] =
                    self.columns[last / BLOCK * width + column][last % BLOCK];
            }
        }
    }
}

pub struct PathPool<'a, V> {
    sampler: &'a Sampler,
    /// By tier.
    followers: Vec<Follower<'a>>,
    packed: Vec<Packed>,
    branches: &'a [Branch],
    /// The branch that is next to join, and how many of its paths have done so.
    next: (usize, usize),
    normals: &'a mut Normals,
    visitor: &'a mut V,
    clock: Clock<'a>,
    work: u64,
}

/// The most paths that live at once, a megabyte or so of them.
pub fn capacity(width: usize) -> usize {
    ((1 << 18) / (width + 1)).max(16 * BLOCK)
}

impl<'a, V: Visitor> PathPool<'a, V> {
    /// Runs the branches, which must be in order of time. Returns the steps taken, idle lanes included: a measure of work
    /// that does not depend on the clock.
    pub fn run(
        sampler: &'a Sampler,
        branches: &'a [Branch],
        normals: &'a mut Normals,
        visitor: &'a mut V,
        clock: Clock<'a>,
    ) -> Result<u64, Stopped> {
        let (followers, packed) = (0..sampler.tiers.len())
            .map(|tier| (Follower::on_tier(sampler, tier), Packed::default()))
            .unzip();
        let mut pool =
            Self { sampler, followers, packed, branches, next: (0, 0), normals, visitor, clock, work: 0 };
        while pool.next.0 < branches.len() {
            (0..=sampler.base().steps()).try_for_each(|date| pool.step(Place { tier: 0, date }, true))?;
        }
        Ok(pool.work)
    }

    /// Takes a tier's paths over one of its steps, and those near the boundary over the finer steps within it. Unless they
    /// have just `arrived`, a coarser tier has seen them at this date already.
    fn step(&mut self, place @ Place { tier, date }: Place, arrived: bool) -> Result<(), Stopped> {
        let (problem, width) = (&self.sampler.tiers[tier].problem, self.sampler.base().width() + 1);
        let old = if arrived { self.packed[tier].owners.len() } else { 0 };
        self.join(place, width);
        let ([packed, finer @ ..], follower) = (&mut self.packed[tier..], &mut self.followers[tier]) else {
            unreachable!()
        };
        // From the back, so that the path that fills a hole has moved already.
        for block in (0..packed.owners.len().div_ceil(BLOCK)).rev() {
            self.work += BLOCK as u64;
            if self.work.is_multiple_of(4 * BLOCK as u64) {
                self.clock.check()?;
            }
            let (live, asked) = (
                first_paths(packed.owners.len() - block * BLOCK),
                first_paths(old.saturating_sub(block * BLOCK)),
            );
            let ended = self.visitor.arrive(follower, &packed.block(place, block, width), asked);
            if date == problem.steps() {
                packed.owners.truncate(block * BLOCK);
                continue;
            }
            let near = live & !ended & follower.near_boundary(date);
            paths_in(near).for_each(|path| finer[0].copy_from(packed, block * BLOCK + path, width));
            if ended | near != live || self.sampler.tiers.len() == 1 {
                let mut paths = packed.block(place, block, width);
                problem.process.draw(date, paths.states, self.normals, &mut follower.stepper.transition);
                self.visitor.advance(follower, &mut paths);
            }
            packed.remove(block, ended | near, width);
        }
        let substeps = self.sampler.tiers[tier].dates.get(date).map_or(0..0, |at| at.substeps.clone());
        for date in substeps.clone() {
            self.step(Place { tier: tier + 1, date }, date > substeps.start)?;
        }
        if let [packed, finer, ..] = &mut self.packed[tier..] {
            (0..finer.owners.len()).for_each(|path| packed.copy_from(finer, path, width));
            finer.owners.clear();
        }
        Ok(())
    }

    /// Adds the paths that start here, as far as there is room. The others wait for the next pass.
    fn join(&mut self, place: Place, width: usize) {
        while let Some(branch) = self.branches.get(self.next.0).filter(|branch| branch.place == place) {
            let live: usize = self.packed.iter().map(|packed| packed.owners.len()).sum();
            let joining = (branch.paths - self.next.1).min(capacity(width - 1) - live);
            self.packed[place.tier].add_paths(
                self.next.0 as u32,
                branch.state.iter().copied().chain([0.0]),
                width,
                joining,
            );
            self.next.1 += joining;
            if self.next.1 < branch.paths {
                break;
            }
            self.next = (self.next.0 + 1, 0);
        }
    }
}

impl Packed {
    fn block(&mut self, place: Place, block: usize, width: usize) -> Block<'_> {
        let (tally, states) =
            self.columns[block * width..][..width].split_last_mut().expect("there is a tally");
        Block { place, states, tally, owners: &self.owners[block * BLOCK..] }
    }
}
