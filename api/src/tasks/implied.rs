//! Finding the volatility at which an option has a given price.

use std::time::Duration;

use snell_pricing::{ImpliedVolatility, Stopped, Watch};

use super::{Demand, Limits, Task};
use crate::wire::path::field;
use crate::wire::reply::ImpliedVolatilityReply;
use crate::wire::request::{FieldMap, ImpliedVolatilityRequest, Resolved};
use crate::wire::{ApiError, Code, json};

pub struct ImpliedVolatilityTask {
    question: ImpliedVolatility,
    field_map: FieldMap,
    time_limit: Duration,
}

impl ImpliedVolatilityTask {
    pub fn read(body: &[u8], limits: Limits) -> Result<Self, ApiError> {
        let (Resolved { request, field_map, .. }, price) =
            json::read::<ImpliedVolatilityRequest>(body)?.resolve()?;
        let time_limit = request.accuracy.time_limit;
        limits.check_time(time_limit)?;
        let question =
            ImpliedVolatility::new(request, price).map_err(|refusal| field_map.api_error(refusal))?;
        Ok(Self { question, field_map, time_limit })
    }
}

impl Task for ImpliedVolatilityTask {
    type Output = ImpliedVolatilityReply;

    fn demand(&self, _threads: usize) -> Demand {
        self.question.forecast().into()
    }

    fn time_limit(&self) -> Duration {
        self.time_limit
    }

    fn waiting_bytes(&self) -> usize {
        0
    }

    fn run(&self, watch: &Watch) -> Result<ImpliedVolatilityReply, ApiError> {
        match self.question.solve(watch) {
            Ok(Ok(implied)) => Ok(implied.into()),
            Ok(Err(refusal)) => Err(self.field_map.api_error(refusal)),
            Err(Stopped::OutOfTime) => Err(ApiError::field(
                Code::OutOfTime,
                field!("accuracy", "time_limit_ms"),
                "passed before the volatility was found: raise it",
            )),
            Err(stopped) => Err(stopped.into()),
        }
    }
}
