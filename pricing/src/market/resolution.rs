//! The time steps that a model needs before their bias can be measured.
//!
//! Halving the steps measures their bias only once that is of first order. Until then the halves can share the
//! error of the whole step, and show none.

use super::{AssetDynamics, Dynamics};
use crate::{Heston, Volatility};

/// The share of itself by which the volatility may change over one step's deviation.
const MOST_CHANGE: f64 = 0.2;
/// That must hold within this many deviations of the spot over the whole life, and as far again beyond a strike that
/// lies further out. No path goes beyond `FARTHEST`.
const REACH: f64 = 1.5;
const FARTHEST: f64 = 5.0;
/// Where the price can fall to zero, or the volatility jumps, no step is short enough for that. With this many,
/// halving sees the bias: for a smooth model, and for a surface.
const MOST_STEPS: usize = 200;
const MOST_SURFACE_STEPS: usize = 1_000;
/// A variance of this many times its mean is a burst, and this many of their times become dates.
const BURST: f64 = 3.0;
const MOST_BURST_TIMES: usize = 200;

impl Dynamics {
    /// The fewest even steps whose bias can be measured by halving them. The payoff takes its value from
    /// `ln(strike / spot) = log_moneyness` on.
    pub fn least_time_steps(&self, log_moneyness: f64) -> usize {
        self.assets
            .iter()
            .map(|asset| asset.least_time_steps(self.maturity, log_moneyness))
            .max()
            .unwrap_or(0)
    }

    /// The rising times of local-volatility surfaces in and about a burst, which a step must not swallow whole.
    pub fn burst_times(&self) -> Vec<f64> {
        let mut times = vec![];
        for asset in &self.assets {
            let Volatility::Local(surface) = &asset.volatility else { continue };
            let high = BURST * asset.variance.integral(self.maturity) / self.maturity;
            let bursts = |time: &f64| asset.local_volatility(*time, asset.spot).powi(2) > high;
            times.extend(surface.times.windows(2).filter(|ends| ends.iter().any(bursts)).flatten());
        }
        times.sort_by(f64::total_cmp);
        times.dedup();
        times.truncate(MOST_BURST_TIMES);
        times
    }

    /// The rising times at which one of several assets' volatility curves breaks. A step gives two assets the covariance
    /// `ρ√(∫σ₁²∫σ₂²)`, which is `ρ∫σ₁σ₂` only between such times. Of very many, an even choice leaves next to no error.
    pub fn covariance_breaks(&self) -> Vec<f64> {
        const MOST: usize = 256;
        let curves =
            self.assets.iter().filter(|asset| self.assets.len() > 1 && asset.volatility.is_lognormal());
        let mut times: Vec<f64> = curves.flat_map(|asset| asset.variance.breaks()).collect();
        times.sort_by(f64::total_cmp);
        times.dedup();
        times.iter().copied().step_by(times.len().div_ceil(MOST).max(1)).collect()
    }
}

impl AssetDynamics {
    /// A step of length `h` changes `σ` by the share `|∂σ/∂ln S| √h`.
    pub fn least_time_steps(&self, maturity: f64, log_moneyness: f64) -> usize {
        let even = (0..=8).map(|eighths| maturity * f64::from(eighths) / 8.0);
        let (times, most): (Vec<f64>, _) = match &self.volatility {
            volatility if volatility.is_lognormal() => return 0,
            Volatility::Heston(heston) => return self.least_heston_steps(*heston, maturity),
            Volatility::Local(surface) => {
                let listed = surface.times.iter().step_by(surface.times.len().div_ceil(32));
                (even.chain(listed.copied().filter(|time| *time < maturity)).collect(), MOST_SURFACE_STEPS)
            }
            Volatility::Cev { .. } => (vec![0.0], MOST_STEPS),
            _ => (even.collect(), MOST_STEPS),
        };
        let slopes = times.iter().flat_map(|&time| {
            [-1.0, 1.0].map(|way| self.steepest_skew(time, way * maturity.sqrt(), way * log_moneyness))
        });
        let steps = maturity * (slopes.fold(0.0, f64::max) / MOST_CHANGE).powi(2);
        (steps.ceil() as usize).min(most)
    }

    /// The part of the variance's noise that moves with the price acts as a skew of `ρξ/2σ`.
    fn least_heston_steps(&self, heston: Heston, maturity: f64) -> usize {
        let slope =
            heston.correlation * heston.vol_of_vol / 2.0 / (self.deviation(maturity) / maturity.sqrt());
        ((maturity * (slope / MOST_CHANGE).powi(2)).ceil() as usize).min(MOST_STEPS)
    }

    /// The largest `|∂σ/∂ln S|` on the way from the spot, as `W` goes up or down in multiples of `deviation`. The strike
    /// lies `distance` along that way in `ln S`.
    fn steepest_skew(&self, time: f64, deviation: f64, distance: f64) -> f64 {
        const STRIDE: f64 = 1.0 / 32.0;
        let (mut volatility, mut steepest) = (self.local_volatility(time, self.spot), 0.0f64);
        let (mut log_move, mut walked, mut reach) = (0.0f64, 0.0, REACH);
        while walked < reach {
            let stride = (volatility.max(0.01) * deviation * STRIDE).clamp(-1.0, 1.0);
            (log_move, walked) = (log_move + stride, walked + STRIDE);
            let next = self.local_volatility(time, self.spot * log_move.exp());
            (steepest, volatility) = (steepest.max(((next - volatility) / stride).abs()), next);
            if log_move.abs() < distance {
                reach = (walked + REACH).min(FARTHEST);
            }
        }
        steepest
    }
}
