//! The yield curve and the surface under which a chain's quotes come back.
//!
//! Put–call parity and Dupire's equation hold for Europeans, so each American quote is first lowered by its premium for
//! early exercise. That premium comes from the yield curve and the local volatility of the round before.

use std::sync::Arc;

use rayon::prelude::*;

use super::yields::{self, Measured};
use crate::contract::Trade;
use crate::input::LEAST_QUOTE;
use crate::market::{Forwards, tabulate};
use crate::math::interpolate;
use crate::math::inversion::black_volatility;
use crate::math::normal::density;
use crate::solvers::Grids;
use crate::surface::{Carry, Fit, Piece, Slice};
use crate::watch::Clock;
use crate::{
    ChainRequest, ChainValuation, Contract, Exercise, MAX_POINTS, MAX_SLICES, MAX_VOLATILITY, Market, Quote,
    Refusal, RefusalKind, Right, Stopped, Underlying, Volatility,
};

const ROUNDS: usize = 4;
/// The share of a premium that is in doubt, since it depends on the model. Until one is known, that of the price.
const MODEL_DOUBT: f64 = 0.1;
/// As shares of the spot: the doubt of a price that has no spread, and that of the forward in an option in the money.
const TICK: f64 = 3e-5;
const FORWARD_DOUBT: f64 = 5e-4;
/// No quote is taken to give its volatility more closely than this.
const VOLATILITY_DOUBT: f64 = 1e-3;
/// Standard deviations from the forward within which strikes are fitted.
const REACH: f64 = 4.5;
/// Strikes of an expiry at which premiums are computed. The others are interpolated.
const PREMIUM_STRIKES: usize = 10;
/// Standard deviations between the strikes of the surface that is handed back.
const STRIKE_GAP: f64 = 0.15;

/// The quotes of one expiry, by rising strike.
struct Expiry {
    time: f64,
    quotes: Vec<Quote>,
    /// Rising strikes, and the log of the premium of a call and of a put at each.
    premiums: Option<(Vec<f64>, Vec<[f64; 2]>)>,
    /// Rising strikes, and how far each is trusted after its miss in the round before.
    trust: (Vec<f64>, Vec<f64>),
}

/// The volatilities of one expiry, each with its doubt.
struct Smile {
    expiry: usize,
    slice: Slice,
    doubts: Vec<f64>,
}

/// Gives `market` its fitted yield curve, if one is asked for. `expiries` hold the indices of the live quotes.
pub fn fit(
    request: &ChainRequest,
    expiries: &[&[usize]],
    market: &mut Market,
    clock: Clock,
) -> Result<Result<ChainValuation, Refusal>, Stopped> {
    let refuse = |kind, message: &str| Ok(Err(Refusal::new(kind, "fit", message.into())));
    if expiries.len() > MAX_SLICES {
        let message = format!("takes at most {MAX_SLICES} expiries, but the quotes have {}", expiries.len());
        return refuse(RefusalKind::PastLimit, &message);
    }
    let expiry = |indices: &&[usize]| {
        let quotes: Vec<Quote> = indices.iter().map(|&index| request.quotes[index]).collect();
        Expiry { time: quotes[0].maturity, quotes, premiums: None, trust: (vec![0.0], vec![1.0]) }
    };
    let mut expiries: Vec<Expiry> =
        expiries.iter().map(expiry).filter(|expiry| expiry.time >= 1e-6).collect();
    let times: Vec<f64> = expiries.iter().map(|expiry| expiry.time).collect();
    if times.is_empty() {
        return refuse(RefusalKind::Invalid, "needs quotes that are valid and have not expired");
    }
    let forwards = |market: &Market| Forwards::new(&market.assets[0], &market.rate, &times);
    let mut valuation = ChainValuation::default();
    for round in 1..=ROUNDS {
        clock.check()?;
        // The dividends grow at the yield too, so it takes a few steps to reach the forwards.
        for _ in 0..if request.fit_yield { 3 } else { 0 } {
            let now = forwards(market);
            let measure =
                |expiry: &Expiry| Some((expiry.time, expiry.yield_integral(&now, request.american)?));
            let measured: Vec<_> = expiries.iter().filter_map(measure).collect();
            if measured.is_empty() {
                return refuse(
                    RefusalKind::Invalid,
                    "cannot find a yield_curve: no strike has a price for both a call and a put",
                );
            }
            valuation.yield_curve = yields::curve(&measured);
            if let [only] = valuation.yield_curve[..] {
                let own = forwards(&request.market).asset.dividend_yield.at(only.time);
                valuation.yield_curve.push(yields::beyond(only, own));
            }
            (market.assets[0].dividend_yield, market.assets[0].yield_curve) =
                (0.0, valuation.yield_curve.clone());
        }
        let forwards = forwards(market);
        let smile = |(index, expiry): (usize, &Expiry)| expiry.smile(index, &forwards, request.american);
        let smiles: Vec<Smile> = expiries.iter().enumerate().filter_map(smile).collect();
        if smiles.is_empty() {
            return refuse(
                RefusalKind::Invalid,
                "needs quotes whose time value is larger than half their spread",
            );
        }
        let slices: Vec<Slice> = smiles.iter().map(|smile| smile.slice.clone()).collect();
        let weights: Vec<Vec<f64>> =
            smiles.iter().map(|smile| expiries[smile.expiry].weights(smile)).collect();
        let Fit { pieces } = Fit::new(&slices, &forwards, &|slice, strike| weights[slice][strike], None);
        if round == ROUNDS {
            valuation.warnings.extend(misses(&smiles, &pieces));
            if request.fit_surface {
                let smooth = |(slice, piece)| smoothed(slice, piece, &forwards);
                valuation.volatility_surface = slices.iter().zip(&pieces).filter_map(smooth).collect();
            }
            break;
        }
        for (smile, piece) in smiles.iter().zip(&pieces) {
            let scores: Vec<f64> =
                piece.quotes.iter().zip(&smile.doubts).map(|(quote, doubt)| quote.miss / doubt).collect();
            expiries[smile.expiry].trust = (smile.slice.strikes.clone(), yields::trust(&scores).collect());
        }
        if request.american {
            let (mut model, rows): (_, Vec<_>) =
                (market.clone(), pieces.iter().map(|p| p.volatilities.clone()).collect());
            model.assets[0].volatility = Volatility::Local(Arc::new(tabulate(&slices, &pieces, &rows, 0.0)));
            let of_slice = |(slice, piece)| premiums(&model, &forwards, slice, piece, clock);
            let found = slices.par_iter().zip(&pieces).map(of_slice).collect::<Result<Vec<_>, _>>()?;
            smiles.iter().zip(found).for_each(|(smile, found)| expiries[smile.expiry].premiums = Some(found));
        }
    }
    Ok(Ok(valuation))
}

impl Expiry {
    /// What the quote would be for a European, undiscounted.
    fn european(&self, quote: &Quote, forwards: &Forwards, american: bool) -> Measured {
        let (premium, in_doubt) = match &self.premiums {
            Some((strikes, logs)) => {
                let premium =
                    interpolate(strikes, quote.strike, |k| logs[k][usize::from(quote.right == Right::Put)])
                        .exp();
                let is_covered = (strikes[0]..=strikes[strikes.len() - 1]).contains(&quote.strike);
                (premium, if is_covered { premium } else { quote.mid() })
            }
            None => (0.0, if american { quote.mid() } else { 0.0 }),
        };
        let doubt =
            ((quote.ask - quote.bid) / 2.0).hypot(TICK * forwards.asset.spot).hypot(MODEL_DOUBT * in_doubt);
        let growth = forwards.rate.integral(self.time).exp();
        Measured { value: growth * (quote.mid() - premium), error: growth * doubt }
    }

    /// The quotes of each strike. An ask of zero is no quote.
    fn strikes(&self) -> impl Iterator<Item = (f64, impl Iterator<Item = &Quote> + Clone)> {
        let same = self.quotes.chunk_by(|a, b| a.strike == b.strike);
        same.map(|quotes| (quotes[0].strike, quotes.iter().filter(|quote| quote.ask > 0.0)))
    }

    /// The `∫q` that puts the forward at `strike + call − put`, to first order.
    fn yield_integral(&self, forwards: &Forwards, american: bool) -> Option<Measured> {
        let pairs = self.strikes().filter_map(|(strike, quotes)| {
            let side = |right| quotes.clone().find(|quote| quote.right == right);
            let [call, put] =
                [side(Right::Call)?, side(Right::Put)?].map(|quote| self.european(quote, forwards, american));
            Some(Measured { value: strike + call.value - put.value, error: call.error.hypot(put.error) })
        });
        let (Measured { value, error }, (gross, paid)) =
            (Measured::mean(pairs.collect())?, forwards.gross_forward(self.time));
        let integral = forwards.asset.dividend_yield.integral(self.time) - (value / gross + paid).ln();
        integral.is_finite().then_some(Measured { value: integral, error: error / gross })
    }

    /// Black's volatilities, from the calls and puts of each strike together.
    fn smile(&self, expiry: usize, forwards: &Forwards, american: bool) -> Option<Smile> {
        let (time, forward) =
            (self.time, Some(forwards.forward(self.time)).filter(|forward| *forward > 0.0)?);
        let mut smile =
            Smile { expiry, slice: Slice { time, strikes: vec![], volatilities: vec![] }, doubts: vec![] };
        for (strike, quotes) in self.strikes() {
            let (mut sum, mut weights) = (0.0, 0.0);
            for quote in quotes {
                let Measured { value, error } = self.european(quote, forwards, american);
                let intrinsic = (quote.right.sign() * (forward - strike)).max(0.0);
                let weight =
                    error.hypot(if intrinsic > 0.0 { FORWARD_DOUBT * forward } else { 0.0 }).powi(-2);
                (sum, weights) = (sum + weight * (value - intrinsic), weights + weight);
            }
            let (time_value, doubt) = (sum / weights, weights.powf(-0.5));
            if time_value > doubt
                && let Some(volatility) = black_volatility(forward, strike, time, time_value, MAX_VOLATILITY)
                && let deviation = volatility * time.sqrt()
                && let distance = (strike / forward).ln() / deviation - deviation / 2.0
                && distance.abs() < REACH
                && volatility >= LEAST_QUOTE
            {
                smile.slice.strikes.push(strike);
                smile.slice.volatilities.push(volatility);
                smile
                    .doubts
                    .push((doubt / (forward * time.sqrt() * density(distance))).hypot(VOLATILITY_DOUBT));
            }
        }
        Some(smile).filter(|smile| !smile.doubts.is_empty())
    }

    fn weights(&self, smile: &Smile) -> Vec<f64> {
        let least = smile.doubts.iter().copied().fold(f64::MAX, f64::min);
        let trust = |strike| interpolate(&self.trust.0, strike, |k| self.trust.1[k]);
        smile
            .slice
            .strikes
            .iter()
            .zip(&smile.doubts)
            .map(|(&strike, doubt)| trust(strike) * least / doubt)
            .collect()
    }
}

/// The places of rising strikes whose logs are at least `gap` apart, and of the last.
fn thinned(strikes: &[f64], gap: f64) -> Vec<usize> {
    let mut places: Vec<usize> = (0..strikes.len()).collect();
    places
        .dedup_by(|later, kept| *later + 1 < strikes.len() && (strikes[*later] / strikes[*kept]).ln() < gap);
    places
}

/// See [`Expiry::premiums`]. The Europeans are those of the fit.
fn premiums(
    model: &Market,
    forwards: &Forwards,
    Slice { time, strikes, .. }: &Slice,
    piece: &Piece,
    clock: Clock,
) -> Result<(Vec<f64>, Vec<[f64; 2]>), Stopped> {
    let (forward, discount) = (forwards.forward(*time), (-forwards.rate.integral(*time)).exp());
    let log_premium = |place: usize, right: Right| {
        let contract = Contract::new(right, Underlying::Single, strikes[place], *time, Exercise::ANY_TIME);
        let trade = Trade::new(&contract, model).expect("one asset has no correlation to refuse");
        let option = trade.vanilla().expect("a quote is of a vanilla");
        let (grids, coarsest) = Grids::new(option, clock)?;
        let american = trade.unit * grids.refine(option, coarsest, f64::MAX, clock)?.0.value;
        let european = piece.quotes[place].price + (right.sign() * (forward - strikes[place])).max(0.0);
        Ok((american - discount * european).max(1e-6 * forward).ln())
    };
    // Premiums change fastest near the money, so the strikes are even in the root of their distance from it.
    let spaced: Vec<f64> = strikes
        .iter()
        .map(|strike| (strike / forward).ln())
        .map(|log| (log.signum() * log.abs().powf(0.75)).exp())
        .collect();
    let places = thinned(&spaced, (spaced[spaced.len() - 1] / spaced[0]).ln() / PREMIUM_STRIKES as f64);
    let at = |&place: &usize| {
        Ok((strikes[place], [log_premium(place, Right::Call)?, log_premium(place, Right::Put)?]))
    };
    places.iter().map(at).collect()
}

/// The fit's own volatilities, at enough of the strikes to give it back.
fn smoothed(slice: &Slice, piece: &Piece, forwards: &Forwards) -> Option<Slice> {
    let (time, forward, quoted) = (slice.time, forwards.forward(slice.time), &slice.strikes);
    let least_gap = (quoted[quoted.len() - 1] / quoted[0]).ln() / (MAX_POINTS - 2) as f64;
    let places = thinned(quoted, least_gap.max(STRIKE_GAP * slice.volatility_at(forward) * time.sqrt()));
    let point = |place: usize| {
        let volatility =
            black_volatility(forward, quoted[place], time, piece.quotes[place].price, MAX_VOLATILITY)?;
        (volatility >= LEAST_QUOTE).then_some((quoted[place], (1e6 * volatility).round() / 1e6))
    };
    let (strikes, volatilities) = places.into_iter().filter_map(point).unzip();
    Some(Slice { time, strikes, volatilities }).filter(|slice| !slice.strikes.is_empty())
}

/// Tells of the strikes that the fit misses by more than their doubt.
fn misses(smiles: &[Smile], pieces: &[Piece]) -> Option<String> {
    let all = smiles.iter().zip(pieces).flat_map(|(Smile { slice, doubts, .. }, piece)| {
        (0..doubts.len()).map(move |k| (piece.quotes[k].miss.abs(), doubts[k], slice.strikes[k], slice.time))
    });
    let missed = all.clone().filter(|(miss, doubt, ..)| miss > doubt);
    let (miss, _, strike, time) = missed.clone().max_by(|a, b| a.0.total_cmp(&b.0))?;
    Some(format!(
        "the fit misses {} of {} strikes by more than half their spread; the largest miss is {:.2} volatility points, at the strike {strike} after {time:.4} years",
        missed.count(),
        all.count(),
        100.0 * miss
    ))
}
