//! The readings of a number.

use std::fmt::Write;

use serde::{Deserialize, Serialize};

use super::reading::Reading;

/// The mark before a number's fraction. The other one may group its thousands.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Decimal {
    Point,
    Comma,
}

/// Marks that group thousands under either convention.
const GROUPING: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];
const CURRENCIES: [char; 4] = ['$', '€', '£', '¥'];

/// Appends a text that is read as this number to the bit, and in no other way.
pub fn type_number(number: f64, decimal: Option<Decimal>, text: &mut String) {
    // Integers are quicker to write.
    if (number as i32 as f64).to_bits() == number.to_bits() {
        return write!(text, "{}", number as i32).expect("a string takes any text");
    }
    let start = text.len();
    write!(text, "{number}").expect("a string takes any text");
    let Some(point) = text[start..].find('.').map(|at| start + at) else { return };
    // With three decimals, the point could be taken to group thousands.
    text.extend((text.len() - point == 4).then_some('0'));
    if decimal == Some(Decimal::Comma) {
        text.replace_range(point..=point, ",");
    }
}

pub(super) fn read(text: &str) -> Option<Reading<f64, Decimal>> {
    // Most cells of a large table are such, and cost a fraction this way.
    match plain_decimals(text) {
        Some(0) if !text.ends_with('.') => return finite(text).map(Reading::Plain),
        Some(1 | 2 | 4..) => return finite(text).map(|number| Reading::Only(number, Decimal::Point)),
        _ => {}
    }
    let (sign, text) = sign(without_currency(text));
    let text = without_currency(text);
    let (digits, exponent) = match (text.strip_suffix('%'), text.split_once(['e', 'E'])) {
        (Some(digits), _) => (digits.trim_end(), -2),
        (_, Some((digits, exponent))) => (digits, exponent.parse().ok()?),
        _ => (text, 0),
    };
    let under =
        |decimal, group| magnitude(digits, exponent, decimal, group).map(|magnitude| sign * magnitude);
    if !digits.contains(['.', ',']) {
        return under('.', ',').map(Reading::Plain);
    }
    match (under('.', ','), under(',', '.')) {
        (Some(point), Some(comma)) => {
            Some(Reading::Either([(point, Decimal::Point), (comma, Decimal::Comma)]))
        }
        (Some(point), None) => Some(Reading::Only(point, Decimal::Point)),
        (None, comma) => Some(Reading::Only(comma?, Decimal::Comma)),
    }
}

/// How many digits follow the point, in a text of nothing but digits and at most one point.
pub(super) fn plain_decimals(text: &str) -> Option<usize> {
    let mut marks = text.bytes().enumerate().filter(|(_, byte)| !byte.is_ascii_digit());
    match (marks.next(), marks.next()) {
        (None, _) => Some(0),
        (Some((at, b'.')), None) => Some(text.len() - at - 1),
        _ => None,
    }
}

fn finite(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

fn without_currency(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || CURRENCIES.contains(&c))
}

/// Accountants put a negative number in parentheses, or its sign last.
fn sign(text: &str) -> (f64, &str) {
    let in_parentheses = || text.strip_prefix('(')?.strip_suffix(')');
    match text.strip_prefix(['-', '−', '–']).or_else(|| text.strip_suffix('-')).or_else(in_parentheses) {
        Some(rest) => (-1.0, rest),
        None => (1.0, text.strip_prefix('+').unwrap_or(text)),
    }
}

/// Parsed in one go, so that `33.3%` has the bits of `0.333`.
fn magnitude(digits: &str, exponent: i32, decimal: char, group: char) -> Option<f64> {
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let is_grouping = |c| c == group || GROUPING.contains(&c);
    let (whole, fraction) = digits.split_once(decimal).unwrap_or((digits, ""));
    if !is_digits(fraction) {
        return None;
    }
    if is_digits(whole) && exponent == 0 && (decimal == '.' || whole == digits) {
        return finite(digits);
    }
    let groups: Vec<_> = whole.split(is_grouping).collect();
    let well_grouped = match groups[..] {
        // Groups of two stand between the first and the last in India.
        [first, ref middle @ .., last] => {
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && middle.iter().all(|group| (2..=3).contains(&group.len()))
                && last.len() == 3
        }
        _ => true,
    };
    let sound = well_grouped && groups.iter().all(|group| is_digits(group));
    format!("{}.{fraction}e{exponent}", groups.concat())
        .parse()
        .ok()
        .filter(|number: &f64| sound && number.is_finite())
}

#[cfg(test)]
mod tests {
    use super::Decimal::{Comma, Point};
    use super::Reading::{Either, Only, Plain};
    use super::read;

    #[test]
    fn numbers_are_read_as_spreadsheets_write_them() {
        for (text, reading) in [
            ("100", Plain(100.0)),
            ("−1 500", Plain(-1500.0)),
            ("1'500'000", Plain(1.5e6)),
            ("20 %", Plain(0.2)),
            ("1E+05", Plain(1e5)),
            ("250-", Plain(-250.0)),
            ("33.3%", Only(0.333, Point)),
            (".5", Only(0.5, Point)),
            ("0.125", Only(0.125, Point)),
            ("1234.567", Only(1234.567, Point)),
            ("($1,234.50)", Only(-1234.5, Point)),
            ("12,34,567", Only(1234567.0, Point)),
            ("1.234,5 €", Only(1234.5, Comma)),
            ("1,5e-3", Only(0.0015, Comma)),
            ("1,234", Either([(1234.0, Point), (1.234, Comma)])),
            ("-1.500", Either([(-1.5, Point), (-1500.0, Comma)])),
        ] {
            assert_eq!(read(text), Some(reading), "{text}");
        }
    }

    #[test]
    fn a_typed_number_has_one_reading_and_keeps_its_bits() {
        for number in [0.0, -0.0, 100.0, -1.125, 1.5e-9, 0.1 + 0.2, 123.456, 3e9, f64::MAX] {
            for decimal in [Point, Comma] {
                let mut text = String::new();
                super::type_number(number, Some(decimal), &mut text);
                assert_eq!(
                    read(&text).unwrap().under(None).map(f64::to_bits),
                    Some(number.to_bits()),
                    "{text}"
                );
            }
        }
    }

    #[test]
    fn what_only_resembles_a_number_is_none() {
        for text in [
            "",
            ".",
            "-",
            "%",
            "--1",
            "(-1)",
            "NaN",
            "inf",
            "1e999",
            "1O0",
            "1 2",
            "1,2,3",
            "15.03.2027",
            "0x10",
            "1.5.",
            "5k",
        ] {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
