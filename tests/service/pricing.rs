//! `/v1/price` and `/v1/estimate`.

use serde_json::{Value, json};

use crate::harness::Service;
use crate::requests::{MAX_CALL_VALUE, assert_holds, endless, example, max_call, number, with, without_cost};

const METHODS: [&str; 4] = ["ls", "vf", "wsm", "qtm"];

#[test]
fn replies_are_right_and_the_same_on_any_thread_count() {
    let services = ["1", "2", "3"].map(|threads| Service::start(&["--threads", threads]));
    for method in METHODS {
        let [one, two, three] =
            services.each_ref().map(|s| without_cost(s.post("/v1/price", &max_call(method)).ok()));

        assert!(assert_holds(&one, MAX_CALL_VALUE) <= 0.3);
        assert_eq!((&one["method"], &one["converged"]), (&json!(method), &json!(true)));
        assert_eq!(one, two);
        assert_eq!(one, three);
    }
}

#[test]
fn sending_back_method_settings_and_seed_gives_the_same_reply() {
    let (first, second) = (Service::start(&["--threads", "2"]), Service::start(&["--threads", "3"]));
    let american = with(example("american-put"), "/accuracy", json!({"width": 0.3, "time_limit_ms": 60_000}));
    let american = with(american, "/method", json!("ls"));
    let by_auto = with(example("spread-call"), "/accuracy", json!({"width": 0.3, "time_limit_ms": 60_000}));
    let by_auto = with(by_auto, "/method", json!("auto"));
    for request in METHODS.map(max_call).into_iter().chain([by_auto, american]) {
        let mut request = with(request, "/seed", json!(11));
        let reply = without_cost(first.post("/v1/price", &request).ok());
        for field in ["method", "settings", "seed"] {
            request[field] = reply[field].clone();
        }
        assert_eq!(without_cost(second.post("/v1/price", &request).ok()), reply);

        let other_seed = second.post("/v1/price", &with(request, "/seed", json!(12))).ok();
        assert_ne!(other_seed["price"], reply["price"]);
    }
}

#[test]
fn the_deadline_gives_a_valid_interval_and_says_so() {
    let service = Service::start(&[]);
    for limit in [1, 400] {
        let request = with(endless(), "/accuracy", json!({"width": 1e-6, "time_limit_ms": limit}));
        let reply = service.post("/v1/price", &request).ok();

        assert_holds(&reply, MAX_CALL_VALUE);
        assert_eq!(reply["converged"], false);
        assert!(reply["warnings"].to_string().contains("time limit"), "{reply}");
    }
    assert_eq!(service.metric(r#"snell_unconverged_total{method="ls"}"#), 2.0);
    assert_eq!(service.metric(r#"snell_cost_ratio_count{method="ls"}"#), 2.0);
}

#[test]
fn the_cost_block_accounts_for_the_phases() {
    let reply = Service::start(&[]).post("/v1/price", &max_call("qtm")).ok();
    let cost = |name| number(&reply, &format!("/cost/{name}"));
    let phases = ["fit_ms", "lower_ms", "upper_ms"].map(cost);

    assert!(phases.iter().all(|&ms| ms > 0.0) && phases.iter().sum::<f64>() <= cost("elapsed_ms"), "{reply}");
    assert!(cost("predicted_ms") > 0.0 && cost("predicted_bytes") > 0.0);
    assert_eq!(cost("semitractability_index"), 2.0);
}

#[test]
fn estimates_give_the_published_indices_and_price_nothing() {
    let service = Service::start(&[]);
    let indices = |request: Value| {
        let reply = service.post("/v1/estimate", &with(request, "/settings/smoothness", json!(2))).ok();
        assert!(reply["work_bound_note"].as_str().unwrap().contains("set to 1"));
        let methods = reply["methods"].as_array().unwrap();
        assert!(methods.iter().any(|entry| entry["method"] == reply["recommended"]));
        let entry = |name| methods.iter().find(|entry| entry["method"] == name).unwrap();
        json!(METHODS.map(|name| entry(name).get("semitractability_index").unwrap()))
    };
    // 3/α, 0 and 2 in discrete time; ∞, 2 and 6 in continuous time.
    assert_eq!(indices(max_call("auto")), json!([1.5, 1.5, 0.0, 2.0]));
    assert_eq!(indices(example("american-put")), json!([null, null, 2.0, 6.0]));
    for lane in ["cheap", "heavy"] {
        assert_eq!(service.metric(&format!(r#"snell_queue_wait_seconds_count{{lane="{lane}"}}"#)), 0.0);
    }
}

#[test]
fn a_large_body_is_read_off_the_http_worker() {
    let service = Service::start(&[]);
    let request = max_call("ls");
    let padded = service.post("/v1/price", &format!("{request}{}", " ".repeat(100_000))).ok();

    assert_eq!(without_cost(padded), without_cost(service.post("/v1/price", &request).ok()));
    assert_eq!(service.metric(r#"snell_queue_wait_seconds_count{lane="intake"}"#), 2.0);
    assert_eq!(service.metric("snell_request_memory_bytes"), 0.0);
}
