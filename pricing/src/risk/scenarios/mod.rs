//! Values under moves of the market.
//!
//! Small shocks share their work: [`shared_rule`] where the price is sampled, and [`shared_grids`] where `pde` gave it.
//! Each checks its own error, and leaves alone a scenario that it cannot serve. Such a one is priced again; if
//! sampled, by an [`own_rule`].

mod contrast;
pub mod own_rule;
pub mod shared_grids;
pub mod shared_rule;

use super::first_fixed_time;
use crate::contract::Trade;
use crate::market::Dynamics;
use crate::{Estimate, Exercise, Refusal, Request, SAME_TIME, Scenario, ScenarioValue};

/// A shock is small up to these shares: of the deviation of a log spot over the life, for a spot and for what the rate
/// adds up to; of the least volatility; and of the distance of the correlations from ±1.
const SMALL_SPOT: f64 = 1.0;
const SMALL_RATE: f64 = 0.1;
const SMALL_VOLATILITY: f64 = 0.35;
const SMALL_CORRELATION: f64 = 0.35;

/// A request's scenarios, with the trade that they move.
#[derive(Clone, Copy)]
pub struct Shocks<'a> {
    pub request: &'a Request,
    pub trade: &'a Trade,
}

impl Shocks<'_> {
    /// The trade in the moved market at today's time, unless that is no valid one. With `keeps_spots` the spots stay,
    /// and so does the trade's unit.
    pub fn moved(self, scenario: &Scenario, keeps_spots: bool) -> Result<Trade, Refusal> {
        let terms = &self.request.contract;
        let quotes = scenario.apply(&self.request.market, terms.maturity, keeps_spots)?;
        match quotes.correlation {
            Some(_) => Trade::new(terms, &quotes),
            None => Ok(self.trade.requoted(terms, &quotes)),
        }
    }

    /// The trade's spots in a scenario.
    fn spots(self, scenario: &Scenario) -> Vec<f64> {
        self.trade.spots_of(&scenario.spots(&self.request.market))
    }

    /// The most that exercise pays while the scenario's time passes, in the holder's money. `None` where there is no chance
    /// that the contract lacks afterwards: for an American that is one just before a dividend.
    pub fn exercised(self, scenario: &Scenario) -> Option<f64> {
        let (Trade { market, contract, .. }, years) = (self.trade, scenario.time_shift);
        let passed = |time: &f64| years > 0.0 && *time <= years + SAME_TIME;
        let mut chances: Vec<f64> = match *contract.exercise() {
            Exercise::American { from } => {
                let dividends = market.dividend_times.iter().copied().take_while(passed);
                dividends.filter(|time| *time > from).map(|time| time - 2.0 * SAME_TIME).collect()
            }
            // Only the issuer of a note has dates, and a scenario may not pass them.
            _ if years == 0.0 || contract.holder_sign() < 0.0 => return None,
            ref dates => dates.times(market.maturity, 1).into_iter().take_while(passed).collect(),
        };
        let paid = |time: f64| {
            let then = after(&self.moved(scenario, false).ok()?, time.max(0.0));
            Some(then.on_stopping(&then.market.spots(), &then.today().0) * then.money())
        };
        // Between dividends all chances pay the same.
        chances.dedup_by_key(|time| market.dividend_times.partition_point(|paid| *paid <= *time + SAME_TIME));
        chances.into_iter().filter_map(paid).reduce(f64::max)
    }

    /// Whether paths can start after the scenario's time on today's dates.
    pub fn keeps_dates(self, scenario: &Scenario) -> bool {
        scenario.time_shift == 0.0 || scenario.time_shift <= 0.9 * first_fixed_time(self.trade)
    }

    /// The places of the scenarios whose shocks are small, each with its size as a share of the limit.
    pub fn small(self) -> Vec<(usize, f64)> {
        let (Request { market: quotes, scenarios, .. }, market) = (self.request, &self.trade.market);
        if scenarios.is_empty() {
            return vec![];
        }
        let deviation = market.typical_deviation(0.0);
        let volatilities: Vec<f64> = quotes
            .assets
            .iter()
            .map(|asset| asset.volatility.least().min(5.0 * deviation / market.maturity.sqrt()))
            .collect();
        let pairs = (0..market.assets.len()).flat_map(|i| (0..i).map(move |j| (i, j)));
        let room = pairs.map(|(i, j)| 1.0 - market.correlations.between(i, j).abs()).fold(1.0, f64::min);
        let share = |shift: f64, limit: f64| if shift == 0.0 { 0.0 } else { shift.abs() / limit };
        let size = |scenario: &Scenario| {
            let by_asset = volatilities.iter().enumerate().map(|(i, volatility)| {
                let own = scenario.of_asset(i);
                share(own.spot_shift.ln_1p(), SMALL_SPOT * deviation.min(0.5))
                    .max(share(own.volatility_shift, SMALL_VOLATILITY * volatility))
            });
            let by_rate = share(scenario.rate_shift * market.maturity, SMALL_RATE * deviation);
            by_asset.fold(by_rate.max(share(scenario.correlation_shift, SMALL_CORRELATION * room)), f64::max)
        };
        scenarios.iter().map(size).enumerate().filter(|(_, size)| *size <= 1.0).collect()
    }
}

/// What is left of a trade after some years, in which only dividends move its spots. Observations within them are made at
/// the end.
pub fn after(trade: &Trade, years: f64) -> Trade {
    let years = years.min(trade.market.maturity);
    let later = trade.with_terms(|terms| {
        let first = terms.barrier.as_ref().and_then(|barrier| barrier.observation_times.first().copied());
        *terms = terms.seen_from(years, true);
        for times in terms.barrier.iter_mut().map(|barrier| &mut barrier.observation_times) {
            if first.is_some_and(|first| first < years) && times.first() != Some(&0.0) {
                times.insert(0, 0.0);
            }
        }
    });
    later
        .in_market(trade.market.seen_from(years, &less_dividends(&trade.market, trade.market.spots(), years)))
}

/// These spots after the dividends until a time. A price that they take whole keeps a trace, since it must be positive.
fn less_dividends(market: &Dynamics, mut spots: Vec<f64>, time: f64) -> Vec<f64> {
    for (spot, asset) in spots.iter_mut().zip(&market.assets) {
        for dividend in asset.dividends.iter().take_while(|dividend| dividend.time <= time + SAME_TIME) {
            *spot = (*spot * (1.0 - dividend.fraction) - dividend.amount).max(1e-12 * asset.spot);
        }
    }
    spots
}

impl ScenarioValue {
    pub(crate) fn new(price: f64, today: f64, std_error: f64, bias: f64) -> Self {
        Self { price, change: Estimate { value: price - today, std_error }, bias }
    }
}
