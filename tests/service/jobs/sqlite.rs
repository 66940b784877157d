//! The data folder and its file.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use rusqlite::Connection;

use super::client::{batch, named, quick, stuck};
use super::site::{Site, skip};
use crate::harness::{Service, eventually, refusal_to_start, snell, snell_after};
use crate::requests::cheap;

fn edit(site: &Site, sql: &str) {
    Connection::open(site.data().join("jobs.sqlite")).unwrap().execute_batch(sql).unwrap();
}

#[test]
fn the_default_folder_is_private_and_serves_one_service_at_a_time() {
    let site = Site::sqlite();
    let home = [("XDG_STATE_HOME", ""), ("HOME", site.folder.path().to_str().unwrap())];
    let first = Service::start_with(&[], &home);
    let id = first.submit(&batch(quick(1))).id;
    let folder = site.folder.path().join(".local/state/snell");
    for path in fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()).chain([folder.clone()]) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }

    let second = Service::start_with(&[], &home);
    second.post("/v1/price", &cheap()).ok();
    let detail =
        second.post("/v1/jobs", &batch(quick(1))).problem(503, "jobs_unavailable")["detail"].to_string();
    assert!(detail.contains("another process") && detail.contains("--data"), "{detail}");
    assert!(second.await_ready(200).text.contains("jobs are off"));
    drop(first);
    assert_eq!(second.job(&id).await_results().len(), 1);
}

#[test]
fn a_folder_that_cannot_be_made_stops_the_start_only_if_it_was_named() {
    let service = Service::start_with(&[], &[("XDG_STATE_HOME", "/dev/null")]);
    service.post("/v1/price", &cheap()).ok();
    assert!(service.await_ready(200).text.contains("cannot be written"));
    service.post("/v1/jobs", &batch(quick(1))).problem(503, "jobs_unavailable");

    assert!(refusal_to_start(&["serve", "--data=/dev/null/jobs"]).contains("/dev/null/jobs"));
}

#[test]
fn a_folder_is_never_taken_for_a_uri() {
    let (site, mut command) = (Site::sqlite(), snell(&[]));
    command.current_dir(&site.folder);
    Service::launch(command, &["--data=file:jobs"], &[]).submit(&batch(quick(1))).await_status("done");
}

#[test]
fn files_that_no_record_leads_to_are_swept() {
    let site = Site::sqlite();
    let [_, lost] = {
        let service = site.serve(&[]);
        ["kept-trade", "lost-trade"]
            .map(|name| service.submit(&named(name, 300)).await_status("done")["id"].clone())
    };
    edit(
        &site,
        &format!("DELETE FROM records WHERE key = 'job.{}' OR key GLOB 'open.*'", lost.as_str().unwrap()),
    );
    assert!(site.holds("lost-trade"));

    let _service = site.serve(&[]);
    eventually("the sweep", || !site.holds("lost-trade"));
    assert!(site.holds("kept-trade"));
}

#[test]
fn a_newer_or_foreign_file_is_refused_and_left_alone() {
    let site = Site::sqlite();
    drop(site.serve(&[]));
    for (change, cause) in
        [("user_version = 3", "format 3, from a newer Snell"), ("application_id = 0", "not written by")]
    {
        edit(&site, &format!("PRAGMA {change}"));
        let before = fs::read(site.data().join("jobs.sqlite")).unwrap();
        assert!(refusal_to_start(&["serve", &site.flag()]).contains(cause));
        assert!(fs::read(site.data().join("jobs.sqlite")).unwrap() == before);
    }
}

#[test]
fn a_file_that_cannot_grow_gives_503_and_loses_nothing() {
    let site = Site::sqlite();
    let service = Service::launch(snell_after("ulimit -f 600"), &[&site.flag()], &[]);
    // The items fit, but not their results.
    let large = batch(quick(3000));
    let id = service.submit(&large).id;

    let detail = service.await_ready(503).problem(503, "jobs_unavailable")["detail"].to_string();
    assert!(detail.contains("full"), "{detail}");
    service.post("/v1/jobs", &large).problem(503, "jobs_unavailable");
    assert!(service.job(&id).finished() < 3000);
    let expected = service.batch_results(&large);
    drop(service);
    assert!(site.serve(&[]).job(&id).await_results() == expected);
}

#[test]
fn what_a_crash_cut_short_is_cleared_and_damage_stops_one_job() {
    let site = Site::sqlite();
    let service = site.serve(&[]);
    let [damaged, unborn] = [(); 2].map(|()| service.submit(&batch([stuck()])).id);
    drop(service);
    let folder =
        |id| format!("(SELECT CAST(value AS TEXT) ->> 'folder' FROM records WHERE key = 'job.{id}')");
    edit(
        &site,
        &format!(
            "DELETE FROM files WHERE name = 'block-0' AND folder = {};
         DELETE FROM records WHERE key = 'job.{unborn}';
         UPDATE records SET value = CAST(json_set(CAST(value AS TEXT), '$.created', 0) AS BLOB)",
            folder(&damaged),
        ),
    );

    let service = site.serve(&[]);
    service.job(&damaged).await_status("cancelled");
    assert_eq!(service.submit(&batch(quick(2))).await_results().len(), 2);
    drop(service);
    let file = Connection::open(site.data().join("jobs.sqlite")).unwrap();
    assert_eq!(file.query_row("SELECT count(DISTINCT folder) FROM files", [], |row| row.get(0)), Ok(2));
}

#[test]
fn on_a_full_disk_a_job_can_be_erased_and_its_room_used_again() {
    let site = Site::sqlite();
    // The disk exists only for the service, which needs no root for it where the system allows user namespaces.
    let mount = format!("mkdir -p {0} && mount -t tmpfs -o size=16m tmpfs {0}", site.data().display());
    let unshared = |script: &str| {
        let mut command = std::process::Command::new("unshare");
        command.args(["-rm", "bash", "-ec", script, "-", env!("CARGO_BIN_EXE_snell")]).env_clear();
        command
    };
    if !unshared(&mount).output().is_ok_and(|output| output.status.success()) {
        return skip("a disk of its own");
    }
    let service = Service::launch(unshared(&format!(r#"{mount}; exec "$@""#)), &[&site.flag()], &[]);
    let [large, small] = [10_000, 1].map(|count| service.submit(&batch(quick(count))));
    large.await_status("done");
    small.await_status("done");
    let ballast = format!("/proc/{}/root{}/ballast", service.pid(), site.data().display());
    assert!(fs::write(ballast, vec![0; 16 << 20]).is_err());
    service.await_ready(503);

    large.delete("?erase=true").ok();
    service.await_ready(200);
    assert_eq!(small.results(1).len(), 1);
    assert_eq!(service.submit(&batch(quick(2000))).await_results().len(), 2000);
}
