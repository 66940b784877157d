//! Follows paths under a rule until they stop. Both bounds are made of such paths.

use std::rc::Rc;

use super::policy::{Follower, Policy};
use crate::Stopped;
use crate::paths::Problem;
use crate::simd::*;
use crate::watch::Clock;

/// `paths` paths that leave one state at one date. They do not stop at that date.
pub struct Branch {
    pub date: usize,
    pub state: Rc<[f32]>,
    pub paths: usize,
}

/// Live paths, packed at the front so that no lane idles. A block holds the columns of a state, then the
/// cash so far less the martingale.
pub struct PathPool<'a> {
    problem: &'a Problem,
    follower: Follower<'a>,
    columns: Vec<Column>,
    /// By path: its branch.
    owners: Vec<u32>,
    /// Steps taken, idle lanes included: a measure of work that does not depend on the clock.
    pub work: u64,
}

impl<'a> PathPool<'a> {
    pub fn new(Policy { problem, fit }: &'a Policy) -> Self {
        Self { problem, follower: Follower::new(problem, fit), columns: vec![], owners: vec![], work: 0 }
    }

    /// The most paths that live at once, a megabyte or so of them.
    pub fn capacity(width: usize) -> usize {
        ((1 << 18) / (width + 1)).max(16 * BLOCK)
    }

    /// Runs the branches, which must be in order of date. Calls `finish` with each path's branch and its
    /// discounted payoff less the martingale, whose mean is the value of holding under the rule.
    pub fn follow(
        &mut self,
        branches: &[Branch],
        normals: &mut Normals,
        clock: Clock,
        mut finish: impl FnMut(usize, f32),
    ) -> Result<(), Stopped> {
        let capacity = Self::capacity(self.problem.width());
        // The branch that is next to join, and how many of its paths have done so.
        let (mut next, mut left) = (0, 0);
        while let Some(first) = branches.get(next) {
            for date in first.date..=self.problem.steps() {
                let old = self.owners.len();
                while let Some(branch) = branches.get(next).filter(|branch| branch.date == date) {
                    let joining = (branch.paths - left).min(capacity - self.owners.len());
                    self.add_paths(next, &branch.state, joining);
                    left += joining;
                    if left < branch.paths {
                        break;
                    }
                    (next, left) = (next + 1, 0);
                }
                self.step(date, old, normals, clock, &mut finish)?;
            }
        }
        Ok(())
    }

    fn add_paths(&mut self, owner: usize, state: &[f32], paths: usize) {
        let (width, start) = (state.len() + 1, self.owners.len());
        let end = start + paths;
        self.owners.resize(end, owner as u32);
        self.columns.resize(self.columns.len().max(end.div_ceil(BLOCK) * width), Column::ZERO);
        for block in start / BLOCK..end.div_ceil(BLOCK) {
            let lanes = start.saturating_sub(block * BLOCK)..(end - block * BLOCK).min(BLOCK);
            for (column, &value) in self.columns[block * width..].iter_mut().zip(state.iter().chain(&[0.0])) {
                column[lanes.clone()].fill(value);
            }
        }
    }

    /// Stops those of the first `old` paths that the rule stops at `date`, and moves the others one step.
    fn step(
        &mut self,
        date: usize,
        old: usize,
        normals: &mut Normals,
        clock: Clock,
        finish: &mut impl FnMut(usize, f32),
    ) -> Result<(), Stopped> {
        let (problem, width) = (self.problem, self.problem.width());
        // From the back, so that the path that fills a hole has moved already.
        for block in (0..self.owners.len().div_ceil(BLOCK)).rev() {
            self.work += BLOCK as u64;
            if self.work.is_multiple_of(4 * BLOCK as u64) {
                clock.check()?;
            }
            let may_stop = first_paths(old.saturating_sub(block * BLOCK));
            let (states, earned) = self.columns[block * (width + 1)..][..width + 1].split_at_mut(width);
            let stops = self.follower.stops(date, states, may_stop);
            for path in paths_in(stops) {
                finish(
                    self.owners[block * BLOCK + path] as usize,
                    self.follower.stepper.design.payoff[path] + earned[0][path],
                );
            }
            if date == problem.steps() {
                self.owners.truncate(block * BLOCK);
                continue;
            }
            problem.process.draw(date, states, normals, &mut self.follower.stepper.transition);
            let increment = self.follower.hedge(date);
            earned[0] = Column::from_fn(|path| earned[0][path] - increment[path]);
            if let Some(cash) = self.follower.stepper.advance(date, states) {
                earned[0] = Column::from_fn(|path| earned[0][path] + cash[path]);
            }
            self.remove(block, stops);
        }
        Ok(())
    }

    /// Fills the place of each stopped path with the last live one.
    fn remove(&mut self, block: usize, stopped: u64) {
        let width = self.problem.width() + 1;
        for from_top in paths_in(stopped.reverse_bits()) {
            let (hole, last) = (BLOCK - 1 - from_top, self.owners.len() - 1);
            self.owners.swap_remove(block * BLOCK + hole);
            for column in 0..width {
                self.columns[block * width + column][hole] =
                    self.columns[last / BLOCK * width + column][last % BLOCK];
            }
        }
    }
}
