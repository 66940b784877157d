//! The symbols that the Options Clearing Corporation gives to listed options.

use chrono::NaiveDate;
use snell_pricing::Right;

/// `ACME  270618C00107500`, with or without the spaces, is the call on ACME at 107.5 that expires on 18 June 2027.
#[derive(Debug, PartialEq)]
pub struct Symbol<'a> {
    pub root: &'a str,
    pub expiry: NaiveDate,
    pub right: Right,
    pub strike: f64,
}

impl<'a> Symbol<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let (root, terms) = text.split_at_checked(text.len().checked_sub(15)?)?;
        let number =
            |range| terms.get(range).filter(|digits: &&str| !digits.starts_with('+'))?.parse::<u32>().ok();
        let right = match terms.get(6..7)? {
            "C" | "c" => Right::Call,
            "P" | "p" => Right::Put,
            _ => return None,
        };
        let expiry = NaiveDate::from_ymd_opt(2000 + number(0..2)? as i32, number(2..4)?, number(4..6)?)?;
        Some(Self { root: root.trim(), expiry, right, strike: f64::from(number(7..15)?) / 1000.0 })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_symbol_holds_the_terms() {
        let expiry = NaiveDate::from_ymd_opt(2027, 6, 18).unwrap();
        for text in ["ACME  270618P00107500", "ACME270618P00107500"] {
            assert_eq!(
                Symbol::parse(text),
                Some(Symbol { root: "ACME", expiry, right: Right::Put, strike: 107.5 })
            );
        }
        for text in ["", "ACME", "ACME271318P00107500", "ACME270618X00107500", "ACME270618P0010750é"] {
            assert_eq!(Symbol::parse(text), None, "{text}");
        }
    }
}
