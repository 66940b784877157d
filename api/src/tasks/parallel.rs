//! Many tasks on the current rayon pool, each of which succeeds, fails or panics alone.
//!
//! The quick ones run side by side as they are prepared, and the others are deferred. Those that one thread finishes
//! well within their time limits then run side by side too, which wastes no time on waiting for other threads. The rest
//! run in turn with all the threads, as they would alone: so their time limits give the same results.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use snell_pricing::Watch;

use super::{Demand, Limits, Task, isolate};
use crate::wire::{ApiError, Code};

/// The most that a quick task is predicted to take on one thread.
pub(super) const QUICK: Demand = Demand { time: Duration::from_millis(30), bytes: 1 << 20 };
/// A task gets one thread only if its time limit is this many times its predicted time, since forecasts are rough.
const MARGIN: u32 = 8;
/// Most quick tasks that a thread takes at a time.
const MOST_TAKEN: usize = 64;

/// What a task gave, with the context that it was prepared with.
type Outcome<C, T, E> = Result<(C, <T as Task>::Output), E>;

/// A task that is not quick. It is prepared again for its turn, so that it is not kept waiting in memory.
#[derive(Clone, Copy)]
pub(super) struct Deferred {
    pub index: usize,
    /// On one thread.
    pub demand: Demand,
    /// More threads would not speed it up.
    pub is_serial: bool,
    pub bytes_a_thread: usize,
    pub time_limit: Duration,
}

/// Prepares and runs tasks `0..count`, and gives in order what `finish` makes of each outcome. A task comes with a
/// context `C` for that.
///
/// Each task's time limit counts from its own start. Once the watch is hurried or past its deadline, those not yet begun
/// fail as `out_of_time`. The whole fails only if it is cancelled, or `finish` fails.
pub fn run_all<C, T: Task, E: From<ApiError>, Finished: Send>(
    count: usize,
    limits: Limits,
    watch: &Watch,
    prepare: impl Fn(usize) -> Result<(C, T), E> + Sync,
    finish: impl Fn(usize, Outcome<C, T, E>) -> Result<Finished, ApiError> + Sync,
) -> Result<Vec<Finished>, ApiError> {
    let runs = run_quick(count, watch, &prepare, &finish, |_, run| Ok(run))?;
    let deferred: Vec<_> = runs.iter().flatten().filter_map(|task| task.as_ref().err().copied()).collect();
    let mut later = run_deferred(&deferred, limits, watch, &prepare, &finish)?.into_iter();
    let mut all = Vec::with_capacity(count);
    all.extend(runs.into_iter().flatten().filter_map(|task| task.ok().or_else(|| later.next())));
    Ok(all)
}

/// Gives in order what `gather` makes of each run of consecutive tasks. It gets the index of the first.
pub(super) fn run_quick<C, T: Task, E: From<ApiError>, Finished, Gathered: Send>(
    count: usize,
    watch: &Watch,
    prepare: impl Fn(usize) -> Result<(C, T), E> + Sync,
    finish: impl Fn(usize, Outcome<C, T, E>) -> Result<Finished, ApiError> + Sync,
    gather: impl Fn(usize, Vec<Result<Finished, Deferred>>) -> Result<Gathered, ApiError> + Sync,
) -> Result<Vec<Gathered>, ApiError> {
    let threads = rayon::current_num_threads();
    side_by_side(count, (count / (16 * threads)).clamp(1, MOST_TAKEN), threads, watch, |run, watch| {
        let (first, mut tasks) = (run.start, Vec::with_capacity(run.len()));
        for index in run {
            let prepared = begin(watch, || prepare(index));
            tasks.push(match prepared.as_ref().ok().and_then(|(_, task)| defer(index, task)) {
                Some(deferred) => Err(deferred),
                None => Ok(finish(index, complete(prepared, watch)?)?),
            });
        }
        gather(first, tasks)
    })
}

/// Gives the outcomes in the order of `tasks`.
pub(super) fn run_deferred<C, T: Task, E: From<ApiError>, Finished: Send>(
    tasks: &[Deferred],
    limits: Limits,
    watch: &Watch,
    prepare: impl Fn(usize) -> Result<(C, T), E> + Sync,
    finish: impl Fn(usize, Outcome<C, T, E>) -> Result<Finished, ApiError> + Sync,
) -> Result<Vec<Finished>, ApiError> {
    let run = |task: &Deferred, watch: &mut Watch| {
        let prepared = begin(watch, || prepare(task.index));
        Ok((task.index, finish(task.index, complete(prepared, watch)?)?))
    };
    // A thread that waits within one task helps with others, so each must be short beside every time limit.
    let longest = tasks.iter().map(|task| task.time_limit / MARGIN).min().unwrap_or_default();
    let (mut shorter, longer): (Vec<&Deferred>, Vec<_>) =
        tasks.iter().partition(|task| task.is_serial || task.demand.time <= longest);
    // The longest first, so that the threads end together.
    shorter.sort_by_key(|task| Reverse(task.demand.time));
    let bytes = shorter.iter().map(|task| task.demand.bytes).fold(1, usize::max);
    let at_once = (limits.bytes / bytes).max(1);

    let mut all = side_by_side(shorter.len(), 1, at_once, watch, |at, watch| run(shorter[at.start], watch))?;
    for task in longer {
        all.push(run(task, &mut watch.renewed())?);
    }
    all.sort_unstable_by_key(|(index, _)| *index);
    Ok(all.into_iter().map(|(_, finished)| finished).collect())
}

fn begin<P, E: From<ApiError>>(watch: &mut Watch, prepare: impl FnOnce() -> Result<P, E>) -> Result<P, E> {
    let detail =
        "the batch's time ran out before this item began: send it again, in a smaller batch or a job";
    watch.restart().map_err(|_| ApiError::new(Code::OutOfTime, detail))?;
    isolate(|| Ok(prepare()))?
}

/// A task whose forecast panics is not deferred: it fails as it runs.
fn defer(index: usize, task: &impl Task) -> Option<Deferred> {
    let demand = isolate(|| Ok(task.demand(1))).ok().filter(|demand| !demand.is_within(QUICK))?;
    let (on_two, time_limit) = (isolate(|| Ok(task.demand(2))).ok()?, task.time_limit());
    let is_serial = demand.time < time_limit && on_two.time >= demand.time;
    Some(Deferred {
        index,
        demand,
        is_serial,
        bytes_a_thread: on_two.bytes.saturating_sub(demand.bytes),
        time_limit,
    })
}

fn complete<C, T: Task, E: From<ApiError>>(
    prepared: Result<(C, T), E>,
    watch: &Watch,
) -> Result<Outcome<C, T, E>, ApiError> {
    let outcome = prepared.and_then(|(context, task)| Ok((context, isolate(|| task.run(watch))?)));
    // A cancelled task has not failed, and must not be reported so.
    watch.check()?;
    Ok(outcome)
}

/// Up to `threads` threads each take `taken` indices at a time, and have a watch of their own.
///
/// Not `par_iter`: a thread that waits within one task would steal whole others, while that task's clock runs.
fn side_by_side<T: Send>(
    count: usize,
    taken: usize,
    threads: usize,
    watch: &Watch,
    work: impl Fn(Range<usize>, &mut Watch) -> Result<T, ApiError> + Sync,
) -> Result<Vec<T>, ApiError> {
    if count == 0 {
        return Ok(vec![]);
    }
    let next = AtomicUsize::new(0);
    let by_thread = rayon::broadcast(|thread| {
        let mut watch = watch.renewed();
        let take = || {
            (thread.index() < threads).then(|| next.fetch_add(taken, Relaxed)).filter(|&start| start < count)
        };
        let run = |start: usize| Ok((start, work(start..count.min(start + taken), &mut watch)?));
        // A failure leaves nothing for the other threads to take.
        std::iter::from_fn(take)
            .map(run)
            .collect::<Result<Vec<_>, ApiError>>()
            .inspect_err(|_| next.store(count, Relaxed))
    });
    let mut runs = vec![];
    for own in by_thread {
        runs.extend(own?);
    }
    runs.sort_unstable_by_key(|(start, _)| *start);
    Ok(runs.into_iter().map(|(_, output)| output).collect())
}

#[cfg(test)]
mod tests {
    use rayon::ThreadPoolBuilder;
    use rayon::prelude::*;

    use super::*;

    /// From 3 on it is not quick. Numbers 2 and 4 panic.
    struct Numbered(usize);

    impl Task for Numbered {
        type Output = ();

        fn demand(&self, _: usize) -> Demand {
            Demand { time: Duration::from_secs(if self.0 < 3 { 0 } else { 3600 }), bytes: 0 }
        }

        fn time_limit(&self) -> Duration {
            Duration::from_secs(if self.0 == 5 { 3600 } else { 86_400 })
        }

        fn waiting_bytes(&self) -> usize {
            0
        }

        fn run(&self, _: &Watch) -> Result<(), ApiError> {
            (0..8).into_par_iter().for_each(|_| assert!(self.0 != 2 && self.0 != 4, "broken"));
            Ok(())
        }
    }

    /// Says how many were running when it began.
    struct Sociable(&'static AtomicUsize, Demand);

    impl Task for Sociable {
        type Output = usize;

        fn demand(&self, threads: usize) -> Demand {
            Demand { time: self.1.time / threads as u32, ..self.1 }
        }

        fn time_limit(&self) -> Duration {
            Duration::from_secs(10)
        }

        fn waiting_bytes(&self) -> usize {
            0
        }

        fn run(&self, _: &Watch) -> Result<usize, ApiError> {
            let running = self.0.fetch_add(1, Relaxed) + 1;
            std::thread::sleep(Duration::from_millis(50));
            self.0.fetch_sub(1, Relaxed);
            Ok(running)
        }
    }

    #[test]
    fn tasks_run_side_by_side_as_far_as_their_time_limits_and_the_memory_allow() {
        static RUNNING: AtomicUsize = AtomicUsize::new(0);
        let pool = ThreadPoolBuilder::new().num_threads(3).build().unwrap();
        for (seconds, bytes, expected) in [(1, 33, 3), (1, 34, 2), (2, 33, 1)] {
            let (limits, time) = (Limits { time: Duration::MAX, bytes: 100 }, Duration::from_secs(seconds));
            let prepare = |_| Ok::<_, ApiError>(((), Sociable(&RUNNING, Demand { time, bytes })));
            let running =
                pool.install(|| run_all(9, limits, &Watch::default(), prepare, |_, task| Ok(task?.1)));
            assert_eq!(running.unwrap().into_iter().max(), Some(expected));
        }
    }

    #[test]
    fn a_panic_in_reading_or_running_one_task_fails_that_task_alone() {
        let limits = Limits { time: Duration::MAX, bytes: 1 << 30 };
        let prepare = |index: usize| {
            assert_ne!(index, 1, "unreadable");
            Ok::<_, ApiError>(((), Numbered(index)))
        };
        for threads in [1, 3] {
            let pool = ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let code = |_, outcome: Result<_, ApiError>| Ok(outcome.err().map(|error| error.code));
            let codes = pool.install(|| run_all(6, limits, &Watch::default(), prepare, code)).unwrap();
            let failed = Some(Code::Internal);
            assert_eq!(codes, [None, failed, failed, None, failed, None]);
        }
    }
}
