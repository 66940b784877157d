//! Why a row has no price, in terms of the file's lines and columns.

use super::columns::{Fault, Place};
use super::field::Field;
use super::trade::Reader;
use crate::wire::{ApiError, FieldError, Step};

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
        self.columns.describe(self.row, &faults)
    }

    /// Finds the column behind a request's field.
    fn blame(&self, error: &FieldError) -> Fault {
        let (named, entry) = match error.field.after(&["contract"]).unwrap_or(&error.field.0) {
            [Step::Key(name)] => (Field::named(name), String::new()),
            [Step::Key(name), Step::Index(index)] => (Field::named(name), format!("entry {} ", index + 1)),
            _ => (None, String::new()),
        };
        let is_about = |name| error.field.after(&["market", name]).is_some();
        let field = match named {
            Some(Field::Expiry) if self.cell(Field::Expiry).is_empty() => Field::Maturity,
            Some(Field::Maturity) if self.columns.of(Field::Maturity).is_none() => {
                return Fault::at(Field::Expiry, "is required");
            }
            Some(Field::ExerciseFromDate) if self.cell(Field::ExerciseFromDate).is_empty() => {
                Field::ExerciseFrom
            }
            Some(field) => field,
            None if ["assets", "correlation", "correlation_matrix"].into_iter().any(is_about) => {
                return Fault::at(Field::Assets, error.to_string());
            }
            None => return Fault::at(Place::Row, error.to_string()),
        };
        Fault::at(field, entry + &error.message)
    }
}
