//! The predicted work in a lane, and the decision whether more may join it.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use snell_api::wire::ApiError;

pub(super) struct Backlog {
    slots: usize,
    queue_limit: usize,
    next_ticket: u64,
    bookings: BTreeMap<u64, Booking>,
}

struct Booking {
    predicted: Duration,
    started: Option<Instant>,
}

impl Backlog {
    pub fn new(slots: usize, queue_limit: usize) -> Self {
        Self { slots, queue_limit, next_ticket: 0, bookings: BTreeMap::new() }
    }

    /// Returns a ticket, if the queue has room and the predicted wait is within `patience`.
    pub fn book(&mut self, predicted: Duration, patience: Duration, now: Instant) -> Result<u64, ApiError> {
        let wait = self.wait(now);
        if self.bookings.len() >= self.slots.saturating_add(self.queue_limit) {
            // The time in which one place frees up, on average.
            return Err(ApiError::busy("the queue is full", wait / self.bookings.len() as u32));
        }
        if wait > patience {
            let detail =
                format!("the predicted wait of {} ms is too long for the time limit", wait.as_millis());
            return Err(ApiError::busy(detail, wait - patience));
        }
        self.next_ticket += 1;
        self.bookings.insert(self.next_ticket, Booking { predicted, started: None });
        Ok(self.next_ticket)
    }

    pub fn start(&mut self, ticket: u64, now: Instant) {
        self.bookings.entry(ticket).and_modify(|booking| booking.started = Some(now));
    }

    pub fn release(&mut self, ticket: u64) {
        self.bookings.remove(&ticket);
    }

    /// Predicted time until a newcomer would start.
    pub fn wait(&self, now: Instant) -> Duration {
        if self.bookings.len() < self.slots {
            return Duration::ZERO;
        }
        let left = |booking: &Booking| booking.predicted.saturating_sub(now - booking.started.unwrap_or(now));
        self.bookings.values().map(left).sum::<Duration>() / self.slots as u32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn refuses_what_would_wait_too_long_until_the_work_ahead_has_shrunk() {
        let (mut backlog, start) = (Backlog::new(1, 10), Instant::now());
        let running = backlog.book(10 * SECOND, Duration::ZERO, start).unwrap();
        backlog.start(running, start);

        let refusal = backlog.book(SECOND, 4 * SECOND, start).unwrap_err();
        assert_eq!(refusal.retry_after, Some(6 * SECOND));
        backlog.book(SECOND, 4 * SECOND, start + 6 * SECOND).unwrap();
        assert_eq!(backlog.wait(start + 20 * SECOND), SECOND, "overdue work hides no queued work");
    }

    #[test]
    fn the_queue_is_bounded_even_if_all_work_is_predicted_to_be_free() {
        let (mut backlog, now) = (Backlog::new(2, 1), Instant::now());
        let tickets = [(); 3].map(|()| backlog.book(Duration::ZERO, SECOND, now).unwrap());

        assert_eq!(backlog.book(Duration::ZERO, SECOND, now).unwrap_err().to_string(), "the queue is full");
        backlog.release(tickets[0]);
        backlog.book(Duration::ZERO, SECOND, now).unwrap();
    }
}
