//! Notes and barriers as they are written in a request.

use serde_json::json;

use crate::harness::Service;
use crate::requests::{changed, example, number, without_cost};

#[test]
fn past_dates_change_nothing() {
    let service = Service::start(&[]);
    let price = |changes| without_cost(service.post("/v1/price", &changed(example("note"), &changes)).ok());
    let live = price(
        json!({"/contract/barrier/observation_dates": ["2026-09-01", "2028-06-16"], "/contract/barrier/touched": false}),
    );
    assert_eq!(
        live,
        price(json!({"/contract/note/payment_dates": ["2027-06-18", "2027-12-17", "2028-06-16"]}))
    );
    assert!(
        live["converged"] == true
            && number(&live, "/lower_bound/value") <= number(&live, "/upper_bound/value")
    );
    // With every observation behind it, the put can no longer come in.
    let safe = price(json!({"/contract/barrier/observation_dates": ["2026-09-01"]}));
    assert!(number(&safe, "/price") > number(&live, "/price") + 30.0, "{safe} {live}");
}

#[test]
fn what_past_dates_left_behind_is_never_assumed_in_silence() {
    let service = Service::start(&[]);
    let seasoned = json!({
        "/contract/barrier/observation_dates": ["2026-09-01", "2028-06-16"],
        "/contract/note/missed_coupons": null,
        "/accuracy": {"width": 50},
    });
    let seasoned = changed(example("note"), &seasoned);
    let warnings = service.post("/v1/price", &seasoned).ok()["warnings"].to_string();
    assert!(warnings.contains("barrier.touched") && warnings.contains("note.missed_coupons"), "{warnings}");

    let stated =
        changed(seasoned, &json!({"/contract/barrier/touched": false, "/contract/note/missed_coupons": 0}));
    assert_eq!(service.post("/v1/price", &stated).ok()["warnings"], json!([]));
}

#[test]
fn terms_that_contradict_each_other_or_have_the_wrong_unit_are_refused_by_name() {
    let service = Service::start(&[]);
    let times =
        json!({"/contract/note/payment_dates": null, "/contract/note/payment_times": [-0.1, 0.5, 0.4]});
    for (changes, field, word) in [
        (json!({"/contract/barrier/level": 60}), "contract.barrier.level", "fraction"),
        (json!({"/contract/strike": 100}), "contract.strike", "fraction"),
        (json!({"/contract/note/coupon": 4.5}), "contract.note.coupon", "percent"),
        (json!({"/contract/note/coupon_trigger": 70}), "contract.note.coupon_trigger", "fraction"),
        (json!({"/contract/initial_fixings": null}), "contract.strike", "initial_fixings"),
        (json!({"/contract/initial_fixings": [1, 1, 1]}), "contract.initial_fixings[0]", "price"),
        (json!({"/contract/initial_fixings": [104.2]}), "contract.initial_fixings", "3 assets"),
        (json!({"/contract/right": "put"}), "contract.right", "note"),
        (json!({"/contract/barrier/kind": "up_and_out"}), "contract.barrier.kind", "down_and_in"),
        (
            json!({"/contract/barrier/observation_count": 12}),
            "contract.barrier.observation_dates",
            "contradicts",
        ),
        (json!({"/contract/note/coupon_trigger": null}), "contract.note.memory", "coupon_trigger"),
        (json!({"/contract/note/memory": false}), "contract.note.missed_coupons", "memory"),
        (json!({"/contract/note/issuer_call": false}), "contract.note.callable_from_date", "issuer_call"),
        (json!({"/contract/note/autocall_level": 0.5}), "contract.note.autocall_level", "barrier"),
        (json!({"/contract/note/payment_dates": ["2027-06-18"]}), "contract.note.payment_dates", "expiry"),
        (times, "contract.note.payment_times[2]", "after"),
        (json!({"/method": "wsm"}), "method", "ls"),
    ] {
        let problem =
            service.post("/v1/price", &changed(example("note"), &changes)).problem(422, "invalid_request");
        let error = &problem["errors"][0];
        assert!(
            error["field"] == field && error["message"].as_str().unwrap().contains(word),
            "{changes}: {problem}"
        );
    }
}
