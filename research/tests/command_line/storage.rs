//! Resuming, and the safety of stored results.

use std::fs::{self, File};
use std::process::Stdio;

use crate::program::{Program, numbers};

const SMALL: &str = "run sa-toy --set runs=3 --set iterations=100";

#[test]
fn a_killed_run_resumes_to_the_same_results_on_any_thread_count() {
    let (program, line) = (Program::new(), "run sa-toy --set runs=20 --set iterations=1e5");
    program.succeeds(&format!("{line} --threads 3 --out whole"));

    let mut command = program.command(&format!("{line} --threads 1 --out killed"));
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while !program.path("killed/runs/0-3.json").exists() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    // Wherever the kill fell, one run is now half written.
    fs::remove_file(program.path("killed/runs/0-3.json")).unwrap();
    program.write("killed/.partial/runs-0-3.json", "{\"format\":1,\"con");

    let finished = fs::read_dir(program.path("killed/runs")).unwrap().count();
    assert!(program.succeeds("report killed").contains(&format!("{finished} of 60 runs have finished")));
    assert!(
        program
            .succeeds(&format!("{line} --out killed"))
            .contains(&format!("{} of 60 runs to do", 60 - finished))
    );
    program.assert_same_results("whole", "killed");
}

#[test]
fn the_resolved_configuration_stands_alone() {
    let program = Program::new();
    program.succeeds("run $EXAMPLES/random-walk.toml --set runs=2 --set iterations=100 --out first");
    program.succeeds("run first/config.toml --out second");
    program.assert_same_results("first", "second");
    assert!(!program.succeeds("run second/config.toml --out first").contains("to do"));
}

#[test]
fn a_folder_that_holds_something_else_is_left_as_it_is() {
    let program = Program::new();
    program.succeeds(&format!("{SMALL} --out out"));
    let before = ["out/summary.csv", "out/config.toml"].map(|name| program.read(name));
    program.refuses(
        &format!("{SMALL} --set seed=1 --set beta.scale=9 --out out"),
        "differs in: seed, beta.scale",
    );
    assert_eq!(before, ["out/summary.csv", "out/config.toml"].map(|name| program.read(name)));

    program.write("notes/summary.csv", "mine");
    program.refuses(&format!("{SMALL} --out notes"), "holds other files");
    program.refuses("report notes", "manifest.json");
    assert_eq!(fs::read_dir(program.path("notes")).unwrap().count(), 1);

    let lock = File::open(program.path("out/.lock")).unwrap();
    lock.lock().unwrap();
    program.refuses(&format!("{SMALL} --out out"), "another process");
}

#[test]
fn damaged_or_foreign_files_are_named() {
    let program = Program::new();
    program.succeeds(&format!("{SMALL} --out out"));
    program.write("out/runs/1-2.json", "{");
    program.refuses("report out", "1-2.json");
    program.write(
        "out/runs/1-2.json",
        r#"{"format":1,"content":{"theta_error":[1],"w_error":[],"tracking_error":[]}}"#,
    );
    program.refuses("report out", "another experiment");
    fs::remove_file(program.path("out/runs/1-2.json")).unwrap();

    let manifest = program.read("out/manifest.json");
    program.write("out/manifest.json", &manifest.replace(env!("CARGO_PKG_VERSION"), "0.0.0"));
    program.refuses(&format!("{SMALL} --out out"), "release 0.0.0 began");
    program.write("out/manifest.json", r#"{"format":999,"content":"anything"}"#);
    program.refuses("report out", "format 999");
}

/// The files under `tests/stored/format-1` are never written again: every release must open them.
#[test]
fn format_1_still_opens() {
    let program = Program::new();
    program.copy_stored("format-1", "old");
    assert!(program.succeeds("report old").contains("2 of 2 diverged"));
    let stored = |run: u8| {
        program.record(&format!("old/runs/1-{run}.json"))["theta_error"]
            .as_array()
            .unwrap()
            .last()
            .unwrap()
            .as_f64()
            .unwrap()
    };
    assert_eq!(numbers(&program.curves("old"), "theta_error").last(), Some(&((stored(0) + stored(1)) / 2.0)));
}

/// Likewise for `tests/stored/format-2`, which is a sweep.
#[test]
fn format_2_still_opens() {
    let program = Program::new();
    program.copy_stored("format-2", "old");
    assert!(program.succeeds("report old").contains("4 of 4 runs have finished"));
    let stored =
        |run: u8| program.record(&format!("old/runs/1-{run}.json"))["policy_value"].as_f64().unwrap();
    let summary = program.summary("old");
    assert_eq!(numbers(&summary, "learning_rate"), [0.001, 0.01]);
    assert_eq!(numbers(&summary, "policy_value")[1], (stored(0) + stored(1)) / 2.0);
    program.succeeds("evaluate old --episodes 2");
}
