//! How the threads and the memory budget are shared out.

use std::time::Duration;

use snell_api::tasks::Limits;

/// Longest time limit of a synchronous call.
const LONGEST_CALL: Duration = Duration::from_secs(60);

/// Every slot owns its share of memory, so running work never competes for it.
#[derive(Clone, Copy, Debug)]
pub struct Capacity {
    pub threads: usize,
    pub memory_bytes: usize,
    /// Heavy tasks that run at once. At most `threads`.
    pub heavy_slots: usize,
    /// Requests that may wait in each lane.
    pub queue_limit: usize,
}

impl Capacity {
    /// The share of heavy work in a memory budget.
    pub fn heavy_bytes(memory_bytes: usize) -> usize {
        memory_bytes / 2
    }

    pub fn heavy_threads(&self) -> usize {
        self.threads / self.heavy_slots
    }

    /// What fits a heavy slot.
    pub fn limits(&self) -> Limits {
        Limits { time: LONGEST_CALL, bytes: Self::heavy_bytes(self.memory_bytes) / self.heavy_slots }
    }

    /// One-thread slots of the cheap lane, and of the intake lane. More would leave each too little memory.
    pub(super) fn light_slots(&self) -> usize {
        self.threads.min(8)
    }

    pub(super) fn cheap_slot_bytes(&self) -> usize {
        self.memory_bytes / 8 / self.light_slots()
    }

    pub(super) fn rule_cache_bytes(&self) -> usize {
        self.memory_bytes / 8
    }

    /// For the requests in flight: their bodies and what is read from them.
    pub(super) fn request_bytes(&self) -> usize {
        self.memory_bytes / 4
    }
}
