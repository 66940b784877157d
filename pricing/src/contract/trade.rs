//! A request's contract and market in their simplest equivalent form.

use std::sync::Arc;

use super::underlying::{Basket, Extremum, Underlying};
use super::{Contract, Payoff, PlainOption, Vanilla};
use crate::market::{AssetDynamics, Correlations, Dynamics, PiecewiseConstant};
use crate::timeline::Calendar;
use crate::{Exercise, Market, Refusal, Right, input};

/// A contract in its market. Weights are folded into the assets, and a geometric mean has become one asset.
#[derive(Clone, Debug)]
pub struct Trade {
    pub contract: Arc<dyn Contract>,
    pub market: Dynamics,
    /// Money in one unit of value: near the larger of the strike and the underlying's size, and a power of two, so
    /// that counting in it is exact.
    pub unit: f64,
    /// By asset: its place in the request's market. A geometric mean has none.
    pub(super) sources: Vec<usize>,
    /// Of all that market's assets.
    pub(super) correlations: Correlations,
}

impl Trade {
    /// Takes a checked contract and market.
    pub fn new(terms: &input::Contract, quotes: &Market) -> Result<Self, Refusal> {
        let correlations = Correlations::new(quotes.correlation.as_ref(), quotes.assets.len())?;
        Ok(Self::with_correlations(terms, quotes, correlations))
    }

    /// The same contract in a market that has moved, but for its correlations.
    pub fn requoted(&self, terms: &input::Contract, quotes: &Market) -> Self {
        Self::with_correlations(terms, quotes, self.correlations.clone())
    }

    fn with_correlations(terms: &input::Contract, quotes: &Market, correlations: Correlations) -> Self {
        let (maturity, rate) =
            (terms.maturity, PiecewiseConstant::of_rate(&quotes.rate).until(terms.maturity));
        let pays = quotes.assets.iter().any(|asset| !asset.dividends.is_empty());
        let dates = if pays { terms.exercise.times(maturity, 1) } else { vec![] };
        let assets =
            quotes.assets.iter().map(|asset| AssetDynamics::new(asset, &rate, maturity, &dates)).collect();
        let (mut payoff, assets, among, sources) = simplify(terms, assets, &correlations);
        let mut market = Dynamics::new(maturity, rate, assets, among);
        let unit = payoff.size(&market.spots()).max(payoff.strike).max(1e-250).log2().round().exp2();
        payoff.strike /= unit;
        market.assets.iter_mut().for_each(|asset| asset.scale(1.0 / unit));
        Self {
            contract: Arc::new(PlainOption { payoff, exercise: terms.exercise.clone() }),
            market,
            unit,
            sources,
            correlations,
        }
    }

    /// The same contract in another market of the same assets and unit.
    pub fn in_market(&self, market: Dynamics) -> Self {
        Self {
            contract: self.contract.clone(),
            market,
            unit: self.unit,
            sources: self.sources.clone(),
            correlations: self.correlations.clone(),
        }
    }

    /// What is left of it at `time`, if the spots are then these; see [`Dynamics::seen_from`].
    pub fn seen_from(&self, time: f64, spots: &[f64]) -> Self {
        let exercise = self.contract.exercise().seen_from(time, self.market.maturity);
        let contract = Arc::new(PlainOption { payoff: self.contract.payoff().clone(), exercise });
        Self { contract, ..self.in_market(self.market.seen_from(time, spots)) }
    }

    /// Where it is a call or put with no further terms.
    pub fn vanilla(&self) -> Option<Vanilla<'_>> {
        let (payoff, exercise) = (self.contract.payoff(), self.contract.exercise());
        self.contract.is_vanilla().then_some(Vanilla { market: &self.market, payoff, exercise })
    }

    pub fn calendar(&self) -> Calendar<'_> {
        Calendar {
            market: &self.market,
            exercise: self.contract.exercise(),
            events: self.contract.event_times(),
        }
    }

    /// Whether there is anything to decide before the maturity.
    pub fn has_decisions(&self) -> bool {
        *self.contract.exercise() != Exercise::European
    }

    /// Whether fewer dates and an allowance stand in for all the chances to exercise.
    pub fn is_dense(&self) -> bool {
        self.contract.exercise().is_dense()
            && self.contract.after_waiting(&self.market, self.market.maturity, 0.0).is_some()
    }

    /// The allowance falls as this power of the wait: in proportion for a convex payoff, and as its root otherwise.
    pub fn allowance_order(&self) -> f64 {
        if self.contract.payoff().is_convex(&self.market) { 1.0 } else { 0.5 }
    }

    /// What stopping pays now, if it is allowed now.
    pub fn intrinsic(&self) -> Option<f64> {
        self.vanilla().filter(|option| option.exercisable_now()).map(|option| option.intrinsic())
    }

    /// See [`Dynamics::least_time_steps`].
    pub fn least_time_steps(&self) -> usize {
        self.market.least_time_steps(self.contract.payoff().log_moneyness(&self.market))
    }

    /// The trade's spots, given those of the request's market.
    pub fn spots_of(&self, quoted: &[f64]) -> Vec<f64> {
        let assets = &self.market.assets;
        if self.is_geometric_mean() {
            return vec![
                (quoted.iter().map(|spot| spot.ln()).sum::<f64>() / quoted.len() as f64).exp()
                    / assets[0].price_unit,
            ];
        }
        self.sources.iter().zip(assets).map(|(&source, asset)| quoted[source] / asset.price_unit).collect()
    }

    /// Whether the one asset stands for the geometric mean of several, so that their volatilities move its yield.
    pub fn is_geometric_mean(&self) -> bool {
        self.sources.is_empty()
    }
}

/// The payoff, the assets that it uses, their correlations, and where they came from.
fn simplify(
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
