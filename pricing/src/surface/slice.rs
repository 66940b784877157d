//! Least squares for the local volatility between two slices.
//!
//! The unknowns are its logarithms at some spots. Their roughness is a penalty, whose weight is the variance of the
//! misses. So smooth quotes come back all but exactly, and noisy ones give a smooth local volatility.

use super::dupire::March;
use super::{Carry, Piece, Repriced, Slice};
use crate::math::LeastSquares;
use crate::math::normal::{cdf, density, exchange_value};

/// The local volatility stays within these.
const LEAST_VOLATILITY: f64 = 1e-3;
const MOST_VOLATILITY: f64 = 10.0;
/// The ladder of spots is `ln(S / S₀) = scale · sinh ξ`, for these steps of `ξ`.
const LADDER: f64 = 0.1;
/// A piece's spots are at least this many standard deviations apart, and at most this many.
const LEAST_GAP: f64 = 0.2;
const MOST_SPOTS: f64 = 36.0;
/// A quote that is further than this many of its standard deviations from the forward fades from the fit.
const FAR: f64 = 4.0;
/// The least scatter of quotes, as a share of the volatility.
const LEAST_NOISE: f64 = 3e-4;
/// Weights of the squared bend, slope and level of the log volatility, over standard deviations of the spot.
const PENALTIES: [f64; 3] = [1.0, 0.2, 0.05];
/// A step that moves no quote by more than this share of the volatility is the last.
const SETTLED: f64 = 2e-5;

/// A quote, with prices as shares of the gross forward.
struct Target {
    /// The price of the option that is out of the money is `Σ weight · C[node] − intrinsic`.
    nodes: Vec<(usize, f64)>,
    intrinsic: f64,
    price: f64,
    vega: f64,
    /// Prices under this are compared by their difference, and others by their ratio.
    negligible: f64,
    weight: f64,
    /// Standard deviations from the forward.
    distance: f64,
}

impl Target {
    fn price_in(&self, calls: &[f64]) -> f64 {
        self.nodes.iter().map(|&(node, weight)| weight * calls[node]).sum::<f64>() - self.intrinsic
    }

    /// The miss of volatility that a model's price means, and its derivative by that price.
    fn miss(&self, price: f64) -> (f64, f64) {
        let scale = self.price.hypot(self.negligible) / self.vega;
        let log = |price: f64| (price / self.negligible).asinh();
        (scale * (log(price) - log(self.price)), scale / price.hypot(self.negligible))
    }
}

pub struct SliceProblem<'a> {
    slice: &'a Slice,
    march: &'a March<'a>,
    /// At the slice before.
    calls: &'a [f64],
    targets: Vec<Target>,
    spot: f64,
    forward: f64,
    gross: f64,
    /// At the money.
    volatility: f64,
    vega: f64,
}

impl<'a> SliceProblem<'a> {
    pub fn new(
        slice: &'a Slice,
        carry: &dyn Carry,
        march: &'a March,
        calls: &'a [f64],
        weight: impl Fn(usize) -> f64,
    ) -> Self {
        let ((gross, paid), root) = (carry.gross_forward(slice.time), slice.time.sqrt());
        let (forward, volatility) = (1.0 - paid, slice.volatility_at(carry.forward(slice.time)));
        let target = |(index, (strike, quoted)): (usize, (&f64, &f64))| {
            let (strike, deviation) = (strike / gross, quoted * root);
            let distance = (strike / forward).ln() / deviation;
            let mut nodes = march.grid.cubic(strike + paid).to_vec();
            let mut intrinsic = (forward - strike).max(0.0);
            // Where a dividend may take the whole price, the mean is above the forward. Parity leaves that out of a put.
            if paid > 1e-4 {
                let share = cdf(-2.0 * distance);
                nodes.extend(march.grid.cubic(paid).map(|(node, weight)| (node, -share * weight)));
                intrinsic -= share * forward;
            }
            let vega = |distance: f64| forward * root * density(distance);
            Target {
                nodes,
                intrinsic,
                price: exchange_value(forward.min(strike), forward.max(strike), deviation),
                vega: vega(distance - deviation / 2.0).hypot(vega(FAR)),
                negligible: vega(FAR) * quoted / (FAR * FAR),
                weight: weight(index),
                distance,
            }
        };
        Self {
            slice,
            march,
            calls,
            targets: slice.strikes.iter().zip(&slice.volatilities).enumerate().map(target).collect(),
            spot: carry.forward(0.0),
            forward: gross * forward,
            gross,
            volatility,
            vega: forward * root * density(0.0),
        }
    }

    /// By Gauss and Newton. With the calls at the slice.
    pub fn solve(&self, base: Option<&Piece>) -> (Piece, Vec<f64>) {
        let spots = base.map_or_else(|| self.spots(), |base| base.spots.clone());
        let mut logs = match base {
            Some(base) => base.volatilities.iter().map(|volatility| volatility.ln()).collect(),
            None => spots.iter().map(|&spot| self.slice.volatility_at(spot).ln()).collect::<Vec<_>>(),
        };
        let volatilities = |logs: &[f64]| logs.iter().map(|log| log.exp()).collect::<Vec<_>>();
        let run = |logs: &[f64], derive| self.march.run(self.calls, &spots, &volatilities(logs), derive);
        let (mut calls, mut noise) = (vec![], 0.0);
        for _ in 0..40 {
            let slopes;
            (calls, slopes) = run(&logs, true);
            let scatter = self.squared_misses(&calls) / self.targets.len() as f64;
            noise = base.map_or(scatter.sqrt().hypot(LEAST_NOISE), |base| base.noise);
            let rows = self.rows(&calls, &slopes);
            let mut squares = self.penalty(&spots, &logs);
            let cost = squares.sum() + self.squared_misses(&calls) / (noise * noise);
            for (row, miss) in &rows {
                squares.add(0, row, -miss, noise.powi(-2));
            }
            let Some(step) = squares.solve() else { break };
            let moved =
                |(row, _): &(Vec<f64>, f64)| row.iter().zip(&step).map(|(a, b)| a * b).sum::<f64>().abs();
            let tolerance = SETTLED + if base.is_some() { 0.0 } else { 0.02 * noise };
            let longest = 1.0 / step.iter().fold(1.0, |most: f64, step| most.max(step.abs()));
            let improved = (0..6).map(|halvings| longest / f64::from(1 << halvings)).find_map(|length| {
                let stepped = |(log, step): (&f64, &f64)| {
                    (log + length * step).clamp(LEAST_VOLATILITY.ln(), MOST_VOLATILITY.ln())
                };
                let trial: Vec<f64> = logs.iter().zip(&step).map(stepped).collect();
                let (calls, _) = run(&trial, false);
                let its_cost =
                    self.penalty(&spots, &trial).sum() + self.squared_misses(&calls) / (noise * noise);
                (its_cost < cost).then_some((trial, calls))
            });
            let Some(improved) = improved else { break };
            (logs, calls) = improved;
            if rows.iter().all(|row| moved(row) < tolerance) {
                break;
            }
        }
        let repriced = |target: &Target| {
            let price = target.price_in(&calls);
            Repriced {
                price: price * self.gross,
                miss: target.miss(price).0,
                miss_at_the_money: (price - target.price) / self.vega,
                is_under_earlier: target.price < target.price_in(self.calls),
            }
        };
        let quotes = self.targets.iter().map(repriced).collect();
        (Piece { volatilities: volatilities(&logs), spots, quotes, noise }, calls)
    }

    /// The standard deviation of the log price.
    fn deviation(&self) -> f64 {
        self.volatility * self.slice.time.sqrt()
    }

    /// At least two, from the ladder. They reach a little past the forward and the quotes that count.
    fn spots(&self) -> Vec<f64> {
        let counted =
            self.slice.strikes.iter().zip(&self.targets).filter(|(_, t)| t.distance.abs() < FAR + 1.0);
        let logs =
            counted.map(|(strike, _)| strike).chain([&self.forward]).map(|spot| (spot / self.spot).ln());
        let (low, high) = logs.fold((f64::MAX, f64::MIN), |(low, high), log| (low.min(log), high.max(log)));
        let margin = 0.5 * self.deviation().min(1.0) + 0.1 * (high - low);
        let gap = (LEAST_GAP * self.deviation().min(1.0)).max((high - low + 2.0 * margin) / MOST_SPOTS);
        let scale = self.march.grid.scale;
        let rung = |log: f64| (log / scale).asinh() / LADDER;
        let (mut at, mut spots) = (rung(low - margin).floor(), vec![]);
        loop {
            let log = scale * (at * LADDER).sinh();
            spots.push(self.spot * log.exp());
            if log >= high + margin {
                return spots;
            }
            at = rung(log + gap).round().max(at + 1.0);
        }
    }

    /// Of the weighted misses, as shares of the volatility.
    fn squared_misses(&self, calls: &[f64]) -> f64 {
        let miss = |target: &Target| target.weight * target.miss(target.price_in(calls)).0 / self.volatility;
        self.targets.iter().map(|target| miss(target).powi(2)).sum()
    }

    /// Each such miss, after its derivatives by the unknowns.
    fn rows(&self, calls: &[f64], slopes: &[f64]) -> Vec<(Vec<f64>, f64)> {
        let width = slopes.len() / calls.len();
        let row = |target: &Target| {
            let ((miss, by_price), scale) =
                (target.miss(target.price_in(calls)), target.weight / self.volatility);
            let slope =
                |k| target.nodes.iter().map(|(node, weight)| weight * slopes[node * width + k]).sum::<f64>();
            ((0..width).map(|k| scale * by_price * slope(k)).collect(), scale * miss)
        };
        self.targets.iter().map(row).collect()
    }

    /// The roughness, as equations for a step from `logs`.
    fn penalty(&self, spots: &[f64], logs: &[f64]) -> LeastSquares {
        let gaps: Vec<f64> =
            spots.windows(2).map(|s| (s[1] / s[0]).ln() / self.deviation().min(1.0)).collect();
        let mut squares = LeastSquares::new(logs.len());
        let mut add = |first: usize, row: &[f64], wanted: f64, weight: f64| {
            let now: f64 = row.iter().zip(&logs[first..]).map(|(a, b)| a * b).sum();
            squares.add(first, row, wanted - now, weight);
        };
        for (k, pair) in gaps.windows(2).enumerate() {
            let (down, up) = (1.0 / pair[0], 1.0 / pair[1]);
            add(k, &[down, -down - up, up], 0.0, PENALTIES[0] * 2.0 / (pair[0] + pair[1]));
        }
        for (k, gap) in gaps.iter().enumerate() {
            add(k, &[-1.0, 1.0], 0.0, PENALTIES[1] / gap);
            add(k, &[0.5, 0.5], self.volatility.ln(), PENALTIES[2] * gap);
        }
        squares
    }
}
