//! Numbers and dates as spreadsheets write them.
//!
//! `1,234` and `03/04/2027` can each be read in two ways. The user's hint decides, or else the rest of the file if
//! it all points one way. Nothing is guessed.

mod date;
mod number;
mod reading;

use std::fmt;

use rayon::prelude::*;
use serde::Serialize;

pub use self::date::DateOrder;
pub use self::number::{Decimal, type_number};
use self::reading::Reading;
use super::Hints;
use super::columns::{Column, Columns};
use super::field::Kind;
use super::sheet::Sheet;
use crate::text::quoted;
use crate::wire::request::Date;

/// What a file's cells say of one convention.
struct Evidence<'a, Convention> {
    /// The first cell that tells, with its line.
    first: Option<(Convention, &'a str, usize)>,
    conflicting: bool,
    /// The first cell that depends on it, with its line.
    doubtful: Option<(&'a str, usize)>,
}

impl<'a, Convention: Copy + PartialEq> Evidence<'a, Convention> {
    const NONE: Self = Self { first: None, conflicting: false, doubtful: None };

    fn add<T>(&mut self, reading: Option<Reading<T, Convention>>, text: &'a str, line: usize) {
        match reading {
            Some(Reading::Only(_, shown)) => {
                self.conflicting |= self.first.get_or_insert((shown, text, line)).0 != shown
            }
            Some(Reading::Either(_)) => self.doubtful = self.doubtful.or(Some((text, line))),
            _ => {}
        }
    }

    /// With that of the rows that follow.
    fn join(self, later: Self) -> Self {
        let differ = self.first.zip(later.first).is_some_and(|(one, other)| one.0 != other.0);
        Self {
            first: self.first.or(later.first),
            conflicting: self.conflicting || later.conflicting || differ,
            doubtful: self.doubtful.or(later.doubtful),
        }
    }

    fn verdict(&self) -> Option<Convention> {
        self.first.filter(|_| !self.conflicting).map(|(convention, ..)| convention)
    }

    /// Tells the user of a doubt that the evidence settled.
    fn note<T: fmt::Display>(&self, read: impl Fn(&str) -> Result<T, String>) -> Option<String> {
        let ((_, witness, its_line), (text, line)) = (self.first?, self.doubtful?);
        let value = read(text).ok()?;
        Some(format!(
            "{text} on line {line} is read as {value}, in keeping with {witness} on line {its_line}"
        ))
    }
}

/// A file's conventions, where they are known.
#[derive(Default)]
pub struct Notation {
    decimal: Option<Decimal>,
    order: Option<DateOrder>,
    /// With commas between the cells and no sign of a decimal comma, 100.125 is what it seems.
    plain_points: bool,
    pub(super) notes: Vec<String>,
}

impl Notation {
    pub(super) fn of(sheet: &Sheet, columns: &Columns, hints: &Hints) -> Self {
        let none = || (Evidence::NONE, Evidence::NONE);
        let parts = (0..sheet.len()).into_par_iter().fold(none, |(mut decimals, mut orders), index| {
            let row = sheet.row(index);
            for (cell, (column, _)) in row.cells().zip(&columns.all).filter(|(cell, _)| !cell.is_empty()) {
                let mut add_number = |text: _| {
                    decimals.add(
                        str::contains(text, ['.', ',']).then(|| number::read(text)).flatten(),
                        text,
                        row.line,
                    );
                };
                let kind = match column {
                    Column::Field(field) => field.kind,
                    Column::Keyed(_) => Kind::Number,
                    _ => continue,
                };
                match kind {
                    Kind::Number | Kind::Price | Kind::YearsOr(_) => add_number(cell),
                    // A comma in a list's only word may be there to separate its entries.
                    Kind::Numbers if words(cell).nth(1).is_some() => words(cell).for_each(add_number),
                    _ => {}
                }
                if let Kind::Date | Kind::Dates | Kind::YearsOr(_) = kind {
                    date_texts(cell).for_each(|text| orders.add(date::read(text), text, row.line));
                }
            }
            (decimals, orders)
        });
        let (decimals, orders) = parts.reduce(none, |one, later| (one.0.join(later.0), one.1.join(later.1)));
        let mut notation = Self {
            decimal: hints.decimal.or(decimals.verdict()),
            order: hints.date_order.or(orders.verdict()),
            plain_points: sheet.separator == b',' && decimals.first.is_none(),
            notes: vec![],
        };
        let obvious = notation.decimal == Some(Decimal::Point)
            && decimals.doubtful.is_some_and(|(text, _)| !text.contains(','));
        let on_numbers =
            decimals.note(|text| notation.number(text)).filter(|_| hints.decimal.is_none() && !obvious);
        let on_dates = orders.note(|text| notation.date(text)).filter(|_| hints.date_order.is_none());
        notation.notes = on_numbers.into_iter().chain(on_dates).collect();
        notation
    }

    pub fn number(&self, text: &str) -> Result<f64, String> {
        let reading = number::read(text).ok_or_else(|| format!("{} is not a number", quoted(text)))?;
        let decimal = self.decimal.or((self.plain_points && !text.contains(',')).then_some(Decimal::Point));
        reading.under(decimal).ok_or_else(|| {
            if let Some(decimal) = decimal {
                return misfit(text, "--decimal", decimal);
            }
            let [point, comma] = [Decimal::Point, Decimal::Comma]
                .map(|decimal| reading.under(Some(decimal)).unwrap_or_default());
            format!(
                "{} is ambiguous, since its mark may be a decimal or a thousands separator: \
                 pass --decimal point for {point} or --decimal comma for {comma}",
                quoted(text)
            )
        })
    }

    pub fn numbers(&self, cell: &str) -> Result<Vec<f64>, String> {
        let commas_separate = words(cell).nth(1).is_none() && self.decimal != Some(Decimal::Comma);
        let texts = words(cell).flat_map(|word| word.split(move |c| commas_separate && c == ','));
        texts.map(|text| self.number(text)).collect()
    }

    /// For a column that takes years or a date.
    pub fn is_date(text: &str) -> bool {
        date::read(text).is_some()
    }

    pub fn date(&self, text: &str) -> Result<Date, String> {
        match date::read(text) {
            Some(reading) => reading.under(self.order).ok_or_else(|| match self.order {
                Some(order) => misfit(text, "--date-order", order),
                None => {
                    let [dmy, mdy] = [DateOrder::Dmy, DateOrder::Mdy].map(|order| {
                        reading.under(Some(order)).map(|date| date.to_string()).unwrap_or_default()
                    });
                    format!(
                        "{} is ambiguous, since its day or its month may come first: \
                         pass --date-order dmy for {dmy} or --date-order mdy for {mdy}",
                        quoted(text)
                    )
                }
            }),
            None if text.len() == 5 && text.parse::<u32>().is_ok() => Err(format!(
                "{} looks like a spreadsheet's serial number: format the column as dates",
                quoted(text)
            )),
            None => Err(format!(
                "{} is not a date that exists and shows its order; write it like 2027-03-15",
                quoted(text)
            )),
        }
    }

    pub fn dates(&self, cell: &str) -> Result<Vec<Date>, String> {
        date_texts(cell).map(|text| self.date(text)).collect()
    }
}

pub fn is_number(text: &str) -> bool {
    number::read(text).is_some()
}

/// A cell that only the other convention can read casts doubt on all that were read by this one.
fn misfit(text: &str, flag: &str, convention: impl Serialize) -> String {
    let value = fmt::from_fn(|f| convention.serialize(f));
    format!("{} does not fit {flag} {value}, by which the file is read", quoted(text))
}

/// The entries of a list, in or out of brackets, between spaces, semicolons or bars.
fn words(cell: &str) -> impl Iterator<Item = &str> {
    let words = cell.split(|c: char| c.is_whitespace() || ";|[]".contains(c));
    words.map(|word| word.trim_matches(',')).filter(|word| !word.is_empty())
}

/// The entries of a list of dates. One such as `Mar 15, 2027` holds separators itself.
fn date_texts(cell: &str) -> impl Iterator<Item = &str> {
    let pieces = cell.split([';', '|', '\r', '\n']).flat_map(|piece| {
        let whole = piece.contains([',', ' ']) && Notation::is_date(piece.trim());
        piece.split(move |c: char| !whole && (c.is_whitespace() || ",[]\"".contains(c)))
    });
    pieces.map(str::trim).filter(|text| !text.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_take_any_separator_that_is_not_the_decimal_mark() {
        let notation = |decimal| Notation { decimal, ..Notation::default() };
        for cell in ["0.5 -1", "0.5;-1", "0.5|-1", "0.5,-1", "[0.5, -1]", "50%; -100%", "0,5 -1", "0,5; -1,0"]
        {
            assert_eq!(notation(None).numbers(cell), Ok(vec![0.5, -1.0]), "{cell}");
        }
        assert_eq!(notation(Some(Decimal::Comma)).numbers("1,5"), Ok(vec![1.5]));
        assert_eq!(notation(Some(Decimal::Point)).numbers("1,5"), Ok(vec![1.0, 5.0]));

        for cell in [
            "2027-03-15 2027-06-18",
            "2027-03-15,2027-06-18",
            "15.03.2027; 18.06.2027",
            "Mar 15, 2027|Jun 18, 2027",
        ] {
            let dates: Vec<_> = notation(None).dates(cell).unwrap().iter().map(Date::to_string).collect();
            assert_eq!(dates, ["2027-03-15", "2027-06-18"], "{cell}");
        }
    }
}
