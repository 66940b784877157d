//! A user's own coefficients: a mean field with Gaussian noise, or a finite set of samples.

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::Start;
use super::input::{self, LARGEST, MOST_DIMENSIONS, MOST_STATES, Rows};
use super::{GaussianNoise, Noise, Problem, Samples};
use crate::approximation::chain::{Chain, Move};
use crate::approximation::linalg::{Matrix, Vector};
use crate::approximation::system::System;
use crate::runner::values::ensure_within;

const KEY: &str = "problem.matrices";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct Matrices {
    mean: Option<Coefficients>,
    noise: Option<GaussianNoise>,
    samples: Option<Vec<Coefficients>>,
    /// Of each sample, for independent draws.
    probabilities: Option<Vec<f64>>,
    /// From each sample to the next, for a Markov chain.
    transition: Option<Rows>,
}

/// A scheme with one timescale gives only `a11` and `b1`.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table of a11, a12, a21, a22, b1 and b2")]
struct Coefficients {
    #[serde(alias = "A11")]
    a11: Rows,
    #[serde(alias = "A12")]
    a12: Option<Rows>,
    #[serde(alias = "A21")]
    a21: Option<Rows>,
    #[serde(alias = "A22")]
    a22: Option<Rows>,
    b1: Vec<f64>,
    b2: Option<Vec<f64>>,
}

impl Matrices {
    pub fn problem(&self, start: &Start) -> Result<Problem> {
        match (&self.mean, self.noise, &self.samples, &self.probabilities, &self.transition) {
            (Some(mean), Some(noise), None, None, None) => {
                let mean = mean.system(&format!("{KEY}.mean"), mean.dimensions())?;
                let noise = input::gaussian(&format!("{KEY}.noise"), noise, mean.fast() > 0)?;
                let problem = Problem::new(mean, Noise::Gaussian(noise), None, start)?;
                let reach = problem.solution.fixed_point.norm_max();
                ensure!(
                    reach <= LARGEST,
                    "{KEY}.mean: the fixed point is beyond ±{LARGEST:e}; rescale the problem"
                );
                Ok(problem)
            }
            (None, None, Some(samples), Some(probabilities), None) => {
                let law = input::distribution(&format!("{KEY}.probabilities"), probabilities, samples.len())?;
                Problem::sampled(
                    Chain::independent(law.into_iter().enumerate()),
                    listed(samples)?,
                    None,
                    start,
                )
            }
            (None, None, Some(samples), None, Some(transition)) => {
                let listed = listed(samples)?;
                Problem::sampled(markov_chain(transition, samples.len())?, listed, None, start)
            }
            _ => bail!(
                "{KEY}: give `mean` with `noise`, or `samples` with one of `probabilities` and `transition`"
            ),
        }
    }
}

fn listed(samples: &[Coefficients]) -> Result<Samples> {
    ensure_within(&format!("{KEY}.samples (count)"), samples.len(), 1..=MOST_STATES)?;
    let system = |(i, sample): (usize, &Coefficients)| {
        sample.system(&format!("{KEY}.samples[{i}]"), samples[0].dimensions())
    };
    Ok(Samples::Listed(samples.iter().enumerate().map(system).collect::<Result<_>>()?))
}

fn markov_chain(transition: &Rows, states: usize) -> Result<Chain> {
    let key = format!("{KEY}.transition");
    input::matrix(&key, transition, states, states)?;
    let mut moves = Vec::new();
    for (from, row) in transition.iter().enumerate() {
        let possible = input::distribution(&format!("{key}[{from}]"), row, states)?
            .into_iter()
            .enumerate()
            .filter(|&(_, p)| p > 0.0);
        moves.extend(possible.map(|(to, probability)| Move { from, to, probability, observation: to }));
    }
    Chain::new(states, moves).context(key)
}

impl Coefficients {
    /// Of θ and of w.
    fn dimensions(&self) -> (usize, usize) {
        (self.b1.len(), self.b2.as_ref().map_or(0, Vec::len))
    }

    fn system(&self, key: &str, (slow, fast): (usize, usize)) -> Result<System> {
        ensure_within(&format!("{key}.b1 (length)"), slow, 1..=MOST_DIMENSIONS)?;
        ensure_within(&format!("{key}.b2 (length)"), fast, 0..=MOST_DIMENSIONS)?;
        let block = |name: &str, rows: &Rows, height, width| -> Result<Matrix> {
            input::matrix(&format!("{key}.{name}"), rows, height, width)
        };
        let a11 = block("a11", &self.a11, slow, slow)?;
        let b1: Vector = input::vector(&format!("{key}.b1"), &self.b1, slow)?;
        match (&self.a12, &self.a21, &self.a22, &self.b2) {
            (None, None, None, None) if fast == 0 => Ok(System { a: a11, b: b1, slow }),
            (Some(a12), Some(a21), Some(a22), Some(b2)) => {
                let b2 = input::vector(&format!("{key}.b2"), b2, fast)?;
                let lower = [block("a21", a21, fast, slow)?, block("a22", a22, fast, fast)?];
                Ok(System::from_blocks([[a11, block("a12", a12, slow, fast)?], lower], [b1, b2]))
            }
            _ => bail!("{key}: a scheme with a w needs all of a12, a21, a22 and b2"),
        }
    }
}
