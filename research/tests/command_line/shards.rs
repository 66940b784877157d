//! Shards, side by side in one folder or each in its own.

use std::fs::File;
use std::thread;

use crate::program::Program;

const TOY: &str = "run sa-toy --set runs=40 --set iterations=100";
/// One for each kind of experiment.
const EXPERIMENTS: [&str; 4] = [
    TOY,
    "run cartpole-1 --set runs=2 --set epochs=3 --set measure_episodes=2 --set evaluation_episodes=2",
    "run wsm-put --set runs=2 --set dates=[2,5] --set training_paths=500 --set test_paths=500",
    "run tractability --set runs=2 --set assets=[1,2] --set bermudan_widths=[1,2] --set american_widths=[2,4]",
];

#[test]
fn merged_shards_equal_the_unsharded_run() {
    for line in EXPERIMENTS {
        let program = &Program::new();
        program.succeeds(&format!("{line} --out whole"));
        thread::scope(|scope| {
            for shard in 1..=5 {
                scope.spawn(move || program.succeeds(&format!("{line} --shard {shard}/5 --out shared")));
            }
        });
        program.succeeds("report shared");
        program.succeeds(&format!("{line} --shard 1/2 --out first"));
        program.succeeds(&format!("{line} --shard 2/2 --out second"));
        let (whole, parts) =
            (program.runs("whole"), ["first", "second"].map(|part| program.runs(part).len()));
        assert!(parts[0] > 0 && parts[1] > 0 && parts[0] + parts[1] == whole.len(), "{line}");
        program.succeeds("report first second");

        for merged in ["shared", "first"] {
            program.assert_same_results("whole", merged);
        }
    }
}

#[test]
fn missing_shards_are_named_and_can_be_made_up() {
    let program = Program::new();
    program.succeeds(&format!("{TOY} --shard 1/4 --out a"));
    program.succeeds(&format!("{TOY} --shard 3/4 --out b"));
    let missing = "Shards that are missing or unfinished: 2/4, 4/4.";
    assert!(program.succeeds("report a b").contains(missing));
    assert!(program.read("a/report.html").contains(missing));
    program.succeeds(&format!("{TOY} --shard 2/4 --out a"));
    assert!(program.succeeds("report a").contains("unfinished: 4/4."));
    assert!(program.succeeds(&format!("{TOY} --out a")).contains("120 of 120 runs have finished. Report"));
}

#[test]
fn shards_of_another_configuration_are_named_and_not_merged() {
    let program = Program::new();
    program.succeeds(&format!("{TOY} --shard 1/3 --out a"));
    program.succeeds(&format!("{TOY} --shard 2/3 --out b"));
    program.succeeds(&format!("{TOY} --set seed=1 --shard 3/3 --out c"));
    let before = program.runs("a");
    program.refuses("report a b c", "c holds another configuration, which differs in: seed");
    program.refuses(&format!("{TOY} --set seed=1 --shard 3/3 --out a"), "differs in: seed");
    program.refuses("report a absent", "absent/manifest.json");
    let manifest = program.read("b/manifest.json");
    program.write("b/manifest.json", &manifest.replace(env!("CARGO_PKG_VERSION"), "0.0.0"));
    program.refuses("report a b", "release 0.0.0 began b");
    assert!(program.runs("a") == before);
}

#[test]
fn of_racing_configurations_one_gets_the_folder() {
    let program = Program::new();
    let start = |seed: u32| {
        let line = format!("{TOY} --set seed={seed} --shard {seed}/6 --out out");
        program.command(&line).output().unwrap().status.success()
    };
    let winners = thread::scope(|scope| {
        let racers = [1, 2, 3, 4, 5, 6].map(|seed| scope.spawn(move || start(seed)));
        racers.into_iter().map(|racer| u32::from(racer.join().unwrap())).sum::<u32>()
    });
    assert_eq!(winners, 1);
}

#[test]
fn a_shard_runs_once_at_a_time_and_only_within_its_count() {
    let program = Program::new();
    program.succeeds(&format!("{TOY} --shard 1/2 --out out"));
    let marker = File::open(program.path("out/shards/1-of-2")).unwrap();
    marker.lock().unwrap();
    program.refuses(&format!("{TOY} --shard 1/2 --out out"), "another process is using shard 1/2");
    for (shard, message) in [("0/2", "from 1 to N"), ("3/2", "from 1 to N"), ("2", "expected I/N")] {
        let output = program.command(&format!("{TOY} --shard {shard} --out out")).output().unwrap();
        assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains(message));
    }
}
