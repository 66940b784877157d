//! One engine for every method: a lower bound from fresh paths, a dual upper bound, and their interval.

mod coupled;
mod dual;
mod interval;
mod lower;
mod policy;
mod pool;
mod price;
mod sample;
mod tails;

pub use coupled::CoupledPaths;
pub use dual::OUTER_BLOCK;
pub use interval::{Limits, Samples};
pub use lower::TEST_BLOCK;
pub use policy::Policy;
pub use pool::PathPool;
pub use price::BoundedPolicy;
pub use sample::{Moments, Sample, Size};

use crate::Stopped;
use crate::math::Streams;
use crate::watch::Clock;

impl Policy {
    /// Grows the sample of what the rule earns.
    pub fn sample_payoffs(
        &self,
        sample: &mut Sample,
        size: Size,
        streams: Streams,
        clock: Clock,
    ) -> Result<(), Stopped> {
        sample.grow(size, TEST_BLOCK, clock, |block, paths| {
            lower::draw(self, paths, streams.normals(block), clock)
        })
    }

    /// Grows the sample of duality gaps, with at most `inner` inner paths from a date.
    pub fn sample_duality_gap(
        &self,
        sample: &mut Sample,
        size: Size,
        inner: usize,
        streams: Streams,
        clock: Clock,
    ) -> Result<(), Stopped> {
        sample.grow(size, OUTER_BLOCK, clock, |block, paths| {
            dual::draw(self, paths, inner, streams.rng(block), clock)
        })
    }
}
