//! A table in memory, by columns: what a binding for another language gives and gets.

use std::mem::take;

use super::field::Kind;
use super::writer::{Cell, Rows};

/// The cells of a column. An empty one is NaN, an empty text or `None`.
pub enum Values {
    Numbers(Vec<f64>),
    Texts(Vec<String>),
    Flags(Vec<Option<bool>>),
    /// What a column of numbers becomes once a cell of it holds several.
    Lists(Vec<Option<Vec<f64>>>),
}

/// Columns of results, each with its heading.
pub struct Frame {
    pub columns: Vec<(String, Values)>,
    /// Written so far in this row.
    cells: usize,
}

impl Frame {
    pub fn new(header: impl IntoIterator<Item = (String, Kind)>) -> Self {
        let empty = |kind| match kind {
            Kind::Number | Kind::Numbers | Kind::Price | Kind::YearsOr(_) => Values::Numbers(vec![]),
            Kind::Flag => Values::Flags(vec![]),
            Kind::Text | Kind::Name | Kind::Right | Kind::Date | Kind::Dates => Values::Texts(vec![]),
        };
        Self { columns: header.into_iter().map(|(heading, kind)| (heading, empty(kind))).collect(), cells: 0 }
    }
}

impl Values {
    fn push(&mut self, cell: Cell) {
        match (&mut *self, cell) {
            (Self::Numbers(all), Cell::Number(number) | Cell::Given(number)) => all.push(number),
            (Self::Numbers(all), Cell::Numbers(_)) => {
                *self = Self::Lists(
                    take(all).into_iter().map(|one| (!one.is_nan()).then(|| vec![one])).collect(),
                );
                self.push(cell);
            }
            (Self::Numbers(all), _) => all.push(f64::NAN),
            (Self::Lists(all), Cell::Number(number)) => all.push(Some(vec![number])),
            (Self::Lists(all), Cell::Numbers(numbers)) => all.push(Some(numbers.to_vec())),
            (Self::Lists(all), _) => all.push(None),
            (Self::Texts(all), Cell::Text(text)) => all.push(text.into()),
            (Self::Texts(all), _) => all.push(String::new()),
            (Self::Flags(all), Cell::Flag(flag)) => all.push(Some(flag)),
            (Self::Flags(all), _) => all.push(None),
        }
    }
}

impl Rows for Frame {
    fn cell(&mut self, cell: Cell) -> csv::Result<()> {
        self.columns[self.cells].1.push(cell);
        self.cells += 1;
        Ok(())
    }

    fn cells_left(&self) -> usize {
        self.columns.len() - self.cells
    }

    fn next_row(&mut self) -> csv::Result<()> {
        self.cells = 0;
        Ok(())
    }
}
