//! Means of combinations of what several blocks of coupled paths earn on the same random numbers.

use rayon::prelude::*;

use crate::Stopped;
use crate::bounds::{CoupledPaths, Moments};
use crate::math::Streams;
use crate::simd::*;
use crate::watch::Clock;

/// Blocks that share a rayon task.
const BLOCKS_A_TASK: usize = 8;

/// For each row of `weights`, the sample of `Σ weightᵢ · earnedᵢ` over at least `paths` paths of the blocks that
/// `form` makes. Each half of them is in one market, and correlates the common numbers in its own way.
/// If time runs out, the tasks before the first unfinished one stay, provided that there is one.
pub fn contrast<'a, const ROWS: usize, const COUPLED: usize>(
    form: impl Fn() -> [CoupledPaths<'a>; COUPLED] + Sync,
    weights: [[f64; COUPLED]; ROWS],
    paths: usize,
    streams: Streams,
    clock: Clock,
) -> Result<[Moments; ROWS], Stopped> {
    let rounds = paths.div_ceil(BLOCK).max(1);
    let tasks = (0..rounds.div_ceil(BLOCKS_A_TASK)).into_par_iter().map(|task| {
        clock.check()?;
        let (mut blocks, mut samples) = (form(), [Moments::default(); ROWS]);
        for round in task * BLOCKS_A_TASK..rounds.min((task + 1) * BLOCKS_A_TASK) {
            for market in blocks.chunks_mut(COUPLED / 2) {
                CoupledPaths::run_together(market, &mut streams.normals(round), clock)?;
            }
            for (sample, row) in samples.iter_mut().zip(&weights) {
                for path in 0..BLOCK {
                    let terms =
                        row.iter().zip(&blocks).map(|(weight, block)| weight * f64::from(block.earned[path]));
                    sample.push(terms.sum());
                }
            }
        }
        Ok(samples)
    });
    let mut totals = [Moments::default(); ROWS];
    for task in tasks.collect::<Vec<_>>() {
        match task {
            Ok(samples) => totals.iter_mut().zip(&samples).for_each(|(total, sample)| total.merge(sample)),
            Err(Stopped::OutOfTime) if totals[0].count > 0 => break,
            Err(stopped) => return Err(stopped),
        }
    }
    Ok(totals)
}
