//! Dotted keys into TOML tables, such as `beta.scale`.

use anyhow::{Context, Result, bail, ensure};
use toml::{Table, Value};

/// Splits `KEY=VALUE`. The value is TOML, in which a word or path needs no quotes, alone or in a flat list.
pub fn parse_assignment(assignment: &str) -> Result<(String, Value)> {
    let (key, text) = assignment.split_once('=').context("expected KEY=VALUE")?;
    Ok((key.trim().into(), parse_value(text.trim())?))
}

fn parse_value(text: &str) -> Result<Value> {
    const OPENINGS: [char; 4] = ['[', '{', '"', '\''];
    let words = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    match (text.parse(), words.filter(|words| !words.contains(OPENINGS))) {
        (Ok(value), _) => Ok(value),
        (Err(_), Some(words)) => {
            Ok(Value::Array(words.split(',').map(|word| parse_value(word.trim())).collect::<Result<_>>()?))
        }
        (Err(error), None) if text.starts_with(OPENINGS) => bail!(error),
        (Err(_), None) => Ok(text.into()),
    }
}

pub fn assign(mut table: &mut Table, key: &str, value: Value) -> Result<()> {
    let mut names: Vec<&str> = key.split('.').collect();
    ensure!(!names.contains(&""), "the key is incomplete");
    let last = names.pop().unwrap_or(key);
    for name in names {
        let inner = table.entry(name).or_insert_with(|| Table::new().into());
        table = inner.as_table_mut().with_context(|| format!("`{name}` is not a table"))?;
    }
    table.insert(last.into(), value);
    Ok(())
}

pub fn look_up<'a>(table: &'a Table, key: &str) -> Option<&'a Value> {
    let mut names = key.split('.');
    let first = table.get(names.next()?)?;
    names.try_fold(first, |value, name| value.get(name))
}

/// Whether `inner` is `outer`, or a key of the table `outer`.
pub fn is_within(inner: &str, outer: &str) -> bool {
    inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// The keys at which two tables differ.
pub fn differences(left: &Table, right: &Table) -> Vec<String> {
    let keys = left.keys().chain(right.keys().filter(|key| !left.contains_key(*key)));
    keys.flat_map(|key| match (left.get(key), right.get(key)) {
        (Some(Value::Table(a)), Some(Value::Table(b))) => {
            differences(a, b).iter().map(|inner| format!("{key}.{inner}")).collect()
        }
        (a, b) if a == b => vec![],
        _ => vec![key.clone()],
    })
    .collect()
}
