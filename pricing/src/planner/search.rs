//! Reaches the width. Each turn makes a plan from all that has been measured, and takes one step of it: it fits a better
//! rule, or grows both samples. Every rule has a complete interval from its first paths on, and the narrowest is kept.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::outlook::GAP_BY_PATHS;
use super::{Outlook, Pilot, Plan, Planner, Sizes, seconds_here};
use crate::bounds::{BoundedPolicy, OUTER_BLOCK, Policy, Sample, Sampler, Samples, Size, TEST_BLOCK};
use crate::math::{Purpose, Streams};
use crate::methods::Training;
use crate::model::Start;
use crate::paths::Problem;
use crate::watch::Clock;
use crate::{Phase, Settings, Stopped, Timings};

/// A sample grows by at most this factor before the plan is made again, and by at least the second.
const MOST_GROWTH: usize = 8;
const LEAST_GROWTH: f64 = 1.03;

/// All that a search has to report.
pub struct Findings {
    /// With the settings that repeat it. `None` if time ran out before the first rule was tested.
    pub best: Option<(BoundedPolicy, Settings)>,
    /// Whether the time limit stopped some work, or kept it from being planned.
    pub out_of_time: bool,
    pub timings: Timings,
}

/// A fitted rule, with what was expected of it.
#[derive(Clone)]
struct Stage {
    bounded: BoundedPolicy,
    expected: Outlook,
    /// The size and the own gap of the rule that was fitted before it.
    before: Option<(f64, f64)>,
}

struct Search<'a> {
    planner: &'a Planner<'a>,
    clock: Clock<'a>,
    started: Instant,
    /// Nominal seconds so far, and a limit on them that stands in for the clock.
    spent: f64,
    counted_limit: Option<f64>,
    out_of_time: bool,
    timings: Timings,
}

impl Planner<'_> {
    /// `most_bytes` is what the forecast has promised. Plans go by the clock, or else by a limit of nominal seconds.
    pub fn search(
        &self,
        pilot: &Pilot,
        most_bytes: usize,
        clock: Clock,
        counted_limit: Option<f64>,
    ) -> Result<Findings, Stopped> {
        let (started, timings) = (clock.now(), Timings::default());
        let mut search =
            Search { planner: self, clock, started, spent: 0.0, counted_limit, out_of_time: false, timings };
        let best =
            search.run(self.first_outlook(pilot), most_bytes)?.map(|Stage { bounded, expected, .. }| {
                let (Samples { payoffs, gaps }, estimator) = (bounded.samples, bounded.policy.fit.estimator);
                let outer_paths = (gaps.count() > 0).then_some(gaps.count());
                let settings = Settings {
                    test_paths: Some(payoffs.count()),
                    outer_paths,
                    inner_paths: outer_paths.and(Some(expected.inner_paths)),
                    upper_bound: Some(
                        bounded.samples.gap(&self.limits).is_some()
                            && self.settings.upper_bound != Some(false),
                    ),
                    smoothness: self.settings.smoothness,
                    ..super::Effort { estimator, ..expected.effort }.settings()
                };
                (bounded, settings)
            });
        Ok(Findings { best, out_of_time: search.out_of_time, timings: search.timings })
    }

    /// Whether a rule's steps are too few for their bias to be measured.
    pub fn has_too_few_steps(&self, bounded: &BoundedPolicy) -> bool {
        bounded.sampler.base().timeline.fineness() < 0.99 * self.least_time_steps as f64
    }

    pub fn reaches_width(&self, bounded: &BoundedPolicy) -> bool {
        bounded.width(&self.limits, self.goal.z) <= self.goal.width(bounded.price(&self.limits, self.goal.z))
    }
}

impl Search<'_> {
    fn run(&mut self, first: Outlook, mut most_bytes: usize) -> Result<Option<Stage>, Stopped> {
        let planner = self.planner;
        let Some(mut current) = self.fit(&planner.plan(None, &first, self.budget(), most_bytes), None)?
        else {
            return Ok(None);
        };
        // The last rule that was fitted, where it proved worse than the current one; and the narrowest of the others.
        let (mut rejected, mut runner_up) = (None::<Outlook>, None::<Stage>);
        let mut has_rough_price = current.bounded.policy.problem.is_exercised_on_ties;
        loop {
            let outlook = self.measure(&current);
            let is_done = planner.reaches_width(&current.bounded)
                && planner.fixed_or(outlook.sampled) == outlook.sampled;
            if is_done && std::mem::take(&mut has_rough_price) {
                self.sharpen_price(&mut current)?;
                continue;
            }
            if is_done || self.in_time(self.clock.check())?.is_none() {
                break;
            }
            let latest = rejected.unwrap_or(outlook);
            let plan = planner.plan(Some(&outlook), &latest, self.budget(), most_bytes);
            if plan.refit.is_none() && plan.inner_paths != outlook.inner_paths {
                let (mut other, paths) = (current.clone(), outlook.sampled.outer_paths);
                (other.expected.inner_paths, other.bounded.samples.gaps) =
                    (plan.inner_paths, Sample::default());
                if !self.sample(&mut other, Phase::UpperBound, paths, plan.sizes.outer_paths, 1.0)? {
                    break;
                }
                std::mem::swap(&mut current, &mut other);
                runner_up = self.narrower(runner_up.into_iter().chain([other]));
                continue;
            }
            if plan.refit.is_none() {
                if self.grow(&mut current, plan.sizes)? {
                    continue;
                }
                self.out_of_time |=
                    planner.plan(Some(&outlook), &latest, f64::MAX, most_bytes).width < 0.8 * plan.width;
                break;
            }
            let Some(mut other) = self.fit(&plan, Some(&latest))? else {
                most_bytes = 0;
                continue;
            };
            let measured = self.measure(&other);
            // That fit was unlucky, so the next is expected to be no worse than the current one.
            let Outlook { rule_gap, gap_noise, noise, .. } = outlook;
            rejected = measured.is_clearly_worse_than(&outlook).then_some(Outlook {
                rule_gap,
                gap_noise,
                noise,
                ..measured
            });
            if rejected.is_none() {
                std::mem::swap(&mut current, &mut other);
            }
            runner_up = self.narrower(runner_up.into_iter().chain([other]));
        }
        let is_fixed = planner.settings.test_paths.or(planner.settings.outer_paths).is_some();
        Ok(self.narrower([current].into_iter().chain(runner_up.filter(|_| !is_fixed))))
    }

    /// An interval that is mostly allowance needs few test paths, but its price deserves more.
    fn sharpen_price(&mut self, stage: &mut Stage) -> Result<(), Stopped> {
        const ERRORS_IN_WIDTH: f64 = 32.0;
        let outlook = self.measure(stage);
        let wanted = (ERRORS_IN_WIDTH * outlook.noise / self.planner.goal.width(outlook.value)).powi(2);
        let affordable = self.spent.min(self.budget() / 2.0) / (outlook.test_steps * outlook.costs.path_step);
        let test_paths = (wanted.min(affordable) as usize).next_multiple_of(TEST_BLOCK);
        let paths = self.planner.fixed_or(Sizes { test_paths, ..outlook.sampled }).test_paths;
        self.sample(stage, Phase::LowerBound, paths, paths, 1.0).map(drop)
    }

    fn narrower(&self, stages: impl Iterator<Item = Stage>) -> Option<Stage> {
        let width = |stage: &Stage| stage.bounded.width(&self.planner.limits, self.planner.goal.z);
        stages.min_by(|a, b| width(a).total_cmp(&width(b)))
    }

    /// Nominal seconds that are left, at the speed so far.
    fn budget(&self) -> f64 {
        /// The machine's calibrated speed counts as much as this many seconds of work.
        const PRIOR: f64 = 0.02;
        self.counted_limit.map(|limit| limit - self.spent).unwrap_or_else(|| {
            let expected = PRIOR / seconds_here(0.5, 0.5, rayon::current_num_threads());
            self.clock.seconds_left() * (self.spent + expected)
                / ((self.clock.now() - self.started).as_secs_f64() + PRIOR)
        })
    }

    /// Fits the plan's rule and draws its first samples.
    fn fit(&mut self, plan: &Plan, before: Option<&Outlook>) -> Result<Option<Stage>, Stopped> {
        let (planner, start, expected) =
            (self.planner, self.clock.now(), plan.refit.expect("the plan is to fit"));
        let (fitted, tiers) = expected.effort.timelines(planner.trade);
        let mut problem = Problem::new(planner.trade, fitted, &Start::TODAY);
        if problem.steps() < tiers[0].steps() && !planner.trade.contract.event_times().is_empty() {
            problem.observed = Some(problem.on_finer(tiers[0].clone()).into());
        }
        if problem.trade.contract.exercise().is_american() {
            problem.finest_wait = tiers[tiers.len() - 1].longest_wait();
        }
        let (paths, clock) =
            (expected.effort.training_paths, self.clock.share(if before.is_some() { 0.7 } else { 0.9 }));
        let fit = expected.effort.estimator.fit(Training {
            problem: &problem,
            paths,
            seed: planner.seed,
            sharp_values: false,
            clock,
        });
        let sampler = fit.and_then(|fit| Sampler::new(Arc::new(Policy { problem, fit }), tiers, clock));
        (self.timings.fit, self.spent) =
            (self.timings.fit + (self.clock.now() - start), self.spent + expected.costs.fit);
        let Some(sampler) = self.in_time(sampler)? else { return Ok(None) };
        let bounded = BoundedPolicy {
            policy: sampler.policy.clone(),
            sampler: sampler.into(),
            samples: Samples::default(),
        };
        let mut stage =
            Stage { bounded, expected, before: before.map(|before| (before.effort.size(), before.rule_gap)) };

        let sizes = planner.first_sizes();
        self.sample(&mut stage, Phase::LowerBound, sizes.test_paths, plan.sizes.test_paths, 0.4)?;
        let noise = stage.bounded.samples.payoffs.variance().sqrt();
        stage.expected.inner_paths = planner.settings.inner_paths.unwrap_or(
            Outlook::inner_paths(noise, plan.width, expected.costs).max(if before.is_some() {
                expected.inner_paths
            } else {
                0
            }),
        );
        self.sample(&mut stage, Phase::UpperBound, sizes.outer_paths, plan.sizes.outer_paths, 0.8)?;
        Ok((stage.bounded.samples.payoffs.count() > 0).then_some(stage))
    }

    /// Takes both samples the same share of the way to these sizes. Returns whether either grew.
    fn grow(&mut self, stage: &mut Stage, planned: Sizes) -> Result<bool, Stopped> {
        let Samples { payoffs, gaps } = stage.bounded.samples;
        let wanted = [
            (gaps.count(), planned.outer_paths, OUTER_BLOCK),
            (payoffs.count(), planned.test_paths, TEST_BLOCK),
        ];
        let shares =
            wanted.map(|(count, planned, block)| (MOST_GROWTH * count.max(block)) as f64 / planned as f64);
        let next = |(count, planned, block): (usize, usize, usize), share: f64| match planned > count {
            true => {
                ((planned as f64 * share).max(LEAST_GROWTH * count as f64) as usize).next_multiple_of(block)
            }
            false => count,
        };
        // The gap may yet call for a better rule, so the lower bound does not run ahead of it.
        let sizes = Sizes {
            outer_paths: next(wanted[0], shares[0].min(1.0)),
            test_paths: next(wanted[1], shares[0].min(shares[1]).min(1.0)),
        };
        let most = self.planner.fixed_or(sizes);
        self.sample(
            stage,
            Phase::UpperBound,
            sizes.outer_paths.min(most.outer_paths),
            planned.outer_paths,
            0.8,
        )?;
        self.sample(
            stage,
            Phase::LowerBound,
            sizes.test_paths.min(most.test_paths),
            planned.test_paths,
            1.0,
        )?;
        let grown = stage.bounded.samples;
        Ok(grown.payoffs.count() > payoffs.count() || grown.gaps.count() > gaps.count())
    }

    /// Grows the sample of one bound within a share of the time that is left. Returns whether it had the time.
    fn sample(
        &mut self,
        stage: &mut Stage,
        phase: Phase,
        paths: usize,
        planned: usize,
        share: f64,
    ) -> Result<bool, Stopped> {
        let (BoundedPolicy { sampler, samples, .. }, seed) = (&mut stage.bounded, self.planner.seed);
        let (start, clock, work) =
            (self.clock.now(), self.clock.share(share), samples.payoffs.work + samples.gaps.work);
        let size = Size { paths, planned: planned.max(paths), phase };
        let (result, time): (_, &mut Duration) = if phase == Phase::LowerBound {
            (
                sampler.sample_payoffs(&mut samples.payoffs, size, Streams::new(seed, Purpose::Lower), clock),
                &mut self.timings.lower,
            )
        } else {
            let streams = Streams::new(seed, Purpose::Upper);
            (
                sampler.sample_duality_gap(
                    &mut samples.gaps,
                    size,
                    stage.expected.inner_paths,
                    streams,
                    clock,
                ),
                &mut self.timings.upper,
            )
        };
        *time += self.clock.now() - start;
        self.spent +=
            (samples.payoffs.work + samples.gaps.work - work) as f64 * stage.expected.costs.path_step;
        Ok(self.in_time(result)?.is_some())
    }

    /// What a stage's samples show.
    fn measure(&self, Stage { bounded, expected, before }: &Stage) -> Outlook {
        let (planner, Samples { payoffs, gaps }) = (self.planner, bounded.samples);
        let (value, gap) = (payoffs.mean() + bounded.premium(), gaps.mean().max(0.0));
        let mut outlook = Outlook {
            sampled: Sizes { test_paths: payoffs.count(), outer_paths: gaps.count() },
            value,
            noise: payoffs.variance().sqrt(),
            overfitted: Outlook::overfitted(&bounded.policy, payoffs.deviation()),
            test_steps: payoffs.work as f64 / payoffs.count() as f64,
            ..*expected
        };
        // Until the sample is large, only a bias that stands well clear of its noise counts.
        let is_sharp = payoffs.stepping_bias().std_error < 0.3 * planner.width_to_sample(value);
        outlook.stepping_slack = 2.0 * bounded.samples.stepping_slack(if is_sharp { 1.0 } else { 3.0 });
        if gaps.count() > 0 {
            (outlook.allowance, outlook.gap_noise) = (bounded.allowance().min(gap), gaps.variance().sqrt());
            outlook.inner_gap = (0.6 * gaps.inner_noise.mean()).clamp(0.0, gap - outlook.allowance);
            (outlook.rule_gap, outlook.outer_steps) =
                (gap - outlook.allowance - outlook.inner_gap, gaps.work as f64 / gaps.count() as f64);
        }
        // Among large rules, one that has gained little on the last promises as little of the next.
        if let Some((size, gap)) =
            before.filter(|(size, _)| expected.level > 2 && *size < expected.effort.size())
        {
            let power = (outlook.rule_gap / gap).ln() / (expected.effort.size() / size).ln();
            outlook.gap_by_paths = if power > GAP_BY_PATHS / 4.0 { 0.0 } else { GAP_BY_PATHS };
        }
        outlook
    }

    /// Running out of time is noted, and the search goes on with what it has. Cancellation ends it.
    fn in_time<T>(&mut self, result: Result<T, Stopped>) -> Result<Option<T>, Stopped> {
        match result {
            Err(Stopped::OutOfTime) => {
                self.out_of_time = true;
                Ok(None)
            }
            other => other.map(Some),
        }
    }
}
