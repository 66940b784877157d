//! Why a row has no price, in terms of the file's lines and columns.

use super::columns::{Fault, Field, Place};
use super::trade::Reader;
use crate::wire::{ApiError, FieldError};

pub enum Failure {
    /// The row could not be read.
    Cell(Fault),
    /// It was read, but not priced.
    Request(ApiError),
}

impl From<ApiError> for Failure {
    fn from(error: ApiError) -> Self {
        Self::Request(error)
    }
}

impl Reader<'_> {
    pub fn explain(&self, failure: Failure) -> String {
        let faults = match failure {
            Failure::Cell(fault) => vec![fault],
            Failure::Request(error) if error.errors.is_empty() => {
                vec![Fault::at(Place::Row, error.reason())]
            }
            Failure::Request(error) => error.errors.iter().map(|error| self.blame(error)).collect(),
        };
        self.book.columns.describe(self.row, &faults)
    }

    /// Finds the column behind a request's field.
    fn blame(&self, error: &FieldError) -> Fault {
        let (name, index) = error.field.split_once('[').unwrap_or((&error.field, ""));
        let entry = index.trim_end_matches(']').parse().map(|index: usize| format!("entry {} ", index + 1));
        let field = match Field::named(name) {
            Some(Field::Expiry) if self.cell(Field::Expiry).is_empty() => Field::Maturity,
            Some(Field::Maturity) if self.book.columns.of(Field::Maturity).is_none() => {
                return Fault::at(Field::Expiry, "is required");
            }
            Some(Field::ExerciseFromDate) if self.cell(Field::ExerciseFromDate).is_empty() => {
                Field::ExerciseFrom
            }
            Some(field) => field,
            None if name.starts_with("market.assets") || name.starts_with("market.correlation") => {
                return Fault::at(Field::Assets, error.to_string());
            }
            None => return Fault::at(Place::Row, error.to_string()),
        };
        Fault::at(field, entry.unwrap_or_default() + &error.message)
    }
}
