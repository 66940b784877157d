//! Linear two-timescale stochastic approximation:
//!
//! ```text
//! θₖ₊₁ = θₖ + βₖ (b₁ − A₁₁θₖ − A₁₂wₖ + Vₖ₊₁)
//! wₖ₊₁ = wₖ + γₖ (b₂ − A₂₁θₖ − A₂₂wₖ + Wₖ₊₁)
//! ```
//!
//! `problems` builds the coefficients and the noise, `theory` says what should happen, `simulation` runs
//! the recursion, and `results` sets one beside the other.

mod chain;
#[cfg(test)]
mod fixtures;
mod linalg;
mod problems;
mod results;
mod settings;
mod simulation;
mod steps;
mod stored;
mod system;
mod temporal_difference;
mod theory;

use anyhow::Result;
use rand::rngs::StdRng;

use crate::report::Findings;
use crate::runner::{Experiment, Run, Seed, Workload};
use problems::Problem;
use settings::Settings;
use steps::Schedules;

pub struct Approximation {
    seed: Seed,
    runs: usize,
    iterations: u64,
    problems: Vec<Problem>,
    /// The step sizes of each of `plan.variants`.
    schedules: Vec<Schedules>,
    plan: stored::Plan,
}

impl Experiment for Approximation {
    const NAME: &'static str = "stochastic-approximation";
    const FILE_KEYS: &'static [&'static str] = &["problem"];

    type Settings = Settings;
    type Plan = stored::Plan;
    type Record = stored::Record;

    fn new(settings: &Settings) -> Result<Self> {
        let (steps, fit_from) = settings.recording()?;
        let (problems, notes) =
            problems::build(&settings.problem, &settings.algorithms, settings.start.as_ref(), settings.seed)?;
        let (beta, gammas) = settings.schedules(problems.iter().any(|problem| problem.mean.fast() > 0))?;
        let mut plan = stored::Plan { steps, fit_from, notes, problems: Vec::new(), variants: Vec::new() };
        let mut schedules = Vec::new();
        for (index, problem) in problems.iter().enumerate() {
            let analysis = theory::Analysis::of(problem)?;
            plan.problems.push(analysis.describe(problem, &beta, &plan.steps));
            let gammas =
                if problem.mean.fast() > 0 { gammas.iter().cloned().map(Some).collect() } else { vec![None] };
            for gamma in gammas {
                let pair = Schedules { beta: beta.clone(), gamma };
                plan.variants.push(stored::Variant {
                    problem: index,
                    sigma: pair.gamma.as_ref().and_then(steps::Schedule::exponent),
                    beta: pair.beta.sample(&plan.steps),
                    gamma: pair.gamma.as_ref().map(|gamma| gamma.sample(&plan.steps)),
                    checks: analysis.check(problem, &pair, &plan.steps)?,
                });
                schedules.push(pair);
            }
        }
        let Settings { seed, runs, iterations, .. } = *settings;
        Ok(Self { seed: Seed(seed), runs, iterations, problems, schedules, plan })
    }

    fn workload(&self) -> Workload {
        let Self { seed, runs, iterations, .. } = *self;
        Workload {
            seed,
            variants: self.schedules.len(),
            runs,
            batch: simulation::BATCH,
            ticks_per_run: iterations,
        }
    }

    fn plan(&self) -> &Self::Plan {
        &self.plan
    }

    fn simulate(
        &self,
        variant: usize,
        streams: Vec<StdRng>,
        tick: &dyn Fn(u64),
    ) -> Result<Vec<Self::Record>> {
        let problem = &self.problems[self.plan.variants[variant].problem];
        Ok(simulation::simulate(problem, &self.schedules[variant], &self.plan.steps, streams, tick))
    }

    fn briefing(plan: &Self::Plan) -> String {
        plan.notes.iter().fold(results::assumptions(plan).to_string(), |text, note| text + "\n\n" + note)
    }

    fn findings(plan: &Self::Plan, runs: &[Vec<Run<Self::Record>>]) -> Result<Findings> {
        results::findings(plan, runs)
    }
}
