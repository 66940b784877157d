//! What the presets and examples find, and how it is shown.

use crate::program::{Program, numbers};

#[test]
fn the_toy_converges_at_the_predicted_rates() {
    let program = Program::new();
    // I_k omits terms of relative order γ and β/γ. Both end under 0.005, and γ falls within a short run.
    let steps = "--set sigma=0.67 --set beta={scale=5,offset=1000} --set gamma={scale=20,offset=1e4}";
    program.succeeds(&format!("run sa-toy {steps} --set iterations=3e5 --out out"));
    let summary = program.summary("out");
    for column in ["theta_slope", "tracking_slope", "error_over_leading_term"] {
        let [value, low, high] =
            ["", "_low", "_high"].map(|end| numbers(&summary, &format!("{column}{end}"))[0]);
        assert!((value - 1.0).abs() < high - low && high - low < 0.2, "{column}: {value} in [{low}, {high}]");
    }
}

#[test]
fn on_bairds_example_only_td0_diverges() {
    let program = Program::new();
    program.succeeds("run sa-baird --set runs=4 --set iterations=1e5 --out out");
    let summary = program.read("out/summary.csv");
    for start in ["td0,,diverged,4,4,", "gtd,,completed,4,0,", "gtd2,,completed,4,0,", "tdc,,completed,4,0,"]
    {
        assert!(summary.lines().any(|line| line.starts_with(start)), "{summary}");
    }
    let curves = program.curves("out");
    let first_error = numbers(&curves, "theta_error")[0];
    assert!(
        numbers(&program.summary("out"), "final_theta_error").iter().all(|last| *last < first_error / 10.0)
    );
    for column in curves.columns().iter().filter_map(|column| column.f64().ok()) {
        assert!(column.iter().flatten().all(f64::is_finite), "{}", column.name());
    }
}

#[test]
fn an_error_that_grows_is_diverging_long_before_it_passes_the_limit() {
    let program = Program::new();
    let verdicts = |line: &str, folder: &str| -> Vec<String> {
        program.succeeds(&format!("run {line} --set runs=4 --set iterations=1e4 --out {folder}"));
        program.summary(folder)["outcome"].str().unwrap().iter().flatten().map(String::from).collect()
    };
    assert_eq!(verdicts("sa-baird", "baird"), ["diverging", "completed", "completed", "completed"]);
    // From the solution itself, noise alone raises the error. A step just past 2/A makes it grow without end.
    let scalar = "problem.matrices = {mean = {a11 = [[1]], b1 = [0]}, noise.v_variance = 1}";
    program.write("scalar.toml", &format!("experiment = 'stochastic-approximation'\n{scalar}"));
    assert_eq!(
        verdicts("scalar.toml --sweep beta.constant=[0.1,2.0005]", "scalar"),
        ["completed", "diverging"]
    );
}

#[test]
fn every_preset_and_example_runs_even_once_and_briefly() {
    let program = Program::new();
    let listed = program.succeeds("list");
    let presets =
        listed.lines().filter_map(|line| line.split(' ').next()).filter(|name| name.starts_with("sa-"));
    let examples = ["matrices", "switching", "random-walk", "garnet-small-steps"]
        .map(|name| format!("$EXAMPLES/{name}.toml"));
    for (index, source) in presets.map(String::from).chain(examples).enumerate() {
        program.succeeds(&format!(
            "run {source} --set runs=1 --set iterations=2 --set fit_from=0 --out {index}"
        ));
        assert!(!program.read(&format!("{index}/summary.csv")).contains("NaN"));
    }
    assert!(program.path("6/figures/theta.svg").exists());
}

#[test]
fn an_overflow_within_a_few_steps_is_an_outcome() {
    let program = Program::new();
    assert!(
        program
            .succeeds("run sa-toy --set runs=2 --set beta={constant=1e30} --out out")
            .contains("2 of 2 diverged, from step 1")
    );
    assert_eq!(program.curves("out").height(), 3);
}

#[test]
fn a_file_starts_from_a_preset_and_its_title_stays_text() {
    let program = Program::new();
    program.write(
        "mine.toml",
        "\u{feff}preset = 'sa-garnet'\r\ntitle = '<script>x</script>'\r\nruns = 2\r\niterations = 1e2",
    );
    program.succeeds("run mine.toml --set algorithms=tdc --out out");
    let page = program.read("out/report.html");
    assert!(page.contains("<h1>&lt;script&gt;x") && !page.contains("<script"));
    assert!(
        page.contains("<svg")
            && page.contains("tdc, σ = 0.75")
            && !page.contains("src=")
            && !page.contains("href=")
    );
}
