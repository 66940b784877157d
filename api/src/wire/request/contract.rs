//! The `contract` of a request.

use serde::Deserialize;
use snell_pricing::{self as pricing, Exercise, MAX_ASSETS, MAX_DATES, Right, Underlying};
use utoipa::ToSchema;

use super::calendar::{Calendar, TimePoint};
use super::date::Date;
use super::field_map::FieldMap;
use crate::wire::ApiError;
use crate::wire::object::read_as_object;
use crate::wire::path::field;
use crate::wire::values::{List, name, optional_name, whole};

/// The longest maturity.
const MOST_YEARS: f64 = 100.0;

/// An option that pays `max(±(f(S) − strike), 0)` when it is exercised.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(remote = "Self", deny_unknown_fields, expecting = "an object")]
pub struct Contract {
    /// Call or put.
    #[serde(deserialize_with = "name")]
    pub right: Right,
    /// The `f(S)` of the payoff. Needed for two or more assets.
    #[serde(default, deserialize_with = "optional_name")]
    pub on: Option<On>,
    /// Units of each asset in a `basket`, in the order of `market.assets`. A negative weight makes a spread.
    #[schema(value_type = Option<Vec<f64>>, min_items = 1, max_items = 500, example = json!([0.5, 0.5]))]
    pub weights: Option<List<f64, MAX_ASSETS>>,
    /// In price units: the currency of the spots. It may be negative on a `basket` with a negative weight.
    #[schema(minimum = -1e15, maximum = 1e15, example = 100)]
    pub strike: f64,
    /// Years from now. A contract needs this or `expiry`.
    #[schema(minimum = 0, maximum = 100, example = 3)]
    pub maturity: Option<f64>,
    /// In place of `maturity`: a date or a timestamp, which needs `market.valuation_date`.
    #[schema(value_type = Option<String>, example = "2027-12-17")]
    pub expiry: Option<Date>,
    /// When the holder may exercise.
    #[serde(deserialize_with = "name")]
    pub exercise: ExerciseStyle,
    /// For `american`: the years from now at which exercise becomes possible. At 0, the default, or less, it is
    /// possible now.
    #[schema(maximum = 100, example = 0.25)]
    pub exercise_from: Option<f64>,
    /// In place of `exercise_from`: a date or a timestamp. If it has passed, exercise is possible now.
    #[schema(value_type = Option<String>, example = "2027-06-18")]
    pub exercise_from_date: Option<Date>,
    /// For `bermudan`: the number n of exercise dates, at k · maturity / n for k = 1..n.
    #[serde(default, deserialize_with = "whole")]
    #[schema(minimum = 1, maximum = 5000, example = 9)]
    pub exercise_count: Option<usize>,
    /// For `bermudan`, in place of `exercise_count`: rising times in years. The last is the maturity. Negative ones
    /// are passed over.
    #[schema(value_type = Option<Vec<f64>>, min_items = 1, max_items = 5000, example = json!([0.5, 1, 3]))]
    pub exercise_times: Option<List<f64, MAX_DATES>>,
    /// For `bermudan`, in place of `exercise_count`: rising dates or timestamps. The last is the expiry. Those that
    /// have passed are passed over.
    #[schema(value_type = Option<Vec<String>>, min_items = 1, max_items = 5000)]
    #[schema(example = json!(["2027-06-18", "2027-12-17"]))]
    pub exercise_dates: Option<List<Date, MAX_DATES>>,
}

read_as_object!(Contract);

/// The largest spot, the smallest, their geometric mean, or their weighted sum.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum On {
    Max,
    Min,
    Geometric,
    Basket,
}

/// At any time, now included (`american`), at maturity (`european`), or on given dates (`bermudan`).
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ExerciseStyle {
    American,
    European,
    Bermudan,
}

impl Contract {
    /// Notes in `field_map` how the library's contract differs from this one.
    pub(super) fn resolve(
        self,
        calendar: Calendar,
        field_map: &mut FieldMap,
    ) -> Result<pricing::Contract, ApiError> {
        let expiry = self.expiry(calendar)?;
        let mut exercise = self.exercise(calendar, expiry)?;
        if let Exercise::Times(times) = &mut exercise {
            // The last time stays, and so does one out of order, for the library to refuse.
            let past = times.windows(2).take_while(|pair| pair[0] < 0.0 && pair[0] < pair[1]).count();
            times.drain(..past);
            field_map.past_exercises = past;
        }
        field_map.dated = [
            self.expiry.map(|_| ("maturity", "expiry")),
            self.exercise_from_date.map(|_| ("exercise_from", "exercise_from_date")),
            self.exercise_dates.as_ref().map(|_| ("exercise_times", "exercise_dates")),
        ];
        let on = underlying(self.on, self.weights.map(Vec::from))?;
        Ok(pricing::Contract::new(self.right, on, self.strike, expiry.time, exercise))
    }

    pub(super) fn dates(&self) -> impl Iterator<Item = Date> {
        let listed = self.exercise_dates.iter().flat_map(|dates| dates.iter().copied());
        listed.chain(self.expiry).chain(self.exercise_from_date)
    }

    fn expiry(&self, calendar: Calendar) -> Result<TimePoint, ApiError> {
        let field = || field!("contract", "expiry");
        match (self.maturity, self.expiry) {
            (Some(time), None) => Ok(TimePoint { time, date: None }),
            (None, Some(date)) => {
                let field = field();
                let expiry = calendar.locate(date, &field)?;
                calendar.check_ahead(expiry, &field)?;
                if expiry.time > MOST_YEARS {
                    let message = format!("is {date}, more than {MOST_YEARS} years after the valuation date");
                    return Err(ApiError::invalid(field, message));
                }
                Ok(expiry)
            }
            (None, None) => {
                Err(ApiError::invalid(field!("contract", "maturity"), "is required, unless expiry is given"))
            }
            (Some(_), Some(_)) => Err(ApiError::invalid(field(), "contradicts maturity: give one")),
        }
    }

    fn exercise(&self, calendar: Calendar, expiry: TimePoint) -> Result<Exercise, ApiError> {
        self.check_schedule()?;
        let mut from = self.exercise_from.unwrap_or(0.0);
        if let Some(date) = self.exercise_from_date {
            let field = field!("contract", "exercise_from_date");
            let start = calendar.locate(date, &field)?;
            start.check_until(expiry, &field)?;
            from = start.time;
        }
        match (self.exercise, self.exercise_count, &self.exercise_times, &self.exercise_dates) {
            (ExerciseStyle::American, ..) => Ok(Exercise::American { from: from.max(0.0) }),
            (ExerciseStyle::European, ..) => Ok(Exercise::European),
            (_, Some(count), ..) => Ok(Exercise::Count(count)),
            (_, _, Some(times), _) => Ok(Exercise::Times(times.to_vec())),
            (.., Some(dates)) => exercise_times(dates, calendar, expiry).map(Exercise::Times),
            _ => Err(ApiError::invalid(
                field!("contract", "exercise_count"),
                "is required for bermudan exercise, unless exercise_times or exercise_dates is given",
            )),
        }
    }

    /// At most one field says when the holder may exercise, and it belongs to the style.
    fn check_schedule(&self) -> Result<(), ApiError> {
        let american = (ExerciseStyle::American, "american");
        let bermudan = (ExerciseStyle::Bermudan, "bermudan");
        let mut first = None;
        for (name, given, (style, owner)) in [
            ("exercise_from", self.exercise_from.is_some(), american),
            ("exercise_from_date", self.exercise_from_date.is_some(), american),
            ("exercise_count", self.exercise_count.is_some(), bermudan),
            ("exercise_times", self.exercise_times.is_some(), bermudan),
            ("exercise_dates", self.exercise_dates.is_some(), bermudan),
        ] {
            let fault = match first {
                _ if !given => continue,
                _ if style != self.exercise => {
                    format!("would be ignored: it applies only to {owner} exercise")
                }
                Some(first) => format!("contradicts {first}: give one"),
                None => {
                    first = Some(name);
                    continue;
                }
            };
            return Err(ApiError::invalid(field!("contract", name), fault));
        }
        Ok(())
    }
}

fn underlying(on: Option<On>, weights: Option<Vec<f64>>) -> Result<Underlying, ApiError> {
    let refuse = |message| Err(ApiError::invalid(field!("contract", "weights"), message));
    match (on, weights) {
        (None, None) => Ok(Underlying::Single),
        (Some(On::Max), None) => Ok(Underlying::Max),
        (Some(On::Min), None) => Ok(Underlying::Min),
        (Some(On::Geometric), None) => Ok(Underlying::Geometric),
        (Some(On::Basket), Some(weights)) => Ok(Underlying::Basket(weights)),
        (Some(On::Basket), None) => refuse("is required for a basket"),
        (_, Some(_)) => refuse("would be ignored: it applies only to a basket"),
    }
}

fn exercise_times(dates: &[Date], calendar: Calendar, expiry: TimePoint) -> Result<Vec<f64>, ApiError> {
    let list = field!("contract", "exercise_dates");
    let (mut times, mut last) = (Vec::with_capacity(dates.len()), None);
    for (i, &date) in dates.iter().enumerate() {
        let field = list.join(i);
        let point = calendar.locate(date, &field)?;
        point.check_until(expiry, &field)?;
        last.replace(point).map_or(Ok(()), |before| point.check_after(before, &field))?;
        times.push(point.time);
    }
    match last {
        None => Err(ApiError::invalid(list, "needs at least one date")),
        Some(last) if last.time < expiry.time && (expiry.date.is_some() || last.time < 0.0) => {
            Err(ApiError::invalid(
                list,
                format!("ends on {last}, before the expiry, {expiry}: add the expiry, or bring it forward"),
            ))
        }
        Some(_) => Ok(times),
    }
}
