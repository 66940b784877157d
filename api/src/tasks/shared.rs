//! Pricing a batch's items in the market and scenarios that they share, for a call or for a job.

use std::sync::Arc;
use std::time::Duration;

use snell_pricing::Watch;

use super::{Demand, Limits, Observer, PriceTask, Task, isolate, run_all};
use crate::wire::reply::{ItemReply, PriceReply};
use crate::wire::request::{Id, Item, ResolvedMarket, Scenario, SharedRequest};
use crate::wire::{ApiError, json};

/// About what an item's result takes as JSON, and what a scenario adds to it.
const RESULT_BYTES: usize = 450;
const SCENARIO_BYTES: usize = 120;
/// Reading an item and writing its result.
const TIME_AN_ITEM: Duration = Duration::from_micros(5);

/// What the items of a batch share.
pub struct Shared {
    /// From which [`read`](Self::read) makes it again.
    pub json: String,
    market: Option<ResolvedMarket>,
    scenarios: Arc<[Scenario]>,
}

impl Shared {
    pub fn read(json: String) -> Result<Self, ApiError> {
        let (market, scenarios) = json::read_part::<SharedRequest>(&json)?.resolve()?;
        Ok(Self { json, market, scenarios: scenarios.into() })
    }

    /// The JSON of each item's [`ItemReply`], as [`run_all`] works them out. Fails only if it is cancelled.
    pub fn price(
        &self,
        items: &[String],
        limits: Limits,
        watch: &Watch,
        observer: &dyn Observer,
    ) -> Result<Vec<Vec<u8>>, ApiError> {
        let prepare = |index: usize| self.task(&items[index], limits);
        run_all(items.len(), limits, watch, prepare, |index, outcome| {
            self.result(&items[index], outcome, observer)
        })
    }

    /// About the length of an item's result.
    pub fn result_bytes(&self) -> usize {
        let scenario = |scenario: &Scenario| SCENARIO_BYTES + scenario.name.as_ref().map_or(0, String::len);
        RESULT_BYTES + self.scenarios.iter().map(scenario).sum::<usize>()
    }

    /// A bad item costs nothing more than its reading.
    pub fn demand(&self, item: &str, limits: Limits, threads: usize) -> Demand {
        let demand = isolate(|| Ok(self.task(item, limits)?.1.demand(threads))).unwrap_or_default();
        Demand { time: demand.time + TIME_AN_ITEM, ..demand }
    }

    pub(super) fn task(&self, item: &str, limits: Limits) -> Result<(Id, PriceTask), ApiError> {
        let (id, resolved) = json::read_part::<Item>(item)?.resolve(self.market.as_ref())?;
        Ok((id, PriceTask::new(resolved, Arc::clone(&self.scenarios), limits)?))
    }

    /// The JSON of the item's [`ItemReply`].
    pub(super) fn result(
        &self,
        item: &str,
        outcome: Result<(Id, PriceReply), ApiError>,
        observer: &dyn Observer,
    ) -> Result<Vec<u8>, ApiError> {
        let reply = match outcome {
            Ok((id, price)) => ItemReply::new(Some(id), Ok(price)),
            Err(error) => ItemReply::new(Id::find(item), Err(error)),
        };
        self.write(observer, reply)
    }

    fn write(&self, observer: &dyn Observer, reply: ItemReply) -> Result<Vec<u8>, ApiError> {
        let mut bytes = Vec::with_capacity(self.result_bytes());
        match json::append(&reply, &mut bytes) {
            Err(error) if reply.result.is_some() => {
                self.write(observer, ItemReply::new(reply.id, Err(error)))
            }
            written => {
                observer.item_ended(&reply);
                written.map(|()| bytes)
            }
        }
    }
}
