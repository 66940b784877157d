//! The scenarios of a request: first those that share their work, and then each of the others alone.

use super::{Engine, Job};
use crate::math::normal;
use crate::risk::scenarios::shared_grids::Group;
use crate::risk::scenarios::{Shocks, after};
use crate::solvers::Solver;
use crate::watch::Clock;
use crate::{
    IntervalKind, Method, Refusal, RefusalKind, Request, SAME_TIME, Scenario, ScenarioValue, Stopped,
    Valuation, Watch,
};

/// A value that shares its grids may err by this many widths of a price.
const TOLERANCE: f64 = 5.0;

/// What became of a scenario that had its time.
pub type Outcome = Result<ScenarioValue, Refusal>;

impl Job {
    pub(super) fn shocks(&self) -> Shocks<'_> {
        Shocks { request: &self.request, trade: &self.trade }
    }

    /// The scenarios that share grids. A formula or `integral` is quicker than that.
    fn groups(&self) -> Vec<Group> {
        let has_grids = self.route.formula.is_none() && self.route.engine == Engine::Solver(Solver::Pde);
        if has_grids { Group::all(self.shocks()) } else { vec![] }
    }

    /// About how many prices' work the request is, with its scenarios.
    pub(super) fn prices_without_sampling(&self) -> usize {
        let saved: usize = self.groups().iter().map(|group| group.len() - group.grids()).sum();
        1 + self.request.scenarios.len() - saved
    }

    pub(super) fn add_scenarios_without_sampling(
        &self,
        valuation: &mut Valuation,
        watch: &Watch,
        clock: Clock,
    ) -> Result<(), Stopped> {
        let (mut shared, price) =
            (vec![None; self.request.scenarios.len()], valuation.price / self.trade.unit);
        for group in self.groups() {
            let tolerance = |value: f64| TOLERANCE * self.numerical_width(value);
            unless_cancelled(group.value(self.shocks(), price, tolerance, &mut shared, clock))?;
        }
        self.add_scenarios(shared, valuation, clock, |scenario, today| self.reprice(scenario, today, watch))
    }

    /// Takes the `shared` values, and asks for the others in order while there is time.
    pub(super) fn add_scenarios(
        &self,
        shared: Vec<Option<ScenarioValue>>,
        valuation: &mut Valuation,
        clock: Clock,
        alone: impl Fn(&Scenario, &mut Valuation) -> Result<Outcome, Stopped>,
    ) -> Result<(), Stopped> {
        let (mut missed, mut answered) = (0, 0);
        for (scenario, shared) in self.request.scenarios.iter().zip(shared) {
            let outcome = match shared {
                Some(value) => Some(Ok(value)),
                None => unless_cancelled(clock.check().and_then(|()| alone(scenario, valuation)))?,
            };
            let or_exercised = |value: ScenarioValue| match self.shocks().exercised(scenario) {
                Some(paid) if paid > value.price => {
                    ScenarioValue::new(paid, valuation.price, value.change.std_error, value.bias)
                }
                _ => value,
            };
            let outcome = outcome.map(|outcome| outcome.map(or_exercised));
            if outcome.is_some() {
                answered = valuation.scenarios.len() + 1;
            } else {
                missed += 1;
            }
            let late = || {
                Err(Refusal::new(
                    RefusalKind::PastLimit,
                    "accuracy.time_limit_ms",
                    "passed before this scenario".into(),
                ))
            };
            valuation.scenarios.push(outcome.unwrap_or_else(late));
        }
        valuation.scenarios.truncate(answered);
        if missed > 0 {
            let asked = self.request.scenarios.len();
            valuation.converged = false;
            valuation.warnings.push(format!(
                "the time limit passed after {} of the {asked} scenarios, and the others are left out",
                asked - missed
            ));
        }
        Ok(())
    }

    /// The job of what is left of the contract in a moved market, unless that is no valid one.
    pub(super) fn under(&self, scenario: &Scenario, method: Method) -> Result<Self, Refusal> {
        let (mut trade, years) = (self.shocks().moved(scenario, false)?, scenario.time_shift);
        if years > 0.0 {
            let passes = |time: &f64| *time < years - SAME_TIME;
            let ends = years > trade.market.maturity - SAME_TIME;
            if !trade.contract.is_vanilla() && (ends || trade.contract.payment_times().iter().any(passes)) {
                let message = "passes a payment of a note, or reaches the maturity of a note or barrier, where the path decides what is paid";
                return Err(Refusal::new(RefusalKind::Invalid, "time_shift", message.into()));
            }
            trade = after(&trade, years);
        }
        let Request { contract, market, accuracy, settings, seed, .. } = &self.request;
        // The trade has all that moved. Of the request's market, a price reads only the spots.
        let mut quotes =
            crate::Market { rate: market.rate.clone(), assets: market.assets.clone(), correlation: None };
        quotes.assets.iter_mut().zip(scenario.spots(market)).for_each(|(asset, spot)| asset.spot = spot);
        let request = Request {
            method,
            accuracy: *accuracy,
            settings: *settings,
            seed: *seed,
            ..Request::new(contract.clone(), quotes)
        };
        Ok(Self::routed(request, trade, self.memory_budget))
    }

    /// The contract takes its own route in the moved market, which may be sampled.
    pub(super) fn reprice(
        &self,
        scenario: &Scenario,
        today: &mut Valuation,
        watch: &Watch,
    ) -> Result<Outcome, Stopped> {
        let job = match self.under(scenario, today.method) {
            Ok(job) => job,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let Valuation { price, interval, converged, warnings, .. } = job.price(watch)?;
        let std_errors = [interval, today.interval].map(|interval| match interval.kind {
            IntervalKind::Statistical => {
                interval.width() / 2.0 / normal::quantile((1.0 + interval.confidence) / 2.0)
            }
            IntervalKind::Numerical | IntervalKind::Exact => 0.0,
        });
        let bias = if interval.kind == IntervalKind::Numerical { interval.width() / 2.0 } else { 0.0 };
        if !converged && today.converged {
            today.converged = false;
            today.warnings.push(format!("in scenarios[{}], {}", today.scenarios.len(), warnings.join("; ")));
        }
        Ok(Ok(ScenarioValue::new(price, today.price, std_errors[0].hypot(std_errors[1]), bias)))
    }
}

/// `None` where time ran out.
pub fn unless_cancelled<T>(result: Result<T, Stopped>) -> Result<Option<T>, Stopped> {
    match result {
        Err(Stopped::OutOfTime) => Ok(None),
        result => result.map(Some),
    }
}
