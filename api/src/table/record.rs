//! A row as the JSON of a request, and a fault of that request as a place in the file.

use serde_json::{Map, Value};
use snell_pricing::Right;

use super::cells::Notation;
use super::columns::{Column, Columns};
use super::field::{Field, Kind};
use super::sheet::Row;
use super::symbol::Symbol;
use crate::text::quoted;
use crate::wire::{ApiError, FieldError, Step};

const YES: [&str; 6] = ["x", "y", "yes", "true", "1", "✓"];
const NO: [&str; 6] = ["", "-", "n", "no", "false", "0"];

/// What is wrong with a row, and where.
pub struct Fault {
    pub place: Place,
    pub message: String,
}

#[derive(Clone, Copy)]
pub enum Place {
    /// The file may lack its column.
    Field(&'static str),
    Column(usize),
    Row,
}

impl Fault {
    pub fn at(field: &'static str, message: impl Into<String>) -> Self {
        Self { place: Place::Field(field), message: message.into() }
    }
}

/// A row, with what is needed to read it.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub(super) columns: &'a Columns,
    pub notation: &'a Notation,
    pub(super) row: Row<'a>,
    pub(super) side: Option<Right>,
}

impl<'a> Record<'a> {
    /// The call or the put of a row that holds both.
    pub fn on_side(self, side: Right) -> Self {
        Self { side: Some(side), ..self }
    }

    pub fn line(&self) -> usize {
        self.row.line
    }

    /// Empty where the file has no such column.
    pub fn cell(&self, field: &str) -> &'a str {
        self.columns.of(field, self.side).map_or("", |column| self.row.cell(column))
    }

    /// The place, the key and the cell of each [`Column::Keyed`].
    pub fn keyed(&self) -> impl Iterator<Item = (usize, usize, &'a str)> {
        let cells = self.row.cells().chain(std::iter::repeat(""));
        let has_any = self.columns.all.iter().any(|(column, _)| matches!(column, Column::Keyed(_)));
        let columns = if has_any { &self.columns.all[..] } else { &[] };
        columns.iter().zip(cells).enumerate().filter_map(|(index, ((column, _), cell))| match column {
            Column::Keyed(key) => Some((index, *key, cell)),
            _ => None,
        })
    }

    pub fn optional<T>(
        &self,
        field: &'static str,
        read: impl FnOnce(&'a str) -> Result<T, String>,
    ) -> Result<Option<T>, Fault> {
        let text = Some(self.cell(field)).filter(|text| !text.is_empty());
        text.map(read).transpose().map_err(|message| Fault::at(field, message))
    }

    pub fn required<T>(
        &self,
        field: &'static str,
        read: impl FnOnce(&'a str) -> Result<T, String>,
    ) -> Result<T, Fault> {
        self.optional(field, read)?.ok_or_else(|| Fault::at(field, "is required"))
    }

    /// Whether a cell says yes or no, if it does.
    pub fn flag(text: &str) -> Option<bool> {
        let is_among = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
        (is_among(&YES) || is_among(&NO)).then(|| is_among(&YES))
    }

    pub fn check_stray_cells(&self) -> Result<(), Fault> {
        let has_heading =
            |index| self.columns.all.get(index).is_some_and(|(column, _): &(_, _)| *column != Column::Blank);
        match self.row.cells().enumerate().find(|&(index, cell)| !cell.is_empty() && !has_heading(index)) {
            None => Ok(()),
            Some((index, cell)) => Err(Fault {
                place: Place::Column(index),
                message: format!("{} has no heading", quoted(cell)),
            }),
        }
    }

    /// The schema's object, as far as its cells are not empty. Stops at the first fault.
    pub fn object(&self) -> Result<Map<String, Value>, Fault> {
        let mut object = Map::new();
        for field in &self.columns.given {
            // A cell shows what it is, so a column of years takes a date too.
            let (name, kind) = match field.kind {
                Kind::YearsOr(date)
                    if self.cell(date).is_empty() && Notation::is_date(self.cell(field.name)) =>
                {
                    (date, Kind::Date)
                }
                kind => (field.name, kind),
            };
            let Some(value) = self.optional(field.name, |text| self.value(kind, text))? else { continue };
            match name.split_once('.') {
                Some((outer, inner)) => object.entry(outer).or_insert(Value::Null)[inner] = value,
                None => drop(object.insert(name.into(), value)),
            }
        }
        Ok(object)
    }

    fn value(&self, kind: Kind, text: &str) -> Result<Value, String> {
        let (notation, refuse) = (self.notation, |cause| Err(format!("{} {cause}", quoted(text))));
        Ok(match kind {
            Kind::Text => text.into(),
            Kind::Name if text.bytes().all(|byte| byte.is_ascii_lowercase()) => text.into(),
            Kind::Name => text.to_lowercase().replace([' ', '-'], "_").into(),
            Kind::Right => match text.to_lowercase().as_str() {
                "c" | "call" | "calls" => name_of(Right::Call),
                "p" | "put" | "puts" => name_of(Right::Put),
                _ => return refuse("is not `call` or `put`"),
            },
            Kind::Flag => {
                return Self::flag(text)
                    .map_or_else(|| refuse("is not `yes` or `no`"), |flag| Ok(flag.into()));
            }
            Kind::Price if text.ends_with('%') && self.cell("initial_fixings").is_empty() => {
                return refuse("is ambiguous, since it may be a share of the spot: give a price");
            }
            Kind::Number | Kind::Price | Kind::YearsOr(_) => notation.number(text)?.into(),
            Kind::Numbers => notation.numbers(text)?.into(),
            Kind::Date => notation.date(text)?.to_string().into(),
            Kind::Dates => notation.dates(text)?.iter().map(ToString::to_string).collect(),
        })
    }

    /// Gives an option the `right` of the row's side, and the terms in its `symbol`. The other cells must agree.
    pub fn complete_terms(&self, option: &mut Map<String, Value>) -> Result<(), Fault> {
        if let Some(Symbol { expiry, right, strike, .. }) = Symbol::parse(self.cell("symbol")) {
            let expiry = (!option.contains_key("maturity")).then(|| ("expiry", expiry.to_string().into()));
            for (name, value) in
                [("right", name_of(right)), ("strike", strike.into())].into_iter().chain(expiry)
            {
                let own = option.entry(name).or_insert_with(|| value.clone());
                let is_same_day =
                    own.as_str().zip(value.as_str()).is_some_and(|(own, day)| own.starts_with(day));
                if *own != value && !is_same_day {
                    return Err(Fault::at(name, format!("contradicts the symbol {}", self.cell("symbol"))));
                }
            }
        } else if !option.contains_key("strike") && !self.cell("symbol").is_empty() {
            let symbol = quoted(self.cell("symbol"));
            return Err(Fault::at(
                "symbol",
                format!("{symbol} is not an OCC symbol, such as ACME270618C00107500"),
            ));
        }
        if let Some(side) = self.side {
            option.entry("right").or_insert(name_of(side));
        }
        Ok(())
    }

    /// Finds the column behind a field of the request, in which the row's object stands at `path`.
    pub fn blame(&self, error: &FieldError, path: &[&str]) -> Fault {
        let fields = self.columns.object;
        let steps = error.field.after(path).unwrap_or(&error.field.0);
        let (steps, entry) = match steps {
            [keys @ .., Step::Index(index)] => (keys, format!("entry {} ", index + 1)),
            _ => (steps, String::new()),
        };
        let is_named = |field: &&Field| field.name.split('.').map(Step::from).eq(steps.iter().cloned());
        let Some(field) = fields.iter().find(is_named) else {
            return Fault { place: Place::Row, message: error.to_string() };
        };
        let lacks_column = self.columns.of(field.name, None).is_none();
        let years = fields
            .iter()
            .find(|years| years.kind == Kind::YearsOr(field.name) && !self.cell(years.name).is_empty());
        let name = match (field.kind, years) {
            (_, Some(years)) if self.cell(field.name).is_empty() => years.name,
            (Kind::YearsOr(date), _) if lacks_column && self.cell(date).is_empty() => {
                return Fault::at(date, "is required");
            }
            _ => field.name,
        };
        Fault::at(name, entry + &error.message)
    }

    /// The faults of a request, each placed by `blame`.
    pub fn explain(&self, error: &ApiError, blame: impl Fn(&FieldError) -> Fault) -> String {
        let whole =
            error.errors.is_empty().then(|| Fault { place: Place::Row, message: error.reason().into() });
        self.describe(error.errors.iter().map(blame).chain(whole))
    }

    /// With the line and the columns.
    pub fn describe(&self, faults: impl IntoIterator<Item = Fault>) -> String {
        let column = |index: usize| match self.columns.all.get(index) {
            Some((_, heading)) if !heading.is_empty() => format!(", column {} ({heading})", index + 1),
            _ => format!(", column {}", index + 1),
        };
        let describe = |Fault { place, message }| {
            let place = match place {
                Place::Field(field) => {
                    self.columns.of(field, self.side).map_or_else(|| format!(", column {field}"), column)
                }
                Place::Column(index) => column(index),
                Place::Row => String::new(),
            };
            format!("line {}{place}: {message}", self.row.line)
        };
        // As after an unquoted 1,234, which moves every later cell.
        let shifted = (self.row.cells().count() > self.columns.all.len()).then(|| {
            "the row has more cells than the header: one that holds the separator needs quotes".into()
        });
        faults.into_iter().map(describe).chain(shifted).collect::<Vec<_>>().join("; ")
    }
}

fn name_of(right: Right) -> Value {
    if right == Right::Call { "call" } else { "put" }.into()
}
