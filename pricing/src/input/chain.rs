//! The quoted options on one asset.

use super::{Faults, Market, Refusal, Right};

/// The market's price of one option. A single price is a bid and an ask that are equal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quote {
    pub right: Right,
    pub strike: f64,
    /// In years from now. At 0 or less the option has expired.
    pub maturity: f64,
    pub bid: f64,
    pub ask: f64,
}

impl Quote {
    pub fn mid(&self) -> f64 {
        (self.bid + self.ask) / 2.0
    }

    /// Says why a quote is [`Invalid`](crate::QuoteStatus::Invalid).
    pub fn check(&self) -> Result<(), Refusal> {
        let mut faults = Faults::default();
        faults.number("strike", self.strike, 1e-15..=1e15, "");
        faults.number("maturity", self.maturity, f64::MIN..=100.0, "");
        faults.number("bid", self.bid, 0.0..=1e15, "");
        if self.ask < self.bid {
            faults.invalid("ask", format_args!("is {}, below the bid of {}", self.ask, self.bid));
        } else if self.ask != self.bid {
            faults.number("ask", self.ask, 0.0..=1e15, "");
        }
        faults.finish()
    }

    /// Whether it is sound and has time left.
    pub(crate) fn is_live(&self) -> bool {
        self.maturity > super::SAME_TIME && self.check().is_ok()
    }
}

/// Quotes whose implied volatilities are sought. [`Chain::new`](crate::Chain::new) checks it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ChainRequest {
    /// Of one asset, whose volatility plays no part.
    pub market: Market,
    pub quotes: Vec<Quote>,
    /// Whether the options are American, and not European.
    pub american: bool,
    /// Whether to replace the asset's yield by the curve at which calls and puts agree.
    pub fit_yield: bool,
    pub fit_surface: bool,
    /// Years within which a dividend drops before the holder can decide again.
    pub next_decision: f64,
}

impl ChainRequest {
    /// Of American options, whose holder decides once a day, with nothing to fit.
    pub fn new(market: Market, quotes: Vec<Quote>) -> Self {
        Self {
            market,
            quotes,
            american: true,
            fit_yield: false,
            fit_surface: false,
            next_decision: 1.0 / 365.0,
        }
    }

    /// The longest of the live quotes'.
    pub(crate) fn maturity(&self) -> f64 {
        self.quotes.iter().filter(|quote| quote.is_live()).map(|quote| quote.maturity).fold(0.0, f64::max)
    }

    pub(crate) fn check(&self) -> Result<(), Refusal> {
        let mut faults = Faults::default();
        match self.market.assets.as_slice() {
            [asset] if asset.future && self.fit_yield => {
                faults.invalid("fit", "cannot hold yield_curve for a future: a futures price has no drift");
            }
            [_] => self.market.check(self.maturity(), &mut faults),
            _ => faults.invalid("market.assets", "must hold one asset: the one that the quotes are on"),
        }
        faults.finish()
    }
}
