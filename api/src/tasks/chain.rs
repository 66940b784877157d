//! Finding the implied volatilities of a chain of quotes, and fitting its asset.

use std::time::Duration;

use serde_json::{Map, Value};
use snell_pricing::{Chain, Stopped, Watch};

use super::{Demand, Limits, Task};
use crate::wire::reply::ChainReply;
use crate::wire::request::{ChainRequest, FieldMap, QuoteEntry, ResolvedChain};
use crate::wire::{ApiError, Code, json};

/// About what a quote takes while it is worked on and in the reply, and what a thread takes for its grids.
const QUOTE_BYTES: usize = 640;
const THREAD_BYTES: usize = 4 << 20;
/// Stands for no time limit.
const A_YEAR: Duration = Duration::from_secs(365 * 86_400);

pub struct ChainTask {
    chain: Chain,
    pub(crate) entries: Vec<QuoteEntry>,
    field_map: FieldMap,
    asset: Map<String, Value>,
    limits: Limits,
}

impl ChainTask {
    pub fn read(body: &[u8], limits: Limits) -> Result<Self, ApiError> {
        Self::new(json::read::<ChainRequest>(body)?.resolve()?, limits)
    }

    pub fn new(
        ResolvedChain { request, entries, field_map, asset }: ResolvedChain,
        limits: Limits,
    ) -> Result<Self, ApiError> {
        let chain = Chain::new(request).map_err(|refusal| field_map.api_error(refusal))?;
        Ok(Self { chain, entries, field_map, asset, limits })
    }
}

impl Task for ChainTask {
    type Output = ChainReply;

    fn demand(&self, threads: usize) -> Demand {
        Demand { time: self.chain.time(threads), bytes: threads * THREAD_BYTES }.capped(self.limits)
    }

    fn time_limit(&self) -> Duration {
        self.limits.time.min(A_YEAR)
    }

    fn waiting_bytes(&self) -> usize {
        self.entries.len() * QUOTE_BYTES
    }

    fn run(&self, watch: &Watch) -> Result<ChainReply, ApiError> {
        match self.chain.solve(self.time_limit(), watch) {
            Ok(Ok(valuation)) => {
                Ok(ChainReply::new(valuation, &self.entries, &self.chain.request().quotes, &self.asset))
            }
            Ok(Err(refusal)) => Err(self.field_map.api_error(refusal)),
            Err(Stopped::OutOfTime) => Err(ApiError::field(
                Code::OutOfTime,
                "quotes",
                "took longer than a call may: send fewer at a time",
            )),
            Err(stopped) => Err(stopped.into()),
        }
    }
}
