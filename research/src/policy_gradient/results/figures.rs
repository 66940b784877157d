//! The figures of the methods at one K: against the epoch, relative to REINFORCE, and against the steps played.

use super::outcome::{Curve, Outcome, Sample, estimate};
use crate::policy_gradient::learning::Method;
use crate::report::{Figure, Scale, Series, Stroke};
use crate::statistics::{ByRun, Estimate};

/// Points of the reward against the steps played.
const GRID: usize = 100;
const STEPS_AXIS: &str = "environment steps";

struct Indicator {
    name: &'static str,
    title: &'static str,
    scale: Scale,
    curve: fn(&Outcome) -> &Curve,
    comparisons: &'static [Comparison],
}

struct Comparison {
    /// They follow the indicator's name and title.
    suffix: &'static str,
    words: &'static str,
    /// Of a method's statistic and REINFORCE's.
    contrast: fn(f64, f64) -> f64,
}

const DIFFERENCE: Comparison =
    Comparison { suffix: "-relative", words: " less REINFORCE's", contrast: |a, b| a - b };
/// A ratio of negative rewards would mislead, so it has no value there.
const RATIO: Comparison = Comparison {
    suffix: "-relative",
    words: " over REINFORCE's",
    contrast: |a, b| if a >= 0.0 && b >= 0.0 { a / b } else { f64::NAN },
};

const INDICATORS: [Indicator; 5] = [
    Indicator {
        name: "reward-iqm",
        title: "Interquartile mean reward",
        scale: Scale::Padded,
        curve: |o| &o.reward_iqm,
        comparisons: &[],
    },
    Indicator {
        name: "reward",
        title: "Mean reward",
        scale: Scale::Padded,
        curve: |o| &o.reward,
        comparisons: &[DIFFERENCE, Comparison { suffix: "-ratio", ..RATIO }],
    },
    Indicator {
        name: "reward-std",
        title: "Standard deviation of the reward",
        scale: Scale::Padded,
        curve: |o| &o.reward_std,
        comparisons: &[RATIO],
    },
    Indicator {
        name: "gradient-variance",
        title: "Gradient variance",
        scale: Scale::Log,
        curve: |o| &o.gradient_variance,
        comparisons: &[RATIO],
    },
    Indicator {
        name: "variance-ratio",
        title: "Variance ratio",
        scale: Scale::Log,
        curve: |o| &o.variance_ratio,
        comparisons: &[],
    },
];

pub fn all(group: &[Outcome]) -> Vec<Figure> {
    let reinforce = group.iter().find(|outcome| outcome.variant.method == Method::Reinforce);
    let mut figures = Vec::new();
    for &Indicator { name, title, scale, curve, comparisons } in &INDICATORS {
        let y = name.replace('-', " ");
        figures.push(figure(group, name, title, "epoch", (&y, scale), |outcome| {
            by_epoch(outcome, curve(outcome))
        }));
        for (comparison, reinforce) in comparisons.iter().filter_map(|each| Some((each, reinforce?))) {
            let (name, title) =
                (format!("{name}{}", comparison.suffix), format!("{title}{}", comparison.words));
            let series =
                |outcome: &Outcome| relative(outcome, [curve(outcome), curve(reinforce)], comparison);
            let is_whole = |figure: &Figure| {
                figure.series.iter().any(|series| 2 * series.points.len() > curve(reinforce).samples.len())
            };
            let y = format!("{y}{}", comparison.words);
            figures.extend(Some(figure(group, &name, &title, "epoch", (&y, scale), series)).filter(is_whole));
        }
    }
    let title = "Interquartile mean reward against steps played";
    figures.insert(
        1,
        figure(group, "reward-by-steps", title, STEPS_AXIS, ("reward iqm", Scale::Padded), by_steps),
    );
    figures.push(figure(
        group,
        "time",
        "Training time of each run",
        STEPS_AXIS,
        ("CPU seconds", Scale::Padded),
        time,
    ));
    figures.push(time_per_transition(group));
    figures.retain(|figure| figure.series.iter().any(|series| !series.points.is_empty()));
    figures
}

fn figure(
    group: &[Outcome],
    name: &str,
    title: &str,
    x: &str,
    (y, scale): (&str, Scale),
    series: impl FnMut(&Outcome) -> Series,
) -> Figure {
    Figure {
        name: format!("{name}-k{}", group[0].variant.trajectories),
        title: title.into(),
        x: (x.into(), Scale::Linear),
        categories: Vec::new(),
        y: (y.into(), scale),
        series: group.iter().map(series).collect(),
    }
}

fn series(outcome: &Outcome, stroke: Stroke, points: impl Iterator<Item = (f64, Estimate)>) -> Series {
    let method = outcome.variant.method;
    Series::new(method.to_string(), Some(method as usize), stroke, points.collect())
}

fn by_epoch(outcome: &Outcome, curve: &Curve) -> Series {
    let single = |run| {
        let point =
            |(&epoch, runs): (&usize, &ByRun<Sample>)| (epoch as f64, (curve.statistic)(&[runs[&run]]));
        curve.samples.iter().map(point).collect()
    };
    let points = curve.estimates.iter().map(|(&epoch, &y)| (epoch as f64, y));
    series(outcome, Stroke::Solid, points).with_runs(curve.runs().map(single))
}

/// The runs are paired, so a band allows for the noise of both curves.
fn relative(outcome: &Outcome, [own, reference]: [&Curve; 2], comparison: &Comparison) -> Series {
    let point = |(epoch, runs)| {
        let estimate =
            Estimate::paired([runs, reference.samples.get(epoch)?], own.statistic, comparison.contrast)?;
        Some((*epoch as f64, estimate))
    };
    series(outcome, Stroke::Solid, own.samples.iter().filter_map(point))
        .with_runs(own.runs().map(|_| Vec::new()))
}

/// Each run's `column` against the steps that it has played.
fn against_steps(outcome: &Outcome, column: &str) -> ByRun<Vec<(f64, f64)>> {
    let runs = outcome.rows.select(&["run", "transitions", column]).having("transitions").by("run");
    runs.iter()
        .map(|(run, rows)| (*run, rows.values("transitions").into_iter().zip(rows.values(column)).collect()))
        .collect()
}

/// Up to the median run's steps. A run that played fewer keeps its last reward, so that the failures stay in.
fn by_steps(outcome: &Outcome) -> Series {
    let mut runs = against_steps(outcome, "reward");
    runs.retain(|_, points| points.len() > 1);
    let mut totals: Vec<f64> = runs.values().map(|points| points[points.len() - 1].0).collect();
    totals.sort_by(f64::total_cmp);
    let point = |index| {
        let steps = totals.get(totals.len().checked_sub(1)? / 2)? * index as f64 / GRID as f64;
        let reward = |points: &[(f64, f64)]| {
            points[points.partition_point(|point| point.0 < steps).min(points.len() - 1)].1
        };
        let samples = runs.iter().map(|(&run, points)| (run, [reward(points); 2])).collect();
        Some((steps, estimate(&samples, outcome.reward_iqm.statistic)?))
    };
    series(outcome, Stroke::Solid, (0..=GRID).filter_map(point)).with_runs(runs.values().cloned())
}

/// A dot for the whole of each run, and smaller ones along the way.
fn time(outcome: &Outcome) -> Series {
    let runs = against_steps(outcome, "cpu_seconds");
    let ends =
        runs.values().filter_map(|points| points.last()).map(|&(steps, time)| (steps, Estimate::exact(time)));
    let mut series = series(outcome, Stroke::Dots, ends);
    series.runs = runs.values().map(|points| points.iter().copied().step_by(GRID / 5).collect()).collect();
    series
}

fn time_per_transition(group: &[Outcome]) -> Figure {
    let mut x = -1.0;
    let dots = |outcome: &Outcome| {
        x += 1.0;
        let mut series = series(outcome, Stroke::Dots, outcome.us_per_transition.map(|y| (x, y)).into_iter());
        let ends = against_steps(outcome, "cpu_seconds").into_values().filter_map(|mut points| points.pop());
        series.runs = vec![ends.map(|(steps, time)| (x, 1e6 * time / steps)).collect()];
        series
    };
    let y = ("µs of CPU: the mean, and each run", Scale::Padded);
    Figure {
        categories: group.iter().map(|outcome| outcome.variant.method.to_string()).collect(),
        ..figure(group, "time-per-transition", "Time a transition", "method", y, dots)
    }
}
