//! The `contract` of a request.

use serde::Deserialize;
use snell_pricing::{self as pricing, Exercise, MAX_ASSETS, MAX_DATES, Right, Underlying};
use utoipa::ToSchema;

use super::calendar::{Calendar, Date, Moment};
use crate::wire::ApiError;
use crate::wire::object::read_as_object;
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
    /// In price units: the currency of the spots.
    #[schema(minimum = 0, maximum = 1e15, example = 100)]
    pub strike: f64,
    /// Years from now. A contract needs this or `expiry`.
    #[schema(minimum = 0, maximum = 100, example = 3)]
    pub maturity: Option<f64>,
    /// In place of `maturity`: a date, which needs `market.valuation_date`.
    #[schema(value_type = Option<String>, format = Date, example = "2027-12-17")]
    pub expiry: Option<Date>,
    /// When the holder may exercise.
    #[serde(deserialize_with = "name")]
    pub exercise: ExerciseStyle,
    /// For `american`: the years from now at which exercise becomes possible. The default is 0.
    #[schema(minimum = 0, maximum = 100, example = 0.25)]
    pub exercise_from: Option<f64>,
    /// In place of `exercise_from`: a date. If it has passed, exercise is possible now.
    #[schema(value_type = Option<String>, format = Date, example = "2027-06-18")]
    pub exercise_from_date: Option<Date>,
    /// For `bermudan`: the number n of exercise dates, at k · maturity / n for k = 1..n.
    #[serde(default, deserialize_with = "whole")]
    #[schema(minimum = 1, maximum = 5000, example = 9)]
    pub exercise_count: Option<usize>,
    /// For `bermudan`, in place of `exercise_count`: rising times in years. The last is the maturity.
    #[schema(value_type = Option<Vec<f64>>, min_items = 1, max_items = 5000, example = json!([0.5, 1, 3]))]
    pub exercise_times: Option<List<f64, MAX_DATES>>,
    /// For `bermudan`, in place of `exercise_count`: rising dates. The last is the expiry.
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
    pub(super) fn resolve(self, calendar: Calendar) -> Result<pricing::Contract, ApiError> {
        let expiry = self.expiry(calendar)?;
        Ok(pricing::Contract {
            right: self.right,
            strike: self.strike,
            maturity: expiry.time,
            exercise: self.exercise(calendar, expiry)?,
            on: underlying(self.on, self.weights.map(Vec::from))?,
        })
    }

    /// The library's names of the fields that were given as dates, each with the name that was used.
    pub(super) fn dated_fields(&self) -> [Option<(&'static str, &'static str)>; 3] {
        [
            self.expiry.map(|_| ("contract.maturity", "contract.expiry")),
            self.exercise_from_date.map(|_| ("contract.exercise_from", "contract.exercise_from_date")),
            self.exercise_dates.as_ref().map(|_| ("contract.exercise_times", "contract.exercise_dates")),
        ]
    }

    fn expiry(&self, calendar: Calendar) -> Result<Moment, ApiError> {
        const EXPIRY: &str = "contract.expiry";
        match (self.maturity, self.expiry) {
            (Some(time), None) => Ok(Moment { time, date: None }),
            (None, Some(date)) => match calendar.on(date, EXPIRY)? {
                expiry if expiry.time <= MOST_YEARS => Ok(expiry),
                _ => Err(ApiError::invalid(
                    EXPIRY,
                    format!("is {date}, more than {MOST_YEARS} years after the valuation date"),
                )),
            },
            (None, None) => {
                Err(ApiError::invalid("contract.maturity", "is required, unless expiry is given"))
            }
            (Some(_), Some(_)) => Err(ApiError::invalid(EXPIRY, "contradicts maturity: give one")),
        }
    }

    fn exercise(&self, calendar: Calendar, expiry: Moment) -> Result<Exercise, ApiError> {
        self.check_schedule()?;
        if let Some(date) = self.exercise_from_date {
            const FIELD: &str = "contract.exercise_from_date";
            let from = calendar.on(date.max(calendar.today(FIELD)?), FIELD)?;
            from.check_until(expiry, FIELD)?;
            return Ok(Exercise::American { from: from.time });
        }
        match (self.exercise, self.exercise_count, &self.exercise_times, &self.exercise_dates) {
            (ExerciseStyle::American, ..) => {
                Ok(Exercise::American { from: self.exercise_from.unwrap_or(0.0) })
            }
            (ExerciseStyle::European, ..) => Ok(Exercise::European),
            (_, Some(count), ..) => Ok(Exercise::Count(count)),
            (_, _, Some(times), _) => Ok(Exercise::Times(times.to_vec())),
            (.., Some(dates)) => exercise_times(dates, calendar, expiry).map(Exercise::Times),
            _ => Err(ApiError::invalid(
                "contract.exercise_count",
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
            return Err(ApiError::invalid(format!("contract.{name}"), fault));
        }
        Ok(())
    }
}

fn underlying(on: Option<On>, weights: Option<Vec<f64>>) -> Result<Underlying, ApiError> {
    const WEIGHTS: &str = "contract.weights";
    match (on, weights) {
        (None, None) => Ok(Underlying::Single),
        (Some(On::Max), None) => Ok(Underlying::Max),
        (Some(On::Min), None) => Ok(Underlying::Min),
        (Some(On::Geometric), None) => Ok(Underlying::Geometric),
        (Some(On::Basket), Some(weights)) => Ok(Underlying::Basket(weights)),
        (Some(On::Basket), None) => Err(ApiError::invalid(WEIGHTS, "is required for a basket")),
        (_, Some(_)) => Err(ApiError::invalid(WEIGHTS, "would be ignored: it applies only to a basket")),
    }
}

fn exercise_times(dates: &[Date], calendar: Calendar, expiry: Moment) -> Result<Vec<f64>, ApiError> {
    const FIELD: &str = "contract.exercise_dates";
    let (mut times, mut last) = (Vec::with_capacity(dates.len()), None);
    for (i, &date) in dates.iter().enumerate() {
        let field = format_args!("{FIELD}[{i}]");
        let moment = calendar.on(date, field)?;
        moment.check_until(expiry, field)?;
        last.replace(moment).map_or(Ok(()), |before| moment.check_after(before, field))?;
        times.push(moment.time);
    }
    match last {
        None => Err(ApiError::invalid(FIELD, "needs at least one date")),
        Some(last) if expiry.date.is_some() && last.time < expiry.time => Err(ApiError::invalid(
            FIELD,
            format!("ends on {last}, before the expiry, {expiry}: add the expiry, or bring it forward"),
        )),
        Some(_) => Ok(times),
    }
}
