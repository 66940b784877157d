//! An implied surface as a local volatility, and what a reply should say of the fit.

use std::sync::{Arc, PoisonError};

use super::{AssetDynamics, PiecewiseConstant};
use crate::input::{Faults, LEAST_QUOTE};
use crate::surface::{Carry, Fit, Piece, Slice};
use crate::{Asset, ImpliedSurface, Market, Rate, Refusal, SAME_TIME, Surface, Volatility};

/// Shifted quotes are fitted at multiples of these steps and interpolated between them, so that a batch shares the fits
/// and vega is smooth. One slice takes the smaller step, since it soon crosses its neighbours.
const STEP: f64 = 0.005;
const SLICE_STEP: f64 = 0.0005;
/// A larger miss of volatility is reported.
const NOTABLE_MISS: f64 = 2e-4;
/// A quote is refused if its price is missed by more than the vega at the money times this, and times this share of
/// the volatility there.
const GROSS_MISS: f64 = 0.02;
const GROSS_SHARE: f64 = 0.1;

/// One asset's forwards until some time, in the market's money.
pub struct Forwards {
    pub asset: AssetDynamics,
    pub rate: PiecewiseConstant,
}

impl Forwards {
    pub fn new(asset: &Asset, rate: &Rate, times: &[f64]) -> Self {
        let (rate, last) = (PiecewiseConstant::of_rate(rate), times[times.len() - 1]);
        Self { asset: AssetDynamics::new(asset, &rate, last, times), rate }
    }
}

impl Carry for Forwards {
    fn gross_forward(&self, time: f64) -> (f64, f64) {
        let gross = self.asset.spot_without_dividends(time);
        (gross * self.rate.integral(time).exp(), self.asset.dividends_between(&self.rate, 0.0, time) / gross)
    }

    fn dividend_times(&self) -> Vec<f64> {
        self.asset.dividends.iter().map(|dividend| dividend.time).collect()
    }
}

impl ImpliedSurface {
    /// The surface must have passed [`check_surfaces`].
    pub(crate) fn local_volatility(&self) -> Surface {
        let base = self.fit(None, 0);
        let mut rows: Vec<Vec<f64>> = base.pieces.iter().map(|piece| piece.volatilities.clone()).collect();
        let one_slice = self.slice_shift.map(|(slice, shift)| (Some(slice), shift / SLICE_STEP));
        for (slice, steps) in one_slice.into_iter().chain([(None, self.shift / STEP)]) {
            // The parabola through the three nearest fits.
            let (middle, x) = (steps.round() as i32, steps - steps.round());
            let weights = [(-1, x * (x - 1.0) / 2.0), (0, 1.0 - x * x), (1, x * (x + 1.0) / 2.0)];
            for (step, weight) in weights.into_iter().filter(|(_, weight)| steps != 0.0 && *weight != 0.0) {
                let shifted = self.fit(slice, middle + step);
                for (row, (from, to)) in rows.iter_mut().zip(base.pieces.iter().zip(&shifted.pieces)) {
                    for (value, (from, to)) in
                        row.iter_mut().zip(from.volatilities.iter().zip(&to.volatilities))
                    {
                        *value += weight * (to - from);
                    }
                }
            }
        }
        tabulate(self.slices(), &base.pieces, &rows, self.age)
    }

    fn forwards(&self) -> Forwards {
        let (market, times): (_, Vec<_>) =
            (&self.quotes.market, self.slices().iter().map(|s| s.time).collect());
        Forwards::new(&market.assets[0], &market.rate, &times)
    }

    /// Of the quotes with one slice, or all, shifted by whole steps. Threads that need a fit wait for the first.
    fn fit(&self, only: Option<usize>, steps: i32) -> Arc<Fit> {
        let base = (steps != 0).then(|| self.fit(None, 0));
        let mut fits = self.quotes.fits.lock().unwrap_or_else(PoisonError::into_inner);
        let fit = fits.entry((only.filter(|_| steps != 0), steps)).or_insert_with(|| {
            let (mut slices, shift) =
                (self.slices().to_vec(), f64::from(steps) * if only.is_some() { SLICE_STEP } else { STEP });
            for (_, slice) in
                slices.iter_mut().enumerate().filter(|(i, _)| only.is_none_or(|only| only == *i))
            {
                slice.volatilities.iter_mut().for_each(|quote| *quote = (*quote + shift).max(LEAST_QUOTE));
            }
            let base = base.as_deref().map(|base| (self.slices(), base));
            Arc::new(Fit::new(&slices, &self.forwards(), &|_, _| 1.0, base))
        });
        Arc::clone(fit)
    }

    /// Refuses gross arbitrage, and gives the warnings for a contract of this maturity.
    fn review(&self, field: &str, maturity: f64, faults: &mut Faults) -> Vec<String> {
        let (slices, forwards) = (self.slices(), self.forwards());
        if let Some(i) = slices.iter().position(|slice| forwards.forward(slice.time) <= 0.0) {
            faults.invalid(
                format_args!("{field}[{i}]"),
                "has no forward: the dividends until then exceed the spot",
            );
            return vec![];
        }
        let (fit, mut largest) = (self.fit(None, 0), (NOTABLE_MISS, None));
        for (i, (slice, piece)) in slices.iter().zip(&fit.pieces).enumerate() {
            let gross = GROSS_MISS.max(GROSS_SHARE * slice.volatility_at(forwards.forward(slice.time)));
            let is_used = i == 0 || slices[i - 1].time - self.age < maturity - SAME_TIME;
            for (k, quote) in piece.quotes.iter().enumerate() {
                if quote.miss_at_the_money.abs() > gross {
                    let kind = match quote.is_under_earlier && i > 0 {
                        true => format!("a calendar arbitrage against the slice before, [{}]", i - 1),
                        false => "a butterfly or spread arbitrage against the strikes around it".into(),
                    };
                    let (quoted, strike, miss) = (slice.volatilities[k], slice.strikes[k], quote.miss);
                    faults.invalid(
                        format_args!("{field}[{i}].volatilities[{k}]"),
                        format_args!(
                            "is {quoted} at the strike {strike}, {kind}: the nearest surface without one misses it by about {miss:+.3}"
                        ),
                    );
                } else if is_used && quote.miss.abs() > largest.0 {
                    largest = (quote.miss.abs(), Some((i, slice.strikes[k])));
                }
            }
        }
        let missed = largest.1.map(|(i, strike)| {
            format!(
                "{field} was fitted smoothly and free of arbitrage; the largest miss is {:.2} volatility points, at the strike {strike} of slice [{i}]",
                100.0 * largest.0
            )
        });
        let is_short = slices[slices.len() - 1].time - self.age < maturity - SAME_TIME;
        let short = is_short
            .then(|| format!("{field} ends before the maturity, so its last local volatility goes on"));
        missed.into_iter().chain(short).collect()
    }
}

/// Fits the implied surfaces of a checked market. Gives what a reply should say of them.
pub fn check_surfaces(market: &Market, maturity: f64) -> Result<Vec<String>, Refusal> {
    let (mut faults, mut warnings) = (Faults::default(), vec![]);
    for (i, asset) in market.assets.iter().enumerate() {
        if let Volatility::Implied(surface) = &asset.volatility {
            surface.quotes.market.check_alone()?;
            let field = format!("market.assets[{i}].{}", asset.volatility.field());
            warnings.extend(surface.review(&field, maturity, &mut faults));
        }
    }
    faults.finish().map(|()| warnings)
}

/// The pieces with these volatilities as one table, `age` years on. Each piece has a row at its end, and another just
/// after its start.
pub fn tabulate(slices: &[Slice], pieces: &[Piece], volatilities: &[Vec<f64>], age: f64) -> Surface {
    let mut spots: Vec<f64> = pieces.iter().flat_map(|piece| &piece.spots).copied().collect();
    spots.sort_by(f64::total_cmp);
    spots.dedup();
    let (mut times, mut values) = (vec![], vec![]);
    for (i, (piece, own)) in pieces.iter().zip(volatilities).enumerate() {
        let at = |spot: &f64| crate::math::interpolate(&piece.spots, *spot, |k| own[k].max(LEAST_QUOTE));
        let (row, end): (Vec<f64>, _) = (spots.iter().map(at).collect(), slices[i].time);
        let start =
            i.checked_sub(1).map(|before| slices[before].time).map(|start| start + 1e-5 * (end - start));
        for time in start.into_iter().chain([end]) {
            times.push(time - age);
            values.push(row.clone());
        }
    }
    Surface { times, spots, values }
}
