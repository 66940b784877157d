//! A batch: items, and the market and scenarios that they share.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use snell_pricing::{MAX_ASSETS, MAX_SCENARIOS};
use utoipa::openapi::RefOr;
use utoipa::openapi::schema::{ObjectBuilder, Schema, Type};
use utoipa::{PartialSchema, ToSchema};

use super::asset::Volatilities;
use super::market::Market;
use super::resolved_market::{Resolved, ResolvedMarket};
use super::scenarios::{Scenario, Scenarios};
use super::{MAX_ITEMS, price_request};
use crate::wire::ApiError;
use crate::wire::object::read_as_object;
use crate::wire::values::List;

// Its parts stay text, so that each item can be read, and can fail, alone.
/// Many price requests.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(remote = "Self", deny_unknown_fields, expecting = "an object")]
pub struct BatchRequest {
    /// The options.
    #[schema(value_type = Vec<Item>, min_items = 1, max_items = 100_000)]
    items: List<Box<RawValue>, MAX_ITEMS>,
    /// For every item that has no market of its own. It needs a correlation only for items on several assets.
    #[schema(value_type = Option<Market>)]
    market: Option<Box<RawValue>>,
    /// Moves of the market under which every item is valued too.
    #[schema(value_type = Option<Vec<Scenario>>, max_items = 10_000)]
    scenarios: Option<Box<RawValue>>,
}

read_as_object!(BatchRequest);

impl BatchRequest {
    /// The JSON of a [`SharedRequest`], and of each [`Item`].
    pub fn split(self) -> Result<(String, Vec<Box<str>>), ApiError> {
        if self.items.is_empty() {
            return Err(ApiError::invalid("items", "needs at least one item"));
        }
        let [market, scenarios] =
            [&self.market, &self.scenarios].map(|part| part.as_ref().map_or("null", |raw| raw.get()));
        Ok((format!(r#"{{"market":{market},"scenarios":{scenarios}}}"#), self.items.into_vec()))
    }
}

/// A batch without its items.
#[derive(Debug, Deserialize)]
pub struct SharedRequest {
    market: Option<Market>,
    scenarios: Option<List<Scenario, MAX_SCENARIOS>>,
}

impl SharedRequest {
    pub fn resolve(self) -> Result<(Option<ResolvedMarket>, Scenarios), ApiError> {
        let scenarios = Scenarios::new(self.scenarios.unwrap_or_default().into())?;
        Ok((self.market.map(Market::shared).transpose()?, scenarios))
    }
}

price_request! {
    /// A price request within a batch.
    Item {
        /// Echoed with the item's result.
        id: Id,
        /// In place of the batch's market, all of it.
        market: Option<Market>,
        /// The names of the market's assets that the contract is on, in the order of its weights. The default is all.
        #[schema(value_type = Option<Vec<String>>, min_items = 1, max_items = 500, example = json!(["ACME"]))]
        assets: Option<List<String, MAX_ASSETS>>,
        /// How many are held, which counts in the batch's `totals` alone. Negative is short. The default is 1.
        #[schema(minimum = -1e15, maximum = 1e15, example = 1500)]
        quantity: Option<f64>,
    }
}

/// What an item's result needs besides its price.
pub struct Holding {
    pub id: Id,
    pub quantity: f64,
}

impl Item {
    pub fn resolve(
        mut self,
        shared: Option<&ResolvedMarket>,
        scenarios: &Scenarios,
    ) -> Result<(Holding, Resolved), ApiError> {
        let (choose, quantity) = (self.take_choices(), self.quantity.unwrap_or(1.0));
        if quantity.abs() > 1e15 {
            return Err(ApiError::invalid("quantity", format!("must be within ±1e15, not {quantity:e}")));
        }
        let taken = |market: &ResolvedMarket| match &self.assets {
            _ if scenarios.common.is_empty() => vec![],
            Some(names) => scenarios.of_assets(names.iter().map(|name| Some(name.as_str()))),
            None => scenarios.of_assets(market.names()),
        };
        let (scenarios, mut resolved) = match (self.market, shared, &self.assets) {
            (Some(own), _, None) => {
                let own = own.resolve(Volatilities::Given)?;
                (taken(&own), own.into_request(self.contract, false)?)
            }
            (Some(own), _, Some(names)) => {
                let own = own.shared()?;
                (taken(&own), own.request(self.contract, Some(own.find(names)?))?)
            }
            (None, Some(shared), names) => {
                let resolved = shared
                    .request(self.contract, names.as_ref().map(|names| shared.find(names)).transpose()?)?;
                (taken(shared), resolved)
            }
            (None, None, _) => {
                return Err(ApiError::invalid("market", "is required, unless the batch has one"));
            }
        };
        resolved.request.scenarios = scenarios;
        Ok((Holding { id: self.id, quantity }, choose(resolved)))
    }

    /// The names in an item's own market, as far as they can be read, whatever else is wrong with it.
    pub fn own_names(item: &str) -> Vec<String> {
        let item: serde_json::Value = serde_json::from_str(item).unwrap_or_default();
        let assets = item["market"]["assets"].as_array().into_iter().flatten();
        assets.filter_map(|asset| Some(asset["name"].as_str()?.into())).collect()
    }
}

/// A string or a whole number, kept as it was written.
#[derive(Clone, Debug, Serialize)]
pub struct Id(Box<RawValue>);

impl Id {
    /// Of an item that was refused, perhaps before it could be read as a whole.
    pub fn find(item: &str) -> Option<Self> {
        #[derive(Deserialize)]
        struct Identified {
            id: Id,
        }
        serde_json::from_str(item).ok().filter(|_| item.starts_with('{')).map(|Identified { id }| id)
    }
}

impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = Box::<RawValue>::deserialize(deserializer)?;
        let text = raw.get();
        // Raw text may hold the escape of half a character, which would spoil the whole reply for its reader.
        let is_string =
            text.starts_with('"') && (!text.contains('\\') || serde_json::from_str::<String>(text).is_ok());
        if is_string || text.parse::<i128>().is_ok() {
            Ok(Self(raw))
        } else {
            Err(D::Error::custom("must be a string or a whole number"))
        }
    }
}

/// Published as a string alone: clients that are generated from a union read both "007" and "7" as 7.
impl PartialSchema for Id {
    fn schema() -> RefOr<Schema> {
        ObjectBuilder::new()
            .schema_type(Type::String)
            .description(Some("The caller's name for an item, which is echoed as it was written."))
            .examples(["T-1001"])
            .into()
    }
}

impl ToSchema for Id {}
