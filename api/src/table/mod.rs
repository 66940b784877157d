//! Tables as people save them: books, option chains and scenarios.
//!
//! `workbook` and `sheet` find the header and the rows, `columns` says what each column holds, `cells` reads numbers and
//! dates, and `record` makes the JSON of a row and names the cell behind a fault. `writer` writes the results as
//! CSV, and `frame` keeps them in columns.

mod cells;
mod columns;
mod field;
mod frame;
mod record;
mod sheet;
mod symbol;
mod workbook;
mod writer;

use std::iter::once;

pub use self::cells::{DateOrder, Decimal, Notation};
pub use self::columns::Column;
use self::columns::Columns;
pub use self::field::{Field, Kind, plain};
pub use self::frame::{Frame, Values};
pub use self::record::{Fault, Place, Record};
pub use self::sheet::Given;
use self::sheet::Sheet;
pub use self::symbol::Symbol;
pub use self::writer::{Cell, Rows, Writer};

/// Where a table comes from.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// Text with any of the usual separators, or an `.xlsx` workbook.
    File(&'a [u8]),
    /// Columns of one length, each with its heading. No row is passed over, and the first counts as line 2.
    Columns(&'a [(String, Given<'a>)]),
}

/// What the user says of a file that cannot say it itself.
#[derive(Clone, Default)]
pub struct Hints {
    pub decimal: Option<Decimal>,
    pub date_order: Option<DateOrder>,
    /// Headings of columns that are not about pricing.
    pub ignored: Vec<String>,
    /// Headings, each with the name that it stands for.
    pub renamed: Vec<(String, String)>,
}

/// The columns that a kind of file may have.
#[derive(Clone, Copy)]
pub struct Schema<'a> {
    /// Those whose cells the caller reads itself, and those that make a row's [`Record::object`].
    pub fields: &'static [Field],
    pub object: &'static [Field],
    /// What a column with any other heading holds. `None` refuses the file.
    pub other: &'a dyn Fn(&str) -> Option<Column>,
    /// What such a heading may be, as in "is not the name of an asset".
    pub other_names: &'a str,
    /// Whether a row may hold a call and a put side by side.
    pub has_sides: bool,
}

impl Schema<'_> {
    fn all_fields(self) -> impl Iterator<Item = &'static Field> {
        self.fields.iter().chain(self.object)
    }
}

/// A file whose header is understood. Its cells are read on demand.
pub struct Table {
    sheet: Sheet,
    columns: Columns,
    notation: Notation,
}

impl Table {
    /// Fails where no row could be read, with a message that names the line.
    pub fn read(source: Source, schema: Schema, hints: &Hints) -> anyhow::Result<Self> {
        let is_name = |heading: &str| match Column::headed(heading, schema, hints) {
            Some(Column::Field(_) | Column::Keyed(_)) => true,
            Some(Column::Ignored | Column::Unused | Column::Blank) | None => false,
        };
        let sheet = match source {
            Source::File(bytes) if bytes.starts_with(workbook::SIGNATURE) => {
                workbook::read(bytes, hints.decimal, &is_name)?
            }
            Source::File(bytes) => Sheet::read(bytes, &is_name)?,
            Source::Columns(columns) => Sheet::of_columns(columns, hints.decimal)?,
        };
        let columns = Columns::read(&sheet, schema, hints)?;
        let notation = Notation::of(&sheet, &columns, hints);
        Ok(Self { sheet, columns, notation })
    }

    /// Rows, without the empty ones and totals.
    pub fn rows(&self) -> usize {
        self.sheet.len()
    }

    pub fn record(&self, row: usize) -> Record<'_> {
        Record { columns: &self.columns, notation: &self.notation, row: self.sheet.row(row), side: None }
    }

    /// Whether the field has a column.
    pub fn has(&self, name: &str) -> bool {
        self.place(name).is_some()
    }

    /// Of the field's column, from 0.
    pub fn place(&self, name: &str) -> Option<usize> {
        self.columns.of(name, None)
    }

    /// Refuses a file that has a column for none of these fields.
    pub fn require(&self, names: &[&str]) -> anyhow::Result<()> {
        let (line, listed) = (self.sheet.header().line, names.join(" or "));
        anyhow::ensure!(
            names.iter().any(|name| self.has(name)),
            "line {line}: has no column {listed}; --column HEADING={} says which one holds it",
            names[0]
        );
        Ok(())
    }

    /// Whether each row holds a call and a put; see [`Record::on_side`].
    pub fn has_sides(&self) -> bool {
        self.columns.has_sides
    }

    pub fn is_ascii(&self) -> bool {
        self.sheet.is_ascii()
    }

    /// What was taken for granted in reading the file.
    pub fn notes(&self) -> impl Iterator<Item = &String> {
        once(&self.sheet.notes).chain([&self.columns.notes, &self.notation.notes]).flatten()
    }
}
