//! Many tasks on the current rayon pool, each of which succeeds, fails or panics alone.
//!
//! Light ones, which are quick or can use only one thread, run side by side. The others then run in turn, with all
//! the threads and all the memory, as they would alone: so their time limits give the same results.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use snell_pricing::Watch;

use super::{Demand, Limits, Task, isolate};
use crate::wire::{ApiError, Code};

/// Longest predicted time on one thread of a quick task.
pub const LIGHT: Duration = Duration::from_millis(30);
/// Most tasks that a thread takes at a time.
const MOST_TAKEN: usize = 64;

/// Prepares and runs tasks `0..count`, and gives in order what `finish` makes of each outcome. A task comes with a
/// context `C` for that. One that is not light is prepared twice, so that none is kept waiting in memory.
///
/// Each task's time limit counts from its own start, and all have `limits.time` from the watch's. Once that has
/// passed or the watch is hurried, those not yet begun fail as `out_of_time`. The whole fails only if it is
/// cancelled, or `finish` fails.
pub fn run_all<C, T: Task, E: From<ApiError>, Finished: Send>(
    count: usize,
    limits: Limits,
    watch: &Watch,
    prepare: impl Fn(usize) -> Result<(C, T), E> + Sync,
    finish: impl Fn(usize, Result<(C, T::Output), E>) -> Result<Finished, ApiError> + Sync,
) -> Result<Vec<Finished>, ApiError> {
    let own_watch = || watch.renewed_within(limits.time).map_err(|_| not_begun());
    let prepare = |index| {
        own_watch()?;
        isolate(|| Ok(prepare(index)))?
    };
    let run = |index, prepared: Result<(C, T), E>| {
        let outcome =
            prepared.and_then(|(context, task)| Ok((context, isolate(|| task.run(&own_watch()?))?)));
        // A cancelled task has not failed, and must not be reported so.
        watch.check()?;
        finish(index, outcome)
    };

    let threads = rayon::current_num_threads();
    let light = side_by_side(count, |index| match prepare(index) {
        Ok((_, task)) if threads > 1 && !is_light(&task, threads, limits) => Ok(None),
        prepared => run(index, prepared).map(Some),
    })?;
    light.enumerate().map(|(index, done)| done.map_or_else(|| run(index, prepare(index)), Ok)).collect()
}

fn is_light(task: &impl Task, threads: usize, limits: Limits) -> bool {
    let judged = isolate(|| {
        let Demand { time, bytes } = task.demand(1);
        let needs_one_thread = || time < task.time_limit() && task.demand(threads).time >= time;
        Ok(bytes <= limits.bytes / threads && (time <= LIGHT || needs_one_thread()))
    });
    judged.unwrap_or(false)
}

/// Not `par_iter`: a thread that waits within one task would steal others, while that task's clock runs.
fn side_by_side<T: Send>(
    count: usize,
    work: impl Fn(usize) -> Result<T, ApiError> + Sync,
) -> Result<impl Iterator<Item = T>, ApiError> {
    let (next, taken) =
        (AtomicUsize::new(0), (count / (16 * rayon::current_num_threads())).clamp(1, MOST_TAKEN));
    let by_thread = rayon::broadcast(|_| {
        let starts =
            std::iter::repeat_with(|| next.fetch_add(taken, Relaxed)).take_while(|&start| start < count);
        let run = |start: usize| {
            Ok((start, (start..count.min(start + taken)).map(&work).collect::<Result<_, _>>()?))
        };
        starts.map(run).collect::<Result<Vec<(usize, Vec<T>)>, ApiError>>()
    });
    let mut runs = vec![];
    for own in by_thread {
        runs.extend(own?);
    }
    runs.sort_unstable_by_key(|(start, _)| *start);
    Ok(runs.into_iter().flat_map(|(_, outputs)| outputs))
}

fn not_begun() -> ApiError {
    let detail =
        "the batch's time ran out before this item began: send it again, in a smaller batch or a job";
    ApiError::new(Code::OutOfTime, detail)
}

#[cfg(test)]
mod tests {
    use rayon::ThreadPoolBuilder;
    use rayon::prelude::*;

    use super::*;

    /// From 3 on it is not light. Numbers 2 and 4 panic.
    struct Numbered(usize);

    impl Task for Numbered {
        type Output = ();

        fn demand(&self, _: usize) -> Demand {
            Demand { time: Duration::from_secs(if self.0 < 3 { 0 } else { 3600 }), bytes: 0 }
        }

        fn time_limit(&self) -> Duration {
            LIGHT
        }

        fn waiting_bytes(&self) -> usize {
            0
        }

        fn run(&self, _: &Watch) -> Result<(), ApiError> {
            (0..8).into_par_iter().for_each(|_| assert!(self.0 != 2 && self.0 != 4, "broken"));
            Ok(())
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
