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
    #[expect(dead_code, reason = "it is only described: each item is written as it ends, and then joined")]
    results: Vec<ItemReply>,
}

impl BatchReply {
    /// The JSON of a reply, from that of its [`ItemReply`]s.
    pub fn join(results: &[Vec<u8>]) -> Vec<u8> {
        let (opening, closing) = (br#"{"results":["#, b"]}\n");
        let length: usize = results.iter().map(|result| result.len() + 1).sum();
        let mut json = Vec::with_capacity(opening.len() + length + closing.len());
        json.extend(opening);
        for (i, result) in results.iter().enumerate() {
            json.extend((i > 0).then_some(b','));
            json.extend(result);
        }
        json.extend(closing);
        json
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
