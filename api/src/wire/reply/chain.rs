//! The reply to a chain.

use serde::Serialize;
use serde_json::{Map, Value, json};
use snell_pricing::{ChainValuation, ImpliedQuote, Point, Quote, QuoteStatus};
use utoipa::ToSchema;

use super::VERSION;
use crate::wire::request::{Asset, Date, Id, QuoteEntry};

/// What each quote implies, and what they imply together.
#[derive(Debug, Serialize, ToSchema)]
pub struct ChainReply {
    /// In the order of the request.
    pub quotes: Vec<QuoteReply>,
    /// With `fit`: the request's asset with the fitted fields, ready for a price request.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Asset>, nullable = false)]
    pub asset: Option<Map<String, Value>>,
    /// What to know before using the results.
    #[schema(example = json!([]))]
    pub warnings: Vec<String>,
    /// The version of Snell.
    #[schema(example = "0.1.0")]
    version: &'static str,
}

/// Volatilities are flat and lognormal, a year, as fractions. Each is absent where its price implies none.
#[derive(Debug, Serialize, ToSchema)]
pub struct QuoteReply {
    /// The quote's, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub id: Option<Id>,
    /// Of the price, or of the middle of the bid and the ask.
    pub status: QuoteStatus,
    /// Of that price, where the status is `ok`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false, minimum = 0, maximum = 10, example = 0.25)]
    pub volatility: Option<f64>,
    /// Of the bid.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false, minimum = 0, maximum = 10, example = 0.246)]
    pub bid_volatility: Option<f64>,
    /// Of the ask.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false, minimum = 0, maximum = 10, example = 0.254)]
    pub ask_volatility: Option<f64>,
    /// Per unit of spot, at `volatility`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false, example = -0.45)]
    pub delta: Option<f64>,
    /// Per 1.00 of volatility, at `volatility`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false, example = 27.5)]
    pub vega: Option<f64>,
    /// Whether the holder should exercise today.
    #[schema(example = false)]
    pub exercise: bool,
    /// Why the quote is `invalid`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false, example = "ask: is 5.1, below the bid of 5.3")]
    pub error: Option<String>,
}

impl ChainReply {
    /// `quotes` are the library's, so those of the entries that have no fault.
    pub fn new(
        valuation: ChainValuation,
        entries: &[QuoteEntry],
        quotes: &[Quote],
        asset: &Map<String, Value>,
    ) -> Self {
        let ChainValuation { quotes: implied, yield_curve, volatility_surface, mut warnings, .. } = valuation;
        // Dates keep their meaning when the asset is used at another time of day.
        let sound = || entries.iter().filter(|entry| entry.fault.is_none()).zip(quotes);
        let date_of = |time: f64| sound().find(|(_, quote)| quote.maturity == time)?.0.expiry;
        let timed = |time: f64, date: Option<Date>, mut point: Value| {
            match date {
                Some(date) => point["date"] = date.to_string().into(),
                None => point["time"] = time.into(),
            }
            point
        };
        let mut fitted = Map::new();
        if !yield_curve.is_empty() {
            // A point that moved with the day, beside one that stayed, would bend the forward yield between them.
            let is_dated = yield_curve.iter().all(|point| date_of(point.time).is_some());
            let points = yield_curve.iter().map(|&Point { time, value }| {
                timed(time, date_of(time).filter(|_| is_dated), json!({"zero_rate": value}))
            });
            fitted.insert("yield_curve".into(), points.collect());
        }
        if !volatility_surface.is_empty() {
            let slices = volatility_surface.iter().map(|slice| {
                timed(
                    slice.time,
                    date_of(slice.time),
                    json!({"strikes": slice.strikes, "volatilities": slice.volatilities}),
                )
            });
            fitted.insert("volatility_surface".into(), slices.collect());
        }
        let asset = (!fitted.is_empty()).then(|| {
            let mut asset = asset.clone();
            for name in ["dividend_yield", "yield_curve"].into_iter().filter(|_| !yield_curve.is_empty()) {
                warnings.extend(
                    asset
                        .remove(name)
                        .map(|_| format!("market.assets[0].{name} is replaced by the fitted curve")),
                );
            }
            asset.into_iter().chain(fitted).collect()
        });
        let mut implied = implied.into_iter();
        let reply = |entry: &QuoteEntry| {
            let own = entry.fault.is_none().then(|| implied.next()).flatten();
            let own = own.unwrap_or(ImpliedQuote::new(QuoteStatus::Invalid));
            QuoteReply {
                id: entry.id.clone(),
                status: own.status,
                volatility: own.volatility,
                bid_volatility: own.bid_volatility.filter(|_| entry.has_spread),
                ask_volatility: own.ask_volatility.filter(|_| entry.has_spread),
                delta: own.delta,
                vega: own.vega,
                exercise: own.exercise,
                error: entry.fault.as_ref().map(ToString::to_string),
            }
        };
        Self { quotes: entries.iter().map(reply).collect(), asset, warnings, version: VERSION }
    }
}
