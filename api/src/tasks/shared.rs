//! Pricing a batch's items in the market and scenarios that they share, for a call or for a job.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use snell_pricing::Watch;

use super::{Demand, Limits, Observer, PriceTask, Task, isolate, run_all};
use crate::wire::reply::{ItemReply, PriceReply, Sums};
use crate::wire::request::{Holding, Id, Item, ResolvedMarket, Scenarios, SharedRequest};
use crate::wire::{ApiError, json};

/// About what an item's result takes as JSON, and what a scenario adds to it.
const RESULT_BYTES: usize = 450;
const SCENARIO_BYTES: usize = 160;
/// Reading an item and writing its result.
const TIME_AN_ITEM: Duration = Duration::from_micros(5);

/// What the items of a batch share.
pub struct Shared {
    /// From which [`read`](Self::read) makes it again.
    pub json: String,
    market: Option<ResolvedMarket>,
    scenarios: Arc<Scenarios>,
    result_bytes: usize,
}

impl Shared {
    pub fn read(json: String) -> Result<Self, ApiError> {
        let (market, scenarios) = json::read_part::<SharedRequest>(&json)?.resolve()?;
        let lengths =
            scenarios.common.iter().map(|(name, _)| SCENARIO_BYTES + name.as_ref().map_or(0, String::len));
        Ok(Self {
            json,
            market,
            result_bytes: RESULT_BYTES + lengths.sum::<usize>(),
            scenarios: scenarios.into(),
        })
    }

    /// Refuses a scenario that names an asset which neither the shared market nor any item's own has.
    pub(super) fn check_names(&self, items: &[Box<str>]) -> Result<(), ApiError> {
        let shared: HashSet<&str> = self.market.iter().flat_map(ResolvedMarket::names).flatten().collect();
        self.scenarios.check_names(|name| shared.contains(name)).or_else(|_| {
            let own: HashSet<String> = items.iter().flat_map(|item| Item::own_names(item)).collect();
            self.scenarios.check_names(|name| shared.contains(name) || own.contains(name))
        })
    }

    /// Of these items' parts, in order.
    pub fn sum<'a>(&self, parts: impl Iterator<Item = &'a Sums>) -> Sums {
        let mut sums = Sums::zero(self.scenarios.common.len());
        parts.for_each(|part| sums.add(part));
        sums
    }

    /// The JSON of each item's [`ItemReply`] as [`run_all`] works them out, and their sums. Fails only if it is cancelled.
    pub fn price(
        &self,
        items: &[String],
        limits: Limits,
        watch: &Watch,
        observer: &dyn Observer,
    ) -> Result<(Vec<Vec<u8>>, Sums), ApiError> {
        let prepare = |index: usize| self.task(&items[index], limits);
        let finish = |index: usize, outcome| self.result(&items[index], outcome, observer);
        let (results, parts): (_, Vec<_>) =
            run_all(items.len(), limits, watch, prepare, finish)?.into_iter().unzip();
        Ok((results, self.sum(parts.iter())))
    }

    /// About the length of an item's result.
    pub fn result_bytes(&self) -> usize {
        self.result_bytes
    }

    /// On each of these numbers of threads, from one reading of the item. A bad item costs nothing more than that.
    pub fn demands<const N: usize>(&self, item: &str, limits: Limits, threads: [usize; N]) -> [Demand; N] {
        let demands =
            isolate(|| self.task(item, limits).map(|(_, task)| threads.map(|count| task.demand(count))));
        demands
            .unwrap_or([Demand::default(); N])
            .map(|demand| Demand { time: demand.time + TIME_AN_ITEM, ..demand })
    }

    pub(super) fn task(&self, item: &str, limits: Limits) -> Result<(Holding, PriceTask), ApiError> {
        let (holding, resolved) =
            json::read_part::<Item>(item)?.resolve(self.market.as_ref(), &self.scenarios)?;
        Ok((holding, PriceTask::new(resolved, Arc::clone(&self.scenarios), limits)?))
    }

    /// The JSON of the item's [`ItemReply`], and its part in the totals.
    pub(super) fn result(
        &self,
        item: &str,
        outcome: Result<(Holding, PriceReply), ApiError>,
        observer: &dyn Observer,
    ) -> Result<(Vec<u8>, Sums), ApiError> {
        let (part, reply) = match outcome {
            Ok((Holding { id, quantity }, price)) => {
                (Sums::of(quantity, &price), ItemReply::new(Some(id), Ok(price)))
            }
            Err(error) => (Sums::default(), ItemReply::new(Id::find(item), Err(error))),
        };
        let mut bytes = Vec::with_capacity(self.result_bytes);
        match json::append(&reply, &mut bytes) {
            Err(error) if reply.result.is_some() => self.result(item, Err(error), observer),
            written => {
                observer.item_ended(&reply);
                written.map(|()| (bytes, part))
            }
        }
    }
}
