//! The sums over pairs of nodes. No matrix of weights is ever stored.
//!
//! Points are placed so that a [`Metric`] gives the transition density `k(x, y)`. Target `n` is the successor
//! of source `n`, and each target's weights are taken relative to that pair's: their sum is then at least 1,
//! however short the step and however many the assets.

use super::density::Metric;
use crate::simd::*;

/// Targets taken at once, so that each source is loaded once for all of them.
pub const TILE: usize = 4;

/// Relative weights are clamped to `2^±RANGE`, clear of overflow and of slow subnormal numbers.
const RANGE: f32 = 60.0;
/// While a target's `|y|²` is under this, `|x|² − 2x·y + |y|²` loses less than about 1e-4 to rounding. That takes one
/// operation an axis where differences take two, which counts on a CPU whose additions share ports with its products.
const NEAR: f32 = 512.0;

/// Whitened nodes: block after block, a column an axis.
pub struct NodeSet {
    metric: Metric,
    pub rank: usize,
    pub count: usize,
    pub columns: Vec<Column>,
}

impl NodeSet {
    pub fn new(metric: Metric, count: usize, mut columns: Vec<Column>) -> Self {
        let rank = columns.len() / count.div_ceil(BLOCK);
        if !count.is_multiple_of(BLOCK) {
            // The points that fill up the last block go where they weigh nothing.
            columns[count / BLOCK * rank][count % BLOCK..].fill(1e15);
        }
        Self { metric, rank, count, columns }
    }

    pub fn blocks(&self) -> impl Iterator<Item = &[Column]> {
        self.columns.chunks_exact(self.rank)
    }

    #[inline(always)]
    pub fn coordinate(&self, node: usize, axis: usize) -> f32 {
        self.columns[node / BLOCK * self.rank + axis][node % BLOCK]
    }
}

/// The weights of a few targets on every source.
pub struct Tile {
    /// By block of sources.
    weights: Vec<[Column; TILE]>,
    /// `|x|²`, by block of sources.
    squares: Vec<Column>,
    /// By axis.
    targets: Vec<[f32; TILE]>,
    sums: [f32; TILE],
    /// `log₂ Σₘ k(xₘ, y)` of each target.
    pub log_densities: [f32; TILE],
}

impl Tile {
    pub fn new(sources: &NodeSet) -> Self {
        let weights = vec![[Column::ZERO; TILE]; sources.count.div_ceil(BLOCK)];
        Self {
            weights,
            squares: sources
                .blocks()
                .map(|block| block.iter().fold(Column::ZERO, |sum, x| sum + *x * *x))
                .collect(),
            targets: vec![[0.0; TILE]; sources.rank],
            sums: [1.0; TILE],
            log_densities: [0.0; TILE],
        }
    }

    /// Weighs the targets from `first` on; past the end it repeats the last.
    pub fn weigh(&mut self, sources: &NodeSet, targets: &NodeSet, first: usize) {
        vectorized!(simd => self.weigh_with(simd, sources, targets, first));
    }

    /// Adds `Σ valueₙ · k(x, yₙ) / Σₘ k(xₘ, yₙ)`, over the targets last weighed, to each source's total.
    pub fn spread(&self, values: [f32; TILE], totals: &mut [Column]) {
        let shares: [f32; TILE] = std::array::from_fn(|target| values[target] / self.sums[target]);
        vectorized!(simd => for (total, weights) in totals.iter_mut().zip(&self.weights) {
            for part in 0..PARTS {
                let mut sum = total.load(simd, part);
                for target in 0..TILE {
                    sum = weights[target].load(simd, part).mul_add(shares[target], sum);
                }
                total.store(part, sum);
            }
        });
    }

    #[inline(always)]
    fn weigh_with<S: Simd>(&mut self, simd: S, sources: &NodeSet, targets: &NodeSet, first: usize) {
        let euclidean = matches!(sources.metric, Metric::Euclidean);
        let (mut own, nodes) =
            ([0.0; TILE], [0, 1, 2, 3].map(|target| (first + target).min(targets.count - 1)));
        for (axis, tile) in self.targets[..targets.rank].iter_mut().enumerate() {
            for target in 0..TILE {
                tile[target] = targets.coordinate(nodes[target], axis);
                own[target] += (tile[target] - sources.coordinate(nodes[target], axis)).powi(2);
            }
        }
        if !euclidean {
            for (target, node) in nodes.into_iter().enumerate() {
                let (block, y) =
                    (&sources.columns[node / BLOCK * sources.rank..][..sources.rank], |j: usize| {
                        self.targets[j][target]
                    });
                own[target] = sources.metric.exponent(simd, block, node % BLOCK / LANES, y)[node % LANES];
            }
        }
        let squares: [f32; TILE] =
            std::array::from_fn(|target| self.targets.iter().map(|y| y[target] * y[target]).sum());
        let is_near = euclidean && squares.iter().all(|square| *square < NEAR);
        if is_near {
            self.targets.iter_mut().for_each(|y| *y = y.map(|y| 2.0 * y));
        }
        // Exponents first and exponentials after, so that each loop fits the registers.
        let mut sums = [Lanes::splat(simd, 0.0); TILE];
        for ((block, weights), square) in sources.blocks().zip(&mut self.weights).zip(&self.squares) {
            for part in 0..PARTS {
                let mut exponents = [Lanes::splat(simd, 0.0); TILE];
                if is_near {
                    for target in 0..TILE {
                        exponents[target] = (own[target] - squares[target]) - square.load(simd, part);
                    }
                    for (axis, doubled) in block.iter().zip(&self.targets) {
                        for target in 0..TILE {
                            exponents[target] =
                                axis.load(simd, part).mul_add(doubled[target], exponents[target]);
                        }
                    }
                } else if euclidean {
                    for target in 0..TILE {
                        exponents[target] = Lanes::splat(simd, own[target]);
                    }
                    for (axis, tile) in block.iter().zip(&self.targets) {
                        for target in 0..TILE {
                            let difference = axis.load(simd, part) - tile[target];
                            exponents[target] = difference.mul_add(-difference, exponents[target]);
                        }
                    }
                } else {
                    for (target, exponent) in exponents.iter_mut().enumerate() {
                        *exponent = own[target]
                            - sources.metric.exponent(simd, block, part, |j| self.targets[j][target]);
                    }
                }
                for target in 0..TILE {
                    weights[target].store(part, exponents[target].max(-RANGE).min(RANGE));
                }
            }
            for target in 0..TILE {
                for part in 0..PARTS {
                    let weight = exp2_coarse(weights[target].load(simd, part));
                    weights[target].store(part, weight);
                    sums[target] += weight;
                }
            }
        }
        for target in 0..TILE {
            self.sums[target] = sums[target].reduce_sum();
            self.log_densities[target] = self.sums[target].log2() - own[target];
        }
    }
}

/// The next date's nodes, as seen from any state.
pub struct Targets {
    pub node_set: NodeSet,
    /// By node.
    pub log_densities: Vec<f32>,
    pub values: Vec<f32>,
}

/// A node drawn for each path in proportion to its weight, and the `log₂` of the weight of all that were candidates.
pub struct Draw {
    pub nodes: Column,
    pub log_weight: Column,
}

impl Targets {
    pub fn bytes(&self) -> usize {
        4 * (self.node_set.rank + 2) * self.node_set.count
    }

    /// `log₂` of the weight of `node` for each of a block's whitened points.
    #[inline(always)]
    fn log_weights<S: Simd>(&self, simd: S, points: &[Column], node: usize) -> [Lanes<S>; PARTS] {
        let mut sums = [Lanes::splat(simd, self.log_densities[node]); PARTS];
        if !matches!(self.node_set.metric, Metric::Euclidean) {
            for (part, sum) in sums.iter_mut().enumerate() {
                *sum +=
                    self.node_set.metric.exponent(simd, points, part, |j| self.node_set.coordinate(node, j));
            }
        } else {
            for (axis, column) in points.iter().enumerate() {
                let y = self.node_set.coordinate(node, axis);
                for (part, sum) in sums.iter_mut().enumerate() {
                    let difference = column.load(simd, part) - y;
                    *sum = difference.mul_add(difference, *sum);
                }
            }
        }
        [-sums[0], -sums[1], -sums[2], -sums[3]]
    }

    /// `Σₙ valueₙ · k(x, yₙ) / Σₘ k(xₘ, yₙ)` for a block of whitened points `x`.
    pub fn weighted_sum(&self, points: &[Column]) -> Column {
        vectorized!(simd => self.weighted_sum_with(simd, points))
    }

    #[inline(always)]
    fn weighted_sum_with<S: Simd>(&self, simd: S, points: &[Column]) -> Column {
        let mut total = Column::ZERO;
        for (node, &value) in self.values.iter().enumerate() {
            for (part, log_weight) in self.log_weights(simd, points, node).into_iter().enumerate() {
                total.store(
                    part,
                    exp2_coarse(log_weight.max(-RANGE).min(RANGE)).mul_add(value, total.load(simd, part)),
                );
            }
        }
        total
    }

    /// Draws one of `candidates` for each of a block's whitened points, by reservoir sampling with these
    /// uniform `uniforms`, one a node. `scratch` is working space.
    pub fn draw(
        &self,
        points: &[Column],
        candidates: std::ops::Range<usize>,
        uniforms: &[f32],
        scratch: &mut Vec<Column>,
    ) -> Draw {
        let log_weights = room(scratch, candidates.len());
        vectorized!(simd => self.draw_with(simd, points, candidates.start, &uniforms[candidates], log_weights))
    }

    #[inline(always)]
    fn draw_with<S: Simd>(
        &self,
        simd: S,
        points: &[Column],
        first: usize,
        uniforms: &[f32],
        log_weights: &mut [Column],
    ) -> Draw {
        let mut largest = [Lanes::splat(simd, f32::MIN); PARTS];
        for (offset, column) in log_weights.iter_mut().enumerate() {
            for (part, log_weight) in self.log_weights(simd, points, first + offset).into_iter().enumerate() {
                column.store(part, log_weight);
                largest[part] = largest[part].max(log_weight);
            }
        }
        let mut draw = Draw { nodes: Column::ZERO, log_weight: Column::ZERO };
        for (part, largest) in largest.into_iter().enumerate() {
            let (mut total, mut node) = (Lanes::splat(simd, 0.0), Lanes::splat(simd, first as f32));
            let mut candidate = node;
            for (column, &lot) in log_weights.iter().zip(uniforms) {
                let weight = exp2_rough((column.load(simd, part) - largest).max(-RANGE));
                total += weight;
                node = weight.simd_gt(total * lot).select(candidate, node);
                candidate += 1.0;
            }
            draw.nodes.store(part, node);
            draw.log_weight.store(part, ln(total).mul_add(std::f32::consts::LOG2_E, largest));
        }
        draw
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::math::{Purpose, Streams};

    const COUNT: usize = 150;

    /// Sources, their successors, and `k(xᵢ, yⱼ) / Σₘ k(xₘ, yⱼ)` in f64.
    fn mesh(rank: usize, spread: f32) -> (NodeSet, Targets, Vec<Vec<f64>>) {
        let mut normals = Streams::new(5, Purpose::Training).normals(0);
        let (mut xs, mut ys) = (vec![Column::ZERO; 3 * rank], vec![Column::ZERO; 3 * rank]);
        normals.fill(&mut xs);
        normals.fill(&mut ys);
        for (x, y) in xs.iter_mut().zip(&mut ys) {
            *x = Column::from_fn(|i| spread * x[i]);
            *y = Column::from_fn(|i| x[i] + 0.85 * y[i]);
        }
        let (sources, node_set) =
            (NodeSet::new(Metric::Euclidean, COUNT, xs), NodeSet::new(Metric::Euclidean, COUNT, ys));
        let kernel = |i, j| {
            (0..rank)
                .map(|a| -f64::from(sources.coordinate(i, a) - node_set.coordinate(j, a)).powi(2))
                .sum::<f64>()
                .exp2()
        };
        let densities: Vec<f64> = (0..COUNT).map(|j| (0..COUNT).map(|m| kernel(m, j)).sum()).collect();
        let weights = (0..COUNT).map(|i| (0..COUNT).map(|j| kernel(i, j) / densities[j]).collect()).collect();
        let log_densities = densities.iter().map(|density| density.log2() as f32).collect();
        (
            sources,
            Targets { node_set, log_densities, values: (0..COUNT).map(|j| 1.0 + (j % 7) as f32).collect() },
            weights,
        )
    }

    #[test]
    fn sums_match_f64_even_where_f32_densities_underflow() {
        for ((rank, spread), level) in [(1, 3.0), (2, 15.0), (5, 1.0), (300, 0.1)]
            .into_iter()
            .flat_map(|case| levels().into_iter().map(move |l| (case, l)))
        {
            let (sources, targets, weights) = mesh(rank, spread);
            let (mut tile, mut totals) = (Tile::new(&sources), [Column::ZERO; 3]);
            for first in (0..COUNT).step_by(TILE) {
                dispatch!(level, simd => tile.weigh_with(simd, &sources, &targets.node_set, first));
                assert!((tile.log_densities[0] - targets.log_densities[first]).abs() < 1e-3);
                tile.spread(
                    std::array::from_fn(|t| targets.values.get(first + t).copied().unwrap_or(0.0)),
                    &mut totals,
                );
            }
            let from_anywhere: Vec<Column> = sources
                .blocks()
                .map(|x| dispatch!(level, simd => targets.weighted_sum_with(simd, x)))
                .collect();
            for (i, row) in weights.iter().enumerate() {
                let wanted: f64 = row.iter().zip(&targets.values).map(|(w, v)| w * f64::from(*v)).sum();
                for sums in [&totals[..], &from_anywhere] {
                    assert!(
                        (f64::from(flatten(sums)[i]) / wanted - 1.0).abs() < 1e-3,
                        "{level:?}, rank {rank}"
                    );
                }
            }
        }
    }

    #[test]
    fn nodes_are_drawn_in_proportion_to_their_weights() {
        const DRAWS: usize = 4000;
        let (sources, targets, weights) = mesh(2, 1.0);
        let (points, row) = (sources.blocks().next().unwrap(), &weights[9][20..50]);
        let (mut rng, total) = (Streams::new(6, Purpose::MeshSampling).rng(0), row.iter().sum::<f64>());
        for level in levels() {
            let mut counts = [0.0; 30];
            for _ in 0..DRAWS {
                let uniforms: Vec<f32> = (0..30).map(|_| rng.random()).collect();
                let draw = dispatch!(level, simd => targets.draw_with(simd, points, 20, &uniforms, &mut [Column::ZERO; 30]));
                assert!((f64::from(draw.log_weight[9]) - total.log2()).abs() < 5e-3);
                counts[draw.nodes[9] as usize - 20] += 1.0;
            }
            for (count, weight) in counts.iter().zip(row) {
                let expected = DRAWS as f64 * weight / total;
                assert!(
                    (count - expected).abs() <= 4.0 * expected.sqrt() + 1.0,
                    "{count} draws for {expected}"
                );
            }
        }
    }
}
