//! The `market` of a request.

use std::collections::HashMap;

use serde::Deserialize;
use snell_pricing::{self as pricing, Correlation, MAX_MARKET_ASSETS, MAX_POINTS, Rate};
use utoipa::ToSchema;

use super::asset::{Asset, Volatilities};
use super::calendar::{Calendar, DayCount};
use super::curves::{RatePoint, zero_rates};
use super::date::{Date, TimeOfDay};
use super::field_map::FieldMap;
use super::resolved_market::ResolvedMarket;
use crate::wire::ApiError;
use crate::wire::object::read_as_object;
use crate::wire::path::field;
use crate::wire::values::{List, optional_name};

/// Rates and correlated assets.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(remote = "Self", deny_unknown_fields, expecting = "an object")]
pub struct Market {
    /// Now, from which dates are counted: a date, or a timestamp such as `2027-01-04T10:30:00`. Needed wherever a date
    /// is given. If it has an offset from UTC, so must every timestamp, and otherwise none.
    #[schema(value_type = Option<String>, example = "2027-01-04")]
    valuation_date: Option<Date>,
    /// The time of day that a date without one means, on the clock of `valuation_date`. The default is `16:00`.
    #[schema(value_type = Option<String>, example = "16:00")]
    close: Option<TimeOfDay>,
    /// How dates become years. The default is `act/365f`.
    #[serde(default, deserialize_with = "optional_name")]
    day_count: Option<DayCount>,
    /// The risk-free rate a year, continuously compounded, as a fraction. A market needs this or `rate_curve`.
    #[schema(minimum = -1, maximum = 1, example = 0.05)]
    rate: Option<f64>,
    /// In place of `rate`: points at rising times. Forward rates are flat between them, and the last goes on.
    #[schema(value_type = Option<Vec<RatePoint>>, min_items = 1, max_items = 1000)]
    rate_curve: Option<List<RatePoint, MAX_POINTS>>,
    /// The assets. A contract is on at most 500; the items of a batch choose theirs by name.
    #[schema(value_type = Vec<Asset>, min_items = 1, max_items = 50_000)]
    assets: List<Asset, MAX_MARKET_ASSETS>,
    /// The correlation of every pair, as a fraction. Two or more assets need this or `correlation_matrix`.
    #[schema(minimum = -1, maximum = 1, example = 0.3)]
    correlation: Option<f64>,
    /// In place of `correlation`: a row of fractions an asset. Symmetric and positive semidefinite.
    #[schema(value_type = Option<Vec<Vec<f64>>>, min_items = 1, max_items = 50_000)]
    #[schema(example = json!([[1, 0.3], [0.3, 1]]))]
    correlation_matrix: Option<List<List<f64, MAX_MARKET_ASSETS>, MAX_MARKET_ASSETS>>,
}

read_as_object!(Market);

impl Market {
    /// For many contracts. Its faults are found here, so that they are reported once.
    pub fn shared(self) -> Result<ResolvedMarket, ApiError> {
        self.checked(Volatilities::Given)
    }

    /// Likewise for a book, whose trades may bring their own volatilities.
    pub fn of_book(self) -> Result<ResolvedMarket, ApiError> {
        self.checked(Volatilities::Optional)
    }

    pub(super) fn checked(self, volatilities: Volatilities) -> Result<ResolvedMarket, ApiError> {
        let resolved = self.resolve(volatilities)?;
        resolved.market.check_alone().map_err(|refusal| resolved.field_map.api_error(refusal))?;
        Ok(resolved)
    }

    pub(super) fn resolve(self, volatilities: Volatilities) -> Result<ResolvedMarket, ApiError> {
        let calendar = Calendar::new(self.valuation_date, self.close, self.day_count.unwrap_or_default())?;
        let mut curves = HashMap::new();
        let rate = match (self.rate, self.rate_curve) {
            (Some(rate), None) => Rate::Flat(rate),
            (None, Some(points)) => {
                let (curve, quotes) = zero_rates(&points, calendar, &field!("market", "rate_curve"))?;
                curves.insert(None, quotes);
                Rate::Curve(curve)
            }
            (None, None) => {
                return Err(ApiError::invalid(
                    field!("market", "rate"),
                    "is required, unless rate_curve is given",
                ));
            }
            (Some(_), Some(_)) => {
                return Err(ApiError::invalid(field!("market", "rate_curve"), "contradicts rate: give one"));
            }
        };
        let correlation = match (self.correlation, self.correlation_matrix) {
            (None, None) => None,
            (Some(rho), None) => Some(Correlation::Uniform(rho)),
            (None, Some(rows)) => Some(Correlation::Matrix(rows.into_vec())),
            (Some(_), Some(_)) => {
                return Err(ApiError::invalid(
                    field!("market", "correlation_matrix"),
                    "contradicts correlation: give one",
                ));
            }
        };
        let has_volatility =
            self.assets.iter().map(|asset| asset.volatility_fields().next().is_some()).collect();
        let (mut assets, mut ex_dates, mut names) = (vec![], vec![], HashMap::new());
        for (i, mut asset) in Vec::from(self.assets).into_iter().enumerate() {
            if let Some(first) = asset.name.take().and_then(|name| names.insert(name, i)) {
                let field = field!("market", "assets", i, "name");
                return Err(ApiError::invalid(field, format!("is the name of market.assets[{first}] too")));
            }
            let (asset, its_ex_dates, yields) = asset.resolve(i, &rate, calendar, volatilities)?;
            curves.extend(yields.map(|quotes| (Some(i), quotes)));
            assets.push(asset);
            ex_dates.push(its_ex_dates);
        }
        Ok(ResolvedMarket {
            market: pricing::Market { rate, assets, correlation },
            calendar,
            names,
            ex_dates,
            has_volatility,
            field_map: FieldMap { curves: curves.into(), ..FieldMap::default() },
        })
    }
}
