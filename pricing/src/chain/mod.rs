//! Implied volatilities of many quotes on one asset, and the yield curve and the surface that the quotes imply.

mod fit;
mod inverse;
mod yields;

use std::time::Duration;

use inverse::Inverter;
use rayon::prelude::*;

use crate::watch::Clock;
use crate::{
    ChainRequest, ChainValuation, Exercise, ImpliedQuote, Market, Quote, QuoteStatus, Refusal, Right,
    SAME_TIME, Stopped, Volatility, Watch,
};

/// Neighbouring strikes that one thread takes in turn, each starting from the answer before.
const RUN: usize = 64;
/// The first of them starts here.
const USUAL_VOLATILITY: f64 = 0.3;

/// A request for implied volatilities that has passed every check. Its work runs on the current rayon pool.
pub struct Chain(ChainRequest);

impl Chain {
    /// A faulty quote fails alone, as [`QuoteStatus::Invalid`].
    pub fn new(mut request: ChainRequest) -> Result<Self, Refusal> {
        request.market.assets.iter_mut().for_each(|asset| asset.volatility = Volatility::Flat(0.0));
        request.check().map(|()| Self(request))
    }

    pub fn request(&self) -> &ChainRequest {
        &self.0
    }

    /// Nominal time of [`solve`](Self::solve).
    pub fn time(&self, threads: usize) -> Duration {
        let Self(request) = self;
        let (asset, fits) = (&request.market.assets[0], request.fit_yield || request.fit_surface);
        let events = asset.dividends.iter().filter(|dividend| dividend.counts(request.maturity())).count()
            + asset.yield_curve.len()
            + if request.fit_yield { 10 } else { 0 };
        let microseconds = if events == 0 { 80 } else { 150 + 10 * events };
        let of_quotes =
            request.quotes.len() * microseconds / threads.min(request.quotes.len().div_ceil(RUN)).max(1);
        Duration::from_micros((of_quotes + if fits { 300_000 } else { 0 }) as u64)
    }

    /// Refuses where the quotes do not determine what is to be fitted.
    pub fn solve(
        &self,
        time_limit: Duration,
        watch: &Watch,
    ) -> Result<Result<ChainValuation, Refusal>, Stopped> {
        let (Self(request), clock) = (self, Clock::new(watch, time_limit));
        let quotes = &request.quotes;
        let mut order: Vec<usize> = (0..quotes.len()).filter(|&index| quotes[index].is_live()).collect();
        order.sort_by(|&a, &b| {
            let (a, b) = (&quotes[a], &quotes[b]);
            a.maturity.total_cmp(&b.maturity).then(a.strike.total_cmp(&b.strike))
        });
        let expiries: Vec<&[usize]> =
            order.chunk_by(|&a, &b| quotes[a].maturity == quotes[b].maturity).collect();

        let (mut market, mut valuation) = (request.market.clone(), ChainValuation::default());
        if request.fit_yield || request.fit_surface {
            valuation = match fit::fit(request, &expiries, &mut market, clock)? {
                Ok(fitted) => fitted,
                Err(refusal) => return Ok(Err(refusal)),
            };
        }
        valuation.warnings.extend(market.extrapolations(request.maturity()));
        valuation.quotes = quotes.iter().map(|quote| self.without_volatility(quote)).collect();

        let runs: Vec<&[usize]> = expiries.iter().flat_map(|expiry| expiry.chunks(2 * RUN)).collect();
        let found =
            runs.par_iter().map(|run| self.invert(&market, run, clock)).collect::<Result<Vec<_>, _>>()?;
        for (&index, implied) in order.iter().zip(found.into_iter().flatten()) {
            valuation.quotes[index] = implied;
        }
        if request.american {
            let decide = |expiry: &&[usize]| self.decide(&market, expiry, &valuation.quotes, clock);
            let decided = expiries.par_iter().map(decide).collect::<Result<Vec<_>, _>>()?;
            for (&index, exercise) in order.iter().zip(decided.into_iter().flatten()) {
                valuation.quotes[index].exercise = exercise;
            }
        }
        Ok(Ok(valuation))
    }

    /// All that is known of a quote that is not live.
    fn without_volatility(&self, quote: &Quote) -> ImpliedQuote {
        match quote.check() {
            Err(_) => ImpliedQuote::new(QuoteStatus::Invalid),
            Ok(()) => ImpliedQuote {
                exercise: quote.maturity >= 0.0 && self.intrinsic(quote) > 0.0,
                ..ImpliedQuote::new(QuoteStatus::Expired)
            },
        }
    }

    fn intrinsic(&self, quote: &Quote) -> f64 {
        quote.right.sign() * (self.0.market.assets[0].spot - quote.strike)
    }

    /// Quotes of one expiry at rising strikes.
    fn invert(&self, market: &Market, run: &[usize], clock: Clock) -> Result<Vec<ImpliedQuote>, Stopped> {
        let exercise = if self.0.american { Exercise::ANY_TIME } else { Exercise::European };
        // The last answer for a call, and for a put.
        let mut starts = [None; 2];
        let implied = |&index: &usize| {
            let quote = &self.0.quotes[index];
            let side = usize::from(quote.right == Right::Put);
            let start = starts[side].or(starts[1 - side]).unwrap_or(USUAL_VOLATILITY);
            let implied = Inverter::new(market, quote, exercise.clone(), clock).implied(quote, start)?;
            starts[side] = implied.volatility.or(starts[side]);
            Ok(implied)
        };
        run.iter().map(implied).collect()
    }

    /// Whether to exercise each American of one expiry today.
    ///
    /// The price of an option that should be exercised says nothing of the volatility. So holding is valued at that of
    /// the nearest strike's option that is out of the money, or failing that, of any option.
    fn decide(
        &self,
        market: &Market,
        expiry: &[usize],
        implied: &[ImpliedQuote],
        clock: Clock,
    ) -> Result<Vec<bool>, Stopped> {
        let quotes = &self.0.quotes;
        let known = |only_outside: bool| -> Vec<(f64, f64)> {
            let indices =
                expiry.iter().filter(|&&index| !only_outside || self.intrinsic(&quotes[index]) <= 0.0);
            indices.filter_map(|&index| Some((quotes[index].strike, implied[index].volatility?))).collect()
        };
        let (strikes, volatilities): (Vec<f64>, Vec<f64>) = Some(known(true))
            .filter(|known| !known.is_empty())
            .unwrap_or_else(|| known(false))
            .into_iter()
            .unzip();
        let horizon = self.0.next_decision.min(quotes[expiry[0]].maturity) + SAME_TIME;
        let imminent = market.assets[0].dividends.iter().filter(|dividend| dividend.counts(horizon));
        let drop = imminent.map(|dividend| dividend.time).fold(0.0, f64::max);
        let decide = |&index: &usize| {
            let (quote, intrinsic) = (&quotes[index], self.intrinsic(&quotes[index]));
            let from = if quote.right == Right::Call { drop.min(quote.maturity) } else { 0.0 };
            // Selling beats exercising, unless the buyer too must exercise before a drop.
            if intrinsic <= 0.0 || from == 0.0 && quote.bid > intrinsic * (1.0 + 1e-9) {
                return Ok(false);
            }
            let volatility = match strikes.is_empty() {
                true => 0.0,
                false => crate::math::interpolate(&strikes, quote.strike, |k| volatilities[k]),
            };
            Inverter::new(market, quote, Exercise::American { from }, clock)
                .is_worth_at_most(intrinsic, volatility)
        };
        expiry.iter().map(decide).collect()
    }
}
