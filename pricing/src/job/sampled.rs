//! The sampled route: a rule is fitted on paths and bounded from both sides, and then gives Greeks and scenarios.

use super::scenarios::unless_cancelled;
use super::{Job, report};
use crate::methods::SampledMethod;
use crate::planner::{CostEstimate, Planner};
use crate::risk::scenarios::{own_rule, shared_rule};
use crate::risk::{Valued, greeks};
use crate::watch::Clock;
use crate::{Stopped, Valuation, Watch};

/// Greeks and the scenarios that share a rule can do with fewer paths, which a price of a given width cannot. So for each
/// second that the price may take, no more than this much of the time limit is kept for them.
const KEPT_FOR_GREEKS: f64 = 0.25;
const KEPT_FOR_SHARED: f64 = 4.0;
/// Of the time that the price leaves, what the Greeks keep from scenarios.
const LEAST_SHARE: f64 = 0.2;

impl Job {
    pub(super) fn price_by_sampling(
        &self,
        method: SampledMethod,
        watch: &Watch,
    ) -> Result<Valuation, Stopped> {
        // The last hundredth of the time is for the reply.
        let (planner, clock) =
            (self.planner(method), Clock::new(watch, self.request.accuracy.time_limit.mul_f64(0.99)));
        let most_bytes = self.price_cost(&planner).most_bytes;
        let findings = planner.search(self.pilot(), most_bytes, clock.share(self.share_of_price()), None)?;
        let mut valuation = report::valuation(self, &planner, &findings);
        let today = findings.best.as_ref().map(|(bounded, _)| {
            let (limits, seed) = (&planner.limits, self.request.seed);
            Valued { bounded, limits, price: bounded.price(limits, planner.goal.z), seed }
        });
        if let Some(today) = today.as_ref().filter(|_| self.request.greeks) {
            self.add_sampled_greeks(today, &mut valuation, clock)?;
        }
        self.add_sampled_scenarios(&planner, today.as_ref(), &mut valuation, watch, clock)?;
        report::note_what_is_missing(&self.request, &mut valuation);
        Ok(valuation)
    }

    pub(super) fn price_cost(&self, planner: &Planner) -> CostEstimate {
        planner.estimate(self.pilot(), self.request.accuracy.time_limit.as_secs_f64() * self.share_of_price())
    }

    /// With the request's Greeks and scenarios.
    pub(super) fn sampling_cost(&self, planner: &Planner) -> CostEstimate {
        self.with_risk_cost(self.price_cost(planner))
    }

    pub(super) fn with_risk_cost(&self, alone: CostEstimate) -> CostEstimate {
        let (shared, own) = self.scenario_efforts();
        let mut whole = CostEstimate { seconds: alone.seconds * (1.0 + shared + own), ..alone };
        if self.request.greeks {
            let usual = greeks::cost(&self.request, &self.trade);
            whole.seconds += usual.seconds.max(greeks::EFFORT * alone.seconds);
            whole.bytes = whole.bytes.max(usual.bytes);
            whole.most_bytes = whole.most_bytes.max(usual.most_bytes.min(self.memory_budget));
            whole.bytes_per_thread = whole.bytes_per_thread.max(usual.bytes_per_thread);
        }
        whole
    }

    fn add_sampled_greeks(
        &self,
        today: &Valued,
        valuation: &mut Valuation,
        clock: Clock,
    ) -> Result<(), Stopped> {
        let (shared, own) = self.scenario_efforts();
        let clock = clock.share((greeks::EFFORT / (greeks::EFFORT + shared + own)).max(LEAST_SHARE));
        let of_trade = unless_cancelled(greeks::estimate(today, &self.request, clock))?;
        valuation.greeks = of_trade.map(|of_trade| self.trade.greeks(&self.request, &of_trade));
        if valuation.greeks.is_some() && clock.check().is_err() {
            report::note_fewer_paths("the Greeks", valuation);
        }
        Ok(())
    }

    /// There is no `today` where time ran out before any path was tested.
    fn add_sampled_scenarios(
        &self,
        planner: &Planner,
        today: Option<&Valued>,
        valuation: &mut Valuation,
        watch: &Watch,
        clock: Clock,
    ) -> Result<(), Stopped> {
        let (shocks, mut shared) = (self.shocks(), vec![None; self.request.scenarios.len()]);
        let mut had_time = true;
        if let Some(today) = today.filter(|_| !shared.is_empty()) {
            let tolerance = planner.goal.width(today.price) / 2.0;
            had_time = unless_cancelled(shared_rule::value(today, shocks, tolerance, &mut shared, clock))?
                == Some(true);
        }
        self.add_scenarios(shared, valuation, clock, |scenario, valuation| {
            let today = today.ok_or(Stopped::OutOfTime)?;
            // Common numbers need the same dates.
            if !shocks.keeps_dates(scenario) {
                return self.reprice(scenario, valuation, watch);
            }
            match shocks.moved(scenario, false) {
                Ok(trade) => own_rule::value(today, &trade, scenario.time_shift, clock).map(Ok),
                Err(refusal) => Ok(Err(refusal)),
            }
        })?;
        if !valuation.scenarios.is_empty() && (!had_time || clock.check().is_err()) {
            report::note_fewer_paths("the scenarios", valuation);
        }
        Ok(())
    }

    /// The work of the scenarios that share a rule and of those that have their own, for each second of the price.
    fn scenario_efforts(&self) -> (f64, f64) {
        let shared = shared_rule::candidates(self.shocks()).len();
        (
            if shared > 0 { shared_rule::EFFORT.0 + shared as f64 * shared_rule::EFFORT.1 } else { 0.0 },
            (self.request.scenarios.len() - shared) as f64 * own_rule::EFFORT,
        )
    }

    /// Of the time limit.
    pub(super) fn share_of_price(&self) -> f64 {
        let (shared, own) = self.scenario_efforts();
        1.0 / (1.0 + f64::from(self.request.greeks) * KEPT_FOR_GREEKS + shared.min(KEPT_FOR_SHARED) + own)
    }
}
