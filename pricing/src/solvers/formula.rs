//! Options whose value a formula gives, and their derivatives.

use crate::contract::{Sensitivities, Shape, Vanilla};
use crate::market::AssetDynamics;
use crate::math::normal::{cdf, density};
use crate::{Exercise, Greek, Right, SAME_TIME};

/// Whether Black's formula gives the value.
pub fn is_black(option: Vanilla) -> bool {
    option.market.is_gaussian() && is_held_to_maturity(option)
}

/// Whether an option on one asset is worth its European value: it cannot be exercised early, or what the holder would
/// receive never earns more than what the holder would give.
pub fn is_held_to_maturity(option: Vanilla) -> bool {
    let ([asset], Shape::Extremum { .. }) = (option.market.assets.as_slice(), option.payoff.shape()) else {
        return false;
    };
    let first = option.first_exercise();
    let (cash, yields) = (
        option.market.rate.range(first, option.market.maturity),
        asset.dividend_yield.range(first, option.market.maturity),
    );
    let ((_, received), (given, _)) =
        if option.payoff.right == Right::Put { (cash, yields) } else { (yields, cash) };
    first >= option.market.maturity - SAME_TIME || asset.dividends.is_empty() && received <= given.min(0.0)
}

/// The derivatives of a value that is certain, European, or pinned between the no-arbitrage limits. The last is
/// the floor, so it is one asset's European value or a payoff at the forwards.
pub fn sensitivities(option: Vanilla, value: f64) -> Sensitivities {
    if option.is_certain() {
        return of_forward_payoff(option, option.best_forward_time());
    }
    let is_value = |&index: &usize| {
        let asset = &option.market.assets[index];
        asset.is_gaussian()
            && asset.deviation(option.market.maturity) > 0.0
            && (option.european_on(asset) - value).abs() <= 1e-12 * value
    };
    let (first, last) = (option.first_exercise(), option.market.maturity);
    match (0..option.market.assets.len()).find(is_value) {
        _ if value == 0.0 => zeros(option),
        Some(index) if matches!(option.payoff.shape(), Shape::Extremum { .. }) => {
            of_european(option, index, value)
        }
        _ => of_forward_payoff(
            option,
            if option.forward_payoff(first) >= option.forward_payoff(last) { first } else { last },
        ),
    }
}

/// From the pricing equation, which holds wherever an option on one lognormal asset is held.
fn theta(option: Vanilla, asset: &AssetDynamics, value: f64, delta: f64, gamma: f64) -> f64 {
    let (rate, spot) = (option.market.rate.at(0.0), asset.spot);
    rate * value
        - (rate - asset.dividend_yield.at(0.0)) * spot * delta
        - asset.variance.at(0.0) * spot * spot * gamma / 2.0
}

fn zeros(option: Vanilla) -> Sensitivities {
    let zeros = vec![Greek::default(); option.market.assets.len()];
    Sensitivities { delta: zeros.clone(), gamma: zeros.clone(), vega: zeros, ..Sensitivities::default() }
}

/// Black's formula on one asset.
fn of_european(option: Vanilla, index: usize, value: f64) -> Sensitivities {
    let (asset, time, sign) =
        (&option.market.assets[index], option.market.maturity, option.payoff.right.sign());
    let (forward, strike, deviation) =
        (asset.spot_without_dividends(time), option.discounted_strike(time), asset.deviation(time));
    let d = (forward / strike).ln() / deviation + deviation / 2.0;
    let delta = sign * cdf(sign * d) * forward / asset.spot;
    let gamma = density(d) * forward / asset.spot / asset.spot / deviation;
    // The total variance is quadratic in a shift of the quotes, so three values give its slope exactly.
    const SHIFT: f64 = 0.01;
    let variance =
        |shift: f64| option.market.with_volatility_shifts(|_| shift).assets[index].variance.integral(time);
    let slope = (4.0 * variance(SHIFT) - variance(2.0 * SHIFT) - 3.0 * deviation * deviation) / (2.0 * SHIFT);
    let mut sensitivities = Sensitivities {
        rho: Greek::sure(
            sign * time * strike * cdf(sign * (d - deviation))
                - asset.future_share * time * asset.spot * delta,
        ),
        theta: Greek::sure(theta(option, asset, value, delta, gamma)),
        yield_rho: Greek::sure(-time * asset.spot * delta),
        ..zeros(option)
    };
    sensitivities.delta[index].value = delta;
    sensitivities.gamma[index].value = gamma;
    sensitivities.vega[index].value = forward * density(d) * slope / (2.0 * deviation);
    sensitivities
}

/// Of [`Vanilla::forward_payoff`] at its best time. That the time moves too shows in gamma alone.
pub fn of_forward_payoff(option: Vanilla, time: f64) -> Sensitivities {
    let (mut sensitivities, value) = (zeros(option), option.forward_payoff(time));
    if value == 0.0 {
        return sensitivities;
    }
    let forwards = option.market.discounted_forwards(time);
    let paid: Vec<usize> = match option.payoff.shape() {
        Shape::Basket { .. } | Shape::Other => (0..forwards.len()).collect(),
        Shape::Extremum { .. } => forwards
            .iter()
            .position(|f| *f == option.payoff.underlying.value(&forwards))
            .into_iter()
            .collect(),
    };
    let (strike, rate) =
        (option.payoff.right.sign() * option.discounted_strike(time), option.market.rate.at(time));
    // The payoff's first and second derivatives in its time.
    let (mut slope, mut bend) = (rate * strike, -rate * rate * strike);
    let (mut rho, mut theta) = (time * strike, option.market.rate.at(0.0) * value);
    for &index in paid.iter().filter(|&&index| forwards[index] > 0.0) {
        let (asset, side) = (&option.market.assets[index], option.payoff.side(index));
        let (held, dividend_yield) =
            (side * asset.spot_without_dividends(time), asset.dividend_yield.at(time));
        sensitivities.delta[index].value = held / asset.spot;
        sensitivities.yield_rho.value -= time * held;
        rho -= asset.future_share * time * held;
        theta -= (option.market.rate.at(0.0) - asset.dividend_yield.at(0.0)) * held;
        for dividend in asset.dividends.iter().take_while(|dividend| dividend.time <= time) {
            let kept = (-asset.dividend_yield.between(dividend.time, time)).exp()
                * asset.kept_between(dividend.time, time);
            rho += side * dividend.time * dividend.amount * option.market.discount(dividend.time) * kept;
        }
        slope -= dividend_yield * side * forwards[index];
        bend += dividend_yield * dividend_yield * side * forwards[index];
    }
    let is_inside = matches!(*option.exercise, Exercise::American { from } if from < time && time < option.market.maturity);
    if is_inside && bend < 0.0 && (slope / bend).abs() < 1e-4 {
        for (index, asset) in option.market.assets.iter().enumerate() {
            let cross = asset.dividend_yield.at(time) * sensitivities.delta[index].value;
            sensitivities.gamma[index].value = -cross * cross / bend;
        }
    }
    sensitivities.rho.value = rho;
    sensitivities.theta.value = if time > SAME_TIME { theta } else { 0.0 };
    sensitivities
}
