//! Backward induction through the stages of a plan, at one fineness.

use super::axis::Axis;
use super::frame::{Frame, Point, dot};
use super::plan::{NO_PAYMENTS, Payment, Stage, mean_variance};
use super::step::{Field, Operator, Stencil, Stepper};
use crate::contract::{Shape, Vanilla};
use crate::simd::*;
use crate::solvers::finite_differences::missed_kink;
use crate::{Heston, Stopped};

/// The discounted values at one time, with a row for each node of x.
pub struct March<'a> {
    frame: &'a Frame<'a>,
    axes: [Axis; 2],
    /// Half the second derivative along each axis.
    curvatures: [Stencil; 2],
    /// By asset and axis, the factor of the spot at each node.
    growths: [[Field; 2]; 2],
    values: Field,
    /// `±(f(S) − K)` after an American step.
    payoffs: Field,
    stepper: Stepper,
    last_step: f64,
}

/// The value in one state, as the nodes around it give it.
#[derive(Clone, Copy)]
pub struct Reading {
    /// Discounted. A Bermudan's is that of holding.
    pub value: f64,
    /// By the log spots, or by the log spot and the variance.
    pub gradient: [f64; 2],
    pub hessian: [[f64; 2]; 2],
    /// Whether an American is exercised.
    pub exercised: bool,
    /// Where an American's exercise boundary is among the nodes that were read, their largest premium over exercise.
    pub boundary_premium: f64,
}

impl<'a> March<'a> {
    /// Runs from the maturity until the plan's start. `visit` sees the values before and after each step, with the
    /// step's stage, its start and end, and which of these it is now.
    pub fn run(
        frame: &'a Frame<'a>,
        fineness: usize,
        check: impl Fn() -> Result<(), Stopped>,
        mut visit: impl FnMut(&Self, &Stage, (f64, f64), f64),
    ) -> Result<Self, Stopped> {
        let (mut march, mut later) = (Self::new(frame, fineness), None);
        for stage in &frame.plan.stages {
            march.enter(stage, later.replace(stage), &check)?;
            for (start, end) in stage.steps(fineness).filter(|(start, end)| start < end) {
                check()?;
                visit(&march, stage, (start, end), end);
                march.step(stage, start, end);
                visit(&march, stage, (start, end), start);
            }
        }
        Ok(march)
    }

    fn new(frame: &'a Frame<'a>, fineness: usize) -> Self {
        let axes = frame.plan.spacings.map(|spacing| spacing.axis(fineness));
        let [[by_x, of_x], [by_y, of_y]] = axes.each_ref().map(Axis::stencils);
        let growth = |axis: &Axis, exponent: f64| {
            Field::of(axis.nodes.iter().map(|at| (exponent * at).min(100.0).exp()))
        };
        let growths = frame.exponents().map(|exponents| [0, 1].map(|k| growth(&axes[k], exponents[k])));
        let scales = frame.heston.map(|_| Field::of(axes[1].nodes.iter().copied()));
        let [values, payoffs] = [(); 2].map(|()| Field::zeros(by_x[0].len() * by_y[0].len()));
        let operator =
            Operator { along: [of_x.clone(), of_y.clone()], slopes: [by_x, by_y], scales, mixed: 0.0 };
        let (curvatures, stepper) = ([of_x, of_y], Stepper::new(operator));
        Self { frame, axes, curvatures, growths, values, payoffs, stepper, last_step: f64::INFINITY }
    }

    /// Interpolates the values, which are those of `time`.
    pub fn read(&self, stage: &Stage, time: f64, state: Point) -> Reading {
        let (at, loadings) = (self.frame.coordinates(stage, time)(state), self.frame.plan.loadings);
        let derivative = self.derivatives(at, stage);
        let (slopes, mixed) = ([derivative([1, 0]), derivative([0, 1])], derivative([1, 1]));
        let bends = [[derivative([2, 0]), mixed], [mixed, derivative([0, 2])]];
        let columns = [0, 1].map(|k| loadings.map(|row| row[k]));
        // Exercise takes the corners of the cell, of which those across it do not count on a line of nodes.
        let [x, y] = [0, 1].map(|axis| self.axes[axis].neighbours(at[axis]));
        let (mut at_corners, mut least, mut most) = (0.0, f64::MAX, 0.0f64);
        for ((i, by_x), (j, by_y)) in x.into_iter().flat_map(|x| y.map(|y| (x, y))) {
            let premium = self.values[i * self.columns() + j] - self.payoffs[i * self.columns() + j];
            (at_corners, least, most) =
                (at_corners + by_x * by_y * premium, least.min(premium), most.max(premium));
        }
        let (value, is_american) = (derivative([0, 0]), stage.american && time < stage.end);
        Reading {
            value,
            gradient: columns.map(|column| dot(column, slopes)),
            hessian: columns.map(|a| columns.map(|b| dot(a, bends.map(|row| dot(row, b))))),
            exercised: is_american && at_corners < 1e-12 * value,
            boundary_premium: if is_american && least < 1e-12 * value { most } else { 0.0 },
        }
    }

    /// Crosses the end of a stage backwards, from the `later` one: its exercise, and then its dividends.
    fn enter(
        &mut self,
        stage: &Stage,
        later: Option<&Stage>,
        check: impl Fn() -> Result<(), Stopped>,
    ) -> Result<(), Stopped> {
        let drops = stage.drops();
        if let Some(later) = later.filter(|_| drops) {
            self.undo_dividends(stage, later, check)?;
        }
        if drops || !stage.american {
            self.last_step = f64::INFINITY;
        }
        if stage.exercise {
            self.set_payoffs(stage, stage.end, stage.dividends);
            self.exercise(stage);
        }
        // An American holder takes the better side of the drop.
        if stage.american && drops {
            self.set_payoffs(stage, stage.end, NO_PAYMENTS);
            self.exercise(stage);
        }
        Ok(())
    }

    fn undo_dividends(
        &mut self,
        stage: &Stage,
        later: &Stage,
        check: impl Fn() -> Result<(), Stopped>,
    ) -> Result<(), Stopped> {
        let (frame, columns) = (self.frame, self.columns());
        let (before, coordinates) =
            (frame.log_spots(stage, stage.end).map(f64::exp), frame.coordinates(later, stage.end));
        let forwards = frame.log_forwards(later, stage.end).map(f64::exp);
        let mut values = std::mem::take(&mut self.payoffs);
        for (i, row) in values.chunks_exact_mut(columns).enumerate().take(self.axes[0].nodes.len()) {
            check()?;
            for (j, value) in row.iter_mut().enumerate().take(self.axes[1].nodes.len()) {
                let mut state = [0, 1].map(|k| {
                    let spot =
                        stage.dividends[k].kept * before[k] * self.growths[k][0][i] * self.growths[k][1][j];
                    (spot - stage.dividends[k].cash).max((forwards[k] * frame.plan.floors[k]).min(spot))
                });
                if frame.heston.is_some() {
                    state[1] = self.axes[1].nodes[j];
                }
                *value = self.derivatives(coordinates(state), later)([0, 0]).max(0.0);
            }
        }
        self.payoffs = std::mem::replace(&mut self.values, values);
        Ok(())
    }

    fn columns(&self) -> usize {
        self.growths[0][1].len()
    }

    /// The value's derivative of any orders up to two in x and y, at one point, by bicubic interpolation.
    #[inline]
    fn derivatives(&self, [x, y]: [f64; 2], stage: &Stage) -> impl Fn([usize; 2]) -> f64 {
        let (i, by_x) = self.axes[0].cubic(x, self.frame.plan.has_ridge && stage.american);
        let ((j, by_y), columns) = (self.axes[1].cubic(y, false), self.columns());
        move |[in_x, in_y]| {
            let row = |r: usize| {
                by_y[in_y].iter().zip(&self.values[(i + r) * columns + j..]).map(|(w, v)| w * v).sum::<f64>()
            };
            (0..4).map(|r| by_x[in_x][r] * row(r)).sum()
        }
    }

    /// Of the spots less these dividends.
    fn set_payoffs(&mut self, stage: &Stage, time: f64, dividends: [Payment; 2]) {
        let (Vanilla { market, payoff, .. }, columns) = (self.frame.option, self.columns());
        let (spots, [first, second]) = (self.frame.log_spots(stage, time).map(f64::exp), &self.growths);
        let (signs, extremum) = match payoff.shape() {
            Shape::Basket { signs } => ([signs[0], signs[1]], None),
            Shape::Extremum { orientation } if market.assets.len() == 2 => {
                ([orientation; 2], Some(orientation))
            }
            _ => ([1.0, 0.0], None),
        };
        let terms = (signs, extremum, dividends, payoff.right.sign() * market.discount(time), payoff.strike);
        let larger = |a: f64, b: f64| if a > b { a } else { b };
        vectorized!(_ => for (i, row) in self.payoffs.chunks_exact_mut(columns).enumerate() {
            // Copies, which the compiler knows that the row cannot overwrite.
            let (signs, extremum, dividends, size, strike) = terms;
            let spots = [spots[0] * dividends[0].kept * first[0][i], spots[1] * dividends[1].kept * second[0][i]];
            for (out, (a, b)) in row.iter_mut().zip(first[1].iter().zip(second[1].iter())) {
                let a = signs[0] * larger(a * spots[0] - dividends[0].cash, 0.0);
                let b = signs[1] * larger(b * spots[1] - dividends[1].cash, 0.0);
                *out = size * (extremum.map_or(a + b, |orientation| orientation * larger(a, b)) - strike);
            }
        });
    }

    /// `V = max(V, payoff)`. A kink is corrected along the axis that crosses it more steeply.
    fn exercise(&mut self, stage: &Stage) {
        let (columns, variances) = (self.columns(), self.variances(stage));
        let (gains, values) = (&mut self.payoffs[..], &mut self.values[..]);
        for (gain, value) in gains.iter_mut().zip(&mut *values) {
            *gain -= *value;
            *value += gain.max(0.0);
        }
        for i in 1..self.axes[0].nodes.len() - 1 {
            let [below, row, above] = [i - 1, i, i + 1].map(|i| &gains[i * columns..][..variances.len()]);
            for j in 1..variances.len() - 1 {
                let jumps = [(above[j] - below[j]).abs() / 2.0, (row[j + 1] - row[j - 1]).abs() / 2.0];
                let jump = if jumps[1] > jumps[0] { jumps[1] } else { jumps[0] };
                if row[j].abs() < jump {
                    // The variance across the kink, in cells.
                    let across = |axis: usize| {
                        let by_cell = 2.0 * self.curvatures[axis][0][[i, j][axis]];
                        variances[j][axis] * by_cell * (jumps[axis] / jump).powi(2)
                    };
                    let share = row[j].abs() / jump;
                    values[i * columns + j] +=
                        (1.0 - share) * missed_kink(jump, share, across(0) + across(1), stage.american);
                }
            }
        }
    }

    /// By node of y, the variances of x and y over a stage.
    fn variances(&self, stage: &Stage) -> Vec<[f64; 2]> {
        let (frame, nodes) = (self.frame, &self.axes[1].nodes);
        let Some(heston @ Heston { vol_of_vol, correlation, .. }) = frame.heston else {
            return vec![
                frame.plan.loadings.map(|row| frame.covariance(row, row, stage.start, stage.end));
                nodes.len()
            ];
        };
        let removed = -frame.plan.loadings[0][1] * vol_of_vol;
        let shares = [1.0 - removed * (2.0 * correlation - removed), vol_of_vol * vol_of_vol];
        let total = mean_variance(heston, stage.end - stage.start);
        nodes.iter().map(|variance| shares.map(|share| share * total(*variance))).collect()
    }

    /// From `end` back to `start`.
    fn step(&mut self, stage: &Stage, start: f64, end: f64) {
        let (frame, years, loadings) = (self.frame, end - start, self.frame.plan.loadings);
        let (Operator { along, slopes, mixed, .. }, nodes) =
            (&mut self.stepper.operator, &self.axes[1].nodes);
        let mut weigh = |axis: usize, moments: &dyn Fn(usize) -> (f64, f64)| {
            for i in 0..self.axes[axis].nodes.len() {
                let (variance, drift) = moments(i);
                for side in 0..2 {
                    along[axis][side][i] =
                        variance * self.curvatures[axis][side][i] + drift * slopes[axis][side][i];
                }
            }
        };
        if let Some(Heston { mean_reversion, long_variance, vol_of_vol, correlation, .. }) = frame.heston {
            let (drift, last) =
                (|j: usize| mean_reversion * (long_variance - nodes[j]) * years, nodes.len() - 1);
            let (beta, left) = (-loadings[0][1], correlation + loadings[0][1] * vol_of_vol);
            let variance = 1.0 - correlation * correlation + left * left;
            weigh(0, &|_| (variance * years, ((variance - 1.0) / 2.0 + beta * mean_reversion) * years));
            weigh(1, &|j| (vol_of_vol * vol_of_vol * nodes[j] * years, drift(j)));
            // At both ends the drift points inwards, and takes a one-sided difference.
            along[1][1][0] = (drift(0) / (nodes[1] - nodes[0])).max(0.0);
            along[1][0][last] = (drift(last) / (nodes[last - 1] - nodes[last])).max(0.0);
            *mixed = left * vol_of_vol * years;
        } else {
            let shifts = [start, end].map(|time| frame.driftless_shifts(stage, time));
            for (axis, row) in loadings.into_iter().enumerate() {
                let drift =
                    if frame.plan.diagonal == Some(axis) { shifts[0][axis] - shifts[1][axis] } else { 0.0 };
                let added = [0.0, frame.plan.added_variance * years][axis];
                let variance = frame.covariance(row, row, start, end).max(0.0) + added;
                weigh(axis, &|_| (variance, drift));
            }
            *mixed = frame.covariance(loadings[0], loadings[1], start, end);
        }
        if stage.american {
            self.set_payoffs(stage, start, NO_PAYMENTS);
        }
        let growth = years / std::mem::replace(&mut self.last_step, years);
        self.stepper.step(&mut self.values, stage.american.then_some(&self.payoffs), growth);
    }
}
