//! Sweeps, comparisons of folders, and the statistics that rank them.

use std::fs;

use crate::program::{CRATE, Program, numbers};

const TOY: &str = "run sa-toy --set runs=6 --set iterations=100 --set sigma=0.67";

#[test]
fn a_sweep_of_rates_and_methods_names_the_best_with_paired_intervals() {
    let program = Program::new();
    let small = "--set policy=16 --set baseline=16 --set epochs=40 --set trajectories=4 --set step_limit=100";
    let measures = "--set measure_episodes=2 --set evaluation_episodes=2";
    let printed = program.succeeds(&format!(
        "run cartpole-1 {small} {measures} --sweep learning_rate=[0,1e-4,3e-2] --out out"
    ));
    let verdict = printed.lines().find(|line| line.starts_with("Best final reward")).unwrap();
    assert!(verdict.contains("with learning_rate = 0.03."), "{printed}");
    for name in ["runs.parquet", "curves.parquet", "summary.csv", "differences.csv", "ranking.csv"] {
        assert_eq!(program.table(&format!("out/{name}")).get_column_names()[0], "learning_rate");
    }
    let ranking = program.table("out/ranking.csv");
    assert_eq!((ranking.height(), &numbers(&ranking, "learning_rate")[..4]), (12, &[0.03; 4][..]));
    assert!(numbers(&ranking, "difference_high")[3..].iter().all(|&high| high < 0.0), "{printed}");
    // Without learning, all methods play the same episodes, and pairing shows that exactly.
    let differences = program.table("out/differences.csv");
    assert!(
        ["difference_low", "difference_high"].iter().all(|end| numbers(&differences, end)[..6] == [0.0; 6])
    );
    assert!(program.path("out/figures/against-learning_rate.svg").exists());
    assert!(program.path("out/figures/2/reward-by-steps-k4.svg").exists());
    assert_eq!(
        program
            .succeeds("evaluate out --episodes 2")
            .lines()
            .filter(|line| line.starts_with(" 0.03 "))
            .count(),
        20
    );

    // The last variant's five runs of 40 windows, of which four are the last tenth.
    let rewards = numbers(&program.table("out/runs.parquet"), "reward");
    let mut finals: Vec<f64> =
        rewards[11 * 200..].chunks(40).map(|run| run[36..].iter().sum::<f64>() / 4.0).collect();
    finals.sort_by(f64::total_cmp);
    let reported = numbers(&program.summary("out"), "final_reward_iqm")[11];
    assert!((reported - finals[1..4].iter().sum::<f64>() / 3.0).abs() < 1e-9);
}

#[test]
fn each_point_of_a_sweep_is_the_experiment_with_that_setting() {
    let program = Program::new();
    program.succeeds(&format!(
        "{TOY} --sweep beta.scale=[70,140] --sweep problem.toy.dimension=[2,3,4] --out sweep"
    ));
    program.succeeds(&format!("{TOY} --set beta.scale=140 --set problem.toy.dimension=3 --out one"));
    assert_eq!(program.read("sweep/runs/4-5.json"), program.read("one/runs/0-5.json"));
    assert!(program.read("sweep/summary.csv").lines().nth(5).unwrap().starts_with("140,3,,0.67,"));

    program.succeeds("run sweep/config.toml --out again");
    program.assert_same_results("sweep", "again");
    program.write(
        "file.toml",
        "preset = 'sa-toy'\n[sweep]\nbeta.scale = [70, 140]\nproblem.toy.dimension = [2, 3, 4]",
    );
    program.succeeds(&format!("{} --out file", TOY.replace("sa-toy", "file.toml")));
    assert_eq!(program.read("sweep/summary.csv"), program.read("file/summary.csv"));
    let reordered =
        format!("{TOY} --sweep problem.toy.dimension=[2,3,4] --sweep beta.scale=[70,140] --out sweep");
    program.refuses(&reordered, "the order of the swept keys");
}

#[test]
fn files_tables_and_keys_that_are_columns_can_be_swept() {
    let program = Program::new();
    let walk = fs::read_to_string(format!("{CRATE}/../examples/research/random-walk.json")).unwrap();
    program.write("a.json", &format!("\u{feff}{walk}"));
    program.write("b.json", &walk.replace("\"reward\": 1", "\"reward\": 2"));
    let line = "run $EXAMPLES/random-walk.toml --set iterations=9 --set algorithms=gtd";
    let sweeps =
        "--sweep problem=[a.json,b.json] --sweep beta=[{constant=0.1},{constant=0.2}] --sweep runs=[1,2]";
    assert!(program.succeeds(&format!("{line} {sweeps} --out out")).contains("12 of 12 runs have finished"));
    assert!(program.read("out/summary.csv").starts_with("problem,beta,algorithm,sigma,outcome,runs,"));
    assert_eq!(
        program.table("out/curves.parquet").get_column_names()[..3],
        ["problem", "swept_beta", "runs"]
    );
    assert!(!program.read("out/config.toml").contains(".json"));
}

#[test]
fn bad_sweeps_are_refused_by_name() {
    let program = Program::new();
    let many = format!("--sweep seed={:?}", (0..1001).collect::<Vec<_>>()).replace(", ", ",");
    for (options, message) in [
        ("--sweep seed=1,2", "seed: must be a list of values"),
        ("--sweep seed=[]", "seed: must be a list of values"),
        ("--sweep seed=[1,1]", "seed: 1 is listed twice"),
        ("--sweep sed=[1,2]", "unknown field `sed`"),
        ("--sweep title=[a,b]", "title: cannot be swept"),
        ("--sweep beta.scale=[1,0]", "with beta.scale = 0: beta.scale: must be positive"),
        ("--sweep runs=[1,2]", "runs is already given on the command line"),
        ("--set beta.scale=1 --sweep beta=[{constant=1}]", "--set beta.scale: has no effect"),
        (&many, "past the limit of 1000"),
    ] {
        program.refuses(&format!("{TOY} {options} --out out"), message);
        assert!(!program.path("out").exists());
    }
}

#[test]
fn compare_ranks_folders_and_shows_what_differs() {
    let program = Program::new();
    program.succeeds(&format!("{TOY} --set beta.scale=1 --out slow"));
    program.succeeds(&format!("{TOY} --sweep seed=[0,1] --out <fast>"));
    assert!(program.succeeds("compare slow <fast>/ --out both").contains("with folder = <fast>, seed = "));
    let summary = program.read("both/summary.csv");
    let starts = ["folder,seed,beta.scale,algorithm", "slow,0,1.0,", "<fast>,0,140.0,", "<fast>,1,140.0,"];
    assert!(summary.lines().zip(starts).all(|(line, start)| line.starts_with(start)), "{summary}");
    assert!(!program.read("both/report.html").contains("<fast>"));
    program.succeeds("compare <fast> slow --out both");

    program.copy_stored("format-1", "old");
    program.copy_stored("format-1-policy-gradient", "policies");
    program.succeeds("compare old slow --out both");
    program.refuses("compare slow policies --out other", "policies holds a policy-gradient experiment");
    program.refuses("compare slow slow/ --out other", "slow is listed twice");
    program.refuses("compare slow old --out slow", "slow holds other files");
}
