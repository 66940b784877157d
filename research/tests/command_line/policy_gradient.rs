//! Training, its refusals, and saved policies.

use crate::program::{Program, numbers};

const BRIEFLY: &str = "--set runs=1 --set epochs=2 --set measure_episodes=2 --set evaluation_episodes=2";

#[test]
fn every_preset_runs_all_four_methods() {
    let program = Program::new();
    let listed = program.succeeds("list");
    let is_trained =
        |name: &&str| !["sa-", "wsm-", "tractability"].iter().any(|other| name.starts_with(other));
    for preset in listed.lines().filter_map(|line| line.split(' ').next()).filter(is_trained) {
        program.succeeds(&format!("run {preset} {BRIEFLY} --set trajectories=2 --out {preset}"));
        let summary = program.read(&format!("{preset}/summary.csv"));
        let methods: Vec<_> = summary.lines().filter_map(|line| line.split(',').next()).collect();
        assert_eq!(methods, ["method", "reinforce", "a2c", "evv", "evm"]);
        assert!(!summary.contains("NaN") && !summary.contains("inf,"), "{summary}");
    }
    let drawn = |name: &str| program.path(&format!("{name}-k2.svg")).exists();
    assert!(drawn("unlock/figures/reward-relative") && drawn("unlock/figures/time"));
    // A ratio of negative rewards is not drawn.
    assert!(drawn("cartpole-1/figures/reward-ratio") && !drawn("acrobot/figures/reward-ratio"));
}

#[test]
fn the_baseline_has_its_own_learning_rate() {
    let program = Program::new();
    let line = "run cartpole-1 --set runs=1 --set methods=a2c --set epochs=100 --set learning_rate=0";
    program.succeeds(&format!("{line} --sweep baseline_learning_rate=[0,0.03] --out out"));
    let [rewards, ratios] =
        ["final_reward", "variance_ratio"].map(|column| numbers(&program.summary("out"), column));
    assert!(rewards[0] == rewards[1] && ratios[0] > 0.9 && ratios[1] < 0.5, "{ratios:?}");
}

#[test]
fn cartpole_is_learnt_and_baselines_cut_the_variance() {
    let program = Program::new();
    program.succeeds("run $EXAMPLES/small-policy.toml --set runs=2 --set trajectories=2 --out out");
    let summary = program.summary("out");
    assert!(numbers(&summary, "first_reward").iter().all(|&reward| reward < 50.0));
    assert!(
        numbers(&summary, "final_reward").iter().all(|&reward| reward > 150.0),
        "{}",
        program.read("out/summary.csv")
    );
    assert!(numbers(&summary, "variance_ratio").iter().all(|&ratio| ratio < 0.5));
}

#[test]
fn a_learnt_exercise_rule_beats_holding_and_not_the_certified_price() {
    let program = Program::new();
    program.succeeds("run bermudan-put --set runs=1 --set methods=evm --set epochs=1000 --out out");
    let summary = program.summary("out");
    let [value, optimum] = ["policy_value", "optimum_high"].map(|column| numbers(&summary, column)[0]);
    // Black and Scholes's price; and the payoff's deviation is under 8, over 200,000 paths.
    let (european, std_error) = (4.4175, 0.018);
    assert!(european + 4.0 * std_error < value && value < optimum + 4.0 * std_error, "{value}, {optimum}");
}

#[test]
fn training_depends_on_the_seed_and_not_on_threads_or_measuring() {
    let program = Program::new();
    let policy = |out: &str, options: &str| {
        program.succeeds(&format!("run cartpole-5 {BRIEFLY} --set epochs=6 {options} --out {out}"));
        std::fs::read(program.path(&format!("{out}/runs/3-0.safetensors"))).unwrap()
    };
    let first = policy("a", "--threads 1");
    assert!(first == policy("b", "--threads 3 --set measure_every=1"));
    assert!(first != policy("c", "--set seed=1"));
}

#[test]
fn a_stored_policy_earns_again_what_it_earned() {
    let program = Program::new();
    program.copy_stored("format-1-policy-gradient", "old");
    program.succeeds("report old");
    let recorded = numbers(&program.summary("old"), "policy_value")[0];
    let printed = program.succeeds("evaluate old --episodes 400");
    let figures: Vec<f64> =
        printed.split([' ', '[', ',', ']', '\n']).filter_map(|word| word.parse().ok()).collect();
    let &[.., value, low, high] = &figures[..] else { panic!("{printed}") };
    assert!((value - recorded).abs() <= high - low && high - low < 0.2 * recorded, "{recorded}\n{printed}");

    program.write("old/runs/0-0.safetensors", "damaged");
    program.refuses("evaluate old", "cannot evaluate old/runs/0-0.safetensors");
    program.succeeds("run sa-toy --set runs=1 --set iterations=2 --out toy");
    program.refuses("evaluate toy", "has no policies");
}

#[test]
fn bad_settings_are_refused_by_name() {
    let program = Program::new();
    for (preset, setting, message) in [
        ("cartpole-1", "trajectories=1", "trajectories: evv needs at least 2"),
        ("cartpole-1", "trajectories=[2,2]", "trajectories: 2 is listed twice"),
        ("cartpole-1", "trajectories=9000", "fit in memory"),
        ("cartpole-1", "methods=ppo", "methods: unknown variant `ppo`"),
        ("cartpole-1", "methods=[]", "methods: name at least one"),
        ("cartpole-1", "epochs=0", "epochs: must be from 1"),
        ("cartpole-1", "iterations=5", "unknown field `iterations`"),
        ("cartpole-1", "policy=[8,0]", "policy: must be from 1"),
        ("cartpole-1", "step_limit=501", "step_limit: must be from 1 to 500"),
        ("cartpole-1", "environment=pong", "environment: unknown variant `pong`"),
        ("cartpole-5", "policy=8", "dropout: needs a probability for each"),
        ("cartpole-5", "dropout=[0.5,1]", "dropout: must be from 0 to 0.99"),
        ("bermudan-put", "environment.bermudan-put.rate=8", "environment.bermudan-put.rate: must be between"),
        ("bermudan-put", "environment.bermudan-put.spot=0", "environment.bermudan-put.spot: must be between"),
    ] {
        program.refuses(&format!("run {preset} --set {setting} --out out"), message);
        assert!(!program.path("out").exists());
    }
}
