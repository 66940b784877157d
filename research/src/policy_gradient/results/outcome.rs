//! One variant's rows of `runs.parquet`, reduced to estimates.

use std::collections::BTreeMap;

use crate::policy_gradient::stored::{Plan, Variant};
use crate::report::frame::Rows;
use crate::statistics::{ByRun, Estimate, interquartile_mean, mean};

/// Two columns of one run, at one epoch or averaged over several.
pub type Sample = [f64; 2];
pub type Statistic = fn(&[Sample]) -> f64;

pub struct Outcome {
    pub variant: Variant,
    pub rows: Rows,
    pub collapsed_runs: usize,
    pub reward: Curve,
    pub reward_iqm: Curve,
    /// Of an episode's reward, over all runs and the window's episodes.
    pub reward_std: Curve,
    /// Of an epoch's mean reward, over all runs and the window's epochs.
    pub epoch_reward_std: Curve,
    pub gradient_variance: Curve,
    pub variance_ratio: Curve,
    pub policy_value: Option<Estimate>,
    pub us_per_transition: Option<Estimate>,
}

/// A statistic of the runs, along training and at its end.
pub struct Curve {
    pub statistic: Statistic,
    /// By epoch, like `estimates`.
    pub samples: BTreeMap<usize, ByRun<Sample>>,
    pub estimates: BTreeMap<usize, Estimate>,
    /// Each run's means over the last tenth of training.
    final_samples: ByRun<Sample>,
    pub end: Option<Estimate>,
}

fn mean_of(samples: &[Sample], column: usize) -> f64 {
    samples.iter().map(|sample| sample[column]).sum::<f64>() / samples.len() as f64
}

fn first_mean(samples: &[Sample]) -> f64 {
    mean_of(samples, 0)
}

fn first_iqm(samples: &[Sample]) -> f64 {
    interquartile_mean(&samples.iter().map(|sample| sample[0]).collect::<Vec<_>>())
}

/// From means and mean squares.
fn deviation(samples: &[Sample]) -> f64 {
    (mean_of(samples, 1) - mean_of(samples, 0).powi(2)).max(0.0).sqrt()
}

/// A mean of ratios would be ruled by a collapsed run, whose variance without a baseline is near zero.
fn ratio_of_means(samples: &[Sample]) -> f64 {
    mean_of(samples, 0) / mean_of(samples, 1)
}

pub fn estimate(samples: &ByRun<Sample>, statistic: Statistic) -> Option<Estimate> {
    Estimate::bootstrap(&samples.values().copied().collect::<Vec<_>>(), statistic)
}

impl Curve {
    /// The second of `columns` has a value only where the first has.
    fn new(rows: &Rows, columns: [&str; 2], statistic: Statistic, last_tenth: u64) -> Self {
        let rows = rows.select(&["run", "epoch", columns[0], columns[1]]).having(columns[1]);
        let by_run = |rows: &Rows| -> ByRun<Sample> {
            let [first, second] = columns.map(|column| rows.values(column));
            rows.keys("run").into_iter().zip(first.into_iter().zip(second).map(Sample::from)).collect()
        };
        let samples: BTreeMap<_, _> =
            rows.by("epoch").iter().map(|(epoch, rows)| (*epoch, by_run(rows))).collect();
        let average = |(run, rows): (usize, Rows)| (run, columns.map(|column| mean(&rows.values(column))));
        let final_samples = rows.since("epoch", last_tenth).by("run").into_iter().map(average).collect();
        Self {
            statistic,
            estimates: samples
                .iter()
                .filter_map(|(&epoch, runs)| Some((epoch, estimate(runs, statistic)?)))
                .collect(),
            samples,
            end: estimate(&final_samples, statistic),
            final_samples,
        }
    }

    pub fn runs(&self) -> impl ExactSizeIterator<Item = usize> {
        self.final_samples.keys().copied()
    }
}

impl Outcome {
    pub fn new(plan: &Plan, variant: Variant, rows: Rows) -> Self {
        let last_tenth = plan.window_ends.last().map_or(0, |&epochs| 9 * epochs / 10 + 1);
        let curve = |columns, statistic| Curve::new(&rows, columns, statistic, last_tenth as u64);
        let (rewards, variances) =
            (["reward", "reward_square"], ["gradient_variance", "variance_without_baseline"]);
        let tenth = plan.window_ends.iter().filter(|&&end| end >= last_tenth).count();
        let last = rows.having("policy_value");
        let costs = last.values("cpu_seconds").into_iter().zip(last.values("transitions"));
        let reward = curve(rewards, first_mean);
        let first = reward.estimates.values().next().map_or(0.0, |first| first.value);
        let runs = rows.values_by("run", "reward");
        Self {
            variant,
            collapsed_runs: runs.iter().filter(|(_, own)| has_collapsed(own, first, tenth)).count(),
            reward,
            reward_iqm: curve(rewards, first_iqm),
            reward_std: curve(rewards, deviation),
            epoch_reward_std: curve(["reward", "epoch_reward_square"], deviation),
            gradient_variance: curve(variances, first_mean),
            variance_ratio: curve(variances, ratio_of_means),
            policy_value: Estimate::bootstrap(&last.values("policy_value"), mean),
            us_per_transition: Estimate::bootstrap(
                &costs.map(|(time, steps)| 1e6 * time / steps).collect::<Vec<_>>(),
                mean,
            ),
            rows,
        }
    }

    /// In the first window.
    pub fn first_reward(&self) -> Option<Estimate> {
        self.reward.estimates.values().next().copied()
    }

    pub fn final_rewards(&self) -> ByRun<f64> {
        self.reward.final_samples.iter().map(|(&run, sample)| (run, sample[0])).collect()
    }
}

/// Whether a run ends no more than halfway from `first`, the reward before training, to its own best `tenth` of
/// consecutive windows. That holds if it lost half of what it had gained, or gained nothing, on any scale of rewards.
fn has_collapsed(rewards: &[f64], first: f64, tenth: usize) -> bool {
    let best = rewards.windows(tenth).map(mean).fold(first, f64::max);
    mean(&rewards[rewards.len() - tenth..]) <= first.midpoint(best)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy_gradient::results::runs;
    use crate::policy_gradient::stored::{GradientVariance, Record};
    use crate::runner::{Run, RunId};

    /// Each run is its rewards at epochs 10, 90, 95 and 100, and its last variances with and without the baseline.
    fn outcome(runs: &[([f64; 4], [f64; 2])]) -> Outcome {
        let plan = "environment = 'cartpole'\nstep_limit = 9\nvariants = [{method = 'evm', trajectories = 2}]\n\
                    policy = {widths = [4, 2], silent_inputs = 0, activation = 'relu', dropout = []}\n\
                    window_ends = [10, 90, 95, 100]\nmeasured_at = [90, 100]";
        let plan: Plan = toml::from_str(plan).unwrap();
        let run = |(run, &(rewards, last)): (usize, &([f64; 4], [f64; 2]))| {
            let record = Record {
                reward_moments: rewards.map(|reward| [reward, reward * reward]).into(),
                variances: [[9.0, 9.0], last]
                    .map(|[with_baseline, without_baseline]| GradientVariance {
                        with_baseline,
                        without_baseline,
                    })
                    .into(),
                transitions: 1,
                ..Record::default()
            };
            Run { id: RunId { point: 0, variant: 0, run }, record }
        };
        let runs: Vec<_> = runs.iter().enumerate().map(run).collect();
        Outcome::new(&plan, plan.variants[0], runs::rows(&plan, plan.variants[0], &runs).unwrap())
    }

    #[test]
    fn the_end_pools_the_last_tenth() {
        let both = outcome(&[([0.0, 0.0, 1.0, 1.0], [1.0, 4.0]), ([0.0, 0.0, 6.0, 8.0], [3.0, 0.0])]);
        let ends = [both.reward, both.reward_std, both.gradient_variance, both.variance_ratio];
        assert_eq!(ends.map(|curve| curve.end.unwrap().value), [4.0, 9.5f64.sqrt(), 2.0, 1.0]);
    }

    #[test]
    fn one_collapsed_run_is_counted_and_moves_neither_the_ratio_nor_the_iqm() {
        let mut runs = vec![([20.0, 480.0, 500.0, 500.0], [20.0, 1000.0]); 4];
        runs.push(([20.0, 400.0, 9.0, 9.0], [0.024, 0.001]));
        let five = outcome(&runs);
        assert_eq!((five.collapsed_runs, five.reward_iqm.end.unwrap().value), (1, 500.0));
        let (low, high) = five.variance_ratio.end.unwrap().interval.unwrap();
        assert!(0.0199 < low && high < 0.0201, "[{low}, {high}]");
    }

    #[test]
    fn a_run_has_collapsed_if_it_never_rose_or_lost_half_its_gain() {
        assert!(
            has_collapsed(&[-500.0, -500.0, -500.0], -500.0, 1)
                && has_collapsed(&[20.0, 500.0, 250.0], 20.0, 1)
        );
        assert!(
            !has_collapsed(&[-500.0, -90.0, -100.0], -500.0, 1)
                && !has_collapsed(&[20.0, 500.0, 270.0], 20.0, 1)
        );
    }
}
