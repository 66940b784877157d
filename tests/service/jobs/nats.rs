//! Several processes on one NATS server, which may fail too.

use std::net::TcpListener;
use std::process::Stdio;
use std::thread::sleep;
use std::time::Duration;

use async_nats::jetstream::stream::Config;
use async_nats::jetstream::{self, Context};

use super::client::{batch, quick, sampled};
use super::site::{Killed, Site, random_waits};
use crate::harness::{Service, eventually, refusal_to_start, snell};
use crate::requests::cheap;

fn worker(site: &Site) -> Killed {
    Killed(snell(&["worker", &site.flag(), "--threads=1"]).stderr(Stdio::null()).spawn().unwrap())
}

/// Does to the server what an operator might.
fn on_server(site: &Site, change: impl AsyncFnOnce(Context)) {
    actix_web::rt::System::new().block_on(async {
        let client = async_nats::connect(site.flag().trim_start_matches("--nats=")).await.unwrap();
        change(jetstream::new(client)).await;
    });
}

#[test]
fn services_and_workers_share_jobs_through_kills_of_workers_and_server() {
    let Some(mut site) = Site::nats() else { return };
    let [first, second] = [(); 2].map(|()| site.serve(&["--no-worker"]));
    let mixed = batch(sampled(8).chain(quick(1500)));
    let (id, expected) = (first.submit(&mixed).id, first.batch_results(&mixed));
    drop(first);
    assert_eq!(second.job(&id).get("").ok()["status"], "queued");

    let mut workers = [worker(&site), worker(&site)];
    for (round, wait) in random_waits(400).take(6).enumerate() {
        sleep(wait);
        match round % 3 {
            2 => site.server().start(""),
            which => workers[which] = worker(&site),
        }
    }
    assert!(second.job(&id).await_results() == expected);
}

#[test]
fn a_cluster_keeps_its_jobs_through_an_erasure_and_a_restart_of_every_node() {
    let [Some(a), Some(b), Some(c)] = [(); 3].map(|()| Site::nats()) else { return };
    let mut sites = [a, b, c];
    let addresses =
        [(); 3].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()).map(|port| port.local_addr().unwrap());
    let routes = addresses.map(|address| format!("nats://{address}"));
    let start_all = |sites: &mut [Site; 3]| {
        sites.iter_mut().for_each(|site| site.server().kill());
        for (site, address) in sites.iter_mut().zip(addresses) {
            let cluster = format!(r#"cluster {{ name: c, listen: "{address}", routes: {routes:?} }}"#);
            site.server().start(&format!("server_name: n{}\n{cluster}", address.port()));
        }
    };
    start_all(&mut sites);
    on_server(&sites[0], async |mut server| {
        server.set_timeout(Duration::from_secs(1));
        for (name, subjects, kept) in
            [("SNELL_RECORDS", "snell.records.>", 1), ("SNELL_FILES", "snell.files.>", -1)]
        {
            let config = Config {
                name: name.into(),
                subjects: vec![subjects.into()],
                description: Some("Snell jobs, format 2".into()),
                max_messages_per_subject: kept,
                num_replicas: 3,
                ..Default::default()
            };
            // Until the nodes have a leader.
            for _ in 0..150 {
                let Err(_) = server.create_stream(&config).await else { break };
                sleep(Duration::from_millis(200));
            }
        }
    });

    let service = sites[0].serve(&[]);
    service.await_ready(200);
    let [kept, erased] = [3, 4].map(|count| service.submit(&batch(quick(count))));
    let (results, _) = (kept.await_results(), erased.await_results());
    erased.delete("?erase=true").ok();
    start_all(&mut sites);
    eventually("the cluster", || kept.get("/results").status != 503);
    assert_eq!(kept.results(10), results);
    // A service looks for remnants as it starts.
    let _later = sites[1].serve(&[]);
    eventually("the erased job to stay gone", || erased.get("").status == 404);
}

#[test]
fn an_unreachable_server_gives_503_and_loses_nothing() {
    let Some(mut site) = Site::nats() else { return };
    let early = site.serve(&["--no-worker"]);
    let id = early.submit(&batch(quick(3))).id;
    site.server().kill();
    let late = site.serve(&[]);

    for service in [&early, &late] {
        let refusal = service.post("/v1/jobs", &batch(quick(1)));
        assert!(refusal.problem(503, "jobs_unavailable")["detail"].to_string().contains("NATS"));
        service.job(&id).get("").problem(503, "jobs_unavailable");
        assert!(service.await_ready(503).text.contains("NATS"));
        service.await_metric("snell_job_store_up", 0.0);
        service.post("/v1/price", &cheap()).ok();
    }
    site.server().start("");
    for service in [&early, &late] {
        service.await_ready(200);
        assert_eq!(service.job(&id).await_results().len(), 3);
    }
}

#[test]
fn a_full_server_gives_503_and_loses_nothing() {
    let Some(mut site) = Site::nats() else { return };
    site.server().start("jetstream { max_file_store: 600KB }");
    let (service, large) = (site.serve(&[]), batch(quick(3000)));
    let id = service.submit(&large).id;

    assert!(service.await_ready(503).text.contains("no room"));
    service.post("/v1/jobs", &large).problem(503, "jobs_unavailable");
    site.server().start("");
    assert!(service.job(&id).await_results() == service.batch_results(&large));
}

#[test]
fn erasing_an_unfinished_job_frees_a_full_server() {
    let Some(mut site) = Site::nats() else { return };
    site.server().start("jetstream { max_file_store: 600KB }");
    let service = site.serve(&[]);
    let job = service.submit(&batch(quick(3000)));
    service.await_ready(503);

    assert_eq!(job.delete("?erase=true").ok()["status"], "cancelled");
    service.await_ready(200);
    assert_eq!(service.submit(&batch(quick(10))).await_results().len(), 10);
}

#[test]
fn a_stream_at_its_limit_refuses_new_jobs_and_keeps_the_old() {
    let Some(site) = Site::nats() else { return };
    let service = site.serve(&[]);
    let job = service.submit(&batch(quick(10)));
    let results = job.await_results();
    on_server(&site, async |server| {
        let config = server.get_stream("SNELL_FILES").await.unwrap().cached_info().config.clone();
        server.update_stream(Config { max_bytes: 200_000, ..config }).await.unwrap();
    });

    let refusal = service.post("/v1/jobs", &batch(quick(3000))).problem(503, "jobs_unavailable");
    assert!(refusal["detail"].to_string().contains("no room"), "{refusal}");
    assert_eq!(job.results(1000), results);
}

#[test]
fn streams_of_a_newer_format_are_refused() {
    let Some(site) = Site::nats() else { return };
    on_server(&site, async |server| {
        let (name, description) = ("SNELL_RECORDS".into(), Some("Snell jobs, format 3".into()));
        server.create_stream(Config { name, description, ..Default::default() }).await.unwrap();
    });
    for command in ["serve", "worker"] {
        assert!(refusal_to_start(&[command, &site.flag()]).contains("format 3, from a newer Snell"));
    }
}

#[test]
fn a_worker_serves_its_metrics() {
    let Some(site) = Site::nats() else { return };
    let worker = Service::spawn(snell(&["worker", &site.flag(), "--metrics-bind=127.0.0.1:0"]));
    site.serve(&["--no-worker"]).submit(&batch(quick(3))).await_status("done");
    assert_eq!(worker.metric(r#"snell_batch_items_total{outcome="priced"}"#), 3.0);
    assert_eq!([worker.get("/health").status, worker.get("/v1/jobs").status], [200, 404]);
    worker.terminate();
    assert!(worker.wait().0.success());
}
