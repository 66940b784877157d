//! What a batch of paths adds up. Every Greek is linear in these sums.

use crate::paths::Problem;
use crate::simd::*;

/// Sums over paths. Money is discounted, and derivatives by spots are by their logarithms.
pub struct Sums {
    pub paths: f64,
    /// Of the cash less the martingale, where the payoff jumps.
    pub hedged: f64,
    /// By date: the cash paid, and the paths to which the contract has done nothing so far.
    pub cash: Vec<f64>,
    pub quiet: Vec<f64>,
    /// By date before the maturity, in a pilot alone: the American allowance of the paths that stop.
    pub allowance: Vec<f64>,
    /// By step: the paths that take it, and the squares of what it does to the tangent of the most skewed asset.
    pub live: Vec<f64>,
    pub tangent_variance: Vec<f64>,
    /// By step and asset: the derivatives by its law.
    pub by_centre: Vec<f64>,
    pub by_deviation: Vec<f64>,
    pub delta: Vec<f64>,
    pub gamma: Square,
    pub correlation: Square,
    /// By direction and asset; see [`Direction::follow`](super::direction::Direction::follow).
    pub followed: Vec<Vec<f64>>,
}

impl Sums {
    /// `whole` says which of gamma and the correlation's Greek are kept off the diagonal.
    pub fn new(problem: &Problem, directions: usize, whole: [bool; 2]) -> Self {
        let (assets, steps) = (problem.assets(), problem.steps());
        let [gamma, correlation] = whole.map(|is_whole| Square {
            assets,
            entries: vec![0.0; if is_whole { assets * assets } else { assets }],
        });
        Self {
            paths: 0.0,
            hedged: 0.0,
            cash: vec![0.0; steps + 1],
            quiet: vec![0.0; steps + 1],
            allowance: vec![0.0; steps],
            live: vec![0.0; steps],
            tangent_variance: vec![0.0; steps],
            by_centre: vec![0.0; steps * assets],
            by_deviation: vec![0.0; steps * assets],
            delta: vec![0.0; assets],
            gamma,
            correlation,
            followed: vec![vec![0.0; assets]; directions],
        }
    }
}

/// A matrix by assets, or its diagonal alone.
pub struct Square {
    assets: usize,
    entries: Vec<f64>,
}

impl Square {
    fn is_whole(&self) -> bool {
        self.entries.len() > self.assets
    }

    fn index(&self, i: usize, j: usize) -> usize {
        if self.is_whole() { i * self.assets + j } else { i }
    }

    /// The rows and columns of the entries that it keeps, row by row.
    pub fn places(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let (assets, is_whole) = (self.assets, self.is_whole());
        (0..assets).flat_map(move |i| if is_whole { 0..assets } else { i..i + 1 }.map(move |j| (i, j)))
    }

    pub fn add(&mut self, entry: impl Fn(usize, usize) -> f64) {
        self.places().zip(&mut self.entries).for_each(|((i, j), sum)| *sum += entry(i, j));
    }

    pub fn add_products(&mut self, rows: &[Column], columns: &[Column]) {
        self.add(|i, j| (rows[i] * columns[j]).total());
    }

    pub fn add_to_diagonal(&mut self, asset: usize, amount: f64) {
        let index = self.index(asset, asset);
        self.entries[index] += amount;
    }

    /// The mean of an entry and its mirror image, which estimate the same number.
    pub fn symmetric(&self, i: usize, j: usize) -> f64 {
        (self.entries[self.index(i, j)] + self.entries[self.index(j, i)]) / 2.0
    }
}

/// What a pilot shows of the means that serve as control variates. Any values leave the Greeks unbiased.
pub struct Means {
    /// Of the cash less the martingale.
    pub value: f32,
    /// By step and asset, among the paths that take the step.
    pub by_centre: Vec<f32>,
    pub delta: Vec<f32>,
    /// The move of the log spots that goes with a move of the value by one.
    pub direction: Vec<f32>,
}

impl Means {
    /// With `is_spread`, gamma's weight is that of starts which are spread alike and independently.
    pub fn of(problem: &Problem, pilot: &Sums, is_spread: bool) -> Self {
        let (market, assets, paths) = (&problem.trade.market, problem.assets(), pilot.paths.max(1.0));
        let delta: Vec<f64> = pilot.delta.iter().map(|sum| sum / paths).collect();
        let deviations: Vec<f64> =
            market.assets.iter().map(|asset| asset.deviation(market.maturity)).collect();
        let covariance = |i: usize, j: usize| match is_spread {
            true => f64::from(i == j),
            false => deviations[i] * deviations[j] * market.correlations.between(i, j),
        };
        let direction: Vec<f64> =
            (0..assets).map(|i| (0..assets).map(|j| covariance(i, j) * delta[j]).sum()).collect();
        let along: f64 = direction.iter().zip(&delta).map(|(entry, delta)| entry * delta).sum();
        let scaled = |list: &[f64], factor: f64| list.iter().map(|entry| (entry * factor) as f32).collect();
        let by_centre =
            pilot.by_centre.iter().enumerate().map(|(entry, sum)| sum / pilot.live[entry / assets].max(1.0));
        Self {
            value: (pilot.hedged / paths) as f32,
            by_centre: by_centre.map(|mean| mean as f32).collect(),
            delta: scaled(&delta, 1.0),
            direction: scaled(&direction, if along > 1e-20 { 1.0 / along } else { 0.0 }),
        }
    }
}
