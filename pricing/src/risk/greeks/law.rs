//! The law of a step, in the one form that the Greeks need of every model.
//!
//! Given the state and the draws of any further factors, a log price moves by `centre + deviation · z`, with `z` its
//! own standard normal draw. Each asset's law depends on no other asset, so one difference serves them all.

use faer::Mat;

use crate::market::{Correlations, eigen};
use crate::model::{Process, Transition};
use crate::simd::*;

/// The move of a state by which the law is differentiated. Single precision leaves a second difference four digits.
const STATE_STEP: f32 = 1.0 / 64.0;
/// Scores divide by a deviation.
pub const LEAST_DEVIATION: f32 = 1e-12;
/// A correlation matrix with a smaller eigenvalue counts as singular.
const LEAST_EIGENVALUE: f64 = 1e-6;

/// One asset's step `x′ = F(x, z)` from a block of states, with its derivatives in `x`.
#[derive(Clone, Copy)]
pub struct Law {
    /// Beyond the table of means.
    pub centre: Column,
    pub deviation: Column,
    /// `∂F/∂x`
    pub jacobian: Column,
    /// `(∂²F/∂x²) / (∂F/∂x)`
    pub bend: Column,
    /// `∂ ln deviation / ∂x`
    pub skew: Column,
}

impl Law {
    /// Of a price that stands still.
    const STILL: Self = Self {
        centre: Column::ZERO,
        deviation: Column::ZERO,
        jacobian: Column::ONE,
        bend: Column::ZERO,
        skew: Column::ZERO,
    };
}

/// Reads laws off a process's own steps.
pub struct Probe {
    transition: Transition,
    /// Of the states last read, by column. A further factor's centre is its whole change.
    pub centres: Vec<Column>,
    pub deviations: Vec<Column>,
}

impl Probe {
    pub fn new(process: &Process) -> Self {
        Self { transition: process.transition(), centres: vec![], deviations: vec![] }
    }

    /// For a step that is not Gaussian, and no drop.
    pub fn read(&mut self, process: &Process, step: usize, states: &[Column], draws: &[Column]) {
        process.prepare(step, states, &mut self.transition);
        for (own_draw, noise) in [(Column::ONE, &mut self.deviations), (Column::ZERO, &mut self.centres)] {
            self.transition.noise.copy_from_slice(draws);
            self.transition.noise[..process.assets()].fill(own_draw);
            process.shape_noise(step, states, &mut self.transition);
            noise.clone_from(&self.transition.noise);
        }
        for (column, centre) in self.centres.iter_mut().enumerate() {
            self.deviations[column] = self.deviations[column] - *centre;
            *centre += self.transition.shifts[column];
        }
    }

    /// Overwrites `laws` with each asset's. A Gaussian step has none, since the process's table says it all.
    pub fn laws(
        &mut self,
        process: &Process,
        step: usize,
        states: &[Column],
        draws: &[Column],
        laws: &mut Vec<Law>,
    ) {
        laws.clear();
        if process.is_gaussian(step) {
            return;
        }
        laws.resize(process.assets(), Law::STILL);
        if process.is_drop(step) {
            return drops(process, step, states, laws);
        }
        let mut moved = states.to_vec();
        let [(low_centres, low_deviations), (high_centres, high_deviations)] =
            [-STATE_STEP, STATE_STEP].map(|by| {
                (0..laws.len()).for_each(|asset| moved[asset] = states[asset] + by);
                self.read(process, step, &moved, draws);
                (self.centres.clone(), self.deviations.clone())
            });
        self.read(process, step, states, draws);
        for (asset, law) in laws.iter_mut().enumerate() {
            let (centre, deviation) = (self.centres[asset], self.deviations[asset]);
            let [low, middle, high] = [
                low_centres[asset] + low_deviations[asset] * draws[asset],
                centre + deviation * draws[asset],
                high_centres[asset] + high_deviations[asset] * draws[asset],
            ];
            let jacobian = (high - low) * (0.5 / STATE_STEP) + 1.0;
            // An Euler step across a steep skew can fold, and have a Jacobian of zero.
            let inverse = jacobian / (jacobian * jacobian + 1e-4);
            let deviation = Column::from_fn(|path| deviation[path].max(LEAST_DEVIATION));
            *law = Law {
                centre,
                deviation,
                jacobian,
                bend: (high + low - middle * 2.0) * STATE_STEP.powi(-2) * inverse,
                skew: (high_deviations[asset] - low_deviations[asset]) * (0.5 / STATE_STEP) / deviation,
            };
        }
    }
}

/// `x′ = ln(kept · eˣ − amount)`, or ruin.
fn drops(process: &Process, step: usize, states: &[Column], laws: &mut [Law]) {
    for payment in process.dividends(step) {
        let (state, mean) = (&states[payment.asset], process.means(step)[payment.asset]);
        let jacobian = Column::from_fn(|path| {
            let left = 1.0 - payment.amount / payment.kept * (-state[path] - mean).exp();
            if left > 1e-5 { 1.0 / left } else { 0.0 }
        });
        laws[payment.asset] = Law { jacobian, bend: Column::ONE - jacobian, ..Law::STILL };
    }
}

/// `ρ⁻¹`, which turns correlated draws into the scores of their means.
pub enum Precision {
    /// `own · I + common · 11ᵀ`
    Uniform {
        own: f32,
        common: f32,
    },
    Dense(Vec<Vec<f32>>),
}

impl Precision {
    /// `None` where the matrix is singular.
    pub fn of(correlations: &Correlations) -> Option<Self> {
        let assets = correlations.assets();
        if let Correlations::Uniform { rho, .. } = *correlations {
            let (across, along) = (1.0 - rho, 1.0 + (assets - 1) as f64 * rho);
            return (across.min(along) > LEAST_EIGENVALUE).then(|| Self::Uniform {
                own: (1.0 / across) as f32,
                common: (-rho / (across * along)) as f32,
            });
        }
        let (values, vectors) = eigen(assets, |i, j| correlations.between(i, j));
        (values[0] > LEAST_EIGENVALUE).then(|| {
            let inverse =
                Mat::from_fn(assets, assets, |i, k| vectors[(i, k)] / values[k]) * vectors.transpose();
            Self::Dense((0..assets).map(|i| (0..assets).map(|j| inverse[(i, j)] as f32).collect()).collect())
        })
    }

    pub fn between(&self, i: usize, j: usize) -> f64 {
        match self {
            Self::Uniform { own, common } => f64::from(*common) + if i == j { f64::from(*own) } else { 0.0 },
            Self::Dense(rows) => rows[i][j].into(),
        }
    }

    /// Overwrites `scores` with `ρ⁻¹ · draws`, for as many assets as it has columns.
    pub fn scores(&self, draws: &[Column], scores: &mut [Column]) {
        let draws = &draws[..scores.len()];
        match self {
            Self::Uniform { own, common } => {
                let shared = draws.iter().fold(Column::ZERO, |sum, draw| sum + *draw) * *common;
                scores.iter_mut().zip(draws).for_each(|(score, draw)| *score = *draw * *own + shared);
            }
            Self::Dense(rows) => {
                scores.iter_mut().zip(rows).for_each(|(score, row)| *score = combine(row, draws))
            }
        }
    }
}
