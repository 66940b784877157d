//! Batches of paths, and the Greeks that they give.

use rayon::prelude::*;

use super::effort::{self, Paths};
use super::tape::Tape;
use super::{Bump, Direction, Means, Precision, Sums, adjoint, has_density, jumps, spots};
use crate::bounds::{Moments, Sampler};
use crate::contract::Sensitivities;
use crate::math::Streams;
use crate::paths::Problem;
use crate::simd::*;
use crate::watch::Clock;
use crate::{Greek, Stopped};

/// Standard errors come from the scatter of batches. The least paths make this many, and if time runs out the second
/// number will do.
const BATCHES: (usize, usize) = (256, 8);

/// How the paths are differentiated.
pub struct Plan<'a> {
    pub problem: &'a Problem,
    pub sampler: &'a Sampler,
    /// Whether by likelihood ratios.
    pub jumps: bool,
    /// `None` where the correlations are singular.
    pub precision: Option<&'a Precision>,
    pub by_correlation: bool,
    pub cross_gamma: bool,
    /// Each has a direction, and time has the last.
    pub bumps: &'a [Bump],
    pub directions: &'a [Direction],
    /// The steps in gamma's weight. Or else the deviation of the starts, whose draws make the weight.
    pub window: usize,
    pub spread: Option<f32>,
    pub means: Means,
}

impl<'a> Plan<'a> {
    /// For a pilot, which gives first derivatives by the spots and by the steps' laws.
    pub fn plain(sampler: &'a Sampler, precision: Option<&'a Precision>) -> Self {
        let problem = sampler.base();
        Self {
            problem,
            sampler,
            jumps: jumps(&problem.trade),
            precision,
            by_correlation: false,
            cross_gamma: false,
            bumps: &[],
            directions: &[],
            window: 0,
            spread: None,
            means: Means::of(problem, &Sums::new(problem, 0, [false; 2]), false),
        }
    }

    /// Whether every asset has noise of its own in the window, so that a likelihood ratio can move it alone.
    pub fn has_weight(&self, window: usize) -> bool {
        let (market, end) = (&self.problem.trade.market, self.problem.timeline.times[window]);
        let least = 0.02 * market.typical_deviation(0.0) * (end / market.maturity).sqrt();
        self.precision.is_some()
            && end > 1e-6 * market.maturity
            && market
                .assets
                .iter()
                .all(|asset| has_density(&asset.volatility) && asset.deviation(end) > least)
    }

    pub fn run(&self, blocks: usize, mut normals: Normals, clock: Clock) -> Result<Sums, Stopped> {
        let mut sums =
            Sums::new(self.problem, self.directions.len(), [self.cross_gamma, self.by_correlation]);
        let mut tape = Tape::new(self);
        for _ in 0..blocks {
            tape.record(&mut normals, &mut sums, clock)?;
            let gradient = adjoint::sweep(self, &mut tape, &mut sums);
            spots::differentiate(self, &tape, &gradient, &mut sums);
            for (direction, by_asset) in self.directions.iter().zip(&mut sums.followed) {
                direction.follow(&self.problem.process, &mut tape, by_asset);
            }
            (sums.paths, sums.hedged) = (sums.paths + BLOCK as f64, sums.hedged + tape.hedged.total());
        }
        // The first step brings what is paid today, which no discount touches.
        sums.cash[1] -= self.problem.trade.today().1 * sums.paths;
        Ok(sums)
    }

    /// A batch's Greeks, in groups: delta, gamma, the correlations', those of each bump, and theta.
    fn greeks(&self, sums: &Sums) -> Vec<Vec<f64>> {
        let spots = self.problem.trade.market.spots();
        let delta = sums.delta.iter().zip(&spots).map(|(sum, spot)| sum / spot);
        let gamma = sums.gamma.places().map(|(i, j)| {
            (sums.gamma.symmetric(i, j) - if i == j { sums.delta[i] } else { 0.0 }) / spots[i] / spots[j]
        });
        let correlation =
            sums.correlation.places().map(|(i, j)| f64::from(i != j) * sums.correlation.symmetric(i, j));
        let mut groups: Vec<Vec<f64>> = vec![delta.collect(), gamma.collect(), correlation.collect()];
        for (index, (direction, followed)) in self.directions.iter().zip(&sums.followed).enumerate() {
            let (by_asset, by_discounts) = direction.slopes(sums, followed);
            let is_by_asset = self.bumps.get(index).is_some_and(|bump| bump.is_by_asset());
            groups.push(if is_by_asset {
                by_asset
            } else {
                vec![by_asset.iter().sum::<f64>() + by_discounts]
            });
        }
        groups.iter_mut().flatten().for_each(|sum| *sum /= sums.paths);
        groups
    }

    /// Takes the least paths, and more until the Greeks are sharp. If time runs out, the batches before the first
    /// unfinished one stay, provided that they are enough.
    pub fn sample(
        &self,
        paths: Paths,
        rare_payoff: f64,
        streams: Streams,
        clock: Clock,
    ) -> Result<Sensitivities, Stopped> {
        let blocks = (paths.least as usize).div_ceil(BATCHES.0 * BLOCK);
        let (most, wave) =
            ((BATCHES.0 as f64 * paths.most / paths.least) as usize, 4 * rayon::current_num_threads());
        let batch = |index| Ok(self.greeks(&self.run(blocks, streams.normals(1 + index), clock)?));
        let waves = (0..most)
            .step_by(wave)
            .flat_map(|first| (first..most.min(first + wave)).into_par_iter().map(batch).collect::<Vec<_>>());
        let (mut samples, unseen) = (Vec::<Vec<Moments>>::new(), rare_payoff / (blocks * BLOCK) as f64);
        for (done, groups) in waves.enumerate() {
            let may_end = done >= BATCHES.0 && done.is_multiple_of(BATCHES.0 / 4);
            let groups = match groups {
                _ if may_end && effort::is_sharp(&self.sensitivities(&samples, unseen)) => break,
                Err(Stopped::OutOfTime) if done >= BATCHES.1 => break,
                groups => groups?,
            };
            samples.resize(groups.len(), vec![]);
            for (sample, group) in samples.iter_mut().zip(groups) {
                sample.resize(group.len(), Moments::default());
                sample.iter_mut().zip(group).for_each(|(moments, value)| moments.push(value));
            }
        }
        Ok(self.sensitivities(&samples, unseen))
    }

    /// `unseen` is what a path that the sample has not met would add to a batch's value, over a natural move.
    fn sensitivities(&self, samples: &[Vec<Moments>], unseen: f64) -> Sensitivities {
        let (market, assets) = (&self.problem.trade.market, self.problem.assets());
        let group = |index: usize, natural_size: f64| -> Vec<Greek> {
            samples[index].iter().map(|moments| moments.estimate(unseen / natural_size).into()).collect()
        };
        let rows =
            |entries: Vec<Greek>| -> Vec<Vec<Greek>> { entries.chunks(assets).map(<[_]>::to_vec).collect() };
        let spot_move =
            market.spots().into_iter().fold(0.0, f64::max) * market.typical_deviation(0.0).clamp(1e-4, 1.0);
        let mut greeks = Sensitivities {
            delta: group(0, spot_move),
            gamma: group(1, spot_move * spot_move),
            theta: group(3 + self.bumps.len(), market.maturity)[0],
            ..Sensitivities::default()
        };
        if self.cross_gamma {
            greeks.cross_gamma = rows(std::mem::take(&mut greeks.gamma));
            greeks.gamma = (0..assets).map(|asset| greeks.cross_gamma[asset][asset]).collect();
        }
        if self.by_correlation {
            greeks.correlation = rows(group(2, 1.0));
        }
        for (index, bump) in self.bumps.iter().enumerate() {
            bump.record(group(3 + index, bump.natural_size(market)), &mut greeks);
        }
        greeks
    }
}
