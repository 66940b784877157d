//! Works on all the open jobs at once, a chunk of each at a time.
//!
//! Jobs take turns, so that a process claims few chunks and leaves the rest to others. Each owner has one turn for
//! each size of chunk, so short work never waits for long work, nor one owner for another.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use actix_web::rt;
use futures_util::future::join_all;
use tokio::sync::Mutex;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use uuid::Uuid;

use super::Jobs;
use super::chunks::Chunks;
use super::records::Opening;
use crate::engine::Scheduler;
use crate::owner::Owner;

/// How often the store is asked for new jobs, and a job for a free chunk.
pub(super) const POLL_PERIOD: Duration = Duration::from_millis(200);
/// For giving the chunks in hand back.
const STOP_TIME: Duration = Duration::from_secs(2);

pub struct Runner {
    pub(super) scheduler: Arc<Scheduler>,
    /// Deaths after which an item ends as an error.
    pub(super) attempts: u32,
    /// Names this process in claims.
    pub(super) holder: Uuid,
    turns: RefCell<HashMap<Turn, Arc<Mutex<()>>>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Turn {
    /// For an owner's chunks of this size class.
    Sized(Owner, u8),
    /// For chunks that several processes have died with. One at a time, so that the guilty one takes no other with it.
    Suspect,
}

impl Runner {
    pub fn new(scheduler: Arc<Scheduler>, attempts: u32) -> Self {
        Self { scheduler, attempts, holder: Uuid::new_v4(), turns: RefCell::default() }
    }

    /// At `stop`, the chunks in hand are given back.
    pub(super) async fn run(self, jobs: Arc<Jobs>, stop: impl Future<Output = ()>) {
        let (runner, mut tasks) = (Rc::new(self), HashMap::new());
        let follow = async {
            loop {
                // The probe tells of a store that fails.
                let _ = runner.start_new(&jobs, &mut tasks).await;
                let _ = timeout(POLL_PERIOD, jobs.submitted.notified()).await;
            }
        };
        tokio::select! {
            () = stop => {}
            () = follow => {}
        }
        let releases = tasks.values().map(|(opening, task)| {
            task.abort();
            jobs.with_ledger(async |ledger| ledger.update(opening, |job| job.release(runner.holder)).await)
        });
        let _ = timeout(STOP_TIME, join_all(releases)).await;
    }

    async fn start_new(
        self: &Rc<Self>,
        jobs: &Arc<Jobs>,
        tasks: &mut HashMap<String, (Opening, JoinHandle<()>)>,
    ) -> super::store::Result<()> {
        tasks.retain(|_, (_, task)| !task.is_finished());
        let mut openings = vec![];
        for key in jobs.with_ledger(async |ledger| ledger.0.list(Opening::PREFIX).await).await? {
            if !tasks.contains_key(&key) {
                openings.extend(
                    jobs.with_ledger(async |ledger| ledger.record::<Opening>(&key).await)
                        .await
                        .ok()
                        .flatten(),
                );
            }
        }
        openings.sort_by_key(|opening| opening.created);
        for opening in openings {
            let chunks = Chunks::new(Rc::clone(self), Arc::clone(jobs), opening);
            tasks.insert(opening.key(), (opening, rt::spawn(chunks.work_through())));
        }
        Ok(())
    }

    /// Whoever holds the lock has the turn. It is given in the order of asking.
    pub(super) fn turn(&self, turn: Turn) -> Arc<Mutex<()>> {
        Arc::clone(self.turns.borrow_mut().entry(turn).or_default())
    }
}
