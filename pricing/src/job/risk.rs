//! The Greeks of a price that was not sampled.

use super::Job;
use super::scenarios::unless_cancelled;
use crate::contract::{Sensitivities, Vanilla};
use crate::risk::{Bump, buckets};
use crate::solvers::{Solution, Tangent, formula, grid};
use crate::watch::Clock;
use crate::{Greeks, Stopped};

impl Job {
    /// The request's Greeks, given the usual ones of the trade. There are none if time runs out.
    pub(super) fn with_risk(&self, solution: Solution, clock: Clock) -> Result<Option<Greeks>, Stopped> {
        let Some(mut greeks) = solution.sensitivities else { return Ok(None) };
        Ok(unless_cancelled(self.add_buckets(&mut greeks, solution.tangent, clock))?
            .map(|()| self.trade.greeks(&self.request, &greeks)))
    }

    fn add_buckets(
        &self,
        greeks: &mut Sensitivities,
        tangent: Option<Tangent>,
        clock: Clock,
    ) -> Result<(), Stopped> {
        let (request, trade, option) = (&self.request, &self.trade, self.option());
        if Bump::further(request).is_empty() {
            return Ok(());
        }
        if let Some(tangent) = tangent {
            return buckets::add(request, trade, |option| Ok([tangent.change(option); 2]), greeks, clock);
        }
        if self.route.formula.is_some() {
            // A bump may end the proof that the formula holds, but changes the value only to second order by that.
            let is_european = !option.is_certain() && formula::is_black(option);
            let value = |option: Vanilla| match is_european {
                true => Ok([option.european_on(&option.market.assets[0]); 2]),
                false => {
                    Ok([option.certain_value().unwrap_or_else(|| option.floor().max(option.intrinsic())); 2])
                }
            };
            return buckets::add(request, trade, value, greeks, clock);
        }
        let (grid, spots) = (grid(option, true, clock)?, [trade.market.spots()]);
        let value = |option: Vanilla| {
            Ok(grid.values(option, &spots, clock)?[0].map(|held| held.max(option.intrinsic())))
        };
        buckets::add(request, trade, value, greeks, clock)
    }
}
