//! The OpenAPI document, and the pages that must follow it.

use std::fs;

use serde_json::Value;

use crate::harness::Service;

fn committed() -> Value {
    serde_json::from_slice(&fs::read("openapi/openapi.json").unwrap()).unwrap()
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

#[test]
fn the_committed_document_is_the_served_one() {
    let served = Service::start(&[]).get("/openapi.json").ok();
    assert!(served == committed(), "stale: run `cargo run -- openapi > openapi/openapi.json`");
}

#[test]
fn every_field_is_described_in_the_document_and_the_manual() {
    let (spec, manual) = (committed(), fs::read_to_string("docs/api.md").unwrap());
    let schemas = &spec["components"]["schemas"];
    for (name, field) in entries(schemas).flat_map(|(_, schema)| entries(&schema["properties"])) {
        let text = field.to_string();
        assert!(text.contains("\"description\""), "{name} has no description");
        assert!(text.contains("\"example") || text.contains("$ref"), "{name} has no example");
        assert!(
            manual.contains(&format!("{name}`")) || manual.contains(&format!("{name}[]")),
            "{name} is not in the manual"
        );
    }
    for code in schemas["ErrorCode"]["enum"].as_array().unwrap() {
        assert!(manual.contains(&format!("| `{}` |", code.as_str().unwrap())), "{code} is not in the manual");
    }
}

#[test]
fn every_bound_fits_the_type_that_a_generated_client_gives_it() {
    const LARGEST_DECIMAL: f64 = 7.9e28;
    let spec = committed();
    let schemas = &spec["components"]["schemas"];
    for (name, field) in entries(schemas).flat_map(|(_, schema)| entries(&schema["properties"])) {
        let is_int32 = field["type"].to_string().contains("integer") && field["format"] != "int64";
        let largest = if is_int32 { i32::MAX.into() } else { LARGEST_DECIMAL };
        assert!(
            ["minimum", "maximum"].iter().all(|key| field[key].as_f64().unwrap_or(0.0).abs() <= largest),
            "{name}"
        );
        assert!(!(is_int32 && name.ends_with("bytes")), "{name}");
    }
    assert_eq!(schemas["Id"]["type"], "string");
}

#[test]
fn every_example_request_works() {
    let (service, spec) = (Service::start(&[]), committed());
    for (path, item) in entries(&spec["paths"]).filter(|(_, item)| item.get("post").is_some()) {
        let reply =
            service.post(path, &item["post"]["requestBody"]["content"]["application/json"]["example"]);
        assert!(matches!(reply.status, 200 | 202), "{path}: {}", reply.text);
    }
}

#[test]
fn the_documentation_page_needs_no_other_host() {
    let service = Service::start(&[]);
    let page = service.get("/docs").text;
    assert!(page.contains("swagger-ui") && !page.contains("://"), "{page}");

    let settings = service.get("/docs/swagger-initializer.js").text;
    assert!(
        settings.contains(r#""validatorUrl": "none""#) && settings.contains("/openapi.json"),
        "{settings}"
    );
}
