//! Bytes to rows of cells: the separator, and where the header is.

use anyhow::{Context, ensure};
use csv::{ReaderBuilder, StringRecord};

use super::field::Field;

const SEPARATORS: [u8; 4] = *b",;\t|";
/// Lines in which the header is sought.
const FIRST_LINES: usize = 100;

pub struct Sheet {
    pub separator: u8,
    pub header: Row,
    /// Without the empty ones.
    pub rows: Vec<Row>,
    /// Says that text above the header was passed over.
    pub note: Option<String>,
}

pub struct Row {
    /// Where it starts in the file, from 1.
    pub line: usize,
    cells: StringRecord,
}

impl Row {
    /// Empty past the row's end.
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", tidy)
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(tidy)
    }
}

/// Drops spaces, and the quotes that the CSV reader keeps where a space comes before them.
fn tidy(cell: &str) -> &str {
    let trimmed = cell.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{200b}' | '\u{feff}'));
    let quoted = trimmed.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    quoted.filter(|_| cell.starts_with(' ')).unwrap_or(trimmed)
}

impl Sheet {
    pub fn read(bytes: &[u8]) -> anyhow::Result<Self> {
        let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
        ensure!(!malformed, "is not text in UTF-8: in the spreadsheet, save it as \"CSV UTF-8\"");
        let text = text.replace("\r\n", "\n").replace('\r', "\n");

        let lines = || text.split_inclusive('\n').take(FIRST_LINES);
        let (above, separator) =
            lines().enumerate().find_map(|(index, line)| Some((index, separator_of_header(line)?))).context(
                "has no header: a line of column names, such as id,quantity,right,strike,expiry,exercise",
            )?;
        let is_title =
            |line: &str| line.contains(char::is_alphanumeric) && !line.to_lowercase().contains("sep=");
        let note = lines()
            .take(above)
            .any(is_title)
            .then(|| format!("the text above the header on line {} is taken as a title", above + 1));

        let table = &text[lines().take(above).map(str::len).sum()..];
        let mut rows = read_rows(table, separator, above)?.into_iter();
        let header = rows.next().context("has no header")?;
        Ok(Self { separator, header, rows: rows.collect(), note })
    }
}

fn reader(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes())
}

/// The separator under which the line has most names of columns, if they are enough for a header.
fn separator_of_header(line: &str) -> Option<u8> {
    let names = |separator| {
        let cells = reader(line, separator).into_records().flatten().next().unwrap_or_default();
        cells.iter().filter_map(|cell| Field::named(tidy(cell))).count()
    };
    let (names, separator) = SEPARATORS.map(|separator| (names(separator), separator)).into_iter().max()?;
    (names >= 3).then_some(separator)
}

fn read_rows(table: &str, separator: u8, lines_above: usize) -> anyhow::Result<Vec<Row>> {
    let (mut rows, mut reader, mut cells) = (vec![], reader(table, separator), StringRecord::new());
    while reader.read_record(&mut cells)? {
        let start = cells.position().context("a row has no position")?;
        // A position is where the row before ended, so blank lines may follow it.
        let text = &table.as_bytes()[start.byte() as usize..reader.position().byte() as usize];
        let line =
            lines_above + start.line() as usize + text.iter().take_while(|&&byte| byte == b'\n').count();
        // The reader takes all from an open quote to the next as one cell, and says nothing.
        let swallows_rows =
            text.trim_ascii().contains(&b'\n') && memchr::memchr_iter(b'"', text).count() % 2 == 1;
        ensure!(
            !swallows_rows,
            "line {line}: a quote is never closed, so the rows after it cannot be told apart"
        );
        let row = Row { line, cells: cells.clone() };
        if row.cells().any(|cell| !cell.is_empty()) {
            rows.push(row);
        }
    }
    Ok(rows)
}
