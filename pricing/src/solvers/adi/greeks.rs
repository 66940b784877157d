//! Sensitivities. Those to the spots are read off the grid, and theta follows from the equation. The others come from
//! shifted markets on the same nodes and steps, so that most of the grid's error cancels.
//!
//! Derivatives settle later than the price does. So each is refined until its own extrapolations agree, and its `bias` is
//! how far they still differ.

use super::frame::Frame;
use super::march::Reading;
use super::plan::Plan;
use super::{FINENESSES, LEAST_LEVEL, MOST_NODES, extrapolated, read};
use crate::contract::{Sensitivities, Vanilla};
use crate::market::{Correlations, Dynamics};
use crate::solvers::Wanted;
use crate::{Correlation, Greek, Stopped};

/// Of a volatility, a rate or the correlation.
const SHIFT: f64 = 1e-6;
/// Shifted markets seldom go further than this level.
pub const LAST_LEVEL: usize = 6;
/// A Greek is settled once its error is under this share of it, or moves the value by less than the second share.
const AGREEMENT: f64 = 3e-3;
const NEGLIGIBLE: f64 = 3e-5;
/// Nodes times steps past which no finer grid is tried, unless the price took it.
const MOST_WORK: usize = 20_000_000;
/// The share of a second derivative that [`Plan::smoothed`] may change.
const SMOOTHING: f64 = 0.01;

/// The readings of one market on one plan, at the levels that have been needed.
struct Levels<'a> {
    option: Vanilla<'a>,
    plan: &'a Plan,
    readings: Vec<Reading>,
    check: &'a dyn Fn() -> Result<(), Stopped>,
}

impl Levels<'_> {
    fn at(&mut self, level: usize) -> Result<Reading, Stopped> {
        while self.readings.len() <= level {
            self.readings.push(read(self.option, self.plan, FINENESSES[self.readings.len()], self.check)?);
        }
        Ok(self.readings[level])
    }
}

/// Those of an option that is held. `readings` are the price's.
pub fn of_holding(
    option: Vanilla,
    plan: &Plan,
    readings: &[Reading],
    wanted: Wanted,
    check: impl Fn() -> Result<(), Stopped>,
) -> Result<Sensitivities, Stopped> {
    let (market, frame, spots, priced) =
        (option.market, Frame::new(option, plan), plan.state, readings.len() - 1);
    let mut own = Levels { option, plan, readings: readings.to_vec(), check: &check };
    let is_affordable = |level: usize| {
        let (nodes, steps) = plan.size(FINENESSES[level]);
        level <= priced || nodes <= MOST_NODES && nodes * steps <= MOST_WORK
    };
    let last = (0..FINENESSES.len()).rfind(|&level| is_affordable(level)).unwrap_or(priced);
    let nearly_priced = (priced - 1).max(LEAST_LEVEL + 1).min(last);
    // By a log spot, a volatility, a rate and time: what is negligible over a natural move of each.
    let (small, deviation) =
        (NEGLIGIBLE * readings[priced].value.abs(), market.typical_deviation(0.0).min(1.0));
    let (by_spot, by_time) = (small / deviation, small / market.maturity);
    let (by_volatility, by_rate) = (by_spot * market.maturity.sqrt(), by_spot * market.maturity);

    let negligible = [by_spot, by_spot, by_time];
    let [delta_0, delta_1, theta] = refined(priced..=last, negligible, |level| {
        own.at(level).map(|reading| [reading.gradient[0], reading.gradient[1], theta(&frame, &reading)])
    })?;
    let smoothed = plan.smoothed();
    let mut other = smoothed.as_ref().map(|plan| Levels { plan, readings: vec![], ..own });
    let (first, bending) =
        (if other.is_some() { nearly_priced } else { priced }, other.as_mut().unwrap_or(&mut own));
    let [gamma_0, gamma_1, cross_gamma] = refined(first..=last, [by_spot / deviation; 3], |level| {
        let Reading { gradient, hessian, .. } = bending.at(level)?;
        // Heston's second factor is no spot.
        let of_pair = f64::from(frame.heston.is_none());
        Ok([hessian[0][0] - gradient[0], of_pair * (hessian[1][1] - gradient[1]), of_pair * hessian[0][1]])
    })?
    .map(|greek| Greek {
        bias: greek.bias + f64::from(smoothed.is_some()) * SMOOTHING * greek.value.abs(),
        ..greek
    });

    let mut slope = |market: &Dynamics, shift: f64, negligible: f64| {
        let mut shifted =
            Levels { option: Vanilla { market, ..option }, plan, readings: vec![], check: &check };
        let difference = |level: usize| Ok([(shifted.at(level)?.value - own.at(level)?.value) / shift]);
        refined(nearly_priced..=last, [negligible], difference).map(|[greek]| greek)
    };
    let rho = slope(&market.with_carry_shifts(SHIFT, 0.0), SHIFT, by_rate)?;
    let mut greeks = Sensitivities { theta, rho, ..Sensitivities::default() };
    for i in 0..market.assets.len() {
        greeks.delta.push([delta_0, delta_1][i].times(1.0 / spots[i]));
        greeks.gamma.push([gamma_0, gamma_1][i].times(1.0 / spots[i] / spots[i]));
        let shifted = market.with_volatility_shifts(|asset| if asset == i { SHIFT } else { 0.0 });
        greeks.vega.push(slope(&shifted, SHIFT, by_volatility)?);
    }
    if frame.heston.is_some() {
        return Ok(greeks);
    }
    let of_pair = |greek: Greek| vec![vec![Greek::default(), greek], vec![greek, Greek::default()]];
    greeks.cross_gamma = of_pair(cross_gamma.times(1.0 / spots[0] / spots[1]));
    if !wanted.by_pair {
        return Ok(greeks);
    }
    let correlation = market.correlations.between(0, 1);
    let shift = -SHIFT.copysign(correlation);
    let correlations =
        Correlations::new(Some(&Correlation::Uniform(correlation + shift)), 2).expect("it is nearer to 0");
    greeks.correlation = of_pair(slope(&Dynamics { correlations, ..market.clone() }, shift, small)?);
    Ok(greeks)
}

/// By the pricing equation.
fn theta(frame: &Frame, &Reading { value, gradient, hessian, .. }: &Reading) -> f64 {
    let (market, mixed) = (frame.option.market, hessian[0][1]);
    let rate = market.rate.at(0.0);
    let mut theta = rate * value - frame.covariance.at(0.0) * mixed;
    for (i, asset) in market.assets.iter().enumerate() {
        let variance = frame.heston.map_or(asset.variance.at(0.0), |heston| heston.variance);
        theta -= (rate - asset.dividend_yield.at(0.0)) * gradient[i]
            + variance * (hessian[i][i] - gradient[i]) / 2.0;
    }
    if let Some(heston) = frame.heston {
        let noise = heston.variance
            * heston.vol_of_vol
            * (heston.correlation * mixed + heston.vol_of_vol * hessian[1][1] / 2.0);
        theta -= noise + heston.mean_reversion * (heston.long_variance - heston.variance) * gradient[1];
    }
    theta
}

/// Extrapolates some quantities at the first of these levels at which all have settled, or else at the last that there is
/// time for.
fn refined<const N: usize>(
    levels: std::ops::RangeInclusive<usize>,
    negligible: [f64; N],
    mut of_level: impl FnMut(usize) -> Result<[f64; N], Stopped>,
) -> Result<[Greek; N], Stopped> {
    let (mut known, mut best) = (vec![], Err(Stopped::OutOfTime));
    for level in 0..=*levels.end() {
        match of_level(level) {
            Err(Stopped::OutOfTime) => break,
            quantities => known.push(quantities?),
        }
        if level < LEAST_LEVEL {
            continue;
        }
        let greeks: [Greek; N] = std::array::from_fn(|k| {
            let [value, before, earlier] =
                [0, 1, 2].map(|back| extrapolated(level - back, |level| known[level][k]));
            // The earlier one is for when the last two agree by chance.
            Greek { value, std_error: 0.0, bias: (value - before).abs() + (value - earlier).abs() / 2.0 }
        });
        best = Ok(greeks);
        let is_settled = |k: usize| greeks[k].bias <= AGREEMENT * greeks[k].value.abs() + negligible[k];
        if levels.contains(&level) && (0..N).all(is_settled) {
            break;
        }
    }
    best
}
