//! Backward induction through the stages of a plan, at one fineness.

use fearless_simd::f64x4;

use super::frame::{Frame, HUGE_VOLATILITY, Line};
use super::grid::{Curve, GRIDS, Node};
use super::plan::{Plan, Stage};
use super::step::{FIRST_STAGE, Side, Step, Stepper};
use crate::simd::*;
use crate::solvers::finite_differences::{NOTHING, missed_kink};
use crate::{Right, Stopped, Volatility};

/// Nodes to step between looks at the clock.
const BETWEEN_CHECKS: usize = 1 << 16;

/// The discounted values at one time.
pub struct March<'a> {
    frame: &'a Frame<'a>,
    fineness: usize,
    z: Vec<Node>,
    /// See [`Layout::settled`](super::grid::Layout::settled).
    settled: usize,
    y: Vec<Node>,
    values: Vec<Node>,
    /// Of `½y² ∂²/∂y²`, times the part of CEV's variance that depends on `y`.
    weights: Vec<[Node; 2]>,
    /// The same times a surface's variances.
    local_weights: Vec<[Node; 2]>,
    stepper: Stepper,
}

impl<'a> March<'a> {
    /// Runs from the maturity until now. `visit` sees each stage, a time within it and the values then: at the
    /// stage's end, and after every step.
    pub fn run(
        frame: &'a Frame<'a>,
        plan: &Plan,
        fineness: usize,
        check: impl Fn() -> Result<(), Stopped>,
        mut visit: impl FnMut(&Stage, f64, Curve),
    ) -> Result<Self, Stopped> {
        let (z, y, values, weights, local_weights, stepper) = Default::default();
        let mut march = Self { frame, fineness, z, settled: 0, y, values, weights, local_weights, stepper };
        let side = match frame.option.payoff.right {
            _ if frame.option.exercise.is_american() && frame.has_two_boundaries() => Side::Within,
            Right::Put => Side::Low,
            Right::Call => Side::High,
        };
        let mut work = 0;
        for stage in &plan.stages {
            march.enter(stage, plan.smooths_kinks);
            let mut end = stage.end;
            visit(stage, end, march.curve());
            for start in plan.times(stage, fineness) {
                march.step(stage, start, end, side);
                visit(stage, start, march.curve());
                (end, work) = (start, work + march.y.len());
                if work > BETWEEN_CHECKS {
                    check()?;
                    work = 0;
                }
            }
        }
        Ok(march)
    }

    pub fn curve(&self) -> Curve<'_> {
        Curve { y: &self.y, values: &self.values }
    }

    /// Crosses the end of a stage backwards: its exercise, its dividend, and any change of nodes.
    fn enter(&mut self, stage: &Stage, smooth: bool) {
        let paid = &self.frame.paid;
        let drop = if stage.drops { paid[stage.paid + 1] - paid[stage.paid] } else { 0.0 };
        if let Some(layout) = stage.layout {
            (self.z, self.settled) = (layout.nodes(self.fineness), layout.settled);
        }
        if stage.layout.is_some() || stage.drops {
            let taken = paid[stage.paid] - paid[self.settled];
            let y: Vec<Node> = self.z.iter().map(|z| z.map(|z| (z - taken).max(0.0))).collect();
            if self.values.is_empty() {
                self.values = vec![[NOTHING; GRIDS]; y.len()];
            } else if stage.layout.is_some() {
                let later = |grid, y: f64| self.curve().at(grid, (y - drop).max(0.0))[0].max(NOTHING);
                self.values = y.iter().map(|y| std::array::from_fn(|grid| later(grid, y[grid]))).collect();
            }
            self.y = y;
            self.weigh();
        }
        // An American holder takes the better side of the drop.
        let before = stage.american
            && stage.drops
            && (!stage.exercise || self.frame.option.payoff.right == Right::Call);
        if before || stage.exercise {
            self.exercise(stage, stage.paid + usize::from(stage.drops && !before), smooth);
        }
    }

    fn weigh(&mut self) {
        let y = &self.y;
        self.weights.clear();
        self.weights.resize(y.len(), Default::default());
        for (weights, around) in self.weights[1..].iter_mut().zip(y.windows(3)) {
            for grid in 0..GRIDS {
                let [below, y, above] = [0, 1, 2].map(|i| around[i][grid]);
                let common = y * y / ((above - below) * (y - below) * (above - y));
                let common = if y > 0.0 { common } else { 0.0 };
                (weights[0][grid], weights[1][grid]) = (common * (above - y), common * (y - below));
            }
        }
        if let Volatility::Cev { beta, .. } = self.frame.asset.volatility {
            for (weights, y) in self.weights.iter_mut().zip(y) {
                *weights = scaled(weights, y.map(|y| y.powf(beta - 1.0).min(HUGE_VOLATILITY).powi(2)));
            }
        }
        self.stepper.forget();
    }

    /// `V = max(V, payoff)`, where the payoff is of the spot once this many dividends have been paid.
    fn exercise(&mut self, stage: &Stage, dividends: usize, smooth: bool) {
        let (frame, payoff) = (self.frame, self.frame.payoff(stage.end, dividends));
        let drop = frame.paid[dividends] - frame.paid[stage.paid];
        vectorized!(simd => {
            let mut last_gains = f64x4::splat(simd, 0.0);
            for i in 0..self.y.len() {
                let [y, held] = [&self.y[i], &self.values[i]].map(|node| f64x4::load_array_ref(simd, node));
                let gains = (y - drop).max(0.0).mul_add(payoff.slope, payoff.intercept) - held;
                (held + gains.max(0.0)).store_array(&mut self.values[i]);
                if smooth && (gains * last_gains).simd_lt(0.0).any_true() {
                    self.correct_kinks(stage, i, last_gains.to_array(), gains.to_array());
                }
                last_gains = gains;
            }
        });
    }

    /// On each grid whose gain from exercise changes its sign in the cell that ends at node `i`.
    #[cold]
    fn correct_kinks(&mut self, stage: &Stage, i: usize, last_gains: Node, gains: Node) {
        for grid in (0..GRIDS).filter(|&grid| gains[grid] * last_gains[grid] < 0.0) {
            let (y, width) = (self.y[i][grid], self.y[i][grid] - self.y[i - 1][grid]);
            let variance = match self.frame.asset.volatility.is_lognormal() {
                true => self.frame.asset.variance.between(stage.start, stage.end),
                false => self.local_variance(stage.start, stage.end, y),
            };
            let jump = gains[grid] - last_gains[grid];
            let share = -last_gains[grid] / jump;
            let missed = missed_kink(jump.abs(), share, variance * (y / width).powi(2), stage.american);
            self.values[i - 1][grid] += (1.0 - share) * missed;
            self.values[i][grid] += share * missed;
        }
    }

    /// `∫σ²` at one `y`, by the midpoint rule.
    fn local_variance(&self, start: f64, end: f64, y: f64) -> f64 {
        let middle = (start + end) / 2.0;
        self.frame.variance(middle, y) * (end - start)
    }

    fn step(&mut self, stage: &Stage, start: f64, end: f64, side: Side) {
        let frame = self.frame;
        let (weights, variance) = match &frame.asset.volatility {
            Volatility::Local(surface) => {
                self.weigh_surface(&surface.spots, (start + end) / 2.0);
                (&self.local_weights, end - start)
            }
            Volatility::Cev { .. } => (&self.weights, self.local_variance(start, end, 1.0)),
            _ => (&self.weights, frame.asset.variance.between(start, end).max(0.0)),
        };
        let payoffs = match stage.american {
            true => [end - FIRST_STAGE * (end - start), start].map(|time| frame.payoff(time, stage.paid)),
            false => [Line::NONE; 2],
        };
        self.stepper.step(&Step { y: &self.y, weights, variance, payoffs, side }, &mut self.values);
    }

    /// The volatility is a straight line between the surface's `spots`, so one pass over the rising nodes finds it.
    fn weigh_surface(&mut self, spots: &[f64], time: f64) {
        let (asset, forward) = (self.frame.asset, self.frame.forward(time));
        let knot = |k: usize| spots[k] / asset.price_unit / forward;
        let volatility = |k: usize| asset.local_volatility(time, spots[k] / asset.price_unit);
        let (mut next, mut until, mut line) = (0, knot(0), Line { slope: 0.0, intercept: volatility(0) });
        let mut variance = |y: f64| {
            if y > until {
                next += spots[next..].partition_point(|spot| *spot < y * forward * asset.price_unit).max(1);
                (until, line) = (f64::INFINITY, Line { slope: 0.0, intercept: volatility(next - 1) });
                if next < spots.len() {
                    until = knot(next);
                    let slope = (volatility(next) - line.intercept) / (until - knot(next - 1)).max(1e-300);
                    line = Line { slope, intercept: line.intercept - slope * knot(next - 1) };
                }
            }
            line.at(y).powi(2)
        };
        self.local_weights.clear();
        let nodes = self.weights.iter().zip(&self.y);
        self.local_weights.extend(nodes.map(|(weights, y)| scaled(weights, y.map(&mut variance))));
        self.stepper.forget();
    }
}

fn scaled(weights: &[Node; 2], factors: Node) -> [Node; 2] {
    weights.map(|weights| std::array::from_fn(|grid| weights[grid] * factors[grid]))
}
