//! What each method's exercise rule earns as dates are added, with its paths and basis held fixed.

mod results;

use anyhow::{Result, ensure};
use rand::rngs::StdRng;
use serde::{Deserialize, Serialize};
use snell_pricing::{Exercise, FEW_DATES, MAX_ASSETS, MAX_DATES, Mesh, Request};

use super::pricing::{self, Method, Terms};
use crate::report::Findings;
use crate::runner::values::{ensure_distinct, ensure_rising, ensure_within, one_or_more, whole, wholes};
use crate::runner::{Experiment, Run, Seed, Workload};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    #[serde(default, deserialize_with = "whole")]
    seed: u64,
    #[serde(deserialize_with = "whole")]
    runs: usize,
    #[serde(deserialize_with = "whole")]
    assets: usize,
    #[serde(deserialize_with = "wholes")]
    dates: Vec<usize>,
    #[serde(deserialize_with = "wholes")]
    training_paths: Vec<usize>,
    #[serde(deserialize_with = "whole")]
    test_paths: usize,
    /// Of the plain mesh's rule; a curve for each.
    #[serde(default, deserialize_with = "wholes")]
    neighbours: Vec<usize>,
    /// Of the plain polynomials of `regressions`; a curve for each.
    #[serde(default, deserialize_with = "wholes")]
    degrees: Vec<usize>,
    #[serde(default, deserialize_with = "one_or_more")]
    regressions: Vec<Method>,
    /// The methods to run in Snell's own form, on the same numbers of paths.
    #[serde(default, deserialize_with = "one_or_more")]
    defaults: Vec<Method>,
    /// The American value, or the two ends of an interval that holds it.
    #[serde(default, deserialize_with = "one_or_more")]
    reference: Vec<f64>,
    option: Terms,
}

/// Stored, like [`Record`]: add only fields that have a default.
#[derive(Serialize, Deserialize)]
pub struct Plan {
    dates: Vec<usize>,
    test_paths: usize,
    reference: Vec<f64>,
    variants: Vec<Variant>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Variant {
    training_paths: usize,
    method: Method,
    form: Form,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Form {
    PlainMesh { neighbours: usize },
    Polynomials { degree: usize },
    Default,
}

/// An entry for each of `Plan::dates`.
#[derive(Serialize, Deserialize)]
pub struct Record {
    lower_bounds: Vec<f64>,
    /// The method's own, biased estimate.
    in_sample_estimates: Vec<f64>,
}

pub struct ExerciseDates {
    seed: Seed,
    runs: usize,
    /// By variant and number of dates.
    requests: Vec<Vec<Request>>,
    plan: Plan,
}

impl Settings {
    fn check(&self) -> Result<()> {
        ensure_within("runs", self.runs, 1..=100_000)?;
        ensure_within("assets", self.assets, 1..=MAX_ASSETS)?;
        ensure_rising("dates", &self.dates, 1..=MAX_DATES)?;
        ensure_rising("training_paths", &self.training_paths, 32..=10_000_000)?;
        ensure_distinct("neighbours", &self.neighbours)?;
        ensure_distinct("degrees", &self.degrees)?;
        ensure_distinct("regressions", &self.regressions)?;
        ensure_distinct("defaults", &self.defaults)?;
        ensure!(
            self.regressions.iter().all(|method| matches!(method, Method::Ls | Method::Vf)),
            "regressions: only ls and vf regress"
        );
        ensure!(
            self.regressions.is_empty() == self.degrees.is_empty(),
            "degrees: give both this and `regressions`, or set both to []"
        );
        ensure!(
            self.reference.len() <= 2 && self.reference.is_sorted(),
            "reference: must be one value, or [low, high]"
        );
        Ok(())
    }

    fn variants(&self) -> Vec<Variant> {
        let meshes = self.neighbours.iter().map(|&neighbours| (Method::Wsm, Form::PlainMesh { neighbours }));
        let regressions = self.regressions.iter().flat_map(|&method| {
            self.degrees.iter().map(move |&degree| (method, Form::Polynomials { degree }))
        });
        let forms = meshes.chain(regressions).chain(self.defaults.iter().map(|&own| (own, Form::Default)));
        let of_size = |&training_paths| {
            forms.clone().map(move |(method, form)| Variant { training_paths, method, form })
        };
        self.training_paths.iter().flat_map(of_size).collect()
    }

    fn request(&self, variant: Variant, dates: usize) -> Result<Request> {
        let mut request = self.option.request(self.assets, Exercise::Count(dates), variant.method);
        let settings = &mut request.settings;
        settings.training_paths = Some(variant.training_paths);
        settings.test_paths = Some(self.test_paths);
        settings.upper_bound = Some(false);
        // Left to itself, Snell would thin out so many dates.
        settings.exercise_steps = (dates > FEW_DATES).then_some(dates);
        match variant.form {
            Form::PlainMesh { neighbours } => {
                (settings.mesh, settings.neighbours) = (Some(Mesh::Plain), Some(neighbours));
            }
            Form::Polynomials { degree } => settings.degree = Some(degree),
            Form::Default => {}
        }
        pricing::job(request.clone()).map(|_| request)
    }
}

impl Experiment for ExerciseDates {
    const NAME: &'static str = "exercise-dates";

    type Settings = Settings;
    type Plan = Plan;
    type Record = Record;

    fn new(settings: &Settings) -> Result<Self> {
        settings.check()?;
        let variants = settings.variants();
        ensure!(!variants.is_empty(), "defaults: name a method here, or give `neighbours` or `regressions`");
        let requests = variants
            .iter()
            .map(|&variant| settings.dates.iter().map(|&dates| settings.request(variant, dates)).collect())
            .collect::<Result<_>>()?;
        let Settings { seed, runs, test_paths, dates, reference, .. } = settings;
        let plan =
            Plan { dates: dates.clone(), test_paths: *test_paths, reference: reference.clone(), variants };
        Ok(Self { seed: Seed(*seed), runs: *runs, requests, plan })
    }

    fn workload(&self) -> Workload {
        let ticks_per_run = self.plan.dates.iter().sum::<usize>() as u64;
        Workload { seed: self.seed, variants: self.requests.len(), runs: self.runs, batch: 1, ticks_per_run }
    }

    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn simulate(&self, variant: usize, streams: Vec<StdRng>, tick: &dyn Fn(u64)) -> Result<Vec<Record>> {
        let run = |mut stream: StdRng| {
            let mut record = Record { lower_bounds: Vec::new(), in_sample_estimates: Vec::new() };
            for (request, &dates) in self.requests[variant].iter().zip(&self.plan.dates) {
                let (valuation, _) = pricing::price(request, &mut stream)?;
                // Where the value is certain, nothing is sampled.
                record.lower_bounds.push(valuation.lower_bound.map_or(valuation.price, |bound| bound.value));
                record.in_sample_estimates.push(valuation.in_sample_estimate.unwrap_or(valuation.price));
                tick(dates as u64);
            }
            Ok(record)
        };
        streams.into_iter().map(run).collect()
    }

    fn briefing(plan: &Plan) -> String {
        results::briefing(plan)
    }

    fn findings(plan: &Plan, runs: &[Vec<Run<Record>>]) -> Result<Findings> {
        results::findings(plan, runs)
    }
}
