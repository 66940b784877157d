//! Who a call or a job belongs to.

use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};
use uuid::{Builder, Uuid};

/// A hash of the API key, which is itself never stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub struct Owner(pub Uuid);

impl Owner {
    /// A service without keys has one owner.
    pub fn of(key: Option<&str>) -> Self {
        Self(fingerprint(format!("snell owner {}", key.unwrap_or_default()).as_bytes()))
    }

    /// The same key always names the same job, so the store's refusal to create it twice is the whole check.
    pub fn job_id(self, idempotency_key: &[u8]) -> Uuid {
        fingerprint(&[self.0.as_bytes(), idempotency_key].concat())
    }
}

/// 122 bits of SHA-256.
pub fn fingerprint(bytes: &[u8]) -> Uuid {
    let hash = digest(&SHA256, bytes);
    Builder::from_custom_bytes(*hash.as_ref().first_chunk().expect("it has 32 bytes")).into_uuid()
}
