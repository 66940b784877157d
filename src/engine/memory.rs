//! Memory for requests in flight and for their replies, reserved before it is used.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use snell_api::wire::ApiError;
use tokio::sync::Notify;
use tokio::time::sleep;

use crate::metrics::METRICS;

/// A reservation of up to this size is never refused. The limit on connections bounds their sum.
const ALWAYS_GRANTED: usize = 32 << 10;
/// For stalled transfers to give up their memory.
const RELEASE_TIME: Duration = Duration::from_millis(50);
/// A transfer that makes no progress for this long has stalled.
const STALL_TIME: Duration = Duration::from_secs(1);

pub(super) struct RequestMemory {
    capacity: usize,
    used: AtomicUsize,
    wanted: Notify,
}

/// Bytes that go back when this is dropped.
pub struct Reservation {
    memory: Arc<RequestMemory>,
    bytes: usize,
}

impl RequestMemory {
    pub fn new(capacity: usize) -> Arc<Self> {
        Arc::new(Self { capacity, used: AtomicUsize::new(0), wanted: Notify::new() })
    }

    pub fn reserve(self: &Arc<Self>) -> Reservation {
        Reservation { memory: Arc::clone(self), bytes: 0 }
    }
}

impl Reservation {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Large requests leave an eighth to small ones. Their sizes are cautious bounds, so the largest gets the rest.
    pub fn try_resize(&mut self, bytes: usize) -> Result<(), ApiError> {
        let (capacity, held) = (self.memory.capacity, self.bytes);
        let for_large = capacity - capacity / 8;
        let bytes = bytes.min(for_large);
        let ceiling = match bytes {
            _ if bytes <= held.max(ALWAYS_GRANTED) => usize::MAX,
            _ if bytes <= capacity / 64 => capacity,
            _ => for_large,
        };
        // Small requests do not count against a large one that would otherwise be alone.
        let fits = |used: usize| used - held + bytes <= ceiling || used - held <= capacity / 8;
        if self
            .memory
            .used
            .fetch_update(Relaxed, Relaxed, |used| fits(used).then(|| used - held + bytes))
            .is_err()
        {
            self.memory.wanted.notify_waiters();
            return Err(ApiError::busy("other requests hold the memory for requests", STALL_TIME));
        }
        METRICS.request_memory_bytes.add(bytes as i64 - held as i64);
        self.bytes = bytes;
        Ok(())
    }

    /// Like [`try_resize`](Self::try_resize), but waits a moment for room.
    pub async fn resize(&mut self, bytes: usize) -> Result<(), ApiError> {
        let asked = Instant::now();
        while let Err(refusal) = self.try_resize(bytes) {
            if asked.elapsed() > RELEASE_TIME {
                return Err(refusal);
            }
            sleep(RELEASE_TIME / 10).await;
        }
        Ok(())
    }

    /// Completes when a transfer that has made no progress since this call should give way to another request.
    pub fn stalled(&self) -> impl Future<Output = ()> + use<> {
        let memory = Arc::clone(&self.memory);
        async move {
            sleep(STALL_TIME).await;
            memory.wanted.notified().await;
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.memory.used.fetch_sub(self.bytes, Relaxed);
        METRICS.request_memory_bytes.sub(self.bytes as i64);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_requests_leave_room_for_small_ones_and_give_their_memory_back() {
        let memory = RequestMemory::new(64 << 20);
        let [mut first, mut second] = [(); 2].map(|()| memory.reserve());
        first.try_resize(100 << 20).unwrap();
        assert!(second.try_resize(2 << 20).is_err());

        let mut small = [(); 9].map(|()| memory.reserve());
        let granted = small.each_mut().map(|small| small.try_resize(1 << 20).is_ok());
        assert_eq!(granted.iter().filter(|&&granted| granted).count(), 8);
        second.try_resize(ALWAYS_GRANTED).unwrap();
        drop(first);
        second.try_resize(56 << 20).unwrap();
    }
}
