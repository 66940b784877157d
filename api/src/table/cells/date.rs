//! The readings of a date.

use chrono::{Datelike, Month, NaiveDate, NaiveTime, Weekday};
use serde::{Deserialize, Serialize};

use super::number::plain_decimals;
use super::reading::Reading;
use crate::wire::request::{Date, TimeOfDay};

/// Whether the day or the month comes first in a date that ends with its year.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum DateOrder {
    Dmy,
    Mdy,
}

pub(super) fn read(text: &str) -> Option<Reading<Date, DateOrder>> {
    // A column of years is searched for dates, so numbers should fail quickly.
    if text.len() != 8 && plain_decimals(text).is_some() {
        return None;
    }
    let (text, time) = split_time(text)?;
    let named =
        text.split_once([' ', ',']).and_then(|(first, rest)| Some((first.parse::<Weekday>().ok()?, rest)));
    let text = named.map_or(text, |(_, rest)| rest.trim_start());
    let is_that_weekday = |day: &NaiveDate| named.is_none_or(|(weekday, _)| day.weekday() == weekday);
    let date =
        |year, month, day| Some(Date { day: calendar_day(year, month, day).filter(is_that_weekday)?, time });
    if text.len() == 8 && text.bytes().all(|byte| byte.is_ascii_digit()) {
        return date(&text[..4], &text[4..6], &text[6..]).map(Reading::Plain);
    }
    let mut parts = text.split(['-', '/', '.', ',', ' ', '\u{a0}']).filter(|part| !part.is_empty());
    let (Some(first), Some(second), Some(last), None) =
        (parts.next(), parts.next(), parts.next(), parts.next())
    else {
        return None;
    };
    if first.len() == 4 && last.len() <= 2 && !first.starts_with(char::is_alphabetic) {
        return date(first, second, last).map(Reading::Plain);
    }
    let (dmy, mdy) = (date(last, second, first), date(last, first, second));
    match (dmy, mdy) {
        _ if text.contains(char::is_alphabetic) => dmy.or(mdy).map(Reading::Plain),
        // Where dates are written with points, the day comes first.
        _ if text.matches('.').count() >= 2 => dmy.map(Reading::Plain),
        // 27-03-30 may as well start with its year.
        _ if last.len() == 2 && !text.contains('/') => None,
        (Some(dmy), Some(mdy)) if dmy == mdy => Some(Reading::Plain(dmy)),
        (Some(dmy), Some(mdy)) => Some(Reading::Either([(dmy, DateOrder::Dmy), (mdy, DateOrder::Mdy)])),
        (Some(dmy), None) => Some(Reading::Only(dmy, DateOrder::Dmy)),
        (None, mdy) => Some(Reading::Only(mdy?, DateOrder::Mdy)),
    }
}

/// The day and its time. Programs that have no type for a day add the time 00:00, so midnight means a bare date.
fn split_time(text: &str) -> Option<(&str, Option<TimeOfDay>)> {
    let Some(start) = text.find(':').and_then(|colon| text[..colon].rfind([' ', 'T'])) else {
        return Some((text, None));
    };
    let time = TimeOfDay::parse(&text[start + 1..])?;
    Some((&text[..start], Some(time).filter(|time| time.clock != NaiveTime::MIN)))
}

/// A year of two digits is in this century. The month may be a name in English.
fn calendar_day(year: &str, month: &str, day: &str) -> Option<NaiveDate> {
    let century = match year.len() {
        2 => 2000,
        4 => 0,
        _ => return None,
    };
    let month = month.parse().ok().or_else(|| Some(month.parse::<Month>().ok()?.number_from_month()))?;
    NaiveDate::from_ymd_opt(century + year.parse::<i32>().ok()?, month, day.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::DateOrder::{Dmy, Mdy};
    use super::Reading::{Either, Only, Plain};
    use super::*;

    #[test]
    fn dates_are_read_as_spreadsheets_write_them() {
        let day = |month, day| Date { day: NaiveDate::from_ymd_opt(2027, month, day).unwrap(), time: None };
        for text in [
            "2027-03-04",
            "2027/3/4",
            "20270304",
            "04.03.2027",
            "4.3.27",
            "4-Mar-27",
            "4 March 2027",
            "Mar 4, 2027",
            "Thu Mar 04 2027",
            "Thursday, 4 March 2027",
            "2027-03-04 00:00:00",
            "2027-03-04T00:00:00.000Z",
            "4 Mar 2027 12:00:00 AM",
        ] {
            assert_eq!(read(text), Some(Plain(day(3, 4))), "{text}");
        }
        for text in
            ["2027-03-04 16:30", "2027-03-04T16:30:00.000", "4 Mar 2027 4:30 PM", "04.03.2027 16:30:00"]
        {
            let Some(Plain(date)) = read(text) else { panic!("{text}") };
            assert_eq!(date.to_string(), "2027-03-04T16:30:00");
        }
        assert_eq!(read("June 4, 27"), Some(Plain(day(6, 4))));
        assert_eq!(read("03/03/2027"), Some(Plain(day(3, 3))));
        assert_eq!(read("15/03/2027"), Some(Only(day(3, 15), Dmy)));
        assert_eq!(read("3/15/27 0:00"), Some(Only(day(3, 15), Mdy)));
        assert_eq!(read("03/04/2027"), Some(Either([(day(4, 3), Dmy), (day(3, 4), Mdy)])));
        for text in [
            "",
            "0.5",
            "1.234.567",
            "2027-02-30",
            "27-03-30",
            "03.15.2027",
            "46461",
            "Fri Mar 04 2027",
            "2027-03-04 25:30",
            "3/4",
        ] {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
