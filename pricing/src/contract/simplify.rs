//! From a request's terms to the simplest contract that is worth the same.

use std::sync::Arc;

use super::barrier::BarrierOption;
use super::note::IssuedNote;
use super::underlying::{Basket, Extremum, Underlying};
use super::{Contract, Payoff, PlainOption};
use crate::market::{AssetDynamics, Correlations};
use crate::{BarrierKind, Right, input};

/// The contract of these terms, whose levels are to be counted in `unit` as the payoff's strike is.
pub fn contract_of(terms: &input::Contract, payoff: Payoff, unit: f64) -> Arc<dyn Contract> {
    let mut barrier = terms.barrier.clone();
    if let Some(barrier) = &mut barrier {
        barrier.level /= unit;
        // The payoff is on the opposite spread.
        if terms.strike < 0.0 {
            use BarrierKind::*;
            barrier.level = -barrier.level;
            barrier.kind = match barrier.kind {
                UpAndOut => DownAndOut,
                DownAndOut => UpAndOut,
                UpAndIn => DownAndIn,
                DownAndIn => UpAndIn,
            };
        }
    }
    if let Some(mut note) = terms.note.clone() {
        [&mut note.coupon_trigger, &mut note.autocall_level]
            .into_iter()
            .flatten()
            .for_each(|level| *level /= unit);
        return Arc::new(IssuedNote::new(payoff, note, barrier, terms.maturity));
    }
    let option = PlainOption { payoff, exercise: terms.exercise.clone() };
    // An option that is in, or can no longer go out, has no further terms.
    let is_plain = |barrier: &input::Barrier| {
        barrier.touched == barrier.kind.knocks_in()
            && (barrier.touched || barrier.observation_times.is_empty())
    };
    match barrier.filter(|barrier| !is_plain(barrier)) {
        Some(barrier) => Arc::new(BarrierOption { option, barrier }),
        None => Arc::new(option),
    }
}

/// The payoff, the assets that it uses, their correlations, and where they came from.
pub fn simplify(
    terms: &input::Contract,
    mut assets: Vec<AssetDynamics>,
    all: &Correlations,
) -> (Payoff, Vec<AssetDynamics>, Correlations, Vec<usize>) {
    // With a negative strike, a call on a spread is a put on the opposite spread.
    let flip = if terms.strike < 0.0 { -1.0 } else { 1.0 };
    let (count, maximum) = (assets.len(), Arc::new(Extremum { orientation: 1.0 }));
    let (mut sources, mut correlations): (Vec<usize>, _) = ((0..count).collect(), all.clone());
    let underlying: Arc<dyn Underlying> = match &terms.on {
        input::Underlying::Min if count > 1 => Arc::new(Extremum { orientation: -1.0 }),
        input::Underlying::Geometric if count > 1 => {
            let mean = AssetDynamics::geometric_mean(&assets, all, terms.maturity);
            (assets, correlations, sources) = (vec![mean], Correlations::independent(1), vec![]);
            maximum
        }
        input::Underlying::Basket(weights) => {
            sources.retain(|&i| weights[i] != 0.0);
            assets = sources.iter().map(|&i| assets[i].clone()).collect();
            assets.iter_mut().zip(&sources).for_each(|(asset, &i)| asset.scale(weights[i].abs()));
            correlations = correlations.among(&sources);
            let signs: Vec<f64> = sources.iter().map(|&i| flip * weights[i].signum()).collect();
            if signs == [1.0] { maximum } else { Arc::new(Basket { signs }) }
        }
        input::Underlying::Single
        | input::Underlying::Max
        | input::Underlying::Min
        | input::Underlying::Geometric => maximum,
    };
    let right = if flip * terms.right.sign() > 0.0 { Right::Call } else { Right::Put };
    (Payoff { right, strike: terms.strike.abs(), underlying }, assets, correlations, sources)
}
