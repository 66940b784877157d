//! One request's way through the scheduler: its body is checked, and then its task runs.

use std::io::Read;
use std::mem::{replace, take};
use std::sync::Arc;
use std::time::{Duration, Instant};

use flate2::read::MultiGzDecoder;
use snell_api::tasks::{Limits, Task};
use snell_api::wire::{ApiError, Code, json};
use snell_pricing::Watch;
use tokio::sync::watch;

use super::work::{Cost, Kind, Work};
use super::{Engine, Reservation};
use crate::owner::Owner;

/// Bytes held for each byte of a body once it is read: up to four, for a number such as `1,`.
const READ_BYTES: usize = 4;
/// While it is read there is also the text, and a copy.
const READING_BYTES: usize = READ_BYTES + 2;
const INTAKE_BYTES_A_SECOND: f64 = 100e6;
const INTAKE_PATIENCE: Duration = Duration::from_secs(5);
/// A task of at most these seconds and bytes runs straight after its check, since a second turn would cost as much.
const TRIVIAL: (f64, usize) = (1e-3, 1 << 20);

/// A request in flight. Its time limit counts from the end of its upload, and dropping it cancels its work.
pub struct Call {
    pub engine: Arc<Engine>,
    pub owner: Owner,
    pub reservation: Reservation,
    pub is_gzip: bool,
    body: Vec<u8>,
    received: Instant,
    /// Keeps a drain waiting.
    in_flight: Option<watch::Receiver<bool>>,
}

enum Checked<T: Task> {
    Done(T::Output),
    Ready(T, Cost),
}

impl Call {
    pub fn new(engine: Arc<Engine>, owner: Owner) -> Self {
        let (reservation, received) = (engine.memory.reserve(), Instant::now());
        Self { engine, owner, reservation, is_gzip: false, body: Vec::new(), received, in_flight: None }
    }

    pub fn limits(&self) -> Limits {
        self.engine.capacity().limits()
    }

    /// The most that it may use.
    pub fn threads(&self) -> usize {
        self.engine.capacity().heavy_threads()
    }

    pub fn check_length(&self, length: usize) -> Result<(), ApiError> {
        if length > self.longest_body() { Err(ApiError::too_large(self.longest_body())) } else { Ok(()) }
    }

    /// Memory is reserved as the body arrives, so announcing a large one holds none.
    pub async fn append(&mut self, chunk: &[u8]) -> Result<(), ApiError> {
        self.check_length(self.body.len() + chunk.len())?;
        self.reservation.resize(self.body.len() + chunk.len()).await?;
        self.body.extend_from_slice(chunk);
        Ok(())
    }

    /// Gives what `read` makes of the body.
    pub async fn check<T: Send + 'static>(
        &mut self,
        read: impl FnOnce(&[u8], &Watch) -> Result<T, ApiError> + Send + 'static,
    ) -> Result<T, ApiError> {
        // Subscribing first means that a drain either refuses this call or waits for it.
        (self.in_flight, self.received) = (Some(self.engine.draining.subscribe()), Instant::now());
        self.engine.check_ready()?;
        if self.is_gzip {
            self.inflate().await?;
        }
        let length = self.body.len();
        self.reservation.resize(READING_BYTES * length).await?;
        let value = self.with_body(move |body, _, watch| read(body, watch)).await?;
        self.reservation.try_resize(READ_BYTES * length).map(|()| value)
    }

    /// Runs the task that `read` makes of the body.
    pub async fn answer<T: Task>(
        &mut self,
        read: impl FnOnce(&[u8], &Watch) -> Result<T, ApiError> + Send + 'static,
    ) -> Result<T::Output, ApiError> {
        let threads = self.threads();
        let checked = self.check(move |body, watch| {
            let task = read(body, watch)?;
            match Cost::of(&task, threads) {
                cost if cost.core_seconds <= TRIVIAL.0 && cost.bytes <= TRIVIAL.1 => {
                    task.run(watch).map(Checked::Done)
                }
                cost => Ok(Checked::Ready(task, cost)),
            }
        });
        match checked.await? {
            Checked::Done(output) => Ok(output),
            Checked::Ready(task, cost) => self.run(task, cost).await,
        }
    }

    pub async fn run<T: Task>(&mut self, task: T, cost: Cost) -> Result<T::Output, ApiError> {
        self.reservation.resize(self.reservation.bytes() + task.waiting_bytes()).await?;
        let (limit, predicted) =
            (task.time_limit(), Duration::from_secs_f64(cost.core_seconds / cost.threads as f64));
        let deadline = self.received + limit;
        // The longest wait that leaves the task its predicted time, or else half of its time limit.
        let patience = (deadline - Instant::now()).saturating_sub(predicted.min(limit / 2));
        let work = Work { owner: self.owner, kind: Kind::Call { patience, deadline }, cost };
        self.engine.scheduler.run(work, move |watch| task.run(watch)).await
    }

    /// Runs work whose time goes with the length of a text.
    pub async fn process<T: Send + 'static>(
        &self,
        length: usize,
        run: impl FnOnce(&Watch) -> Result<T, ApiError> + Send + 'static,
    ) -> Result<T, ApiError> {
        let cost =
            Cost { core_seconds: length as f64 / INTAKE_BYTES_A_SECOND, threads: self.threads(), bytes: 0 };
        let work = Work { owner: self.owner, kind: Kind::Intake { patience: INTAKE_PATIENCE }, cost };
        self.engine.scheduler.run(work, run).await
    }

    /// The reservation goes with the body, so it lasts until the work has ended even if the client hangs up.
    async fn with_body<T: Send + 'static>(
        &mut self,
        run: impl FnOnce(&[u8], &mut Reservation, &Watch) -> Result<T, ApiError> + Send + 'static,
    ) -> Result<T, ApiError> {
        let (body, mut reservation) =
            (take(&mut self.body), replace(&mut self.reservation, self.engine.memory.reserve()));
        let value;
        (value, self.reservation) = self
            .process(body.len(), move |watch| Ok((run(&body, &mut reservation, watch)?, reservation)))
            .await?;
        Ok(value)
    }

    async fn inflate(&mut self) -> Result<(), ApiError> {
        const STEP: u64 = 256 << 10;
        let longest = self.longest_body();
        let inflated = self.with_body(move |packed, reservation, watch| {
            let (mut decoder, mut text) = (MultiGzDecoder::new(packed), Vec::new());
            let broken = |error| ApiError::new(Code::NotJson, format!("the body is not valid gzip: {error}"));
            while decoder.by_ref().take(STEP).read_to_end(&mut text).map_err(broken)? > 0 {
                if text.len() > longest {
                    return Err(ApiError::too_large(longest));
                }
                reservation.try_resize(packed.len() + text.len())?;
                watch.check()?;
            }
            Ok(text)
        });
        self.body = inflated.await?;
        Ok(())
    }

    fn longest_body(&self) -> usize {
        json::MAX_BYTES.min(self.engine.capacity().request_bytes() / READING_BYTES)
    }
}
