//! Runs the recursion and records its errors. The three kernels are the only code that knows of SIMD.

mod gaussian;
mod listed;
#[cfg(test)]
mod tests;
mod transitions;
mod walker;

use rand::rngs::StdRng;

use super::linalg::Vector;
use super::problems::{Noise, Problem, Samples};
use super::steps::{Schedules, StepSizes};
use super::stored::Record;

/// Runs that advance together. They share the step sizes, and nothing that is random.
pub const BATCH: usize = snell_pricing::simd::LANES;
/// The most steps between two checks for divergence.
const STRIDE: u64 = 2048;
/// A run has diverged once `‖z − z*‖²` is this many times `1 + ‖z₀‖² + ‖z*‖²`.
const DIVERGED: f64 = 1e12;

/// Up to [`BATCH`] runs of one problem.
trait Ensemble {
    /// Takes one step of every run for each entry.
    fn advance(&mut self, steps: &[StepSizes]);

    /// `z − z*`
    fn deviation(&self, run: usize) -> Vector;

    /// The mean of `θ₀, …, θₖ`, less `θ*`, where it is kept.
    fn averaged_deviation(&self, _run: usize) -> Option<Vector> {
        None
    }
}

fn ensemble(problem: &Problem, streams: Vec<StdRng>) -> Box<dyn Ensemble + '_> {
    match &problem.noise {
        Noise::Gaussian(noise) => Box::new(gaussian::Runs::new(problem, noise, streams)),
        Noise::Sampled(chain, Samples::Listed(samples)) => {
            Box::new(listed::Runs::new(problem, chain, samples, streams))
        }
        Noise::Sampled(chain, Samples::Transitions(evaluation)) => {
            Box::new(transitions::Runs::new(problem, chain, evaluation, streams))
        }
    }
}

/// A record for each stream, with the errors at `steps`.
pub fn simulate(
    problem: &Problem,
    schedules: &Schedules,
    steps: &[u64],
    streams: Vec<StdRng>,
    tick: &dyn Fn(u64),
) -> Vec<Record> {
    let runs = streams.len() as u64;
    let mut records = vec![Record::default(); streams.len()];
    let mut ensemble = ensemble(problem, streams);
    let limit =
        DIVERGED * (1.0 + problem.start.squared_norm_l2() + problem.solution.fixed_point.squared_norm_l2());
    let (mut k, mut sizes) = (0, Vec::new());
    for &target in steps {
        while k < target && records.iter().any(|record| record.diverged_at.is_none()) {
            let next = target.min(k + STRIDE);
            sizes.clear();
            sizes.extend((k..next).map(|k| schedules.at(k)));
            ensemble.advance(&sizes);
            tick(runs * (next - k));
            k = next;
            for (run, record) in surviving(&mut records) {
                let is_bounded = ensemble.deviation(run).iter().map(|x| x * x).sum::<f64>() <= limit;
                record.diverged_at = (!is_bounded).then_some(k);
            }
        }
        for (run, record) in surviving(&mut records) {
            measure(problem, &ensemble.deviation(run), ensemble.averaged_deviation(run), record);
        }
    }
    let slow = problem.mean.slow;
    let as_given = |deviation: Vector| {
        problem.as_given(deviation.subrows(0, slow) + problem.solution.fixed_point.subrows(0, slow))
    };
    for (run, record) in surviving(&mut records) {
        record.final_theta = as_given(ensemble.deviation(run));
        record.final_averaged_theta = ensemble.averaged_deviation(run).map(as_given).unwrap_or_default();
    }
    tick(runs * (steps.last().unwrap_or(&0) - k));
    records
}

fn surviving(records: &mut [Record]) -> impl Iterator<Item = (usize, &mut Record)> {
    records.iter_mut().enumerate().filter(|(_, record)| record.diverged_at.is_none())
}

fn measure(problem: &Problem, deviation: &Vector, averaged: Option<Vector>, record: &mut Record) {
    let (theta, w) = deviation.split_at_row(problem.mean.slow);
    record.theta_error.push(theta.squared_norm_l2());
    if problem.mean.fast() > 0 {
        record.w_error.push(w.squared_norm_l2());
        record.tracking_error.push((w + &problem.solution.coupling * theta).squared_norm_l2());
    }
    if let Some((errors, averaged)) = problem.value_errors.as_ref().zip(averaged) {
        let star = problem.solution.fixed_point.subrows(0, problem.mean.slow);
        record.bellman_error.push(errors.bellman_error(theta));
        record.value_error.extend(errors.value_error(&(star + theta)));
        record.averaged_theta_error.push(averaged.squared_norm_l2());
        record.averaged_bellman_error.push(errors.bellman_error(averaged.as_ref()));
        record.averaged_value_error.extend(errors.value_error(&(star + averaged)));
    }
}
