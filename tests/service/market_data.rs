//! Dates, curves, dividends and models: each form gives the price of its plainest equal, or a fault by its own name.

use serde_json::{Value, json};

use crate::harness::Service;
use crate::requests::{assert_holds, changed, example, number, with, without_cost};

fn dated() -> Value {
    json!({
        "contract": {"right": "put", "strike": 100, "expiry": "2028-01-04", "exercise": "american"},
        "market": {"valuation_date": "2027-01-04", "rate": 0.05, "assets": [{"spot": 95, "volatility": 0.2}]},
    })
}

#[test]
fn dates_give_the_bits_of_their_years() {
    let service = Service::start(&[]);
    let price = |changes: &Value| without_cost(service.post("/v1/price", &changed(dated(), changes)).ok());
    // 2027-03-18 is 73 days, a fifth of a year, from the valuation date.
    for (dates, years) in [
        (json!({}), json!({"/contract/expiry": null, "/contract/maturity": 1})),
        (
            json!({"/market/day_count": "act/360"}),
            json!({"/contract/expiry": null, "/contract/maturity": 365.0 / 360.0}),
        ),
        (json!({"/contract/exercise_from_date": "2027-03-18"}), json!({"/contract/exercise_from": 0.2})),
        (json!({"/contract/exercise_from_date": "2026-03-18"}), json!({})),
        (
            json!({"/contract/exercise": "bermudan", "/contract/exercise_dates": ["2027-03-18", "2028-01-04"]}),
            json!({"/contract/exercise": "bermudan", "/contract/exercise_times": [0.2, 1]}),
        ),
        (
            json!({"/market/assets/0/dividends": [{"date": "2027-03-18", "amount": 3}]}),
            json!({"/market/assets/0/dividends": [{"time": 0.2, "amount": 3}]}),
        ),
        (
            json!({"/market/assets/0": {"spot": 95, "volatility_curve": [{"date": "2027-03-18", "volatility": 0.3}, {"time": 1, "volatility": 0.2}]}}),
            json!({"/market/assets/0": {"spot": 95, "volatility_curve": [{"time": 0.2, "volatility": 0.3}, {"date": "2028-01-04", "volatility": 0.2}]}}),
        ),
    ] {
        assert_eq!(price(&dates), price(&years), "{dates}");
    }
}

#[test]
fn a_discount_factor_discounts() {
    let curve = json!([{"date": "2027-01-04", "discount_factor": 1}, {"time": 0.5, "zero_rate": 0.1}, {"date": "2028-01-04", "discount_factor": 0.9}]);
    let changes = json!({
        "/market/rate": null, "/market/rate_curve": curve, "/market/assets/0": {"spot": 50, "volatility": 0},
        "/contract/exercise": "european",
    });
    let reply = Service::start(&[]).post("/v1/price", &changed(dated(), &changes)).ok();
    assert!((number(&reply, "/price") - (0.9 * 100.0 - 50.0)).abs() < 1e-12, "{reply}");
}

#[test]
fn cev_and_its_local_volatility_give_the_value_of_finite_differences() {
    // By an implicit scheme other than Snell's, extrapolated in time.
    const VALUE: f64 = 7.94359;
    let spots: Vec<_> = (1..=1000).map(|step| f64::from(step) / 2.0).collect();
    let row: Vec<_> = spots.iter().map(|spot| 0.25 * (spot / 100.0).powf(-0.5)).collect();
    let service = Service::start(&[]);
    for asset in [
        json!({"spot": 100, "volatility": 0.25, "cev": {"beta": 0.5}}),
        json!({"spot": 100, "local_volatility": {"times": [0, 1], "spots": spots, "values": [row, row]}}),
    ] {
        let reply = service.post("/v1/price", &with(dated(), "/market/assets/0", asset)).ok();
        assert_eq!((&reply["method"], &reply["interval"]["kind"]), (&json!("pde"), &json!("numerical")));
        assert!((number(&reply, "/price") - VALUE).abs() < 1e-3, "{reply}");
    }
}

#[test]
fn heston_gives_the_value_of_finite_differences_and_holding_rises_with_the_variance() {
    let service = Service::start(&[]);
    let request = with(example("heston-put"), "/accuracy/time_limit_ms", json!(60_000));
    // By QuantLib, extrapolated in time.
    assert!(assert_holds(&service.post("/v1/price", &request).ok(), 0.5200) <= 0.01);

    let states = [0.01, 0.5].map(|variance| json!({"time": 0.2, "spots": [10], "variance": variance}));
    let decisions =
        service.post("/v1/exercise", &with(request, "/states", json!(states))).ok()["decisions"].take();
    // At the money a put is worth about 0.4 · spot · √(mean variance · time left): 0.14 and 0.60.
    let [calm, wild] = [0, 1].map(|state| number(&decisions[state], "/continuation"));
    assert!((0.1..0.18).contains(&calm) && (0.54..0.66).contains(&wild), "{decisions}");
}

#[test]
fn greeks_are_those_of_black_and_scholes() {
    // Hull's call: spot 49, strike 50, rate 5%, volatility 20%, 20 weeks.
    let request = json!({
        "contract": {"right": "call", "strike": 50, "maturity": 0.3846, "exercise": "european"},
        "market": {"rate": 0.05, "assets": [{"spot": 49, "volatility": 0.2}]}, "greeks": true,
    });
    let reply = Service::start(&[]).post("/v1/price", &request).ok();
    for (greek, value) in
        [("delta/0", 0.5216), ("gamma/0", 0.06555), ("vega/0", 12.105), ("rho", 8.907), ("theta", -4.305)]
    {
        assert!(
            (number(&reply, &format!("/greeks/{greek}/value")) / value - 1.0).abs() < 1e-3,
            "{greek}: {reply}"
        );
    }
}

#[test]
fn faults_are_named_as_they_were_written() {
    let service = Service::start(&[]);
    let bermudan = |dates| json!({"/contract/exercise": "bermudan", "/contract/exercise_dates": dates});
    let rates = |points| json!({"/market/rate": null, "/market/rate_curve": points});
    let today = json!({"date": "2027-01-04", "discount_factor": 1});
    let heston = json!({"variance": 0.04, "mean_reversion": 1, "long_variance": 0.04, "vol_of_vol": 0.3, "correlation": 0});
    let surface = json!({"times": [0], "spots": [90, 110], "values": [[0.2]]});
    for (changes, field, cause) in [
        (
            json!({"/contract/expiry": "2027-01-03"}),
            "contract.expiry",
            "before the valuation date 2027-01-04",
        ),
        (json!({"/contract/expiry": "2227-01-03"}), "contract.expiry", "100 years"),
        (json!({"/contract/expiry": "2027-02-29"}), "contract.expiry", "YYYY-MM-DD"),
        (json!({"/market/valuation_date": "27-01-04"}), "market.valuation_date", "YYYY-MM-DD"),
        (json!({"/market/valuation_date": null}), "market.valuation_date", "contract.expiry"),
        (json!({"/market/day_count": "30/360"}), "market.day_count", "act/360"),
        (json!({"/contract/maturity": 1}), "contract.expiry", "contradicts"),
        (json!({"/contract/expiry": null}), "contract.maturity", "expiry"),
        (
            json!({"/contract/exercise_from_date": "2028-01-05"}),
            "contract.exercise_from_date",
            "after the expiry, 2028-01-04",
        ),
        (
            json!({"/contract/exercise_from": 0.5, "/contract/exercise": "european"}),
            "contract.exercise_from",
            "ignored",
        ),
        (
            json!({"/contract/exercise_from": 0.5, "/contract/exercise_from_date": "2027-06-01"}),
            "contract.exercise_from_date",
            "contradicts",
        ),
        (
            bermudan(json!(["2027-06-01", "2027-03-01", "2028-01-04"])),
            "contract.exercise_dates[1]",
            "after 2027-06-01",
        ),
        (bermudan(json!(["2027-06-01"])), "contract.exercise_dates", "before the expiry, 2028-01-04"),
        (bermudan(json!([])), "contract.exercise_dates", "at least one"),
        (json!({"/market/rate_curve": [{"time": 1, "zero_rate": 0.05}]}), "market.rate_curve", "contradicts"),
        (json!({"/market/rate": null}), "market.rate", "rate_curve"),
        (
            rates(json!([{"time": 1, "zero_rate": 0.05}, {"date": "2027-06-01", "zero_rate": 0.05}])),
            "market.rate_curve[1].date",
            "must come after",
        ),
        (
            rates(json!([{"time": 1, "date": "2027-06-01", "zero_rate": 0.05}])),
            "market.rate_curve[0].date",
            "contradicts",
        ),
        (rates(json!([{"time": 1}])), "market.rate_curve[0].zero_rate", "discount_factor"),
        (
            rates(json!([{"time": 1, "discount_factor": 0}])),
            "market.rate_curve[0].discount_factor",
            "above 0",
        ),
        (
            rates(json!([today, {"time": 1, "discount_factor": 95}])),
            "market.rate_curve[1].discount_factor",
            "gives a zero rate",
        ),
        (rates(json!([today, {"time": 1, "zero_rate": 5}])), "market.rate_curve[1].zero_rate", "not percent"),
        (json!({"/market/assets/0/heston": heston}), "market.assets[0].heston", "contradicts volatility"),
        (
            json!({"/market/assets/0": {"spot": 95, "heston": heston, "cev": {"beta": 0.5}}}),
            "market.assets[0].cev",
            "contradicts heston",
        ),
        (
            json!({"/market/assets/0": {"spot": 95, "cev": {"beta": 0.5}}}),
            "market.assets[0].volatility",
            "required",
        ),
        (json!({"/market/assets/0/cev": {"beta": 3}}), "market.assets[0].cev.beta", "between"),
        (
            json!({"/market/assets/0": {"spot": 95, "local_volatility": surface}}),
            "market.assets[0].local_volatility.values[0]",
            "2 spots",
        ),
        (
            json!({"/market/assets": vec![json!({"name": "A", "spot": 1, "volatility": 0.2}); 2]}),
            "market.assets[1].name",
            "market.assets[0]",
        ),
    ] {
        let problem = service.post("/v1/price", &changed(dated(), &changes)).problem(422, "invalid_request");
        assert_eq!(problem["errors"][0]["field"], field, "{problem}");
        assert!(problem["errors"][0]["message"].as_str().unwrap().contains(cause), "{problem}");
    }
}

#[test]
fn a_state_may_have_a_date() {
    let service = Service::start(&[]);
    let post = |state| service.post("/v1/exercise", &with(dated(), "/states", json!([state])));
    let decisions = |state| post(state).ok()["decisions"].take();

    assert_eq!(
        decisions(json!({"date": "2027-03-18", "spots": [90]})),
        decisions(json!({"time": 0.2, "spots": [90]}))
    );
    let late = post(json!({"date": "2028-01-05", "spots": [90]})).problem(422, "invalid_request");
    assert_eq!(late["detail"], "states[0].date: is 2028-01-05, after the expiry, 2028-01-04");
}

#[test]
fn yield_curves_and_surfaces_take_dates_and_are_faulted_as_written() {
    let service = Service::start(&[]);
    let post = |asset: Value| service.post("/v1/price", &with(dated(), "/market/assets/0", asset));
    let flat = number(&post(json!({"spot": 95, "volatility": 0.2, "dividend_yield": 0.03})).ok(), "/price");
    let yields = json!([{"time": 0, "discount_factor": 1}, {"date": "2028-01-04", "discount_factor": (-0.03f64).exp()}]);
    let slice = json!({"date": "2028-01-04", "strikes": [80, 100, 120], "volatilities": [0.2, 0.2, 0.2]});
    let quoted = json!({"spot": 95, "volatility_surface": [slice], "yield_curve": yields});
    assert!((number(&post(quoted.clone()).ok(), "/price") - flat).abs() < 1e-3);

    for (path, value, field) in [
        ("/yield_curve/1/discount_factor", json!(0.1), "yield_curve[1].discount_factor"),
        ("/yield_curve", json!([]), "yield_curve"),
        ("/dividend_yield", json!(0), "yield_curve"),
        ("/future", json!(true), "yield_curve"),
        ("/volatility", json!(0.2), "volatility_surface"),
        ("/volatility_surface", json!([]), "volatility_surface"),
        ("/volatility_surface/0/date", json!("2026-01-04"), "volatility_surface[0].date"),
    ] {
        let problem = post(with(quoted.clone(), path, value)).problem(422, "invalid_request");
        assert_eq!(problem["errors"][0]["field"], format!("market.assets[0].{field}"));
    }
}
