//! Rates and dividends over time.

use std::fmt::Display;

use super::{FRACTION, Faults, MAX_POINTS, SAME_TIME};

/// A value that is quoted for a time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    /// In years from now.
    pub time: f64,
    pub value: f64,
}

/// The risk-free rate, continuously compounded.
#[derive(Clone, Debug, PartialEq)]
pub enum Rate {
    Flat(f64),
    /// Zero rates at rising times. Forward rates are flat between them, and the last one goes on.
    Curve(Vec<Point>),
}

/// What one share pays. The spot becomes `max(S·(1 − fraction) − amount, 0)`, before anything else at that time.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Dividend {
    /// In years from now.
    pub time: f64,
    pub amount: f64,
    pub fraction: f64,
}

impl Dividend {
    pub fn cash(time: f64, amount: f64) -> Self {
        Self { time, amount, fraction: 0.0 }
    }

    pub fn proportional(time: f64, fraction: f64) -> Self {
        Self { time, amount: 0.0, fraction }
    }

    /// Whether it is still to come before the maturity, and pays anything.
    pub(crate) fn counts(&self, maturity: f64) -> bool {
        self.time > SAME_TIME && self.time <= maturity + SAME_TIME && self.amount + self.fraction > 0.0
    }
}

/// Largest `|rate| × maturity`. Growth by e³⁰ still squares within single precision.
const MOST_GROWTH: f64 = 30.0;

impl Rate {
    pub(super) fn check(&self, maturity: f64, faults: &mut Faults) {
        match self {
            Self::Flat(rate) => check_rate(&"market.rate", *rate, maturity, faults),
            Self::Curve(points) => check_zero_rates(&"market.rate_curve", points, maturity, faults),
        }
    }
}

pub(super) fn check_zero_rates(field: &dyn Display, points: &[Point], maturity: f64, faults: &mut Faults) {
    if !check_times(field, points, faults) {
        return;
    }
    let mut before = Point { time: 0.0, value: 0.0 };
    for (i, point) in points.iter().enumerate() {
        let field = format_args!("{field}[{i}].zero_rate");
        let forward = (point.value * point.time - before.value * before.time) / (point.time - before.time);
        if point.value.abs() <= 1.0 && before.value.abs() <= 1.0 && forward.abs() > 1.0 {
            faults.invalid(field, format_args!("implies a forward rate of {forward}, beyond ±1"));
        } else {
            check_rate(&field, point.value, maturity.min(point.time), faults);
        }
        if i + 1 == points.len() && point.time < maturity && forward.abs() <= 1.0 {
            let growth = point.value * point.time + forward * (maturity - point.time);
            check_rate(&field, growth / maturity, maturity, faults);
        }
        before = *point;
    }
}

pub(super) fn check_rate(field: &dyn Display, rate: f64, maturity: f64, faults: &mut Faults) {
    faults.number(field, rate, -1.0..=1.0, FRACTION);
    if rate.abs() <= 1.0 && maturity <= 100.0 && rate.abs() * maturity > MOST_GROWTH {
        faults.past_limit(field, format_args!("times the maturity must stay within ±{MOST_GROWTH}"));
    }
}

/// Whether a curve has points, and their times rise from after now.
pub(super) fn check_times(field: &dyn Display, points: &[Point], faults: &mut Faults) -> bool {
    if points.is_empty() {
        faults.invalid(field, "needs at least one point");
        return false;
    }
    if points.len() > MAX_POINTS {
        faults.past_limit(field, format_args!("has {} points, past the limit of {MAX_POINTS}", points.len()));
        return false;
    }
    let mut sound = true;
    for (i, point) in points.iter().enumerate() {
        let field = format_args!("{field}[{i}].time");
        match i.checked_sub(1).map(|before| points[before].time) {
            _ if !(point.time > 0.0 && point.time <= 1000.0) => faults
                .invalid(field, format_args!("must be after now and within 1000 years, not {}", point.time)),
            Some(before) if point.time <= before => {
                faults.invalid(field, format_args!("must come after the point before it, at {before}"));
            }
            _ => continue,
        }
        sound = false;
    }
    sound
}

pub(super) fn check_dividends(asset: usize, dividends: &[Dividend], faults: &mut Faults) {
    let field = format_args!("market.assets[{asset}].dividends");
    if dividends.len() > MAX_POINTS {
        let message = format_args!("has {} dividends, past the limit of {MAX_POINTS}", dividends.len());
        return faults.past_limit(field, message);
    }
    for (i, dividend) in dividends.iter().enumerate() {
        faults.number(format_args!("{field}[{i}].time"), dividend.time, -1000.0..=1000.0, "");
        faults.number(format_args!("{field}[{i}].amount"), dividend.amount, 0.0..=1e15, "");
        faults.number(format_args!("{field}[{i}].fraction"), dividend.fraction, 0.0..=0.99, FRACTION);
    }
}
