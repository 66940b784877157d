//! The coordinates `x` and `y`, in which the pricing equation has little drift and a small mixed derivative.
//!
//! Let `lᵢ = ln(Sᵢ/Fᵢ(t))` for the forwards `Fᵢ`. Two lognormal assets have `l₁ − l₂` and the `βl₁ + (1 − β)l₂` that is
//! uncorrelated with it over the life, so a correlation of ±1 is as easy as any. Each is shifted in time so that its
//! exponential has no drift. For a maximum or a minimum `ln(S₁/S₂)` replaces the first, which keeps a line of nodes on
//! the diagonal. Heston has `x = l − βv + βκθt` and `y = v`, where `β = ρ/ξ` would leave no mixed derivative.

use super::plan::{Plan, Stage};
use crate::Heston;
use crate::contract::Vanilla;
use crate::market::{AssetDynamics, PiecewiseConstant};
use crate::solvers::heston;

/// Two spots, or a spot and Heston's variance.
pub type Point = [f64; 2];

/// A market, seen in a plan's coordinates.
pub struct Frame<'a> {
    pub option: Vanilla<'a>,
    pub plan: &'a Plan,
    pub heston: Option<Heston>,
    /// `ρσ₁σ₂`
    pub covariance: PiecewiseConstant,
}

impl<'a> Frame<'a> {
    pub fn new(option: Vanilla<'a>, plan: &'a Plan) -> Self {
        let (market, assets) = (option.market, &option.market.assets);
        let mut starts: Vec<f64> =
            assets.iter().flat_map(|asset| asset.variance.breaks()).chain([0.0]).collect();
        starts.sort_by(f64::total_cmp);
        let at = |time: f64| match assets.as_slice() {
            [a, b] => market.correlations.between(0, 1) * (a.variance.at(time) * b.variance.at(time)).sqrt(),
            _ => 0.0,
        };
        let pieces = starts.windows(2).map(|span| (span[1], at(span[0])));
        let covariance = PiecewiseConstant::new(pieces, at(starts[starts.len() - 1]));
        Self { option, plan, heston: heston(option), covariance }
    }

    /// The inverse of the loadings: `ln Sᵢ` rises by `exponents[i] · (x, y)`.
    pub fn exponents(&self) -> [[f64; 2]; 2] {
        let [[a, b], [c, d]] = self.plan.loadings;
        [[d, -b], [-c, a]].map(|row| row.map(|entry| entry / (a * d - b * c)))
    }

    /// The covariance from `start` until `end` of two combinations of the log spots. Heston's is a typical one.
    pub fn covariance(&self, a: [f64; 2], b: [f64; 2], start: f64, end: f64) -> f64 {
        let own = self.option.market.assets.iter().enumerate();
        own.map(|(i, asset)| a[i] * b[i] * asset.variance.between(start, end)).sum::<f64>()
            + (a[0] * b[1] + a[1] * b[0]) * self.covariance.between(start, end)
    }

    /// `ln Fᵢ`
    pub fn log_forwards(&self, stage: &Stage, time: f64) -> [f64; 2] {
        let (market, Plan { start, state, .. }) = (self.option.market, self.plan);
        let growth = |asset: &AssetDynamics| {
            market.rate.between(*start, time) - asset.dividend_yield.between(*start, time)
        };
        [0, 1].map(|i| {
            market.assets.get(i).map_or(0.0, |asset| (state[i] * stage.kept[i]).ln() + growth(asset))
        })
    }

    /// What each coordinate adds to its loadings times the log spots, for a factor with no drift.
    pub fn driftless_shifts(&self, stage: &Stage, time: f64) -> [f64; 2] {
        let (forwards, start) = (self.log_forwards(stage, time), self.plan.start);
        if let Some(Heston { mean_reversion, long_variance, .. }) = self.heston {
            return [
                -forwards[0] - self.plan.loadings[0][1] * mean_reversion * long_variance * (time - start),
                0.0,
            ];
        }
        let means =
            [0, 1].map(|i| forwards[i] - self.option.market.assets[i].variance.between(start, time) / 2.0);
        self.plan.loadings.map(|row| -dot(row, means) - self.covariance(row, row, start, time) / 2.0)
    }

    fn shifts(&self, stage: &Stage, time: f64) -> [f64; 2] {
        let shifts = self.driftless_shifts(stage, time);
        [0, 1].map(|axis| if self.plan.diagonal == Some(axis) { 0.0 } else { shifts[axis] })
    }

    /// `ln Sᵢ` at `x = y = 0`.
    pub fn log_spots(&self, stage: &Stage, time: f64) -> [f64; 2] {
        let shifts = self.shifts(stage, time);
        self.exponents().map(|row| -dot(row, shifts))
    }

    /// Gives the `(x, y)` of states at this time.
    pub fn coordinates(&self, stage: &Stage, time: f64) -> impl Fn(Point) -> [f64; 2] {
        let shifts = self.shifts(stage, time);
        move |[first, second]| {
            let logs = [first.ln(), if self.heston.is_some() { second } else { second.ln() }];
            [0, 1].map(|axis| dot(self.plan.loadings[axis], logs) + shifts[axis])
        }
    }
}

/// The scalar product.
pub fn dot(a: [f64; 2], b: [f64; 2]) -> f64 {
    a[0] * b[0] + a[1] * b[1]
}
