//! Implied volatilities by strike and maturity.

use std::collections::HashMap;
use std::fmt::{self, Debug, Display};
use std::sync::{Arc, Mutex};

use super::curve::check_times;
use super::{Asset, FRACTION, Faults, MAX_POINTS, MAX_VOLATILITY, Market, Point, Rate, Volatility};
use crate::surface::{Fit, Slice};

/// Most slices of a surface.
pub const MAX_SLICES: usize = 200;
/// The least volatility of a quote.
pub(crate) const LEAST_QUOTE: f64 = 1e-3;

/// Quotes that stand for the local volatility which gives them back.
///
/// That is fitted when a [`Job`](crate::Job) first needs it, and all clones share it. It belongs to the market that
/// the quotes were taken in, and stays the same function of time and spot if the spot, the rate or the yield then move.
#[derive(Clone)]
pub struct ImpliedSurface {
    pub(crate) quotes: Arc<Quotes>,
    /// Added to every volatility.
    pub(crate) shift: f64,
    /// A slice, and what is added to its volatilities besides.
    pub(crate) slice_shift: Option<(usize, f64)>,
    /// Years since the quotes were taken.
    pub(crate) age: f64,
}

pub(crate) struct Quotes {
    pub slices: Vec<Slice>,
    /// Of the one asset, without a volatility.
    pub market: Market,
    pub fits: Mutex<HashMap<Shift, Arc<Fit>>>,
}

/// The slice that is shifted, if it is only one, and the shift in steps.
type Shift = (Option<usize>, i32);

impl ImpliedSurface {
    /// Slices at rising times, on the forwards of this asset under this rate. The asset's volatility plays no part.
    pub fn new(slices: Vec<Slice>, asset: &Asset, rate: &Rate) -> Self {
        let assets = vec![Asset { volatility: Volatility::Flat(0.0), ..asset.clone() }];
        let market = Market { rate: rate.clone(), assets, correlation: None };
        let quotes = Arc::new(Quotes { slices, market, fits: Mutex::default() });
        Self { quotes, shift: 0.0, slice_shift: None, age: 0.0 }
    }

    pub fn slices(&self) -> &[Slice] {
        &self.quotes.slices
    }

    /// With the volatilities of one slice higher by a small `shift`, in place of any such shift before.
    pub fn with_slice_shift(&self, slice: usize, shift: f64) -> Self {
        Self { slice_shift: Some((slice, shift)), ..self.clone() }
    }

    pub(crate) fn least(&self) -> f64 {
        self.slices().iter().flat_map(|slice| &slice.volatilities).copied().fold(f64::MAX, f64::min)
            + self.shift
    }

    pub(super) fn check(&self, field: &dyn Display, faults: &mut Faults) {
        let slices = self.slices();
        if slices.len() > MAX_SLICES {
            let message = format_args!("has {} slices, past the limit of {MAX_SLICES}", slices.len());
            return faults.past_limit(field, message);
        }
        let times: Vec<_> = slices.iter().map(|slice| Point { time: slice.time, value: 0.0 }).collect();
        let is_in_order = check_times(field, &times, faults);
        for (i, Slice { time, strikes, volatilities }) in slices.iter().enumerate() {
            let field = format_args!("{field}[{i}]");
            if is_in_order {
                faults.number(format_args!("{field}.time"), *time, 1e-6..=100.0, "");
            }
            faults.count(format_args!("{field}.strikes"), strikes.len(), 1..=MAX_POINTS);
            if volatilities.len() != strikes.len() {
                let message =
                    format_args!("has {} entries for {} strikes", volatilities.len(), strikes.len());
                faults.invalid(format_args!("{field}.volatilities"), message);
            }
            for (k, (&strike, &volatility)) in strikes.iter().zip(volatilities).enumerate() {
                faults.number(format_args!("{field}.strikes[{k}]"), strike, 1e-15..=1e15, "");
                if k > 0 && strike <= strikes[k - 1] {
                    let message = format_args!("must be above the one before it, {}", strikes[k - 1]);
                    faults.invalid(format_args!("{field}.strikes[{k}]"), message);
                }
                let (field, range) =
                    (format_args!("{field}.volatilities[{k}]"), LEAST_QUOTE..=MAX_VOLATILITY);
                faults.number(field, volatility + self.shift, range, FRACTION);
            }
        }
    }
}

/// Without the fits, which come and go.
impl Debug for ImpliedSurface {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { quotes, shift, slice_shift, age } = self;
        f.debug_tuple("ImpliedSurface")
            .field(&(&quotes.slices, &quotes.market, shift, slice_shift, age))
            .finish()
    }
}
