//! Requests: plain enums and optional fields, turned into the library's types.
//!
//! Contradictions between fields are refused here, and dates become years. Ranges are the library's to check.

mod accuracy;
mod asset;
mod batch;
mod calendar;
mod chain;
mod contract;
mod curves;
mod date;
mod dividends;
mod field_map;
mod market;
mod resolved_market;
mod scenarios;
mod schedule;
mod state;
mod terms;

use snell_pricing as pricing;

pub use self::accuracy::Accuracy;
pub use self::asset::Asset;
use self::asset::Volatilities;
pub use self::batch::{BatchRequest, Holding, Id, Item, SharedRequest};
use self::calendar::TimePoint;
pub use self::chain::{ChainExercise, ChainMarket, ChainRequest, Fit, QuoteEntry, ResolvedChain};
pub use self::contract::{Contract, On};
pub use self::date::{Date, TimeOfDay};
use self::dividends::LastChances;
pub use self::field_map::FieldMap;
pub use self::market::Market;
pub use self::resolved_market::{Resolved, ResolvedMarket};
pub use self::scenarios::{Scenario, Scenarios};
use self::state::State;
use super::ApiError;
use super::values::List;

/// Most entries in a list of separate questions.
pub const MAX_ITEMS: usize = 100_000;

/// Declares a price request whose market is among its further fields. `#[serde(flatten)]` would let unknown
/// fields through.
macro_rules! price_request {
    ($(#[$meta:meta])* $name:ident { $($further:tt)* }) => {
        $(#[$meta])*
        #[derive(Debug, serde::Deserialize, utoipa::ToSchema)]
        #[serde(remote = "Self", deny_unknown_fields, expecting = "an object")]
        pub struct $name {
            /// The option.
            contract: crate::wire::request::contract::Contract,
            $($further)*
            /// How the option is priced. The default is `auto`.
            #[serde(default, deserialize_with = "crate::wire::values::optional_name")]
            method: Option<snell_pricing::Method>,
            /// When to stop working.
            accuracy: Option<crate::wire::request::accuracy::Accuracy>,
            /// Fixes what would otherwise be chosen.
            settings: Option<crate::wire::settings::Settings>,
            /// `true` adds the Greeks to a price.
            #[schema(example = false)]
            greeks: Option<bool>,
            /// Further Greeks to add. Any of them implies `greeks`.
            #[schema(value_type = Option<Vec<snell_pricing::Risk>>, max_items = 16, example = json!([]))]
            risk: Option<crate::wire::values::List<crate::wire::values::Named<snell_pricing::Risk>, 16>>,
            /// Starts the random numbers. The default is 0.
            #[serde(default, deserialize_with = "crate::wire::values::whole")]
            #[schema(minimum = 0, maximum = 9_007_199_254_740_991u64, example = 0)]
            seed: Option<u64>,
        }

        crate::wire::object::read_as_object!($name);

        impl $name {
            /// Takes out how to price, as a change to a request in which every choice is left to Snell.
            fn take_choices(&mut self) -> impl FnOnce(Resolved) -> Resolved + use<> {
                let Self { method, greeks, seed, .. } = *self;
                let (accuracy, settings) = (self.accuracy.take(), self.settings.take());
                let risk = Vec::from(self.risk.take().unwrap_or_default());
                move |mut resolved| {
                    let request = &mut resolved.request;
                    request.method = method.unwrap_or_default();
                    request.accuracy = accuracy.unwrap_or_default().into();
                    request.settings = settings.unwrap_or_default().into();
                    request.greeks = greeks.unwrap_or_default();
                    request.risk = risk.into_iter().map(|named| named.0).collect();
                    request.seed = seed.unwrap_or_default();
                    resolved
                }
            }
        }
    };
}
use price_request;

price_request! {
    /// An option and its market. Times are in years, rates are continuously compounded, and 0.2 means 20%.
    PriceRequest {
        /// The rates and the assets.
        market: Market,
    }
}

impl PriceRequest {
    pub fn resolve(mut self) -> Result<Resolved, ApiError> {
        let choose = self.take_choices();
        self.market.resolve(Volatilities::Given)?.into_request(self.contract, false).map(choose)
    }
}

price_request! {
    /// A price request, with the states in which the holder has to decide.
    ExerciseRequest {
        /// The rates and the assets.
        market: Market,
        /// The moments to decide on.
        #[schema(value_type = Vec<State>, min_items = 1, max_items = 100_000)]
        states: List<State, MAX_ITEMS>,
    }
}

impl ExerciseRequest {
    pub fn resolve(mut self) -> Result<(Resolved, Vec<pricing::State>), ApiError> {
        let has_risk = self.risk.as_ref().is_some_and(|risk| !risk.is_empty());
        if self.greeks == Some(true) || has_risk {
            let field = if self.greeks == Some(true) { "greeks" } else { "risk" };
            return Err(ApiError::invalid(field, "would be ignored: only a price has Greeks"));
        }
        if self.states.is_empty() {
            return Err(ApiError::invalid("states", "needs at least one state"));
        }
        let choose = self.take_choices();
        let market = self.market.resolve(Volatilities::Given)?;
        let (calendar, ex_dates, date) = (market.calendar, market.ex_dates.clone(), self.contract.expiry);
        let intraday =
            self.states.iter().filter_map(|state| state.date).any(|date| calendar.is_intraday(date));
        let resolved = choose(market.into_request(self.contract, intraday)?);
        let expiry = TimePoint { time: resolved.request.contract.maturity, date };
        let last_chances = LastChances::new(&resolved.request, &ex_dates, calendar);
        let states = Vec::from(self.states).into_iter().enumerate().map(|(i, state)| {
            let mut state = state.resolve(i, calendar, expiry)?;
            state.time = last_chances.decision_time(state.time);
            Ok(state)
        });
        Ok((resolved, states.collect::<Result<_, ApiError>>()?))
    }
}

price_request! {
    /// A price request on one asset, with the option's price in place of the asset's volatility.
    ImpliedVolatilityRequest {
        /// The rates and one asset, without a volatility or a model of it.
        market: Market,
        /// Of the option, in price units.
        #[schema(minimum = 0, example = 6.9322)]
        price: f64,
    }
}

impl ImpliedVolatilityRequest {
    /// With the price.
    pub fn resolve(mut self) -> Result<(Resolved, f64), ApiError> {
        let choose = self.take_choices();
        Ok((
            choose(self.market.resolve(Volatilities::Sought)?.into_request(self.contract, false)?),
            self.price,
        ))
    }
}
