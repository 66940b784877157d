//! Reading a batch, and answering it in one call.
//!
//! That takes two tasks. The first prices the quick items, and finds what the others need. So a batch need not be
//! checked twice over, nor claim the most memory that an unseen item might take.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use snell_pricing::Watch;

use super::parallel::{Deferred, QUICK, run_deferred, run_quick};
use super::{Demand, Limits, Observer, Shared, Task};
use crate::wire::reply::{BatchReply, PriceReply, Sums};
use crate::wire::request::{BatchRequest, Holding};
use crate::wire::{ApiError, Code, json};

/// Items whose forecasts stand for those of a longer batch: this many, or as many as are made in this time.
const SAMPLE: (usize, Duration) = (32, Duration::from_millis(2));

/// A batch whose shared part is checked, and whose items are still unread.
pub struct Batch {
    pub shared: Shared,
    /// The JSON of each.
    pub items: Vec<Box<str>>,
}

impl Batch {
    pub fn read(body: &[u8]) -> Result<Self, ApiError> {
        let (shared, items) = json::read::<BatchRequest>(body)?.split()?;
        let shared = Shared::read(shared)?;
        shared.check_names(&items).map(|()| Self { shared, items })
    }
}

/// The first task of a batch that is answered in one call.
pub struct BatchTask {
    items: Vec<Box<str>>,
    common: Arc<Common>,
    /// Of the quick items and of checking the others, on one thread.
    time: Duration,
}

/// The second task. It gives the JSON of the reply in pieces.
pub struct BatchRest {
    /// Each with its JSON, in order.
    deferred: Vec<(Deferred, Box<str>)>,
    common: Arc<Common>,
    /// With `None` in the place of each deferred item.
    pieces: Mutex<Vec<Option<Vec<u8>>>>,
}

struct Common {
    shared: Shared,
    limits: Limits,
    /// The most that the batch will have.
    threads: usize,
    observer: &'static dyn Observer,
    written_bytes: AtomicUsize,
    /// Each item's part in the totals, which are summed in order so that they do not depend on the threads.
    parts: Vec<OnceLock<Sums>>,
}

impl BatchTask {
    /// Refuses a batch that `threads` cannot hope to finish in time. Cancelling `watch` ends the checks at the next item.
    pub fn read(
        body: &[u8],
        limits: Limits,
        threads: usize,
        observer: &'static dyn Observer,
        watch: &Watch,
    ) -> Result<Self, ApiError> {
        let Batch { shared, items } = Batch::read(body)?;
        let parts = items.iter().map(|_| OnceLock::new()).collect();
        let common = Common { shared, limits, threads, observer, written_bytes: AtomicUsize::new(0), parts };
        common.check_reply_bytes(items.len() * common.shared.result_bytes())?;

        let demand_of = |item: &str| watch.check().map(|()| common.shared.demands(item, limits, [1])[0]);
        let (started, mut sample) = (Instant::now(), vec![]);
        for item in items.iter().step_by(items.len().div_ceil(SAMPLE.0)) {
            sample.push(demand_of(item)?);
            if started.elapsed() > SAMPLE.1 {
                break;
            }
        }
        let of_all = |time: Duration| time * items.len() as u32 / sample.len() as u32;
        let quick: Duration =
            sample.iter().filter(|demand| demand.is_within(QUICK)).map(|demand| demand.time).sum();
        let time = of_all(quick.max(started.elapsed()));
        // No batch is refused on a sample.
        if common.check_time(of_all(sample.iter().map(|demand| demand.time).sum())).is_err() {
            items
                .iter()
                .try_fold(Duration::ZERO, |time, item| common.check_time(time + demand_of(item)?.time))?;
        }
        Ok(Self { items, common: Arc::new(common), time })
    }
}

impl Task for BatchTask {
    type Output = BatchRest;

    fn demand(&self, threads: usize) -> Demand {
        let threads = threads.min(self.items.len());
        Demand { time: self.time / threads as u32, bytes: threads * QUICK.bytes }.capped(self.common.limits)
    }

    fn time_limit(&self) -> Duration {
        self.common.limits.time
    }

    fn waiting_bytes(&self) -> usize {
        self.items.len() * (size_of::<Box<str>>() + self.common.shared.result_bytes())
    }

    fn run(&self, watch: &Watch) -> Result<BatchRest, ApiError> {
        let Common { shared, limits, .. } = &*self.common;
        let prepare = |index: usize| shared.task(&self.items[index], *limits);
        let finish = |index: usize, outcome| self.common.result(index, &self.items[index], outcome);
        let gather = |first, results: Vec<Result<Vec<u8>, Deferred>>| {
            let (mut pieces, mut index) = (vec![], first);
            for run in results.chunk_by(|a, b| a.is_ok() && b.is_ok()) {
                pieces.push(match &run[0] {
                    Ok(_) => Ok(self.common.piece(index, run.iter().flatten())?),
                    Err(task) => Err((*task, self.items[index].clone())),
                });
                index += run.len();
            }
            Ok(pieces)
        };
        let mut deferred = vec![];
        let pieces = run_quick(self.items.len(), watch, prepare, finish, gather)?.into_iter().flatten();
        let pieces = Mutex::new(pieces.map(|piece| piece.map_err(|task| deferred.push(task)).ok()).collect());
        self.common.check_time(deferred.iter().map(|(task, _)| task.demand.time).sum())?;
        Ok(BatchRest { deferred, common: Arc::clone(&self.common), pieces })
    }
}

impl BatchRest {
    /// Whether every item was quick, so that running this takes no time.
    pub fn is_empty(&self) -> bool {
        self.deferred.is_empty()
    }
}

impl Task for BatchRest {
    type Output = Vec<Vec<u8>>;

    fn demand(&self, threads: usize) -> Demand {
        let tasks = || self.deferred.iter().map(|(task, _)| task);
        let threads =
            if tasks().all(|task| task.is_serial) { threads.min(tasks().len().max(1)) } else { threads };
        let bytes =
            |task: &Deferred| task.demand.bytes * threads.min(tasks().len()) + task.bytes_a_thread * threads;
        let time = tasks().map(|task| task.demand.time).sum::<Duration>() / threads as u32;
        Demand { time, bytes: tasks().map(bytes).max().unwrap_or(0) }.capped(self.common.limits)
    }

    fn time_limit(&self) -> Duration {
        self.common.limits.time
    }

    fn waiting_bytes(&self) -> usize {
        size_of_val(&*self.deferred)
    }

    /// Only once, since it hands the pieces over.
    fn run(&self, watch: &Watch) -> Result<Vec<Vec<u8>>, ApiError> {
        let Common { shared, limits, .. } = &*self.common;
        let prepare = |place: usize| shared.task(&self.deferred[place].1, *limits);
        let finish = |place: usize, outcome| {
            let (task, item) = &self.deferred[place];
            self.common.piece(task.index, [&self.common.result(task.index, item, outcome)?].into_iter())
        };
        let tasks: Vec<_> =
            (0..).zip(&self.deferred).map(|(place, (task, _))| Deferred { index: place, ..*task }).collect();
        let mut later = run_deferred(&tasks, *limits, watch, prepare, finish)?.into_iter();
        let pieces = std::mem::take(&mut *self.pieces.lock()).into_iter();
        let pieces = pieces.filter_map(|piece| piece.or_else(|| later.next()));
        let totals =
            shared.sum(self.common.parts.iter().filter_map(OnceLock::get)).totals(self.common.parts.len());
        Ok([BatchReply::OPENING.into()]
            .into_iter()
            .chain(pieces)
            .chain([BatchReply::closing(&totals)?])
            .collect())
    }
}

impl Common {
    /// The JSON of an item's result.
    fn result(
        &self,
        index: usize,
        item: &str,
        outcome: Result<(Holding, PriceReply), ApiError>,
    ) -> Result<Vec<u8>, ApiError> {
        let (result, part) = self.shared.result(item, outcome, self.observer)?;
        self.parts[index].get_or_init(|| part);
        Ok(result)
    }

    /// The part of the reply for consecutive results, from this item on.
    fn piece<'a>(
        &self,
        first: usize,
        results: impl Iterator<Item = &'a Vec<u8>>,
    ) -> Result<Vec<u8>, ApiError> {
        let parts: Vec<&[u8]> =
            (first > 0).then_some(&[][..]).into_iter().chain(results.map(Vec::as_slice)).collect();
        let piece = parts.join(&b',');
        self.check_reply_bytes(self.written_bytes.fetch_add(piece.len(), Relaxed)).map(|()| piece)
    }

    fn check_reply_bytes(&self, bytes: usize) -> Result<(), ApiError> {
        let most = self.limits.bytes / 4;
        if bytes <= most {
            return Ok(());
        }
        let message = format!(
            "give results past the limit of {} MB: send fewer items or scenarios at a time",
            most >> 20
        );
        Err(ApiError::field(Code::PastLimit, "items", message))
    }

    /// Takes the items' predicted time on one thread. Forecasts are rough, so a batch gets the benefit of the doubt.
    fn check_time(&self, time: Duration) -> Result<Duration, ApiError> {
        if time / (2 * self.threads as u32) <= self.limits.time {
            return Ok(time);
        }
        let message = format!(
            "are predicted to take far more than the {} s of a synchronous call: send them as a job",
            self.limits.time.as_secs()
        );
        Err(ApiError::field(Code::PastLimit, "items", message))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const LIMITS: Limits = Limits { time: Duration::from_secs(60), bytes: 1 << 30 };

    fn batch(names: usize, items: &[Value]) -> Vec<u8> {
        let asset = |i| json!({"name": format!("N{i}"), "spot": 50 + i, "volatility": 0.2});
        let mut assets: Vec<_> = (0..names).map(asset).collect();
        assets[names - 1]["dividends"] = json!([{"time": -1, "amount": 1}, {"time": 0.5, "amount": 1}]);
        let market = json!({"rate": 0.05, "correlation": 0.3, "assets": assets});
        json!({"market": market, "items": items}).to_string().into_bytes()
    }

    fn item(assets: Value, on: Value) -> Value {
        let contract =
            json!({"right": "call", "on": on, "strike": 100, "maturity": 1, "exercise": "european"});
        json!({"id": 1, "assets": assets, "contract": contract})
    }

    #[test]
    fn items_take_their_assets_from_a_market_of_50_000_names() {
        let items = [
            item(json!(["N50"]), json!(null)),
            item(json!(["N7", "N49999"]), json!("geometric")),
            item(json!(null), json!("max")),
        ];
        let watch = Watch::default();
        let reply =
            BatchTask::read(&batch(50_000, &items), LIMITS, 1, &(), &watch).unwrap().run(&watch).unwrap();
        let reply = reply.run(&watch).unwrap().concat();
        let results = serde_json::from_slice::<Value>(&reply).unwrap()["results"].take();
        // By the formula of Black and Scholes.
        assert!((results[0]["result"]["price"].as_f64().unwrap() - 10.450_584).abs() < 1e-6, "{results}");
        assert_eq!(results[1]["error"]["errors"][0]["field"], "market.assets[49999].dividends");
        assert_eq!(results[2]["error"]["errors"][0]["field"], "assets");

        let error = Batch::read(&batch(50_001, &items)).err().unwrap();
        assert_eq!(
            (error.code, error.errors[0].field.to_string()),
            (Code::PastLimit, "market.assets".into())
        );
    }

    #[test]
    fn a_cancelled_batch_is_not_checked() {
        let watch = Watch::default();
        let body = batch(2, &[item(json!(["N0"]), json!(null))]);
        assert!(BatchTask::read(&body, LIMITS, 1, &(), &watch).is_ok());
        watch.cancel();
        assert!(BatchTask::read(&body, LIMITS, 1, &(), &watch).is_err());
    }
}
