//! What an upper bound adds to a path's payoff, to cover the chances to exercise that its dates leave out.
//!
//! [`Growths`](crate::contract::Growths) has the larger payoff that serves every state. With a put on a maximum or a call
//! on a minimum, it allows for every asset overtaking the leader. But an option on a few of the assets pays at least as
//! much, so any few will do that are chosen before the wait. Those near the leader cost far less than all.

use super::Problem;
use crate::contract::Shape;
use crate::market::AssetDynamics;
use crate::model::Transition;
use crate::simd::*;

/// A rival counts if it is within this many deviations of their ratio over the step.
const NEAR: f32 = 2.0;
/// Lognormal growths of mean one, whose ratio has the deviation `v`, have `E(Y₁ − Y₂)⁺ ≤ v/√(2π)`.
const EXCHANGE: f32 = 0.398_943;
/// A change of the log price that puts an asset out of the running.
const LEFT_OUT: f32 = 30.0;

impl Problem {
    /// At this date, for exercise since the date before. `shifts` are none, or the [`near_rivals`](Self::near_rivals) of that step.
    pub fn allowance(&self, date: usize, states: &[Column], shifts: &[Column]) -> Column {
        let Some(waiting) = self.after_waiting(date) else { return Column::ZERO };
        let larger = match shifts.is_empty() && self.trade.market.assets.iter().all(AssetDynamics::is_traded)
        {
            true => self.payoff_at(date, states, &waiting.offsets, waiting.strike),
            false => {
                self.payoff_at(date, &self.shifted(date, states, shifts), &waiting.offsets, waiting.strike)
            }
        };
        let payoff = self.payoff(date, states);
        Column::from_fn(|path| (larger[path] - payoff[path]).max(0.0))
    }

    /// From the states before a prepared step: the shifts of the log prices after it that leave out the distant rivals, and
    /// allow only for the near ones. There are none unless exercise is on ties, and the wait lies within the step.
    pub fn near_rivals(&self, step: usize, states: &[Column], transition: &Transition) -> Vec<Column> {
        let (Some(waiting), Shape::Extremum { orientation }) =
            (self.after_waiting(step + 1), self.trade.contract.payoff().shape())
        else {
            return vec![];
        };
        if !self.is_exercised_on_ties || self.timeline.waits[step + 1] > 1.001 * self.timeline.length(step) {
            return vec![];
        }
        let (orientation, assets, means) = (orientation as f32, 0..self.assets(), self.process.means(step));
        let mut shifts = vec![Column::splat(-orientation * LEFT_OUT); self.assets()];
        let mut near = Vec::with_capacity(self.assets());
        for path in 0..BLOCK {
            let height = |asset: usize| orientation * (states[asset][path] + means[asset]);
            let leader = assets.clone().max_by(|&a, &b| height(a).total_cmp(&height(b))).unwrap_or(0);
            let (own, mut exchanges) = (transition.deviations[leader][path], 0.0);
            near.clear();
            for asset in assets.clone() {
                let (s, gap) = (transition.deviations[asset][path], height(leader) - height(asset));
                if gap <= NEAR * (s + own) {
                    let rho = self.process.correlations.between(leader, asset) as f32;
                    let v = ((s - own).powi(2) + 2.0 * (1.0 - rho) * s * own).sqrt();
                    if gap <= NEAR * v {
                        near.push(asset);
                        exchanges += EXCHANGE * v;
                    }
                }
            }
            // max Y ≤ Y_leader + Σ (Yⱼ − Y_leader)⁺, and likewise the minimum. What serves all assets serves these too.
            let scatter = orientation * (orientation + exchanges).min(orientation * waiting.scatter);
            near.iter().for_each(|&asset| shifts[asset][path] = (waiting.scatter / scatter).ln());
        }
        shifts
    }

    /// A drift beyond the carry acts as a negative yield. Over one wait it is taken as it stands at the end.
    fn shifted(&self, date: usize, states: &[Column], shifts: &[Column]) -> Vec<Column> {
        let (payoff, mut states) = (self.trade.contract.payoff(), states.to_vec());
        let (wait, convex) = (self.timeline.waits[date] as f32, payoff.is_convex(&self.trade.market));
        for (asset, state) in states[..self.assets()].iter_mut().enumerate() {
            let (side, excess) = (payoff.side(asset) as f32, self.process.excess_drift(date, asset, state));
            let undone = |shift: f32| if convex || side * shift > 0.0 { shift.clamp(-1.0, 1.0) } else { 0.0 };
            let shift = shifts.get(asset).unwrap_or(&Column::ZERO);
            *state = Column::from_fn(|path| state[path] + undone(-excess[path] * wait) + shift[path]);
        }
        states
    }
}
