//! Turns the library's names of fields back into those that a request used.

use std::sync::Arc;

use snell_pricing::{FieldError, Refusal};

use crate::wire::ApiError;

/// Where a request differs from its form in the library.
#[derive(Clone, Debug, Default)]
pub struct Spelling {
    /// The start of a field in the library, and in the request.
    pub(super) renamed: [Option<(&'static str, &'static str)>; 3],
    /// For each asset that the library sees, its place in the market. Empty where it sees them all.
    pub(super) picks: Vec<usize>,
    rates: Option<Arc<[Quoted]>>,
}

/// How a point of the library's rate curve was written.
#[derive(Clone, Copy, Debug)]
pub struct Quoted {
    pub index: usize,
    pub as_discount_factor: bool,
}

impl Spelling {
    pub(super) fn of_rates(rates: Vec<Quoted>) -> Self {
        Self { rates: Some(rates.into()), ..Self::default() }
    }

    pub fn api_error(&self, mut refusal: Refusal) -> ApiError {
        for error in &mut refusal.errors {
            self.rename(error);
            self.reword(&mut error.field);
            self.reword(&mut error.message);
        }
        refusal.into()
    }

    /// Gives an asset that the text mentions its place in the market.
    pub fn reword(&self, text: &mut String) {
        if let Some((before, index, after)) = split_at_index(text, "market.assets[")
            && let Some(place) = self.picks.get(index)
        {
            *text = format!("{before}market.assets[{place}]{after}");
        }
    }

    fn rename(&self, FieldError { field, message }: &mut FieldError) {
        for (library, request) in self.renamed.iter().flatten() {
            *field = field.replacen(library, request, 1);
        }
        if let Some((_, index, mut name)) = split_at_index(field, "market.rate_curve[")
            && let Some(quoted) = self.rates.as_ref().and_then(|rates| rates.get(index))
        {
            if quoted.as_discount_factor && name == ".zero_rate" {
                name = ".discount_factor";
                // A hint about percent would be about a rate that the user never wrote.
                let fault = message.split(';').next().unwrap_or_default();
                *message = format!("gives a zero rate that {fault}");
            }
            *field = format!("market.rate_curve[{}]{name}", quoted.index);
        }
    }
}

/// The text before `opening`, the index that follows it, and the text after the index's `]`.
fn split_at_index<'a>(text: &'a str, opening: &str) -> Option<(&'a str, usize, &'a str)> {
    let (before, rest) = text.split_once(opening)?;
    let (index, after) = rest.split_once(']')?;
    Some((before, index.parse().ok()?, after))
}
