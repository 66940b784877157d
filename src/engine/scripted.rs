//! A task for tests, which claims one cost and does anything.

use std::time::Duration;

use snell_api::tasks::{Demand, Task};
use snell_api::wire::ApiError;
use snell_pricing::Watch;

pub struct Scripted<F> {
    pub predicted: Duration,
    pub work: F,
}

impl<F: Fn(&Watch) -> Result<(), ApiError> + Send + Sync + 'static> Task for Scripted<F> {
    type Output = ();

    fn demand(&self, _: usize) -> Demand {
        Demand { time: self.predicted, bytes: 0 }
    }

    fn time_limit(&self) -> Duration {
        Duration::from_secs(60)
    }

    fn waiting_bytes(&self) -> usize {
        0
    }

    fn run(&self, watch: &Watch) -> Result<(), ApiError> {
        (self.work)(watch)
    }
}
