//! Dates, and how they become years.

use std::fmt::{self, Display};

use chrono::NaiveDate;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use utoipa::ToSchema;

use crate::wire::ApiError;
use crate::wire::values::with_text;

/// The furthest that a date of the market may lie.
const MOST_YEARS: f64 = 1000.0;

/// A day, written `2027-03-15`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Date(pub NaiveDate);

impl<'de> Deserialize<'de> for Date {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // chrono alone would read 27-03-15 as a day in the year 27.
        let plain = |text: &str| text.len() == 10 && text.find(|c: char| !c.is_ascii_digit()) == Some(4);
        with_text(deserializer, |text| match text.parse() {
            Ok(date) if plain(text) => Ok(Self(date)),
            _ => Err(Error::custom(format_args!("must be a date that exists, as YYYY-MM-DD, not {text:?}"))),
        })
    }
}

impl Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Years are actual days over 365 (`act/365f`) or over 360 (`act/360`).
#[derive(Clone, Copy, Debug, Default, Deserialize, ToSchema)]
pub enum DayCount {
    #[default]
    #[serde(rename = "act/365f")]
    Actual365Fixed,
    #[serde(rename = "act/360")]
    Actual360,
}

/// A market's `valuation_date` and `day_count`.
#[derive(Clone, Copy, Debug)]
pub struct Calendar {
    pub today: Option<Date>,
    pub day_count: DayCount,
}

/// A time in years from now, with the date that it was given as.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    pub time: f64,
    pub date: Option<Date>,
}

impl Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.date {
            Some(date) => date.fmt(f),
            None => write!(f, "{} years from now", self.time),
        }
    }
}

impl Calendar {
    /// The valuation date, which the date in `field` needs.
    pub fn today(self, field: impl Display) -> Result<Date, ApiError> {
        let missing =
            || ApiError::invalid("market.valuation_date", format!("is required, since {field} is a date"));
        self.today.ok_or_else(missing)
    }

    /// Refuses a date that has passed.
    pub fn on(self, date: Date, field: impl Display) -> Result<Moment, ApiError> {
        let today = self.today(&field)?;
        let days_a_year = match self.day_count {
            DayCount::Actual365Fixed => 365.0,
            DayCount::Actual360 => 360.0,
        };
        let time = (date.0 - today.0).num_days() as f64 / days_a_year;
        let fault = match time {
            ..0.0 => "in the past: before".to_owned(),
            0.0..=MOST_YEARS => return Ok(Moment { time, date: Some(date) }),
            _ => format!("more than {MOST_YEARS} years after"),
        };
        Err(ApiError::invalid(field, format!("is {date}, {fault} the valuation date {today}")))
    }

    /// Of an object at `path` that has a `time` or a `date`.
    pub fn moment(
        self,
        time: Option<f64>,
        date: Option<Date>,
        path: impl Display,
    ) -> Result<Moment, ApiError> {
        match (time, date) {
            (Some(time), None) => Ok(Moment { time, date: None }),
            (None, Some(date)) => self.on(date, format_args!("{path}.date")),
            (None, None) => {
                Err(ApiError::invalid(format!("{path}.time"), "is required, unless date is given"))
            }
            (Some(_), Some(_)) => {
                Err(ApiError::invalid(format!("{path}.date"), "contradicts time: give one"))
            }
        }
    }
}

/// The library checks times. These checks come first for dates, so that the message speaks of dates.
impl Moment {
    pub fn check_after(self, earlier: Self, field: impl Display) -> Result<(), ApiError> {
        match self.date {
            Some(date) if self.time <= earlier.time => {
                Err(ApiError::invalid(field, format!("is {date}, but must come after {earlier}")))
            }
            _ => Ok(()),
        }
    }

    pub fn check_until(self, expiry: Self, field: impl Display) -> Result<(), ApiError> {
        match self.date {
            Some(date) if self.time > expiry.time => {
                Err(ApiError::invalid(field, format!("is {date}, after the expiry, {expiry}")))
            }
            _ => Ok(()),
        }
    }
}
