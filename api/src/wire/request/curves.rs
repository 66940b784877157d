//! Curves of rates and yields, and curves and surfaces of implied volatility.

use serde::Deserialize;
use snell_pricing::{MAX_POINTS, Point, Slice};
use utoipa::ToSchema;

use super::calendar::{Calendar, TimePoint};
use super::date::Date;
use super::field_map::RateQuote;
use crate::wire::object::read_as_object;
use crate::wire::values::List;
use crate::wire::{ApiError, FieldPath, Step};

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
            /// In place of `time`: a date or a timestamp after the valuation date.
            #[schema(value_type = Option<String>, example = "2027-06-18")]
            date: Option<Date>,
            $($further)*
        }

        read_as_object!($name);
    };
}

timed! {
    /// A point of a curve of risk-free rates, or of an asset's yields.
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
    /// Black volatilities of European options on the forward, for one maturity.
    VolatilitySlice {
        /// Rising, in price units.
        #[schema(value_type = Vec<f64>, min_items = 1, max_items = 1000, example = json!([80, 100, 120]))]
        strikes: List<f64, MAX_POINTS>,
        /// One for each strike, as a fraction: 0.2 means 20%.
        #[schema(value_type = Vec<f64>, min_items = 1, max_items = 1000, example = json!([0.26, 0.2, 0.18]))]
        volatilities: List<f64, MAX_POINTS>,
    }
}

/// The times of a curve's points, which rise from after now. A point is an average from the valuation date on, so one
/// in the past has no meaning, and shows that the whole curve was quoted on an earlier day.
struct RisingTimes {
    calendar: Calendar,
    last: TimePoint,
}

impl RisingTimes {
    fn new(calendar: Calendar) -> Self {
        Self { calendar, last: TimePoint { time: 0.0, date: calendar.today } }
    }

    fn next(&mut self, time: Option<f64>, date: Option<Date>, path: &FieldPath) -> Result<f64, ApiError> {
        let (point, field) = (self.calendar.locate_either(time, date, path)?, path.join("date"));
        self.calendar.check_ahead(point, &field)?;
        point.check_after(self.last, &field)?;
        self.last = point;
        Ok(point.time)
    }
}

impl RatePoint {
    /// Curves of discount factors often start with today's, which says nothing.
    fn is_today_at_par(&self, calendar: Calendar) -> bool {
        let is_today = match (self.time, self.date) {
            (None, Some(date)) => calendar.is_today(date),
            given => given == (Some(0.0), None),
        };
        is_today && (self.zero_rate, self.discount_factor) == (None, Some(1.0))
    }
}

/// Of the list at `path`.
pub fn zero_rates(
    points: &[RatePoint],
    calendar: Calendar,
    path: &FieldPath,
) -> Result<(Vec<Point>, Vec<RateQuote>), ApiError> {
    if points.is_empty() {
        return Err(ApiError::invalid(path.clone(), "needs at least one point"));
    }
    let (mut times, mut curve, mut quotes) = (RisingTimes::new(calendar), vec![], vec![]);
    let skipped = usize::from(points.len() > 1 && points[0].is_today_at_par(calendar));
    for (index, point) in points.iter().enumerate().skip(skipped) {
        let path = path.join(index);
        let refuse = |name, message: &str| Err(ApiError::invalid(path.join(name), message));
        let time = times.next(point.time, point.date, &path)?;
        let value = match (point.zero_rate, point.discount_factor) {
            (Some(rate), None) => rate,
            (None, Some(factor)) if factor > 0.0 => -factor.ln() / time,
            (None, Some(factor)) => {
                return refuse("discount_factor", &format!("must be above 0, not {factor}"));
            }
            (None, None) => return refuse("zero_rate", "is required, unless discount_factor is given"),
            (Some(_), Some(_)) => return refuse("discount_factor", "contradicts zero_rate: give one"),
        };
        curve.push(Point { time, value });
        quotes.push(RateQuote { index, as_discount_factor: point.discount_factor.is_some() });
    }
    Ok((curve, quotes))
}

/// Of the list at `path`.
pub fn volatility_curve(
    points: &[VolatilityPoint],
    calendar: Calendar,
    path: &FieldPath,
) -> Result<Vec<Point>, ApiError> {
    let mut times = RisingTimes::new(calendar);
    let resolve = |(i, point): (usize, &VolatilityPoint)| {
        Ok(Point { time: times.next(point.time, point.date, &path.join(i))?, value: point.volatility })
    };
    points.iter().enumerate().map(resolve).collect()
}

/// Of the list at `path`.
pub fn slices(
    slices: Vec<VolatilitySlice>,
    calendar: Calendar,
    path: &FieldPath,
) -> Result<Vec<Slice>, ApiError> {
    let mut times = RisingTimes::new(calendar);
    let resolve = |(i, VolatilitySlice { time, date, strikes, volatilities })| {
        let time = times.next(time, date, &path.join(Step::Index(i)))?;
        Ok(Slice { time, strikes: strikes.into(), volatilities: volatilities.into() })
    };
    slices.into_iter().enumerate().map(resolve).collect()
}
