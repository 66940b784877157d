//! Keys that take several values. Each combination of them is a *point*: a whole experiment of its own.

use std::fmt;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use toml::{Table, Value};

use super::keys::is_within;
use super::values::ensure_distinct;
use crate::report::setting;

const MOST_POINTS: usize = 1000;

/// Each swept key with its values. A key comes before the keys within it, so it never overwrites them.
#[derive(Default)]
pub struct Sweep(Vec<(String, Vec<Value>)>);

/// The value of each swept key at one point.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Swept(pub Vec<(String, Value)>);

impl Sweep {
    /// From the table `sweep` of a configuration.
    pub fn from_value(table: Value) -> Result<Self> {
        let Value::Table(table) = table else { bail!("sweep: must be a table of lists") };
        let mut sweep = Self::default();
        table.into_iter().try_for_each(|(key, values)| sweep.add(key, values)).context("sweep")?;
        Ok(sweep)
    }

    /// `values` is a list, or a table of lists for the keys within `key`.
    pub fn add(&mut self, key: String, values: Value) -> Result<()> {
        ensure!(!["experiment", "preset", "title"].contains(&key.as_str()), "{key}: cannot be swept");
        let values = match values {
            Value::Array(values) if !values.is_empty() => values,
            Value::Table(table) => {
                return table
                    .into_iter()
                    .try_for_each(|(name, each)| self.add(format!("{key}.{name}"), each));
            }
            other => bail!("{key}: must be a list of values, as in [A, B], not {other}"),
        };
        let points = self.0.iter().map(|(_, values)| values.len()).product::<usize>() * values.len();
        ensure!(points <= MOST_POINTS, "{key}: makes {points} combinations, past the limit of {MOST_POINTS}");
        ensure_distinct(&key, &values)?;
        ensure!(self.0.iter().all(|(other, _)| *other != key), "{key}: is swept twice");
        let place = self.0.iter().position(|(other, _)| is_within(other, &key)).unwrap_or(self.0.len());
        self.0.insert(place, (key, values));
        Ok(())
    }

    pub fn remove(&mut self, key: &str) {
        self.0.retain(|(swept, _)| swept != key);
    }

    /// Whether a swept value takes the place of `key`.
    pub fn replaces(&self, key: &str) -> bool {
        self.0.iter().any(|(swept, _)| is_within(key, swept))
    }

    /// The last key changes fastest.
    pub fn points(&self) -> Vec<Swept> {
        self.0.iter().fold(vec![Swept::default()], |points, (key, values)| {
            let extend = |point: &Swept, value: &Value| {
                Swept(point.0.iter().cloned().chain([(key.clone(), value.clone())]).collect())
            };
            points.iter().flat_map(|point| values.iter().map(|value| extend(point, value))).collect()
        })
    }

    /// The table `sweep`, with each value passed through `expand`.
    pub fn to_table(&self, expand: impl Fn(&str, &Value) -> Result<Value>) -> Result<Table> {
        let entry = |(key, values): &(String, Vec<Value>)| {
            let values = values.iter().map(|value| expand(key, value)).collect::<Result<_>>()?;
            Ok((key.clone(), Value::Array(values)))
        };
        self.0.iter().map(entry).collect()
    }
}

impl Swept {
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.iter().find(|(swept, _)| swept == key).map(|(_, value)| value)
    }

    /// Says at which point of the sweep an error arose.
    pub fn locate<T>(&self, result: Result<T>) -> Result<T> {
        if self.0.is_empty() { result } else { result.with_context(|| format!("with {self}")) }
    }
}

impl fmt::Display for Swept {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs: Vec<_> = self.0.iter().map(|(key, value)| format!("{key} = {}", setting(value))).collect();
        formatter.write_str(&pairs.join(", "))
    }
}
