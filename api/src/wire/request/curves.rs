//! What a market quotes for a time or a date: rates, implied volatilities and cash dividends.

use std::fmt::Display;

use serde::Deserialize;
use snell_pricing::{self as pricing, Point, Rate};
use utoipa::ToSchema;

use super::calendar::{Calendar, Date, Moment};
use super::spelling::{Quoted, Spelling};
use crate::wire::ApiError;
use crate::wire::object::read_as_object;

/// Declares an object that has a `time` or a `date`, and further fields.
macro_rules! timed {
    ($(#[$meta:meta])* $name:ident { $($further:tt)* }) => {
        $(#[$meta])*
        #[derive(Debug, Deserialize, ToSchema)]
        #[serde(remote = "Self", deny_unknown_fields, expecting = "an object")]
        pub struct $name {
            /// Years from now. Give this or `date`.
            #[schema(minimum = 0, maximum = 1000, example = 0.5)]
            time: Option<f64>,
            /// In place of `time`.
            #[schema(value_type = Option<String>, format = Date, example = "2027-06-18")]
            date: Option<Date>,
            $($further)*
        }

        read_as_object!($name);
    };
}

timed! {
    /// A point of the curve of risk-free rates.
    RatePoint {
        /// The rate a year from now until then, continuously compounded, as a fraction.
        #[schema(minimum = -1, maximum = 1, example = 0.04)]
        zero_rate: Option<f64>,
        /// In place of `zero_rate`: today's value of 1 that is paid then.
        #[schema(exclusive_minimum = 0, example = 0.98)]
        discount_factor: Option<f64>,
    }
}

timed! {
    /// A point of the term structure of implied volatility.
    VolatilityPoint {
        /// Implied for that maturity, as a fraction: 0.2 means 20%.
        #[schema(minimum = 0, maximum = 5, example = 0.2)]
        volatility: f64,
    }
}

timed! {
    /// Cash that one share pays. On its ex-date the spot drops by it, floored at 0, before any exercise.
    Dividend {
        /// In price units.
        #[schema(minimum = 0, maximum = 1e15, example = 1.25)]
        amount: f64,
    }
}

/// The moments of a curve's points, which rise from after now.
struct Rising {
    last: Moment,
}

impl Rising {
    fn new(calendar: Calendar) -> Self {
        Self { last: Moment { time: 0.0, date: calendar.today } }
    }

    fn next(&mut self, moment: Moment, path: impl Display) -> Result<f64, ApiError> {
        moment.check_after(self.last, format_args!("{path}.date"))?;
        self.last = moment;
        Ok(moment.time)
    }
}

pub fn rate_curve(points: &[RatePoint], calendar: Calendar) -> Result<(Rate, Spelling), ApiError> {
    let (mut rising, mut curve, mut quoted) = (Rising::new(calendar), vec![], vec![]);
    for (index, point) in points.iter().enumerate() {
        let path = format_args!("market.rate_curve[{index}]");
        let refuse = |name, message: &str| Err(ApiError::invalid(format!("{path}.{name}"), message));
        let moment = calendar.moment(point.time, point.date, path)?;
        let value = match (point.zero_rate, point.discount_factor) {
            (Some(rate), None) => rate,
            // Curves of discount factors often start with today's, which says nothing.
            (None, Some(1.0)) if index == 0 && moment.time == 0.0 && points.len() > 1 => continue,
            (None, Some(factor)) if factor > 0.0 => -factor.ln() / moment.time,
            (None, Some(factor)) => {
                return refuse("discount_factor", &format!("must be above 0, not {factor}"));
            }
            (None, None) => return refuse("zero_rate", "is required, unless discount_factor is given"),
            (Some(_), Some(_)) => return refuse("discount_factor", "contradicts zero_rate: give one"),
        };
        curve.push(Point { time: rising.next(moment, path)?, value });
        quoted.push(Quoted { index, as_discount_factor: point.discount_factor.is_some() });
    }
    Ok((Rate::Curve(curve), Spelling::of_rates(quoted)))
}

pub fn volatility_curve(
    points: &[VolatilityPoint],
    calendar: Calendar,
    asset: usize,
) -> Result<Vec<Point>, ApiError> {
    let mut rising = Rising::new(calendar);
    let resolve = |(i, point): (usize, &VolatilityPoint)| {
        let path = format_args!("market.assets[{asset}].volatility_curve[{i}]");
        let time = rising.next(calendar.moment(point.time, point.date, path)?, path)?;
        Ok(Point { time, value: point.volatility })
    };
    points.iter().enumerate().map(resolve).collect()
}

pub fn dividends(
    dividends: &[Dividend],
    calendar: Calendar,
    asset: usize,
) -> Result<Vec<pricing::Dividend>, ApiError> {
    let resolve = |(i, dividend): (usize, &Dividend)| {
        let path = format_args!("market.assets[{asset}].dividends[{i}]");
        let time = calendar.moment(dividend.time, dividend.date, path)?.time;
        Ok(pricing::Dividend { time, amount: dividend.amount })
    };
    dividends.iter().enumerate().map(resolve).collect()
}
