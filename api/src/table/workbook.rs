//! An `.xlsx` workbook as the text that its cells would be typed as.

use std::io::Cursor;

use anyhow::{Context, ensure};
use calamine::{DataRef, Reader, SheetType, Xlsx};

use super::cells::{Decimal, type_number};
use super::sheet::{IsName, Sheet};
use crate::wire::json::MAX_BYTES;

/// What a zip archive starts with.
pub const SIGNATURE: &[u8] = b"PK\x03\x04";

/// The first of the worksheets whose header has most names of columns.
pub fn read(bytes: &[u8], decimal: Option<Decimal>, is_name: IsName) -> anyhow::Result<Sheet> {
    let mut workbook = Xlsx::new(Cursor::new(bytes)).context("is not an .xlsx workbook")?;
    let worksheets = workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let names: Vec<String> = worksheets.map(|sheet| sheet.name.clone()).collect();
    let (mut best, mut filled) = (None::<(Sheet, &str)>, 0);
    for name in &names {
        let text = as_text(&mut workbook, name, decimal).with_context(|| format!("worksheet {name}"))?;
        if let Ok(sheet) = Sheet::read(text.as_bytes(), is_name) {
            filled += 1;
            if best.as_ref().is_none_or(|(best, _)| sheet.names > best.names) {
                best = Some((sheet, name));
            }
        }
    }
    let (mut sheet, name) = best.context("has no header")?;
    sheet.notes.extend((filled > 1).then(|| format!("of its {filled} worksheets, only {name} is read")));
    Ok(sheet)
}

/// As CSV, with a line for each row of the worksheet.
fn as_text(
    workbook: &mut Xlsx<Cursor<&[u8]>>,
    name: &str,
    decimal: Option<Decimal>,
) -> anyhow::Result<String> {
    let (mut cells, mut text, mut at) = (workbook.worksheet_cells_reader(name)?, String::new(), (0, 0));
    while let Some(cell) = cells.next_cell()? {
        let ((row, column), value) = (cell.get_position(), typed(cell.get_value(), decimal));
        if value.is_empty() {
            continue;
        }
        ensure!((row, column) >= at, "has its cells out of order");
        let (lines, commas) = if row > at.0 { (row - at.0, column) } else { (0, column - at.1) };
        let length = text.len() + lines as usize + commas as usize + value.len();
        ensure!(length <= MAX_BYTES, "is past the limit of {} MiB of text", MAX_BYTES >> 20);
        text.extend((0..lines).map(|_| '\n').chain((0..commas).map(|_| ',')));
        match value.contains([',', '"', '\r', '\n']) {
            true => text.extend(["\"", &value.replace('"', "\"\"").replace(['\r', '\n'], " "), "\""]),
            false => text.push_str(&value),
        }
        at = (row, column);
    }
    Ok(text)
}

fn typed(value: &DataRef, decimal: Option<Decimal>) -> String {
    match value {
        DataRef::Float(number) => {
            let mut text = String::new();
            type_number(*number, decimal, &mut text);
            text
        }
        DataRef::DateTime(date) => {
            let (year, month, day, hour, minute, second, _) = date.to_ymd_hms_milli();
            format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}").replace(" 00:00:00", "")
        }
        other => calamine::Data::from(other.clone()).to_string(),
    }
}
