//! The coordinates in which the pricing equation has neither drift nor discounting.
//!
//! With `y = S/F(t)`, for the forward `F` without cash dividends, and values discounted to today, `∂V/∂t + ½σ²y² ∂²V/∂y² = 0`. Today's spot is
//! `y = 1`. Central differences then stay monotone however weak the noise, and are exact on straight lines.

use std::cell::OnceCell;

use crate::Volatility;
use crate::contract::Vanilla;
use crate::market::AssetDynamics;

/// CEV's volatility has no bound. Past this it acts the same, and products of it would overflow.
pub const HUGE_VOLATILITY: f64 = 1e12;

/// An option on one asset, seen in these coordinates.
pub struct Frame<'a> {
    pub option: Vanilla<'a>,
    pub asset: &'a AssetDynamics,
    /// What the first `k` cash dividends together take from `y`, for each `k` from 0.
    pub paid: Vec<f64>,
    /// The share of the price that the first `k` proportional dividends leave.
    kept: Vec<f64>,
    most_local_volatility: OnceCell<f64>,
}

/// A straight line in `y`.
#[derive(Clone, Copy)]
pub struct Line {
    pub slope: f64,
    pub intercept: f64,
}

impl Line {
    /// Under every value.
    pub const NONE: Self = Self { slope: 0.0, intercept: -1e300 };

    pub fn at(self, y: f64) -> f64 {
        self.slope * y + self.intercept
    }
}

impl<'a> Frame<'a> {
    pub fn new(option: Vanilla<'a>) -> Self {
        let mut frame = Self {
            option,
            asset: &option.market.assets[0],
            paid: vec![0.0],
            kept: vec![1.0],
            most_local_volatility: OnceCell::new(),
        };
        for (k, dividend) in frame.asset.dividends.iter().enumerate() {
            frame.kept.push((frame.kept[k] * (1.0 - dividend.fraction)).max(1e-100));
            frame.paid.push(frame.paid[k] + dividend.amount / frame.forward(dividend.time));
        }
        frame
    }

    /// The spot at `y = 1`, after any dividend at that time.
    pub fn forward(&self, time: f64) -> f64 {
        self.forward_after(time, self.asset.dividends.partition_point(|dividend| dividend.time <= time))
    }

    /// The same, once this many dividends have been paid.
    pub fn forward_after(&self, time: f64, dividends: usize) -> f64 {
        let growth = self.option.market.rate.integral(time) - self.asset.dividend_yield.integral(time);
        self.asset.spot * self.kept[dividends] * growth.exp()
    }

    /// σ²
    pub fn variance(&self, time: f64, y: f64) -> f64 {
        self.asset.local_volatility(time, y * self.forward(time)).min(HUGE_VOLATILITY).powi(2)
    }

    /// The `y` of the strike, kept from 0.
    pub fn strike(&self, time: f64) -> f64 {
        (self.option.payoff.strike / self.forward(time)).max(1e-30)
    }

    /// The discounted `±(S − K)`, once this many dividends have been paid.
    pub fn payoff(&self, time: f64, dividends: usize) -> Line {
        let sign = self.option.payoff.right.sign();
        Line {
            slope: sign
                * self.asset.spot
                * self.kept[dividends]
                * (-self.asset.dividend_yield.integral(time)).exp(),
            intercept: -sign * self.option.discounted_strike(time),
        }
    }

    /// What the payoff loses a year by waiting, `±(qS − rK)`.
    pub fn cost_of_waiting(&self, time: f64, spot: f64) -> f64 {
        let earned = self.asset.dividend_yield.at(time) * spot
            - self.option.market.rate.at(time) * self.option.payoff.strike;
        self.option.payoff.right.sign() * earned
    }

    /// The largest sizes of the rate, the yield and `r − q` from `start` until `end`, at most.
    pub fn carry(&self, start: f64, end: f64) -> [f64; 3] {
        let (rate, yields) =
            (self.option.market.rate.range(start, end), self.asset.dividend_yield.range(start, end));
        [rate.1.max(-rate.0), yields.1.max(-yields.0), (rate.1 - yields.0).max(yields.1 - rate.0)]
    }

    /// The largest on a surface, which may have a million points; 0 without one.
    pub fn most_local_volatility(&self) -> f64 {
        let Volatility::Local(surface) = &self.asset.volatility else { return 0.0 };
        *self
            .most_local_volatility
            .get_or_init(|| surface.values.iter().flatten().copied().fold(0.0, f64::max))
    }

    /// Whether there may be spots to hold on both sides of those to exercise. It takes a negative rate and yield.
    pub fn has_two_boundaries(&self) -> bool {
        let terms = [&self.option.market.rate, &self.asset.dividend_yield];
        terms.iter().all(|term| term.range(0.0, self.option.market.maturity).0 < 0.0)
    }
}
