//! The lower bound: what the rule earns on paths that it has never seen. No rule earns more than the best one.

use super::pool::{Branch, PathPool};
use super::{CoupledPaths, Policy, Sample};
use crate::Stopped;
use crate::simd::{BLOCK, Normals};
use crate::watch::Clock;

/// Paths that share a stream.
pub const TEST_BLOCK: usize = 1024;

/// The values of `paths` fresh paths from now, and what shorter steps would add to them.
pub fn draw(policy: &Policy, paths: usize, mut normals: Normals, clock: Clock) -> Result<Sample, Stopped> {
    let (Policy { problem, fit }, mut pool, mut sample) = (policy, PathPool::new(policy), Sample::default());
    let now = Branch { date: 0, state: problem.origin.as_slice().into(), paths };
    pool.follow(&[now], &mut normals, clock, |_, value| sample.push(value.into(), 0.0))?;
    sample.work = pool.work;
    if let Some(halved) = problem.halved() {
        let mut pair =
            [CoupledPaths::new(problem, fit), CoupledPaths::new(problem, fit).in_half_steps(halved)];
        let paths_a_pair = if problem.process.model.decouples() { 2 } else { 8 };
        for _ in 0..paths.div_ceil(paths_a_pair * BLOCK) {
            sample.work += CoupledPaths::run_together(&mut pair, &mut normals, clock)? * 2;
            for (whole, halved) in pair[0].earned.iter().zip(pair[1].earned.iter()) {
                sample.halving_gains.push((halved - whole).into());
            }
        }
    }
    Ok(sample)
}
