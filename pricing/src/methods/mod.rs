//! The methods. Each only fits an exercise [`Rule`]; one engine bounds them all.

mod mesh;
mod neighbours;
mod quantization;
mod reduced_state;
mod regression;

use std::sync::Arc;

pub use mesh::{SERIES_BYTES, mesh_size};
pub use regression::{MOST_POLYNOMIALS, polynomial_count};

use crate::basis::Design;
use crate::math::{Purpose, Streams};
use crate::paths::Problem;
use crate::regression::{Control, Sweep, Target};
use crate::simd::Column;
use crate::watch::Clock;
use crate::{Basis, Mesh, Method, Stopped};

/// A method that samples paths.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SampledMethod {
    Ls,
    Vf,
    Wsm,
    Qtm,
}

impl From<SampledMethod> for Method {
    fn from(method: SampledMethod) -> Self {
        match method {
            SampledMethod::Ls => Self::Ls,
            SampledMethod::Vf => Self::Vf,
            SampledMethod::Wsm => Self::Wsm,
            SampledMethod::Qtm => Self::Qtm,
        }
    }
}

/// A method with all its settings.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Estimator {
    Regression { target: Target, basis: Basis, degree: usize },
    Mesh(MeshSettings),
    Quantization { grid_size: usize },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MeshSettings {
    pub mesh: Mesh,
    pub rule: crate::Rule,
    /// `None` is chosen from the data.
    pub neighbours: Option<usize>,
    /// In price units.
    pub truncation_radius: Option<f64>,
    /// Of the series for the transition density. `None` takes the model's own steps.
    pub density_order: Option<usize>,
}

/// A block of states at an exercise date before the maturity, on which a rule is asked.
#[derive(Clone, Copy)]
pub struct Query<'a> {
    pub problem: &'a Problem,
    pub date: usize,
    pub states: &'a [Column],
    pub design: &'a Design,
    /// The paths whose answer is needed.
    pub asked: u64,
    /// Where the next chance to stop comes sooner than on the rule's own dates: what that adds to its value of holding, in
    /// carries of a step. The tailored boundary was fitted with it.
    pub carries: f32,
}

/// An estimate of the value of holding. `scratch` is working space that the caller keeps between queries.
pub trait Rule: Send + Sync {
    /// Discounted.
    fn continuation(&self, query: Query, scratch: &mut Vec<Column>) -> Column;

    /// The paths asked on which the payoff is above the continuation.
    fn stops(&self, query: Query, scratch: &mut Vec<Column>) -> u64 {
        let Design { payoff, forward, .. } = query.design;
        let less_carry =
            Column::from_fn(|path| payoff[path] - query.carries * (payoff[path] - forward[path]).max(0.0));
        query.asked & less_carry.above(&self.continuation(query, scratch))
    }

    /// Memory held, apart from the control.
    fn bytes(&self) -> usize;
}

/// What fitting yields.
pub struct Fit {
    pub rule: Arc<dyn Rule>,
    pub control: Arc<Control>,
    /// The method's own, biased value of holding now.
    pub in_sample: f64,
    /// With what was left to the data filled in.
    pub estimator: Estimator,
    pub training_paths: usize,
}

impl Fit {
    /// The paths asked that stop: never between exercise dates, and never for nothing.
    pub fn stops(&self, query: Query, scratch: &mut Vec<Column>) -> u64 {
        let asked = query.asked & query.problem.may_pay(&query.design.payoff);
        if asked == 0 || !query.problem.timeline.exercisable[query.date] {
            return 0;
        }
        self.rule.stops(Query { asked, ..query }, scratch)
    }
}

/// What every method fits from.
#[derive(Clone, Copy)]
pub struct Training<'a> {
    pub problem: &'a Problem,
    pub paths: usize,
    pub seed: u64,
    /// See [`Sweep::sharp_values`].
    pub sharp_values: bool,
    pub clock: Clock<'a>,
}

impl Training<'_> {
    fn streams(&self, purpose: Purpose) -> Streams {
        Streams::new(self.seed, purpose)
    }
}

impl Estimator {
    /// The sweep behind the control. It is the method itself for regression on the tailored basis.
    pub fn sweep(self, paths: usize, sharp_values: bool) -> Sweep {
        let plain = Sweep { target: Target::Cash, paths, degree: 3, sharp_values, sharp_boundary: false };
        match self {
            Self::Regression { target, basis: Basis::Tailored, degree } => Sweep { target, degree, ..plain },
            Self::Quantization { .. } => plain,
            _ if paths >= 65_536 => Sweep { paths: 32_768, degree: 5, ..plain },
            _ => Sweep { paths: paths.clamp(2048, 8192), ..plain },
        }
    }

    pub fn fit(mut self, training: Training) -> Result<Fit, Stopped> {
        let sweep = self.sweep(training.paths, training.sharp_values);
        let control =
            Arc::new(sweep.run(training.problem, training.streams(Purpose::Control), training.clock)?);
        let (rule, in_sample): (Arc<dyn Rule>, f64) = match &mut self {
            Self::Regression { basis: Basis::Tailored, .. } => (control.clone(), control.summary.value),
            Self::Regression { target, degree, .. } => {
                regression::fit_polynomials(training, *target, *degree)?
            }
            Self::Mesh(estimator) => mesh::fit(training, estimator, &control)?,
            Self::Quantization { grid_size } => quantization::fit(training, *grid_size, &control)?,
        };
        Ok(Fit { rule, control, in_sample, estimator: self, training_paths: training.paths })
    }
}

/// A rule, and the in-sample value of holding now.
type Fitted = Result<(Arc<dyn Rule>, f64), Stopped>;

/// `payoff + margin`, but no less than holding is proven to be worth.
fn above_floor(query: Query, margin: &Column) -> Column {
    let floor = query.problem.floor(query.design);
    Column::from_fn(|path| (query.design.payoff[path] + margin[path]).max(floor[path]))
}
