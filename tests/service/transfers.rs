//! Bytes on their way in and out: compression, and clients that are slow or idle.

use std::io::{Read, Write, read_to_string};
use std::net::TcpStream;
use std::thread::sleep;
use std::time::Duration;

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::harness::{Service, eventually, snell_after};
use crate::jobs::client::{batch, quick, timeless};
use crate::requests::{cheap, with};

const RESERVED: &str = "snell_request_memory_bytes";
const MIB: f64 = 1_048_576.0;

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(vec![], Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_gzip_body_is_read_within_the_limit_of_a_plain_one() {
    let (service, puts) = (Service::start(&["--memory-mb=128"]), batch(quick(3)));
    let post =
        |encoding, body: &[u8]| service.send("POST", "/v1/batch", &[("content-encoding", encoding)], body);
    let packed = gzip(puts.to_string().as_bytes());
    assert_eq!(timeless(&post("gzip", &packed).ok()), service.batch_results(&puts));

    post("gzip", &gzip(&vec![b' '; 6 << 20])).problem(413, "body_too_large");
    for (encoding, body) in [("gzip", &packed[..packed.len() - 1]), ("gzip", b"{}"), ("br", &packed)] {
        assert!(post(encoding, body).problem(400, "not_json")["detail"].to_string().contains("gzip"));
    }
}

#[test]
fn a_large_reply_is_compressed_for_a_client_that_asks() {
    let (service, puts) = (Service::start(&["--threads=2"]), batch(quick(2000)));
    let post = |accepted| {
        service.send("POST", "/v1/batch", &[("accept-encoding", accepted)], puts.to_string().as_bytes())
    };
    let (packed, plain) = (post("br, gzip"), post("gzip;q=0"));
    assert_eq!(packed.header("content-encoding"), "gzip");
    assert!(packed.bytes.len() < plain.bytes.len() / 3);
    // This decoder reads one member only, and verifies its checksum.
    let unpacked: Value = read_to_string(GzDecoder::new(&packed.bytes[..])).unwrap().parse().unwrap();
    assert!(timeless(&unpacked) == timeless(&plain.ok()));
}

#[test]
fn head_gives_the_headers_of_get_and_no_body() {
    let service = Service::start(&[]);
    let job = service.submit(&batch(quick(1000)));
    job.await_status("done");
    for path in ["/health", "/", "/openapi.json", &format!("/v1/jobs/{}/results", job.id)] {
        let reply = read_to_string(service.request_raw(&format!("HEAD {path}"), 0, "")).unwrap();
        let length = format!("content-length: {}\r\n", service.get(path).bytes.len());
        assert!(
            reply.starts_with("HTTP/1.1 200") && reply.contains(&length) && reply.ends_with("\r\n\r\n"),
            "{reply}"
        );
    }
}

#[test]
fn stalled_uploads_give_way_to_requests_that_need_their_memory() {
    let service = Service::start(&["--memory-mb=128"]);
    let part = " ".repeat(4 << 20);
    let mut stalled: Vec<_> = (0..7).map(|_| service.post_raw(5 << 20, &part)).collect();
    service.await_metric(RESERVED, 28.0 * MIB);
    service.post("/v1/price", &cheap()).ok();
    service.post("/v1/batch", &batch(quick(500))).ok();

    eventually("room", || service.post("/v1/batch", &batch(quick(5000))).status == 200);
    let mut status = [0; 12];
    stalled[0].read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 408");
}

#[test]
fn unread_replies_count_against_the_budget_and_give_way() {
    let service = Service::start(&["--memory-mb=256"]);
    // 28 MB, far more than the kernel holds for a connection.
    let scenarios = vec![json!({"name": "n".repeat(1000)}); 250];
    let large = with(batch(quick(100)), "/scenarios", json!(scenarios)).to_string();
    let unread = [(); 2].map(|()| {
        let stream = service.request_raw("POST /v1/batch", large.len(), &large);
        stream.peek(&mut [0]).unwrap();
        stream
    });
    assert!(service.metric(RESERVED) > 50.0 * MIB);

    eventually("room", || service.post("/v1/batch", &large).status == 200);
    let [first, _] = unread;
    assert!(read_to_string(first).map_or(0, |text| text.len()) < 20 << 20, "it was cut off");
}

#[test]
fn idle_connections_stay_open_and_may_outnumber_the_soft_limit_on_files() {
    let service = Service::launch(snell_after("ulimit -Sn 100"), &[], &[]);
    let mut idle: Vec<_> = (0..200).map(|_| TcpStream::connect(&service.address).unwrap()).collect();
    idle[0].write_all(b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
    assert!(read_to_string(service.request_raw("GET /health", 0, "")).unwrap().contains("200 OK"));

    // Longer than actix waits by default, for a first request or a later one.
    sleep(Duration::from_secs(6));
    for (client, replies) in idle.iter_mut().zip([2, 1]) {
        client.write_all(b"GET /health HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n").unwrap();
        assert_eq!(read_to_string(client).unwrap().matches("200 OK").count(), replies);
    }
}
