//! Fixed points against values found another way.

use faer::linalg::solvers::Solve;

use super::Start;
use super::garnet::Garnet;
use crate::approximation::fixtures::experiment;
use crate::approximation::linalg::{Matrix, Vector, identity, stack};
use crate::approximation::temporal_difference::Algorithm::{Gtd, Gtd2, Td0, Tdc};
use crate::runner::Seed;

#[test]
fn every_algorithm_solves_the_projected_bellman_equation() {
    for (seed, options) in
        (0..).zip(["", "off_policy = true", "off_policy = true\nactions = 8\nsampling = 'iid'"])
    {
        let mdp = toml::from_str::<Garnet>(options).unwrap().draw(&mut Seed(seed).for_instance()).unwrap();
        let (mut behaviour, mut target, mut reward) =
            (Matrix::zeros(30, 30), Matrix::zeros(30, 30), Vector::zeros(30));
        for outcome in &mdp.outcomes {
            behaviour[(outcome.from, outcome.to)] += outcome.probability;
            target[(outcome.from, outcome.to)] += outcome.probability * outcome.weight;
            reward[outcome.from] += outcome.probability * outcome.weight * outcome.reward;
        }
        assert!((&target * Vector::ones(30) - Vector::ones(30)).norm_max() < 1e-12);
        // ΦᵀD(I − 0.95P)Φ θ = ΦᵀDr, with the stationary law in D found by iteration.
        let law = (0..5000).fold(Vector::ones(30), |law, _| behaviour.transpose() * law);
        let projection = mdp.features.transpose() * law.as_diagonal();
        let theta =
            (&projection * (identity(30) - 0.95 * target) * &mdp.features).qr().solve(&projection * reward);

        for problem in mdp.problems(&[Td0, Gtd, Gtd2, Tdc], &Start::default()).unwrap().0 {
            let wanted = stack(&theta, &Vector::zeros(problem.mean.fast()));
            assert!((&problem.solution.fixed_point - wanted).norm_l2() < 1e-8 * theta.norm_l2());
        }
    }
}

#[test]
fn an_episodic_walk_has_the_values_of_gamblers_ruin() {
    let walk: toml::Table =
        serde_json::from_str(include_str!("../../../../examples/research/random-walk.json")).unwrap();
    let settings = "runs = 1\niterations = 1\nalgorithms = 'td0'\nbeta.constant = 0.1";
    let walk = experiment(&format!("{settings}\nproblem = {}", toml::Value::from(walk)));
    let odds: f64 = 0.4 / 0.6;
    let wanted = Vector::from_fn(3, |i| (1.0 - odds.powi(i as i32 + 1)) / (1.0 - odds.powi(4)));
    assert!((&walk.problems[0].solution.fixed_point - wanted).norm_max() < 1e-12);
}

#[test]
fn redundant_features_give_the_shortest_solution() {
    // The value 1 / (1 − 0.5) is θ₁ + 2θ₂.
    let mdp = "{discount = 0.5, features = [[1, 2]], transitions = [{from = 0, to = 0, reward = 1}]}";
    let plan = experiment(&format!(
        "runs = 1\niterations = 1\nalgorithms = 'td0'\nbeta.constant = 0.1\nproblem.mdp = {mdp}"
    ))
    .plan;
    let theta = &plan.problems[0].matrices[0].value[0];
    assert!((theta[0] - 0.4).abs() < 1e-12 && (theta[1] - 0.8).abs() < 1e-12);
    // Every step agrees with that solution, so noise leaves no error.
    assert_eq!(plan.problems[0].leading_term, [0.0, 0.0]);
    assert!(plan.notes[0].contains("2 features span 1"));
}

#[test]
fn every_toy_instance_has_a_stable_fast_timescale() {
    for seed in 0..20 {
        let toy = experiment(&format!(
            "seed = {seed}\nruns = 1\niterations = 1\nbeta.constant = 1\ngamma.constant = 1\nproblem.toy = {{}}"
        ));
        let (.., a22) = toy.problems[0].mean.blocks();
        assert!(
            a22.self_adjoint_eigenvalues(faer::Side::Lower)
                .unwrap()
                .iter()
                .all(|value| (0.5..1.0).contains(value))
        );
        assert!(toy.problems[0].solution.fixed_point.norm_max() < 1.0);
    }
}
