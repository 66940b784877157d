//! The nodes along one factor, differences on them, and values between them.

use super::step::{Field, Stencil};

/// Of `ξ`, at a fineness of 1.
const STEP: f64 = 0.3;

/// Nodes at `centre + scale · sinh ξ` for even steps of `ξ`, from `low` to `high`, with one of them at `anchor`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spacing {
    pub low: f64,
    pub high: f64,
    pub centre: f64,
    pub scale: f64,
    pub anchor: f64,
    /// Whether the factor is a variance, whose root is spaced so. Any other is the logarithm of a price.
    pub is_variance: bool,
}

impl Spacing {
    fn angle(&self, at: f64) -> f64 {
        ((at - self.centre) / self.scale).asinh()
    }

    /// Whether the nodes around a point are nearly as close as any, and many lie beyond it.
    pub fn resolves(&self, at: f64) -> bool {
        let at = if self.is_variance { at.sqrt() } else { at };
        let low = if self.is_variance && self.low == 0.0 { 0.0 } else { self.low.midpoint(self.centre) };
        self.angle(at).abs() < 1.6 && (low..self.high.midpoint(self.centre)).contains(&at)
    }

    /// The cells below the anchor and in all, at a fineness of 1.
    pub fn cells(&self) -> (usize, usize) {
        let cells = |end: f64| ((self.angle(end) - self.angle(self.anchor)).abs() / STEP).ceil() as usize;
        (cells(self.low), (cells(self.low) + cells(self.high)).max(3))
    }

    pub fn axis(&self, fineness: usize) -> Axis {
        let ((below, cells), first) = (self.cells(), self.angle(self.anchor));
        let anchor = below * fineness;
        let node = |i: usize| {
            let angle = first + (i as f64 - anchor as f64) * STEP / fineness as f64;
            let at = if i == anchor { self.anchor } else { self.centre + self.scale * angle.sinh() };
            if self.is_variance { at * at } else { at }
        };
        Axis { nodes: (0..=cells * fineness).map(node).collect(), anchor, is_variance: self.is_variance }
    }
}

pub struct Axis {
    pub nodes: Vec<f64>,
    anchor: usize,
    is_variance: bool,
}

impl Axis {
    /// The first and half the second derivative, by a variance itself; for a price `X`, `X ∂/∂X` and `½X² ∂²/∂X²`.
    /// They are exact on straight lines in `X`, and zero at the ends.
    pub fn stencils(&self) -> [Stencil; 2] {
        let [mut first, mut second] = [(); 2].map(|()| [(); 2].map(|()| Field::zeros(self.nodes.len())));
        for (i, around) in (1..).zip(self.nodes.windows(3)) {
            let gaps = [around[0] - around[1], around[2] - around[1]];
            let [down, up] = if self.is_variance { gaps } else { gaps.map(f64::exp_m1) };
            (second[0][i], second[1][i]) = (1.0 / (down * (down - up)), 1.0 / (up * (up - down)));
            (first[0][i], first[1][i]) = (-up * second[0][i], -down * second[1][i]);
        }
        [first, second]
    }

    /// The node that starts the cell of `at`, or the nearest cell.
    fn cell(&self, at: f64) -> usize {
        self.nodes.partition_point(|node| *node <= at).clamp(1, self.nodes.len() - 1) - 1
    }

    /// Four nodes around `at`, with their weights in a straight line through the middle two.
    pub fn neighbours(&self, at: f64) -> [(usize, f64); 4] {
        let (cell, last) = (self.cell(at), self.nodes.len() - 1);
        let share = ((at - self.nodes[cell]) / (self.nodes[cell + 1] - self.nodes[cell])).clamp(0.0, 1.0);
        [(cell.saturating_sub(1), 0.0), (cell, 1.0 - share), (cell + 1, share), ((cell + 2).min(last), 0.0)]
    }

    /// The first of four nodes around `at`, and their weights in a cubic's value and two derivatives. Where the value
    /// is `kinked` at the anchor, all four lie on one side of it. Beyond the ends, the value is that at the end.
    #[inline]
    pub fn cubic(&self, at: f64, kinked: bool) -> (usize, [[f64; 4]; 3]) {
        let (cell, last) = (self.cell(at), self.nodes.len() - 1);
        let first = match cell.saturating_sub(1) {
            first if kinked && cell >= self.anchor => first.max(self.anchor),
            first if kinked => first.min(self.anchor.saturating_sub(3)),
            first => first,
        };
        let (first, at) = (first.min(last - 3), at.clamp(self.nodes[0], self.nodes[last]));
        let (nodes, mut weights) = (&self.nodes[first..first + 4], [[0.0; 4]; 3]);
        for k in 0..4 {
            let others = [nodes[(k + 1) % 4], nodes[(k + 2) % 4], nodes[(k + 3) % 4]];
            let [a, b, c] = [at - others[0], at - others[1], at - others[2]];
            let scale = 1.0 / ((nodes[k] - others[0]) * (nodes[k] - others[1]) * (nodes[k] - others[2]));
            weights[0][k] = a * b * c * scale;
            weights[1][k] = (a * b + (a + b) * c) * scale;
            weights[2][k] = 2.0 * (a + b + c) * scale;
        }
        (first, weights)
    }
}
