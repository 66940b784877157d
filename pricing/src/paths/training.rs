//! Training paths, visited from the maturity backwards.

use rayon::prelude::*;

use super::Problem;
use crate::Stopped;
use crate::math::Streams;
use crate::model::Transition;
use crate::simd::*;
use crate::watch::Clock;

/// Paths that share a stream and a rayon task.
pub const SHARD: usize = 8 * BLOCK;

/// Paths are kept whole up to this size, which stays in cache.
const WHOLE_BYTES: usize = 8 << 20;

/// Dates between checkpoints. Larger samples keep every √steps-th date and simulate each stretch again
/// when it is reached, so memory grows with the root of the number of dates.
fn stride(paths: usize, width: usize, steps: usize) -> usize {
    if 4 * paths * width * steps <= WHOLE_BYTES || steps < 16 { steps } else { steps.isqrt() }
}

/// Memory that [`simulate`] takes.
pub fn stored_bytes(paths: usize, width: usize, steps: usize) -> usize {
    let stride = stride(paths, width, steps);
    4 * paths.next_multiple_of(BLOCK) * width * (steps / stride + stride + 1)
}

/// What moves a block of training paths by one step, with the transition as working space.
pub trait Walk: Sync {
    fn problem(&self) -> &Problem;

    fn walk(
        &self,
        step: usize,
        normals: &mut Normals,
        states: &mut [Column],
        transition: &mut Transition,
    ) -> Option<Column> {
        self.problem().walk(step, normals, states, transition)
    }
}

impl Walk for Problem {
    fn problem(&self) -> &Problem {
        self
    }
}

/// Up to [`SHARD`] paths. A date's states lie block after block, each with the columns of a state and
/// then, if the contract has payments, the cash that it paid on the way there.
pub struct Shard<'a> {
    walk: &'a dyn Walk,
    clock: Clock<'a>,
    /// Paths in use. The last block is filled up with others.
    pub paths: usize,
    width: usize,
    stride: usize,
    checkpoints: Vec<(Vec<Column>, Normals)>,
    /// The states from date `first` on, `stride + 1` dates at most.
    stretch: Vec<Column>,
    first: usize,
}

/// Simulates `paths` paths and leaves them at the last step.
pub fn simulate<'a>(
    walk: &'a dyn Walk,
    paths: usize,
    streams: Streams,
    clock: Clock<'a>,
) -> Result<Vec<Shard<'a>>, Stopped> {
    let problem = walk.problem();
    let (pays, steps) = (!problem.trade.contract.payment_times().is_empty(), problem.steps());
    let width = problem.width() + usize::from(pays);
    let stride = stride(paths, width, steps);
    let shards = (0..paths.div_ceil(SHARD)).into_par_iter().map(|index| {
        let paths = SHARD.min(paths - index * SHARD);
        let columns = paths.div_ceil(BLOCK) * width;
        let stretch = Vec::with_capacity((stride + 1) * columns);
        let mut shard = Shard { walk, clock, paths, width, stride, checkpoints: vec![], stretch, first: 0 };
        let mut start = (
            [problem.states_today(), vec![Column::ZERO; usize::from(pays)]].concat().repeat(columns / width),
            streams.normals(index),
        );
        for (block, states) in (index * SHARD / BLOCK..).zip(start.0.chunks_exact_mut(width)) {
            problem.process.scatter(block, &mut start.1, &mut states[..problem.process.width()]);
        }
        while shard.first + stride < steps {
            let normals = shard.run(&start)?;
            shard.checkpoints.push(start);
            start = (shard.stretch[stride * columns..].to_vec(), normals);
            shard.first += stride;
        }
        shard.run(&start)?;
        Ok(shard)
    });
    shards.collect()
}

impl Shard<'_> {
    pub fn blocks(&self) -> usize {
        self.paths.div_ceil(BLOCK)
    }

    /// The paths of a block that are in use.
    pub fn used(&self, block: usize) -> u64 {
        first_paths(self.paths - block * BLOCK)
    }

    /// Makes both ends of `step` available. Steps must be visited in falling order.
    pub fn rewind(&mut self, step: usize) -> Result<(), Stopped> {
        while step < self.first {
            let start = self.checkpoints.pop().expect("a checkpoint precedes every stretch but the first");
            self.first -= self.stride;
            self.run(&start)?;
        }
        self.clock.check()
    }

    pub fn states(&self, date: usize, block: usize) -> &[Column] {
        &self.columns(date, block)[..self.walk.problem().width()]
    }

    /// What the contract paid in the step that ends at `date`, if it pays at all.
    pub fn cash(&self, date: usize, block: usize) -> Option<&Column> {
        self.columns(date, block).get(self.walk.problem().width())
    }

    fn columns(&self, date: usize, block: usize) -> &[Column] {
        &self.stretch[((date - self.first) * self.blocks() + block) * self.width..][..self.width]
    }

    /// A block's states at both ends of a step.
    pub fn ends(&self, step: usize, block: usize) -> [&[Column]; 2] {
        [self.states(step, block), self.states(step + 1, block)]
    }

    /// Fills the stretch that begins at `first`, and returns the stream as it then stands.
    fn run(&mut self, (states, normals): &(Vec<Column>, Normals)) -> Result<Normals, Stopped> {
        let problem = self.walk.problem();
        let (mut normals, mut transition) = (normals.clone(), problem.process.transition());
        self.stretch.clone_from(states);
        for step in self.first..problem.steps().min(self.first + self.stride) {
            self.clock.check()?;
            let end = self.stretch.len();
            self.stretch.extend_from_within(end - states.len()..);
            for block in self.stretch[end..].chunks_exact_mut(self.width) {
                let (states, cash) = block.split_at_mut(problem.width());
                cash.fill(self.walk.walk(step, &mut normals, states, &mut transition).unwrap_or_default());
            }
        }
        Ok(normals)
    }
}

/// A shard, with a value for each of its paths.
pub type Valued<'a> = (Shard<'a>, Vec<Column>);

/// Like [`simulate`], with each path's payoff at the maturity: where backward induction starts.
pub fn with_payoffs<'a>(
    walk: &'a dyn Walk,
    paths: usize,
    streams: Streams,
    clock: Clock<'a>,
) -> Result<Vec<Valued<'a>>, Stopped> {
    let (problem, maturity) = (walk.problem(), walk.problem().steps());
    let valued = simulate(walk, paths, streams, clock)?.into_par_iter().map(|shard| {
        let payoffs = (0..shard.blocks())
            .map(|block| problem.payoff(maturity, shard.states(maturity, block)))
            .collect();
        (shard, payoffs)
    });
    Ok(valued.collect())
}

/// The mean value of the paths in use.
pub fn mean(valued: &[Valued]) -> f64 {
    let values = valued.iter().flat_map(|(shard, values)| &flatten(values)[..shard.paths]);
    values.map(|&value| f64::from(value)).sum::<f64>()
        / valued.iter().map(|(shard, _)| shard.paths).sum::<usize>() as f64
}
