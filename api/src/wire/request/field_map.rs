//! Turns the library's paths of fields back into those that a request used.

use std::sync::Arc;

use snell_pricing::Refusal;

use crate::wire::{ApiError, FieldError, FieldPath, Step};

/// Where a request differs from its form in the library.
#[derive(Clone, Debug, Default)]
pub struct FieldMap {
    /// The contract's fields that were given as dates: the name in the library, and in the request.
    pub(super) dated: [Option<(&'static str, &'static str)>; 3],
    /// Exercise dates that have passed, which the library does not see.
    pub(super) past_exercises: usize,
    /// For each asset that the library sees, its place in the market. Empty where it sees them all.
    pub(super) places: Vec<usize>,
    pub(super) rate_points: Option<Arc<[RateQuote]>>,
}

/// How a point of the library's rate curve was written.
#[derive(Clone, Copy, Debug)]
pub struct RateQuote {
    pub index: usize,
    pub as_discount_factor: bool,
}

impl FieldMap {
    pub fn api_error(&self, refusal: Refusal) -> ApiError {
        ApiError::from_refusal(refusal, |error| {
            if self.rate_quote(&error.field).is_some_and(|quote| quote.as_discount_factor)
                && error.field.0.last() == Some(&"zero_rate".into())
            {
                Self::blame_discount_factor(error);
            }
            self.translate(&mut error.field);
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

    fn translate(&self, path: &mut FieldPath) {
        let index_in = |keys| match path.after(keys)? {
            [Step::Index(index), ..] => Some(*index),
            _ => None,
        };
        let own_index = (self.rate_quote(path).map(|quote| quote.index))
            .or_else(|| self.places.get(index_in(&["market", "assets"])?).copied())
            .or_else(|| Some(index_in(&["contract", "exercise_times"])? + self.past_exercises));
        if let Some(index) = own_index {
            path.0[2] = index.into();
        }
        let mut dated = self.dated.into_iter().flatten();
        if let Some((_, name)) = dated.find(|(library, _)| path.after(&["contract", library]).is_some()) {
            path.0[1] = name.into();
        }
    }

    fn rate_quote(&self, path: &FieldPath) -> Option<RateQuote> {
        let [Step::Index(index), ..] = path.after(&["market", "rate_curve"])? else { return None };
        self.rate_points.as_ref()?.get(*index).copied()
    }

    fn blame_discount_factor(FieldError { field, message }: &mut FieldError) {
        field.0[3] = "discount_factor".into();
        // A hint about percent would be about a rate that the user never wrote.
        let fault = message.split(';').next().unwrap_or_default();
        *message = format!("gives a zero rate that {fault}");
    }
}
