//! The JSON of every route, and of a book's market, as far as work that is checked and ready to run.

#![no_main]

use std::sync::{Arc, LazyLock};

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use rand::prelude::*;
use serde_json::{Value, json};
use snell_api::tasks::{Batch, ChainTask, ExerciseTask, ImpliedVolatilityTask, PriceTask, RuleCache};
use snell_api::wire::json::{read, read_part};
use snell_api::wire::request::{Item, Market, SharedRequest};
use snell_fuzz::{LIMITS, accepted, stay_on_this_thread};

fuzz_target!(|body: &[u8]| {
    stay_on_this_thread();
    accepted(PriceTask::read(body, LIMITS));
    accepted(ExerciseTask::read(body, LIMITS, Arc::new(RuleCache::new(0)), (), &()));
    accepted(ImpliedVolatilityTask::read(body, LIMITS));
    accepted(ChainTask::read(body, LIMITS));
    accepted(read(body).and_then(Market::of_book));
    if let Some(batch) = accepted(Batch::read(body)) {
        let (market, scenarios) = read_part::<SharedRequest>(&batch.shared.json).unwrap().resolve().unwrap();
        for item in &batch.items {
            let resolved = read_part::<Item>(item).and_then(|item| item.resolve(market.as_ref(), &scenarios));
            accepted(resolved.and_then(|(_, resolved)| PriceTask::new(resolved, Arc::default(), LIMITS)));
        }
    }
});

// Changed bytes seldom give a sound request, so two of three changes are to its fields and numbers.
fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    let mut rng = StdRng::seed_from_u64(seed.into());
    if let Some(mut request) = serde_json::from_slice(&data[..size]).ok().filter(|_| rng.random_ratio(2, 3)) {
        change(&mut request, &mut rng);
        let text = request.to_string();
        if text.len() <= most {
            data[..text.len()].copy_from_slice(text.as_bytes());
            return text.len();
        }
    }
    fuzzer_mutate(data, size, most)
});

static OPENAPI: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("../../../openapi/openapi.json")).unwrap());
const EDGES: [f64; 12] = [0.0, 1e-300, 1e-15, 1e-9, 0.5, 1.0, 5.0, 100.0, 5e3, 1e9, 1e15, 1e300];

/// Goes down to a random part. An object loses a field, or gains one from a schema that has all its others.
fn change(value: &mut Value, rng: &mut StdRng) {
    match value {
        Value::Object(fields) if rng.random_ratio(2, 3) => {
            fields.values_mut().choose(rng).into_iter().for_each(|field| change(field, rng));
        }
        Value::Object(fields) => {
            let schemas = OPENAPI["components"]["schemas"].as_object().unwrap().values();
            let fitting = schemas
                .filter_map(|schema| schema["properties"].as_object())
                .filter(|known| fields.keys().all(|name| known.contains_key(name)));
            if let Some((name, schema)) = fitting.flatten().choose(rng) {
                fields.insert(name.clone(), example(schema, rng));
            }
            if rng.random() {
                fields.keys().choose(rng).cloned().and_then(|name| fields.remove(&name));
            }
        }
        Value::Array(entries) if !entries.is_empty() => {
            let at = rng.random_range(..entries.len());
            match rng.random_range(0..6) {
                0 => drop(entries.remove(at)),
                1 => entries.push(entries[at].clone()),
                _ => change(&mut entries[at], rng),
            }
        }
        Value::Number(number) => {
            let (now, edge) = (number.as_f64().unwrap(), *EDGES.choose(rng).unwrap());
            *value = json!([edge, -edge, now + edge, now - edge, now * edge, now * 2.0].choose(rng));
        }
        _ => {}
    }
}

/// A value of this schema, with its required fields and some of the others.
fn example(schema: &Value, rng: &mut StdRng) -> Value {
    if let Some(name) = schema["$ref"].as_str().or(schema["oneOf"][0]["$ref"].as_str()) {
        example(OPENAPI.pointer(&name[1..]).unwrap(), rng)
    } else if let Some(names) = schema["enum"].as_array() {
        names.choose(rng).unwrap().clone()
    } else if let Some(fields) = schema["properties"].as_object() {
        let is_required =
            |name: &str| schema["required"].as_array().is_some_and(|all| all.contains(&name.into()));
        let taken: Vec<_> =
            fields.iter().filter(|(name, _)| is_required(name) || rng.random_ratio(1, 3)).collect();
        taken.into_iter().map(|(name, field)| (name.clone(), example(field, rng))).collect()
    } else if schema["items"].is_object() && (schema["example"].is_null() || rng.random_ratio(1, 4)) {
        json!([example(&schema["items"], rng)])
    } else {
        schema.get("example").cloned().unwrap_or(json!(1))
    }
}
