//! A rough rule on a few dates and a few paths: enough to size the work, in about a millisecond.

use std::sync::Arc;
use std::time::Duration;

use super::outlook::GAP_BY_PATHS;
use super::{Costs, Effort, Outlook, Planner, Sizes};
use crate::bounds::{Policy, Sample, Sampler, Size};
use crate::contract::Trade;
use crate::math::{Purpose, Streams};
use crate::methods::{Estimator, SampledMethod, Training};
use crate::model::Start;
use crate::paths::Problem;
use crate::regression::Target;
use crate::watch::Clock;
use crate::{Basis, Mesh, Phase, Watch};

const STEPS: usize = 6;
const PATHS: usize = 512;
/// A path of more factors than this is dear, and half as many paths are taken.
const MANY_FACTORS: usize = 64;

/// What the rough rule has shown.
pub struct Pilot {
    pub(super) sampler: Sampler,
    pub(super) effort: Effort,
    pub(super) payoffs: Sample,
}

impl Pilot {
    /// Its work is bounded whatever the trade's dates, and nothing stops it.
    pub fn run(trade: &Trade) -> Self {
        let paths = if trade.market.factors() > MANY_FACTORS { PATHS / 2 } else { PATHS };
        let estimator = Estimator::Regression { target: Target::Cash, basis: Basis::Tailored, degree: 1 };
        let (problem, watch) =
            (Problem::new(trade, trade.calendar().rough(STEPS), &Start::TODAY), Watch::default());
        let clock = Clock::new(&watch, Duration::from_secs(86_400));
        let fit = estimator.fit(Training { problem: &problem, paths, seed: 0, sharp_values: false, clock });
        let (tiers, mut payoffs) = (vec![problem.timeline.clone()], Sample::default());
        let policy = Arc::new(Policy { fit: fit.expect("nothing stops it"), problem });
        let sampler = Sampler::new(policy, tiers, clock).expect("nothing stops it");
        let size = Size { paths, planned: paths, phase: Phase::Pilot };
        sampler
            .sample_payoffs(&mut payoffs, size, Streams::new(0, Purpose::Pilot), clock)
            .expect("nothing stops it");
        Self {
            sampler,
            effort: Effort { estimator, training_paths: paths, exercise_steps: None, time_steps: None },
            payoffs,
        }
    }

    pub(super) fn costs(&self) -> Costs {
        let Problem { trade, layout, timeline, .. } = self.sampler.base();
        Costs::of(trade, layout, &self.effort, timeline, std::slice::from_ref(timeline))
    }

    /// Its estimate of the value of holding now.
    pub fn value(&self) -> f64 {
        self.payoffs.mean() + self.sampler.policy.extrapolation()
    }
}

impl Planner<'_> {
    /// The pilot samples no gap, and too few paths to show the bias of stepping, so those two are typical values.
    pub(super) fn first_outlook(&self, pilot: &Pilot) -> Outlook {
        let Pilot { sampler: Sampler { policy, .. }, effort, payoffs } = pilot;
        let costs = pilot.costs();
        let noise = payoffs.variance().sqrt();
        let rule_gap = if self.has_dual() {
            self.typical_gap(noise, pilot.value()) * (effort.size() / 4096.0).powf(GAP_BY_PATHS)
        } else {
            0.0
        };
        Outlook {
            level: 0,
            effort: *effort,
            costs,
            inner_paths: 32,
            sampled: Sizes::default(),
            least_outer_paths: Sizes::LEAST.outer_paths,
            value: pilot.value(),
            rule_gap,
            inner_gap: 0.0,
            allowance: policy.fit.control.summary.allowance,
            stepping_slack: 0.0,
            gap_by_paths: GAP_BY_PATHS,
            noise,
            overfitted: Outlook::overfitted(policy, noise),
            gap_noise: (0.3 * noise * rule_gap).sqrt(),
            test_steps: payoffs.work as f64 / payoffs.count() as f64,
            outer_steps: costs.outer_steps(32),
        }
    }

    /// The duality gap that a method's rule leaves with 4,096 training paths.
    fn typical_gap(&self, noise: f64, value: f64) -> f64 {
        let (market, settings) = (&self.trade.market, self.settings);
        let by_regression =
            noise * if self.trade.contract.payoff().is_convex(market) { 0.002 } else { 0.006 };
        // Rules on a reduced state see three coordinates, and the published ones are coarse at any size.
        let dimensions = market.factors().min(3) as f64;
        let share_of_value = match self.method {
            _ if settings.mesh == Some(Mesh::Plain) || settings.resolved_basis() == Basis::Polynomial => {
                0.01 * dimensions
            }
            SampledMethod::Ls => 0.0,
            SampledMethod::Vf => 1e-4,
            SampledMethod::Wsm => 4e-4 * dimensions,
            SampledMethod::Qtm => 2e-3 * (dimensions - 1.0),
        };
        by_regression + share_of_value * value.abs().min(self.limits.rare_payoff / 2.0)
    }
}
