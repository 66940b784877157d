//! How the threads and the memory budget are shared out.

use std::time::Duration;

use snell_api::tasks::Limits;

/// Longest time limit of a synchronous call.
const LONGEST_CALL: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug)]
pub struct Capacity {
    pub threads: usize,
    pub memory_bytes: usize,
    /// One request gets at most one of this many equal parts of the threads, and of its usual memory.
    pub heavy_slots: usize,
    /// Calls that may wait in each queue.
    pub queue_limit: usize,
}

impl Capacity {
    /// The most that one request may take of a memory budget.
    pub fn heavy_bytes(memory_bytes: usize) -> usize {
        memory_bytes / 2
    }

    /// The most that one request may use.
    pub fn heavy_threads(&self) -> usize {
        self.threads / self.heavy_slots
    }

    pub fn limits(&self) -> Limits {
        Limits { time: LONGEST_CALL, bytes: Self::heavy_bytes(self.memory_bytes) / self.heavy_slots }
    }

    /// A page of a job's results ends once it is this long.
    pub fn page_bytes(&self) -> usize {
        (self.memory_bytes / 128).min(16 << 20)
    }

    /// For all work that has started. The largest request leaves an eighth of the budget to the others.
    pub(super) fn work_bytes(&self) -> usize {
        Self::heavy_bytes(self.memory_bytes) + self.memory_bytes / 8
    }

    pub(super) fn rule_cache_bytes(&self) -> usize {
        self.memory_bytes / 8
    }

    /// For the requests in flight: their bodies, what is read from them, and their replies.
    pub(super) fn request_bytes(&self) -> usize {
        self.memory_bytes / 4
    }
}
