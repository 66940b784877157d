//! A mean over several normal factors, on a sparse grid that grows where it gains most: Gerstner and Griebel (2003),
//! "Dimension-adaptive tensor-product quadrature".
//!
//! A product rule takes a Gauss–Hermite rule of some level along each factor. Its *surplus* is its mixed difference from
//! the rules one level lower, and the mean is the sum of the surpluses. Those on the frontier estimate the error.

use std::collections::{BinaryHeap, HashMap};
use std::sync::OnceLock;

use crate::Stopped;
use crate::market::eigen;
use crate::watch::Clock;

/// Of a grid, since each takes four bits of [`Levels`].
pub const MOST_FACTORS: usize = 16;
/// Nodes along a factor, by level.
pub const NODES: [usize; 11] = [1, 3, 5, 9, 15, 25, 41, 67, 109, 177, 287];
/// Along each factor alone. Its nodes reach 6 standard deviations.
const LEAST_LEVEL: usize = 4;
/// Nodes that are evaluated whatever the time limit, in about a millisecond.
const QUICK_NODES: usize = 10_000;
/// A surplus may be small by chance, so it counts as at least this share of the least one before it.
const INHERITED: f64 = 0.05;

/// A level for each factor.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Levels(u64);

impl Levels {
    fn of(self, factor: usize) -> usize {
        (self.0 >> (4 * factor)) as usize & 15
    }

    fn raised(self, factor: usize) -> Self {
        Self(self.0 + (1 << (4 * factor)))
    }

    fn lowered(self, factor: usize) -> Self {
        Self(self.0 - (1 << (4 * factor)))
    }

    /// The factors with more than one node, and their levels.
    pub fn used(self) -> impl Iterator<Item = (usize, usize)> {
        let factors = (u64::BITS - self.0.leading_zeros()).div_ceil(4) as usize;
        (0..factors).map(move |factor| (factor, self.of(factor))).filter(|(_, level)| *level > 0)
    }
}

/// The nodes and weights of a level for the standard normal law, by Golub and Welsch's method.
pub fn gauss_hermite(level: usize) -> &'static [(f64, f64)] {
    static RULES: [OnceLock<Vec<(f64, f64)>>; NODES.len()] = [const { OnceLock::new() }; NODES.len()];
    RULES[level].get_or_init(|| {
        let (nodes, vectors) =
            eigen(NODES[level], |i, j| if i.abs_diff(j) == 1 { (i.max(j) as f64).sqrt() } else { 0.0 });
        let rule = nodes.into_iter().enumerate().map(|(k, node)| (node, vectors[(0, k)].powi(2)));
        rule.filter(|(_, weight)| *weight > 1e-24).collect()
    })
}

struct Rule {
    means: Vec<f64>,
    /// The sum of the sizes of its surpluses.
    surplus: f64,
}

/// `product_rule` gives the means of any number of functions at once.
pub struct SparseGrid<F> {
    product_rule: F,
    factors: usize,
    rules: HashMap<Levels, Rule>,
    /// The rules that are not yet refined, by the bits of what they add to the error.
    frontier: BinaryHeap<(u64, Levels)>,
    pub means: Vec<f64>,
    /// An estimate of the sum of the means' errors.
    pub error: f64,
    /// Evaluated so far.
    nodes: usize,
}

impl<F: FnMut(Levels) -> Vec<f64>> SparseGrid<F> {
    /// The least grid whose error can be judged. It reaches far into the tails of each factor.
    pub fn new(factors: usize, product_rule: F) -> Self {
        let (rules, frontier, means) = (HashMap::with_capacity(64), BinaryHeap::new(), vec![]);
        let mut grid = Self { product_rule, factors, rules, frontier, means, error: 0.0, nodes: 0 };
        grid.add(Levels::default());
        grid.refine();
        for factor in 0..factors {
            grid.add((0..LEAST_LEVEL).fold(Levels::default(), |levels, _| levels.raised(factor)));
        }
        grid
    }

    /// Goes on until `is_done(means, error, nodes)`, the time is out, or there are no more levels.
    pub fn refine_until(
        &mut self,
        clock: Clock,
        is_done: impl Fn(&[f64], f64, usize) -> bool,
    ) -> Result<(), Stopped> {
        while !is_done(&self.means, self.error, self.nodes) && self.refine() {
            match clock.check() {
                Err(Stopped::OutOfTime) if self.nodes > QUICK_NODES => break,
                Err(Stopped::Cancelled) => return Err(Stopped::Cancelled),
                _ => {}
            }
        }
        Ok(())
    }

    /// Adds each rule that is one level above the one with the largest error. Returns `false` if there are no more levels.
    fn refine(&mut self) -> bool {
        let can_rise = |levels: Levels| levels.used().all(|(_, level)| level + 1 < NODES.len());
        let Some(&(error, levels)) = self.frontier.peek().filter(|(_, levels)| can_rise(*levels)) else {
            return false;
        };
        self.frontier.pop();
        self.error = (self.error - f64::from_bits(error)).max(0.0);
        (0..self.factors).for_each(|factor| self.add(levels.raised(factor)));
        true
    }

    /// With any lower rules that are missing.
    fn add(&mut self, levels: Levels) {
        if self.rules.contains_key(&levels) {
            return;
        }
        levels.used().for_each(|(factor, _)| self.add(levels.lowered(factor)));
        let means = (self.product_rule)(levels);
        let mut surpluses = means.clone();
        self.add_lower(levels, 0, -1.0, &mut surpluses);
        self.means.resize(means.len(), 0.0);
        self.means.iter_mut().zip(&surpluses).for_each(|(mean, surplus)| *mean += surplus);
        let surplus: f64 = surpluses.iter().map(|surplus| surplus.abs()).sum();
        let before = levels.used().map(|(factor, _)| self.rules[&levels.lowered(factor)].surplus);
        let error = surplus.max(INHERITED * before.reduce(f64::min).unwrap_or(0.0));
        self.rules.insert(levels, Rule { means, surplus });
        self.frontier.push((error.to_bits(), levels));
        self.error += error;
        self.nodes += levels.used().map(|(_, level)| NODES[level]).product::<usize>();
    }

    /// Adds, with alternating signs, every rule that is one level lower along some of the factors from `first` on.
    fn add_lower(&self, levels: Levels, first: usize, sign: f64, sums: &mut [f64]) {
        for (factor, _) in levels.used().filter(|(factor, _)| *factor >= first) {
            let lower = levels.lowered(factor);
            sums.iter_mut().zip(&self.rules[&lower].means).for_each(|(sum, mean)| *sum += sign * mean);
            self.add_lower(lower, factor + 1, -sign, sums);
        }
    }
}
