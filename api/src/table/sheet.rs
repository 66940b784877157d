//! Text to rows of cells: the separator, where the header is, and which rows hold data.

use std::cmp::Reverse;
use std::iter::once;

use anyhow::{Context, ensure};
use csv::{ReaderBuilder, StringRecord};
use encoding_rs::{UTF_8, WINDOWS_1252};

use super::cells::{Decimal, is_number, type_number};
use super::field::plain;

const SEPARATORS: [u8; 4] = *b"|\t;,";
/// Lines in which the header is sought, and the names of columns that leave no doubt of it.
const FIRST_LINES: usize = 100;
const ENOUGH_NAMES: usize = 3;
/// What starts a row of sums.
const TOTALS: [&str; 7] = ["total", "totals", "grandtotal", "subtotal", "sum", "summe", "gesamt"];
/// Stands between the cells of a stored row.
const BETWEEN: char = '\0';

/// Whether a heading is the name of a column.
pub type IsName<'a> = &'a dyn Fn(&str) -> bool;

/// The cells of a column in memory. An empty one is NaN or an empty text.
pub enum Given<'a> {
    Numbers(&'a [f64]),
    Texts(Vec<&'a str>),
}

impl Given<'_> {
    fn len(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.len(),
            Self::Texts(texts) => texts.len(),
        }
    }
}

/// The header and the rows, in no more memory than their text.
pub struct Sheet {
    pub separator: u8,
    /// How many of the header's cells are names of columns.
    pub names: usize,
    /// Say what was passed over.
    pub notes: Vec<String>,
    text: String,
    /// For the header and each row: where it starts in `text`, and its line.
    starts: Vec<(u32, u32)>,
}

#[derive(Clone, Copy)]
pub struct Row<'a> {
    /// Where it starts in the file, from 1.
    pub line: usize,
    text: &'a str,
}

impl<'a> Row<'a> {
    /// Empty past the row's end.
    pub fn cell(self, column: usize) -> &'a str {
        self.cells().nth(column).unwrap_or_default()
    }

    pub fn cells(self) -> impl Iterator<Item = &'a str> {
        // By bytes, which is quicker than `split` on such short cells.
        let mut rest = Some(self.text);
        std::iter::from_fn(move || {
            let text = rest?;
            let end = text.bytes().position(|byte| byte == BETWEEN as u8);
            rest = end.map(|end| &text[end + 1..]);
            Some(&text[..end.unwrap_or(text.len())])
        })
    }

    fn is_total(self) -> bool {
        let mut cells = self.cells().filter(|cell| !cell.is_empty());
        let label = cells.next().unwrap_or_default();
        cells.all(is_number) && TOTALS.contains(&plain(label).trim_end_matches(':'))
    }
}

/// Drops spaces, and the quotes that the CSV reader keeps where a space comes before them.
fn tidy(cell: &str) -> &str {
    let trimmed =
        cell.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\0' | '\u{200b}' | '\u{feff}'));
    let quoted = trimmed.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    quoted.filter(|_| cell.starts_with(' ')).unwrap_or(trimmed)
}

impl Sheet {
    /// Takes UTF-8, what a byte-order mark announces, or the Windows-1252 of Excel's plain "CSV".
    pub fn read(bytes: &[u8], is_name: IsName) -> anyhow::Result<Self> {
        let (text, ..) = if str::from_utf8(bytes).is_ok() { UTF_8 } else { WINDOWS_1252 }.decode(bytes);
        ensure!(
            !text.lines().next().is_some_and(|line| line.contains('\0')),
            "is neither text nor an .xlsx workbook: save it as one of those"
        );
        // The first line with enough names, or else the one with most names and then most cells.
        let candidates = lines(&text).take(FIRST_LINES).map(|line| as_header(line, is_name)).enumerate();
        let header = candidates.clone().find(|(_, (names, ..))| *names >= ENOUGH_NAMES);
        let likeliest =
            || candidates.max_by_key(|&(index, (names, cells, _))| (names, cells, Reverse(index)));
        let (above, (names, _, separator)) = header.or_else(likeliest).context("has no header")?;

        let titles = || lines(&text).take(above);
        let is_title =
            |line: &str| line.contains(char::is_alphanumeric) && !line.to_lowercase().contains("sep=");
        let note = || format!("the text above the header on line {} is taken as a title", above + 1);
        let (notes, table) =
            (Vec::from_iter(titles().any(is_title).then(note)), &text[titles().map(str::len).sum()..]);
        let mut sheet =
            Self { separator, names, notes, text: String::with_capacity(table.len()), starts: vec![] };
        sheet.read_rows(table, above + 1)?;
        ensure!(!sheet.starts.is_empty(), "has no header");
        Ok(sheet)
    }

    /// Every row counts, so that the results can stand beside them.
    pub fn of_columns(columns: &[(String, Given)], decimal: Option<Decimal>) -> anyhow::Result<Self> {
        let rows = columns.first().context("has no columns")?.1.len();
        ensure!(columns.iter().all(|(_, cells)| cells.len() == rows), "has columns of different lengths");
        let (mut text, mut starts) = (String::new(), Vec::with_capacity(rows + 1));
        for (line, row) in (1..).zip(once(None).chain((0..rows).map(Some))) {
            starts.push((text.len().try_into().context("is past the limit of 4 GiB of text")?, line));
            for (heading, cells) in columns {
                match (row, cells) {
                    (None, _) => text.extend(tidy(heading).split([BETWEEN])),
                    (Some(row), Given::Texts(texts)) => text.extend(tidy(texts[row]).split([BETWEEN])),
                    (Some(row), Given::Numbers(numbers)) if numbers[row].is_nan() => {}
                    (Some(row), Given::Numbers(numbers)) => type_number(numbers[row], decimal, &mut text),
                }
                text.push(BETWEEN);
            }
            text.pop();
        }
        Ok(Self { separator: BETWEEN as u8, names: 0, notes: vec![], text, starts })
    }

    pub fn header(&self) -> Row<'_> {
        self.stored(0)
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn row(&self, index: usize) -> Row<'_> {
        self.stored(index + 1)
    }

    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        (0..self.len()).map(|index| self.row(index))
    }

    /// But for its numbers, which may hold a `−` or a `€` and are never written back as they are.
    pub fn is_ascii(&self) -> bool {
        self.text.is_ascii()
            || self.rows().flat_map(Row::cells).all(|cell| cell.is_ascii() || is_number(cell))
    }

    fn stored(&self, index: usize) -> Row<'_> {
        let (start, line) = self.starts[index];
        let end = self.starts.get(index + 1).map_or(self.text.len(), |(start, _)| *start as usize);
        Row { line: line as usize, text: &self.text[start as usize..end] }
    }

    fn read_rows(&mut self, table: &str, mut next_line: usize) -> anyhow::Result<()> {
        let mut reader = ReaderBuilder::new()
            .delimiter(self.separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(table.as_bytes());
        let (mut cells, mut start, mut totals) = (StringRecord::new(), 0, vec![]);
        while reader.read_record(&mut cells)? {
            // A position is where the row before ended, so line ends may follow it.
            let whole = &table[start..reader.position().byte() as usize];
            let text = whole.trim_start_matches(['\r', '\n']);
            let line = next_line + line_ends(table, start, whole.len() - text.len());
            (next_line, start) = (next_line + line_ends(table, start, whole.len()), start + whole.len());
            // The reader takes all from an open quote to the next as one cell, and says nothing.
            let swallows_rows = memchr::memchr_iter(b'"', text.as_bytes()).count() % 2 == 1
                && text.trim().contains(['\r', '\n']);
            ensure!(
                !swallows_rows,
                "line {line}: a quote is never closed, so the rows after it cannot be told apart"
            );

            let stored = self.text.len();
            self.starts.push((stored.try_into()?, line.try_into()?));
            for cell in cells.iter().map(tidy) {
                self.text.extend(cell.split([BETWEEN]).chain(["\0"]));
            }
            self.text.pop();
            let (row, is_header) = (self.stored(self.len()), self.len() == 0);
            let is_total = !is_header && row.is_total();
            totals.extend(is_total.then_some(line));
            // Tables that were pasted under one another repeat the header.
            if is_total || row.cells().all(str::is_empty) || !is_header && row.text == self.header().text {
                self.starts.pop();
                self.text.truncate(stored);
            }
        }
        self.notes
            .extend(totals.iter().map(|line| format!("line {line} is taken as a total, and passed over")));
        Ok(())
    }
}

/// With their ends, which may be `\n`, `\r\n` or `\r`.
fn lines(mut text: &str) -> impl Iterator<Item = &str> + Clone {
    std::iter::from_fn(move || {
        let end = text
            .find(['\r', '\n'])
            .map_or(text.len(), |at| at + 1 + usize::from(text[at..].starts_with("\r\n")));
        let line;
        (line, text) = text.split_at(end);
        Some(line).filter(|line| !line.is_empty())
    })
}

/// How many lines end within `length` bytes from `start`.
fn line_ends(text: &str, start: usize, length: usize) -> usize {
    let ends = memchr::memchr2_iter(b'\r', b'\n', &text.as_bytes()[start..][..length]);
    ends.filter(|at| !text[start + at..].starts_with("\r\n")).count()
}

/// The line's names of columns and its cells, under the separator that gives most of them.
fn as_header(line: &str, is_name: IsName) -> (usize, usize, u8) {
    let under = |separator| {
        let cells = || {
            line.split(char::from(separator))
                .map(|cell| tidy(tidy(cell).trim_matches('"')))
                .filter(|cell| !cell.is_empty())
        };
        (cells().filter(|cell| is_name(cell)).count(), cells().count(), separator)
    };
    SEPARATORS.map(under).into_iter().max_by_key(|&(names, cells, _)| (names, cells)).unwrap_or_default()
}
