//! What the commands that read tables share.

use std::io::{self, Write};

use anyhow::Context;
use clap::Args;
use serde::de::{DeserializeOwned, IntoDeserializer, value};
use snell_api::table::{DateOrder, Decimal, Hints};
use snell_api::text::printable;

/// What a file cannot say itself.
#[derive(Args, Clone)]
pub struct Reading {
    /// Says which field a column holds, as in --column 'Strike Price=strike'; may be repeated
    #[arg(long, value_name = "NAME=FIELD", value_parser = renaming)]
    column: Vec<(String, String)>,

    /// Columns to pass over, such as notes
    #[arg(long, value_name = "COLUMN,…", value_delimiter = ',')]
    ignore: Vec<String>,

    /// How to read 1,234 and 1.234 [default: as the rest of the file shows]
    #[arg(long, value_name = "point|comma", value_parser = named::<Decimal>)]
    decimal: Option<Decimal>,

    /// How to read 03/04/2027 [default: as the rest of the file shows]
    #[arg(long, value_name = "dmy|mdy", value_parser = named::<DateOrder>)]
    date_order: Option<DateOrder>,
}

impl From<Reading> for Hints {
    fn from(Reading { column, ignore, decimal, date_order }: Reading) -> Self {
        Self { decimal, date_order, ignored: ignore, renamed: column }
    }
}

fn renaming(text: &str) -> anyhow::Result<(String, String)> {
    let (heading, field) =
        text.rsplit_once('=').context("must be a heading, then =, then the field that it holds")?;
    Ok((heading.trim().into(), field.trim().into()))
}

/// An enum by its name in a request.
pub fn named<T: DeserializeOwned>(name: &str) -> Result<T, value::Error> {
    T::deserialize(name.into_deserializer())
}

/// Says something about a file on standard error.
pub fn tell(file: &str, message: &str) -> io::Result<()> {
    io::stderr().write_all(format!("snell: {}\n", printable(&format!("{file}: {message}"))).as_bytes())
}
