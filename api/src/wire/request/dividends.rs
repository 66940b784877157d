//! Dividends, and where their drops fall in time.
//!
//! The drop of a bare ex-date comes before anything else on that day. In a request whose dates are all at the close,
//! time moves in whole days, and the drop takes that day's time: the library applies it before any exercise at the same
//! time. In a request with another time of day, it takes the midnight with which the day begins.

use std::iter::successors;

use chrono::{Datelike, NaiveDate, Weekday};
use serde::Deserialize;
use snell_pricing as pricing;
use utoipa::ToSchema;

use super::calendar::Calendar;
use super::date::Date;
use crate::wire::object::read_as_object;
use crate::wire::{ApiError, FieldPath};

/// What one share pays: an `amount` or a `fraction`. The spot drops by it, floored at 0, before anything else on its ex-date.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(remote = "Self", deny_unknown_fields, expecting = "an object")]
pub struct Dividend {
    /// Years from now. Give this or `date`. At 0 or less the dividend is already in the spot, and is passed over.
    #[schema(maximum = 1000, example = 0.5)]
    time: Option<f64>,
    /// In place of `time`: the ex-date, which is passed over from that day on, or the timestamp of the drop.
    #[schema(value_type = Option<String>, example = "2027-06-18")]
    date: Option<Date>,
    /// In price units.
    #[schema(minimum = 0, maximum = 1e15, example = 1.25)]
    amount: Option<f64>,
    /// In place of `amount`: the share of the spot that it drops by.
    #[schema(minimum = 0, maximum = 0.99, example = 0.02)]
    fraction: Option<f64>,
}

read_as_object!(Dividend);

/// The date of a dividend that is still to come.
#[derive(Clone, Copy, Debug)]
pub struct ExDate {
    /// In its asset's list.
    index: usize,
    date: Date,
}

/// The dividends of the list at `path`, and the dates among them.
pub fn resolve(
    dividends: &[Dividend],
    calendar: Calendar,
    path: &FieldPath,
) -> Result<(Vec<pricing::Dividend>, Vec<ExDate>), ApiError> {
    let (mut resolved, mut ex_dates) = (Vec::with_capacity(dividends.len()), vec![]);
    for (index, &Dividend { time, date, amount, fraction }) in dividends.iter().enumerate() {
        let time = calendar.locate_either(time, date, &path.join(index))?.time;
        let mut dividend = match (amount, fraction) {
            (Some(amount), None) => pricing::Dividend::cash(time, amount),
            (None, Some(fraction)) => pricing::Dividend::proportional(time, fraction),
            (None, None) => {
                return Err(ApiError::invalid(
                    path.join(index).join("amount"),
                    "is required, unless fraction is given",
                ));
            }
            _ => {
                return Err(ApiError::invalid(
                    path.join(index).join("fraction"),
                    "contradicts amount: give one",
                ));
            }
        };
        if time <= 0.0 || date.is_some_and(|date| date.time.is_none() && calendar.is_today(date)) {
            // It stays in the list and pays nothing, so that errors count dividends as the user does. A negative
            // amount is left for the library to refuse.
            (dividend.time, dividend.amount, dividend.fraction) =
                (0.0, dividend.amount.min(0.0), dividend.fraction.min(0.0));
        } else {
            ex_dates.extend(date.map(|date| ExDate { index, date }));
        }
        resolved.push(dividend);
    }
    Ok((resolved, ex_dates))
}

/// For a request with a time of day: moves the drop of each bare ex-date to the start of its day.
pub fn drop_at_midnight(asset: &mut pricing::Asset, ex_dates: &[ExDate], calendar: Calendar) {
    for ex_date in ex_dates.iter().filter(|ex_date| ex_date.date.time.is_none()) {
        asset.dividends[ex_date.index].time = calendar.start_of(ex_date.date.day);
    }
}

/// The spans in which the holder of an American option has a last chance to exercise before a dated dividend: from the
/// start of the last weekday before its ex-date until its drop.
pub struct LastChances {
    /// Starts and drops in years, by rising drop.
    spans: Vec<(f64, f64)>,
}

impl LastChances {
    /// The library, which knows no calendar, takes a state within 1/365 of a year before a drop as the last chance.
    const LIBRARY_SPAN: f64 = 1.0 / 365.0 - 1e-7;

    /// `ex_dates` has a list for each asset of the request.
    pub fn new(request: &pricing::Request, ex_dates: &[Vec<ExDate>], calendar: Calendar) -> Self {
        let pricing::Exercise::American { from } = request.contract.exercise else {
            return Self { spans: vec![] };
        };
        Self::within(&request.market, (from, request.contract.maturity), ex_dates, calendar)
    }

    /// For exercise between two times.
    pub fn within(
        market: &pricing::Market,
        (from, until): (f64, f64),
        ex_dates: &[Vec<ExDate>],
        calendar: Calendar,
    ) -> Self {
        let mut spans = vec![];
        for (asset, ex_dates) in market.assets.iter().zip(ex_dates) {
            for ex_date in ex_dates {
                let dividend = &asset.dividends[ex_date.index];
                let mut days_before =
                    successors(calendar.day_of(ex_date.date).pred_opt(), NaiveDate::pred_opt);
                if dividend.amount + dividend.fraction > 0.0
                    && dividend.time <= until
                    && let Some(day) =
                        days_before.find(|day| !matches!(day.weekday(), Weekday::Sat | Weekday::Sun))
                {
                    spans.push((calendar.start_of(day).max(from), dividend.time));
                }
            }
        }
        spans.sort_by(|a, b| a.1.total_cmp(&b.1));
        Self { spans }
    }

    /// The time at which the library decides on a state. A last chance moves forward no further than the library
    /// needs to see it as one, since the continuation loses the time value of what is skipped.
    pub fn decision_time(&self, time: f64) -> f64 {
        match self.spans.get(self.spans.partition_point(|&(_, drop)| drop <= time)) {
            Some(&(start, drop)) if time >= start => time.max(drop - Self::LIBRARY_SPAN),
            _ => time,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::wire::json;
    use crate::wire::request::ExerciseRequest;

    /// In days from the close of Monday 2027-01-04. The ex-dates are Wednesday the 6th, Monday the 11th, and one after
    /// the expiry.
    fn decision_day(exercise: &str, state: &str) -> f64 {
        let dividends: Value = ["2027-01-11", "2027-01-06", "2027-01-18"]
            .iter()
            .map(|date| json!({"date": date, "amount": 1}))
            .collect();
        let request = json!({
            "contract": {"right": "call", "strike": 90, "expiry": "2027-01-15", "exercise": exercise},
            "market": {
                "valuation_date": "2027-01-04", "day_count": "act/360", "rate": 0.04,
                "assets": [{"spot": 100, "volatility": 0.3, "dividends": dividends}],
            },
            "states": [{"date": state, "spots": [100]}],
        });
        let (_, states) =
            json::read_part::<ExerciseRequest>(&request.to_string()).unwrap().resolve().unwrap();
        states[0].time * 360.0
    }

    #[test]
    fn only_the_last_weekday_before_an_ex_date_moves_to_within_a_day_of_its_drop() {
        let (library_day, midnight) = (360.0 / 365.0, -16.0 / 24.0);
        for (state, drop) in [
            ("2027-01-05", 2.0),
            ("2027-01-08", 7.0),
            ("2027-01-09", 7.0),
            ("2027-01-08T09:30", 7.0 + midnight),
        ] {
            let gap = drop - decision_day("american", state);
            assert!(0.99 * library_day < gap && gap < library_day, "{state}: {gap}");
        }
        for (exercise, state, day) in [
            ("american", "2027-01-04", 0.0),
            ("american", "2027-01-06", 2.0),
            ("american", "2027-01-07", 3.0),
            ("american", "2027-01-05T10:00", 0.75),
            ("american", "2027-01-15", 11.0),
            ("european", "2027-01-08", 4.0),
        ] {
            assert!((decision_day(exercise, state) - day).abs() < 1e-9, "{exercise} on {state}");
        }
    }
}
