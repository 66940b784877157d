//! Samples that are drawn in blocks, in parallel, and summed in order.

use std::ops::Range;

use rayon::prelude::*;

use crate::watch::Clock;
use crate::{Estimate, Phase, Stopped};

/// How far to grow a sample now, and the final size against which progress is reported.
#[derive(Clone, Copy)]
pub struct Size {
    pub paths: usize,
    pub planned: usize,
    pub phase: Phase,
}

/// Running sums of some observations.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moments {
    pub count: usize,
    sum: f64,
    squares: f64,
}

impl Moments {
    pub fn push(&mut self, value: f64) {
        self.count += 1;
        self.sum += value;
        self.squares += value * value;
    }

    pub fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.sum += other.sum;
        self.squares += other.squares;
    }

    pub fn mean(&self) -> f64 {
        self.sum / self.count.max(1) as f64
    }

    fn variance(&self) -> f64 {
        (self.squares - self.sum * self.mean()).max(0.0) / (self.count as f64 - 1.0).max(1.0)
    }

    /// The mean, with an error that counts one more observation that is off by `unseen`. A sample that met
    /// no rare event has only shown that such events are rarer than about one in its size.
    pub fn estimate(&self, unseen: f64) -> Estimate {
        let count = self.count.max(1) as f64;
        Estimate {
            value: self.mean(),
            std_error: (self.variance() / count + (unseen / count).powi(2)).sqrt(),
        }
    }
}

/// The paths of one bound.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sample {
    pub(super) values: Moments,
    /// Of each gap: what it gains with half the inner paths, which is about what their noise adds already; and the allowance
    /// where the rule first stops.
    pub inner_noise: Moments,
    pub allowances: Moments,
    /// On further paths, where steps are not exact: the value in half steps less that in whole ones.
    pub halving_gains: Moments,
    /// Path steps that it took.
    pub work: u64,
}

impl Sample {
    fn merge(&mut self, other: &Self) {
        self.values.merge(&other.values);
        self.halving_gains.merge(&other.halving_gains);
        self.inner_noise.merge(&other.inner_noise);
        self.allowances.merge(&other.allowances);
        self.work += other.work;
    }

    pub fn count(&self) -> usize {
        self.values.count
    }

    /// What exact steps would add to the values. A bias of first order is halved with the step, so it is twice the gain.
    pub fn stepping_bias(&self) -> Estimate {
        self.halving_gains.estimate(0.0).times(2.0)
    }

    /// With that bias made up for.
    pub fn mean(&self) -> f64 {
        self.values.mean() + self.stepping_bias().value
    }

    /// Of one value.
    pub fn deviation(&self) -> f64 {
        self.values.variance().sqrt()
    }

    /// Of the mean, times the count.
    pub fn variance(&self) -> f64 {
        self.values.variance() + self.stepping_bias().std_error.powi(2) * self.count() as f64
    }

    /// See [`Moments::estimate`].
    pub fn estimate(&self, unseen: f64) -> Estimate {
        Estimate {
            value: self.mean(),
            std_error: self.values.estimate(unseen).std_error.hypot(self.stepping_bias().std_error),
        }
    }

    /// Grows the sample in blocks of `block_size`, of which it must hold a whole number. `draw` gets
    /// a block's index and size. If time runs out, the blocks before the first unfinished one stay.
    pub fn grow(
        &mut self,
        Size { paths: size, planned, phase }: Size,
        block_size: usize,
        clock: Clock,
        draw: impl Fn(usize, usize) -> Result<Self, Stopped> + Sync,
    ) -> Result<(), Stopped> {
        if self.count() >= size {
            return Ok(());
        }
        let blocks = self.count() / block_size..size.div_ceil(block_size);
        let wave_size = 256 * rayon::current_num_threads();
        for start in blocks.clone().step_by(wave_size) {
            let wave: Range<usize> = start..blocks.end.min(start + wave_size);
            // The bridge hands blocks out in order, so little finished work lies past an unfinished block.
            let drawn = wave.par_bridge().map(|index| {
                clock.report(phase, (index * block_size) as f64 / planned as f64);
                (index, clock.check().and_then(|()| draw(index, block_size.min(size - index * block_size))))
            });
            let mut drawn: Vec<_> = drawn.collect();
            drawn.sort_unstable_by_key(|(index, _)| *index);
            for (_, block) in drawn {
                self.merge(&block?);
            }
        }
        Ok(())
    }
}
