//! Reading a batch, and answering it in one call.

use std::time::Duration;

use snell_pricing::Watch;

use super::shared::{Shared, check_reply_bytes};
use super::{Demand, Limits, Observer, Task};
use crate::wire::reply::BatchReply;
use crate::wire::request::BatchRequest;
use crate::wire::{ApiError, Code, json};

/// Items whose forecasts stand for those of a longer batch.
const SAMPLE: usize = 128;

/// A batch whose shared part is checked, and whose items are still unread.
pub struct Batch {
    pub shared: Shared,
    /// The JSON of each.
    pub items: Vec<Box<str>>,
}

impl Batch {
    pub fn read(body: &[u8]) -> Result<Self, ApiError> {
        let (shared, items) = json::read::<BatchRequest>(body)?.split()?;
        Ok(Self { shared: Shared::read(shared)?, items })
    }
}

/// A batch that is answered in one call.
pub struct BatchTask {
    batch: Batch,
    limits: Limits,
    /// On one thread.
    demand: Demand,
    observer: &'static dyn Observer,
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
        let batch = Batch::read(body)?;
        let count = batch.items.len();
        let demand_of = |item: &str| watch.check().map(|()| batch.shared.demand(item, limits));
        let reply_bytes = count * batch.shared.result_bytes();
        check_reply_bytes(reply_bytes, limits)?;

        let sample: Vec<_> = batch
            .items
            .iter()
            .step_by(count.div_ceil(SAMPLE))
            .map(|item| demand_of(item))
            .collect::<Result<_, _>>()?;
        let mut time =
            sample.iter().map(|demand| demand.time).sum::<Duration>() * count as u32 / sample.len() as u32;
        // Forecasts are rough, so a batch gets the benefit of the doubt. Nor is it refused on a sample.
        let hopeless = 2 * limits.time * threads as u32;
        if time > hopeless {
            time = Duration::ZERO;
            for item in &batch.items {
                time += demand_of(item)?.time;
                if time > hopeless {
                    let message = format!(
                        "are predicted to take far more than the {} s of a synchronous call: send them as a job",
                        limits.time.as_secs()
                    );
                    return Err(ApiError::field(Code::PastLimit, "items", message));
                }
            }
        }
        // An item outside the sample may need all that a heavy slot has.
        let largest = sample.iter().map(|demand| demand.bytes).max().filter(|_| sample.len() == count);
        let demand = Demand { time, bytes: largest.unwrap_or(limits.bytes) + 2 * reply_bytes };
        Ok(Self { batch, limits, demand, observer })
    }
}

impl Task for BatchTask {
    /// JSON.
    type Output = Vec<u8>;

    fn demand(&self, threads: usize) -> Demand {
        Demand { time: (self.demand.time / threads as u32).min(self.limits.time), ..self.demand }
    }

    fn time_limit(&self) -> Duration {
        self.limits.time
    }

    fn waiting_bytes(&self) -> usize {
        size_of_val(&*self.batch.items) + self.batch.shared.json.len()
    }

    fn run(&self, watch: &Watch) -> Result<Vec<u8>, ApiError> {
        self.batch
            .shared
            .price(&self.batch.items, self.limits, watch, self.observer)
            .map(|results| BatchReply::join(&results))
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
