//! The transition density as the mesh takes it: normal, with the step's shift and deviations.
//!
//! That is exact for lognormal assets and for Euler steps, and matches two moments of a Heston step.

use std::sync::Arc;

use super::series;
use crate::market::eigen;
use crate::model::Process;
use crate::simd::*;

/// Directions of less variance than this are left out: single precision cannot resolve them.
const SMALLEST_EIGENVALUE: f64 = 1e-6;
/// A step with less noise than this, or none, is given this much. A node then weighs on its own successor alone.
const LEAST_DEVIATION: f32 = 1e-5;
/// Makes `exp(−|y|²/2)` into `2^(−|y|²)`.
const STRETCH: f32 = 0.849_321_8;

/// The law of a mesh's steps. The weights take its density through the columns of the states at both ends of a step.
pub trait Density: Send + Sync {
    fn metric(&self, process: &Process, step: usize) -> Metric;

    /// Appends the columns of a block of states at the start of `step`.
    fn place_sources(&self, process: &Process, step: usize, states: &[Column], out: &mut Vec<Column>);

    /// Appends the columns of a block of states at the end of `step`.
    fn place_targets(&self, process: &Process, step: usize, states: &[Column], out: &mut Vec<Column>);
}

/// `Λ^(−½) Uᵀ`, from the eigenvectors of the correlation among the columns that move. A singular correlation
/// has fewer rows than columns, and the density is the one on the subspace where the paths lie.
pub struct Whitening {
    rows: Arc<[Vec<f32>]>,
    independent: bool,
}

/// How the density of a target `y` from a source follows from their columns, up to a constant.
#[derive(Clone)]
pub enum Metric {
    /// `2^(−|y − x|²)`
    Euclidean,
    /// `2^(−c − |R((y − μ) ∘ p)|²)`, where the source's columns are `c`, then `μ`, then `p`. No rows mean `R = I`.
    Local(Option<Arc<[Vec<f32>]>>),
    /// See [`series`].
    Series,
}

impl Metric {
    /// `−log₂` of the density of `y` from one part of a block of sources, for all but the Euclidean metric.
    #[inline(always)]
    pub fn exponent<S: Simd>(
        &self,
        simd: S,
        sources: &[Column],
        part: usize,
        y: impl Fn(usize) -> f32,
    ) -> Lanes<S> {
        match self {
            Self::Local(rows) => local_exponent(simd, rows.as_deref(), sources, part, y),
            _ => series::exponent(simd, sources, part, y(0)),
        }
    }
}

impl Whitening {
    pub fn new(process: &Process) -> Self {
        let moves: Vec<bool> =
            (0..process.assets()).map(|asset| process.spreads(asset).pop() > Some(0.0)).collect();
        let entry = |i: usize, j: usize| match i.max(j) >= process.assets() {
            true if i == j => 1.0,
            true => process.model.factor_correlation().clamp(-0.99, 0.99).into(),
            false if moves[i] && moves[j] => process.correlations.between(i, j),
            false => 0.0,
        };
        let (values, vectors) = eigen(process.width(), entry);
        let rows = values.iter().zip(vectors.col_iter()).filter(|(value, _)| **value > SMALLEST_EIGENVALUE);
        Self {
            rows: rows
                .map(|(value, vector)| vector.iter().map(|u| (u / value.sqrt()) as f32).collect())
                .collect(),
            independent: (0..process.width()).all(|i| (0..i).all(|j| entry(i, j) == 0.0)),
        }
    }
}

impl Density for Whitening {
    fn metric(&self, process: &Process, step: usize) -> Metric {
        match process.is_gaussian(step) {
            true => Metric::Euclidean,
            false => Metric::Local((!self.independent && !process.is_drop(step)).then(|| self.rows.clone())),
        }
    }

    fn place_targets(&self, process: &Process, step: usize, states: &[Column], out: &mut Vec<Column>) {
        if !process.is_gaussian(step) {
            return out.extend_from_slice(states);
        }
        let mut weights = vec![0.0; states.len()];
        for row in self.rows.iter() {
            for ((weight, u), deviation) in weights.iter_mut().zip(row).zip(process.deviations(step)) {
                *weight = STRETCH * u / deviation.max(if *deviation > 0.0 { 1e-18 } else { LEAST_DEVIATION });
            }
            out.push(combine(&weights, states));
        }
    }

    fn place_sources(&self, process: &Process, step: usize, states: &[Column], out: &mut Vec<Column>) {
        if process.is_gaussian(step) {
            return self.place_targets(process, step, states, out);
        }
        let (mut transition, mut centres) = (process.transition(), states.to_vec());
        process.prepare(step, states, &mut transition);
        process.advance(step, &mut centres, &transition);
        let most = if process.is_drop(step) { 0.0 } else { f32::MAX };
        let precisions: Vec<Column> = (transition.deviations.iter())
            .map(|s| Column::from_fn(|path| STRETCH / s[path].min(most).max(LEAST_DEVIATION)))
            .collect();
        let mut log_volume = Column::ZERO;
        vectorized!(simd => for precision in &precisions {
            for part in 0..PARTS {
                let log = ln(precision.load(simd, part));
                log_volume.store(part, log.mul_add(-std::f32::consts::LOG2_E, log_volume.load(simd, part)));
            }
        });
        out.extend([log_volume].into_iter().chain(centres).chain(precisions));
    }
}

#[inline(always)]
fn local_exponent<S: Simd>(
    simd: S,
    rows: Option<&[Vec<f32>]>,
    sources: &[Column],
    part: usize,
    y: impl Fn(usize) -> f32,
) -> Lanes<S> {
    let (centres, precisions) = sources[1..].split_at(sources.len() / 2);
    let mut exponent = sources[0].load(simd, part);
    for axis in 0..rows.map_or(centres.len(), <[_]>::len) {
        let (first, weights) = rows.map_or((axis, &[1.0f32][..]), |rows| (0, &rows[axis]));
        let mut distance = Lanes::splat(simd, 0.0);
        for (j, &weight) in (first..).zip(weights) {
            let standard = (y(j) - centres[j].load(simd, part)) * precisions[j].load(simd, part);
            distance = standard.mul_add(weight, distance);
        }
        exponent = distance.mul_add(distance, exponent);
    }
    exponent
}
