//! The volatility at which an option has a given time value.

use std::convert::Infallible;

use super::normal::exchange_value;

pub const LEAST_VOLATILITY: f64 = 1e-4;
/// A volatility that the price leaves more uncertain than this is no answer.
pub const MOST_DOUBT: f64 = 1e-3;
/// The relative error of a price that was computed or typed in full.
pub const ROUNDING: f64 = 1e-14;

#[derive(Clone, Copy)]
pub struct Start {
    pub volatility: f64,
    /// `∂ ln(time value) / ∂ ln σ`
    pub elasticity: f64,
}

pub enum Inverse {
    /// `doubt` is the price's error over vega.
    At {
        volatility: f64,
        elasticity: f64,
        doubt: f64,
    },
    /// With the time value at the largest volatility.
    Above(f64),
    Below,
}

/// The secant method in logarithms, where time value is nearly a straight line, kept within a bracket.
/// `time_value` takes a volatility and the vega that is expected, and gives a value with its error. No
/// volatility above `most` is tried.
pub fn invert<E>(
    target: f64,
    start: Start,
    most: f64,
    mut time_value: impl FnMut(f64, f64) -> Result<(f64, f64), E>,
) -> Result<Inverse, E> {
    const LONGEST_STEP: f64 = 1.5;
    const NEAR: f64 = 0.05;
    let Start { mut volatility, mut elasticity } = start;
    let (mut low, mut high, mut before) = (0.0, f64::INFINITY, None::<(f64, f64)>);
    for _ in 0..60 {
        let (value, error) = time_value(volatility, elasticity * target / volatility)?;
        let miss = (value.max(0.0) / target).ln();
        let is_local = before.is_some_and(|(other, _)| (other / volatility - 1.0).abs() < NEAR);
        if let Some((other, other_miss)) = before.replace((volatility, miss)) {
            let secant = (miss - other_miss) / (volatility / other).ln();
            elasticity = if secant.is_finite() { secant.max(1e-9) } else { elasticity };
        }
        *if miss < 0.0 { &mut low } else { &mut high } = volatility;
        let tolerance = (error / 4.0).max(1e-11 * target);
        if (value - target).abs() <= tolerance || high - low <= 1e-9 * low {
            // A long secant hides a price that has stopped rising.
            if !is_local {
                let (below, _) = time_value(volatility * (1.0 - NEAR), elasticity * target / volatility)?;
                elasticity = ((value - below) / (NEAR * target)).max(1e-9);
            }
            let doubt = if error < target {
                error.max(tolerance) * volatility / (elasticity * target)
            } else {
                f64::MAX
            };
            let last_step = ((target - value) / (elasticity * target)).clamp(-NEAR, NEAR);
            let volatility = (volatility * (1.0 + last_step)).clamp(low, high).min(most);
            return Ok(Inverse::At { volatility, elasticity, doubt });
        } else if low == most {
            return Ok(Inverse::Above(value));
        } else if high == LEAST_VOLATILITY {
            return Ok(Inverse::Below);
        }
        let next = volatility * (-miss / elasticity).clamp(-LONGEST_STEP, LONGEST_STEP).exp();
        let is_inside = low < next && next < high && (miss.is_finite() || high.is_infinite());
        volatility = if is_inside { next } else { (low + high.min(8.0 * volatility)) / 2.0 };
        volatility = volatility.clamp(LEAST_VOLATILITY, most);
    }
    Ok(Inverse::At { volatility, elasticity, doubt: f64::MAX })
}

/// Black's volatility up to `most` of the option that is out of the money, whose undiscounted price is `time_value`.
pub fn black_volatility(forward: f64, strike: f64, time: f64, time_value: f64, most: f64) -> Option<f64> {
    let (low, high) = (forward.min(strike), forward.max(strike));
    let value = |volatility: f64, _| {
        Ok::<_, Infallible>((exchange_value(low, high, volatility * time.sqrt()), 1e-8 * time_value))
    };
    match (time_value > 0.0)
        .then(|| invert(time_value, Start { volatility: 0.3, elasticity: 1.0 }, most, value))?
    {
        Ok(Inverse::At { volatility, doubt, .. }) if doubt < MOST_DOUBT => Some(volatility),
        _ => None,
    }
}
