//! How an asset's price varies.

use std::fmt::Debug;
use std::sync::Arc;

use super::curve::{Point, check_times};
use super::{FRACTION, Faults, ImpliedSurface, MAX_POINTS, SAME_TIME};
use crate::math::interpolate;

/// The largest volatility.
pub const MAX_VOLATILITY: f64 = 5.0;

/// The law of an asset's noise. Volatilities are a year: `0.2` means 20%.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Volatility {
    /// `dS = (r − q) S dt + σ S dW`
    Flat(f64),
    /// Implied volatilities at rising times. Total variance is linear between them; before the first and
    /// after the last, the implied volatility is flat.
    Curve(Vec<Point>),
    /// `dS = (r − q) S dt + volatility · S₀ · (S/S₀)^beta dW`, absorbed at 0, with `S₀` today's spot.
    Cev { volatility: f64, beta: f64 },
    /// `dS = (r − q) S dt + σ(t, S) S dW`
    Local(Arc<Surface>),
    /// The local volatility that gives back implied volatilities by strike and maturity.
    Implied(ImpliedSurface),
    /// For a market of one asset.
    Heston(Heston),
    /// The caller's own model.
    Custom(Arc<dyn Diffusion>),
}

/// A local volatility: bilinear between its points, and flat outside them.
#[derive(Clone, Debug, PartialEq)]
pub struct Surface {
    /// In years, rising.
    pub times: Vec<f64>,
    /// Rising.
    pub spots: Vec<f64>,
    /// A row a time, with an entry a spot.
    pub values: Vec<Vec<f64>>,
}

/// `dS = (r − q) S dt + √v S dW` and `dv = κ(θ − v) dt + ξ√v dZ`, with `dW dZ = ρ dt`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Heston {
    /// v today.
    pub variance: f64,
    /// κ
    pub mean_reversion: f64,
    /// θ
    pub long_variance: f64,
    /// ξ
    pub vol_of_vol: f64,
    /// ρ
    pub correlation: f64,
}

/// A positive price that follows `dS = drift dt + diffusion dW` under the pricing measure.
///
/// Paths take Euler steps in `ln S`, whose normal density gives the mesh its weights. The market's correlation
/// ties the assets' `W` together. Times are in years, and spots in the currency of the market.
pub trait Diffusion: Debug + Send + Sync {
    /// `carry` is the rate less the asset's dividend yield, so a traded asset keeps the default.
    fn drift(&self, _time: f64, spot: f64, carry: f64) -> f64 {
        carry * spot
    }

    /// In price units: a lognormal asset has `σ · spot`.
    fn diffusion(&self, time: f64, spot: f64) -> f64;
}

/// A diffusion whose volatility is higher by a constant, and whose clock is ahead by some years.
#[derive(Debug)]
struct Shifted {
    diffusion: Arc<dyn Diffusion>,
    volatility: f64,
    years: f64,
}

impl Diffusion for Shifted {
    fn drift(&self, time: f64, spot: f64, carry: f64) -> f64 {
        self.diffusion.drift(time + self.years, spot, carry)
    }

    fn diffusion(&self, time: f64, spot: f64) -> f64 {
        self.diffusion.diffusion(time + self.years, spot) + self.volatility * spot
    }
}

impl Surface {
    /// `σ(time, spot)`
    pub fn at(&self, time: f64, spot: f64) -> f64 {
        interpolate(&self.times, time, |row| interpolate(&self.spots, spot, |i| self.values[row][i]))
    }

    /// `σ(time, spot)` at each of its own spots.
    pub(crate) fn row_at(&self, time: f64) -> Vec<f64> {
        let place = interpolate(&self.times, time, |row| row as f64);
        let (before, after) = (
            &self.values[place.floor() as usize],
            &self.values[(place.ceil() as usize).min(self.times.len() - 1)],
        );
        before.iter().zip(after).map(|(a, b)| a + place.fract() * (b - a)).collect()
    }
}

impl Volatility {
    /// With every quoted volatility higher by `shift`; for Heston, the roots of both variances. This is what
    /// vega and scenarios move. A volatility that falls under zero stays there, for the checks to find.
    pub(crate) fn shifted(&self, shift: f64) -> Self {
        let squared = |variance: f64| (variance.sqrt() + shift) * (variance.sqrt() + shift).abs();
        match self {
            _ if shift == 0.0 => self.clone(),
            Self::Flat(volatility) => Self::Flat(volatility + shift),
            Self::Curve(points) => {
                Self::Curve(points.iter().map(|p| Point { value: p.value + shift, ..*p }).collect())
            }
            Self::Cev { volatility, beta } => Self::Cev { volatility: volatility + shift, beta: *beta },
            Self::Local(surface) => {
                let mut surface = Surface::clone(surface);
                surface.values.iter_mut().flatten().for_each(|value| *value += shift);
                Self::Local(surface.into())
            }
            Self::Implied(surface) => {
                Self::Implied(ImpliedSurface { shift: surface.shift + shift, ..surface.clone() })
            }
            Self::Heston(heston) => Self::Heston(Heston {
                variance: squared(heston.variance),
                long_variance: squared(heston.long_variance),
                ..*heston
            }),
            Self::Custom(diffusion) => Self::Custom(Arc::new(Shifted {
                diffusion: diffusion.clone(),
                volatility: shift,
                years: 0.0,
            })),
        }
    }

    /// As seen at `time`, which becomes now.
    pub(crate) fn seen_from(&self, time: f64) -> Self {
        match self {
            Self::Curve(points) => {
                let total = |point: &Point| point.value.powi(2) * point.time;
                let (times, last) =
                    (points.iter().map(|point| point.time).collect::<Vec<_>>(), points[points.len() - 1]);
                let passed = match time {
                    _ if time < points[0].time => points[0].value.powi(2) * time,
                    _ if time > last.time => last.value.powi(2) * time,
                    _ => interpolate(&times, time, |i| total(&points[i])),
                };
                let implied = |point: &Point| Point {
                    time: point.time - time,
                    value: ((total(point) - passed).max(0.0) / (point.time - time)).sqrt(),
                };
                // The far point keeps the last volatility going on.
                let far = Point { time: 2.0 * last.time + 1000.0, ..last };
                Self::Curve(
                    points
                        .iter()
                        .chain([&far])
                        .filter(|point| point.time > time + SAME_TIME)
                        .map(implied)
                        .collect(),
                )
            }
            Self::Local(surface) => {
                let times = surface.times.iter().map(|listed| listed - time).collect();
                Self::Local(
                    Surface { times, spots: surface.spots.clone(), values: surface.values.clone() }.into(),
                )
            }
            Self::Implied(surface) => {
                Self::Implied(ImpliedSurface { age: surface.age + time, ..surface.clone() })
            }
            Self::Custom(diffusion) => {
                Self::Custom(Arc::new(Shifted { diffusion: diffusion.clone(), volatility: 0.0, years: time }))
            }
            _ => self.clone(),
        }
    }

    /// The numbers that make the asset's state: its price, and any others that its law depends on.
    pub(crate) fn factors(&self) -> usize {
        match self {
            Self::Flat(_)
            | Self::Curve(_)
            | Self::Cev { .. }
            | Self::Local(_)
            | Self::Implied(_)
            | Self::Custom(_) => 1,
            Self::Heston(_) => 2,
        }
    }

    /// The least of the volatilities that [`shifted`](Self::shifted) moves, as far as they are known.
    pub(crate) fn least(&self) -> f64 {
        match self {
            Self::Flat(volatility) | Self::Cev { volatility, .. } => *volatility,
            Self::Curve(points) => points.iter().map(|point| point.value).fold(f64::MAX, f64::min),
            Self::Local(surface) => surface.values.iter().flatten().copied().fold(f64::MAX, f64::min),
            Self::Implied(surface) => surface.least(),
            Self::Heston(heston) => heston.variance.min(heston.long_variance).sqrt(),
            Self::Custom(_) => f64::MAX,
        }
    }

    /// The field of an asset that asks for this.
    pub(crate) fn field(&self) -> &'static str {
        match self {
            Self::Flat(_) => "volatility",
            Self::Curve(_) => "volatility_curve",
            Self::Cev { .. } => "cev",
            Self::Local(_) => "local_volatility",
            Self::Implied(_) => "volatility_surface",
            Self::Heston(_) => "heston",
            Self::Custom(_) => "diffusion",
        }
    }

    /// Whether the volatility depends on time alone.
    pub(crate) fn is_lognormal(&self) -> bool {
        matches!(self, Self::Flat(_) | Self::Curve(_))
    }

    pub(super) fn check(&self, index: usize, maturity: f64, faults: &mut Faults) {
        let asset = format_args!("market.assets[{index}]");
        let field = format_args!("{asset}.{}", self.field());
        match self {
            Self::Flat(volatility) => faults.number(field, *volatility, 0.0..=MAX_VOLATILITY, FRACTION),
            Self::Curve(points) => check_curve(&field, points, maturity, faults),
            Self::Cev { volatility, beta } => {
                faults.number(
                    format_args!("{asset}.volatility"),
                    *volatility,
                    0.0..=MAX_VOLATILITY,
                    FRACTION,
                );
                faults.number(format_args!("{field}.beta"), *beta, -2.0..=2.0, "");
            }
            Self::Local(surface) => check_surface(&field, surface, faults),
            Self::Implied(surface) => surface.check(&field, faults),
            Self::Heston(heston) => {
                const VARIANCE: &str = "; this is a variance (0.04 means a volatility of 20%)";
                for (name, value, range, hint) in [
                    ("variance", heston.variance, 0.0..=MAX_VOLATILITY.powi(2), VARIANCE),
                    ("mean_reversion", heston.mean_reversion, 0.0..=100.0, ""),
                    ("long_variance", heston.long_variance, 0.0..=MAX_VOLATILITY.powi(2), VARIANCE),
                    ("vol_of_vol", heston.vol_of_vol, 0.0..=MAX_VOLATILITY, FRACTION),
                    ("correlation", heston.correlation, -1.0..=1.0, FRACTION),
                ] {
                    faults.number(format_args!("{field}.{name}"), value, range, hint);
                }
            }
            Self::Custom(_) => {}
        }
    }
}

/// Only the variance until the maturity must rise: the contract sees no other.
fn check_curve(field: &dyn std::fmt::Display, points: &[Point], maturity: f64, faults: &mut Faults) {
    if !check_times(field, points, faults) {
        return;
    }
    let total = |point: &Point| point.value.powi(2) * point.time;
    for (i, point) in points.iter().enumerate() {
        let field = format_args!("{field}[{i}].volatility");
        faults.number(field, point.value, 0.0..=MAX_VOLATILITY, FRACTION);
        // Quotes are rounded, and a flat total variance must survive that.
        if i > 0
            && points[i - 1].time < maturity - SAME_TIME
            && total(point) < total(&points[i - 1]) * (1.0 - 1e-9)
        {
            let least = (total(&points[i - 1]) / point.time).sqrt();
            faults.invalid(
                field,
                format_args!(
                    "makes the total variance fall, a calendar arbitrage: it must be at least {least}"
                ),
            );
        }
    }
}

fn check_surface(field: &dyn std::fmt::Display, surface: &Surface, faults: &mut Faults) {
    let Surface { times, spots, values } = surface;
    for (name, knots, most) in [("times", times, 1000.0), ("spots", spots, 1e15)] {
        if knots.is_empty() {
            faults.invalid(format_args!("{field}.{name}"), "needs at least one entry");
        } else if knots.len() > MAX_POINTS {
            let message = format_args!("has {} entries, past the limit of {MAX_POINTS}", knots.len());
            faults.past_limit(format_args!("{field}.{name}"), message);
        }
        for (i, &knot) in knots.iter().enumerate() {
            let field = format_args!("{field}.{name}[{i}]");
            faults.number(field, knot, 0.0..=most, "");
            if i > 0 && knot <= knots[i - 1] {
                faults.invalid(field, format_args!("must be above the one before it, {}", knots[i - 1]));
            }
        }
    }
    if values.len() != times.len() {
        let message =
            format_args!("has {} rows for {} times: it takes a row a time", values.len(), times.len());
        return faults.invalid(format_args!("{field}.values"), message);
    }
    for (i, row) in values.iter().enumerate() {
        if row.len() != spots.len() {
            let message = format_args!("has {} entries for {} spots", row.len(), spots.len());
            faults.invalid(format_args!("{field}.values[{i}]"), message);
        }
        for (j, &value) in row.iter().enumerate() {
            faults.number(format_args!("{field}.values[{i}][{j}]"), value, 0.0..=MAX_VOLATILITY, FRACTION);
        }
    }
}
