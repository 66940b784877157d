//! Further Greeks, scenarios by asset, and totals.

use serde_json::{Value, json};

use crate::harness::Service;
use crate::requests::{example, number, with};

fn call(id: &str, asset: &str, quantity: f64) -> Value {
    let contract = json!({"right": "call", "strike": 100, "maturity": 1, "exercise": "european"});
    json!({"id": id, "assets": [asset], "contract": contract, "quantity": quantity})
}

fn batch() -> Value {
    let assets =
        json!([{"name": "A", "spot": 100, "volatility": 0.2}, {"name": "B", "spot": 100, "volatility": 0.1}]);
    let scenarios = json!([
        {"spot_shift": 0.1, "assets": [{"name": "B", "spot_shift": 0, "volatility_shift": 0.1}]},
        {"volatility_shift": -0.15},
    ]);
    json!({"market": {"rate": 0.05, "assets": assets}, "scenarios": scenarios, "items": [call("a", "A", 2.0), call("b", "B", -3.0)]})
}

#[test]
fn risk_adds_the_greeks_that_it_names() {
    let service = Service::start(&[]);
    let request = with(example("american-put"), "/risk", json!(["yield", "rho_buckets"]));
    let greeks = service.post("/v1/price", &request).ok()["greeks"].take();
    assert!(
        greeks["rho_buckets"] == json!([greeks["rho"]]) && greeks.get("cross_gamma").is_none(),
        "{greeks}"
    );
    assert!(number(&greeks, "/yield/0/value") > 0.0 && greeks["delta"][0]["bias"] == 0.0, "{greeks}");
    let refusal =
        service.post("/v1/price", &with(request, "/risk/1", json!("vanna"))).problem(422, "invalid_request");
    assert_eq!(refusal["errors"][0]["field"], "risk[1]");
}

#[test]
fn a_batch_and_a_job_total_their_positions() {
    let service = Service::start(&[]);
    let totals = service.post("/v1/batch", &batch()).ok()["totals"].take();
    // By the formula of Black and Scholes: at 20% and 10%, and at 20% on a spot of 110.
    let (wild, calm, risen) = (10.450_584, 6.804_958, 17.662_954);
    assert!((number(&totals, "/value") - (2.0 * wild - 3.0 * calm)).abs() < 1e-5, "{totals}");
    assert!(
        (number(&totals, "/scenarios/0/change") - (2.0 * (risen - wild) - 3.0 * (wild - calm))).abs() < 1e-5,
        "{totals}"
    );
    let marks = |totals: &Value| {
        ["/partial", "/scenarios/0/partial", "/scenarios/1/partial"]
            .map(|at| totals.pointer(at) == Some(&json!(true)))
    };
    assert_eq!(marks(&totals), [false, false, true]);

    let job = service.submit(&batch());
    job.await_results();
    let of_job = service.get(&format!("/v1/jobs/{}", job.id)).ok()["totals"].take();
    assert_eq!(of_job, totals);

    let failing = with(batch(), "/items/1/quantity", json!(1e16));
    assert_eq!(marks(&service.post("/v1/batch", &failing).ok()["totals"]), [true; 3]);
}

#[test]
fn a_scenario_names_an_asset_of_some_market_once() {
    let service = Service::start(&[]);
    let naming = |names: [&str; 2]| {
        with(batch(), "/scenarios/1/assets", json!(names.map(|name| json!({"name": name}))))
    };
    for names in [["A", "C"], ["A", "A"]] {
        let refusal = service.post("/v1/batch", &naming(names)).problem(422, "invalid_request");
        assert_eq!(refusal["errors"][0]["field"], "scenarios[1].assets[1].name");
    }
    let own = json!({"rate": 0.05, "assets": [{"name": "C", "spot": 100, "volatility": 0.2}]});
    let item = with(call("c", "C", 1.0), "/market", own);
    service.post("/v1/batch", &with(naming(["A", "C"]), "/items/1", item)).ok();
}
