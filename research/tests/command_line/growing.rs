//! Adding runs, epochs and a new title to a finished folder.

use std::fs;

use crate::program::Program;

const SMALL: &str = "--set measure_episodes=3 --set evaluation_episodes=3";

#[test]
fn a_folder_grown_from_two_runs_to_four_equals_a_fresh_one() {
    for (line, variants) in [
        ("run sa-baird --set iterations=100", 4),
        ("run sa-toy --set iterations=100 --sweep beta.scale=[70,140]", 6),
        (&format!("run cartpole-5 --set epochs=4 {SMALL}"), 4),
        ("run wsm-put --set dates=[2,5] --set training_paths=500 --set test_paths=500", 7),
    ] {
        let program = Program::new();
        program.succeeds(&format!("{line} --set runs=4 --out fresh"));
        program.succeeds(&format!("{line} --set runs=2 --set title=draft --out grown"));
        let printed = program.succeeds(&format!("{line} --set runs=4 --out grown"));
        assert!(printed.contains(&format!("{} of {} runs to do", 2 * variants, 4 * variants)), "{printed}");
        program.assert_same_results("fresh", "grown");
    }
}

#[test]
fn more_epochs_from_a_checkpoint_equal_one_long_run() {
    // The short run ends between two measurements, and has narrower windows.
    let epochs = |count: u32| format!("--set runs=1 --set epochs={count} --set measure_every=40 {SMALL}");
    for line in [
        "run cartpole-5 --set policy=[8,8] --set baseline=8 --set step_limit=30",
        "run bermudan-put --set trajectories=5 --set methods=evv",
        "run pendulum --set trajectories=2 --set step_limit=4 --set methods=evm",
    ] {
        let program = Program::new();
        program.succeeds(&format!("{line} {} --out long", epochs(230)));
        program.succeeds(&format!("{line} {} --out grown", epochs(57)));
        let seconds =
            |folder: &str| program.record(&format!("{folder}/runs/0-0.json"))["window_cpu_seconds"].take();
        let before = seconds("grown");
        program.succeeds(&format!("{line} {} --out grown", epochs(230)));
        program.assert_same_results("long", "grown");
        assert_eq!(before[55], seconds("grown")[27], "the first epochs were played again");
    }
}

#[test]
fn shards_grow_too() {
    let (program, line) = (Program::new(), format!("run cartpole-1 --set methods=[a2c,evm] {SMALL}"));
    program.succeeds(&format!("{line} --set runs=2 --set epochs=6 --out whole"));
    for size in ["--set runs=1 --set epochs=3", "--set runs=2 --set epochs=6"] {
        program.succeeds(&format!("{line} {size} --shard 1/2 --out first"));
        program.succeeds(&format!("{line} {size} --shard 2/2 --out second"));
        program.succeeds("report first second");
    }
    program.assert_same_results("whole", "first");
}

#[test]
fn a_folder_never_loses_a_run_or_an_epoch() {
    let (program, line) = (Program::new(), format!("run cartpole-1 --set methods=evm {SMALL} --out out"));
    program.succeeds(&format!("{line} --set runs=2 --set epochs=4"));
    program.refuses(&format!("{line} --set runs=1 --set epochs=4"), "runs: out already holds more than 1");
    program.refuses(&format!("{line} --set runs=2 --set epochs=3"), "epochs: a run in out already has 4");

    // A shard without work stands for a growth that was interrupted at once. It can be taken back.
    program.succeeds(&format!("{line} --set runs=3 --set epochs=9 --shard 9/9"));
    assert!(program.succeeds("report out").contains("0 of 3 runs have finished"));
    assert!(!program.succeeds(&format!("{line} --set runs=2 --set epochs=4")).contains("to do"));

    program.write("out/runs/0-1.checkpoint", "damaged");
    program.refuses(&format!("{line} --set runs=2 --set epochs=5"), "0-1.checkpoint: it is damaged");
    fs::remove_file(program.path("out/runs/0-1.checkpoint")).unwrap();
    assert!(
        program
            .succeeds(&format!("{line} --set runs=2 --set epochs=5"))
            .contains("2 of 2 runs have finished")
    );
}

#[test]
fn a_folder_of_format_1_takes_a_title_and_runs_but_no_epochs() {
    let program = Program::new();
    program.copy_stored("format-1-policy-gradient", "old");
    let mut manifest = program.record("old/manifest.json");
    program.write("old.toml", manifest["configuration"].as_str().unwrap());
    assert!(!program.succeeds("run old.toml --set title=Renamed --out old").contains("to do"));
    assert!(program.read("old/report.html").contains("<h1>Renamed</h1>"));

    // Only the release that began a folder adds to it.
    manifest["release"] = env!("CARGO_PKG_VERSION").into();
    program.write("old/manifest.json", &serde_json::json!({"format": 1, "content": manifest}).to_string());
    program.refuses("run old.toml --set epochs=300 --out old", "stored without checkpoints");
    assert!(program.succeeds("run old.toml --set runs=2 --out old").contains("1 of 2 runs to do"));
}
