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
mod tiers;

pub use coupled::CoupledPaths;
pub use dual::OUTER_BLOCK;
pub use interval::{Limits, Samples};
pub use lower::TEST_BLOCK;
pub use policy::{Follower, Policy};
pub use pool::capacity;
pub use price::BoundedPolicy;
pub use sample::{Moments, Sample, Size};
pub use tiers::Sampler;

use crate::Stopped;
use crate::math::Streams;
use crate::watch::Clock;

impl Sampler {
    /// Grows the sample of what the rule earns.
    pub fn sample_payoffs(
        &self,
        sample: &mut Sample,
        size: Size,
        streams: Streams,
        clock: Clock,
    ) -> Result<(), Stopped> {
        sample.grow(
            size,
            if self.tiers.len() > 1 { TEST_BLOCK } else { TEST_BLOCK / 4 },
            clock,
            |block, paths| lower::draw(self, paths, streams.normals(block), clock),
        )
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
        sample.grow(
            size,
            if self.tiers.len() > 3 { OUTER_BLOCK } else { OUTER_BLOCK / 4 },
            clock,
            |block, paths| dual::draw(self, paths, inner, streams.rng(block), clock),
        )
    }
}
