//! The sums over a batch's positions.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::PriceReply;

/// Running sums over priced items, each times its quantity. Jobs store them, so later releases must read this.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Sums {
    items: usize,
    pub value: f64,
    /// By scenario.
    pub changes: Vec<f64>,
    /// The scenarios in which one of the items has no value.
    pub gaps: BTreeSet<usize>,
}

impl Sums {
    /// Of no item.
    pub fn zero(scenarios: usize) -> Self {
        Self { changes: vec![0.0; scenarios], ..Self::default() }
    }

    /// Of one position. Adding 0 turns the −0 of a worthless short one into 0.
    pub fn of(quantity: f64, reply: &PriceReply) -> Self {
        let changes = || reply.scenarios.iter().map(|scenario| scenario.change.as_ref());
        Self {
            items: 1,
            value: quantity * reply.price + 0.0,
            changes: changes()
                .map(|change| change.map_or(0.0, |change| quantity * change.value + 0.0))
                .collect(),
            gaps: changes()
                .enumerate()
                .filter(|(_, change)| change.is_none())
                .map(|(index, _)| index)
                .collect(),
        }
    }

    pub fn add(&mut self, other: &Self) {
        (self.items, self.value) = (self.items + other.items, self.value + other.value);
        self.changes.resize(self.changes.len().max(other.changes.len()), 0.0);
        self.changes.iter_mut().zip(&other.changes).for_each(|(sum, change)| *sum += change);
        self.gaps.extend(&other.gaps);
    }

    /// Of a batch of so many items.
    pub fn totals(&self, items: usize) -> Totals {
        let partial = self.items < items;
        let scenario =
            |(index, &change)| ScenarioTotal { change, partial: partial || self.gaps.contains(&index) };
        Totals {
            value: self.value,
            partial,
            scenarios: self.changes.iter().enumerate().map(scenario).collect(),
        }
    }
}

/// Sums over the items, each times its `quantity`.
#[derive(Debug, Serialize, ToSchema)]
pub struct Totals {
    /// Of the prices, in price units.
    #[schema(example = 20_853.1)]
    value: f64,
    /// Whether an item has no price, and is left out.
    #[schema(example = false)]
    partial: bool,
    /// An entry for each of the batch's `scenarios`, in order. Absent where there are none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    scenarios: Vec<ScenarioTotal>,
}

/// The sum over the items in one scenario.
#[derive(Debug, Serialize, ToSchema)]
pub struct ScenarioTotal {
    /// Of the changes from today's prices, in price units.
    #[schema(example = -2703.0)]
    change: f64,
    /// Whether an item has no value in this scenario, and is left out.
    #[schema(example = false)]
    partial: bool,
}
