//! A note, as its issuer sees it: every payment is negative, and stopping is calling it.
//!
//! Money is scaled so that the notional equals the strike. The repayment `notional · min(f/K, 1)` is then `K − (K − f)⁺`:
//! the issuer repays the notional, and holds a put.

use super::{Contract, Level, Payoff};
use crate::market::Dynamics;
use crate::simd::Column;
use crate::{Barrier, Exercise, Note};

/// Its state is three columns: 1 where the put is in, the coupons that are remembered, and 1 where it has been autocalled.
#[derive(Debug)]
pub struct IssuedNote {
    put: Payoff,
    note: Note,
    barrier: Option<Barrier>,
    exercise: Exercise,
    /// By event: its time, and what happens then.
    times: Vec<f64>,
    events: Vec<Event>,
}

/// In the order in which they happen at one time.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Event {
    Observation,
    Coupon,
    Autocall(f32),
    Maturity,
}

impl IssuedNote {
    /// Levels are in the unit of the put's strike.
    pub fn new(put: Payoff, note: Note, barrier: Option<Barrier>, maturity: f64) -> Self {
        let (payments, mut events) = (&note.payment_times, vec![]);
        events.extend(
            barrier
                .iter()
                .flat_map(|barrier| &barrier.observation_times)
                .map(|&time| (time, Event::Observation)),
        );
        events.extend(payments.iter().map(|&time| (time, Event::Coupon)));
        events.extend(note.autocall_level.iter().flat_map(|&level| {
            note.call_times().iter().map(move |&time| (time, Event::Autocall(level as f32)))
        }));
        events.push((payments[payments.len() - 1], Event::Maturity));
        events.sort_by(|a, b| a.partial_cmp(b).expect("times and levels are numbers"));
        let (times, events) = events.into_iter().unzip();
        Self { exercise: note.exercise(maturity), put, note, barrier, times, events }
    }
}

impl Contract for IssuedNote {
    fn payoff(&self) -> &Payoff {
        &self.put
    }

    fn exercise(&self) -> &Exercise {
        &self.exercise
    }

    fn holder_sign(&self) -> f64 {
        -1.0
    }

    /// At most, every coupon and the notional are paid, each when it costs the most.
    fn limits(&self, market: &Dynamics) -> (f64, f64) {
        let coupons = (self.note.payment_times.len() + self.note.missed_coupons) as f64 * self.note.coupon;
        (-self.put.strike * (1.0 + coupons) * market.rate.discounts(0.0, market.maturity).1, 0.0)
    }

    fn event_times(&self) -> &[f64] {
        &self.times
    }

    fn payment_times(&self) -> &[f64] {
        &self.note.payment_times
    }

    fn levels(&self) -> Vec<Level<'_>> {
        let on =
            |value: Option<f64>, times, jump| value.map(|value| Level { value, times, jump, barrier: None });
        let (Note { coupon_trigger, autocall_level, payment_times, .. }, strike) =
            (&self.note, self.put.strike);
        let coupons = strike * self.note.coupon * (payment_times.len() + self.note.missed_coupons) as f64;
        [
            self.barrier.as_ref().map(|barrier| barrier.as_level(strike)),
            on(*coupon_trigger, payment_times, coupons),
            on(*autocall_level, self.note.call_times(), coupons),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    fn counter(&self) -> Option<usize> {
        self.note.memory.then_some(1)
    }

    fn initial_state(&self) -> Vec<f32> {
        vec![
            self.barrier.as_ref().is_none_or(|barrier| barrier.touched).into(),
            self.note.missed_coupons as f32,
            0.0,
        ]
    }

    fn apply(&self, event: usize, underlying: &Column, state: &mut [Column]) -> Column {
        let [touched, missed, ended] = state else { unreachable!("a note has three columns") };
        let (notional, was_ended) = (self.put.strike as f32, *ended);
        let reaches = |level: f32| {
            Column::from_fn(|path| (underlying[path] >= level - Level::ROUNDING * level.abs()).into())
        };
        let cash = match self.events[event] {
            Event::Observation => {
                self.barrier.iter().for_each(|barrier| barrier.observe(underlying, touched));
                return Column::ZERO;
            }
            Event::Coupon => {
                let (paid, owed) =
                    (self.note.coupon_trigger.map_or(Column::ONE, |level| reaches(level as f32)), *missed);
                *missed = Column::from_fn(|path| {
                    f32::from(self.note.memory) * (1.0 - paid[path]) * (owed[path] + 1.0)
                });
                Column::from_fn(|path| -notional * self.note.coupon as f32 * paid[path] * (owed[path] + 1.0))
            }
            Event::Autocall(level) => {
                let called = reaches(level);
                *ended = Column::from_fn(|path| was_ended[path].max(called[path]));
                Column::from_fn(|path| -notional * called[path])
            }
            Event::Maturity => Column::from_fn(|path| touched[path] * (notional - underlying[path]).max(0.0)),
        };
        Column::from_fn(|path| cash[path] * (1.0 - was_ended[path]))
    }

    fn ended(&self, state: &[Column]) -> u64 {
        state[2].above(&Column::ZERO)
    }

    fn on_stopping(&self, discount: f32, state: &[Column], payoff: &mut Column) {
        *payoff = Column::from_fn(|path| (state[2][path] - 1.0) * discount * self.put.strike as f32);
    }
}
