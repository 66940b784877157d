//! Dates and timestamps, as they are written.

use std::fmt::{self, Display};

use chrono::format::{Parsed, StrftimeItems, parse};
use chrono::{FixedOffset, NaiveDate, NaiveTime};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::wire::values::with_text;

/// A day, `2027-03-15`, or a timestamp, `2027-03-15T10:30:00-05:00`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Date {
    pub day: NaiveDate,
    /// `None` for a bare date.
    pub time: Option<TimeOfDay>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeOfDay {
    pub clock: NaiveTime,
    /// From UTC.
    pub offset: Option<FixedOffset>,
}

impl Date {
    pub(super) fn offset(self) -> Option<FixedOffset> {
        self.time?.offset
    }

    fn parse(text: &str) -> Option<Self> {
        let (day, rest) = text.split_at_checked(10)?;
        let time = match rest {
            "" => None,
            _ => Some(TimeOfDay::parse(rest.strip_prefix(['T', 't', ' '])?)?),
        };
        // chrono alone would read 27-03-15 as a day in the year 27.
        let has_full_year = day.find(|c: char| !c.is_ascii_digit()) == Some(4);
        Some(Self { day: day.parse().ok().filter(|_| has_full_year)?, time })
    }
}

impl TimeOfDay {
    pub fn parse(text: &str) -> Option<Self> {
        const FORMATS: [&str; 6] =
            ["%H:%M:%S%.f", "%H:%M:%S%.f%#z", "%H:%M", "%H:%M%#z", "%I:%M:%S%.f %p", "%I:%M %p"];
        FORMATS.iter().find_map(|format| {
            let mut parsed = Parsed::new();
            parse(&mut parsed, text, StrftimeItems::new(format)).ok()?;
            let offset = parsed.offset().map(|_| parsed.to_fixed_offset()).transpose().ok()?;
            Some(Self { clock: parsed.to_naive_time().ok()?, offset })
        })
    }
}

impl<'de> Deserialize<'de> for Date {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        const FORMS: &str = "a date that exists, as YYYY-MM-DD or YYYY-MM-DDThh:mm:ss";
        with_text(deserializer, |text| {
            Self::parse(text).ok_or_else(|| Error::custom(format_args!("must be {FORMS}, not {text:?}")))
        })
    }
}

impl<'de> Deserialize<'de> for TimeOfDay {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        with_text(deserializer, |text| {
            Self::parse(text)
                .ok_or_else(|| Error::custom(format_args!("must be a time as hh:mm, not {text:?}")))
        })
    }
}

impl Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.day.fmt(f)?;
        self.time.map_or(Ok(()), |time| write!(f, "T{}", time.clock))?;
        self.offset().map_or(Ok(()), |offset| offset.fmt(f))
    }
}
