//! Bad requests get a problem that names the field and the cause.

use std::io::read_to_string;

use serde_json::{Value, json};

use crate::harness::{Reply, Service};
use crate::requests::{example, max_call, with};

#[track_caller]
fn assert_fault(reply: Reply, (status, code): (u16, &str), field: &str, cause: &str) {
    let problem = reply.problem(status, code);
    assert_eq!(problem["errors"][0]["field"], field, "{problem}");
    assert!(problem["errors"][0]["message"].as_str().unwrap().contains(cause), "{problem}");
}

const INVALID: (u16, &str) = (422, "invalid_request");
const PAST_LIMIT: (u16, &str) = (422, "past_limit");
const NOT_JSON: (u16, &str) = (400, "not_json");

/// Each row sets one field of a good request: where, to what, the field to blame and the cause.
fn assert_faults(kind: (u16, &str), rows: &[(&str, Value, &str, &str)]) {
    let service = Service::start(&[]);
    for (path, value, field, cause) in rows {
        let request = with(max_call("ls"), path, value.clone());
        assert_fault(service.post("/v1/price", &request), kind, field, cause);
        assert_fault(service.post("/v1/estimate", &request), kind, field, cause);
    }
}

#[test]
fn unknown_and_mistyped_fields_are_named() {
    assert_faults(
        INVALID,
        &[
            ("/greek", json!(true), "greek", "unknown field"),
            ("/states", json!([]), "states", "unknown field"),
            ("/market/assets/1/vol", json!(0.2), "market.assets[1].vol", "`volatility`"),
            ("/settings/paths", json!(100), "settings.paths", "unknown field"),
            ("/contract/right", json!("straddle"), "contract.right", "`call` or `put`"),
            ("/contract/right", json!(null), "contract.right", "is required"),
            ("/method", json!(1), "method", "expected a string"),
            ("/settings/basis", json!({"tailored": null}), "settings.basis", "expected a string"),
            ("/contract/strike", json!("100"), "contract.strike", "expected a number"),
            ("/contract/exercise_count", json!(2.5), "contract.exercise_count", "whole number"),
            ("/seed", json!(-1), "seed", "whole number"),
            ("/market", json!(3), "market", "expected an object"),
            ("/market/assets/0", json!([100, 0.2, 0.1]), "market.assets[0]", "expected an object"),
            ("/market/assets/1/volatility", json!(20), "market.assets[1].volatility", "not percent"),
        ],
    );
}

#[test]
fn contradictory_and_idle_fields_are_named() {
    assert_faults(
        INVALID,
        &[
            ("/contract/weights", json!([1, 1]), "contract.weights", "ignored"),
            ("/contract/on", json!("basket"), "contract.weights", "required"),
            ("/contract/exercise", json!("american"), "contract.exercise_count", "ignored"),
            ("/contract/exercise_count", json!(null), "contract.exercise_count", "required"),
            ("/contract/exercise_times", json!([3]), "contract.exercise_times", "contradicts"),
            (
                "/market/correlation_matrix",
                json!([[1, 0], [0, 1]]),
                "market.correlation_matrix",
                "contradicts",
            ),
            ("/settings/grid_size", json!(100), "settings.grid_size", "ignored"),
        ],
    );
}

#[test]
fn each_limit_is_named() {
    let asset = json!({"spot": 100, "volatility": 0.2});
    assert_faults(
        PAST_LIMIT,
        &[
            ("/market/assets", json!(vec![asset; 501]), "market.assets", "500"),
            ("/market/correlation_matrix", json!([vec![0; 50_001]]), "market.correlation_matrix[0]", "50000"),
            ("/contract/exercise_times", json!(vec![1; 5001]), "contract.exercise_times", "5000"),
            ("/contract/exercise_count", json!(5001), "contract.exercise_count", "5000"),
            ("/accuracy/time_limit_ms", json!(60_001), "accuracy.time_limit_ms", "60000"),
            ("/seed", json!((1u64 << 53) + 1), "seed", "9007199254740991"),
        ],
    );
}

#[test]
fn work_past_the_memory_budget_is_refused() {
    let request = with(max_call("ls"), "/settings/training_paths", json!(5e6));
    let reply = Service::start(&["--memory-mb", "128"]).post("/v1/price", &request);
    assert!(reply.problem(422, "past_limit")["detail"].as_str().unwrap().contains("memory"));
}

#[test]
fn exercise_states_are_checked() {
    let service = Service::start(&[]);
    let post = |states| service.post("/v1/exercise", &with(example("exercise"), "/states", states));

    assert_fault(post(json!([])), INVALID, "states", "at least one");
    assert_fault(post(json!([{"time": 0.5, "spots": [1, 2]}])), INVALID, "states[0].spots", "");
    assert_fault(post(json!([{"time": 2, "spots": [1]}])), INVALID, "states[0].time", "");
    assert_fault(
        post(json!(vec![json!({"time": 1, "spots": [1]}); 100_001])),
        PAST_LIMIT,
        "states",
        "100000",
    );
}

#[test]
fn faults_in_the_text_are_placed() {
    let service = Service::start(&[]);
    let post = |text: &str| service.post("/v1/price", text);

    assert_fault(post(""), NOT_JSON, "", "EOF");
    assert_fault(post("{\n\"market\": {\"rate\": NaN}}"), NOT_JSON, "market.rate", "line 2 column 20");
    assert_fault(post(&format!("{} {{}}", max_call("ls"))), NOT_JSON, "", "trailing characters");
    assert_fault(post(r#"{"market": {"rate": 0, "rate": 1}}"#), INVALID, "market.rate", "twice");
    assert_fault(post("{}"), INVALID, "contract", "is required");
    post(&"[".repeat(100_000)).problem(422, "invalid_request");
    service.send("POST", "/v1/price", &[], b"{\"\xff\": 1}").problem(400, "not_json");
    assert_fault(post(&json!({"seed": "é".repeat(100_000)}).to_string()), PAST_LIMIT, "", "1024 bytes");
}

#[test]
fn routing_errors_are_problems_too() {
    let service = Service::start(&[]);
    service.get("/v1/nothing").problem(404, "not_found");
    service.get("/docs/nothing.js").problem(404, "not_found");
    for (reply, allowed) in [(service.get("/v1/price"), "POST"), (service.post("/health", ""), "GET, HEAD")] {
        reply.problem(405, "method_not_allowed");
        assert_eq!(reply.header("allow"), allowed);
    }
    assert_eq!(service.metric(r#"snell_http_requests_total{route="unmatched",status="404"}"#), 1.0);
    assert_eq!(service.metric(r#"snell_refusals_total{code="not_found"}"#), 2.0);
}

#[test]
fn a_body_that_is_too_large_is_refused_before_it_is_sent() {
    let service = Service::start(&[]);
    let reply = read_to_string(service.post_raw((64 << 20) + 1, "")).unwrap();
    assert!(reply.starts_with("HTTP/1.1 413") && reply.contains(r#""code":"body_too_large""#), "{reply}");
}
