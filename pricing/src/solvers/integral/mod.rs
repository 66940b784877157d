//! An American option in a flat market, from the integral equation for its exercise boundary.
//!
//! Andersen, Lake and Offengenden (2016), "High-performance American option pricing". Every contract becomes a
//! [`Put`] with strike 1 and maturity 1; a call does so by the symmetry `C(S, K, r, q) = P(K, S, q, r)`.

mod boundary;
mod put;
mod refinement;
mod scheme;
mod value;

use put::Put;
use refinement::Refined;

use super::{Solution, formula, pde};
use crate::contract::{Sensitivities, Vanilla};
use crate::math::normal::exchange_value;
use crate::watch::Clock;
use crate::{Exercise, Greek, Right, Stopped, Volatility};

/// Years for which a holder who should exercise is taken to wait.
const MOMENT: f64 = 1e-6;

/// The input that keeps this method from an option on one traded asset.
pub fn obstacle(option: Vanilla) -> Option<&'static str> {
    let asset = &option.market.assets[0];
    Some(match asset.volatility {
        Volatility::Cev { .. } | Volatility::Local(_) => asset.quoted_volatility().field(),
        _ if asset.dividends.iter().any(|dividend| dividend.amount > 0.0) => "cash dividends",
        _ if !asset.dividends.is_empty() => "proportional dividends",
        _ if option.market.rate.flat().is_none() => "a rate_curve that is not flat",
        _ if asset.variance.flat().and(asset.dividend_yield.flat()).is_none() => {
            "a volatility_curve that is not flat"
        }
        _ if *option.exercise == Exercise::European => return None,
        _ if !option.exercise.is_american() => "Bermudan exercise",
        _ if !option.exercisable_now() => "exercise_from",
        _ if formula::is_held_to_maturity(option) || EquivalentPut::of(option).rate >= 0.0 => return None,
        _ => "a negative rate and dividend_yield that give two exercise boundaries",
    })
}

/// For an option that may be exercised early. Refines until `2 · error ≤ width(value)` or its nodes run out, which
/// takes about a millisecond. `None` where Newton's method finds no boundary.
pub fn solve(option: Vanilla, width: impl Fn(f64) -> f64, greeks: bool) -> Option<Solution> {
    let equivalent = EquivalentPut::of(option);
    let refined = equivalent.refine(width)?;
    let value = if refined.is_exercised() { option.intrinsic() } else { refined.value * equivalent.strike };
    Some(Solution::new(
        value,
        refined.error * equivalent.strike,
        greeks.then(|| equivalent.sensitivities(option, &refined)),
    ))
}

/// For each `(time, spot)`, the value of not exercising then, as of that time. The boundary depends only
/// on the time left, so today's serves each state that it can certify. Any other is a price of its own.
pub fn continuation(option: Vanilla, states: &[(f64, f64)], clock: Clock) -> Result<Vec<f64>, Stopped> {
    let (today, is_european) = (EquivalentPut::of(option), formula::is_held_to_maturity(option));
    let shared = if is_european { None } else { today.put().boundaries().nth(1) };
    let value = |&(time, spot): &(f64, f64)| {
        let (spot, strike) =
            if option.payoff.right == Right::Put { (spot, today.strike) } else { (today.spot, spot) };
        let then =
            EquivalentPut { spot, strike, maturity: (option.market.maturity - time).max(0.0), ..today };
        let (put, payoff) = (then.put(), strike - spot);
        if is_european || then.maturity < MOMENT {
            let value =
                exchange_value(strike * (-put.rate).exp(), spot * (-put.dividend_yield).exp(), put.deviation);
            return Some(if is_european && option.exercise.is_american() {
                value.max(payoff)
            } else {
                value
            });
        }
        let (width, share) = (|value: f64| 1e-4 * value + 1e-7, then.maturity / today.maturity);
        let from_shared = shared.as_ref().and_then(|solved| solved.later(share, then.log_spot(), width));
        let (value, is_held) = from_shared.or_else(|| {
            let refined = put.refine(then.log_spot(), width).filter(|r| 2.0 * r.error <= width(r.value))?;
            Some((refined.value, !refined.is_exercised()))
        })?;
        let carry = then.rate * strike - then.dividend_yield * spot;
        Some(match is_held {
            false => (payoff - carry * MOMENT).min(payoff.next_down()),
            true => (value * strike).max(payoff),
        })
    };
    let values: Vec<_> =
        states.iter().map(|state| clock.check().map(|()| value(state))).collect::<Result<_, _>>()?;
    let unsolved: Vec<_> =
        states.iter().zip(&values).filter(|(_, value)| value.is_none()).map(|(state, _)| *state).collect();
    let mut others =
        if unsolved.is_empty() { vec![] } else { pde::continuation(option, &unsolved, clock)? }.into_iter();
    Ok(values.into_iter().filter_map(|value| value.or_else(|| others.next())).collect())
}

/// Nominal seconds and bytes of a price whose width is this share of it.
pub fn cost(relative_width: f64, greeks: bool) -> (f64, usize) {
    // Each level costs about five times the one before, and narrows the width ten times.
    let further = (1e-4 / relative_width).log10().clamp(0.0, 2.0);
    (7e-6 * 5f64.powf(further) * if greeks { 4.0 } else { 1.0 }, 1 << 16)
}

/// The put that is worth as much as the option, in the option's unit.
#[derive(Clone, Copy)]
struct EquivalentPut {
    spot: f64,
    strike: f64,
    rate: f64,
    dividend_yield: f64,
    variance: f64,
    maturity: f64,
}

impl EquivalentPut {
    fn of(option: Vanilla) -> Self {
        let asset = &option.market.assets[0];
        let (share, cash) =
            ((asset.spot, asset.dividend_yield.at(0.0)), (option.payoff.strike, option.market.rate.at(0.0)));
        let ((spot, dividend_yield), (strike, rate)) =
            if option.payoff.right == Right::Put { (share, cash) } else { (cash, share) };
        Self {
            spot,
            strike,
            rate,
            dividend_yield,
            variance: asset.variance.at(0.0),
            maturity: option.market.maturity,
        }
    }

    fn put(&self) -> Put {
        let Self { rate, dividend_yield, variance, maturity, .. } = *self;
        Put { rate, dividend_yield, deviation: variance.sqrt() }.scaled(maturity)
    }

    fn log_spot(&self) -> f64 {
        (self.spot / self.strike).clamp(1e-100, 1e100).ln()
    }

    fn refine(&self, width: impl Fn(f64) -> f64) -> Option<Refined> {
        self.put().refine(self.log_spot(), |value| width(value * self.strike) / self.strike)
    }

    fn sensitivities(&self, option: Vanilla, refined: &Refined) -> Sensitivities {
        let put = self.put();
        let Some(slopes) = refined.slopes(put, self.log_spot()) else {
            return formula::of_forward_payoff(option, 0.0);
        };
        let (spot, size, time) = (option.market.assets[0].spot, self.strike, self.maturity);
        // The value is homogeneous in the spot and the strike, which gives a call's delta.
        let (delta, rho, yield_rho) = match option.payoff.right {
            Right::Put => (slopes.delta, slopes.rate, slopes.dividend_yield),
            Right::Call => (refined.value - slopes.delta, slopes.dividend_yield, slopes.rate),
        };
        let (delta, gamma) = (delta * size / spot, slopes.gamma * size / spot / spot);
        // The put's fields grow with the maturity: two in proportion, and one as its root.
        let by_maturity = put.rate * slopes.rate
            + put.dividend_yield * slopes.dividend_yield
            + put.deviation * slopes.deviation / 2.0;
        Sensitivities {
            delta: vec![Greek::sure(delta)],
            gamma: vec![Greek::sure(gamma)],
            vega: vec![Greek::sure(slopes.deviation * size * time.sqrt())],
            rho: Greek::sure((rho + option.market.assets[0].future_share * yield_rho) * size * time),
            theta: Greek::sure(-by_maturity * size / time),
            yield_rho: Greek::sure(yield_rho * size * time),
            ..Sensitivities::default()
        }
    }
}
