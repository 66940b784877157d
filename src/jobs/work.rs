//! Between a batch and the stored bytes: reading a submission, sizing chunks, and pricing them.

use std::ops::Range;
use std::time::Duration;

use rayon::prelude::*;
use snell_api::tasks::{Batch, Demand, Limits, Shared};
use snell_api::wire::ApiError;
use snell_api::wire::reply::{ItemReply, Sums};
use snell_api::wire::request::Id;
use snell_pricing::Watch;
use uuid::Uuid;

use super::ledger::{Input, Settled};
use super::records::{BLOCK, Outcome, SEPARATOR, encode, texts};
use super::store::{self, Fault};
use crate::engine::Cost;
use crate::metrics::METRICS;
use crate::owner::fingerprint;

/// Predicted time of a chunk of several items: the most finished work that a crash can lose.
pub const CHUNK_TIME: Duration = Duration::from_millis(200);
const CHUNK_RESULT_BYTES: usize = 4 << 20;

/// A batch whose shared part is checked. Its items are read only when their turn comes.
pub struct Submission {
    pub(super) input: Input,
    pub(super) items: usize,
    /// The key, and the fingerprint of the body.
    pub(super) idempotency: Option<(Vec<u8>, Uuid)>,
}

impl Submission {
    pub fn read(body: &[u8], idempotency_key: Option<Vec<u8>>) -> Result<Self, ApiError> {
        let Batch { shared, items } = Batch::read(body)?;
        let separator = char::from(SEPARATOR).to_string();
        let blocks = items.chunks(BLOCK).map(|block| block.join(&separator).into_bytes()).collect();
        Ok(Self {
            input: Input { shared: shared.json.into_bytes(), blocks },
            items: items.len(),
            idempotency: idempotency_key.map(|key| (key, fingerprint(body))),
        })
    }
}

/// The JSON of consecutive items.
pub struct Block {
    first: usize,
    items: Vec<String>,
}

pub struct Plan {
    /// Of chunks that are short enough, from the first item to past the last.
    pub bounds: Vec<usize>,
    /// Of pricing them all.
    pub cost: Cost,
}

impl Block {
    /// `item` is any item of the block.
    pub fn read(item: usize, file: &[u8]) -> store::Result<Self> {
        let items = texts(file).map(|text| str::from_utf8(text).map(String::from)).collect::<Result<_, _>>();
        Ok(Self { first: item - item % BLOCK, items: items.map_err(Fault::damaged)? })
    }

    pub fn holds(&self, items: &Range<usize>) -> bool {
        self.first <= items.start && items.end <= self.first + self.items.len()
    }

    pub fn plan(
        &self,
        shared: &Shared,
        items: &Range<usize>,
        limits: Limits,
        threads: usize,
        watch: &Watch,
    ) -> Result<Plan, ApiError> {
        let demand = |item: &String| watch.check().map(|()| shared.demands(item, limits, [1, threads]));
        let both = self.texts(items).par_iter().map(demand).collect::<Result<Vec<_>, _>>()?;
        let demands: Vec<Demand> = both.iter().map(|[alone, _]| *alone).collect();
        let lengths = lengths(&demands, threads, CHUNK_RESULT_BYTES / shared.result_bytes());
        let bounds = lengths.iter().scan(items.start, |bound, length| {
            *bound += length;
            Some(*bound)
        });
        // They run side by side, or the largest has all the threads.
        let largest = both.iter().max_by_key(|[alone, _]| alone.bytes);
        let bytes = largest
            .map_or(0, |[alone, together]| (alone.bytes * threads.min(items.len())).max(together.bytes));
        let core_seconds = demands.iter().map(|demand| demand.time.as_secs_f64()).sum();
        Ok(Plan {
            bounds: [items.start].into_iter().chain(bounds).collect(),
            cost: Cost { core_seconds, threads, bytes: bytes.min(limits.bytes) },
        })
    }

    pub fn price(
        &self,
        shared: &Shared,
        items: &Range<usize>,
        limits: Limits,
        watch: &Watch,
    ) -> Result<Settled, ApiError> {
        let (results, sums) = shared.price(self.texts(items), limits, watch, &*METRICS)?;
        let failed = results.iter().filter(|result| !ItemReply::is_priced(result)).count();
        Ok(Settled::new(Outcome::Priced { failed, sums: Some(sums) }, &results))
    }

    pub fn give_up(&self, item: usize, problem: ApiError) -> Settled {
        let reply = ItemReply::new(Id::find(&self.items[item - self.first]), Err(problem));
        Settled::new(Outcome::Priced { failed: 1, sums: Some(Sums::default()) }, &[encode(&reply)])
    }

    fn texts(&self, items: &Range<usize>) -> &[String] {
        &self.items[items.start - self.first..items.end - self.first]
    }
}

/// The lengths of the longest runs of items that take at most [`CHUNK_TIME`]. A slower item stands alone.
fn lengths(demands: &[Demand], threads: usize, longest: usize) -> Vec<usize> {
    let (mut lengths, mut spent) = (Vec::new(), Duration::ZERO);
    for demand in demands {
        // Only items that run side by side are sure to gain from every thread.
        let time = if demand.time <= CHUNK_TIME { demand.time / threads as u32 } else { demand.time };
        match lengths.last_mut() {
            Some(length) if *length < longest && spent + time <= CHUNK_TIME => {
                *length += 1;
                spent += time;
            }
            _ => {
                lengths.push(1);
                spent = time;
            }
        }
    }
    lengths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quick_items_travel_together_and_slow_ones_alone() {
        let cut = |milliseconds: &[u64], threads, longest| {
            let demand = |&ms| Demand { time: Duration::from_millis(ms), bytes: 0 };
            lengths(&milliseconds.iter().map(demand).collect::<Vec<_>>(), threads, longest)
        };
        assert_eq!(cut(&[0, 0, 500, 0, 0, 0, 500, 500], 8, 1000), [2, 1, 3, 1, 1]);
        assert_eq!(cut(&[20; 25], 1, 1000), [10, 10, 5]);
        assert_eq!(cut(&[20; 25], 2, 1000), [20, 5]);
        assert_eq!(cut(&[0; 5], 1, 2), [2, 2, 1]);
    }
}
