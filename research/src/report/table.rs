//! Tables for people to read, in the terminal or on the page.

use std::fmt;

use crate::statistics::Estimate;

/// Stands in a cell that has no value.
pub(super) const ABSENT: &str = "–";

#[derive(Clone)]
pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new<H: ToString>(
        header: impl IntoIterator<Item = H>,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> Self {
        Self {
            header: header.into_iter().map(|name| name.to_string()).collect(),
            rows: rows.into_iter().collect(),
        }
    }

    /// One under the other, with every column that any of them has.
    pub(super) fn stack(tables: &[Self]) -> Self {
        let mut header: Vec<&String> = Vec::new();
        for name in tables.iter().flat_map(|table| &table.header) {
            if !header.contains(&name) {
                header.push(name);
            }
        }
        let widen = |table: &Self, row: &[String]| {
            let cell =
                |&name| table.header.iter().position(|own| own == name).map_or(ABSENT, |index| &row[index]);
            header.iter().map(cell).map(String::from).collect()
        };
        Self::new(&header, tables.iter().flat_map(|table| table.rows.iter().map(|row| widen(table, row))))
    }
}

impl fmt::Display for Table {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = comfy_table::Table::new();
        table.load_preset(comfy_table::presets::NOTHING).set_header(&self.header).add_rows(&self.rows);
        formatter.write_str(&table.trim_fmt())
    }
}

/// At least three significant digits.
pub fn number(value: impl Into<Option<f64>>) -> String {
    match value.into() {
        None => ABSENT.into(),
        Some(0.0) => "0".into(),
        Some(x) if (0.01..1e4).contains(&x.abs()) => {
            format!("{x:.*}", (2.0 - x.abs().log10().floor()) as usize)
        }
        Some(x) => format!("{x:.2e}"),
    }
}

/// The value of a setting: TOML, but text has no quotes.
pub fn setting(value: &toml::Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

/// `value [low, high]`
pub fn estimate(estimate: Option<Estimate>) -> String {
    let value = number(estimate.map(|estimate| estimate.value));
    match estimate.and_then(|estimate| estimate.interval) {
        Some((low, high)) => format!("{value} [{}, {}]", number(low), number(high)),
        None => value,
    }
}
