//! The service when it is busy, when clients leave, and when it is told to stop.

use std::io::read_to_string;
use std::net::TcpStream;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::harness::{Service, eventually, snell_after};
use crate::jobs::client::{batch, quick};
use crate::requests::{MAX_CALL_VALUE, assert_holds, cheap, endless, max_call, with};

const RUNNING: &str = r#"snell_running_tasks{lane="heavy"}"#;
const QUEUED: &str = r#"snell_queue_depth{lane="heavy"}"#;

fn occupy(service: &Service, request: &Value) -> TcpStream {
    let body = request.to_string();
    service.post_raw(body.len(), &body)
}

fn occupy_heavy_lane(service: &Service, request: &Value) -> TcpStream {
    let client = occupy(service, request);
    service.await_metric(RUNNING, 1.0);
    client
}

/// With these flags, a [`bulky`] call waits for the memory of another.
const CRAMPED: [&str; 2] = ["--threads=1", "--memory-mb=128"];

fn bulky(time_limit_ms: u32) -> Value {
    let request = with(endless(), "/settings/training_paths", json!(200_000));
    with(request, "/accuracy/time_limit_ms", json!(time_limit_ms))
}

fn begin_drain(service: &Service) {
    service.terminate();
    eventually("the drain", || service.get("/ready").status == 503);
}

fn reply_to(client: TcpStream) -> Value {
    serde_json::from_str(read_to_string(client).unwrap().split_once("\r\n\r\n").unwrap().1).unwrap()
}

#[test]
fn shorter_calls_pass_a_long_one_which_still_ends_with_its_interval() {
    let service = Service::start(&["--threads=1", "--drain-seconds=0"]);
    let long = occupy_heavy_lane(&service, &endless());

    let refusal = service.post("/v1/price", &endless());
    refusal.problem(503, "busy");
    assert!((1..=60).contains(&refusal.header("retry-after").parse::<u32>().unwrap()));
    assert_eq!(service.batch_results(&batch(quick(500))).len(), 500);
    assert_holds(&service.post("/v1/price", &max_call("ls")).ok(), MAX_CALL_VALUE);
    assert_eq!([service.get("/health").status, service.get("/ready").status], [200, 200]);
    assert_eq!(service.metric(RUNNING), 1.0);
    service.terminate();
    assert_holds(&reply_to(long), MAX_CALL_VALUE);
}

#[test]
fn a_long_call_shares_the_threads_with_that_of_another_key_and_keeps_its_time_limit() {
    let keys = ["first-key-0123456789", "second-key-0123456789"];
    let service = Service::start(&["--threads=1", "--api-keys", &keys.join(",")]);
    let body = with(endless(), "/accuracy/time_limit_ms", json!(2000)).to_string();
    let call = |key| {
        service.send("POST", "/v1/price", &[("authorization", &format!("Bearer {key}"))], body.as_bytes())
    };
    let replies =
        std::thread::scope(|scope| keys.map(|key| scope.spawn(move || call(key))).map(|call| call.join()));
    for reply in replies {
        assert_holds(&reply.unwrap().ok(), MAX_CALL_VALUE);
    }
}

#[test]
fn the_queue_is_bounded_and_a_client_that_hangs_up_leaves_it() {
    let service = Service::start(&[&CRAMPED[..], &["--queue-limit=1"]].concat());
    let _running = occupy_heavy_lane(&service, &bulky(25_000));
    let queued = occupy(&service, &bulky(60_000));
    service.await_metric(QUEUED, 1.0);

    assert_eq!(service.post("/v1/price", &endless()).problem(503, "busy")["detail"], "the queue is full");
    drop(queued);
    service.await_metric(QUEUED, 0.0);
    assert_eq!(service.metric(r#"snell_queue_wait_seconds_count{lane="heavy"}"#), 1.0, "it never ran");
}

#[test]
fn a_client_that_hangs_up_frees_the_threads() {
    let service = Service::start(&["--threads", "1"]);
    drop(occupy_heavy_lane(&service, &endless()));

    service.await_metric(RUNNING, 0.0);
    assert_eq!(service.metric("snell_cancellations_total"), 1.0);
    assert_holds(&service.post("/v1/price", &max_call("ls")).ok(), MAX_CALL_VALUE);
}

#[test]
#[cfg(target_os = "linux")]
fn many_threads_that_take_turns_at_large_work_stay_within_the_memory_budget() {
    let service = Service::start(&["--threads=16", "--memory-mb=128"]);
    let client = |first: usize| {
        for paths in (first..300_000).step_by(70_000) {
            let settings = json!({"training_paths": paths, "test_paths": 32, "upper_bound": false});
            let status = service.post("/v1/price", &with(max_call("ls"), "/settings", settings)).status;
            assert!(matches!(status, 200 | 422), "{status}");
        }
    };
    std::thread::scope(|scope| (1..=6).for_each(|number| _ = scope.spawn(move || client(10_000 * number))));
    let status = std::fs::read_to_string(format!("/proc/{}/status", service.pid())).unwrap();
    let peak_kb = status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap();
    assert!(peak_kb.parse::<usize>().unwrap() < 160 << 10, "{peak_kb} KiB");
}

#[test]
fn a_service_under_nohup_outlasts_sighup() {
    let service = Service::launch(snell_after("trap '' HUP"), &[], &[]);
    service.signal(Signal::SIGHUP);
    service.post("/v1/price", &max_call("ls")).ok();
    assert_eq!(service.get("/ready").status, 200);
}

#[test]
fn heavy_slots_run_side_by_side() {
    let service = Service::start(&["--threads", "2", "--heavy-slots", "2"]);
    let _clients = [occupy(&service, &endless()), occupy(&service, &endless())];
    service.await_metric(RUNNING, 2.0);
}

#[test]
fn sigterm_lets_a_waiting_call_finish_in_full() {
    let service = Service::start(&[&CRAMPED[..], &["--drain-seconds=60"]].concat());
    let running = occupy_heavy_lane(&service, &bulky(25_000));
    let queued = occupy(&service, &with(bulky(60_000), "/settings/test_paths", json!(1e7)));
    service.await_metric(QUEUED, 1.0);

    begin_drain(&service);
    drop(running);
    assert_eq!(reply_to(queued)["settings"]["test_paths"], 10_000_000);
    assert!(service.wait().0.success());
}

#[test]
fn sigterm_keeps_calls_in_flight_and_a_second_one_hurries_them() {
    let service = Service::start(&[&CRAMPED[..], &["--drain-seconds=60"]].concat());
    let running = occupy_heavy_lane(&service, &bulky(25_000));
    let queued = occupy(&service, &bulky(60_000));
    service.await_metric(QUEUED, 1.0);

    begin_drain(&service);
    service.post("/v1/price", &cheap()).problem(503, "shutting_down");
    assert_eq!([service.metric(RUNNING), service.metric(QUEUED)], [1.0, 1.0]);

    service.terminate();
    assert_holds(&reply_to(running), MAX_CALL_VALUE);
    assert_eq!(reply_to(queued)["code"], "shutting_down");
    assert!(service.wait().0.success());
}

#[test]
fn the_end_of_the_grace_hurries_calls_in_flight() {
    let service = Service::start(&["--threads", "1", "--drain-seconds", "0"]);
    let client = occupy_heavy_lane(&service, &endless());
    service.terminate();

    assert_holds(&reply_to(client), MAX_CALL_VALUE);
    assert!(service.wait().0.success());
}
