//! The `market` of a request.

use std::collections::HashMap;

use serde::Deserialize;
use snell_pricing::{self as pricing, Correlation, MAX_ASSETS, MAX_POINTS, Rate};
use utoipa::ToSchema;

use super::asset::{Asset, Volatilities};
use super::calendar::{Calendar, Date, DayCount};
use super::curves::{RatePoint, rate_curve};
use super::quotes::Quotes;
use super::spelling::Spelling;
use crate::wire::ApiError;
use crate::wire::object::read_as_object;
use crate::wire::values::{List, optional_name};

/// Rates and correlated assets.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(remote = "Self", deny_unknown_fields, expecting = "an object")]
pub struct Market {
    /// Today, from which dates are counted. Needed wherever a date is given.
    #[schema(value_type = Option<String>, format = Date, example = "2027-01-04")]
    valuation_date: Option<Date>,
    /// How dates become years. The default is `act/365f`.
    #[serde(default, deserialize_with = "optional_name")]
    day_count: Option<DayCount>,
    /// The risk-free rate a year, continuously compounded, as a fraction. A market needs this or `rate_curve`.
    #[schema(minimum = -1, maximum = 1, example = 0.05)]
    rate: Option<f64>,
    /// In place of `rate`: points at rising times. Forward rates are flat between them, and the last goes on.
    #[schema(value_type = Option<Vec<RatePoint>>, min_items = 1, max_items = 1000)]
    rate_curve: Option<List<RatePoint, MAX_POINTS>>,
    /// The assets that the option is written on.
    #[schema(value_type = Vec<Asset>, min_items = 1, max_items = 500)]
    assets: List<Asset, MAX_ASSETS>,
    /// The correlation of every pair, as a fraction. Two or more assets need this or `correlation_matrix`.
    #[schema(minimum = -1, maximum = 1, example = 0.3)]
    correlation: Option<f64>,
    /// In place of `correlation`: a row of fractions an asset. Symmetric and positive semidefinite.
    #[schema(value_type = Option<Vec<Vec<f64>>>, min_items = 1, max_items = 500)]
    #[schema(example = json!([[1, 0.3], [0.3, 1]]))]
    correlation_matrix: Option<List<List<f64, MAX_ASSETS>, MAX_ASSETS>>,
}

read_as_object!(Market);

impl Market {
    pub(super) fn resolve(self, volatilities: Volatilities) -> Result<Quotes, ApiError> {
        let calendar = Calendar { today: self.valuation_date, day_count: self.day_count.unwrap_or_default() };
        let (rate, spelling) = match (self.rate, self.rate_curve) {
            (Some(rate), None) => (Rate::Flat(rate), Spelling::default()),
            (None, Some(points)) => rate_curve(&points, calendar)?,
            (None, None) => {
                return Err(ApiError::invalid("market.rate", "is required, unless rate_curve is given"));
            }
            (Some(_), Some(_)) => {
                return Err(ApiError::invalid("market.rate_curve", "contradicts rate: give one"));
            }
        };
        let correlation = match (self.correlation, self.correlation_matrix) {
            (None, None) => None,
            (Some(rho), None) => Some(Correlation::Uniform(rho)),
            (None, Some(rows)) => Some(Correlation::Matrix(rows.into_vec())),
            (Some(_), Some(_)) => {
                return Err(ApiError::invalid(
                    "market.correlation_matrix",
                    "contradicts correlation: give one",
                ));
            }
        };
        let (mut assets, mut names) = (Vec::with_capacity(self.assets.len()), HashMap::new());
        for (i, mut asset) in Vec::from(self.assets).into_iter().enumerate() {
            if let Some(first) = asset.name.take().and_then(|name| names.insert(name, i)) {
                let field = format!("market.assets[{i}].name");
                return Err(ApiError::invalid(field, format!("is the name of market.assets[{first}] too")));
            }
            assets.push(asset.resolve(i, calendar, volatilities)?);
        }
        Ok(Quotes { market: pricing::Market { rate, assets, correlation }, calendar, names, spelling })
    }
}
