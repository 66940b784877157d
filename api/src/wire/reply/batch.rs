//! The reply to a batch.

use serde::Serialize;
use utoipa::ToSchema;

use super::PriceReply;
use crate::wire::ApiError;
use crate::wire::request::Id;

/// What became of a batch.
#[derive(ToSchema)]
pub struct BatchReply {
    /// One an item, in order.
    #[expect(dead_code, reason = "it is only described: each item is written as it ends")]
    results: Vec<ItemReply>,
}

impl BatchReply {
    /// What stands before and after the JSON of the [`ItemReply`]s, which commas separate.
    pub const OPENING: &str = r#"{"results":["#;
    pub const CLOSING: &str = "]}\n";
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
