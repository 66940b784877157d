//! What each column of a table holds.

use std::collections::HashMap;

use anyhow::{bail, ensure};
use snell_pricing::Right;

use super::field::{Field, plain};
use super::sheet::Sheet;
use super::{Hints, Schema};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Column {
    Field(&'static Field),
    /// Numbers under a heading that the caller knows by this key, such as the name of an asset.
    Keyed(usize),
    /// At the user's wish.
    Ignored,
    /// Likewise, with a note that says so.
    Unused,
    /// Without a heading, so its cells must be empty.
    Blank,
}

impl Column {
    pub(super) fn headed(heading: &str, schema: Schema, hints: &Hints) -> Option<Self> {
        let own = plain(heading);
        if hints.ignored.iter().any(|ignored| plain(ignored) == own) {
            return Some(Self::Ignored);
        }
        let heading = hints.renamed.iter().find(|(from, _)| plain(from) == own).map_or(heading, |(_, to)| to);
        let (name, prefixes) =
            (plain(heading), if schema.has_sides { &PREFIXES[..] } else { &PREFIXES[..2] });
        let mut names = prefixes.iter().filter_map(|prefix| name.strip_prefix(prefix));
        match names.find_map(|name| schema.all_fields().find(|field| field.is_headed(name))) {
            _ if heading.is_empty() => Some(Self::Blank),
            Some(field) => Some(Self::Field(field)),
            None => (schema.other)(heading),
        }
    }
}

/// What may stand before a field's name. The last two say which side of a row it belongs to.
const PREFIXES: [&str; 4] = ["", "contract", "call", "put"];

pub struct Columns {
    /// With their headings, in the file's order.
    pub all: Vec<(Column, String)>,
    /// The name and the place of each field's column, and the side of the row that it belongs to, if only one.
    fields: Vec<(&'static str, usize, Option<Right>)>,
    /// The fields of a row's object: all of them, and those that have a column.
    pub object: &'static [Field],
    pub given: Vec<&'static Field>,
    pub has_sides: bool,
    pub notes: Vec<String>,
}

impl Columns {
    pub fn read(sheet: &Sheet, schema: Schema, hints: &Hints) -> anyhow::Result<Self> {
        let (header, line) = (sheet.header(), sheet.header().line);
        for (from, to) in &hints.renamed {
            let is_there = header.cells().any(|heading| plain(heading) == plain(from));
            ensure!(is_there, "line {line}: has no column {from}, which --column names");
            let is_known =
                matches!(Column::headed(from, schema, hints), Some(Column::Field(_) | Column::Keyed(_)));
            ensure!(is_known, "--column {from}={to}: {to} is not {}", known_names(schema));
        }
        let mut columns = Self {
            all: vec![],
            fields: vec![],
            object: schema.object,
            given: vec![],
            has_sides: false,
            notes: vec![],
        };
        let mut seen = HashMap::new();
        for (index, heading) in header.cells().enumerate() {
            let place = format_args!("line {line}, column {} ({heading})", index + 1);
            let column = match Column::headed(heading, schema, hints) {
                _ if is_index(sheet, index, heading) => Column::Ignored,
                Some(column) => column,
                None => bail!(
                    "{place}: is not {}; --column '{heading}=FIELD' says what it holds, and --ignore passes over it",
                    known_names(schema)
                ),
            };
            if matches!(column, Column::Field(_) | Column::Keyed(_)) {
                let (first, count) = seen.entry(column).or_insert((index, 0));
                *count += 1;
                ensure!(
                    *count <= 1 + usize::from(schema.has_sides),
                    "{place}: repeats column {}",
                    *first + 1
                );
            }
            if let Column::Field(field) = column {
                columns.fields.push((field.name, index, None));
            }
            columns.all.push((column, heading.to_owned()));
        }
        columns.find_sides(line)?;
        columns.given = schema.object.iter().filter(|field| columns.of(field.name, None).is_some()).collect();
        let unused = columns.all.iter().filter(|(column, _)| *column == Column::Unused);
        let unused: Vec<_> = unused.map(|(_, heading)| heading.as_str()).collect();
        columns.notes.extend(
            (!unused.is_empty()).then(|| format!("these columns are passed over: {}", unused.join(", "))),
        );
        Ok(columns)
    }

    /// Of two columns for one field, the call's is the one that says so, or else the one left of the strike.
    fn find_sides(&mut self, line: usize) -> anyhow::Result<()> {
        let says = |column: usize, side| plain(&self.all[column].1).starts_with(side);
        let strike = self.of("strike", None);
        for second in 0..self.fields.len() {
            let Some(first) = self.fields[..second].iter().position(|field| field.0 == self.fields[second].0)
            else {
                continue;
            };
            let (left, right) = (self.fields[first].1, self.fields[second].1);
            let is_labelled =
                says(left, "call") && says(right, "put") || says(left, "put") && says(right, "call");
            ensure!(
                is_labelled
                    || strike.is_some_and(|strike| (left..right).contains(&strike))
                        && self.of("right", None).is_none(),
                "line {line}, column {} ({}): repeats column {}",
                right + 1,
                self.all[right].1,
                left + 1
            );
            let puts_first = (0..strike.unwrap_or(0)).any(|column| says(column, "put"));
            let (call, put) = match if is_labelled { says(left, "put") } else { puts_first } {
                true => (second, first),
                false => (first, second),
            };
            (self.fields[call].2, self.fields[put].2, self.has_sides) =
                (Some(Right::Call), Some(Right::Put), true);
        }
        // A call's price is never the put's, even where the put has no column of its own.
        let is_price = |name: &str| matches!(name, "price" | "bid" | "ask");
        match self.fields.iter().find(|(name, _, side)| self.has_sides && side.is_none() && is_price(name)) {
            Some((name, column, _)) => bail!(
                "line {line}, column {} ({}): is the only {name}, but each row holds a call and a put",
                column + 1,
                self.all[*column].1
            ),
            None => Ok(()),
        }
    }

    pub fn of(&self, name: &str, side: Option<Right>) -> Option<usize> {
        let fits = |its: Option<Right>| side.is_none() || its.is_none() || its == side;
        self.fields.iter().find(|field| field.0 == name && fits(field.2)).map(|field| field.1)
    }
}

/// pandas writes the numbers of its rows under no heading, and calls that column `Unnamed: 0` when it reads it back.
fn is_index(sheet: &Sheet, column: usize, heading: &str) -> bool {
    heading.starts_with("Unnamed: ")
        || column == 0
            && heading.is_empty()
            && sheet.rows().all(|row| row.cell(0).bytes().all(|byte| byte.is_ascii_digit()))
}

fn known_names(schema: Schema) -> String {
    let names: Vec<_> = schema.all_fields().map(|field| field.name).collect();
    let nor = if schema.other_names.is_empty() { "" } else { ", nor " };
    format!("{}{nor}one of {}", schema.other_names, names.join(", "))
}
