//! The sampled route: a rule is fitted on paths and bounded from both sides, and then gives Greeks and scenarios.

use super::{Job, report};
use crate::bounds::BoundedPolicy;
use crate::methods::SampledMethod;
use crate::planner::{CostEstimate, Planner};
use crate::risk::{Valued, greeks, scenarios};
use crate::watch::Clock;
use crate::{Stopped, Valuation, Watch};

impl Job {
    pub(super) fn price_by_sampling(
        &self,
        method: SampledMethod,
        watch: &Watch,
    ) -> Result<Valuation, Stopped> {
        // The last hundredth of the time is for the reply.
        let (planner, clock) =
            (self.planner(method), Clock::new(watch, self.request.accuracy.time_limit.mul_f64(0.99)));
        let most_bytes = self.sampling_cost(&planner).most_bytes;
        let findings =
            planner.search(self.pilot(), most_bytes, clock.share(1.0 / self.whole_effort()), None)?;
        let mut valuation = report::valuation(self, &planner, &findings);
        if let Some((bounded, _)) = &findings.best
            && self.add_greeks_and_scenarios(&planner, bounded, &mut valuation, clock)
                == Err(Stopped::Cancelled)
        {
            return Err(Stopped::Cancelled);
        }
        report::note_what_is_missing(&self.request, &mut valuation);
        Ok(valuation)
    }

    /// With the request's Greeks and scenarios.
    pub(super) fn sampling_cost(&self, planner: &Planner) -> CostEstimate {
        let alone = planner
            .estimate(self.pilot(), self.request.accuracy.time_limit.as_secs_f64() / self.whole_effort());
        CostEstimate { seconds: alone.seconds * self.whole_effort(), ..alone }
    }

    fn add_greeks_and_scenarios(
        &self,
        planner: &Planner,
        bounded: &BoundedPolicy,
        valuation: &mut Valuation,
        clock: Clock,
    ) -> Result<(), Stopped> {
        let (request, limits) = (&self.request, &planner.limits);
        let today =
            Valued { bounded, limits, price: bounded.price(limits, planner.goal.z), seed: request.seed };
        if request.greeks {
            let clock = clock.share((greeks::EFFORT / (self.whole_effort() - 1.0)).min(1.0));
            match greeks::estimate(&today, clock) {
                Ok(of_trade) => valuation.greeks = Some(self.trade.greeks(&request.market, &of_trade)),
                // The scenarios still have their share.
                Err(Stopped::OutOfTime) => {}
                Err(cancelled) => return Err(cancelled),
            }
            if valuation.greeks.is_some() && clock.check().is_err() {
                report::note_fewer_paths("the Greeks", valuation);
            }
        }
        for &scenario in &request.scenarios {
            valuation.scenarios.push(match self.under(scenario) {
                Ok((_, trade)) => Ok(scenarios::value(&today, &trade, clock)?.for_holder(&trade)),
                Err(refusal) => Err(refusal),
            });
            if clock.check().is_err() {
                report::note_fewer_paths("the last scenario that has a price", valuation);
                break;
            }
        }
        Ok(())
    }

    /// The work of the whole request, for each second that the price alone takes.
    fn whole_effort(&self) -> f64 {
        1.0 + f64::from(self.request.greeks) * greeks::EFFORT
            + self.request.scenarios.len() as f64 * scenarios::EFFORT
    }
}
