//! Where a boundary is held and where its integrals are sampled. None of it depends on the contract.
//!
//! Time to the maturity is `τ = z²` with `z` in (0, 1]. A boundary's depth is `z` times a polynomial in `z`,
//! known by its values at Chebyshev nodes.

use std::f64::consts::PI;
use std::sync::OnceLock;

use crate::math::quadrature::gauss_legendre;
use crate::simd::double::{DOUBLES, Doubles, Octet};
use crate::simd::*;

/// The nodes of each level, and the points of the quadrature at each node.
const SIZES: [(usize, usize); LEVELS] = [(8, 6), (16, 9), (32, 18), (64, 36)];
pub const LEVELS: usize = 4;

/// Keeps the barycentric formula finite at a node itself.
const APART: f64 = 1e-100;

pub struct Scheme {
    /// `z`, rising to 1.
    pub nodes: Vec<Octet>,
    /// The quadrature over the wait `t` from 0 to `z²`: each point's `√t / z`, and its weight over `z²`.
    pub points: Vec<(f64, f64)>,
    /// Of the barycentric formula, by node.
    weights: Vec<f64>,
    /// By octet of nodes, then by point, then by node: the share of that node's depth in the depth after the wait.
    shares: Vec<Octet>,
}

impl Scheme {
    pub fn of(level: usize) -> &'static Self {
        static SCHEMES: [OnceLock<Scheme>; LEVELS] = [const { OnceLock::new() }; LEVELS];
        SCHEMES[level].get_or_init(|| Self::new(SIZES[level]))
    }

    fn new((count, points): (usize, usize)) -> Self {
        let nodes: Vec<f64> =
            (1..=count).map(|j| (1.0 - (PI * j as f64 / count as f64).cos()) / 2.0).collect();
        // Leaving out the node at 0 multiplies each weight by its z, and dividing the depth by z takes that back.
        let weights: Vec<f64> =
            (1..=count).map(|j| (-1f64).powi(j as i32) * if j == count { 0.5 } else { 1.0 }).collect();
        let shares_at = |z: f64| -> Vec<f64> {
            let terms = nodes.iter().zip(&weights).map(|(node, weight)| weight / (z - node + APART));
            let total: f64 = terms.clone().zip(&nodes).map(|(term, node)| term * node).sum();
            terms.map(|term| z * term / total).collect()
        };
        // With z(1 − m²) left after the wait, both that and √t are smooth in m.
        let (rule, octets, mut shares) = (gauss_legendre(points), nodes.as_chunks::<DOUBLES>().0, vec![]);
        for octet in octets {
            for (m, _) in &rule {
                let by_lane = octet.map(|z| shares_at(z * (1.0 - m * m)));
                shares.extend((0..count).map(|node| std::array::from_fn(|lane| by_lane[lane][node])));
            }
        }
        let point = |&(m, weight): &(f64, f64)| (m * (2.0 - m * m).sqrt(), weight * 4.0 * m * (1.0 - m * m));
        Self { nodes: octets.to_vec(), points: rule.iter().map(point).collect(), weights, shares }
    }

    /// Each of some depths at any `z`, given them at the nodes.
    #[inline(always)]
    pub fn interpolate<S: Simd, const N: usize>(
        &self,
        depths: [&[Octet]; N],
        z: Doubles<S>,
    ) -> [Doubles<S>; N] {
        let mut total = Doubles::splat(z.simd, 0.0);
        let mut sums = [total; N];
        for (j, (&node, &weight)) in self.nodes.as_flattened().iter().zip(&self.weights).enumerate() {
            let term = weight / (z - node + APART);
            total = term.mul_add(node, total);
            for (sum, depths) in sums.iter_mut().zip(depths) {
                *sum = term.mul_add(depths.as_flattened()[j], *sum);
            }
        }
        let scale = z / total;
        for sum in &mut sums {
            *sum *= scale;
        }
        sums
    }

    /// By node.
    #[inline(always)]
    pub fn shares(&self, octet: usize, point: usize) -> &[Octet] {
        let nodes = self.weights.len();
        &self.shares[(octet * self.points.len() + point) * nodes..][..nodes]
    }

    /// The depths after a point's wait.
    #[inline(always)]
    pub fn depths<S: Simd>(&self, simd: S, octet: usize, point: usize, at_nodes: &[Octet]) -> Doubles<S> {
        let mut sums = [Doubles::splat(simd, 0.0); 2];
        for (shares, depths) in self.shares(octet, point).as_chunks::<DOUBLES>().0.iter().zip(at_nodes) {
            for j in 0..DOUBLES {
                sums[j % 2] = Doubles::load_array_ref(simd, &shares[j]).mul_add(depths[j], sums[j % 2]);
            }
        }
        sums[0] + sums[1]
    }
}
