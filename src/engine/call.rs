//! One request's way through the lanes.

use std::sync::Arc;
use std::time::{Duration, Instant};

use snell_api::tasks::{Task, isolate};
use snell_api::wire::ApiError;
use snell_pricing::Watch;
use tokio::sync::watch;

use super::lane::Slot;
use super::memory::Reservation;
use super::{Body, Engine, Stage};
use crate::metrics::METRICS;

/// Bodies up to this size are read on the spot. They hold too few assets for that to take long.
const SMALL_BODY_BYTES: usize = 2048;
const INTAKE_BYTES_A_SECOND: f64 = 100e6;
const INTAKE_PATIENCE: Duration = Duration::from_secs(5);

/// Longest predicted time on one thread of a cheap task.
const CHEAP: Duration = Duration::from_millis(30);
/// A task that is still in the cheap lane after this time starts again in the heavy one.
const CHEAP_ALLOWANCE: Duration = Duration::from_millis(150);

/// A request in flight. Its time limit counts from its opening; dropping it cancels its work.
pub struct Call<'a> {
    engine: &'a Engine,
    opened: Instant,
    stage: watch::Receiver<Stage>,
    reservation: Reservation,
    /// A watch a lane, because a cancelled watch cannot start again.
    cheap_watch: CancelOnDrop,
    heavy_watch: CancelOnDrop,
}

impl<'a> Call<'a> {
    /// Opens a call, and makes its task from the body with `read`.
    pub async fn open<T: Send + 'static>(
        engine: &'a Engine,
        body: Body,
        read: impl FnOnce(&[u8]) -> Result<T, ApiError> + Send + 'static,
    ) -> Result<(Self, T), ApiError> {
        // Subscribing first means that a drain either refuses this call or waits for it.
        let stage = engine.stage.subscribe();
        engine.check_ready()?;
        let (opened, (cheap_watch, heavy_watch)) = (Instant::now(), Default::default());

        let length = body.bytes.len();
        let work = move || Ok((read(&body.bytes)?, body.reservation));
        let (task, reservation) = if length <= SMALL_BODY_BYTES {
            isolate(work)?
        } else {
            let predicted = Duration::from_secs_f64(length as f64 / INTAKE_BYTES_A_SECOND);
            engine.intake.enter(predicted, INTAKE_PATIENCE).await?.run(work).await?
        };
        Ok((Self { engine, opened, stage, reservation, cheap_watch, heavy_watch }, task))
    }

    pub async fn run<T: Task>(mut self, task: T) -> Result<T::Output, ApiError> {
        self.reservation.grow(task.waiting_bytes())?;
        let capacity = self.engine.capacity;
        let (alone, shared) = isolate(|| Ok((task.demand(1), task.demand(capacity.heavy_threads()))))?;
        let task = Arc::new(task);

        let mut predicted = shared.time;
        if alone.time <= CHEAP && alone.bytes <= capacity.cheap_slot_bytes() {
            let slot = self.engine.cheap.enter(alone.time, self.patience(&*task, alone.time)).await?;
            let _way = self.engine.spare.make_way_for_cheap();
            // Close to its deadline a task ends soon anyway, and a new start would give less.
            let may_move = self.time_left(&*task) > 2 * CHEAP_ALLOWANCE;
            tokio::select! {
                outcome = self.run_in(slot, &task, &self.cheap_watch.0) => return outcome,
                () = tokio::time::sleep(CHEAP_ALLOWANCE), if may_move => self.cheap_watch.0.cancel(),
            }
            METRICS.cheap_overruns.inc();
            predicted = predicted.max(CHEAP_ALLOWANCE);
        }
        let slot = self.engine.heavy.enter(predicted, self.patience(&*task, predicted)).await?;
        let _way = self.engine.spare.make_way_for_heavy(shared.bytes);
        self.run_in(slot, &task, &self.heavy_watch.0).await
    }

    async fn run_in<T: Task>(
        &self,
        slot: Slot<'_>,
        task: &Arc<T>,
        watch: &Arc<Watch>,
    ) -> Result<T::Output, ApiError> {
        let (task, its_watch) = (Arc::clone(task), Arc::clone(watch));
        let mut running = std::pin::pin!(slot.run(move || task.run(&its_watch)));
        let mut stage = self.stage.clone();
        tokio::select! {
            outcome = &mut running => return outcome,
            _ = stage.wait_for(|&stage| stage == Stage::Hurrying) => watch.hurry(),
        }
        running.await
    }

    fn time_left(&self, task: &impl Task) -> Duration {
        task.time_limit().saturating_sub(self.opened.elapsed())
    }

    /// The longest wait that leaves a task its predicted time, or else half of its time limit.
    fn patience(&self, task: &impl Task, predicted: Duration) -> Duration {
        self.time_left(task).saturating_sub(predicted.min(task.time_limit() / 2))
    }
}

#[derive(Default)]
pub(super) struct CancelOnDrop(pub Arc<Watch>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}
