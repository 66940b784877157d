//! Estimates from independent runs, with confidence intervals.

use std::collections::BTreeMap;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

/// The level of every interval and band.
pub const CONFIDENCE: f64 = 0.95;
/// The fewest runs for which a bootstrap interval can come near that level. It never reaches beyond the runs,
/// and all `n` of them fall on one side of their median with probability `2¹⁻ⁿ`.
pub const ENOUGH_RUNS: usize = 5;
const RESAMPLES: usize = 2000;
/// So many runs have 1,716 different resamples, and their tails are too thin to be found by sampling.
const MOST_RUNS_ENUMERATED: usize = 7;

/// What each run gave, by its number. Runs of one number share their random stream, and so form pairs.
pub type ByRun<T> = BTreeMap<usize, T>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub value: f64,
    /// `(low, high)`; a single run gives none.
    pub interval: Option<(f64, f64)>,
}

impl Estimate {
    pub fn exact(value: f64) -> Self {
        Self { value, interval: None }
    }

    /// `value ± t · √variance`, with Student's quantile for this many runs.
    fn new(value: f64, variance: f64, runs: usize) -> Self {
        let reach = student_quantile(runs).filter(|_| variance.is_finite()).map(|t| t * variance.sqrt());
        Self { value, interval: reach.map(|reach| (value - reach, value + reach)) }
    }

    /// The mean of at least one sample.
    pub fn mean(samples: &[f64]) -> Self {
        let count = samples.len() as f64;
        Self::new(mean(samples), scatter(samples) / (count * (count - 1.0)), samples.len())
    }

    /// A smooth `statistic` of the mean curve, with the variance from leaving out one run at a time.
    /// `None` where there is no run or the statistic is undefined.
    pub fn jackknife(curves: &[&[f64]], statistic: impl Fn(&[f64]) -> f64) -> Option<Self> {
        let runs = curves.len() as f64;
        let sums: Vec<f64> = (0..curves.first()?.len()).map(|i| curves.iter().map(|c| c[i]).sum()).collect();
        let value = statistic(&sums.iter().map(|sum| sum / runs).collect::<Vec<_>>());
        let without = |curve: &&[f64]| {
            statistic(&sums.iter().zip(*curve).map(|(sum, x)| (sum - x) / (runs - 1.0)).collect::<Vec<_>>())
        };
        let variance = scatter(&curves.iter().map(without).collect::<Vec<_>>()) * (runs - 1.0) / runs;
        value.is_finite().then(|| Self::new(value, variance, curves.len()))
    }

    /// A `statistic` that ignores the order of the runs, with a percentile interval from resampling them. `None`
    /// where it is undefined.
    ///
    /// The plain percentiles cover too little when runs are few. These leave out `Φ(−t √(n/(n − 1)))` on each side,
    /// which makes the interval of a normal mean as wide as Student's.
    pub fn bootstrap<T: Copy>(runs: &[T], statistic: impl Fn(&[T]) -> f64) -> Option<Self> {
        let value = (!runs.is_empty()).then(|| statistic(runs)).filter(|value| value.is_finite())?;
        let Some(t) = student_quantile(runs.len()) else { return Some(Self::exact(value)) };
        let (mut outcomes, mut resample) = (Vec::new(), runs.to_vec());
        for_each_resample(runs.len(), |picks, weight| {
            resample.iter_mut().zip(picks).for_each(|(slot, &pick)| *slot = runs[pick]);
            outcomes.extend(Some((statistic(&resample), weight)).filter(|(x, _)| !x.is_nan()));
        });
        outcomes.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let (count, total) = (runs.len() as f64, outcomes.iter().map(|(_, weight)| weight).sum::<f64>());
        let tail = total * Normal::standard().cdf(-t * (count / (count - 1.0)).sqrt());
        // Stops at the first outcome that what is left of the tail cannot hold.
        let pass =
            |left: f64, &(x, weight): &(f64, f64)| if weight > left { Err(x) } else { Ok(left - weight) };
        let ends = [outcomes.iter().try_fold(tail, pass), outcomes.iter().try_rfold(tail, pass)];
        let [low, high] = ends.map(|end| end.err().unwrap_or(value));
        Some(Self { value, interval: (high - low).is_finite().then_some((low, high)) })
    }

    /// `contrast(statistic(left), statistic(right))` over the runs that both have, which are resampled in pairs.
    pub fn paired<T: Copy>(
        [left, right]: [&ByRun<T>; 2],
        statistic: impl Fn(&[T]) -> f64,
        contrast: fn(f64, f64) -> f64,
    ) -> Option<Self> {
        Self::bootstrap(&pairs([left, right]), |pairs| {
            let (left, right): (Vec<T>, Vec<T>) = pairs.iter().copied().unzip();
            contrast(statistic(&left), statistic(&right))
        })
    }

    /// For a positive quantity: `m ± h` becomes `m · exp(±h/m)`, which suits its skew and stays positive.
    pub fn on_log_scale(self) -> Self {
        let Self { value, interval } = self;
        let bend = |end: f64| if value > 0.0 { value * (end / value - 1.0).exp() } else { end };
        Self { value, interval: interval.map(|(low, high)| (bend(low), bend(high))) }
    }

    /// For a positive `divisor`.
    pub fn over(self, divisor: f64) -> Self {
        let interval = self.interval.map(|(low, high)| (low / divisor, high / divisor));
        Self { value: self.value / divisor, interval }
    }
}

pub fn mean(samples: &[f64]) -> f64 {
    samples.iter().sum::<f64>() / samples.len() as f64
}

/// The mean of what is left without the lowest and highest `⌊n/4⌋` samples.
pub fn interquartile_mean(samples: &[f64]) -> f64 {
    let (mut sorted, cut) = (samples.to_vec(), samples.len() / 4);
    sorted.sort_unstable_by(f64::total_cmp);
    mean(&sorted[cut..samples.len() - cut])
}

/// Of the runs that both sides have.
pub fn pairs<T: Copy>([left, right]: [&ByRun<T>; 2]) -> Vec<(T, T)> {
    left.iter().filter_map(|(run, &own)| Some((own, *right.get(run)?))).collect()
}

/// Visits the indices of each resample of `runs` runs, with a weight in proportion to its probability.
fn for_each_resample(runs: usize, mut visit: impl FnMut(&[usize], f64)) {
    let mut picks = vec![0; runs];
    if runs > MOST_RUNS_ENUMERATED {
        // A fixed seed, so that the same runs always give the same report.
        let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
        for _ in 0..RESAMPLES {
            picks.fill_with(|| random.random_range(0..runs));
            visit(&picks, 1.0);
        }
        return;
    }
    // Every rising list of indices. One in which they come `c₁, c₂, …` times has `n!/Π cᵢ!` orders.
    loop {
        let repeats: usize = picks.chunk_by(|a, b| a == b).flat_map(|equal| 1..=equal.len()).product();
        visit(&picks, 1.0 / repeats as f64);
        let Some(place) = picks.iter().rposition(|&pick| pick + 1 < runs) else { return };
        let next = picks[place] + 1;
        picks[place..].fill(next);
    }
}

/// `None` for a single run.
fn student_quantile(runs: usize) -> Option<f64> {
    Some(StudentsT::new(0.0, 1.0, runs as f64 - 1.0).ok()?.inverse_cdf(0.5 + CONFIDENCE / 2.0))
}

/// `Σ (x − x̄)²`
fn scatter(samples: &[f64]) -> f64 {
    let centre = mean(samples);
    samples.iter().map(|x| (x - centre).powi(2)).sum()
}

/// The least-squares slope of `y` against `x`; NaN where `x` does not vary.
pub fn slope(x: &[f64], y: &[f64]) -> f64 {
    let centre = mean(x);
    x.iter().zip(y).map(|(x, y)| (x - centre) * y).sum::<f64>() / scatter(x)
}

/// The [`slope`] of `ln y` against `ln x`.
pub fn log_log_slope(x: &[f64], y: &[f64]) -> f64 {
    // Dividing by the first value makes a constant x exactly zero.
    let logs: Vec<f64> = x.iter().map(|value| (value / x[0]).ln()).collect();
    slope(&logs, &y.iter().map(|y| y.ln()).collect::<Vec<_>>())
}

#[cfg(test)]
mod tests {
    use rand_distr::StandardNormal;

    use super::*;

    fn stream() -> Xoshiro256PlusPlus {
        Xoshiro256PlusPlus::seed_from_u64(1)
    }

    #[test]
    fn the_interquartile_mean_drops_a_quarter_at_each_end() {
        assert_eq!(interquartile_mean(&[9.0, 500.0, 490.0, 496.0, 499.0]), 495.0);
        assert_eq!(interquartile_mean(&[8.0, 1.0, 3.0, -50.0, 2.0, 6.0, 70.0, 0.0]), 3.0);
        assert_eq!(interquartile_mean(&[1.0, 2.0, 6.0]), 3.0);
    }

    #[test]
    fn a_bootstrap_interval_of_few_runs_is_their_range() {
        let estimate = Estimate::bootstrap(&[-500.0, -170.0], mean).unwrap();
        assert_eq!(estimate, Estimate { value: -335.0, interval: Some((-500.0, -170.0)) });
        assert_eq!(Estimate::bootstrap(&[7.0], mean), Some(Estimate::exact(7.0)));
        assert_eq!(Estimate::bootstrap(&[], mean), None);
    }

    #[test]
    fn the_resamples_of_few_runs_have_their_exact_law() {
        // With tails of 0.00096, four ones (20/3125) lie within the interval, and five (1/3125) do not.
        let estimate = Estimate::bootstrap(&[0.0, 0.0, 1.0, 0.0, 0.0], mean).unwrap();
        assert_eq!(estimate.interval, Some((0.0, 0.8)));
        let mut total = 0.0;
        for_each_resample(5, |_, weight| total += 120.0 * weight);
        assert!((total - 3125.0).abs() < 1e-9);
    }

    #[test]
    fn bootstrap_intervals_cover_an_interquartile_mean_at_their_level() {
        let (trials, mut random) = (400, stream());
        for runs in [ENOUGH_RUNS, 20] {
            let covers = |_: &u32| {
                let samples: Vec<f64> = (&mut random).sample_iter(StandardNormal).take(runs).collect();
                let (low, high) =
                    Estimate::bootstrap(&samples, interquartile_mean).unwrap().interval.unwrap();
                (low..high).contains(&0.0)
            };
            let share = (0..trials).filter(covers).count() as f64 / f64::from(trials);
            assert!((share - 0.95).abs() < 4.0 * (0.95 * 0.05 / f64::from(trials)).sqrt(), "{runs}: {share}");
        }
    }

    #[test]
    fn pairing_cancels_what_runs_of_one_number_share() {
        let left: ByRun<f64> = (0..9).map(|run| (run, 100.0 * run as f64 + 2.0)).collect();
        let right: ByRun<f64> = (3..12).map(|run| (run, 100.0 * run as f64)).collect();
        let (low, high) = Estimate::paired([&left, &right], mean, |a, b| a - b).unwrap().interval.unwrap();
        assert!((low - 2.0).abs() < 1e-9 && (high - 2.0).abs() < 1e-9);
    }

    #[test]
    fn a_mean_has_students_interval() {
        // The standard error is √(2.5 / 5), and t(0.975; 4) = 2.776445.
        let (low, high) = Estimate::mean(&[1.0, 2.0, 3.0, 4.0, 5.0]).interval.unwrap();
        assert!((low - 1.036_757).abs() < 1e-5 && (high - 4.963_243).abs() < 1e-5);
        assert_eq!(Estimate::mean(&[7.0]), Estimate { value: 7.0, interval: None });
    }

    #[test]
    fn jackknife_intervals_cover_a_known_slope_at_their_level() {
        let (x, trials, mut random) = ([1.0, 2.0, 4.0, 8.0], 1000, stream());
        let covers = |_: &u32| {
            let runs: Vec<_> =
                (0..30).map(|_| x.map(|x: f64| x.powf(1.5) * random.random::<f64>())).collect();
            let curves: Vec<&[f64]> = runs.iter().map(|run| &run[..]).collect();
            let (low, high) =
                Estimate::jackknife(&curves, |y| log_log_slope(&x, y)).unwrap().interval.unwrap();
            (low..high).contains(&1.5)
        };
        let share = (0..trials).filter(covers).count() as f64 / f64::from(trials);
        assert!((share - 0.95).abs() < 4.0 * (0.95 * 0.05 / f64::from(trials)).sqrt(), "{share}");
    }

    #[test]
    fn a_constant_abscissa_gives_no_slope() {
        assert_eq!(Estimate::jackknife(&[&[1.0, 2.0, 4.0]], |y| log_log_slope(&[0.1; 3], y)), None);
    }
}
