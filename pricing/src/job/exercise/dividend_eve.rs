//! The last chance to exercise before a dividend.
//!
//! In continuous time a holder can always wait one more instant before the drop, and so is never told to exercise. A
//! real holder decides at the close of the day before. Holding then means holding through the drop.

use crate::contract::Trade;
use crate::math::{Purpose, Streams, normal};
use crate::simd::Column;
use crate::{Exercise, SAME_TIME, State};

/// A state this many years or less before a dividend is the last chance.
const DAY: f64 = 1.0 / 365.0;
/// The equally likely moves until the drop, in antithetic pairs.
const MOVES: usize = 32;

/// Where a state is such a last chance: what may follow it just after the drop, with the discount from then.
pub fn after_the_drop(trade: &Trade, state: &State) -> Option<(Vec<State>, f64)> {
    let market = &trade.market;
    let time = *market
        .dividend_times
        .get(market.dividend_times.partition_point(|time| *time <= state.time + SAME_TIME))?;
    if time - state.time > DAY + SAME_TIME
        || !matches!(trade.contract.exercise(), Exercise::American { from } if *from <= state.time)
    {
        return None;
    }
    let mut draws =
        vec![
            Column::from_fn(|i| normal::quantile(((i % MOVES) as f64 + 0.5) / MOVES as f64) as f32);
            market.assets.len()
        ];
    if draws.len() > 1 {
        market.correlations.draw(
            &mut Streams::new(0, Purpose::Pilot).normals(0),
            &vec![1.0; draws.len()],
            &mut draws,
        );
    }
    let mut later = vec![State { time, ..state.clone() }; MOVES];
    for (index, (asset, draws)) in market.assets.iter().zip(&draws).enumerate() {
        let volatility =
            state.variance.map_or(asset.local_volatility(state.time, state.spots[index]), f64::sqrt);
        let half = &draws[..MOVES / 2];
        let per_draw = volatility
            * ((time - state.time) * half.len() as f64 / f64::from(half.iter().map(|z| z * z).sum::<f32>()))
                .sqrt();
        let growths: Vec<f64> =
            half.iter().flat_map(|&z| [z, -z]).map(|z| (per_draw * f64::from(z)).exp()).collect();
        let carry = market.rate.between(state.time, time) - asset.dividend_yield.between(state.time, time);
        let forward = state.spots[index] * carry.exp() * MOVES as f64 / growths.iter().sum::<f64>();
        let paid = asset.dividends.iter().find(|dividend| dividend.time == time);
        let (kept, cash) = paid.map_or((1.0, 0.0), |paid| (1.0 - paid.fraction, paid.amount));
        for (later, growth) in later.iter_mut().zip(growths) {
            later.spots[index] = (kept * forward * growth - cash).max(1e-15 * forward);
        }
    }
    Some((later, (-market.rate.between(state.time, time)).exp()))
}
