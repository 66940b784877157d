//! A batch: items, and the market and scenarios that they share.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use snell_pricing::{self as pricing, MAX_ASSETS, MAX_SCENARIOS};
use utoipa::openapi::RefOr;
use utoipa::openapi::schema::{ObjectBuilder, Schema, Type};
use utoipa::{PartialSchema, ToSchema};

use super::asset::Volatilities;
use super::market::Market;
use super::resolved_market::{Resolved, ResolvedMarket};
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
    #[schema(value_type = Option<Vec<Scenario>>, max_items = 1000)]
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
    pub fn resolve(self) -> Result<(Option<ResolvedMarket>, Vec<Scenario>), ApiError> {
        let scenarios = Vec::from(self.scenarios.unwrap_or_default());
        pricing::Scenario::check_all(&scenarios.iter().map(Into::into).collect::<Vec<_>>())?;
        Ok((self.market.map(Market::shared).transpose()?, scenarios))
    }
}

/// A move of every asset at once.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(remote = "Self", deny_unknown_fields, expecting = "an object")]
pub struct Scenario {
    /// Echoed with the scenario's values.
    #[schema(example = "crash")]
    pub name: Option<String>,
    /// Relative, as a fraction: -0.1 is a fall of 10%. The default is 0.
    #[schema(minimum = -0.999, maximum = 4, example = -0.1)]
    spot_shift: Option<f64>,
    /// Added to every volatility, as a fraction: 0.05 turns 20% into 25%. The default is 0.
    #[schema(minimum = -5, maximum = 5, example = 0.05)]
    volatility_shift: Option<f64>,
}

read_as_object!(Scenario);

impl From<&Scenario> for pricing::Scenario {
    fn from(scenario: &Scenario) -> Self {
        Self::new(scenario.spot_shift.unwrap_or(0.0), scenario.volatility_shift.unwrap_or(0.0))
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
    }
}

impl Item {
    pub fn resolve(mut self, shared: Option<&ResolvedMarket>) -> Result<(Id, Resolved), ApiError> {
        let choose = self.take_choices();
        let resolved = match (self.market, shared, self.assets) {
            (Some(own), _, None) => own.resolve(Volatilities::Given)?.into_request(self.contract, false),
            (Some(own), _, Some(names)) => {
                let own = own.shared()?;
                own.request(self.contract, Some(own.find(&names)?))
            }
            (None, Some(shared), names) => {
                shared.request(self.contract, names.map(|names| shared.find(&names)).transpose()?)
            }
            (None, None, _) => Err(ApiError::invalid("market", "is required, unless the batch has one")),
        };
        Ok((self.id, choose(resolved?)))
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
