//! Fits `work ∝ width^−p` for each number of assets `d`, and then `p = p₀ + Γ·d`.

use anyhow::{Result, ensure};

use super::{Plan, Record, Variant};
use crate::report::frame::{FrameBuilder, Rows, stack};
use crate::report::{
    Better, Block, CURVES, Figure, Findings, RUNS, SUMMARY, Scale, Scores, Series, Stroke, Table, estimate,
    number,
};
use crate::runner::Run;
use crate::statistics::{ByRun, Estimate, log_log_slope, slope};

pub const BRIEFING: &str = "Work is the CPU time of one thread for a 95% interval. It is fitted as width^−p for \
    each number of assets d, and the fitted index is the slope of p against d.";

const CAVEAT: &str = "The published index is a limit, as the width goes to 0 and then d to infinity, of an upper \
    bound for the published method on the worst payoff; that of ls is 3/α, shown for α = 1. The fit is of Snell's \
    own forms, on one payoff, over a short range of both. It describes that range, and can neither confirm nor \
    refute the index.";

/// One variant's rows of `runs.parquet`.
struct Outcome<'a> {
    variant: &'a Variant,
    rows: Rows,
    runs: ByRun<Record>,
}

impl Variant {
    fn exercise(&self) -> &'static str {
        if self.american { "American" } else { "Bermudan" }
    }
}

impl<'a> Outcome<'a> {
    fn new(variant: &'a Variant, runs: &[Run<Record>]) -> Result<Self> {
        let count = variant.asked_widths.len();
        let fits =
            |Run { record, .. }: &Run<Record>| [record.widths.len(), record.cpu_seconds.len()] == [count; 2];
        ensure!(runs.iter().all(fits), "a file in runs/ comes from another experiment");
        let rows: Vec<_> = runs.iter().flat_map(|run| (0..count).map(move |i| (run, i))).collect();
        let frame = name_variants(&rows, |_| variant)
            .column("variant", |(run, _)| run.id.variant as u64)
            .column("run", |(run, _)| run.id.run as u64)
            .column("asked_width", |&(_, i)| variant.asked_widths[i])
            .column("width", |&(run, i)| run.record.widths[i])
            .column("cpu_seconds", |&(run, i)| run.record.cpu_seconds[i]);
        let rows = Rows(frame.build()?);
        let record = |(run, own): (usize, Rows)| {
            (run, Record { widths: own.values("width"), cpu_seconds: own.values("cpu_seconds") })
        };
        Ok(Self { variant, runs: rows.by("run").into_iter().map(record).collect(), rows })
    }

    /// The mean width and CPU seconds at one asked width.
    fn point(&self, index: usize) -> Option<(f64, Estimate)> {
        let mean = |of: fn(&Record) -> &[f64]| {
            Estimate::mean(&self.runs.values().map(|run| of(run)[index]).collect::<Vec<_>>())
        };
        (!self.runs.is_empty())
            .then(|| (mean(|run| &run.widths).value, mean(|run| &run.cpu_seconds).on_log_scale()))
    }

    /// Prices that ended wider than asked, since more work could not help.
    fn misses(&self) -> usize {
        let pairs = self.runs.values().flat_map(|run| run.widths.iter().zip(&self.variant.asked_widths));
        pairs.filter(|(reached, asked)| reached > asked).count()
    }

    fn exponent(&self) -> Option<Estimate> {
        of_exponents(std::slice::from_ref(self), |exponents| exponents[0])
    }
}

/// A statistic of the exponents `p` of variants that share their widths, on the runs that all have finished.
fn of_exponents(outcomes: &[Outcome], statistic: impl Fn(&[f64]) -> f64) -> Option<Estimate> {
    let runs =
        outcomes[0].runs.keys().filter(|run| outcomes.iter().all(|outcome| outcome.runs.contains_key(run)));
    let joined = |run: &usize| -> Vec<f64> {
        outcomes
            .iter()
            .flat_map(|o| o.runs[run].widths.iter().chain(&o.runs[run].cpu_seconds))
            .copied()
            .collect()
    };
    let (curves, count): (Vec<_>, _) = (runs.map(joined).collect(), outcomes[0].variant.asked_widths.len());
    Estimate::jackknife(&curves.iter().map(Vec::as_slice).collect::<Vec<_>>(), |means| {
        let exponent = |both: &[f64]| -log_log_slope(&both[..count], &both[count..]);
        statistic(&means.chunks(2 * count).map(exponent).collect::<Vec<_>>())
    })
}

/// Of one method and kind of exercise.
fn fitted_index(family: &[Outcome]) -> Option<Estimate> {
    let assets: Vec<f64> = family.iter().map(|outcome| outcome.variant.assets as f64).collect();
    of_exponents(family, |exponents| slope(&assets, exponents))
}

pub fn findings(plan: &Plan, stored: &[Vec<Run<Record>>]) -> Result<Findings> {
    let outcomes: Vec<_> = plan
        .variants
        .iter()
        .zip(stored)
        .map(|(variant, runs)| Outcome::new(variant, runs))
        .collect::<Result<_>>()?;
    let key = |outcome: &Outcome| (outcome.variant.american, outcome.variant.method);
    let families: Vec<_> = outcomes.chunk_by(|a, b| key(a) == key(b)).collect();

    let points: Vec<_> =
        outcomes.iter().flat_map(|o| (0..o.variant.asked_widths.len()).map(move |i| (o, i))).collect();
    let curves = name_variants(&points, |(outcome, _)| outcome.variant)
        .column("asked_width", |&(o, i)| o.variant.asked_widths[i])
        .column("width", |&(o, i)| Some(o.point(i)?.0))
        .estimate("cpu_seconds", |&(o, i)| Some(o.point(i)?.1))
        .build()?;
    let rows: Vec<_> = families.iter().flat_map(|&family| family.iter().map(move |o| (o, family))).collect();
    let summary = name_variants(&rows, |(outcome, _)| outcome.variant)
        .column("runs", |(o, _)| o.runs.len() as u64)
        .column("missed_widths", |(o, _)| o.misses() as u64)
        .estimate("exponent", |(o, _)| o.exponent())
        .estimate("fitted_index", |(_, family)| fitted_index(family))
        .column("published_index", |(o, _)| o.variant.published_index)
        .build()?;
    let blocks = vec![
        Block::Text(BRIEFING.into()),
        Block::Text(CAVEAT.into()),
        Block::Figures(families.iter().map(|family| figure(family)).collect()),
    ];
    let score = |Outcome { variant, runs, .. }: &Outcome| {
        let label = format!("{}, {}, d = {}", variant.exercise(), variant.method, variant.assets);
        (label, runs.iter().map(|(&run, record)| (run, record.cpu_seconds[0])).collect())
    };
    let variants = outcomes.iter().map(score).collect();
    Ok(Findings {
        frames: vec![
            (RUNS, stack(outcomes.iter().map(|o| o.rows.0.clone()))?),
            (CURVES, curves),
            (SUMMARY, summary),
        ],
        headline: headline(&families),
        warning: None,
        blocks,
        scores: Scores {
            name: "time at the narrowest width",
            better: Better::Lower,
            scale: Scale::Log,
            variants,
        },
    })
}

fn name_variants<'a, R>(rows: &'a [R], variant: impl Fn(&'a R) -> &'a Variant) -> FrameBuilder<'a, R> {
    FrameBuilder::new(rows)
        .column("exercise", |row| variant(row).exercise().to_lowercase())
        .column("method", |row| variant(row).method.to_string())
        .column("assets", |row| variant(row).assets as u64)
}

fn headline(families: &[&[Outcome]]) -> Table {
    let row = |family: &&[Outcome]| {
        let Variant { method, published_index, .. } = family[0].variant;
        let exponents = family.iter().map(|outcome| number(outcome.exponent().map(|p| p.value)));
        let end = [
            estimate(fitted_index(family)),
            published_index.map_or("∞".into(), |index| index.to_string()),
            family.iter().map(Outcome::misses).sum::<usize>().to_string(),
        ];
        [family[0].variant.exercise().into(), method.to_string()]
            .into_iter()
            .chain(exponents)
            .chain(end)
            .collect()
    };
    let exponents = families[0].iter().map(|outcome| format!("p, d = {}", outcome.variant.assets));
    let start = ["exercise", "method"].map(String::from);
    let end = ["fitted index", "published", "missed widths"].map(String::from);
    Table {
        header: start.into_iter().chain(exponents).chain(end).collect(),
        rows: families.iter().map(row).collect(),
    }
}

fn figure(family: &[Outcome]) -> Figure {
    let curve = |(index, outcome): (usize, &Outcome)| {
        let points = (0..outcome.variant.asked_widths.len()).filter_map(|i| outcome.point(i)).collect();
        let single = |run: &Record| run.widths.iter().copied().zip(run.cpu_seconds.clone()).collect();
        Series::new(format!("d = {}", outcome.variant.assets), Some(index), Stroke::Solid, points)
            .with_runs(outcome.runs.values().map(single))
    };
    let (exercise, method) = (family[0].variant.exercise(), family[0].variant.method);
    Figure {
        name: format!("work-{}-{method}", exercise.to_lowercase()),
        title: format!("{exercise}, {method}"),
        x: ("width reached".into(), Scale::Log),
        categories: Vec::new(),
        y: ("CPU seconds".into(), Scale::Log),
        series: family.iter().enumerate().map(curve).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runner::RunId;
    use crate::stopping::pricing::Method;

    #[test]
    fn the_fit_recovers_a_planted_index() {
        let widths = vec![0.01, 0.03, 0.2];
        let planted = [1, 2, 7].map(|assets| {
            let exponent = 2.0 + 0.5 * assets as f64;
            let run = |run, speed: f64| {
                let cpu_seconds = widths.iter().map(|width: &f64| width.powf(-exponent) / speed).collect();
                Run {
                    id: RunId { point: 0, variant: 0, run },
                    record: Record { widths: widths.clone(), cpu_seconds },
                }
            };
            let asked_widths = widths.clone();
            let variant =
                Variant { american: false, method: Method::Ls, assets, asked_widths, published_index: None };
            (variant, [run(0, 1.0), run(1, 3.0)])
        });
        let family: Vec<_> =
            planted.iter().map(|(variant, runs)| Outcome::new(variant, runs).unwrap()).collect();
        assert!((family[2].exponent().unwrap().value - 5.5).abs() < 1e-9);
        assert!((fitted_index(&family).unwrap().value - 0.5).abs() < 1e-9);
        assert_eq!(fitted_index(&family[..1]), None);
    }
}
