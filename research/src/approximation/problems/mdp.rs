//! A finite MDP under its behaviour policy, and the problems of evaluating its target policy.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::Start;
use super::value_errors::ValueErrors;
use super::{Problem, Samples};
use crate::approximation::chain::{Chain, Move};
use crate::approximation::linalg::{Matrix, Vector, out_of_range};
use crate::approximation::temporal_difference::{Algorithm, Evaluation, Transition};

/// A direction of the features this much weaker than the strongest is rounding error.
const REDUNDANT: f64 = 1e-10;

pub struct Mdp {
    /// A row for each state.
    pub features: Matrix,
    pub outcomes: Vec<Outcome>,
    pub discount: f64,
    /// States that end an episode. Their value is zero.
    pub terminal: Vec<usize>,
    /// The `(state, probability)` with which the next episode starts.
    pub restart: Vec<(usize, f64)>,
    pub sampling: Sampling,
}

/// An action of the behaviour policy together with one state that it leads to.
pub struct Outcome {
    pub from: usize,
    pub to: usize,
    /// Of both, given `from`.
    pub probability: f64,
    pub reward: f64,
    /// The action's importance weight.
    pub weight: f64,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sampling {
    /// Along one trajectory: Markov noise.
    #[default]
    Markov,
    /// Independently from the stationary law: martingale noise.
    Iid,
}

impl Mdp {
    pub fn problems(&self, algorithms: &[Algorithm], start: &Start) -> Result<(Vec<Problem>, Vec<String>)> {
        let trajectory = Chain::new(self.features.nrows(), self.moves()).context("problem")?;
        let mut visited: Vec<usize> =
            trajectory.law().map(|(observation, _)| self.outcomes[observation].from).collect();
        visited.sort_unstable();
        visited.dedup();
        let basis = self.span(&visited)?;
        let notes = self.notes(visited.len(), basis.as_ref());

        let features = basis.as_ref().map_or_else(|| self.features.clone(), |basis| &self.features * basis);
        let value_errors = self.value_errors(&trajectory, &visited, &features);
        let chain =
            if self.sampling == Sampling::Iid { Chain::independent(trajectory.law()) } else { trajectory };
        let problem = |&algorithm: &Algorithm| {
            let evaluation =
                Evaluation { algorithm, features: features.clone(), transitions: self.transitions() };
            let problem =
                Problem::sampled(chain.clone(), Samples::Transitions(evaluation), basis.clone(), start)?;
            Ok(Problem { value_errors: Some(value_errors.clone()), ..problem })
        };
        Ok((algorithms.iter().map(problem).collect::<Result<_>>()?, notes))
    }

    /// The target policy takes only actions that the behaviour policy takes, so it never leaves the visited states.
    fn value_errors(&self, trajectory: &Chain, visited: &[usize], features: &Matrix) -> ValueErrors {
        let (size, row) = (visited.len(), |state| visited.binary_search(&state).ok());
        let (mut shares, mut rewards, mut kernel) =
            (Vector::zeros(size), Vector::zeros(size), Matrix::zeros(size, size));
        for (observation, share) in trajectory.law() {
            shares[visited.partition_point(|&state| state < self.outcomes[observation].from)] += share;
        }
        for &Outcome { from, to, probability, reward, weight } in &self.outcomes {
            let Some(from) = row(from) else { continue };
            rewards[from] += probability * weight * reward;
            // A terminal state has no row, and is worth zero.
            if let Some(to) = row(to) {
                kernel[(from, to)] += probability * weight * self.discount;
            }
        }
        let features = Matrix::from_fn(size, features.ncols(), |i, j| features[(visited[i], j)]);
        ValueErrors::new(&features, &shares, &kernel, &rewards)
    }

    fn transitions(&self) -> Vec<Transition> {
        let transition = |&Outcome { from, to, reward, weight, .. }: &Outcome| {
            let discount = if self.terminal.contains(&to) { 0.0 } else { self.discount };
            Transition { state: from, next: to, reward, discount, weight }
        };
        self.outcomes.iter().map(transition).collect()
    }

    /// A move into a terminal state goes straight on to the start of the next episode.
    fn moves(&self) -> Vec<Move> {
        let mut moves = Vec::new();
        for (observation, &Outcome { from, to, probability, .. }) in self.outcomes.iter().enumerate() {
            let onward = if self.terminal.contains(&to) { &self.restart[..] } else { &[(to, 1.0)] };
            moves.extend(onward.iter().map(|&(to, share)| Move {
                from,
                to,
                probability: probability * share,
                observation,
            }));
        }
        // Never made; they keep a terminal state from counting as a closed class of its own.
        for &from in &self.terminal {
            moves.push(Move { from, to: self.restart[0].0, probability: 1.0, observation: 0 });
        }
        moves.retain(|m| m.probability > 0.0);
        moves
    }

    /// An orthonormal basis of the visited states' features, if they span less than the whole space.
    /// Every update of θ lies in that span, and within it the fixed point can be unique.
    fn span(&self, visited: &[usize]) -> Result<Option<Matrix>> {
        let size = self.features.ncols();
        let seen = Matrix::from_fn(visited.len(), size, |i, j| self.features[(visited[i], j)]);
        let svd = seen.thin_svd().map_err(|_| out_of_range())?;
        let strengths = svd.S().column_vector();
        let rank = strengths.iter().filter(|&&strength| strength > REDUNDANT * strengths[0]).count();
        ensure!(
            rank > 0,
            "problem: the features are zero at every state that the behaviour policy keeps visiting"
        );
        Ok((rank < size).then(|| svd.V().subcols(0, rank).to_owned()))
    }

    fn notes(&self, visited: usize, basis: Option<&Matrix>) -> Vec<String> {
        let states = self.features.nrows() - self.terminal.len();
        let transient = (visited < states).then(|| {
            format!("The behaviour policy keeps visiting {visited} of the {states} states; the others play no part.")
        });
        let redundant = basis.map(|basis| {
            format!(
                "The {} features span {} dimensions. Errors are distances within that span, θ* is the shortest \
                 solution, and the matrices are in the orthonormal basis U of the span.",
                basis.nrows(),
                basis.ncols()
            )
        });
        transient.into_iter().chain(redundant).collect()
    }
}
