//! Timestamps, ex-dates and dates that have passed.

use serde_json::{Value, json};

use crate::harness::Service;
use crate::requests::{changed, number, without_cost};

/// An American put, valued on Monday 2027-01-04.
fn put(changes: &Value) -> Value {
    let request = json!({
        "contract": {"right": "put", "strike": 100, "expiry": "2027-07-05", "exercise": "american"},
        "market": {"valuation_date": "2027-01-04", "rate": 0.05, "assets": [{"spot": 100, "volatility": 0.25}]},
    });
    changed(request, changes)
}

const TODAY: &str = "/market/valuation_date";
const EXPIRY: &str = "/contract/expiry";
const DIVIDENDS: &str = "/market/assets/0/dividends";

fn years(hours: f64) -> f64 {
    hours / 24.0 / 365.0
}

#[test]
fn dated_contracts_have_the_values_of_an_independent_pricer() {
    let service = Service::start(&[]);
    let call = |strike, asset, today, expiry| json!({"/contract/right": "call", "/contract/strike": strike, "/market/assets/0": asset, TODAY: today, EXPIRY: expiry});
    let ex_today =
        json!({"spot": 186.05, "volatility": 0.3, "dividends": [{"date": "2027-01-05", "amount": 1.35}]});
    let index = json!({"spot": 450, "volatility": 0.15});
    // By QuantLib, or the formula of Black and Scholes.
    for (changes, rate, value) in [
        (call(185.0, ex_today, "2027-01-05", "2027-01-15"), 0.043, 4.341385),
        (call(450.0, index, "2027-01-08T10:00:00", "2027-01-08T16:00:00"), 0.05, 0.712473),
        (
            json!({DIVIDENDS: [{"date": "2026-12-15", "amount": 1}, {"date": "2027-03-15", "amount": 1}]}),
            0.05,
            6.47593,
        ),
    ] {
        let request = changed(put(&changes), &json!({"/market/rate": rate, "/accuracy/width": 2e-5}));
        let reply = service.post("/v1/price", &request).ok();
        // With its drop at midnight, the last would be 1e-4 higher.
        assert!((number(&reply, "/price") - value).abs() < 3e-5, "{changes}: {reply}");
    }
}

#[test]
fn each_way_to_write_a_time_gives_the_bits_of_its_plainest_equal() {
    let service = Service::start(&[]);
    let price = |changes: &Value| without_cost(service.post("/v1/price", &put(changes)).ok());
    let bermudan = |field: &str, list| json!({"/contract/exercise": "bermudan", format!("/contract/exercise_{field}"): list});
    let in_hours = |hours| json!({EXPIRY: null, "/contract/maturity": years(hours)});
    let (ex_date, morning) = (json!([{"date": "2027-01-08", "amount": 2}]), "2027-01-04T10:00");
    let rates = |points| json!({TODAY: morning, "/market/rate": null, "/market/rate_curve": points});
    let rate = json!({"time": 1, "zero_rate": 0.05});
    for (written, plain) in [
        (json!({TODAY: "2027-01-04T16:00:00", DIVIDENDS: ex_date}), json!({DIVIDENDS: ex_date})),
        (json!({TODAY: morning, EXPIRY: "2027-01-04"}), in_hours(6.0)),
        (json!({TODAY: morning, EXPIRY: "2027-01-04", "/market/close": "17:30"}), in_hours(7.5)),
        (json!({EXPIRY: "2027-01-05 09:30:00.000"}), in_hours(17.5)),
        (json!({TODAY: "2027-01-04T10:00:00-05:00", EXPIRY: "2027-01-04T21:00:00Z"}), in_hours(6.0)),
        (json!({TODAY: "2027-01-04T10:00:00+09:00", EXPIRY: "2027-01-05"}), in_hours(30.0)),
        // What has gone ex is in the spot.
        (json!({DIVIDENDS: [{"time": 0, "amount": 2}, {"time": -0.5, "amount": 2}]}), json!({})),
        (json!({TODAY: morning, DIVIDENDS: [{"date": "2027-01-04", "amount": 2}]}), json!({TODAY: morning})),
        (
            json!({TODAY: morning, DIVIDENDS: [{"date": "2027-01-04T13:00", "amount": 2}]}),
            json!({TODAY: morning, DIVIDENDS: [{"time": years(3.0), "amount": 2}]}),
        ),
        // A drop comes before an expiry in the morning of its day, and at midnight wherever hours count.
        (
            json!({EXPIRY: "2027-01-08T09:30", DIVIDENDS: ex_date}),
            json!({EXPIRY: "2027-01-08T09:30", DIVIDENDS: [{"time": years(80.0), "amount": 2}]}),
        ),
        (
            json!({TODAY: morning, DIVIDENDS: ex_date}),
            json!({TODAY: morning, DIVIDENDS: [{"time": years(86.0), "amount": 2}]}),
        ),
        (json!({"/contract/exercise_from": -1}), json!({})),
        (
            bermudan("dates", json!(["2026-07-06", "2027-01-03", "2027-04-05", "2027-07-05"])),
            bermudan("dates", json!(["2027-04-05", "2027-07-05"])),
        ),
        (
            bermudan("times", json!([-0.5, 0.25, 182.0 / 365.0])),
            bermudan("times", json!([0.25, 182.0 / 365.0])),
        ),
        (rates(json!([{"date": "2027-01-04", "discount_factor": 1}, rate])), rates(json!([rate]))),
    ] {
        assert_eq!(price(&written), price(&plain), "{written}");
    }
}

#[test]
fn a_contract_that_expires_on_the_valuation_date_says_how_to_price_its_hours() {
    let changes = json!({EXPIRY: "2027-01-04", "/contract/strike": 103, "/greeks": true});
    let reply = Service::start(&[]).post("/v1/price", &put(&changes)).ok();
    assert!((number(&reply, "/price") - 3.0).abs() < 1e-12, "{reply}");
    assert!(reply["warnings"].to_string().contains("time of day"), "{reply}");
}

#[test]
fn faults_of_time_are_named_by_the_requests_own_fields_and_indices() {
    let service = Service::start(&[]);
    let bermudan = |field: &str, list| json!({"/contract/exercise": "bermudan", format!("/contract/exercise_{field}"): list});
    let past = json!({"date": "2026-12-01", "amount": 1});
    let stale = json!({"spot": 100, "volatility_curve": [{"date": "2026-12-01", "volatility": 0.2}]});
    for (changes, field, cause) in [
        (json!({EXPIRY: "2027-07-05T16:00:00Z"}), "contract.expiry", "offset"),
        (json!({TODAY: "2027-01-04T10:00:00Z", EXPIRY: "2027-07-05T16:00:00"}), "contract.expiry", "offset"),
        (json!({EXPIRY: "2027-07-05T24:30:00"}), "contract.expiry", "hh:mm"),
        (json!({EXPIRY: "2027-07-05T10:00:00+99:00"}), "contract.expiry", "hh:mm"),
        (json!({EXPIRY: "2027-01-04T09:30:00"}), "contract.expiry", "market.close, 16:00"),
        (json!({"/market/close": "4"}), "market.close", "hh:mm"),
        (json!({"/market/close": "16:00Z"}), "market.close", "offset"),
        (json!({"/market/close": "16:00", TODAY: null}), "market.close", "ignored"),
        (
            json!({DIVIDENDS: [past, {"time": 0.1, "amount": -1}]}),
            "market.assets[0].dividends[1].amount",
            "between",
        ),
        (
            bermudan("times", json!([-0.2, -0.1, 0.3, 0.2, 182.0 / 365.0])),
            "contract.exercise_times[3]",
            "after",
        ),
        (bermudan("times", json!([-0.2, -0.1])), "contract.exercise_times[1]", "between"),
        (
            bermudan("dates", json!(["2026-12-01", "2026-11-01", "2027-07-05"])),
            "contract.exercise_dates[1]",
            "after",
        ),
        (bermudan("dates", json!(["2026-12-01"])), "contract.exercise_dates", "before the expiry"),
        (json!({"/market/assets/0": stale}), "market.assets[0].volatility_curve[0].date", "in the past"),
        (
            json!({"/market/rate": null, "/market/rate_curve": [{"date": "2026-12-01", "zero_rate": 0.05}]}),
            "market.rate_curve[0].date",
            "in the past",
        ),
    ] {
        let problem = service.post("/v1/price", &put(&changes)).problem(422, "invalid_request");
        assert_eq!(problem["errors"][0]["field"], field, "{problem}");
        assert!(problem["errors"][0]["message"].as_str().unwrap().contains(cause), "{problem}");
    }
}

#[test]
fn a_call_is_exercised_on_the_last_weekday_before_an_ex_date() {
    let (monday, call) = (json!([{"date": "2027-03-15", "amount": 6}]), json!("call"));
    let states = ["2027-03-11", "2027-03-12"].map(|date| json!({"date": date, "spots": [140]}));
    let request = put(&json!({"/contract/right": call, DIVIDENDS: monday, "/states": states}));
    let reply = Service::start(&[]).post("/v1/exercise", &request).ok();
    assert!(
        reply["decisions"][0]["exercise"] == false && reply["decisions"][1]["exercise"] == true,
        "{reply}"
    );
    // The call of Black and Scholes on a spot of 134, with 112 days left, is worth 35.6.
    assert!((number(&reply, "/decisions/1/continuation") - 35.6).abs() < 0.1, "{reply}");
}
