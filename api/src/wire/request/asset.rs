//! The `assets` of a market, and the models of their volatility.

use std::sync::Arc;

use serde::Deserialize;
use snell_pricing::{self as pricing, ImpliedSurface, MAX_POINTS, MAX_SLICES, Rate, Surface, Volatility};
use utoipa::ToSchema;

use super::calendar::Calendar;
use super::curves::{RatePoint, VolatilityPoint, VolatilitySlice, slices, volatility_curve, zero_rates};
use super::dividends::{self, Dividend, ExDate};
use super::field_map::RateQuote;
use crate::wire::ApiError;
use crate::wire::object::read_as_object;
use crate::wire::path::field;
use crate::wire::values::List;

/// An asset that earns the rate, less what it pays out. It needs one of `volatility`, `volatility_curve`,
/// `volatility_surface`, `local_volatility` and `heston`.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(remote = "Self", deny_unknown_fields, expecting = "an object")]
pub struct Asset {
    /// By which a batch's items and a book's trades choose this asset. No two are the same.
    #[schema(example = "ACME")]
    pub(super) name: Option<String>,
    /// Today's price. Its currency is the price unit of the request and the reply.
    #[schema(minimum = 1e-15, maximum = 1e15, example = 100)]
    spot: f64,
    /// A year, as a fraction: 0.2 means 20%.
    #[schema(minimum = 0, maximum = 5, example = 0.2)]
    volatility: Option<f64>,
    /// In place of `volatility`: implied volatilities at rising times, linear in total variance between them.
    #[schema(value_type = Option<Vec<VolatilityPoint>>, min_items = 1, max_items = 1000)]
    volatility_curve: Option<List<VolatilityPoint, MAX_POINTS>>,
    /// In place of `volatility`: implied volatilities by strike, at rising times. A local volatility is fitted to them.
    #[schema(value_type = Option<Vec<VolatilitySlice>>, min_items = 1, max_items = 200)]
    volatility_surface: Option<List<VolatilitySlice, MAX_SLICES>>,
    /// With `volatility`, which then holds at today's spot.
    cev: Option<Cev>,
    /// In place of `volatility`.
    local_volatility: Option<LocalVolatility>,
    /// In place of `volatility`, for a contract on one asset.
    heston: Option<Heston>,
    /// A year, continuously compounded, as a fraction. The default is 0.
    #[schema(minimum = -1, maximum = 1, example = 0.1)]
    dividend_yield: Option<f64>,
    /// In place of `dividend_yield`: points as in `rate_curve`. The cost of borrowing the asset belongs here.
    #[schema(value_type = Option<Vec<RatePoint>>, min_items = 1, max_items = 1000)]
    yield_curve: Option<List<RatePoint, MAX_POINTS>>,
    /// Cash dividends, in any order, on top of the yield. Those that have gone ex are passed over.
    #[schema(value_type = Option<Vec<Dividend>>, max_items = 1000)]
    dividends: Option<List<Dividend, MAX_POINTS>>,
    /// Whether the spot is a futures price. It then has no drift, yield or dividends, and stays fixed in rho. The default is
    /// false.
    #[schema(example = false)]
    future: Option<bool>,
}

read_as_object!(Asset);

/// Constant elasticity of variance: `dS = (r − q) S dt + volatility · spot · (S/spot)^beta dW`, absorbed at 0.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(remote = "Self", deny_unknown_fields, expecting = "an object")]
struct Cev {
    /// 1 is lognormal. Below 1, the volatility rises as the price falls.
    #[schema(minimum = -2, maximum = 2, example = 0.5)]
    beta: f64,
}

read_as_object!(Cev);

/// The `σ(t, S)` of `dS = (r − q) S dt + σ(t, S) S dW`: bilinear between its points, and flat outside them.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(remote = "Self", deny_unknown_fields, expecting = "an object")]
struct LocalVolatility {
    /// Rising, in years from now.
    #[schema(value_type = Vec<f64>, min_items = 1, max_items = 1000, example = json!([0, 1]))]
    times: List<f64, MAX_POINTS>,
    /// Rising, in price units.
    #[schema(value_type = Vec<f64>, min_items = 1, max_items = 1000, example = json!([80, 100, 120]))]
    spots: List<f64, MAX_POINTS>,
    /// Volatilities as fractions: a row a time, with an entry a spot.
    #[schema(value_type = Vec<Vec<f64>>, min_items = 1, max_items = 1000)]
    #[schema(example = json!([[0.3, 0.2, 0.18], [0.26, 0.21, 0.19]]))]
    values: List<List<f64, MAX_POINTS>, MAX_POINTS>,
}

read_as_object!(LocalVolatility);

/// `dS = (r − q) S dt + √v S dW` and `dv = κ(θ − v) dt + ξ√v dZ`, with `dW dZ = ρ dt`.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(remote = "Self", deny_unknown_fields, expecting = "an object")]
struct Heston {
    /// v today: 0.04 means a volatility of 20%.
    #[schema(minimum = 0, maximum = 25, example = 0.04)]
    variance: f64,
    /// κ, a year.
    #[schema(minimum = 0, maximum = 100, example = 1.5)]
    mean_reversion: f64,
    /// θ, the variance that v returns to.
    #[schema(minimum = 0, maximum = 25, example = 0.05)]
    long_variance: f64,
    /// ξ, as a fraction.
    #[schema(minimum = 0, maximum = 5, example = 0.4)]
    vol_of_vol: f64,
    /// ρ, as a fraction.
    #[schema(minimum = -1, maximum = 1, example = -0.7)]
    correlation: f64,
}

read_as_object!(Heston);

/// Whether a request gives its assets' volatilities, or asks for one.
#[derive(Clone, Copy, PartialEq)]
pub enum Volatilities {
    Given,
    /// The asset gets a volatility of 0, which only holds the place.
    Sought,
    /// Likewise where none is given, since the trades of a book may have their own.
    Optional,
}

/// An asset in the library's terms, the dates of its dividends, and how its yield curve was written.
type ResolvedAsset = (pricing::Asset, Vec<ExDate>, Option<Vec<RateQuote>>);

impl Asset {
    pub(super) fn resolve(
        self,
        index: usize,
        rate: &Rate,
        calendar: Calendar,
        volatilities: Volatilities,
    ) -> Result<ResolvedAsset, ApiError> {
        let field = |name| field!("market", "assets", index, name);
        self.check_model(index, volatilities)?;
        let volatility = self.volatility.unwrap_or(0.0);
        let volatility = match (self.volatility_curve, self.local_volatility, self.heston, self.cev) {
            (Some(points), ..) => {
                Volatility::Curve(volatility_curve(&points, calendar, &field("volatility_curve"))?)
            }
            (_, Some(LocalVolatility { times, spots, values }), ..) => Volatility::Local(Arc::new(Surface {
                times: times.into(),
                spots: spots.into(),
                values: values.into_vec(),
            })),
            (_, _, Some(Heston { variance, mean_reversion, long_variance, vol_of_vol, correlation }), _) => {
                Volatility::Heston(pricing::Heston {
                    variance,
                    mean_reversion,
                    long_variance,
                    vol_of_vol,
                    correlation,
                })
            }
            (.., Some(Cev { beta })) => Volatility::Cev { volatility, beta },
            _ => Volatility::Flat(volatility),
        };
        let (dividends, ex_dates) = match self.dividends {
            Some(list) => dividends::resolve(&list, calendar, &field("dividends"))?,
            None => Default::default(),
        };
        let mut asset = pricing::Asset::new(self.spot, volatility);
        (asset.dividend_yield, asset.dividends) = (self.dividend_yield.unwrap_or(0.0), dividends);
        asset.future = self.future.unwrap_or(false);
        let mut yields = None;
        if let Some(points) = self.yield_curve {
            if self.dividend_yield.is_some() {
                return Err(ApiError::invalid(field("yield_curve"), "contradicts dividend_yield: give one"));
            }
            let (curve, quotes) = zero_rates(&points, calendar, &field("yield_curve"))?;
            (asset.yield_curve, yields) = (curve, Some(quotes));
        }
        if let Some(quotes) = self.volatility_surface {
            let slices = slices(quotes.into(), calendar, &field("volatility_surface"))?;
            asset.volatility = Volatility::Implied(ImpliedSurface::new(slices, &asset, rate));
        }
        Ok((asset, ex_dates, yields))
    }

    /// Those of the fields that give a volatility which are there.
    pub(super) fn volatility_fields(&self) -> impl Iterator<Item = &'static str> {
        let fields = [
            ("volatility", self.volatility.is_some()),
            ("volatility_curve", self.volatility_curve.is_some()),
            ("volatility_surface", self.volatility_surface.is_some()),
            ("local_volatility", self.local_volatility.is_some()),
            ("heston", self.heston.is_some()),
        ];
        fields.into_iter().filter_map(|(name, given)| given.then_some(name))
    }

    /// Exactly one field gives the volatility, or none where it is sought.
    fn check_model(&self, index: usize, volatilities: Volatilities) -> Result<(), ApiError> {
        let mut given = self.volatility_fields();
        let (name, fault) = match (given.next(), given.next(), volatilities) {
            (None, _, Volatilities::Sought) if self.cev.is_some() => {
                ("cev", "would be ignored: an implied volatility is lognormal".into())
            }
            (None, _, Volatilities::Sought) => return Ok(()),
            (Some(name), _, Volatilities::Sought) => {
                (name, "would be ignored: the volatility is what is sought".into())
            }
            (None, ..) if self.cev.is_some() => ("volatility", "is required with cev".into()),
            (None, _, Volatilities::Optional) => return Ok(()),
            (None, ..) => (
                "volatility",
                "is required, unless volatility_curve, volatility_surface, local_volatility or heston is given".into(),
            ),
            (Some(first), Some(second), _) => (second, format!("contradicts {first}: give one")),
            (Some(name), ..) if self.cev.is_some() && self.volatility.is_none() => {
                ("cev", format!("contradicts {name}: it takes one volatility"))
            }
            _ => return Ok(()),
        };
        Err(ApiError::invalid(field!("market", "assets", index, name), fault))
    }
}
