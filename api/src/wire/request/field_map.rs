//! Turns the library's paths of fields back into those that a request used.

use std::collections::HashMap;
use std::sync::Arc;

use snell_pricing::Refusal;

use crate::wire::{ApiError, FieldError, FieldPath, Step};

/// Where a request differs from its form in the library.
#[derive(Clone, Debug, Default)]
pub struct FieldMap {
    pub(super) renamed: Vec<Renamed>,
    /// For each asset that the library sees, its place in the market. Empty where it sees them all.
    pub(super) places: Vec<usize>,
    /// The points of each yield curve, by the asset's place in the market, and of the rate curve under `None`.
    pub(super) curves: Arc<HashMap<Option<usize>, Vec<RateQuote>>>,
}

/// A field of the library's contract that was written under another name, or after so many dates that have passed.
#[derive(Clone, Debug)]
pub struct Renamed {
    pub field: FieldPath,
    pub name: &'static str,
    pub passed: usize,
}

/// How a point of the library's curve of rates or yields was written.
#[derive(Clone, Copy, Debug)]
pub struct RateQuote {
    pub index: usize,
    pub as_discount_factor: bool,
}

impl FieldMap {
    pub fn api_error(&self, refusal: Refusal) -> ApiError {
        ApiError::from_refusal(refusal, |error| {
            self.translate(&mut error.field);
            self.blame_quote(error);
            self.reword(&mut error.message);
        })
    }

    /// Gives each asset that a message or a warning of the library mentions its place in the market.
    pub fn reword(&self, text: &mut String) {
        const ASSET: &str = "market.assets[";
        if self.places.is_empty() || !text.contains(ASSET) {
            return;
        }
        let renumber = |piece: &str| {
            let (index, rest) = piece.split_once(']')?;
            Some(format!("{}]{rest}", self.places.get(index.parse::<usize>().ok()?)?))
        };
        let pieces = text.split(ASSET).map(|piece| renumber(piece).unwrap_or_else(|| piece.into()));
        *text = pieces.collect::<Vec<_>>().join(ASSET);
    }

    /// Whether dates were passed over in the library's list of this name.
    pub(super) fn has_passed(&self, list: &'static str) -> bool {
        self.renamed.iter().any(|renamed| renamed.passed > 0 && renamed.field.0.ends_with(&[list.into()]))
    }

    fn translate(&self, path: &mut FieldPath) {
        let index_in = |keys| match path.after(keys)? {
            [Step::Index(index), ..] => Some(*index),
            _ => None,
        };
        let own_index = index_in(&["market", "assets"]).and_then(|index| self.places.get(index).copied());
        if let Some(index) = own_index {
            path.0[2] = index.into();
        }
        if let Some(Renamed { field, name, passed }) =
            self.renamed.iter().find(|renamed| path.0.starts_with(&renamed.field.0))
        {
            path.0[field.0.len() - 1] = (*name).into();
            if let Some(Step::Index(index)) = path.0.get_mut(field.0.len()) {
                *index += passed;
            }
        }
    }

    /// Names a point of a curve of rates or yields as it was written.
    fn blame_quote(&self, FieldError { field, message }: &mut FieldError) {
        let (asset, depth) = match field.after(&["market"]) {
            Some([curve, ..]) if *curve == "rate_curve".into() => (None, 2),
            Some([_, Step::Index(asset), curve, ..]) if *curve == "yield_curve".into() => (Some(*asset), 4),
            _ => return,
        };
        let (Some(quotes), [Step::Index(index), name]) = (self.curves.get(&asset), &mut field.0[depth..])
        else {
            return;
        };
        let quote = quotes[*index];
        *index = quote.index;
        if quote.as_discount_factor && *name == "zero_rate".into() {
            *name = "discount_factor".into();
            // A hint about percent would be about a rate that the user never wrote.
            *message = format!("gives a zero rate that {}", message.split(';').next().unwrap_or_default());
        }
    }
}
