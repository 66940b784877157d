//! The kernels against independent calculations, and against each other.

use faer::linalg::solvers::Solve;

use crate::approximation::Approximation;
use crate::approximation::fixtures::experiment;
use crate::approximation::linalg::{Matrix, identity};
use crate::approximation::problems::{Noise, Samples};
use crate::approximation::stored::Record;
use crate::runner::{Experiment, Seed};
use crate::statistics::Estimate;

use super::BATCH;

const STEPS: &str = "runs = 1\nbeta.constant = 0.01\ngamma.constant = 0.05\npoints_per_decade = 2";
const ALGORITHMS: &str = "algorithms = ['td0', 'gtd', 'gtd2', 'tdc']";

fn records(experiment: &Approximation, variant: usize, runs: std::ops::Range<usize>) -> Vec<Record> {
    let streams = |batch: &[usize]| batch.iter().map(|&run| Seed(0).for_run(run)).collect();
    let runs: Vec<usize> = runs.collect();
    runs.chunks(BATCH)
        .flat_map(|batch| experiment.simulate(variant, streams(batch), &|_| ()).unwrap())
        .collect()
}

/// Within two half-widths of the interval, which is four standard errors; and that is under 12%.
fn assert_mean_at_end(records: &[Record], curve: fn(&Record) -> &Vec<f64>, wanted: f64) {
    let ends: Vec<f64> = records.iter().map(|record| *curve(record).last().unwrap()).collect();
    let mean = Estimate::mean(&ends);
    let reach = 2.0 * (mean.interval.unwrap().1 - mean.value);
    assert!((mean.value - wanted).abs() < reach && reach < 0.12 * wanted, "{mean:?} against {wanted}");
}

#[test]
fn the_toy_has_the_second_moments_of_the_exact_recursion() {
    let toy = experiment(&format!("{STEPS}\niterations = 300\nproblem.toy.dimension = 3"));
    let problem = &toy.problems[0];
    let star = problem.mean.a.qr().solve(&problem.mean.b);
    let by_timescale =
        |slow, fast| Matrix::from_fn(6, 6, |i, j| f64::from(i == j) * if i < 3 { slow } else { fast });
    let (sizes, variances) = (by_timescale(0.01, 0.05), by_timescale(0.1, 0.5));
    let step = identity(6) - &sizes * &problem.mean.a;
    // The mean and second moment of z − z*.
    let (mut mean, mut moment) = (-&star, &star * star.transpose());
    for _ in 0..300 {
        let squared_norm = moment.diagonal().column_vector().sum() + star.transpose() * (2.0 * &mean + &star);
        moment = &step * moment * step.transpose() + (1.0 + squared_norm) * &sizes * &variances * &sizes;
        mean = &step * mean;
    }
    let error = |map: Matrix| (&map * &moment * map.transpose()).diagonal().column_vector().sum();
    let (runs, (.., a21, a22)) = (records(&toy, 0, 0..4096), problem.mean.blocks());
    assert_mean_at_end(&runs, |run| &run.theta_error, error(identity(6).subrows(0, 3).to_owned()));
    assert_mean_at_end(&runs, |run| &run.w_error, error(identity(6).subrows(3, 3).to_owned()));
    assert_mean_at_end(
        &runs,
        |run| &run.tracking_error,
        error(faer::concat![[a22.qr().solve(a21), identity(3)]]),
    );
}

#[test]
fn the_error_meets_the_leading_term_under_both_kinds_of_noise() {
    // V and W are correlated, so the sign of the cross term in Σ matters: with it flipped, Σ is 25 times larger.
    let coefficients = "a11 = [[2]], a12 = [[1]], a21 = [[1]], a22 = [[1]]";
    let samples = format!(
        "samples = [{{{coefficients}, b1 = [3], b2 = [2]}}, {{{coefficients}, b1 = [-3], b2 = [-2]}}]"
    );
    // V − W = ±1. A chain that stays with probability 3/4 multiplies its variance by 3.
    for (law, covariance) in
        [("probabilities = [0.5, 0.5]", 1.0), ("transition = [[0.75, 0.25], [0.25, 0.75]]", 3.0)]
    {
        let steps =
            "runs = 1\niterations = 4000\npoints_per_decade = 1\nbeta.constant = 0.001\ngamma.constant = 0.5";
        let switching = experiment(&format!("{steps}\n[problem.matrices]\n{law}\n{samples}"));
        // With Δ = 1, the sum settles at βΣ/2.
        let leading_term = *switching.plan.problems[0].leading_term.last().unwrap();
        assert!((leading_term / (0.001 * covariance / 2.0) - 1.0).abs() < 1e-3);
        assert_mean_at_end(&records(&switching, 0, 0..3200), |run| &run.theta_error, leading_term);
    }
}

#[test]
fn each_algorithm_follows_the_general_scheme_with_its_own_coefficients() {
    let garnet = "problem.garnet = {features = 11, off_policy = true}";
    let mut garnet = experiment(&format!("{STEPS}\n{ALGORITHMS}\niterations = 500\n{garnet}"));
    for variant in 0..4 {
        let quick = records(&garnet, variant, 0..2);
        let Noise::Sampled(_, samples) = &mut garnet.problems[variant].noise else { unreachable!() };
        *samples =
            Samples::Listed((0..samples.count()).map(|observation| samples.get(observation)).collect());
        for (quick, general) in quick.iter().zip(records(&garnet, variant, 0..2)) {
            assert_eq!(quick.diverged_at, None);
            let pairs = quick
                .theta_error
                .iter()
                .zip(general.theta_error)
                .chain(quick.w_error.iter().zip(general.w_error));
            pairs.for_each(|(quick, general)| assert!((quick - general).abs() <= 1e-10 * general));
        }
    }
}

#[test]
fn a_run_does_not_depend_on_the_others_in_its_batch() {
    for problem in ["problem.toy = {}", "algorithms = 'tdc'\nproblem.garnet = {}"] {
        let experiment = experiment(&format!("{STEPS}\niterations = 100\n{problem}"));
        let together = records(&experiment, 0, 0..BATCH);
        assert_eq!(together[5..8], records(&experiment, 0, 5..8));
        assert_ne!(together[5], together[6]);
    }
}

#[test]
fn steps_too_small_for_single_precision_still_add_up() {
    let problem = "problem.matrices = {mean = {a11 = [[1]], b1 = [1]}, noise.v_variance = 0}";
    let decay = experiment(&format!("runs = 1\niterations = 1e6\nbeta.constant = 1e-8\n{problem}"));
    let error = *records(&decay, 0, 0..1)[0].theta_error.last().unwrap();
    assert!((error - (-0.02f64).exp()).abs() < 1e-6, "{error}");
}

/// Two states that alternate, with features 1 and 2, a reward of 3 on leaving the first, and a discount of ½.
/// Then v = (4, 2) and D = (½, ½), and the mean update is b − Aθ with b = 3/2 and A = 3/2, while E φ² = 5/2.
const ALTERNATING: &str = "runs = 1\nalgorithms = 'td0'\nbeta.constant = 0.1\n[problem.mdp]\ndiscount = 0.5\n\
    transitions = [{from = 0, to = 1, reward = 3}, {from = 1, to = 0}]";

#[test]
fn the_errors_of_a_value_function_match_a_calculation_by_hand() {
    let walk =
        experiment(&format!("iterations = 2\nstart.theta = [3]\n{ALTERNATING}\nfeatures = [[1], [2]]"));
    let run = records(&walk, 0, 0..1).remove(0);
    // Leaving the first state adds 0.3 to θ, and leaving the second multiplies it by 0.7.
    let (last, average) = if run.final_theta[0] < 2.35 { (2.31, 8.61 / 3.0) } else { (2.4, 7.5 / 3.0) };
    let bellman = |theta: f64| (1.5 - 1.5 * theta).powi(2) / 2.5;
    let value = |theta: f64| ((theta - 4.0).powi(2) + (2.0 * theta - 2.0).powi(2)) / 2.0;
    for (found, wanted) in [
        (&run.final_theta, last),
        (&run.final_averaged_theta, average),
        (&run.bellman_error, bellman(last)),
        (&run.value_error, value(last)),
        (&run.averaged_theta_error, (average - 1.0f64).powi(2)),
        (&run.averaged_bellman_error, bellman(average)),
        (&run.averaged_value_error, value(average)),
    ] {
        assert!((found.last().unwrap() - wanted).abs() < 1e-12, "{found:?} against {wanted}");
    }
}

#[test]
fn the_final_theta_keeps_what_redundant_features_never_move() {
    let text = format!("iterations = 50\nstart.theta = [5, 1]\n{ALTERNATING}\nfeatures = [[1, 1], [2, 2]]");
    let theta = records(&experiment(&text), 0, 0..1).remove(0).final_theta;
    assert!((theta[0] - theta[1] - 4.0).abs() < 1e-12 && theta[0] + theta[1] < 3.0, "{theta:?}");
}

#[test]
fn a_target_policy_that_never_ends_its_episode_has_no_value_error() {
    let text = "runs = 1\niterations = 9\nalgorithms = 'td0'\nbeta.constant = 0.1\n[problem.mdp]\ndiscount = 1\n\
        features = [[1], [2], [0]]\nterminal = [2]\ninitial = [1, 0, 0]\n\
        target_policy = [[1, 0], [1, 0], [0, 0]]\nbehaviour_policy = [[1, 0], [0.5, 0.5], [0, 0]]\n\
        transitions = [{from = 0, to = 1, reward = 1}, {from = 1, to = 0}, {from = 1, action = 1, to = 2}]";
    let run = records(&experiment(text), 0, 0..1).remove(0);
    assert!(run.value_error.is_empty() && run.bellman_error.len() == run.theta_error.len());
}
