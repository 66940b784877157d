//! One variant's rows of `runs.parquet`, reduced to estimates.

use std::collections::BTreeMap;

use super::runs::ERRORS;
use crate::approximation::stored::{Plan, Theory, Variant};
use crate::report::frame::Rows;
use crate::statistics::{ByRun, Estimate, log_log_slope, mean};

/// A stable scheme may end this many times above its starting error, plus this many times `Iₖ`, without being
/// called diverging. In one dimension and one run, noise passes `10 Iₖ` once in 600 times.
const ALLOWED_GROWTH: [f64; 2] = [2.0, 10.0];

pub struct Outcome<'a> {
    pub label: String,
    pub variant: &'a Variant,
    pub theory: &'a Theory,
    pub rows: Rows,
    pub runs: usize,
    pub diverged_runs: usize,
    pub first_divergence: Option<u64>,
    /// Each of [`ERRORS`]: means over all runs. They end at the first divergence, since a mean over the survivors
    /// would mislead.
    curves: BTreeMap<&'static str, Vec<Estimate>>,
    /// Empty unless every run reached the end.
    pub end: End,
}

#[derive(Default)]
pub struct End {
    pub theta_errors: ByRun<f64>,
    pub theta_slope: Option<Estimate>,
    pub tracking_slope: Option<Estimate>,
    /// The slope that `Iₖ` plus the transient has over the same steps.
    pub predicted_theta_slope: Option<f64>,
    /// Averaged over the recorded steps in the second half of the run.
    pub error_over_leading_term: Option<Estimate>,
    /// At the last step alone, which is noisier.
    pub final_error_over_leading_term: Option<Estimate>,
}

impl<'a> Outcome<'a> {
    pub fn new(plan: &'a Plan, variant: &'a Variant, rows: Rows) -> Self {
        let curve = |column| {
            let steps = rows.values_by("step", column);
            let whole = steps.iter().take_while(|(_, errors)| errors.len() == steps[0].1.len());
            whole.map(|(_, errors)| Estimate::mean(errors).on_log_scale()).collect::<Vec<_>>()
        };
        let divergences: Vec<u64> =
            rows.values_by("run", "diverged_at").iter().map(|(_, at)| at[0] as u64).collect();
        let runs = rows.values_by("run", "step").len();
        Self {
            label: super::label(plan, variant),
            variant,
            theory: &plan.problems[variant.problem],
            runs,
            diverged_runs: divergences.len(),
            first_divergence: divergences.iter().copied().min(),
            curves: ERRORS.iter().map(|&(column, _)| (column, curve(column))).collect(),
            end: if runs > 0 && divergences.is_empty() {
                End::new(plan, variant, &rows)
            } else {
                End::default()
            },
            rows,
        }
    }

    pub fn curve(&self, error: &str) -> &[Estimate] {
        &self.curves[error]
    }

    /// If every run reached the end.
    pub fn last(&self, error: &str) -> Option<Estimate> {
        self.curve(error).last().copied().filter(|_| self.diverged_runs == 0)
    }

    /// `None` where the variant has no such check.
    pub fn holds(&self, assumption: &str) -> Option<bool> {
        let checks = self.variant.checks.iter().filter(|check| check.assumption == assumption);
        checks.map(|check| check.holds).reduce(|a, b| a && b)
    }

    pub fn verdict(&self) -> &'static str {
        match (self.runs, self.last("theta_error")) {
            (0, _) => "pending",
            (_, None) => "diverged",
            (_, Some(error)) if error.value > self.explained_error() => "diverging",
            _ => "completed",
        }
    }

    /// The largest final error of θ that the start and the noise explain. In an unstable scheme any growth is divergence.
    fn explained_error(&self) -> f64 {
        let start = |error| self.curve(error).first().map_or(0.0, |first| first.value);
        let noise = self.theory.leading_term.get(self.curve("theta_error").len() - 1);
        match noise.filter(|_| ["A9", "mean"].iter().all(|check| self.holds(check) != Some(false))) {
            Some(noise) => {
                ALLOWED_GROWTH[0] * (start("theta_error") + start("w_error")) + ALLOWED_GROWTH[1] * noise
            }
            None => start("theta_error"),
        }
    }
}

impl End {
    fn new(plan: &Plan, variant: &Variant, rows: &Rows) -> Self {
        let Theory { leading_term, transient, .. } = &plan.problems[variant.problem];
        let (count, theta_errors) = (plan.steps.len(), rows.values_by("run", "theta_error"));
        let fit = plan.steps.partition_point(|&k| k < plan.fit_from);
        let slope = |sizes: &[f64], runs: &[(usize, Vec<f64>)]| {
            let curves: Vec<&[f64]> = runs.iter().map(|(_, errors)| &errors[fit..]).collect();
            Estimate::jackknife(&curves, |errors| log_log_slope(&sizes[fit..], errors))
        };
        let has_theory = leading_term.len() == count;
        let ratio_from = |first: usize| {
            let of_run = |(_, errors): &(usize, Vec<f64>)| {
                mean(&(first..count).map(|i| errors[i] / leading_term[i]).collect::<Vec<_>>())
            };
            let ratio =
                has_theory.then(|| Estimate::mean(&theta_errors.iter().map(of_run).collect::<Vec<_>>()));
            ratio.filter(|ratio| ratio.value.is_finite()).map(Estimate::on_log_scale)
        };
        let predicted: Vec<f64> =
            leading_term.iter().zip(transient).map(|(noise, start)| noise + start).collect();
        Self {
            theta_errors: theta_errors.iter().map(|(run, errors)| (*run, errors[count - 1])).collect(),
            theta_slope: slope(&variant.beta, &theta_errors),
            tracking_slope: variant
                .gamma
                .as_ref()
                .and_then(|gamma| slope(gamma, &rows.values_by("run", "tracking_error"))),
            predicted_theta_slope: has_theory
                .then(|| log_log_slope(&variant.beta[fit..], &predicted[fit..]))
                .filter(|slope| slope.is_finite()),
            error_over_leading_term: ratio_from(
                plan.steps.partition_point(|&k| 2 * k < plan.steps[count - 1]),
            ),
            final_error_over_leading_term: ratio_from(count - 1),
        }
    }
}
