//! What both stores must do.

use std::thread::{self, sleep};
use std::time::Duration;

use serde_json::{Value, json};

use super::client::{accepted, batch, ids, named, quick, sampled, stuck, timeless};
use super::site::{Site, random_waits};
use crate::harness::{Service, eventually};
use crate::requests::{endless, example, with};

macro_rules! on_both_stores {
    ($($test:ident),* $(,)?) => {
        mod on_sqlite {
            $(#[test] fn $test() { super::$test(super::Site::sqlite()) })*
        }
        mod on_nats {
            $(#[test] fn $test() { super::Site::nats().into_iter().for_each(super::$test) })*
        }
    };
}

on_both_stores![
    a_job_gives_what_the_batch_gives_in_pages_of_any_size,
    items_and_results_may_be_larger_than_a_message,
    bad_requests_are_refused_by_name,
    a_retry_gives_the_same_job_and_another_body_a_conflict,
    a_key_sees_only_its_own_jobs_and_is_not_stored,
    cancelling_keeps_the_results_so_far_and_frees_the_threads,
    the_quota_counts_unfinished_jobs,
    only_ended_jobs_expire,
    a_job_goes_on_beside_a_long_call_and_large_batches,
    a_short_job_passes_long_ones,
    jobs_are_listed_newest_first,
    an_erased_job_leaves_no_trade_on_the_disk_whenever_it_is_erased,
    random_kills_lose_and_repeat_nothing,
    an_item_that_keeps_killing_the_process_fails_alone,
    a_clean_stop_costs_no_attempt,
    the_jobs_of_format_1_open_whole,
];

const KEYS: [&str; 2] = ["first-key-0123456789", "second-key-0123456789"];
const WORKING: &str = r#"snell_running_tasks{lane="spare"}"#;

/// Two quick items on each side of one that never ends. Returns the job's id, once only that one is left.
fn submit_stuck(service: &Service) -> String {
    let job = service.submit(&batch(quick(2).chain([stuck()]).chain(quick(2))));
    eventually("the first items", || job.finished() >= 2);
    await_stuck(service);
    job.id
}

/// No quick item takes as long as these looks.
fn await_stuck(service: &Service) {
    let working = |_| {
        sleep(Duration::from_millis(20));
        service.metric(WORKING) == 1.0
    };
    eventually("the endless item", || (0..10).all(working));
}

fn a_job_gives_what_the_batch_gives_in_pages_of_any_size(site: Site) {
    let service = site.serve(&[]);
    let bad = [json!({"contract": {"right": "pot"}}), json!({"contract": "\"result\":{\u{1e}\n"})];
    let mixed = batch(quick(998).chain(sampled(4)).chain(bad).chain(quick(1100)));
    let (job, expected) = (service.submit(&mixed), service.batch_results(&mixed));

    let done = job.await_status("done");
    assert_eq!(done["progress"], json!({"total": 2104, "finished": 2104, "failed": 2}));
    assert!(done["created_at"].as_str() <= done["ended_at"].as_str());
    for limit in [333, 1000, 100_000] {
        assert!(job.results(limit) == expected, "pages of {limit}");
    }
    assert_eq!(job.get("/results").ok()["next_offset"], 1000);
    assert_eq!(timeless(&job.get("/results?offset=999&limit=2").ok()), expected[999..1001]);
    assert_eq!(job.get("/results?offset=2104").ok(), json!({"status": "done", "results": []}));
    assert_eq!(job.delete("").ok(), done, "a job that is done cannot be cancelled");

    let with_scenarios = example("batch");
    assert_eq!(service.submit(&with_scenarios).await_results(), service.batch_results(&with_scenarios));
}

fn items_and_results_may_be_larger_than_a_message(site: Site) {
    let service = site.serve(&[]);
    let scenarios = vec![json!({"name": "n".repeat(1000), "spot_shift": 0.01}); 1000];
    let large = with(batch(quick(5)), "/scenarios", json!(scenarios));
    let padded = large.to_string().replacen(r#""right""#, &format!(r#"{}"right""#, "\n".repeat(3 << 20)), 1);

    let results = service.job(&accepted(&service.post("/v1/jobs", &padded))).await_results();
    assert!(results[0].to_string().len() > 1 << 20 && results == service.batch_results(&large));
}

fn bad_requests_are_refused_by_name(site: Site) {
    let service = site.serve(&[]);
    let field =
        |reply: crate::harness::Reply| reply.problem(422, "invalid_request")["errors"][0]["field"].clone();
    assert_eq!(field(service.post("/v1/jobs", &batch([]))), "items");
    assert_eq!(
        field(service.post("/v1/jobs", &with(batch(quick(1)), "/market/rate", json!(5)))),
        "market.rate"
    );
    let body = batch(quick(1)).to_string();
    assert_eq!(
        field(service.send("POST", "/v1/jobs", &[("idempotency-key", "")], body.as_bytes())),
        "Idempotency-Key"
    );

    let job = service.submit(&batch(quick(1)));
    for (query, name) in
        [("limit=0", "limit"), ("offset=-1", "offset"), ("page=2", "page"), ("limit=1&limit=1", "limit")]
    {
        assert_eq!(field(job.get(&format!("/results?{query}"))), name);
    }
    assert_eq!(field(job.delete("?erase=yes")), "erase");
    for id in ["%2A", "a.%3E", "0b9d6a52-3c1e-4f7a-9d55-6e2f8a41c7d3"] {
        let job = service.job(id);
        for reply in [job.get(""), job.get("/results"), job.delete("")] {
            reply.problem(404, "not_found");
        }
    }
    assert_eq!(service.post(&format!("/v1/jobs/{}", job.id), "").header("allow"), "GET, HEAD, DELETE");
}

fn a_retry_gives_the_same_job_and_another_body_a_conflict(site: Site) {
    let submit = |service: &Service, key: &str, items| {
        service.send(
            "POST",
            "/v1/jobs",
            &[("idempotency-key", key)],
            batch(quick(items)).to_string().as_bytes(),
        )
    };
    let service = site.serve(&[]);
    let rivals = thread::scope(|scope| {
        [(); 4]
            .map(|()| scope.spawn(|| accepted(&submit(&service, "night *.>", 30))))
            .map(|rival| rival.join().unwrap())
    });
    assert!(rivals.iter().all(|id| *id == rivals[0]), "{rivals:?}");
    assert_eq!(service.job(&rivals[0]).await_results().len(), 30);
    drop(service);

    let service = site.serve(&[]);
    assert_eq!(accepted(&submit(&service, "night *.>", 30)), rivals[0]);
    submit(&service, "night *.>", 31).problem(409, "idempotency_conflict");
    assert_ne!(accepted(&submit(&service, "day", 30)), rivals[0]);
}

fn a_key_sees_only_its_own_jobs_and_is_not_stored(site: Site) {
    let service = site.serve(&["--api-keys", &KEYS.join(","), "--job-quota=1"]);
    let send = |key: usize, method, path: &str, body: &str| {
        let headers = [("authorization", &*format!("Bearer {}", KEYS[key])), ("idempotency-key", "same")];
        service.send(method, path, &headers, body.as_bytes())
    };
    let ids = [0, 1].map(|key| accepted(&send(key, "POST", "/v1/jobs", &batch([stuck()]).to_string())));
    assert_ne!(ids[0], ids[1]);
    for (method, rest) in [("GET", ""), ("GET", "/results"), ("DELETE", "")] {
        let path = format!("/v1/jobs/{}{rest}", ids[0]);
        send(1, method, &path, "").problem(404, "not_found");
        service.send(method, &path, &[], b"").problem(401, "unauthorized");
        send(0, method, &path, "").ok();
    }
    let listed = send(1, "GET", "/v1/jobs", "").ok();
    assert!(listed["jobs"].as_array().unwrap().len() == 1 && listed["jobs"][0]["id"] == ids[1], "{listed}");
    assert!(site.holds(&ids[0]) && !site.holds("-key-"));
}

fn cancelling_keeps_the_results_so_far_and_frees_the_threads(site: Site) {
    let service = site.serve(&[]);
    let job = service.submit(&batch(quick(2).chain([stuck()]).chain(quick(1002))));
    eventually("all before the endless item, and the second block", || job.finished() == 7);
    let page = job.get("/results").ok();
    assert_eq!((&page["status"], &page["next_offset"]), (&json!("running"), &json!(2)));
    assert_eq!(ids(&timeless(&page)), [0, 1]);
    let other = service.submit(&batch(quick(1)));

    let cancelled = job.delete("").ok();
    assert_eq!(cancelled["status"], "cancelled");
    other.await_status("done");
    service.await_metric(WORKING, 0.0);
    assert_eq!(job.delete("").ok(), cancelled);
    assert_eq!(ids(&job.results(2)), [0, 1, 1000, 1001, 1002, 1003, 1004]);

    job.delete("?erase=true").ok();
    job.get("").problem(404, "not_found");
    assert_eq!(other.results(1).len(), 1);
}

fn the_quota_counts_unfinished_jobs(site: Site) {
    let service = site.serve(&["--job-quota=2"]);
    service.submit(&batch(quick(1))).await_status("done");
    let jobs = [(); 2].map(|()| service.submit(&batch([stuck()])));
    let refusal = service.post("/v1/jobs", &batch(quick(1)));
    refusal.problem(429, "too_many_jobs");
    assert_eq!(refusal.header("retry-after"), "10");

    jobs[1].delete("").ok();
    service.submit(&batch(quick(1)));
}

fn only_ended_jobs_expire(site: Site) {
    let service = site.serve(&["--job-retention-hours=0.0001"]);
    let [short, long] = [batch(quick(1)), batch([stuck()])].map(|batch| service.submit(&batch));
    eventually("the expiry", || short.get("").status == 404);
    sleep(Duration::from_millis(600));
    assert_eq!(long.get("").ok()["status"], "running");

    long.delete("").ok();
    eventually("the other's expiry", || long.get("").status == 404);
}

/// Its share is a ninth, so the item would run into its time limit if its clock did not stop.
fn a_job_goes_on_beside_a_long_call_and_large_batches(site: Site) {
    let service = site.serve(&[]);
    let item = sampled(1).next().unwrap();
    let alone_ms = service.post("/v1/price", &item).ok()["cost"]["elapsed_ms"].as_f64().unwrap();
    let one = batch([with(item, "/accuracy/time_limit_ms", json!((6.0 * alone_ms) as u64 + 500))]);
    let expected = service.batch_results(&one);

    let call = endless().to_string();
    let _call = service.post_raw(call.len(), &call);
    let job = service.submit(&one);
    eventually("the item", || service.batch_results(&batch(quick(200))).len() == 200 && job.finished() == 1);
    assert_eq!(job.await_results(), expected);
}

fn a_short_job_passes_long_ones(site: Site) {
    let service = site.serve(&[]);
    let long = [(); 3].map(|()| service.submit(&batch(vec![stuck(); 1500])));
    await_stuck(&service);
    assert_eq!(service.submit(&batch(quick(1).chain(sampled(1)))).await_results().len(), 2);
    assert!(long.iter().all(|job| job.finished() == 0));
    await_stuck(&service);
}

fn jobs_are_listed_newest_first(site: Site) {
    let service = site.serve(&[]);
    assert_eq!(service.get("/v1/jobs").ok(), json!({"jobs": []}));
    let [first, second] = [1, 2].map(|count| service.submit(&batch(quick(count))).await_status("done"));
    let third = service.submit(&batch([stuck()])).delete("").ok();
    let [first, second, third] = [first, second, third].map(|mut job| {
        assert!(job.as_object_mut().unwrap().remove("totals").is_some());
        job
    });
    let list = |query: &str| service.get(&format!("/v1/jobs?{query}"));
    assert_eq!(list("limit=3").ok(), json!({"jobs": [third, second, first]}));

    let start = list("status=done&limit=1").ok();
    assert_eq!(start["jobs"], json!([second]));
    service.job(second["id"].as_str().unwrap()).delete("?erase=true").ok();
    let cursor = start["next_cursor"].as_str().unwrap();
    assert_eq!(list(&format!("cursor={cursor}")).ok(), json!({"jobs": [first]}));
    for (query, name) in [("status=lost", "status"), ("cursor=7", "cursor"), ("limit=1001", "limit")] {
        assert_eq!(list(query).problem(422, "invalid_request")["errors"][0]["field"], name);
    }
}

fn an_erased_job_leaves_no_trade_on_the_disk_whenever_it_is_erased(site: Site) {
    let service = site.serve(&[]);
    let [kept, done] = ["kept-trade", "erased-trade"].map(|name| service.submit(&named(name, 300)));
    let (results, _) = (kept.await_results(), done.await_results());
    assert!(site.holds("erased-trade"));
    done.delete("?erase=true").ok();
    assert!(!site.holds("erased-trade"));

    for wait in random_waits(150).take(12) {
        let job = service.submit(&named("erased-trade", 3000));
        sleep(wait);
        thread::scope(|scope| {
            let reader = scope.spawn(|| job.get("/results?limit=3000").status);
            job.delete("?erase=true").ok();
            assert!(matches!(reader.join().unwrap(), 200 | 404));
        });
    }
    service.await_metric(WORKING, 0.0);
    eventually("the last late result to go", || !site.holds("erased-trade"));
    assert!(site.holds("kept-trade") && kept.results(1000) == results);
}

fn random_kills_lose_and_repeat_nothing(site: Site) {
    let (mixed, mut service) = (batch(quick(1200).chain(sampled(8)).chain(quick(50))), site.serve(&[]));
    let (expected, id) = (service.batch_results(&mixed), service.submit(&mixed).id);
    let mut seen = vec![];
    for wait in random_waits(400).take(6) {
        drop(service);
        service = site.serve(&[]);
        sleep(wait);
        seen.push(service.job(&id).get("/results?limit=2000").ok());
    }
    assert!(service.job(&id).await_results() == expected);

    // Timings tell one run of an item from another.
    let last = service.job(&id).get("/results?limit=2000").ok();
    for page in seen {
        assert!(last["results"].as_array().unwrap().starts_with(page["results"].as_array().unwrap()));
    }
}

fn an_item_that_keeps_killing_the_process_fails_alone(site: Site) {
    let flags = ["--job-attempts=2"];
    let id = submit_stuck(&site.serve(&flags));
    await_stuck(&site.serve(&flags));

    let service = site.serve(&flags);
    let mut results = service.job(&id).await_results();
    let failure = results.remove(2);
    assert!(
        failure["id"] == 2 && failure["error"]["detail"].as_str().unwrap().contains("died 2 times"),
        "{failure}"
    );
    assert!(ids(&results) == [0, 1, 3, 4] && results.iter().all(|item| item["result"]["converged"] == true));
    assert_eq!(service.job(&id).get("").ok()["progress"]["failed"], 1);
    assert_eq!(service.metric("snell_job_items_given_up_total"), 1.0);
}

fn a_clean_stop_costs_no_attempt(site: Site) {
    let mut service = site.serve(&["--job-attempts=1"]);
    let id = submit_stuck(&service);
    for _ in 0..2 {
        service.terminate();
        assert!(service.wait().0.success());
        service = site.serve(&["--job-attempts=1"]);
        await_stuck(&service);
    }
    assert_eq!(service.job(&id).get("").ok()["progress"]["failed"], 0);
}

/// The folder was written by the first release, and must never be written again. It has a job that is done, one
/// that was cancelled, one that a kill interrupted, and one that was not begun.
fn the_jobs_of_format_1_open_whole(mut site: Site) {
    let frozen = "tests/stored/jobs-format-1";
    site.restore(frozen);
    let kind = if site.nats.is_some() { "nats" } else { "sqlite" };
    let jobs: Vec<Value> =
        serde_json::from_slice(&std::fs::read(format!("{frozen}/{kind}.json")).unwrap()).unwrap();
    assert_eq!(jobs.len(), 4);

    let service = site.serve(&[]);
    for then in jobs {
        let (job, body) = (service.job(then["job"]["id"].as_str().unwrap()), then["body"].as_str().unwrap());
        if then["job"].get("ended_at").is_some() {
            assert_eq!(job.get("").ok(), then["job"]);
        } else {
            let all = service.batch_results(&body.parse().unwrap());
            let (now, kept) = (job.await_results(), then["results"].as_array().unwrap().len());
            assert_eq!(now[kept..], all[kept..]);
        }
        let now = job.get("/results").ok();
        assert!(now["results"].as_array().unwrap().starts_with(then["results"].as_array().unwrap()));
        let key = [("idempotency-key", then["key"].as_str().unwrap())];
        assert_eq!(accepted(&service.send("POST", "/v1/jobs", &key, body.as_bytes())), job.id);
    }
}
