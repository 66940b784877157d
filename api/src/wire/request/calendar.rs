//! How dates become years.
//!
//! Every date is an instant on the clock of the valuation date, and a bare date is that day's close.

use std::fmt::{self, Display};

use chrono::{NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};
use serde::Deserialize;
use utoipa::ToSchema;

use super::date::{Date, TimeOfDay};
use crate::wire::path::field;
use crate::wire::{ApiError, FieldPath};

/// The furthest that a date of the market may lie.
const MOST_YEARS: f64 = 1000.0;
const DEFAULT_CLOSE: NaiveTime = NaiveTime::from_hms_opt(16, 0, 0).unwrap();

/// Years are actual days over 365 (`act/365f`) or over 360 (`act/360`).
#[derive(Clone, Copy, Debug, Default, Deserialize, ToSchema)]
pub enum DayCount {
    #[default]
    #[serde(rename = "act/365f")]
    Actual365Fixed,
    #[serde(rename = "act/360")]
    Actual360,
}

/// A market's `valuation_date`, `close` and `day_count`.
#[derive(Clone, Copy, Debug)]
pub struct Calendar {
    pub today: Option<Date>,
    close: NaiveTime,
    day_count: DayCount,
}

/// A time in years from now, with the date that it was given as.
#[derive(Clone, Copy, Debug)]
pub struct TimePoint {
    pub time: f64,
    pub date: Option<Date>,
}

impl Calendar {
    pub fn new(today: Option<Date>, close: Option<TimeOfDay>, day_count: DayCount) -> Result<Self, ApiError> {
        let fault = match close {
            Some(_) if today.is_none() => "would be ignored: it applies only with a valuation_date",
            Some(TimeOfDay { offset: Some(_), .. }) => "takes no offset: it has that of the valuation_date",
            _ => {
                return Ok(Self {
                    today,
                    close: close.map_or(DEFAULT_CLOSE, |close| close.clock),
                    day_count,
                });
            }
        };
        Err(ApiError::invalid(field!("market", "close"), fault))
    }

    /// The time is negative for a date that has passed.
    pub fn locate(self, date: Date, field: &FieldPath) -> Result<TimePoint, ApiError> {
        let Some(today) = self.today else {
            let message = format!("is required, since {field} is a date");
            return Err(ApiError::invalid(field!("market", "valuation_date"), message));
        };
        let time = self.years_until(self.instant(date));
        let fault = if date.time.is_some() && date.offset().is_some() != today.offset().is_some() {
            format!(
                "but the valuation date is {today}: give an offset on it and on every timestamp, or on none"
            )
        } else if time > MOST_YEARS {
            format!("more than {MOST_YEARS} years after the valuation date {today}")
        } else {
            return Ok(TimePoint { time, date: Some(date) });
        };
        Err(ApiError::invalid(field.clone(), format!("is {date}, {fault}")))
    }

    /// Likewise for the object at `path`, which has a `time` or a `date`.
    pub fn locate_either(
        self,
        time: Option<f64>,
        date: Option<Date>,
        path: &FieldPath,
    ) -> Result<TimePoint, ApiError> {
        match (time, date) {
            (Some(time), None) => Ok(TimePoint { time, date: None }),
            (None, Some(date)) => self.locate(date, &path.join("date")),
            (None, None) => Err(ApiError::invalid(path.join("time"), "is required, unless date is given")),
            (Some(_), Some(_)) => Err(ApiError::invalid(path.join("date"), "contradicts time: give one")),
        }
    }

    /// Refuses a date that has passed.
    pub fn check_ahead(self, point: TimePoint, field: &FieldPath) -> Result<(), ApiError> {
        let Some((date, today)) = point.date.zip(self.today).filter(|_| point.time < 0.0) else {
            return Ok(());
        };
        let mut message = format!("is {date}, in the past: before the valuation date {today}");
        if self.is_today(date) && (date.time.is_none() || today.time.is_none()) {
            message += &format!("; a date without a time of day means market.close, {}", self.close);
        }
        Err(ApiError::invalid(field.clone(), message))
    }

    pub fn day_of(self, date: Date) -> NaiveDate {
        self.instant(date).date()
    }

    pub fn is_today(self, date: Date) -> bool {
        self.today.is_some_and(|today| today.day == self.day_of(date))
    }

    /// Whether the date falls at another time of day than the close.
    pub fn is_intraday(self, date: Date) -> bool {
        self.instant(date).time() != self.close
    }

    /// Years until the midnight with which the day begins.
    pub fn start_of(self, day: NaiveDate) -> f64 {
        self.years_until(day.and_time(NaiveTime::MIN))
    }

    fn instant(self, date: Date) -> NaiveDateTime {
        let offsets = self.today.and_then(Date::offset).zip(date.offset());
        let ahead = offsets.map_or(0, |(own, its)| own.local_minus_utc() - its.local_minus_utc());
        date.day.and_time(date.time.map_or(self.close, |time| time.clock)) + TimeDelta::seconds(ahead.into())
    }

    fn years_until(self, instant: NaiveDateTime) -> f64 {
        let days_a_year = match self.day_count {
            DayCount::Actual365Fixed => 365.0,
            DayCount::Actual360 => 360.0,
        };
        let now = self.today.map_or(instant, |today| self.instant(today));
        // Days first, so that n whole days give exactly n / 365.
        (instant - now).as_seconds_f64() / 86_400.0 / days_a_year
    }
}

/// The library checks times. These checks come first for dates, so that the message speaks of dates.
impl TimePoint {
    pub fn check_after(self, earlier: Self, field: &FieldPath) -> Result<(), ApiError> {
        match self.date {
            Some(date) if self.time <= earlier.time => {
                Err(ApiError::invalid(field.clone(), format!("is {date}, but must come after {earlier}")))
            }
            _ => Ok(()),
        }
    }

    pub fn check_until(self, expiry: Self, field: &FieldPath) -> Result<(), ApiError> {
        match self.date {
            Some(date) if self.time > expiry.time => {
                Err(ApiError::invalid(field.clone(), format!("is {date}, after the expiry, {expiry}")))
            }
            _ => Ok(()),
        }
    }
}

impl Display for TimePoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.date {
            Some(date) => date.fmt(f),
            None => write!(f, "{} years from now", self.time),
        }
    }
}
