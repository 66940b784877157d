//! The reply to a batch.

use serde::Serialize;
use utoipa::ToSchema;

use super::{PriceReply, Totals};
use crate::wire::request::Id;
use crate::wire::{ApiError, json};

/// What became of a batch.
#[derive(ToSchema)]
#[expect(dead_code, reason = "it is only described: each item is written as it ends")]
pub struct BatchReply {
    /// One an item, in order.
    results: Vec<ItemReply>,
    /// The sums over the items.
    totals: Totals,
}

impl BatchReply {
    /// What stands before the JSON of the [`ItemReply`]s, which commas separate.
    pub const OPENING: &str = r#"{"results":["#;

    /// What stands after them.
    pub fn closing(totals: &Totals) -> Result<Vec<u8>, ApiError> {
        let mut bytes = br#"],"totals":"#.to_vec();
        json::append(totals, &mut bytes)?;
        Ok([&bytes[..], b"}\n"].concat())
    }
}

/// An item's `result`, or else its `error`.
#[derive(Debug, Serialize, ToSchema)]
pub struct ItemReply {
    /// The item's. Absent where it has none that can be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub id: Option<Id>,
    /// What `/v1/price` gives, with the values in the scenarios.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub result: Option<PriceReply>,
    /// Why there is no result. Its fields are named from the item on, as in `contract.strike`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub error: Option<ApiError>,
}

impl ItemReply {
    pub fn new(id: Option<Id>, outcome: Result<PriceReply, ApiError>) -> Self {
        match outcome {
            Ok(result) => Self { id, result: Some(result), error: None },
            Err(error) => Self { id, result: None, error: Some(error) },
        }
    }
}
