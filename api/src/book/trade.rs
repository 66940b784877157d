//! A row as a position and a contract.

use std::fmt::{self, Display};

use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeOwned};
use snell_pricing::MAX_ASSETS;

use super::assets::Assets;
use super::cells::Notation;
use super::columns::{Column, Columns, Fault, Place};
use super::field::Field;
use super::sheet::Row;
use crate::text::quoted;
use crate::wire::request::{Contract, Date, On};

/// The largest quantity, long or short.
const MOST_QUANTITY: f64 = 1e15;
/// What says, in an asset's own column, that a trade is or is not on it.
const MARKS: [&str; 5] = ["x", "y", "yes", "true", "✓"];
const BLANKS: [&str; 5] = ["", "-", "n", "no", "false"];

/// How many options are held, and on what.
pub struct Position {
    /// Negative where they are sold.
    pub quantity: f64,
    /// Places in the market, in the order of the weights and the Greeks.
    pub assets: Vec<usize>,
}

pub struct Reader<'a> {
    pub columns: &'a Columns,
    pub notation: &'a Notation,
    pub assets: &'a Assets<'a>,
    pub row: &'a Row,
}

impl<'a> Reader<'a> {
    /// Empty where the book has no such column.
    pub fn cell(&self, field: Field) -> &'a str {
        self.columns.of(field).map_or("", |column| self.row.cell(column))
    }

    /// `first_line` is where the row's id first stands. Stops at the first fault.
    pub fn read(&self, first_line: usize) -> Result<(Position, Contract), Fault> {
        let notation = self.notation;
        self.check_stray_cells()?;
        self.required(Field::Id, |id| match first_line == self.row.line {
            true => Ok(()),
            false => Err(format!("{} is the id of line {first_line} too", quoted(id))),
        })?;
        let quantity = self.required(Field::Quantity, |text| match notation.number(text)? {
            quantity if quantity.abs() <= MOST_QUANTITY => Ok(quantity),
            quantity => Err(format!("must be within ±{MOST_QUANTITY:e}, not {quantity:e}")),
        })?;
        let strike = self.required(Field::Strike, |text| match text.ends_with('%') {
            true => Err(format!(
                "{} is ambiguous, since it may be a share of the spot: give a price",
                quoted(text)
            )),
            false => notation.number(text),
        })?;
        let (maturity, expiry) = self.years_or_date(Field::Maturity, Field::Expiry)?;
        let (exercise_from, exercise_from_date) =
            self.years_or_date(Field::ExerciseFrom, Field::ExerciseFromDate)?;
        let mut contract = Contract {
            right: self.required(Field::Right, name)?,
            on: self.optional(Field::On, name)?,
            weights: self.optional(Field::Weights, |text| notation.numbers(text)?.try_into())?,
            strike,
            maturity,
            expiry,
            exercise: self.required(Field::Exercise, name)?,
            exercise_from,
            exercise_from_date,
            exercise_count: self.optional(Field::ExerciseCount, |text| match notation.number(text)? {
                count if count as usize as f64 == count => Ok(count as usize),
                count => Err(format!("must be a whole number, not {count}")),
            })?,
            exercise_times: self.optional(Field::ExerciseTimes, |text| notation.numbers(text)?.try_into())?,
            exercise_dates: self.optional(Field::ExerciseDates, |text| notation.dates(text)?.try_into())?,
        };
        Ok((Position { quantity, assets: self.assets(&mut contract)? }, contract))
    }

    fn optional<T>(
        &self,
        field: Field,
        read: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<Option<T>, Fault> {
        let text = Some(self.cell(field)).filter(|text| !text.is_empty());
        text.map(read).transpose().map_err(|message| Fault::at(field, message))
    }

    fn required<T>(&self, field: Field, read: impl FnOnce(&str) -> Result<T, String>) -> Result<T, Fault> {
        self.optional(field, read)?.ok_or_else(|| Fault::at(field, "is required"))
    }

    fn check_stray_cells(&self) -> Result<(), Fault> {
        let has_heading =
            |index| self.columns.all.get(index).is_some_and(|(column, _): &(_, _)| *column != Column::Blank);
        match self.row.cells().enumerate().find(|&(index, cell)| !cell.is_empty() && !has_heading(index)) {
            None => Ok(()),
            Some((index, cell)) => {
                Err(Fault::at(Place::Column(index), format!("{} has no heading", quoted(cell))))
            }
        }
    }

    /// A cell shows what it is, so the column of years takes a date too.
    fn years_or_date(&self, years: Field, date: Field) -> Result<(Option<f64>, Option<Date>), Fault> {
        let notation = self.notation;
        let dated = |field| self.optional(field, |text| notation.date(text));
        if self.cell(date).is_empty() && Notation::is_date(self.cell(years)) {
            return Ok((None, dated(years)?));
        }
        Ok((self.optional(years, |text| notation.number(text))?, dated(date)?))
    }

    /// From the column of names, from the assets' own columns, or else the whole market.
    fn assets(&self, contract: &mut Contract) -> Result<Vec<usize>, Fault> {
        let Self { assets, columns, .. } = self;
        let (marked, count) = (self.marked_assets(contract)?, assets.names.len());
        let can_choose = || columns.of(Field::Assets).is_some() || columns.of_assets().next().is_some();
        match self.optional(Field::Assets, |text| assets.listed(text))? {
            Some(listed) if marked.is_empty() => Ok(listed),
            Some(_) => {
                Err(Fault::at(Field::Assets, "contradicts the assets' own columns: use one or the other"))
            }
            None if !marked.is_empty() => Ok(marked),
            None if count == 1 || (count <= MAX_ASSETS && contract.on.is_some() && !can_choose()) => {
                Ok((0..count).collect())
            }
            None => {
                Err(Fault::at(Field::Assets, format!("is required, since the market has {count} assets")))
            }
        }
    }

    /// The assets whose own columns hold a mark or a weight. A basket gets those weights.
    fn marked_assets(&self, contract: &mut Contract) -> Result<Vec<usize>, Fault> {
        let takes_weights = contract.on == Some(On::Basket) && contract.weights.is_none();
        let (mut places, mut weights) = (vec![], vec![]);
        for (column, place) in self.columns.of_assets() {
            let (text, fault) = (self.row.cell(column), |message| Fault::at(Place::Column(column), message));
            let is_among = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
            let weight = match text {
                _ if is_among(&BLANKS) => 0.0,
                _ if is_among(&MARKS) && takes_weights => {
                    return Err(fault("needs the asset's weight in the basket".into()));
                }
                _ if is_among(&MARKS) => 1.0,
                _ => self.notation.number(text).map_err(fault)?,
            };
            if weight != 0.0 && weight != 1.0 && !takes_weights {
                let cause = "would be ignored: a weight here is for a basket that has no other weights; mark the asset with x";
                return Err(fault(cause.into()));
            }
            if weight != 0.0 {
                places.push(place);
                weights.push(weight);
            }
        }
        if takes_weights && !places.is_empty() {
            contract.weights =
                Some(weights.try_into().map_err(|message: String| Fault::at(Field::Weights, message))?);
        }
        Ok(places)
    }
}

/// One of an enum's names in a request, in any letter case.
fn name<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    T::deserialize(StrDeserializer::new(&text.to_lowercase()))
        .map_err(|Expected(names)| format!("{} is not {names}", quoted(text)))
}

/// The names that a cell may hold.
#[derive(Debug)]
struct Expected(String);

impl de::Error for Expected {
    fn custom<T: Display>(message: T) -> Self {
        Self(message.to_string())
    }

    fn unknown_variant(_: &str, names: &'static [&'static str]) -> Self {
        Self(format!("`{}`", names.join("` or `")))
    }
}

impl std::error::Error for Expected {}

impl Display for Expected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
