//! The caller's view of running work: it can cancel, hurry, pause, and see progress.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// The part of the work that is running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Fit,
    Pilot,
    LowerBound,
    UpperBound,
}

/// Work that ended without an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Stopped {
    #[error("the work was cancelled")]
    Cancelled,
    /// Only from an exercise rule: a price always has an interval to give.
    #[error("the time limit passed before the exercise rule had its answers")]
    OutOfTime,
}

/// Shared with running work, which looks at it every few milliseconds. The time limit counts from its creation,
/// and stands still during a pause.
pub struct Watch {
    started: Instant,
    /// On the wall clock, which no pause stops.
    deadline: Option<Instant>,
    signals: Arc<Signals>,
    progress: Box<dyn Fn(Phase, f64) + Send + Sync>,
}

/// Work that is not paused only reads these, so its threads do not contend for them.
#[derive(Default)]
struct Signals {
    cancelled: AtomicBool,
    hurried: AtomicBool,
    paused: AtomicBool,
    /// Of the pauses that have ended.
    paused_nanos: AtomicU64,
    paused_since: Mutex<Option<Instant>>,
    resumed: Condvar,
}

impl Default for Watch {
    fn default() -> Self {
        Self::with_progress(|_, _| {})
    }
}

impl Watch {
    /// Calls `progress` with the phase and the fraction of it that is done.
    pub fn with_progress(progress: impl Fn(Phase, f64) + Send + Sync + 'static) -> Self {
        Self {
            started: Instant::now(),
            deadline: None,
            signals: Arc::default(),
            progress: Box::new(progress),
        }
    }

    /// For work that must end by this moment, however long it is paused. Resume it by then.
    pub fn until(deadline: Instant) -> Self {
        Self { deadline: Some(deadline), ..Self::default() }
    }

    /// For one of many pieces of work: it is cancelled, hurried and paused with this watch and keeps its deadline,
    /// but its time limit counts from now.
    pub fn renewed(&self) -> Self {
        Self {
            started: self.now(),
            deadline: self.deadline,
            signals: Arc::clone(&self.signals),
            progress: Box::new(|_, _| {}),
        }
    }

    /// A [`renewed`](Self::renewed) watch for a piece of work that has `limit` in all, and ends with it at the
    /// latest. Fails once the whole is cancelled, hurried or past that limit.
    pub fn renewed_within(&self, limit: Duration) -> Result<Self, Stopped> {
        let mut piece = self.renewed();
        let end = Instant::now().checked_add(limit.saturating_sub(piece.started - self.started));
        piece.deadline = self.deadline.into_iter().chain(end).min();
        piece.restart().map(|()| piece)
    }

    /// Lets the time limit count from now, for the next piece of work. Fails once the watch is cancelled,
    /// hurried or past its deadline.
    pub fn restart(&mut self) -> Result<(), Stopped> {
        self.check_time(self.deadline)?;
        self.started = self.now();
        Ok(())
    }

    /// Ends the work with [`Stopped::Cancelled`], paused or not.
    pub fn cancel(&self) {
        self.signals.cancelled.store(true, Relaxed);
        let _since = self.paused_since();
        self.signals.resumed.notify_all();
    }

    /// Acts as if the time limit had passed: the work ends with the interval reached so far.
    pub fn hurry(&self) {
        self.signals.hurried.store(true, Relaxed);
    }

    /// Puts the work's threads to sleep until [`resume`](Self::resume).
    pub fn pause(&self) {
        let mut since = self.paused_since();
        since.get_or_insert_with(Instant::now);
        self.signals.paused.store(true, Release);
    }

    pub fn resume(&self) {
        let mut since = self.paused_since();
        if let Some(start) = since.take() {
            self.signals.paused_nanos.fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
            self.signals.paused.store(false, Release);
            self.signals.resumed.notify_all();
        }
    }

    /// Waits out a pause, and fails if the work is cancelled.
    pub fn check(&self) -> Result<(), Stopped> {
        let cancelled = || self.signals.cancelled.load(Relaxed);
        if self.signals.paused.load(Relaxed) {
            drop(
                self.signals.resumed.wait_while(self.paused_since(), |since| since.is_some() && !cancelled()),
            );
        }
        if cancelled() { Err(Stopped::Cancelled) } else { Ok(()) }
    }

    fn check_time(&self, deadline: Option<Instant>) -> Result<(), Stopped> {
        self.check()?;
        let late = self.signals.hurried.load(Relaxed) || deadline.is_some_and(|end| Instant::now() >= end);
        if late { Err(Stopped::OutOfTime) } else { Ok(()) }
    }

    /// The time on a clock that stands still during pauses.
    fn now(&self) -> Instant {
        let pause = self.signals.paused.load(Acquire).then(|| self.paused_since());
        let past = Duration::from_nanos(self.signals.paused_nanos.load(Relaxed));
        pause.and_then(|since| *since).unwrap_or_else(Instant::now) - past
    }

    fn paused_since(&self) -> MutexGuard<'_, Option<Instant>> {
        self.signals.paused_since.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A [`Watch`] with the moment at which the current piece of work must end.
#[derive(Clone, Copy)]
pub(crate) struct Clock<'a> {
    watch: &'a Watch,
    /// On the clock that pauses stop.
    end: Instant,
    /// On the wall clock.
    deadline: Option<Instant>,
}

impl<'a> Clock<'a> {
    pub fn new(watch: &'a Watch, limit: Duration) -> Self {
        Self { watch, end: watch.started + limit, deadline: watch.deadline }
    }

    pub fn check(&self) -> Result<(), Stopped> {
        self.watch.check_time(self.deadline)?;
        if self.now() >= self.end { Err(Stopped::OutOfTime) } else { Ok(()) }
    }

    /// Leaves out pauses. A duration that steers the work must come from here, not from `Instant::now`.
    pub fn now(&self) -> Instant {
        self.watch.now()
    }

    pub fn seconds_left(&self) -> f64 {
        let until_deadline = self.deadline.map_or(Duration::MAX, |deadline| deadline - Instant::now());
        (self.end - self.now()).min(until_deadline).as_secs_f64()
    }

    /// A clock that runs out after this share of the time that is left.
    pub fn share(&self, share: f64) -> Self {
        let part = |now: Instant, end: Instant| now + (end - now).mul_f64(share);
        let deadline = self.deadline.map(|deadline| part(Instant::now(), deadline));
        Self { watch: self.watch, end: part(self.now(), self.end), deadline }
    }

    pub fn report(&self, phase: Phase, fraction: f64) {
        (self.watch.progress)(phase, fraction);
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    #[test]
    fn a_pause_takes_nothing_from_the_time_limit() {
        let watch = Watch::default();
        watch.pause();
        let piece = watch.renewed();
        let clock = Clock::new(&piece, Duration::from_secs(1));
        thread::sleep(Duration::from_millis(5));
        assert_eq!(clock.seconds_left(), 1.0);

        let before = Instant::now();
        watch.resume();
        assert!(1.0 - clock.seconds_left() <= before.elapsed().as_secs_f64() + 1e-9);
    }

    #[test]
    fn a_pause_does_not_move_a_deadline() {
        let watch = Watch::until(Instant::now() + Duration::from_millis(5));
        let (clock, mut piece) = (Clock::new(&watch, Duration::from_secs(60)).share(0.5), watch.renewed());
        watch.pause();
        thread::sleep(Duration::from_millis(5));
        watch.resume();
        assert_eq!((clock.seconds_left(), clock.check()), (0.0, Err(Stopped::OutOfTime)));
        assert_eq!(piece.restart(), Err(Stopped::OutOfTime));
    }

    #[test]
    fn a_piece_ends_with_the_whole() {
        let (watch, minute) = (Watch::default(), Duration::from_secs(60));
        let piece = watch.renewed_within(minute).unwrap();
        assert!(Clock::new(&piece, 2 * minute).seconds_left() <= 60.0);
        assert_eq!(watch.renewed_within(Duration::ZERO).err(), Some(Stopped::OutOfTime));
        watch.hurry();
        assert_eq!(watch.renewed_within(minute).err(), Some(Stopped::OutOfTime));
    }

    #[test]
    fn paused_work_sleeps_until_it_is_resumed_or_cancelled() {
        for (wake, outcome) in
            [(Watch::resume as fn(&Watch), Ok(())), (Watch::cancel, Err(Stopped::Cancelled))]
        {
            let watch = Watch::default();
            watch.pause();
            let piece = watch.renewed();
            let work = thread::spawn(move || piece.check());
            thread::sleep(Duration::from_millis(5));
            assert!(!work.is_finished());
            wake(&watch);
            assert_eq!(work.join().unwrap(), outcome);
        }
    }
}
