//! What each column of a book holds, and how a fault names its column.

use std::collections::HashMap;

use anyhow::{bail, ensure};

use super::assets::Assets;
use super::field::{FIELDS, Field, plain};
use super::sheet::Row;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Column {
    Field(Field),
    /// Headed by the name of the market's asset at this place.
    Asset(usize),
    Ignored,
    /// Without a heading, so its cells must be empty.
    Blank,
}

pub struct Columns {
    /// With their headings, in the file's order.
    pub all: Vec<(Column, String)>,
    by_field: [Option<usize>; FIELDS.len()],
}

/// What is wrong with a row, and where.
pub struct Fault {
    pub place: Place,
    pub message: String,
}

#[derive(Clone, Copy)]
pub enum Place {
    /// The book may lack its column.
    Field(Field),
    Column(usize),
    Row,
}

impl Columns {
    pub fn read(header: &Row, assets: &Assets, ignored: &[String]) -> anyhow::Result<Self> {
        let (line, ignored): (_, Vec<_>) =
            (header.line, ignored.iter().map(|heading| plain(heading)).collect());
        let mut columns = Self { all: vec![], by_field: Default::default() };
        let mut seen = HashMap::new();
        for (index, heading) in header.cells().enumerate() {
            let place = format_args!("line {line}, column {} ({heading})", index + 1);
            let column = match (Field::named(heading), assets.find(heading)) {
                _ if heading.is_empty() => Column::Blank,
                _ if ignored.contains(&plain(heading)) => Column::Ignored,
                (Some(field), _) => Column::Field(field),
                (_, Some(asset)) => Column::Asset(asset),
                _ => {
                    let names: Vec<_> = FIELDS.iter().map(|(_, name)| *name).collect();
                    let names = names.join(", ");
                    bail!(
                        "{place}: is not the name of an asset, nor one of {names}; --ignore passes over a column"
                    )
                }
            };
            if matches!(column, Column::Field(_) | Column::Asset(_))
                && let Some(first) = seen.insert(column, index)
            {
                bail!("{place}: repeats column {}", first + 1);
            }
            if let Column::Field(field) = column {
                columns.by_field[field as usize] = Some(index);
            }
            columns.all.push((column, heading.to_owned()));
        }
        for field in [Field::Id, Field::Quantity, Field::Right, Field::Strike, Field::Exercise] {
            ensure!(columns.of(field).is_some(), "line {line}: has no column {}", field.name());
        }
        let ends = columns.of(Field::Expiry).or(columns.of(Field::Maturity));
        ensure!(ends.is_some(), "line {line}: has no column expiry or maturity");
        Ok(columns)
    }

    pub fn of(&self, field: Field) -> Option<usize> {
        self.by_field[field as usize]
    }

    /// The columns that are headed by an asset's name, each with the asset's place in the market.
    pub fn of_assets(&self) -> impl Iterator<Item = (usize, usize)> {
        self.all.iter().enumerate().filter_map(|(index, (column, _))| match column {
            Column::Asset(place) => Some((index, *place)),
            _ => None,
        })
    }

    pub fn describe(&self, row: &Row, faults: &[Fault]) -> String {
        let column = |index: usize| match self.all.get(index) {
            Some((_, heading)) if !heading.is_empty() => format!(", column {} ({heading})", index + 1),
            _ => format!(", column {}", index + 1),
        };
        let describe = |Fault { place, message }: &Fault| {
            let place = match *place {
                Place::Field(field) => {
                    self.of(field).map_or_else(|| format!(", column {}", field.name()), column)
                }
                Place::Column(index) => column(index),
                Place::Row => String::new(),
            };
            format!("line {}{place}: {message}", row.line)
        };
        // As after an unquoted 1,234, which moves every later cell.
        let shifted = (row.cells().count() > self.all.len()).then(|| {
            "the row has more cells than the header: one that holds the separator needs quotes".into()
        });
        faults.iter().map(describe).chain(shifted).collect::<Vec<_>>().join("; ")
    }
}

impl From<Field> for Place {
    fn from(field: Field) -> Self {
        Self::Field(field)
    }
}

impl Fault {
    pub fn at(place: impl Into<Place>, message: impl Into<String>) -> Self {
        Self { place: place.into(), message: message.into() }
    }
}
