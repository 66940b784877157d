//! Problems: a mean field, the noise around it, and a starting point.

mod garnet;
mod input;
mod matrices;
mod mdp;
mod mdp_settings;
#[cfg(test)]
mod tests;
mod toy;
mod value_errors;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::chain::Chain;
use super::linalg::{self, Matrix, Vector, stack};
use super::system::{Solution, System};
use super::temporal_difference::{Algorithm, Evaluation};
use crate::runner::Seed;
use crate::runner::values::ensure_distinct;
use value_errors::ValueErrors;

pub struct Problem {
    pub mean: System,
    pub solution: Solution,
    pub noise: Noise,
    /// `(θ₀, w₀)`
    pub start: Vector,
    /// Where features are redundant, all the above is in this orthonormal basis of their span.
    pub basis: Option<Matrix>,
    /// The part of the given `θ₀` outside that span, which no update moves.
    idle: Option<Vector>,
    /// For temporal differences.
    pub value_errors: Option<ValueErrors>,
}

/// `θ₀` and `w₀`; zero where left out.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `theta` or `w`")]
pub struct Start {
    pub theta: Option<Vec<f64>>,
    pub w: Option<Vec<f64>>,
}

pub enum Noise {
    Gaussian(GaussianNoise),
    /// The chain picks the coefficients of each step.
    Sampled(Chain, Samples),
}

/// Independent normal entries.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `v_variance` and `w_variance`")]
pub struct GaussianNoise {
    pub v_variance: f64,
    pub w_variance: Option<f64>,
    /// Multiplies both variances by `1 + ‖θ‖² + ‖w‖²`, which is the law of `F + Gθ + G′w` with normal entries.
    #[serde(default)]
    pub multiplicative: bool,
}

pub enum Samples {
    Listed(Vec<System>),
    Transitions(Evaluation),
}

impl GaussianNoise {
    /// The variance of each entry of `(V, W)`, before any multiplication.
    pub fn variances(&self, mean: &System) -> Vector {
        let w_variance = self.w_variance.unwrap_or(0.0);
        Vector::from_fn(mean.b.nrows(), |i| if i < mean.slow { self.v_variance } else { w_variance })
    }
}

impl Samples {
    pub fn count(&self) -> usize {
        match self {
            Self::Listed(systems) => systems.len(),
            Self::Transitions(evaluation) => evaluation.transitions.len(),
        }
    }

    pub fn get(&self, observation: usize) -> System {
        match self {
            Self::Listed(systems) => systems[observation].clone(),
            Self::Transitions(evaluation) => evaluation.sample(observation),
        }
    }

    /// `(A, b) = E(Ã, b̃)` under the stationary law.
    fn mean(&self, chain: &Chain) -> System {
        let first = self.get(0);
        let mut mean = System { a: 0.0 * first.a, b: 0.0 * first.b, slow: first.slow };
        for (observation, share) in chain.law() {
            let sample = self.get(observation);
            mean.a += share * sample.a;
            mean.b += share * sample.b;
        }
        mean
    }
}

impl Problem {
    fn new(mean: System, noise: Noise, basis: Option<Matrix>, start: &Start) -> Result<Self> {
        let part = |key: &str, given: &Option<Vec<f64>>, size: usize| match (given, &basis) {
            (Some(entries), None) if size > 0 => input::vector(key, entries, size),
            (Some(entries), Some(basis)) if size > 0 => {
                Ok(basis.transpose() * input::vector(key, entries, basis.nrows())?)
            }
            _ => Ok(Vector::zeros(size)),
        };
        let given = start.theta.as_deref().map(linalg::vector);
        let start =
            stack(&part("start.theta", &start.theta, mean.slow)?, &part("start.w", &start.w, mean.fast())?);
        let idle =
            given.zip(basis.as_ref()).map(|(given, basis)| given - basis * start.subrows(0, mean.slow));
        Ok(Self { solution: mean.solve()?, mean, noise, start, basis, idle, value_errors: None })
    }

    /// θ in the coordinates of the configuration.
    pub fn as_given(&self, theta: Vector) -> Vec<f64> {
        let spanned = self.basis.iter().fold(theta, |theta, basis| basis * theta);
        self.idle.iter().fold(spanned, |theta, idle| theta + idle).iter().copied().collect()
    }

    fn sampled(chain: Chain, samples: Samples, basis: Option<Matrix>, start: &Start) -> Result<Self> {
        Self::new(samples.mean(&chain), Noise::Sampled(chain, samples), basis, start)
    }

    pub fn algorithm(&self) -> Option<Algorithm> {
        match &self.noise {
            Noise::Sampled(_, Samples::Transitions(evaluation)) => Some(evaluation.algorithm),
            _ => None,
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as [problem.toy], or the path of a file")]
pub struct ProblemSettings {
    toy: Option<toy::Toy>,
    garnet: Option<garnet::Garnet>,
    matrices: Option<matrices::Matrices>,
    mdp: Option<mdp_settings::MdpSettings>,
}

/// A problem for each algorithm, and notes on what was made of the input.
pub fn build(
    problem: &ProblemSettings,
    algorithms: &[Algorithm],
    start: Option<&Start>,
    seed: u64,
) -> Result<(Vec<Problem>, Vec<String>)> {
    let origin = Start::default();
    let start = start.unwrap_or(&origin);
    let instance = |own_seed: Option<u64>| Seed(own_seed.unwrap_or(seed)).for_instance();
    let alone = |problem: Problem| {
        ensure!(algorithms.is_empty(), "algorithms: only an MDP takes them; remove them, or set them to []");
        Ok((vec![problem], Vec::new()))
    };
    let evaluated = |mdp: mdp::Mdp| {
        ensure!(!algorithms.is_empty(), "algorithms: missing; an MDP needs some of gtd, gtd2, tdc, td0");
        ensure_distinct("algorithms", algorithms)?;
        mdp.problems(algorithms, start)
    };
    let (problems, notes) = match (&problem.toy, &problem.garnet, &problem.matrices, &problem.mdp) {
        (Some(toy), None, None, None) => alone(toy.draw(&mut instance(toy.seed), start)?),
        (None, Some(garnet), None, None) => evaluated(garnet.draw(&mut instance(garnet.seed))?),
        (None, None, Some(matrices), None) => alone(matrices.problem(start)?),
        (None, None, None, Some(mdp)) => evaluated(mdp.validate()?),
        _ => None.context("problem: give just one of the tables `toy`, `garnet`, `matrices` and `mdp`"),
    }?;
    let has_w = problems.iter().any(|problem| problem.mean.fast() > 0);
    ensure!(has_w || start.w.is_none(), "start.w: this scheme has no w");
    Ok((problems, notes))
}
