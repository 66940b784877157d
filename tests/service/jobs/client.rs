//! Items to submit, and the routes of jobs.

use serde_json::{Value, json};

use crate::harness::{Reply, Service, eventually};
use crate::requests::{endless, max_call, with};

pub struct Job<'a> {
    service: &'a Service,
    pub id: String,
}

impl Service {
    pub fn submit(&self, batch: &Value) -> Job<'_> {
        self.job(&accepted(&self.post("/v1/jobs", batch)))
    }

    pub fn job(&self, id: &str) -> Job<'_> {
        Job { service: self, id: id.into() }
    }

    /// What the synchronous route gives, without timings.
    pub fn batch_results(&self, batch: &Value) -> Vec<Value> {
        timeless(&self.post("/v1/batch", batch).ok())
    }

    pub fn await_ready(&self, status: u16) -> Reply {
        eventually("/ready", || self.get("/ready").status == status);
        self.get("/ready")
    }
}

impl Job<'_> {
    pub fn get(&self, rest: &str) -> Reply {
        self.service.get(&format!("/v1/jobs/{}{rest}", self.id))
    }

    pub fn delete(&self, query: &str) -> Reply {
        self.service.send("DELETE", &format!("/v1/jobs/{}{query}", self.id), &[], b"")
    }

    pub fn finished(&self) -> u64 {
        self.get("").ok()["progress"]["finished"].as_u64().unwrap()
    }

    pub fn await_status(&self, status: &str) -> Value {
        eventually(status, || serde_json::from_str::<Value>(&self.get("").text).unwrap()["status"] == status);
        self.get("").ok()
    }

    /// Of a job that has ended, page by page and without timings.
    pub fn results(&self, limit: usize) -> Vec<Value> {
        let (mut results, mut offset) = (vec![], Some(0));
        while let Some(from) = offset {
            let page = self.get(&format!("/results?offset={from}&limit={limit}")).ok();
            assert!(page["results"].as_array().unwrap().len() <= limit);
            results.extend(timeless(&page));
            offset = page.get("next_offset").map(|next| next.as_u64().filter(|&next| next > from).unwrap());
        }
        results
    }

    pub fn await_results(&self) -> Vec<Value> {
        self.await_status("done");
        self.results(1000)
    }
}

/// The job's id.
#[track_caller]
pub fn accepted(reply: &Reply) -> String {
    assert_eq!(reply.status, 202, "{}", reply.text);
    let id = serde_json::from_str::<Value>(&reply.text).unwrap()["id"].as_str().unwrap().to_owned();
    assert_eq!(reply.header("location"), format!("/v1/jobs/{id}"));
    id
}

pub fn timeless(page: &Value) -> Vec<Value> {
    let mut results = page["results"].as_array().unwrap().clone();
    for result in results.iter_mut().filter_map(|item| item.get_mut("result")) {
        result.as_object_mut().unwrap().remove("cost").unwrap();
    }
    results
}

pub fn ids(results: &[Value]) -> Vec<u64> {
    results.iter().map(|result| result["id"].as_u64().unwrap()).collect()
}

/// Numbers the items, and gives them a market to share.
pub fn batch(items: impl IntoIterator<Item = Value>) -> Value {
    let items: Vec<_> = (0..).zip(items).map(|(id, item)| with(item, "/id", json!(id))).collect();
    json!({"market": {"rate": 0.05, "assets": [{"spot": 100, "volatility": 0.2}]}, "items": items})
}

/// Puts that a formula prices, each to another value.
pub fn quick(count: usize) -> impl Iterator<Item = Value> {
    (0..count).map(|n| {
        let strike = 80.0 + n as f64 / 100.0;
        json!({"contract": {"right": "put", "strike": strike, "maturity": 1, "exercise": "european"}})
    })
}

/// A batch of [`quick`] items that all have this id.
pub fn named(id: &str, count: usize) -> Value {
    with(batch([]), "/items", quick(count).map(|item| with(item, "/id", json!(id))).collect())
}

/// An item that outlasts any test.
pub fn stuck() -> Value {
    with(endless(), "/accuracy/time_limit_ms", json!(3_600_000))
}

/// Items that take about a tenth of a second.
pub fn sampled(count: usize) -> impl Iterator<Item = Value> {
    let item = with(max_call("ls"), "/settings/test_paths", json!(500_000));
    (0..count).map(move |seed| with(item.clone(), "/seed", json!(seed)))
}
