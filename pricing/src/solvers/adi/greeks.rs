//! Sensitivities. Those to the spots are read off the grid, and theta follows from the equation. The others come from
//! shifted markets on the same nodes and steps, so that the grid's error cancels.

use super::frame::Frame;
use super::march::Reading;
use super::plan::Plan;
use super::{FINENESSES, extrapolated, read};
use crate::contract::{Sensitivities, Vanilla};
use crate::market::{Correlations, Dynamics};
use crate::solvers::Wanted;
use crate::{Correlation, Greek, Stopped};

/// Of a volatility, a rate or the correlation.
const SHIFT: f64 = 1e-6;
/// Shifted markets go no further than this level.
pub const LAST_LEVEL: usize = 6;

/// Those of an option that is held. `readings` are the price's.
pub fn of_holding(
    option: Vanilla,
    plan: &Plan,
    readings: &[Reading],
    wanted: Wanted,
    check: impl Fn() -> Result<(), Stopped>,
) -> Result<Sensitivities, Stopped> {
    let (market, frame, spots) = (option.market, Frame::new(option, plan), plan.state);
    let level = (readings.len() - 1).min(LAST_LEVEL);
    // The price's readings, with the two that its extrapolation takes made anew.
    let again = |market: &Dynamics, plan: &Plan| {
        let mut again = readings[..=level].to_vec();
        for level in [level - 2, level] {
            again[level] = read(Vanilla { market, ..option }, plan, FINENESSES[level], &check)?;
        }
        Ok(again)
    };
    let slope = |market: &Dynamics, shift: f64| {
        let shifted = again(market, plan)?;
        Ok(Greek::sure(extrapolated(level, |level| (shifted[level].value - readings[level].value) / shift)))
    };
    let value = extrapolated(readings.len() - 1, |level| readings[level].value);
    let (gradient, bends, mixed) = derivatives(readings);
    let smoothed = plan.smoothed().map(|plan| again(market, &plan)).transpose()?;
    let (deltas, gammas, cross_gamma) = derivatives(smoothed.as_deref().unwrap_or(readings));

    let (rate, mut greeks) = (market.rate.at(0.0), Sensitivities::default());
    let mut theta = rate * value - frame.covariance.at(0.0) * mixed;
    for (i, asset) in market.assets.iter().enumerate() {
        let variance = frame.heston.map_or(asset.variance.at(0.0), |heston| heston.variance);
        theta -=
            (rate - asset.dividend_yield.at(0.0)) * gradient[i] + variance * (bends[i] - gradient[i]) / 2.0;
        greeks.delta.push(Greek::sure(gradient[i] / spots[i]));
        greeks.gamma.push(Greek::sure((gammas[i] - deltas[i]) / spots[i] / spots[i]));
        greeks.vega.push(slope(
            &market.with_volatility_shifts(|asset| if asset == i { SHIFT } else { 0.0 }),
            SHIFT,
        )?);
    }
    if let Some(heston) = frame.heston {
        let noise = heston.variance
            * heston.vol_of_vol
            * (heston.correlation * mixed + heston.vol_of_vol * bends[1] / 2.0);
        theta -= noise + heston.mean_reversion * (heston.long_variance - heston.variance) * gradient[1];
    }
    (greeks.theta, greeks.rho) = (Greek::sure(theta), slope(&market.with_carry_shifts(SHIFT, 0.0), SHIFT)?);
    if frame.heston.is_some() {
        return Ok(greeks);
    }
    let of_pair = |greek: Greek| vec![vec![Greek::default(), greek], vec![greek, Greek::default()]];
    greeks.cross_gamma = of_pair(Greek::sure(cross_gamma / spots[0] / spots[1]));
    if !wanted.by_pair {
        return Ok(greeks);
    }
    let correlation = market.correlations.between(0, 1);
    let shift = -SHIFT.copysign(correlation);
    let correlations =
        Correlations::new(Some(&Correlation::Uniform(correlation + shift)), 2).expect("it is nearer to 0");
    greeks.correlation = of_pair(slope(&Dynamics { correlations, ..market.clone() }, shift)?);
    Ok(greeks)
}

/// The extrapolated gradient, the diagonal of the Hessian, and its mixed entry.
fn derivatives(readings: &[Reading]) -> ([f64; 2], [f64; 2], f64) {
    let best =
        |part: &dyn Fn(&Reading) -> f64| extrapolated(readings.len() - 1, |level| part(&readings[level]));
    let gradient = [0, 1].map(|i| best(&|reading| reading.gradient[i]));
    (gradient, [0, 1].map(|i| best(&|reading| reading.hessian[i][i])), best(&|reading| reading.hessian[0][1]))
}
