//! A store that may come and go, and what is known of its health.

use std::fmt::{self, Display};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::nats::{Nats, NatsServers};
use super::sqlite::Sqlite;
use super::{Fault, FaultKind, Result, Store};

/// For this long after a write found no room, the store is well only if that write would fit.
const FULL_MEMORY: Duration = Duration::from_secs(30);
const MOST_ROOM: usize = 16 << 20;

pub enum Place {
    /// The user's folder for state. Jobs are off, and nothing else suffers, while it cannot be used.
    Default(Option<PathBuf>),
    Folder(PathBuf),
    Nats(NatsServers),
}

pub struct Link {
    pub place: Place,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    store: Option<Arc<dyn Store>>,
    fault: Option<Fault>,
    no_room: Option<(usize, Instant)>,
}

impl Link {
    pub async fn open(place: Place) -> Self {
        let link = Self { place, state: Mutex::default() };
        link.probe().await;
        link
    }

    /// The store, once it has been opened, even if it is failing.
    pub fn store(&self) -> Result<Arc<dyn Store>> {
        let state = self.state.lock();
        state.store.clone().ok_or_else(|| state.fault.clone().expect("a closed store has a reason"))
    }

    pub fn fault(&self) -> Option<Fault> {
        let known = self.state.lock().fault.clone();
        known.or_else(|| self.store().and_then(|store| store.glance()).err())
    }

    /// The store counts as failing until a probe passes.
    pub fn report(&self, fault: &Fault) {
        let mut state = self.state.lock();
        match fault.kind {
            FaultKind::Damaged => return,
            FaultKind::Full(bytes) => state.no_room = Some((bytes.min(MOST_ROOM), Instant::now())),
            FaultKind::Unavailable | FaultKind::Refused => {}
        }
        state.fault = Some(fault.clone());
    }

    /// Opens the store if need be, and finds out whether it works.
    pub async fn probe(&self) {
        let (store, room) = {
            let state = self.state.lock();
            let room = state.no_room.filter(|(_, when)| when.elapsed() < FULL_MEMORY);
            (state.store.clone(), state.fault.as_ref().map(|_| room.map_or(0, |(bytes, _)| bytes)))
        };
        let store = match store {
            Some(store) => store,
            None => match self.place.open().await {
                Ok(store) => store,
                Err(fault) => return self.state.lock().fault = Some(fault),
            },
        };
        let fault = store.check(room).await.err();
        let mut state = self.state.lock();
        state.store = fault.as_ref().is_none_or(|fault| fault.kind != FaultKind::Refused).then_some(store);
        // A write that failed during a light probe says more than the probe.
        if fault.is_some() || room.is_some() {
            state.fault = fault;
        }
    }
}

impl Place {
    async fn open(&self) -> Result<Arc<dyn Store>> {
        Ok(match self {
            Self::Default(None) => return Err(Fault::new(FaultKind::Refused, "the user has no home folder")),
            Self::Default(Some(folder)) | Self::Folder(folder) => {
                Arc::new(Sqlite::open(folder.clone()).await?)
            }
            Self::Nats(servers) => Arc::new(Nats::connect(servers).await?),
        })
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default(None) => f.write_str("nowhere"),
            Self::Default(Some(folder)) | Self::Folder(folder) => folder.display().fmt(f),
            Self::Nats(servers) => servers.fmt(f),
        }
    }
}
