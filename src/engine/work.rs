//! What the scheduler knows of a piece of work.

use std::time::{Duration, Instant};

use snell_api::tasks::Task;

use crate::owner::Owner;

#[derive(Clone, Copy)]
pub struct Work {
    pub owner: Owner,
    pub kind: Kind,
    pub cost: Cost,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Reading a request or compressing a reply. It is refused unless it can start within `patience`.
    Intake { patience: Duration },
    /// Pricing for a client that waits until the deadline.
    Call { patience: Duration, deadline: Instant },
    /// If it is `evictable`, it is cancelled for a call that needs its memory.
    Job { evictable: bool },
}

/// As predicted.
#[derive(Clone, Copy, Debug)]
pub struct Cost {
    pub core_seconds: f64,
    /// The most that it can use.
    pub threads: usize,
    pub bytes: usize,
}

impl Cost {
    pub fn of(task: &impl Task, threads: usize) -> Self {
        let (alone, together) = (task.demand(1), task.demand(threads));
        // A forecast ends at the time limit, and then does not tell whether threads help.
        let (time, threads) = match alone.time {
            time if time >= task.time_limit() => (together.time * threads as u32, threads),
            time if together.time < time => (time, threads),
            time => (time, 1),
        };
        Self {
            core_seconds: time.as_secs_f64(),
            threads,
            bytes: if threads == 1 { alone.bytes } else { together.bytes },
        }
    }

    /// Class n takes up to 4ⁿ ms on one thread.
    pub fn size_class(&self) -> u8 {
        (1e3 * self.core_seconds).log(4.0).ceil() as u8
    }
}

impl Work {
    pub(super) fn is_job(&self) -> bool {
        matches!(self.kind, Kind::Job { .. })
    }

    pub(super) fn patience(&self) -> Duration {
        match self.kind {
            Kind::Intake { patience } | Kind::Call { patience, .. } => patience,
            Kind::Job { .. } => Duration::MAX,
        }
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        if let Kind::Call { deadline, .. } = self.kind { Some(deadline) } else { None }
    }

    /// The label of its metrics.
    pub(super) fn lane(&self) -> &'static str {
        match self.kind {
            Kind::Intake { .. } => "intake",
            Kind::Call { .. } if self.cost.core_seconds <= 0.03 => "cheap",
            Kind::Call { .. } => "heavy",
            Kind::Job { .. } => "spare",
        }
    }
}
