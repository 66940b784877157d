//! The `contract` of a request.

use serde::Deserialize;
use snell_pricing::{self as pricing, Exercise, MAX_ASSETS, MAX_DATES, Right, Underlying};
use utoipa::ToSchema;

use super::calendar::{Calendar, TimePoint};
use super::date::Date;
use super::field_map::{FieldMap, Renamed};
use super::schedule::{Schedule, Start};
use super::terms::{Barrier, Note};
use crate::wire::ApiError;
use crate::wire::object::read_as_object;
use crate::wire::path::field;
use crate::wire::values::{List, optional_name, whole};

/// The longest maturity.
const MOST_YEARS: f64 = 100.0;

/// An option that pays `max(±(f(S) − strike), 0)` when it is exercised, or a note.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(remote = "Self", deny_unknown_fields, expecting = "an object")]
pub struct Contract {
    /// Call or put. Every contract but a note needs it.
    #[serde(default, deserialize_with = "optional_name")]
    pub right: Option<Right>,
    /// The `f(S)` of the payoff. Needed for two or more assets.
    #[serde(default, deserialize_with = "optional_name")]
    pub on: Option<On>,
    /// Units of each asset in a `basket`, in the order of `market.assets`. A negative weight makes a spread.
    #[schema(value_type = Option<Vec<f64>>, min_items = 1, max_items = 500, example = json!([0.5, 0.5]))]
    pub weights: Option<List<f64, MAX_ASSETS>>,
    /// In the currency of the spots, or with `initial_fixings` a fraction of them. It may be negative on a `basket` with a negative weight.
    #[schema(minimum = -1e15, maximum = 1e15, example = 100)]
    pub strike: f64,
    /// Years from now. A contract needs this or `expiry`.
    #[schema(minimum = 0, maximum = 100, example = 3)]
    pub maturity: Option<f64>,
    /// In place of `maturity`: a date or a timestamp, which needs `market.valuation_date`.
    #[schema(value_type = Option<String>, example = "2027-12-17")]
    pub expiry: Option<Date>,
    /// When the holder may exercise. Every contract but a note needs it.
    #[serde(default, deserialize_with = "optional_name")]
    pub exercise: Option<ExerciseStyle>,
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
    /// One price for each asset, in the order of `market.assets`. With them `f` applies to the performances
    /// `spot / fixing`, and the strike and all levels are fractions: 1 is 100%.
    #[schema(value_type = Option<Vec<f64>>, min_items = 1, max_items = 500, example = json!([102.5, 48]))]
    pub initial_fixings: Option<List<f64, MAX_ASSETS>>,
    /// Multiplies every payment. The default is 1.
    #[schema(minimum = 1e-15, maximum = 1e15, example = 100)]
    pub notional: Option<f64>,
    /// Makes the option a knock-out or a knock-in, or a note's put a knock-in.
    pub barrier: Option<Box<Barrier>>,
    /// Makes the contract a note, which has no `right` or `exercise`.
    pub note: Option<Box<Note>>,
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
        let exercise = self.exercise(calendar, expiry, field_map)?;
        let renamed = |_| Renamed { field: field!("contract", "maturity"), name: "expiry", passed: 0 };
        field_map.renamed.extend(self.expiry.map(renamed));
        for (name, given) in [("right", self.right.is_some()), ("exercise", self.exercise.is_some())] {
            if given == self.note.is_some() {
                let fault = if given {
                    "does not apply to a note, whose own terms say what it pays and when"
                } else {
                    "is required"
                };
                return Err(ApiError::invalid(field!("contract", name), fault));
            }
        }
        let on = underlying(self.on, self.weights.map(Vec::from))?;
        let mut contract =
            pricing::Contract::new(self.right.unwrap_or(Right::Put), on, self.strike, expiry.time, exercise);
        (contract.initial_fixings, contract.notional) =
            (self.initial_fixings.map(Vec::from), self.notional.unwrap_or(1.0));
        contract.barrier =
            self.barrier.map(|barrier| barrier.resolve(calendar, expiry, field_map)).transpose()?;
        contract.note = self.note.map(|note| note.resolve(calendar, expiry, field_map)).transpose()?;
        Ok(contract)
    }

    pub(super) fn dates(&self) -> impl Iterator<Item = Date> {
        let (barrier, note) = (self.barrier.as_deref(), self.note.as_deref());
        let lists = [
            self.exercise_dates.as_ref(),
            barrier.and_then(|barrier| barrier.observation_dates.as_ref()),
            note.and_then(|note| note.payment_dates.as_ref()),
        ];
        let listed = lists.into_iter().flatten().flat_map(|dates| dates.iter().copied());
        listed
            .chain(self.expiry)
            .chain(self.exercise_from_date)
            .chain(note.and_then(|note| note.callable_from_date))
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

    fn exercise(
        &self,
        calendar: Calendar,
        expiry: TimePoint,
        field_map: &mut FieldMap,
    ) -> Result<Exercise, ApiError> {
        let (american, bermudan) =
            ((ExerciseStyle::American, "american"), (ExerciseStyle::Bermudan, "bermudan"));
        for (name, given, (style, owner)) in [
            ("exercise_from", self.exercise_from.is_some(), american),
            ("exercise_from_date", self.exercise_from_date.is_some(), american),
            ("exercise_count", self.exercise_count.is_some(), bermudan),
            ("exercise_times", self.exercise_times.is_some(), bermudan),
            ("exercise_dates", self.exercise_dates.is_some(), bermudan),
        ] {
            if given && Some(style) != self.exercise {
                let fault = format!("would be ignored: it applies only to {owner} exercise");
                return Err(ApiError::invalid(field!("contract", name), fault));
            }
        }
        let start = || Start {
            parent: field!("contract"),
            names: ["exercise_from", "exercise_from_date"],
            time: self.exercise_from,
            date: self.exercise_from_date,
        };
        let schedule = || Schedule {
            parent: field!("contract"),
            names: ["exercise_count", "exercise_times", "exercise_dates"],
            count: self.exercise_count,
            times: self.exercise_times.as_ref(),
            dates: self.exercise_dates.as_ref(),
            ends_at_maturity: true,
        };
        Ok(match (self.exercise, self.exercise_count, &self.exercise_times, &self.exercise_dates) {
            (Some(ExerciseStyle::American), ..) => {
                Exercise::American { from: start().resolve(calendar, expiry, field_map)?.unwrap_or(0.0) }
            }
            (Some(ExerciseStyle::European) | None, ..) => Exercise::European,
            (_, Some(count), None, None) => Exercise::Count(count),
            _ => Exercise::Times(schedule().resolve(calendar, expiry, field_map)?),
        })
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
