//! The `states` of an exercise request.

use serde::Deserialize;
use snell_pricing::{self as pricing, MAX_ASSETS};
use utoipa::ToSchema;

use super::calendar::{Calendar, TimePoint};
use super::date::Date;
use crate::wire::ApiError;
use crate::wire::object::read_as_object;
use crate::wire::path::field;
use crate::wire::values::{List, whole};

/// A moment at which the holder may have to decide.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(remote = "Self", deny_unknown_fields, expecting = "an object")]
pub struct State {
    /// Years from now, up to the maturity. A state needs this or `date`.
    #[schema(minimum = 0, maximum = 100, example = 1)]
    time: Option<f64>,
    /// In place of `time`: a date or a timestamp.
    #[schema(value_type = Option<String>, example = "2027-06-18")]
    pub(super) date: Option<Date>,
    /// The assets' prices at that time, in price units and in the order of `market.assets`.
    #[schema(value_type = Vec<f64>, min_items = 1, max_items = 500, example = json!([135, 90]))]
    spots: List<f64, MAX_ASSETS>,
    /// The variance at that time, for a `heston` asset and no other: 0.04 means a volatility of 20%.
    #[schema(minimum = 0, maximum = 25, example = 0.04)]
    variance: Option<f64>,
    /// For a contract with a barrier that is not yet touched: whether it has been by then. An observation at that very time is applied.
    #[schema(example = false)]
    touched: Option<bool>,
    /// For a note with memory: the coupons that are still missed after that time's payment.
    #[serde(default, deserialize_with = "whole")]
    #[schema(minimum = 0, maximum = 5000, example = 0)]
    missed_coupons: Option<usize>,
}

read_as_object!(State);

impl State {
    pub(super) fn resolve(
        self,
        index: usize,
        calendar: Calendar,
        expiry: TimePoint,
    ) -> Result<pricing::State, ApiError> {
        let path = field!("states", index);
        let (point, field) = (calendar.locate_either(self.time, self.date, &path)?, path.join("date"));
        calendar.check_ahead(point, &field)?;
        point.check_until(expiry, &field)?;
        let mut state = pricing::State::new(point.time, self.spots.into());
        (state.variance, state.touched, state.missed_coupons) =
            (self.variance, self.touched, self.missed_coupons);
        Ok(state)
    }
}
