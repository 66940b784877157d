//! The work that each method needs for an interval of a given width, as the assets grow in number.

mod results;

use anyhow::{Result, ensure};
use rand::rngs::StdRng;
use serde::{Deserialize, Serialize};
use snell_pricing::{Exercise, MAX_ASSETS, MAX_DATES, Request};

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
    #[serde(deserialize_with = "one_or_more")]
    methods: Vec<Method>,
    #[serde(deserialize_with = "wholes")]
    assets: Vec<usize>,
    /// Of the Bermudan contract.
    #[serde(deserialize_with = "whole")]
    dates: usize,
    /// The widths to ask for, in price units. An empty list leaves that kind of exercise out.
    #[serde(deserialize_with = "one_or_more")]
    bermudan_widths: Vec<f64>,
    #[serde(deserialize_with = "one_or_more")]
    american_widths: Vec<f64>,
    option: Terms,
}

/// Stored, like [`Record`]: add only fields that have a default.
#[derive(Serialize, Deserialize)]
pub struct Plan {
    variants: Vec<Variant>,
}

#[derive(Serialize, Deserialize)]
struct Variant {
    american: bool,
    method: Method,
    assets: usize,
    asked_widths: Vec<f64>,
    /// Γ of the published method, with α = 1. `None` where it is infinite.
    published_index: Option<f64>,
}

/// An entry for each of `Variant::asked_widths`.
#[derive(Serialize, Deserialize)]
pub struct Record {
    /// Those reached, which may be narrower or wider than those asked for.
    widths: Vec<f64>,
    cpu_seconds: Vec<f64>,
}

pub struct Tractability {
    seed: Seed,
    runs: usize,
    /// By variant, without a width.
    requests: Vec<Request>,
    plan: Plan,
}

impl Experiment for Tractability {
    const NAME: &'static str = "tractability";

    type Settings = Settings;
    type Plan = Plan;
    type Record = Record;

    fn new(settings: &Settings) -> Result<Self> {
        ensure_within("runs", settings.runs, 1..=100_000)?;
        ensure_within("dates", settings.dates, 1..=MAX_DATES)?;
        ensure_rising("assets", &settings.assets, 1..=MAX_ASSETS)?;
        ensure_distinct("methods", &settings.methods)?;
        ensure!(!settings.methods.is_empty(), "methods: name at least one");
        let kinds = [
            ("bermudan_widths", &settings.bermudan_widths, Exercise::Count(settings.dates)),
            ("american_widths", &settings.american_widths, Exercise::ANY_TIME),
        ];
        let (mut requests, mut variants) = (Vec::new(), Vec::new());
        for (key, widths, exercise) in kinds.into_iter().filter(|(_, widths, _)| !widths.is_empty()) {
            ensure_rising(key, widths, 1e-9..=1e9)?;
            ensure!(widths.len() > 1, "{key}: a slope needs at least two");
            for &method in &settings.methods {
                for &assets in &settings.assets {
                    let request = settings.option.request(assets, exercise.clone(), method);
                    variants.push(Variant {
                        american: exercise == Exercise::ANY_TIME,
                        method,
                        assets,
                        asked_widths: widths.clone(),
                        published_index: pricing::job(request.clone())?.forecast(1).semitractability_index,
                    });
                    requests.push(request);
                }
            }
        }
        ensure!(!variants.is_empty(), "bermudan_widths: give these, or `american_widths`");
        Ok(Self { seed: Seed(settings.seed), runs: settings.runs, requests, plan: Plan { variants } })
    }

    fn workload(&self) -> Workload {
        Workload {
            seed: self.seed,
            variants: self.requests.len(),
            runs: self.runs,
            batch: 1,
            ticks_per_run: 1,
        }
    }

    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn simulate(&self, variant: usize, streams: Vec<StdRng>, tick: &dyn Fn(u64)) -> Result<Vec<Record>> {
        let run = |mut stream: StdRng| {
            let mut request = self.requests[variant].clone();
            let mut record = Record { widths: Vec::new(), cpu_seconds: Vec::new() };
            for &width in &self.plan.variants[variant].asked_widths {
                request.accuracy.width = Some(width);
                let (valuation, seconds) = pricing::price(&request, &mut stream)?;
                record.widths.push(valuation.interval.width());
                record.cpu_seconds.push(seconds);
            }
            tick(1);
            Ok(record)
        };
        streams.into_iter().map(run).collect()
    }

    fn briefing(_: &Plan) -> String {
        results::BRIEFING.into()
    }

    fn findings(plan: &Plan, runs: &[Vec<Run<Record>>]) -> Result<Findings> {
        results::findings(plan, runs)
    }
}
