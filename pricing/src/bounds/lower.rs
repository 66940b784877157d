//! The lower bound: what the rule earns on paths that it has never seen. No rule earns more than the best one.

use super::pool::{Branch, PathPool, Place, UntilStopped};
use super::{CoupledPaths, Sample, Sampler};
use crate::Stopped;
use crate::simd::{BLOCK, Normals};
use crate::watch::Clock;

/// Paths that share a stream. Few paths at a time are on a finer tier, so with tiers it takes all of them to fill its
/// lanes. Without, a quarter do, which leaves more tasks for the threads.
pub const TEST_BLOCK: usize = 4096;

/// The values of `paths` fresh paths from now, and what shorter steps would add to them.
pub fn draw(sampler: &Sampler, paths: usize, mut normals: Normals, clock: Clock) -> Result<Sample, Stopped> {
    let (problem, mut sample) = (sampler.base(), Sample::default());
    let now = [Branch { place: Place::default(), state: problem.origin.as_slice().into(), paths }];
    let mut visitor = UntilStopped(|_, value: f32| sample.values.push(value.into()));
    sample.work = PathPool::run(sampler, &now, &mut normals, &mut visitor, clock)?;
    if let Some(halved) = problem.halved() {
        let mut pair = [CoupledPaths::on_base(sampler), CoupledPaths::on_base(sampler).in_half_steps(halved)];
        // A pair that falls on both sides of a level differs by its whole jump.
        let paths_a_pair =
            if problem.process.model.decouples() || !problem.trade.contract.is_vanilla() { 2 } else { 8 };
        for _ in 0..paths.div_ceil(paths_a_pair * BLOCK) {
            sample.work += CoupledPaths::run_together(&mut pair, &mut normals, clock)? * 2;
            for (whole, halved) in pair[0].earned.iter().zip(pair[1].earned.iter()) {
                sample.halving_gains.push((halved - whole).into());
            }
        }
    }
    Ok(sample)
}
