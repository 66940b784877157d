//! Temporal-difference updates in `O(features)` a step, in double precision. Lanes run along the features.

use fearless_simd::f64x8;
use rand::rngs::StdRng;
use snell_pricing::simd::*;

use super::Ensemble;
use super::walker::{Sampler, Walker};
use crate::approximation::chain::Chain;
use crate::approximation::linalg::Vector;
use crate::approximation::problems::Problem;
use crate::approximation::steps::StepSizes;
use crate::approximation::temporal_difference::{Algorithm, Evaluation, Transition};

const WIDTH: usize = 8;

/// A piece of a vector that is padded with zeros.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Piece([f64; WIDTH]);

impl Piece {
    #[inline(always)]
    fn load<S: Simd>(&self, simd: S) -> f64x8<S> {
        f64x8::load_array_ref(simd, &self.0)
    }
}

fn pieces(entries: faer::ColRef<f64>, count: usize) -> impl Iterator<Item = Piece> {
    let entry = move |i| if i < entries.nrows() { entries[i] } else { 0.0 };
    (0..count).map(move |piece| Piece(std::array::from_fn(|lane| entry(piece * WIDTH + lane))))
}

struct Run<'a> {
    walker: Walker,
    /// Pieces of `(θ, w)`.
    iterates: Vec<(Piece, Piece)>,
    /// Pieces of `θ₀ + … + θₖ`.
    totals: Vec<Piece>,
    /// The one being learnt from.
    transition: &'a Transition,
    /// `ρδ`
    error: f64,
    /// `φ·w`
    estimate: f64,
}

pub struct Runs<'a> {
    problem: &'a Problem,
    evaluation: &'a Evaluation,
    sampler: Sampler,
    /// For each state.
    features: Vec<Vec<Piece>>,
    runs: Vec<Run<'a>>,
    /// `k`
    steps: usize,
}

impl<'a> Runs<'a> {
    pub fn new(
        problem: &'a Problem,
        chain: &Chain,
        evaluation: &'a Evaluation,
        streams: Vec<StdRng>,
    ) -> Self {
        let (sampler, count) = (Sampler::new(chain), problem.mean.slow.div_ceil(WIDTH));
        let features =
            evaluation.features.row_iter().map(|row| pieces(row.transpose(), count).collect()).collect();
        let (theta, w) = problem.start.split_at_row(problem.mean.slow);
        let run = |stream| Run {
            walker: sampler.start(stream),
            iterates: pieces(theta, count).zip(pieces(w, count)).collect(),
            totals: pieces(theta, count).collect(),
            transition: &evaluation.transitions[0],
            error: 0.0,
            estimate: 0.0,
        };
        Self {
            problem,
            evaluation,
            features,
            runs: streams.into_iter().map(run).collect(),
            sampler,
            steps: 0,
        }
    }

    /// One run's stages wait on each other, so each stage goes over all runs before the next begins.
    #[inline(always)]
    fn step<S: Simd>(&mut self, simd: S, sizes: StepSizes) {
        let Evaluation { algorithm, transitions, .. } = self.evaluation;
        for run in &mut self.runs {
            run.transition = &transitions[self.sampler.next(&mut run.walker)];
        }
        for run in &mut self.runs {
            run.evaluate(simd, &self.features);
        }
        for run in &mut self.runs {
            run.update(simd, &self.features, *algorithm, sizes);
        }
    }
}

impl Run<'_> {
    /// The features of both ends of the transition.
    #[inline(always)]
    fn ends<'f>(&self, features: &'f [Vec<Piece>]) -> (&'f [Piece], &'f [Piece]) {
        let count = self.iterates.len();
        (&features[self.transition.state][..count], &features[self.transition.next][..count])
    }

    #[inline(always)]
    fn evaluate<S: Simd>(&mut self, simd: S, features: &[Vec<Piece>]) {
        let (&Transition { reward, discount, weight, .. }, (here, next)) =
            (self.transition, self.ends(features));
        let (mut change, mut estimate) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 0.0));
        for (i, (theta, w)) in self.iterates.iter().enumerate() {
            let phi = here[i].load(simd);
            change = next[i].load(simd).mul_sub(discount, phi).mul_add(theta.load(simd), change);
            estimate = phi.mul_add(w.load(simd), estimate);
        }
        (self.error, self.estimate) = (weight * (reward + change.reduce_sum()), estimate.reduce_sum());
    }

    #[inline(always)]
    fn update<S: Simd>(&mut self, simd: S, features: &[Vec<Piece>], algorithm: Algorithm, sizes: StepSizes) {
        let (&Transition { discount, weight, .. }, (here, next)) = (self.transition, self.ends(features));
        let (StepSizes { beta, gamma }, error, estimate) = (sizes, self.error, self.estimate);
        // θ += β(along_here · φ − along_next · φ′) and w = keep · w + γ · pull · φ
        let (along_here, along_next, keep, pull) = match algorithm {
            Algorithm::Td0 => (error, 0.0, 1.0, 0.0),
            Algorithm::Gtd => (weight * estimate, weight * estimate, 1.0 - gamma, error),
            Algorithm::Gtd2 => (weight * estimate, weight * estimate, 1.0, error - estimate),
            Algorithm::Tdc => (error, weight * estimate, 1.0, error - estimate),
        };
        for (i, ((theta, w), total)) in self.iterates.iter_mut().zip(&mut self.totals).enumerate() {
            let phi = here[i].load(simd);
            let moved = phi.mul_add(beta * along_here, theta.load(simd));
            let moved = next[i].load(simd).mul_add(-beta * discount * along_next, moved);
            moved.store_array(&mut theta.0);
            (total.load(simd) + moved).store_array(&mut total.0);
            phi.mul_add(gamma * pull, w.load(simd) * keep).store_array(&mut w.0);
        }
    }
}

impl Ensemble for Runs<'_> {
    fn advance(&mut self, steps: &[StepSizes]) {
        vectorized!(simd => for &sizes in steps {
            self.step(simd, sizes);
        });
        self.steps += steps.len();
    }

    fn averaged_deviation(&self, run: usize) -> Option<Vector> {
        let totals = self.runs[run].totals.iter().flat_map(|total| total.0).take(self.problem.mean.slow);
        let star = self.problem.solution.fixed_point.iter();
        Some(totals.zip(star).map(|(total, star)| total / (self.steps + 1) as f64 - star).collect())
    }

    fn deviation(&self, run: usize) -> Vector {
        let (iterates, slow) = (&self.runs[run].iterates, self.problem.mean.slow);
        let theta = iterates.iter().flat_map(|(theta, _)| theta.0).take(slow);
        let z = theta.chain(iterates.iter().flat_map(|(_, w)| w.0));
        z.zip(self.problem.solution.fixed_point.iter()).map(|(z, star)| z - star).collect()
    }
}
