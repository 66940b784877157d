//! How a state moves from one date to the next.
//!
//! The *state* of an asset is its log price less a table of means. For a lognormal asset that is `∫σ dW`, and
//! keeping the two apart spares single precision thousands of small additions of drift. Further factors, such as
//! Heston's variance, follow the assets' columns. Prices are discounted to today and counted in the trade's unit.
//!
//! Every step is `state + shift + noise`. A [`Model`] says how the shift and the noise depend on the state, and a
//! [`Process`] adds what all models share: the means, the correlations and the dividends.

mod heston;
mod local;
mod process;

pub use heston::{Affine, HestonStep};
pub use process::{Payment, Process, Start};

use crate::Volatility;
use crate::market::Dynamics;
use crate::simd::*;
use crate::timeline::Timeline;

/// The law of a step. The defaults are those of a model whose state is the log prices, and whose noise is normal.
pub trait Model: Send + Sync {
    /// Sets the deviations and the shifts of a step from a block of states.
    fn prepare(&self, step: Step, states: &[Column], transition: &mut Transition);

    /// Turns the standard normal draws that the transition holds into its noise, of mean zero given the state. The
    /// assets' draws have the market's correlations, and those of further factors are independent.
    fn shape_noise(
        &self,
        _step: usize,
        _states: &[Column],
        Transition { deviations, noise, .. }: &mut Transition,
    ) {
        vectorized!(_ => for (noise, deviation) in noise.iter_mut().zip(deviations.iter()) {
            *noise = Column::from_fn(|path| noise[path] * deviation[path]);
        });
    }

    /// Today's value of each further factor. Like a variance, none is ever negative.
    fn initial_factors(&self) -> Vec<f32> {
        vec![]
    }

    /// The root of a usual value of the further factors during a step.
    fn typical_root(&self, _step: usize) -> f32 {
        1.0
    }

    /// About the correlation of their noise with the assets'.
    fn factor_correlation(&self) -> f32 {
        0.0
    }

    /// Whether a path in half steps often drifts away from the same path in whole ones.
    fn decouples(&self) -> bool {
        false
    }

    /// What an asset's drift has beyond the rate less its yield, a year. `mean` is that of its state.
    fn excess_drift(&self, _step: usize, _asset: usize, _state: &Column, _mean: f32) -> Column {
        Column::ZERO
    }
}

/// The model that a market asks for.
fn model_of(market: &Dynamics, timeline: &Timeline) -> Box<dyn Model> {
    use Volatility::*;
    match market.assets[0].volatility {
        Heston(parameters) => Box::new(heston::HestonModel::new(parameters, market, timeline)),
        _ if market.has_exact_steps() => Box::new(Lognormal),
        Flat(_) | Curve(_) | Cev { .. } | Local(_) | Implied(_) | Custom(_) => {
            Box::new(local::LocalVolatility::new(market, timeline))
        }
    }
}

/// One step, as the table of means takes it. Lists are by asset.
#[derive(Clone, Copy)]
pub struct Step<'a> {
    pub index: usize,
    /// At its start, the discounted log price is the state plus this.
    pub means: &'a [f32],
    /// A typical `σ√h`. The means fall by half its square, so a shift makes up only for the rest of `σ²h/2`.
    pub deviations: &'a [f32],
}

/// One step of a block of paths. Each list has a column for each column of the state.
pub struct Transition {
    /// Of the noise, given the state.
    pub deviations: Vec<Column>,
    pub noise: Vec<Column>,
    /// Not kept up in a Gaussian step, which has none.
    pub shifts: Vec<Column>,
    /// The Gaussian step whose deviations these are.
    gaussian_step: Option<usize>,
}

/// `dS = (r − q) S dt + σ(t) S dW`, whose steps are exact.
struct Lognormal;

impl Model for Lognormal {
    fn prepare(&self, step: Step, _: &[Column], transition: &mut Transition) {
        transition
            .deviations
            .iter_mut()
            .zip(step.deviations)
            .for_each(|(all, &one)| *all = Column::splat(one));
    }
}
