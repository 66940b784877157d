//! A chain: quotes of options on one asset.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use snell_pricing::{self as pricing, Right};
use utoipa::ToSchema;

use super::asset::Volatilities;
use super::calendar::Calendar;
use super::date::Date;
use super::dividends::{LastChances, drop_at_midnight};
use super::market::Market;
use super::resolved_market::ResolvedMarket;
use super::{FieldMap, Id, MAX_ITEMS};
use crate::wire::object::read_as_object;
use crate::wire::values::{List, Named, name, optional_name};
use crate::wire::{ApiError, FieldPath, json};

// Its parts stay text, so that each quote can fail alone, and the asset can be echoed.
/// Quotes of options on one asset.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(remote = "Self", deny_unknown_fields, expecting = "an object")]
pub struct ChainRequest {
    /// The rates and one asset, without a volatility or a model of it.
    #[schema(value_type = Market)]
    market: Box<RawValue>,
    /// Of all the options. The default is `american`.
    #[serde(default, deserialize_with = "optional_name")]
    exercise: Option<ChainExercise>,
    /// The options and their prices.
    #[schema(value_type = Vec<Quote>, min_items = 1, max_items = 100_000)]
    quotes: List<Box<RawValue>, MAX_ITEMS>,
    /// What to fit to the quotes. The reply then has an `asset` with those fields.
    #[schema(value_type = Option<Vec<Fit>>, max_items = 2)]
    fit: Option<List<Named<Fit>, 2>>,
}

read_as_object!(ChainRequest);

/// At any time (`american`), or at the expiry (`european`).
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChainExercise {
    #[default]
    American,
    European,
}

/// A field of the asset that the quotes can give.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Fit {
    YieldCurve,
    VolatilitySurface,
}

/// An option, with a `price` or with a `bid` and an `ask`.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(remote = "Self", deny_unknown_fields, expecting = "an object")]
pub struct Quote {
    /// Echoed with the quote's result.
    pub id: Option<Id>,
    /// Call or put.
    #[serde(deserialize_with = "name")]
    pub right: Right,
    /// In price units.
    #[schema(minimum = 1e-15, maximum = 1e15, example = 100)]
    pub strike: f64,
    /// Years from now. A quote needs this or `expiry`.
    #[schema(maximum = 100, example = 0.5)]
    pub maturity: Option<f64>,
    /// In place of `maturity`: a date or a timestamp, which needs `market.valuation_date`.
    #[schema(value_type = Option<String>, example = "2027-06-18")]
    pub expiry: Option<Date>,
    /// In price units.
    #[schema(minimum = 0, maximum = 1e15, example = 5.2)]
    pub price: Option<f64>,
    /// With `ask`, in place of `price`.
    #[schema(minimum = 0, maximum = 1e15, example = 5.1)]
    pub bid: Option<f64>,
    /// At least the `bid`.
    #[schema(minimum = 0, maximum = 1e15, example = 5.3)]
    pub ask: Option<f64>,
}

read_as_object!(Quote);

impl Quote {
    fn resolve(&self, calendar: Calendar) -> Result<pricing::Quote, ApiError> {
        let refuse = |field, message| Err(ApiError::invalid(field, message));
        let maturity = match (self.maturity, self.expiry) {
            (Some(time), None) => time,
            (None, Some(date)) => calendar.locate(date, &"expiry".into())?.time,
            (None, None) => return refuse("maturity", "is required, unless expiry is given"),
            (Some(_), Some(_)) => return refuse("expiry", "contradicts maturity: give one"),
        };
        let (bid, ask) = match (self.price, self.bid, self.ask) {
            (Some(price), None, None) => (price, price),
            (None, Some(bid), Some(ask)) => (bid, ask),
            (None, None, None) => return refuse("price", "is required, unless bid and ask are given"),
            (Some(_), ..) => return refuse("price", "contradicts bid and ask: give one or the other"),
            (None, None, _) => return refuse("bid", "is required with ask; 0 says that nobody bids"),
            (None, _, None) => return refuse("ask", "is required with bid"),
        };
        let quote = pricing::Quote { right: self.right, strike: self.strike, maturity, bid, ask };
        quote.check().map(|()| quote).map_err(|refusal| {
            ApiError::from_refusal(refusal, |error| {
                for (library, own, is_given) in
                    [("bid", "price", self.price.is_some()), ("maturity", "expiry", self.expiry.is_some())]
                {
                    if is_given && error.field == library.into() {
                        error.field = own.into();
                    }
                }
            })
        })
    }
}

/// The market of a chain, with its asset as it was written.
pub struct ChainMarket {
    resolved: ResolvedMarket,
    asset: Map<String, Value>,
}

impl ChainMarket {
    pub fn read(market: &RawValue) -> Result<Self, ApiError> {
        #[derive(Deserialize)]
        struct Within<T> {
            market: T,
        }
        #[derive(Deserialize)]
        struct Written {
            assets: Vec<Map<String, Value>>,
        }
        let text = format!(r#"{{"market":{market}}}"#);
        let resolved = json::read_part::<Within<Market>>(&text)?.market.checked(Volatilities::Sought)?;
        let mut asset = json::read_part::<Within<Written>>(&text)?.market.assets.swap_remove(0);
        drop_nulls(&mut asset);
        Ok(Self { resolved, asset })
    }

    /// Of the quotes, those that are faulty keep their errors.
    pub fn request(
        self,
        quotes: impl Iterator<Item = Result<Quote, (Option<Id>, Box<ApiError>)>>,
        exercise: ChainExercise,
        fit: &[Fit],
    ) -> Result<ResolvedChain, ApiError> {
        let ResolvedMarket { mut market, calendar, ex_dates, field_map, .. } = self.resolved;
        let (mut sound, mut entries) = (vec![], vec![]);
        let faulty = |id, fault| QuoteEntry { id, expiry: None, has_spread: false, fault: Some(fault) };
        for quote in quotes {
            entries.push(match quote.map(|quote| (quote.resolve(calendar), quote)) {
                Ok((Ok(resolved), Quote { id, expiry, price, .. })) => {
                    sound.push(resolved);
                    QuoteEntry { id, expiry, has_spread: price.is_none(), fault: None }
                }
                // That is no fault of this quote.
                Ok((Err(error), _)) if error.errors[0].field.after(&["market"]).is_some() => {
                    return Err(error);
                }
                Ok((Err(fault), Quote { id, .. })) => faulty(id, fault.into()),
                Err((id, fault)) => faulty(id, fault),
            });
        }
        if entries
            .iter()
            .filter_map(|entry| entry.expiry)
            .chain(calendar.today)
            .any(|date| calendar.is_intraday(date))
        {
            drop_at_midnight(&mut market.assets[0], &ex_dates[0], calendar);
        }
        let mut request = pricing::ChainRequest::new(market, sound);
        request.american = exercise == ChainExercise::American;
        (request.fit_yield, request.fit_surface) =
            (fit.contains(&Fit::YieldCurve), fit.contains(&Fit::VolatilitySurface));
        request.next_decision +=
            LastChances::within(&request.market, (0.0, f64::MAX), &ex_dates, calendar).decision_time(0.0);
        Ok(ResolvedChain { request, entries, field_map, asset: self.asset })
    }
}

/// `null` is the same as leaving a field out, and a reply holds none.
fn drop_nulls(object: &mut Map<String, Value>) {
    object.retain(|_, value| !value.is_null());
    let inner = object.values_mut().filter_map(Value::as_array_mut).flatten();
    inner.filter_map(Value::as_object_mut).for_each(drop_nulls);
}

/// A chain in the library's terms, and the way back to the user's.
pub struct ResolvedChain {
    /// With the quotes that have no fault.
    pub request: pricing::ChainRequest,
    /// For all the quotes.
    pub entries: Vec<QuoteEntry>,
    pub field_map: FieldMap,
    pub asset: Map<String, Value>,
}

/// What a reply needs to know of how a quote was written.
pub struct QuoteEntry {
    pub id: Option<Id>,
    pub expiry: Option<Date>,
    pub has_spread: bool,
    /// Its fields are counted from the quote.
    pub fault: Option<Box<ApiError>>,
}

impl ChainRequest {
    pub fn resolve(self) -> Result<ResolvedChain, ApiError> {
        if self.quotes.is_empty() {
            return Err(ApiError::invalid(FieldPath::from("quotes"), "needs at least one quote"));
        }
        let read = |text| json::read_part(text).map_err(|error| (Id::find(text), error.into()));
        let quotes = self.quotes.iter().map(|quote| read(quote.get()));
        let fit: Vec<Fit> = self.fit.iter().flat_map(|fit| fit.iter().map(|named| named.0)).collect();
        ChainMarket::read(&self.market)?.request(quotes, self.exercise.unwrap_or_default(), &fit)
    }
}
