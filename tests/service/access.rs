//! API keys, request ids and the log.

use std::io::{Write, read_to_string};
use std::net::TcpStream;

use crate::harness::{Service, refusal_to_start};
use crate::requests::{cheap, example};

const KEYS: [&str; 2] = ["first-key-0123456789", "second-key-0123456789"];

#[test]
fn keys_guard_everything_but_probes_and_documentation() {
    let service = Service::start_with(&["--log-level", "trace"], &[("SNELL_API_KEYS", &KEYS.join(","))]);
    let body = cheap().to_string();
    let price = |path, key: &str| service.send("POST", path, &[("authorization", key)], body.as_bytes());

    for key in KEYS {
        price("/v1/price", &format!("Bearer {key}")).ok();
    }
    for wrong in ["", "Bearer ", "Bearer first-key-012345678", "Bearer first-key-0123456780", KEYS[0]] {
        let reply = price("/v1/price", wrong);
        reply.problem(401, "unauthorized");
        assert_eq!(reply.header("www-authenticate"), "Bearer");
    }
    price("/%761/price", "").problem(401, "unauthorized");
    service.get("/metrics").problem(401, "unauthorized");
    for path in ["/health", "/ready", "/openapi.json", "/docs"] {
        assert_eq!(service.get(path).status, 200, "{path}");
    }

    service.terminate();
    let log = serde_json::to_string(&service.wait().1).unwrap();
    assert!(log.contains("unauthorized") && !log.contains("-key-"), "{log}");
}

#[test]
fn without_keys_neither_a_web_site_nor_a_proxy_can_call() {
    let (local, open) = (Service::start(&[]), Service::start(&["--no-auth"]));
    let price = |service: &Service, headers| {
        service.send("POST", "/v1/price", headers, cheap().to_string().as_bytes())
    };
    let own: [&[_]; 3] = [
        &[("host", "LocalHost")],
        &[("host", "[::1]:8080")],
        &[("host", "localhost:8080"), ("origin", "http://localhost:8080")],
    ];
    let foreign: [&[_]; 9] = [
        &[("x-forwarded-for", "127.0.0.1")],
        &[("x-real-ip", "127.0.0.1")],
        &[("forwarded", "for=127.0.0.1")],
        &[("via", "1.1 proxy")],
        &[("origin", "https://site.example")],
        &[("origin", "null")],
        &[("host", "localhost:8080"), ("origin", "http://localhost:3000")],
        &[("host", "site.example:8080"), ("origin", "http://site.example:8080")],
        &[("host", "localhost.site.example")],
    ];
    for headers in own {
        price(&local, headers).ok();
    }
    for headers in foreign {
        price(&local, headers).problem(403, "forbidden");
        price(&open, headers).ok();
    }
    // As nginx forwards by default.
    for (service, status) in [(&local, " 403 "), (&open, " 200 ")] {
        let mut stream = TcpStream::connect(&service.address).unwrap();
        write!(stream, "GET /metrics HTTP/1.0\r\nHost: {}\r\nConnection: close\r\n\r\n", service.address)
            .unwrap();
        assert_eq!(&read_to_string(stream).unwrap()[8..13], status);
    }
}

#[test]
fn a_kept_rule_tells_nothing_to_another_key() {
    let (service, body) = (Service::start(&["--api-keys", &KEYS.join(",")]), example("exercise").to_string());
    let cached = [0, 1, 0].map(|key| {
        let bearer = format!("Bearer {}", KEYS[key]);
        service.send("POST", "/v1/exercise", &[("authorization", &bearer)], body.as_bytes()).ok()["cached"]
            == true
    });
    assert_eq!(cached, [false, false, true]);
}

#[test]
fn unsafe_or_contradictory_flags_stop_the_start() {
    for (flags, cause) in [
        (&["--bind", "0.0.0.0:0"][..], "--no-auth"),
        (&["--api-keys", "hunter2"], "at least 16"),
        (&["--api-keys", ""], "at least 16"),
        (&["--api-keys", KEYS[0], "--no-auth"], "contradicts"),
        (&["--threads", "3", "--heavy-slots", "2"], "divide"),
        (&["--no-worker"], "needs --nats"),
        (&["--job-retention-hours", "0"], "give hours"),
    ] {
        let message = refusal_to_start(&[&["serve"], flags].concat());
        assert!(message.contains(cause), "{message}");
        assert!(!message.contains("hunter2") && !message.contains(KEYS[0]));
    }
}

#[test]
fn a_request_has_one_id_in_its_reply_and_its_log_line() {
    let service = Service::start(&[]);
    let id = |given| {
        service.send("POST", "/v1/price", &[("x-request-id", given)], b"{").header("x-request-id").to_owned()
    };
    let (kept, replaced) = (id("night-run.42"), id("\"},{<script>"));
    assert_eq!(kept, "night-run.42");
    assert!(uuid::Uuid::try_parse(&replaced).is_ok(), "{replaced}");

    service.terminate();
    let (_, log) = service.wait();
    for id in [kept, replaced] {
        let line = log.iter().find(|line| line["request_id"] == id).unwrap();
        assert!(
            line["route"] == "/v1/price" && line["status"] == 400 && line["code"] == "not_json",
            "{line}"
        );
    }
}
