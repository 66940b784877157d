//! Which work has the cores and the memory: start-time fair queueing.
//!
//! Work of one owner and about one size shares a first-come queue. Each queue has a virtual time, which advances by the
//! core-seconds that it uses over its share, and the queues that are furthest behind run. So short work passes long
//! work, and every queue keeps its share however full the others are.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::{Duration, Instant};

use snell_api::wire::ApiError;

use super::work::{Kind, Work};
use crate::owner::Owner;

/// How often the cores are shared out again.
pub const TICK: Duration = Duration::from_millis(10);
/// Seconds of all the cores by which a queue that was idle starts ahead of the others.
const HEAD_START: f64 = 0.05;
/// An owner's calls have this many times the share of an owner's jobs.
const CALLS_OVER_JOBS: f64 = 8.0;
/// Seconds after which running work goes to the back of its queue, or sooner if it far outlasts its forecast.
const LONGEST_TURN: f64 = 1.0;
/// Work gets at most a thread for each of the first of these, and at least one for each of the second, in seconds.
const SECONDS_A_THREAD: (f64, f64) = (0.002, 0.5);
/// Work that needs at most this share of the memory passes work that waits for memory.
const SMALL_SHARE: usize = 32;

pub struct Schedule {
    threads: usize,
    bytes: usize,
    queue_limit: usize,
    pub entries: BTreeMap<u64, Entry>,
    /// Numbers entries and turns.
    counter: u64,
    virtual_times: HashMap<Queue, f64>,
    /// The least virtual time, so that a queue saves up no credit while it is idle.
    floor: f64,
    charged: Instant,
}

pub struct Entry {
    pub work: Work,
    pub threads: usize,
    pub state: State,
    queue: Queue,
    /// Its place in the queue, and the seconds that it has run there.
    turn: (u64, f64),
    core_seconds_left: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    Waiting,
    Running,
    Paused,
    /// It must end, since a call needs its memory.
    Evicted,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Queue {
    owner: Owner,
    of_jobs: bool,
    size_class: u8,
}

impl Schedule {
    pub fn new(threads: usize, bytes: usize, queue_limit: usize) -> Self {
        let (entries, virtual_times, charged) = (BTreeMap::new(), HashMap::new(), Instant::now());
        Self { threads, bytes, queue_limit, entries, counter: 0, virtual_times, floor: 0.0, charged }
    }

    /// Returns the entry's number. Refuses a call whose queue is full, or too long for its patience.
    pub fn add(&mut self, work: Work, now: Instant) -> Result<u64, ApiError> {
        let queue = Queue { owner: work.owner, of_jobs: work.is_job(), size_class: work.cost.size_class() };
        let (waiting, wait) = self.ahead(queue, work.cost.core_seconds);
        if waiting >= self.queue_limit && !wait.is_zero() && !work.is_job() {
            return Err(ApiError::busy("the queue is full", wait / (waiting as u32 + 1)));
        }
        if wait > work.patience() {
            let detail =
                format!("the predicted wait of {} ms is too long for the time limit", wait.as_millis());
            return Err(ApiError::busy(detail, wait - work.patience()));
        }
        self.counter += 1;
        let (threads, turn) = (self.threads_for(&work, queue, now), (self.counter, 0.0));
        let entry = Entry {
            work,
            threads,
            state: State::Waiting,
            queue,
            turn,
            core_seconds_left: work.cost.core_seconds,
        };
        self.entries.insert(self.counter, entry);
        Ok(self.counter)
    }

    pub fn remove(&mut self, number: u64, now: Instant) {
        self.charge(now);
        self.entries.remove(&number);
    }

    /// How many wait in the queue, and for how long it would hold up work of this size.
    fn ahead(&self, queue: Queue, core_seconds: f64) -> (usize, Duration) {
        let rivals = || self.entries.values().filter(|entry| entry.queue == queue);
        let waiting = rivals().filter(|entry| entry.state == State::Waiting).count();
        if rivals().map(|entry| entry.threads).sum::<usize>() < self.threads {
            return (waiting, Duration::ZERO);
        }
        // Longer work takes turns with it, and so delays it by no more than its own length.
        let most = core_seconds.max(LONGEST_TURN * self.threads as f64);
        let ahead: f64 = rivals().map(|entry| entry.core_seconds_left.clamp(1e-6, most)).sum();
        (waiting, Duration::from_secs_f64(ahead / self.threads as f64))
    }

    /// One thread each is the most efficient, so work splits the threads with calls that are no longer, owner by owner.
    fn threads_for(&self, work: &Work, queue: Queue, now: Instant) -> usize {
        let queues = self.entries.values().map(|entry| entry.queue);
        let rivals = queues.filter(|other| !other.of_jobs && other.size_class <= queue.size_class);
        let (own, others): (Vec<_>, Vec<_>) =
            rivals.map(|other| other.owner).partition(|owner| *owner == queue.owner);
        let share =
            self.threads as f64 / ((1 + own.len()) * (1 + HashSet::<Owner>::from_iter(others).len())) as f64;
        let time_left = work.deadline().map_or(f64::MAX, |deadline| (deadline - now).as_secs_f64());
        let [most, least] = [SECONDS_A_THREAD.0, SECONDS_A_THREAD.1.min(time_left / 4.0)]
            .map(|seconds| (work.cost.core_seconds / seconds).ceil());
        (share.round().min(most).max(least) as usize).clamp(1, work.cost.threads)
    }

    /// Sets the state of each entry.
    pub fn plan(&mut self, now: Instant) {
        self.charge(now);
        let is_due = |entry: &Entry| {
            entry.state != State::Waiting && entry.work.deadline().is_some_and(|end| end <= now)
        };
        let virtual_time =
            |queue| self.virtual_times.get(&queue).map_or(self.floor, |time| time.max(self.floor));
        let mut order: Vec<_> =
            self.entries.values_mut().map(|entry| (virtual_time(entry.queue), entry)).collect();
        order.sort_by(|(a_time, a), (b_time, b)| {
            is_due(b).cmp(&is_due(a)).then(a_time.total_cmp(b_time)).then(a.turn.0.cmp(&b.turn.0))
        });

        let holders = order.iter().filter(|(_, entry)| entry.state != State::Waiting);
        let mut free_bytes = self.bytes.saturating_sub(holders.map(|(_, entry)| entry.work.cost.bytes).sum());
        let (mut free_threads, mut lacking_bytes) = (self.threads, 0);
        for (time, entry) in order.iter_mut().filter(|(_, entry)| entry.state != State::Evicted) {
            // Half of its threads will do: the system shares out the excess, and no core idles.
            let has_cores = 2 * free_threads >= entry.threads || is_due(entry);
            if entry.state == State::Waiting {
                let bytes = entry.work.cost.bytes.min(self.bytes);
                if !has_cores || (lacking_bytes > 0 && bytes > self.bytes / SMALL_SHARE) {
                    continue;
                }
                if bytes > free_bytes {
                    lacking_bytes = if entry.work.is_job() { lacking_bytes } else { bytes - free_bytes };
                    continue;
                }
                free_bytes -= bytes;
            }
            entry.state = if has_cores { State::Running } else { State::Paused };
            if has_cores {
                free_threads = free_threads.saturating_sub(entry.threads);
                self.floor = self.floor.max(*time - HEAD_START * self.threads as f64);
            }
        }
        self.evict(lacking_bytes);
    }

    /// Advances the virtual times. An owner's share is split among its queues, with more for the shorter work.
    fn charge(&mut self, now: Instant) {
        let seconds = (now - std::mem::replace(&mut self.charged, now)).as_secs_f64();
        let queues: HashSet<_> = self.entries.values().map(|entry| entry.queue).collect();
        let weight = |queue: &Queue| 1.0 / (1.0 + f64::from(queue.size_class));
        for entry in self.entries.values_mut().filter(|entry| entry.state == State::Running) {
            let (queue, threads) = (entry.queue, entry.threads as f64);
            let siblings =
                queues.iter().filter(|other| (other.owner, other.of_jobs) == (queue.owner, queue.of_jobs));
            let share = weight(&queue) / siblings.map(weight).sum::<f64>();
            let share = if queue.of_jobs { share / CALLS_OVER_JOBS } else { share };
            // Nothing is planned while work runs alone, and that time was taken from nobody.
            let contested = seconds.min(2.0 * TICK.as_secs_f64());
            let time = self.virtual_times.entry(queue).or_default();
            *time = time.max(self.floor) + contested * threads / share;

            entry.core_seconds_left -= seconds * threads;
            entry.turn.1 += seconds;
            if entry.turn.1 > LONGEST_TURN.min(4.0 * entry.work.cost.core_seconds / threads + HEAD_START) {
                self.counter += 1;
                entry.turn = (self.counter, 0.0);
            }
        }
    }

    /// Evicts the youngest jobs that hold this much memory, if there are such.
    fn evict(&mut self, mut bytes: usize) {
        let yields =
            |entry: &Entry| entry.work.kind == Kind::Job { evictable: true } && entry.state != State::Waiting;
        let jobs: Vec<_> = self.entries.values_mut().rev().filter(|entry| yields(entry)).collect();
        if jobs.iter().map(|entry| entry.work.cost.bytes).sum::<usize>() >= bytes {
            for entry in jobs {
                if bytes > 0 && entry.work.cost.bytes > 0 {
                    entry.state = State::Evicted;
                }
                bytes = bytes.saturating_sub(entry.work.cost.bytes);
            }
        }
    }
}

#[cfg(test)]
mod tests;
