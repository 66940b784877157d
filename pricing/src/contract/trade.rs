//! A request's contract and market in their simplest equivalent form.

use std::sync::Arc;

use super::simplify::{contract_of, simplify};
use super::{Contract, Vanilla};
use crate::market::{AssetDynamics, Correlations, Dynamics, PiecewiseConstant, snapped};
use crate::simd::Column;
use crate::timeline::Calendar;
use crate::{Exercise, Market, Refusal, SAME_TIME, State, input};

/// The years over which a contract with a state is sampled if it matures now.
const INSTANT: f64 = 1e-8;

/// A contract in its market. Weights are folded into the assets, and a geometric mean has become one asset.
#[derive(Clone, Debug)]
pub struct Trade {
    pub contract: Arc<dyn Contract>,
    pub market: Dynamics,
    /// Money in one unit of value.
    pub unit: f64,
    /// The terms as given, and the unit of their strike and levels: near the larger of the strike and the underlying's size,
    /// and a power of two, so that counting in it is exact.
    terms: Arc<input::Contract>,
    level_unit: f64,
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
        let has_state = terms.barrier.is_some() || terms.note.is_some();
        let maturity = if has_state { terms.maturity.max(INSTANT) } else { terms.maturity };
        let (rate, mut terms, mut dates) =
            (PiecewiseConstant::of_rate(&quotes.rate).until(maturity), terms.clone(), vec![]);
        // Times that differ by rounding become one, so that what happens at them keeps its order.
        if has_state || quotes.assets.iter().any(|asset| !asset.dividends.is_empty()) {
            dates = terms.exercise.times(maturity, 1);
            let payments = terms.note.iter_mut().map(|note| &mut note.payment_times);
            for times in
                payments.chain(terms.barrier.iter_mut().map(|barrier| &mut barrier.observation_times))
            {
                times.iter_mut().filter(|time| **time > 0.0).for_each(|time| *time = snapped(*time, &dates));
                dates.extend(&*times);
                dates.sort_by(f64::total_cmp);
            }
        }
        let mut assets: Vec<_> =
            quotes.assets.iter().map(|asset| AssetDynamics::new(asset, &rate, maturity, &dates)).collect();
        assets
            .iter_mut()
            .zip(terms.initial_fixings.iter().flatten())
            .for_each(|(asset, fixing)| asset.scale(1.0 / fixing));
        let (mut payoff, assets, among, sources) = simplify(&terms, assets, &correlations);
        let mut market = Dynamics::new(maturity, rate, assets, among);
        let level_unit = payoff.size(&market.spots()).max(payoff.strike).max(1e-250).log2().round().exp2();
        payoff.strike /= level_unit;
        market.assets.iter_mut().for_each(|asset| asset.scale(1.0 / level_unit));
        let unit = level_unit * terms.notional / if terms.note.is_some() { terms.strike } else { 1.0 };
        let contract = contract_of(&terms, payoff, level_unit);
        Self { contract, market, unit, terms: terms.into(), level_unit, sources, correlations }
    }

    /// The same contract in another market of the same assets and unit.
    pub fn in_market(&self, market: Dynamics) -> Self {
        Self {
            contract: self.contract.clone(),
            market,
            unit: self.unit,
            terms: self.terms.clone(),
            level_unit: self.level_unit,
            sources: self.sources.clone(),
            correlations: self.correlations.clone(),
        }
    }

    /// What is left of it in a state, after that time's events. The spots are the trade's; see [`Dynamics::seen_from`].
    pub fn seen_from(&self, state: &State) -> Self {
        let later = self.with_terms(|terms| {
            *terms = terms.seen_from(state.time, false);
            terms.barrier.iter_mut().for_each(|barrier| barrier.touched |= state.touched == Some(true));
            terms.note.iter_mut().for_each(|note| note.missed_coupons = state.missed_coupons.unwrap_or(0));
        });
        Self { market: self.market.seen_from(state.time, &state.spots), ..later }
    }

    /// With other dates, barrier or note, on the same payoff.
    pub fn with_terms(&self, change: impl FnOnce(&mut input::Contract)) -> Self {
        let mut terms = input::Contract::clone(&self.terms);
        change(&mut terms);
        let contract = contract_of(&terms, self.contract.payoff().clone(), self.level_unit);
        Self { contract, terms: terms.into(), ..self.clone() }
    }

    /// The holder's money in one unit of value. It is negative where the issuer decides.
    pub fn money(&self) -> f64 {
        self.unit * self.contract.holder_sign()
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

    /// The contract's own state, such as whether its barrier has been touched, as far as a state says it.
    pub fn own_state(&self, state: &State) -> Vec<Column> {
        let mut own: Vec<Column> = self.contract.initial_state().into_iter().map(Column::splat).collect();
        if let (Some(touched), Some(true)) = (own.first_mut(), state.touched) {
            *touched = Column::ONE;
        }
        own
    }

    /// That own state after the events within `rounding` years of the state's time, and the cash that they pay.
    pub fn after_events(&self, state: &State, rounding: f64) -> (Vec<Column>, f64) {
        let (contract, mut own) = (&self.contract, self.own_state(state));
        let underlying = Column::splat(contract.payoff().underlying.value(&state.spots) as f32);
        let passed = |time: f64| contract.event_times().partition_point(|event| *event <= time);
        let events = passed(state.time - rounding)..passed(state.time + rounding);
        let cash = events.map(|event| f64::from(contract.apply(event, &underlying, &mut own)[0])).sum();
        (own, cash)
    }

    /// Likewise for this moment.
    pub fn today(&self) -> (Vec<Column>, f64) {
        self.after_events(&State::new(0.0, self.market.spots()), SAME_TIME)
    }

    /// What stopping pays with these spots and own state, if it is allowed.
    pub fn on_stopping(&self, spots: &[f64], state: &[Column]) -> f64 {
        let exact = self.contract.payoff().at(spots, 1.0);
        let mut payoff = Column::splat(exact as f32);
        self.contract.on_stopping(1.0, state, &mut payoff);
        if payoff[0] == exact as f32 { exact } else { payoff[0].into() }
    }

    /// What stopping now brings, if it is allowed now.
    pub fn intrinsic(&self) -> Option<f64> {
        let (state, cash) = self.today();
        (self.contract.exercise().first(self.market.maturity) == 0.0 || self.has_ended(&state))
            .then(|| cash + self.on_stopping(&self.market.spots(), &state))
    }

    /// Whether its own terms have ended it by now.
    pub fn is_settled(&self) -> bool {
        self.has_ended(&self.today().0)
    }

    fn has_ended(&self, today: &[Column]) -> bool {
        self.terms.maturity == 0.0 || self.contract.ended(today) != 0
    }

    /// See [`Dynamics::least_time_steps`].
    pub fn least_time_steps(&self) -> usize {
        self.market.least_time_steps(self.contract.payoff().log_moneyness(&self.market))
    }

    /// The trade's spots, given those of the request's market.
    pub fn spots_of(&self, quoted: &[f64]) -> Vec<f64> {
        let assets = &self.market.assets;
        if self.is_geometric_mean() {
            let logs = |prices: &[f64]| prices.iter().map(|price| price.ln()).sum::<f64>();
            let fixed = self.terms.initial_fixings.as_deref().map_or(0.0, logs);
            return vec![((logs(quoted) - fixed) / quoted.len() as f64).exp() / assets[0].price_unit];
        }
        self.sources.iter().zip(assets).map(|(&source, asset)| quoted[source] / asset.price_unit).collect()
    }

    /// Whether the one asset stands for the geometric mean of several, so that their volatilities move its yield.
    pub fn is_geometric_mean(&self) -> bool {
        self.sources.is_empty()
    }
}
