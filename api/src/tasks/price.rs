//! Pricing one contract, or only estimating what that would cost.

use std::sync::Arc;
use std::time::{Duration, Instant};

use snell_pricing::Watch;

use super::{CheckedJob, Demand, Limits, Task};
use crate::wire::reply::{Cost, EstimateReply, PriceReply};
use crate::wire::request::{PriceRequest, Resolved, Scenarios};
use crate::wire::{ApiError, json};

pub struct PriceTask {
    checked: CheckedJob,
    scenarios: Arc<Scenarios>,
}

impl PriceTask {
    pub fn read(body: &[u8], limits: Limits) -> Result<Self, ApiError> {
        Self::new(json::read::<PriceRequest>(body)?.resolve()?, Arc::default(), limits)
    }

    /// The request must have its part of the `scenarios`.
    pub fn new(resolved: Resolved, scenarios: Arc<Scenarios>, limits: Limits) -> Result<Self, ApiError> {
        Ok(Self { checked: CheckedJob::new(resolved, limits)?, scenarios })
    }

    pub fn estimate(&self, threads: usize) -> EstimateReply {
        let (recommended, forecasts) = self.checked.job.compare(threads);
        EstimateReply::new(recommended, forecasts)
    }
}

impl Task for PriceTask {
    type Output = PriceReply;

    fn demand(&self, threads: usize) -> Demand {
        self.checked.job.forecast(threads).into()
    }

    fn time_limit(&self) -> Duration {
        self.checked.time_limit
    }

    fn waiting_bytes(&self) -> usize {
        self.checked.waiting_bytes
    }

    fn run(&self, watch: &Watch) -> Result<PriceReply, ApiError> {
        let forecast = self.checked.job.forecast(rayon::current_num_threads());
        let started = Instant::now();
        let mut valuation = self.checked.job.price(watch)?;
        let cost = Cost::new(forecast, valuation.timings, started.elapsed());
        valuation.warnings.iter_mut().for_each(|warning| self.checked.field_map.reword(warning));
        valuation.warnings.extend_from_slice(&self.checked.warnings);
        Ok(PriceReply::new(valuation, &self.scenarios, &self.checked.field_map, self.checked.seed, cost))
    }
}
