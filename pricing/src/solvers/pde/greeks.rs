//! Sensitivities. Delta and gamma are read off the grid, and theta follows from the equation. The others come from
//! shifted markets on the same nodes and steps, so that the grid's error cancels.

use super::LEAST_LEVEL;
use super::frame::Frame;
use super::plan::{Plan, deviation};
use super::today::Reading;
use crate::contract::{Sensitivities, Vanilla};
use crate::solvers::finite_differences::extrapolate;
use crate::{Greek, Stopped};

/// A shift moves `ln S` at the maturity by this share of its standard deviation.
const SHIFT: f64 = 5e-5;
/// A Greek is settled once two extrapolations agree within this share of it. Their difference is its `bias`.
const AGREEMENT: f64 = 3e-3;
/// Nodes times steps past which no finer grid is tried, unless the price took it.
const MOST_WORK: usize = 2_000_000;

/// Delta, gamma, vega, rho, the yield's rho and theta, each as the change of value over a natural move of its input.
type Moves = [f64; 6];

/// Those of an option that is exercised now.
pub fn of_payoff(option: Vanilla) -> Sensitivities {
    let sure = |value| vec![Greek::sure(value)];
    Sensitivities {
        delta: sure(option.payoff.right.sign()),
        gamma: sure(0.0),
        vega: sure(0.0),
        ..Default::default()
    }
}

/// Those of an option that is held. `readings` are the price's, and `check` takes the level being solved.
pub fn of_holding(
    frame: &Frame,
    plan: &Plan,
    readings: &[Reading],
    by_yield: bool,
    check: impl Fn(usize) -> Result<(), Stopped>,
) -> Result<Sensitivities, Stopped> {
    let (option, spot, spread) =
        (frame.option, frame.asset.spot, deviation(frame, frame.option.market.maturity));
    let (volatility, rate) =
        (spread / option.market.maturity.sqrt(), (spread.min(1.0) / option.market.maturity).min(0.1));
    // A boundary near `rK/q` moves so fast with small rates that the usual shift would feel the value's curvature.
    let carry = if frame.has_two_boundaries() { SHIFT / 100.0 } else { SHIFT };
    let mut markets = vec![
        (option.market.with_volatility_shifts(|_| SHIFT * volatility), SHIFT),
        (option.market.with_carry_shifts(carry * rate, 0.0), carry),
    ];
    markets.extend(by_yield.then(|| (option.market.with_carry_shifts(0.0, carry * rate), carry)));
    let moves = |level: usize| {
        let read = |frame: &Frame| Reading::take(frame, plan, 1 << level, || check(level));
        let [value, slope, bend] =
            readings.get(level).map_or_else(|| read(frame), |reading| Ok(*reading))?.derivatives;
        let mut moves = [slope * spread, bend * spread * spread, 0.0, 0.0, 0.0, 0.0];
        for (change, (market, shift)) in moves[2..].iter_mut().zip(&markets) {
            *change = (read(&Frame::new(Vanilla { market, ..option }))?.derivatives[0] - value) / shift;
        }
        let (rate, dividend_yield) = (option.market.rate.at(0.0), frame.asset.dividend_yield.at(0.0));
        let variance = frame.variance(0.0, 1.0);
        moves[5] =
            (rate * value - (rate - dividend_yield) * slope - variance * bend / 2.0) * option.market.maturity;
        Ok(moves)
    };
    let size = spot * spread.min(1.0);
    let negligible = 2e-5 * readings[LEAST_LEVEL].derivatives[0].abs().min(size) + 1e-8 * size;
    let extrapolated =
        |coarse: Moves, fine: Moves| std::array::from_fn(|k| extrapolate(coarse[k], fine[k], 2.0));
    let mut coarse = moves(1)?;
    let (mut before, mut best): (Moves, Moves) = (coarse, extrapolated(moves(0)?, coarse));
    let affordable = |level: &usize| *level < readings.len() || plan.size(1 << level).1 <= MOST_WORK;
    for level in (LEAST_LEVEL..).take_while(affordable) {
        let fine = match moves(level) {
            Err(Stopped::OutOfTime) => break,
            fine => fine?,
        };
        before = std::mem::replace(&mut best, extrapolated(coarse, fine));
        if before
            .iter()
            .zip(best)
            .all(|(before, now)| (now - before).abs() <= AGREEMENT * now.abs() + negligible)
        {
            break;
        }
        coarse = fine;
    }
    let per = |k: usize, size: f64| Greek::on_grids([before[k], best[k]]).times(1.0 / size);
    Ok(Sensitivities {
        delta: vec![per(0, spot * spread)],
        gamma: vec![per(1, (spot * spread).powi(2))],
        vega: vec![per(2, volatility)],
        rho: per(3, rate),
        yield_rho: per(4, rate),
        theta: per(5, option.market.maturity),
        ..Sensitivities::default()
    })
}
