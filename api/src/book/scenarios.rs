//! A file of scenarios: a row a scenario, and a column a risk factor.

use std::collections::BTreeMap;

use anyhow::{anyhow, ensure};
use serde_json::{Map, Value};
use snell_pricing::MAX_SCENARIOS;

use super::assets::Assets;
use crate::table::{Column, Fault, Field, Hints, Kind, Place, Record, Schema, Source, Table, plain};
use crate::wire::request::{ResolvedMarket, Scenario, Scenarios};
use crate::wire::{ApiError, FieldError, Step};

const FIELDS: &[Field] = &[
    Field::new("name", Kind::Text).or(&["scenario", "date", "id"]),
    Field::new("spot_shift", Kind::Number).or(&["spot"]),
    Field::new("volatility_shift", Kind::Number).or(&["volatility", "vol", "vol_shift"]),
    Field::new("rate_shift", Kind::Number).or(&["rate"]),
    Field::new("correlation_shift", Kind::Number).or(&["correlation"]),
    Field::new("time_shift", Kind::Number).or(&["time"]),
];
/// An asset's own shifts. The key of a column is twice the asset's place, plus the index here.
const SHIFTS: [(&str, &[&str]); 2] = [
    ("spot_shift", &["spot", "spotshift", "return"]),
    ("volatility_shift", &["vol", "volatility", "volshift", "volatilityshift"]),
];

/// The scenarios of a file, with what was taken for granted in reading it. Any fault refuses the whole, since a value
/// at risk on the rest would be wrong.
pub fn read_scenarios(
    source: Source,
    market: &ResolvedMarket,
    hints: &Hints,
) -> anyhow::Result<(Scenarios, Vec<String>)> {
    let assets = Assets::of(market);
    let schema = Schema {
        fields: &[],
        object: FIELDS,
        other: &|heading| risk_factor(heading, &assets).map(Column::Keyed),
        other_names: "the name of an asset, alone or followed by `spot` or `volatility`",
        has_sides: false,
    };
    let table = Table::read(source, schema, hints)?;
    let rows = table.rows();
    ensure!(rows > 0, "has no scenario");
    ensure!(rows <= MAX_SCENARIOS, "has {rows} scenarios, past the limit of {MAX_SCENARIOS}");
    let has_shifts =
        FIELDS[1..].iter().any(|field| table.has(field.name)) || table.record(0).keyed().next().is_some();
    ensure!(has_shifts, "has no column of shifts");
    let scenario = |row: usize| {
        let record = table.record(row);
        scenario(record, &assets).map_err(|fault| anyhow!(record.describe([fault])))
    };
    let scenarios = Scenarios::new((0..rows).map(scenario).collect::<Result<_, _>>()?);
    Ok((scenarios.map_err(|error| anyhow!(explain(&error, &table)))?, table.notes().cloned().collect()))
}

/// `ACME` and `ACME spot` head the shifts of its spot, and `ACME volatility` those of its volatilities.
fn risk_factor(heading: &str, assets: &Assets) -> Option<usize> {
    let mut splits = heading.match_indices([' ', '_', '.', '-', ':']);
    assets.find(heading).map(|place| 2 * place).or_else(|| {
        splits.find_map(|(at, _)| {
            let kind = plain(&heading[at + 1..]);
            let shift = SHIFTS.iter().position(|(_, names)| names.contains(&kind.as_str()))?;
            Some(2 * assets.find(heading[..at].trim_end())? + shift)
        })
    })
}

fn scenario(record: Record, assets: &Assets) -> Result<Scenario, Fault> {
    record.check_stray_cells()?;
    let (mut object, mut own) = (record.object()?, BTreeMap::<usize, Map<String, Value>>::new());
    for (column, key, text) in record.keyed().filter(|(_, _, text)| !text.is_empty()) {
        let shift = record
            .notation
            .number(text)
            .map_err(|message| Fault { place: Place::Column(column), message })?;
        let named = || Map::from_iter([("name".into(), assets.names[key / 2].into())]);
        own.entry(key / 2).or_insert_with(named).insert(SHIFTS[key % 2].0.into(), shift.into());
    }
    // A footer would otherwise count as a day on which nothing moved.
    if own.is_empty() && object.keys().all(|key| key == "name") {
        return Err(Fault { place: Place::Row, message: "has no shift; write 0 where nothing moves".into() });
    }
    object.insert("assets".into(), own.into_values().collect());
    serde_json::from_value(object.into())
        .map_err(|error| Fault { place: Place::Row, message: error.to_string() })
}

/// The first fault, by its line and column.
fn explain(error: &ApiError, table: &Table) -> String {
    let FieldError { field, message } = &error.errors[0];
    let Some([Step::Index(row), rest @ ..]) = field.after(&["scenarios"]) else { return error.to_string() };
    let record = table.record(*row);
    let place = match rest {
        [_, Step::Index(entry), name] => {
            let mut cells: Vec<_> = record.keyed().filter(|(_, _, text)| !text.is_empty()).collect();
            cells.sort_by_key(|(_, key, _)| *key);
            let of_asset = cells.chunk_by(|a, b| a.1 / 2 == b.1 / 2).nth(*entry).unwrap_or_default();
            of_asset
                .iter()
                .find(|(_, key, _)| *name == SHIFTS[key % 2].0.into())
                .map(|(column, ..)| Place::Column(*column))
        }
        _ => FIELDS.iter().find(|field| rest == [field.name.into()]).map(|field| Place::Field(field.name)),
    };
    record.describe([Fault { place: place.unwrap_or(Place::Row), message: message.clone() }])
}
