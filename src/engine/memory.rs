//! Memory for requests in flight, reserved before it is used.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use snell_api::wire::{ApiError, json};

use crate::metrics::METRICS;

/// Bytes held for each byte of a body: the text, and up to four for a number such as `1,` once it is read.
const BYTES_A_BODY_BYTE: usize = 6;

pub(super) struct RequestMemory {
    capacity: usize,
    free: Arc<AtomicUsize>,
}

impl RequestMemory {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, free: Arc::new(AtomicUsize::new(capacity)) }
    }

    pub fn empty_body(&self) -> Body {
        let limit = json::MAX_BYTES.min(self.capacity / BYTES_A_BODY_BYTE);
        let reservation = Reservation { free: Arc::clone(&self.free), bytes: 0 };
        Body { bytes: Vec::new(), limit, reservation }
    }
}

/// Bytes that go back when this is dropped.
pub(super) struct Reservation {
    free: Arc<AtomicUsize>,
    bytes: usize,
}

impl Reservation {
    pub fn grow(&mut self, bytes: usize) -> Result<(), ApiError> {
        self.free.fetch_update(Relaxed, Relaxed, |free| free.checked_sub(bytes)).map_err(|_| {
            ApiError::busy("other requests hold the memory for requests", Duration::from_secs(1))
        })?;
        self.bytes += bytes;
        METRICS.request_memory_bytes.add(bytes as i64);
        Ok(())
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.free.fetch_add(self.bytes, Relaxed);
        METRICS.request_memory_bytes.sub(self.bytes as i64);
    }
}

/// A request's bytes. Memory is reserved as they arrive, so announcing a large body holds none.
pub struct Body {
    pub(super) bytes: Vec<u8>,
    limit: usize,
    pub(super) reservation: Reservation,
}

impl Body {
    pub fn check_length(&self, length: usize) -> Result<(), ApiError> {
        if length > self.limit { Err(ApiError::too_large(self.limit)) } else { Ok(()) }
    }

    pub fn append(&mut self, chunk: &[u8]) -> Result<(), ApiError> {
        self.check_length(self.bytes.len() + chunk.len())?;
        self.reservation.grow(BYTES_A_BODY_BYTE * chunk.len())?;
        self.bytes.extend_from_slice(chunk);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use snell_api::wire::Code;

    use super::*;

    #[test]
    fn bodies_share_the_memory_and_give_it_back() {
        let memory = RequestMemory::new(100 * BYTES_A_BODY_BYTE);
        let (mut first, mut second) = (memory.empty_body(), memory.empty_body());

        first.append(&[0; 60]).unwrap();
        assert_eq!(second.append(&[0; 60]).unwrap_err().code, Code::Busy);
        drop(first);
        second.append(&[0; 60]).unwrap();
        assert_eq!(second.append(&[0; 41]).unwrap_err().code, Code::BodyTooLarge);
    }
}
