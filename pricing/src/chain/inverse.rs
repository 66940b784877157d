//! The volatilities of one quote's bid, mid and ask.
//!
//! The search runs on the coarsest grid, whose error changes slowly with the volatility. Finer grids measure that error
//! once, near the answer, and the bid and the ask share the measurement if they are close enough.

use crate::contract::{Trade, Vanilla};
use crate::math::inversion::{Inverse, MOST_DOUBT, ROUNDING, Start, invert};
use crate::math::normal::{density, exchange_value};
use crate::solvers::{Grids, Reading, Refined, Solver, Wanted, formula};
use crate::watch::Clock;
use crate::{Contract, Exercise, ImpliedQuote, Market, Quote, QuoteStatus, Stopped, Underlying};

const MOST_VOLATILITY: f64 = 10.0;
/// The error of volatility that each of the grid, the search and the sharing may add.
const TOLERANCE: f64 = 5e-5;
/// No value is refined further than this, in the trade's unit.
const LEAST_TOLERANCE: f64 = 1e-9;
const NEWTON_STEPS: usize = 5;
/// The factor of volatility over which the same grids serve.
const GRID_RANGE: f64 = 1.3;

/// An accurate value, and what the coarsest grid makes of it.
#[derive(Clone, Copy)]
struct Anchor {
    volatility: f64,
    refined: Refined,
    vega: f64,
    /// The accurate value less the coarse one, and the derivative of that by the volatility.
    correction: [f64; 2],
}

impl Anchor {
    fn correction_at(&self, volatility: f64) -> f64 {
        self.correction[0]
            + self.correction[1] * (volatility - self.volatility).clamp(-0.2 * volatility, 0.2 * volatility)
    }

    /// Whether that is accurate at a volatility where the time value is `ratio` times as large.
    fn reaches(&self, volatility: f64, ratio: f64) -> bool {
        let (step, [correction, slope]) =
            ((volatility - self.volatility).abs(), self.correction.map(f64::abs));
        let change = step / volatility + ratio.ln().abs();
        change < 1.0 && 2.0 * change * (slope * step + correction * change) <= TOLERANCE * self.vega
    }
}

/// One option at any volatility. Values are in the trade's unit.
pub struct Inverter<'a> {
    /// At zero volatility.
    trade: Trade,
    /// The value there.
    floor: f64,
    clock: Clock<'a>,
    /// Whether a formula or the integral equation gives values, which are then accurate as they are.
    is_direct: bool,
    /// With the volatility that they were laid out for.
    grids: Option<(Grids, f64)>,
    anchor: Option<Anchor>,
}

impl<'a> Inverter<'a> {
    pub fn new(market: &Market, quote: &Quote, exercise: Exercise, clock: Clock<'a>) -> Self {
        let contract = Contract::new(quote.right, Underlying::Single, quote.strike, quote.maturity, exercise);
        let trade = Trade::new(&contract, market).expect("one asset has no correlation to refuse");
        let floor = trade.vanilla().and_then(|option| option.certain_value()).expect("it has no volatility");
        Self { trade, floor, clock, is_direct: true, grids: None, anchor: None }
    }

    /// The search for the mid starts at the volatility `start`.
    pub fn implied(mut self, quote: &Quote, start: f64) -> Result<ImpliedQuote, Stopped> {
        let unit = self.trade.unit;
        let mid = self.volatility(quote.mid() / unit, start)?;
        let mut implied = ImpliedQuote::new(mid.err().unwrap_or(QuoteStatus::Ok));
        if let (Ok(volatility), Some(Anchor { refined, vega, .. })) = (mid, self.anchor) {
            (implied.volatility, implied.delta, implied.vega) =
                (Some(volatility), Some(refined.delta), Some(vega * unit));
        }
        (implied.bid_volatility, implied.ask_volatility) = (mid.ok(), mid.ok());
        if quote.bid < quote.ask {
            let slope = implied.vega.map_or(0.0, f64::recip);
            for (price, found) in
                [(quote.bid, &mut implied.bid_volatility), (quote.ask, &mut implied.ask_volatility)]
            {
                let from = mid.unwrap_or(start);
                let start =
                    (from + slope * (price - quote.mid())).clamp(from / 2.0, MOST_VOLATILITY.min(2.0 * from));
                *found = self.volatility(price / unit, start)?.ok();
            }
        }
        Ok(implied)
    }

    /// `amount` is in the market's money.
    pub fn is_worth_at_most(&mut self, amount: f64, volatility: f64) -> Result<bool, Stopped> {
        let most = amount / self.trade.unit + 1e-7;
        if self.floor > most || volatility == 0.0 {
            return Ok(self.floor <= most);
        }
        let (rough, reading) = self.rough(volatility)?;
        let is_clear =
            (rough - most).abs() > 1e-3 || reading.is_none_or(|at| at.exercised && !at.beside_boundary);
        Ok(if is_clear { rough } else { self.anchor_at(volatility, 1e-7)?.refined.value } <= most)
    }

    fn volatility(&mut self, price: f64, mut volatility: f64) -> Result<Result<f64, QuoteStatus>, Stopped> {
        let (floor, rounding) =
            (self.floor, if self.floor > 0.0 { ROUNDING * self.floor.max(1.0) } else { 0.0 });
        let (target, market) = (price - floor, &self.trade.market);
        if target < -rounding {
            return Ok(Err(QuoteStatus::BelowFloor));
        } else if target <= rounding || market.discounted_forwards(market.maturity)[0] == 0.0 {
            return Ok(Err(QuoteStatus::NoVega));
        }
        let start = Start { volatility, elasticity: self.european_elasticity(volatility) };
        let found = invert(target, start, MOST_VOLATILITY, |volatility, vega| {
            let value = self.rough(volatility)?.0 - floor;
            // Without an anchor, the search need only come near enough to measure the grid's error.
            Ok(match self.anchor {
                Some(anchor) => {
                    (value + anchor.correction_at(volatility), (20.0 * TOLERANCE * vega).min(0.01 * target))
                }
                None => (value, 0.01 * target),
            })
        })?;
        let mut vega;
        (volatility, vega) = match found {
            Inverse::At { volatility, elasticity, .. } => (volatility, elasticity * target / volatility),
            Inverse::Above(_) => return Ok(Err(QuoteStatus::AboveCap)),
            Inverse::Below => return Ok(Err(QuoteStatus::NoVega)),
        };
        let is_known =
            |anchor: &Anchor| anchor.refined.error + rounding < (MOST_DOUBT * anchor.vega).min(target);
        if self
            .anchor
            .is_some_and(|at| is_known(&at) && at.reaches(volatility, target / (at.refined.value - floor)))
        {
            return Ok(Ok(volatility));
        }
        // Newton's method on accurate values. One step is the rule.
        for _ in 0..NEWTON_STEPS {
            let anchor = self.anchor_at(volatility, (TOLERANCE * vega).min(0.1 * target))?;
            let miss = price - anchor.refined.value;
            let step = (miss / anchor.vega).clamp(-0.2 * volatility, 0.2 * volatility);
            (volatility, vega) = ((volatility + step).min(MOST_VOLATILITY), anchor.vega);
            if miss.abs() < 4.0 * anchor.refined.error && !is_known(&anchor) {
                break;
            }
            // Vega changes by about the share that the time value does, and is itself a little off.
            if step.abs() * (0.01 + miss.abs() / target) <= TOLERANCE / 2.0 {
                return Ok(if is_known(&anchor) { Ok(volatility) } else { Err(QuoteStatus::NoVega) });
            }
        }
        Ok(Err(QuoteStatus::NoVega))
    }

    /// Measures the value there, to within `tolerance`.
    fn anchor_at(&mut self, volatility: f64, tolerance: f64) -> Result<Anchor, Stopped> {
        let (refined, vega, correction) = match self.direct(volatility, true)? {
            Some((refined, vega)) => (refined, vega, [0.0; 2]),
            None => {
                let coarsest = self.rough(volatility)?.1.expect("nothing is direct any more");
                let ((grids, _), shift) =
                    (self.grids.as_ref().expect("a rough value lays them out"), 1e-3 * volatility);
                let (refined, readings) = self.at(volatility, |option| {
                    grids.refine(option, coarsest, tolerance.max(LEAST_TOLERANCE), self.clock)
                })?;
                let vega_at = |level: usize| {
                    let higher =
                        self.at(volatility + shift, |option| grids.read(option, level, self.clock))?;
                    Ok::<_, Stopped>((higher.derivatives[0] - readings[level].derivatives[0]) / shift)
                };
                let (rough, vega) = (vega_at(0)?, vega_at((readings.len() - 2).max(1))?);
                let vega = if readings.len() <= 3 { vega + (vega - rough) / 3.0 } else { vega };
                (refined, vega, [refined.value - coarsest.derivatives[0], vega - rough])
            }
        };
        Ok(*self.anchor.insert(Anchor { volatility, refined, vega: vega.max(1e-300), correction }))
    }

    /// The value on the coarsest grid with its reading, unless there is a quicker way to an accurate one.
    fn rough(&mut self, volatility: f64) -> Result<(f64, Option<Reading>), Stopped> {
        if let Some((direct, _)) = self.direct(volatility, false)? {
            return Ok((direct.value, None));
        }
        let reading = match &self.grids {
            Some((grids, laid_for)) if (volatility / laid_for).ln().abs() < GRID_RANGE.ln() => {
                self.at(volatility, |option| grids.read(option, 0, self.clock))?
            }
            _ => {
                let (grids, reading) = self.at(volatility, |option| Grids::new(option, self.clock))?;
                (self.grids, self.anchor) = (Some((grids, volatility)), None);
                reading
            }
        };
        Ok((reading.derivatives[0], Some(reading)))
    }

    /// By Black's formula or the integral equation, with the vega. Once those fail, they are not tried again.
    fn direct(&mut self, volatility: f64, greeks: bool) -> Result<Option<(Refined, f64)>, Stopped> {
        self.clock.check()?;
        if !self.is_direct {
            return Ok(None);
        }
        let width = |value: f64| (1e-4 * (value - self.floor)).max(1e-10);
        let found = self.at(volatility, |option| {
            let (value, error, sensitivities) = if formula::is_black(option) {
                let value = option.european_on(&option.market.assets[0]);
                (value, 0.0, greeks.then(|| formula::sensitivities(option, value)))
            } else if Solver::Integral.obstacle(option).is_none()
                && let Some(solution) = Solver::Integral.solve(
                    option,
                    width,
                    Wanted { greeks, ..Wanted::default() },
                    self.clock,
                )?
                && solution.error <= (5e-5 * solution.value).max(1e-7)
            {
                (solution.value, solution.error, solution.sensitivities)
            } else {
                return Ok(None);
            };
            let (delta, vega) =
                sensitivities.map_or((0.0, 0.0), |greeks| (greeks.delta[0].value, greeks.vega[0].value));
            Ok(Some((Refined { value, error, delta }, vega)))
        })?;
        self.is_direct = found.is_some();
        Ok(found)
    }

    fn at<T>(&self, volatility: f64, work: impl FnOnce(Vanilla) -> T) -> T {
        let (option, market) = (self.option(), &self.trade.market.with_volatility_shifts(|_| volatility));
        work(Vanilla { market, ..option })
    }

    fn option(&self) -> Vanilla<'_> {
        self.trade.vanilla().expect("a quote is of a vanilla")
    }

    /// `∂ ln(time value) / ∂ ln σ` of the European on the same forward.
    fn european_elasticity(&self, volatility: f64) -> f64 {
        let (option, time) = (self.option(), self.trade.market.maturity);
        let (forward, strike) = (option.market.discounted_forwards(time)[0], option.discounted_strike(time));
        let deviation = volatility * time.sqrt();
        let vega = forward * density((forward / strike).ln() / deviation + deviation / 2.0);
        let value = exchange_value(forward.min(strike), forward.max(strike), deviation);
        if value > 0.0 { (deviation * vega / value).clamp(0.01, 100.0) } else { 100.0 }
    }
}
