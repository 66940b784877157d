//! `/v1/exercise`.

use serde_json::{Value, json};

use crate::harness::Service;
use crate::requests::{example, number, with};

/// The value of holding the put of `examples/exercise.json` at time 0.5, on a binomial lattice.
fn lattice_continuation(spot: f64) -> f64 {
    const STEPS_A_DATE: i32 = 500;
    let (strike, rate, volatility, step) = (100.0, 0.08, 0.2, 0.25 / f64::from(STEPS_A_DATE));
    let up = (volatility * step.sqrt()).exp();
    let growth = (rate * step).exp();
    let chance = (growth - 1.0 / up) / (up - 1.0 / up);
    let payoff = |level: i32, ups: i32| (strike - spot * up.powi(2 * ups - level)).max(0.0);

    let mut values: Vec<_> = (0..=2 * STEPS_A_DATE).map(|ups| payoff(2 * STEPS_A_DATE, ups)).collect();
    for level in (0..2 * STEPS_A_DATE).rev() {
        let held = values.windows(2).map(|next| (chance * next[1] + (1.0 - chance) * next[0]) / growth);
        let exercised = (0..).map(|ups| if level == STEPS_A_DATE { payoff(level, ups) } else { 0.0 });
        values = held.zip(exercised).map(|(held, exercised)| held.max(exercised)).collect();
    }
    values[0]
}

fn put(method: &str) -> Value {
    let request = with(example("exercise"), "/accuracy/time_limit_ms", json!(60_000));
    with(request, "/method", json!(method))
}

#[test]
fn every_rule_finds_the_boundary_of_the_put() {
    // In price units: a wrong decision may lose this much, about a spot's width from the boundary.
    const TOLERANCE: f64 = 0.2;
    let service = Service::start(&[]);
    let spots: Vec<_> = (80..=110).map(f64::from).collect();
    let states: Value = spots.iter().map(|spot| json!({"time": 0.5, "spots": [spot]})).collect();
    let continuations: Vec<_> = spots.iter().copied().map(lattice_continuation).collect();
    let kernel = with(put("wsm"), "/settings/rule", json!("kernel"));

    for request in [put("ls"), put("vf"), put("qtm"), put("wsm"), kernel] {
        let reply = service.post("/v1/exercise", &with(request, "/states", states.clone())).ok();
        for (i, (spot, continuation)) in spots.iter().zip(&continuations).enumerate() {
            let (decision, payoff) = (&reply["decisions"][i], (100.0 - spot).max(0.0));
            let context = format!("{} at {spot}: {decision}, lattice {continuation}", reply["settings"]);

            assert!((number(decision, "/payoff") - payoff).abs() < 1e-4, "{context}");
            if (payoff - continuation).abs() > TOLERANCE {
                assert_eq!(decision["exercise"], payoff > *continuation, "{context}");
            }
            if payoff > 0.0 {
                assert!(
                    (number(decision, "/continuation") - continuation).abs() < 2.0 * TOLERANCE,
                    "{context}"
                );
            }
        }
    }
}

#[test]
fn a_rule_is_kept_for_other_states_but_not_for_another_market() {
    let service = Service::start(&[]);
    let ask = |path, value| service.post("/v1/exercise", &with(put("wsm"), path, value)).ok();
    let first = ask("/states/1/spots", json!([97]));
    let second = ask("/states/1/spots", json!([95]));
    let third = ask("/market/rate", json!(0.07));

    assert_eq!([&first, &second, &third].map(|reply| reply["cached"] == true), [false, true, false]);
    assert_eq!(first["decisions"][0], second["decisions"][0]);
    assert_ne!(first["decisions"][1], second["decisions"][1]);
    assert_ne!(first["decisions"][0], third["decisions"][0]);
    assert!(service.metric("snell_rule_cache_bytes") > 0.0);
}

#[test]
fn decisions_come_with_the_warnings_of_their_market() {
    let short = json!({"rate_curve": [{"time": 0.1, "zero_rate": 0.08}], "assets": [{"spot": 100, "volatility": 0.2}]});
    let reply = Service::start(&[]).post("/v1/exercise", &with(put("auto"), "/market", short)).ok();
    assert!(reply["warnings"].to_string().contains("market.rate_curve ends before the maturity"), "{reply}");
}

#[test]
fn a_fit_that_runs_out_of_time_says_so() {
    let request = with(put("wsm"), "/settings/training_paths", json!(200_000));
    let reply = Service::start(&[]).post("/v1/exercise", &with(request, "/accuracy/time_limit_ms", json!(1)));
    assert_eq!(reply.problem(422, "out_of_time")["errors"][0]["field"], "accuracy.time_limit_ms");
}
