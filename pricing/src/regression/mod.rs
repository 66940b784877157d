//! The regression that every method leans on.
//!
//! One backward sweep over training paths fits, at each date, a martingale, a value of holding and an exercise
//! boundary. The martingale is the control variate of both bounds; the value tells the dual where to spend its
//! inner paths. The boundary is the rule of `ls` and `vf`; other methods bring their own.

mod boundary;
pub mod least_squares;
mod martingale;
mod monomials;
mod sweep;

pub use boundary::CARRY_LOST;
pub use martingale::Martingale;
pub use monomials::Monomials;
pub use sweep::Sweep;

use crate::basis::{Design, Layout};
use crate::paths::Problem;
use crate::simd::*;

/// Past this a larger martingale costs more, in its fit and at every step, than it saves in paths.
const MOST_MARTINGALE_TERMS: usize = 400;

/// What a date's regression takes for the future.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// The payoff that the later rules realise (Longstaff and Schwartz).
    Cash,
    /// The next date's fitted value (Tsitsiklis and Van Roy).
    Value,
}

/// The result of a [`Sweep`].
pub struct Control {
    pub martingale: Martingale,
    monomials: Monomials,
    /// How many of the monomials the value takes beside the martingale.
    value_terms: usize,
    dates: Vec<DateFit>,
    pub summary: Summary,
}

#[derive(Clone, Default)]
struct DateFit {
    /// Coefficients of `(value of holding − anchor) / scale`.
    value: Vec<f32>,
    /// Coefficients of an index that is negative where stopping is better; see [`boundary`].
    index: Vec<f32>,
    /// Near the boundary, `(value of holding − payoff) / scale` is about this times the index.
    slope: f32,
    /// The standard deviation, over the scale, of a path's cash less the martingale.
    spread: f32,
}

/// Means over the training paths.
#[derive(Clone, Copy, Debug, Default)]
pub struct Summary {
    /// Of the cash: the in-sample value of holding now.
    pub value: f64,
    /// Not a mean: the standard deviation of the cash less the martingale. On fresh paths, overfitting adds to it.
    pub noise: f64,
    /// Of the American allowance where paths stop, and where they stop before the maturity.
    pub allowance: f64,
    pub early_allowance: f64,
}

/// The number of terms in each regression of a degree.
#[derive(Clone, Copy, Debug)]
pub struct Terms {
    pub martingale: usize,
    pub value: usize,
    pub index: usize,
}

impl Control {
    fn blank(layout: &Layout, degree: usize, steps: usize) -> Self {
        let monomials = Monomials::new(&layout.coordinate_costs, degree + 4);
        let within_limit =
            |budget: &usize| Martingale::new(layout, *budget, 0).terms() <= MOST_MARTINGALE_TERMS;
        let budget = (4..=degree + 3).rev().find(within_limit).unwrap_or(4);
        Self {
            martingale: Martingale::new(layout, budget, steps),
            value_terms: monomials.within(budget),
            monomials,
            dates: vec![DateFit::default(); steps],
            summary: Summary::default(),
        }
    }

    pub fn terms_of(layout: &Layout, degree: usize) -> Terms {
        Self::blank(layout, degree, 0).terms()
    }

    pub fn terms(&self) -> Terms {
        Terms { martingale: self.martingale.terms(), value: self.value_terms, index: self.monomials.len() }
    }

    pub fn bytes(&self) -> usize {
        4 * self.dates.len() * (self.martingale.terms() + 2 * self.monomials.len() + 24)
    }

    pub fn spread(&self, date: usize) -> f32 {
        self.dates[date].spread
    }

    fn fitted_value(&self, date: usize, design: &Design, scratch: &mut Vec<Column>) -> Column {
        let rest =
            self.monomials.evaluate(&self.dates[date].value, &design.coordinates, &design.scale, scratch);
        Column::from_fn(|path| design.anchor[path] + rest[path])
    }

    /// Negative where stopping is better; see [`boundary`].
    pub fn index(&self, date: usize, design: &Design, scratch: &mut Vec<Column>) -> Column {
        self.monomials.evaluate(&self.dates[date].index, &design.coordinates, &Column::ONE, scratch)
    }

    /// The paths among `asked` that the fitted boundary stops.
    pub fn stops(
        &self,
        problem: &Problem,
        date: usize,
        design: &Design,
        asked: u64,
        scratch: &mut Vec<Column>,
    ) -> u64 {
        match asked & problem.undecided(design) {
            0 => 0,
            open => open & Column::ZERO.above(&self.index(date, design, scratch)),
        }
    }

    /// The value of holding: by the index near the boundary, where that is the sharper, and by the fitted value
    /// away from it. It is under the payoff exactly where the boundary stops.
    pub fn continuation(
        &self,
        problem: &Problem,
        date: usize,
        design: &Design,
        scratch: &mut Vec<Column>,
    ) -> Column {
        let (value, floor) = (self.fitted_value(date, design, scratch), problem.floor(design));
        let (index, slope) = (self.index(date, design, scratch), self.dates[date].slope);
        Column::from_fn(|path| {
            let payoff = design.payoff[path];
            if payoff <= floor[path] || !problem.timeline.exercisable[date] {
                return value[path].max(floor[path]);
            }
            let (near, far) =
                (slope * design.scale[path] * index[path].clamp(-2.0, 2.0), value[path] - payoff);
            let trust_in_far =
                if near * far > 0.0 { (2.0 * index[path].abs() - 0.5).clamp(0.0, 1.0) } else { 0.0 };
            (payoff + near + trust_in_far * (far - near)).max(floor[path])
        })
    }
}
