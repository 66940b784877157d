//! A call or put that a barrier ends or starts.

use super::{Contract, Growths, Level, Payoff, PlainOption};
use crate::market::Dynamics;
use crate::simd::Column;
use crate::{Barrier, Exercise};

/// Its state is one column: 1 where the barrier has been touched.
#[derive(Debug)]
pub struct BarrierOption {
    pub option: PlainOption,
    pub barrier: Barrier,
}

impl Barrier {
    pub(super) fn observe(&self, underlying: &Column, touched: &mut Column) {
        let (direction, level) = (self.kind.direction() as f32, self.level as f32);
        *touched = Column::from_fn(|path| {
            if direction * (underlying[path] - level) >= -Level::ROUNDING * level.abs() {
                1.0
            } else {
                touched[path]
            }
        });
    }

    pub(super) fn as_level(&self, strike: f64) -> Level<'_> {
        Level {
            value: self.level,
            jump: (strike - self.level).abs(),
            times: &self.observation_times,
            barrier: Some(self.kind.direction()),
        }
    }
}

impl Contract for BarrierOption {
    fn payoff(&self) -> &Payoff {
        &self.option.payoff
    }

    fn exercise(&self) -> &Exercise {
        &self.option.exercise
    }

    fn limits(&self, market: &Dynamics) -> (f64, f64) {
        (0.0, self.option.limits(market).1)
    }

    /// No wait passes over an observation, so throughout it the option is either alive or not.
    fn after_waiting(&self, market: &Dynamics, end: f64, wait: f64) -> Option<Growths> {
        self.option.after_waiting(market, end, wait)
    }

    fn event_times(&self) -> &[f64] {
        &self.barrier.observation_times
    }

    fn levels(&self) -> Vec<Level<'_>> {
        vec![self.barrier.as_level(self.option.payoff.strike)]
    }

    fn initial_state(&self) -> Vec<f32> {
        vec![self.barrier.touched.into()]
    }

    fn apply(&self, _: usize, underlying: &Column, state: &mut [Column]) -> Column {
        self.barrier.observe(underlying, &mut state[0]);
        Column::ZERO
    }

    fn ended(&self, state: &[Column]) -> u64 {
        if self.barrier.kind.knocks_in() { 0 } else { state[0].above(&Column::ZERO) }
    }

    fn on_stopping(&self, _: f32, state: &[Column], payoff: &mut Column) {
        let alive = f32::from(self.barrier.kind.knocks_in());
        *payoff = Column::from_fn(|path| if state[0][path] == alive { payoff[path] } else { 0.0 });
    }
}
