//! Turns what a search found into a [`Valuation`], in the currency of the spots.

use super::Job;
use crate::bounds::{BoundedPolicy, Samples};
use crate::methods::SampledMethod;
use crate::planner::{Findings, Planner};
use crate::{Estimate, Interval, IntervalKind, Request, Valuation};

pub fn valuation(job: &Job, planner: &Planner, findings: &Findings) -> Valuation {
    let (limits, z, unit) = (&planner.limits, planner.goal.z, job.trade.money());
    let bounded = findings.best.as_ref().map(|(bounded, _)| bounded);
    let samples = bounded.map_or(Samples::default(), |bounded| bounded.samples);
    let ((low, high), (lower_bound, upper_bound)) = (samples.interval(limits, z), samples.bounds(limits));
    let price =
        bounded.map_or_else(|| job.pilot().value().clamp(low, high), |bounded| bounded.price(limits, z));
    // The issuer's lower bound is the holder's upper one.
    let (low, high, lower_bound, upper_bound) = if unit > 0.0 {
        (low, high, lower_bound, upper_bound)
    } else {
        (high, low, upper_bound, lower_bound)
    };
    let money = |estimate: Estimate| estimate.times(unit);
    let in_sample =
        bounded.map(|bounded| bounded.policy.fit.in_sample.max(limits.intrinsic.unwrap_or(f64::MIN)) * unit);
    let (width, confidence) = (planner.goal.width(price), job.request.accuracy.confidence);
    Valuation {
        price: price * unit,
        interval: Interval { low: low * unit, high: high * unit, confidence, kind: IntervalKind::Statistical },
        lower_bound: lower_bound.map(money),
        upper_bound: upper_bound.map(money),
        in_sample_estimate: in_sample.filter(|estimate| estimate.is_finite()),
        greeks: None,
        scenarios: vec![],
        converged: (high - low).abs() <= width && !bounded.is_some_and(|bounded| planner.has_too_few_steps(bounded)),
        warnings: match bounded {
            Some(bounded) => warnings(planner, bounded, findings.out_of_time, width),
            None => vec![
                "the time limit passed before any path was tested, so the interval holds no-arbitrage limits only, and the price is a rough pilot's".into(),
            ],
        },
        method: planner.method.into(),
        settings: findings.best.as_ref().map_or(job.request.settings, |(_, settings)| *settings),
        timings: findings.timings,
    }
}

pub fn note_fewer_paths(of: &str, valuation: &mut Valuation) {
    valuation.warnings.push(format!(
        "the time limit passed during {of}: the standard errors may be wider, and the settings may not repeat the values"
    ));
}

pub fn note_what_is_missing(request: &Request, valuation: &mut Valuation) {
    if request.greeks && valuation.greeks.is_none() {
        valuation.converged = false;
        valuation.warnings.push("the time limit passed before the Greeks, so there are none".into());
    }
}

/// What of the request was not done, and why the width was missed.
fn warnings(planner: &Planner, bounded: &BoundedPolicy, out_of_time: bool, width: f64) -> Vec<String> {
    let (settings, limits, samples, mut warnings) =
        (planner.settings, &planner.limits, &bounded.samples, vec![]);
    if settings.test_paths > Some(samples.payoffs.count())
        || settings.outer_paths > Some(samples.gaps.count())
    {
        warnings.push(
            "the time limit passed before all the paths asked for had run; `settings` gives those that did"
                .into(),
        );
    }
    let (shown, steps) =
        (|amount: f64| format!("{:.3e}", amount * planner.trade.unit), bounded.sampler.base().steps());
    if !planner.trade.market.has_exact_steps() {
        let bias = samples.payoffs.stepping_bias();
        warnings.push(format!("the model is simulated in {steps} approximate steps; the price and its interval allow for their estimated bias, by adding {} with a standard error of {}", shown(bias.value * planner.trade.contract.holder_sign()), shown(bias.std_error)));
    }
    if planner.has_too_few_steps(bounded) {
        let least = planner.least_time_steps;
        warnings.push(format!(
            "the interval may not hold: at this skew, estimating the bias takes {least} `time_steps`"
        ));
    }
    if planner.reaches_width(bounded) {
        return warnings;
    }
    let cause = match samples.gap(limits).map(|gap| gap.value) {
        None if settings.upper_bound == Some(false) => {
            "the upper bound was skipped, so that end is a no-arbitrage limit".into()
        }
        None => "the time limit passed before the upper bound, so that end is a no-arbitrage limit".into(),
        _ if 2.0 * limits.unseen_tail(samples.payoffs.count()) > 0.5 * width => {
            "at this volatility and maturity, much of the assets' value lies in paths too rare to sample"
                .into()
        }
        _ if 2.0 * limits.rounding(samples.payoffs.mean()) > 0.5 * width => {
            "it is finer than single precision can certify".into()
        }
        _ if 2.0 * samples.stepping_slack(1.0) > 0.5 * width => {
            "the bias of stepping leaves no room; more `time_steps` or a longer time limit shrink it".into()
        }
        _ if bounded.allowance() > 0.7 * width => format!(
            "the allowance for exercise between dates is {}; more `exercise_steps` or a longer time limit shrink it",
            shown(bounded.allowance())
        ),
        Some(gap) if gap > 0.7 * width => {
            let advice = match (out_of_time, planner.method) {
                (true, _) => "the time limit left no room to fit a better rule",
                (false, SampledMethod::Ls) => "more paths would not shrink it",
                (false, _) => "more paths would not shrink it, and method ls usually leaves less",
            };
            format!("the rule leaves a duality gap of {}; {advice}", shown(gap))
        }
        _ if settings.test_paths.or(settings.outer_paths).is_some() && !out_of_time => {
            "the settings fix too few paths".into()
        }
        _ => "the time limit leaves too few paths".into(),
    };
    warnings.push(format!("the width {} was not reached: {cause}", shown(width)));
    warnings
}
