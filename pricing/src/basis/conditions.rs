//! What a basis needs to know of each date besides the states.

use crate::contract::Trade;
use crate::market::Correlations;
use crate::model::{Payment, Process};
use crate::simd::Level;
use crate::timeline::Timeline;

/// The conditions of one date. Lists are by asset, and money is discounted.
pub struct Conditions<'a> {
    /// The instruction set to use.
    pub level: Level,
    pub date: usize,
    pub correlations: &'a Correlations,
    /// The log price is the state plus this.
    pub means: &'a [f32],
    /// Of the coming step; typical ones, where they depend on the state.
    pub deviations: &'a [f32],
    /// The forward for the next exercise date is the price times its growth, less its cash dividends until then.
    /// These count only where they hurt the holder.
    pub growths: &'a [f32],
    pub dividends: &'a [f32],
    /// The log of that growth over the coming step.
    pub drifts: &'a [f32],
    pub strike: f32,
    pub log_strike: f32,
    /// At the next exercise date.
    pub next_strike: f32,
    /// The remaining life, in lengths of the coming step; and the remaining variance, in variances of that step.
    pub horizon: f32,
    pub steps_left: f32,
    /// The remaining life, in waits for the next exercise date.
    pub waits_left: f32,
    /// The root mean square of the assets' deviations over the coming step.
    pub typical_deviation: f32,
    /// One over an average step's deviation, which brings shocks to order one. A drop has none, and takes zero.
    pub shock_unit: f32,
}

/// The conditions of every date before the maturity.
pub struct ConditionTable {
    /// By date and asset.
    growths: Vec<f32>,
    dividends: Vec<f32>,
    drifts: Vec<f32>,
    /// By date, the numbers of [`Conditions`] in their order.
    numbers: Vec<[f32; 7]>,
    pub shock_unit: f32,
}

impl ConditionTable {
    pub fn new(trade: &Trade, timeline: &Timeline, process: &Process) -> Self {
        let (market, payoff) = (&trade.market, trade.contract.payoff());
        let (assets, steps) = (market.assets.len(), timeline.steps());
        let yearly = market.typical_deviation(0.0).powi(2) / market.maturity;
        let shock_unit = 1.0 / (yearly * market.maturity / steps as f64).sqrt().max(1e-12);
        let [mut growths, mut dividends, mut drifts] = [(); 3].map(|()| vec![0.0; steps * assets]);
        let (mut numbers, mut next_exercise) = (vec![[0.0; 7]; steps], steps);
        // By asset: what proportional dividends leave of it until the next exercise date.
        let mut left = vec![1.0; assets];
        for date in (0..steps).rev() {
            if timeline.exercisable[date + 1] {
                next_exercise = date + 1;
                left.fill(1.0);
            }
            let ((start, end), next_time, row) =
                (timeline.span(date), timeline.times[next_exercise], date * assets);
            for (index, asset) in market.assets.iter().enumerate() {
                growths[row + index] =
                    (-asset.dividend_yield.between(start, next_time)).exp() as f32 * left[index];
                drifts[row + index] = -asset.dividend_yield.between(start, end) as f32;
                dividends[row + index] =
                    if next_exercise > date + 1 { dividends[row + assets + index] } else { 0.0 };
            }
            for &Payment { asset, kept, amount } in process.dividends(date) {
                dividends[row + asset] +=
                    if payoff.side(asset) > 0.0 { amount * growths[row + asset] } else { 0.0 };
                (growths[row + asset], left[asset]) = (growths[row + asset] * kept, left[asset] * kept);
            }
            let life = timeline.remaining(date).max(end - start);
            // A quiet stretch of a volatility curve keeps a little variance, by which to measure distances.
            let to_come = market.typical_deviation(start).powi(2).max(1e-3 * yearly * life);
            let squares = process.deviations(date).iter().map(|&deviation| f64::from(deviation).powi(2));
            let coming =
                (squares.sum::<f64>() / assets as f64).max(1e-2 * to_come * (end - start) / life).max(1e-24);
            let strike = payoff.strike * market.discount(start);
            numbers[date] = [
                strike,
                strike.max(1e-30).ln(),
                payoff.strike * market.discount(next_time),
                (life / (end - start)).min(1e12),
                (to_come / coming).clamp(1.0, 1e12),
                (life / (next_time - start).max(end - start)).min(1e12),
                coming.sqrt(),
            ]
            .map(|number| number as f32);
        }
        Self { growths, dividends, drifts, numbers, shock_unit: shock_unit as f32 }
    }

    /// Takes the units and the forwards of a trade that differs only a little, since that trade's rule knows nothing
    /// of the states that they proved to be held.
    pub fn borrow_units(&mut self, other: &Self) {
        (self.growths, self.shock_unit) = (other.growths.clone(), other.shock_unit);
        for (own, other) in self.numbers.iter_mut().zip(&other.numbers) {
            own[2] = own[0] * other[2] / other[0].max(f32::MIN_POSITIVE);
        }
    }

    pub fn at<'a>(&'a self, date: usize, process: &'a Process) -> Conditions<'a> {
        let [strike, log_strike, next_strike, horizon, steps_left, waits_left, typical_deviation] =
            self.numbers[date];
        let row = |table: &'a [f32]| &table[date * process.assets()..][..process.assets()];
        Conditions {
            level: Level::new(),
            date,
            correlations: &process.correlations,
            means: process.means(date),
            deviations: process.deviations(date),
            growths: row(&self.growths),
            dividends: row(&self.dividends),
            drifts: row(&self.drifts),
            strike,
            log_strike,
            next_strike,
            horizon,
            steps_left,
            typical_deviation,
            waits_left,
            shock_unit: if process.is_drop(date) { 0.0 } else { self.shock_unit },
        }
    }
}
