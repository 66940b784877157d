//! The keys of a configuration. Those under `problem` are in `problems`.

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::problems::{ProblemSettings, Start};
use super::steps::{self, Schedule};
use super::temporal_difference::Algorithm;
use crate::runner::values::{ensure_distinct, ensure_within, one_or_more, optional_whole, whole};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    #[serde(default, deserialize_with = "whole")]
    pub(super) seed: u64,
    #[serde(deserialize_with = "whole")]
    pub(super) runs: usize,
    #[serde(deserialize_with = "whole")]
    pub(super) iterations: u64,
    #[serde(default = "default_points_per_decade", deserialize_with = "whole")]
    points_per_decade: u32,
    #[serde(default, deserialize_with = "optional_whole")]
    fit_from: Option<u64>,
    #[serde(default, deserialize_with = "one_or_more", skip_serializing_if = "Vec::is_empty")]
    pub(super) algorithms: Vec<Algorithm>,
    /// The exponents of a diminishing γ.
    #[serde(default, deserialize_with = "one_or_more", skip_serializing_if = "Vec::is_empty")]
    sigma: Vec<f64>,
    beta: ScheduleSettings,
    #[serde(default, skip_serializing_if = "ScheduleSettings::is_absent")]
    gamma: ScheduleSettings,
    pub(super) start: Option<Start>,
    pub(super) problem: ProblemSettings,
}

fn default_points_per_decade() -> u32 {
    40
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as {constant = 0.01} or {scale = 10, offset = 100}")]
struct ScheduleSettings {
    constant: Option<f64>,
    pieces: Option<Vec<Piece>>,
    scale: Option<f64>,
    offset: Option<f64>,
    exponent: Option<f64>,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as {from = 0, size = 0.01}")]
struct Piece {
    #[serde(deserialize_with = "whole")]
    from: u64,
    size: f64,
}

impl Settings {
    /// The steps at which errors are recorded, and the step from which slopes are fitted.
    pub(super) fn recording(&self) -> Result<(Vec<u64>, u64)> {
        ensure_within("runs", self.runs, 1..=100_000)?;
        ensure_within("iterations", self.iterations, 1..=10u64.pow(13))?;
        ensure_within("points_per_decade", self.points_per_decade, 1..=1000)?;
        let fit_from = self.fit_from.unwrap_or(self.iterations / 10);
        ensure_within("fit_from", fit_from, 0..=self.iterations - 1)?;
        Ok((steps::logarithmic(self.iterations, self.points_per_decade), fit_from))
    }

    /// β, and a γ for each σ.
    pub(super) fn schedules(&self, two_timescales: bool) -> Result<(Schedule, Vec<Schedule>)> {
        let Self { beta, gamma, sigma, .. } = self;
        let beta = beta.schedule("beta", "beta.exponent", beta.exponent.or(beta.scale.map(|_| 1.0)))?;
        if !two_timescales {
            ensure!(gamma.is_absent(), "gamma: there is no w for it to step; remove it, or set it to {{}}");
            ensure!(sigma.is_empty(), "sigma: there is no gamma for it to shape; remove it, or set it to []");
            return Ok((beta, Vec::new()));
        }
        ensure!(!gamma.is_absent(), "gamma: missing; it is the step size of w");
        ensure!(gamma.exponent.is_none(), "gamma.exponent: write it as `sigma`, above the first [table]");
        ensure_distinct("sigma", sigma)?;
        let exponents = if sigma.is_empty() { vec![None] } else { sigma.iter().copied().map(Some).collect() };
        Ok((
            beta,
            exponents
                .into_iter()
                .map(|each| gamma.schedule("gamma", "sigma", each))
                .collect::<Result<_>>()?,
        ))
    }
}

impl ScheduleSettings {
    fn is_absent(&self) -> bool {
        *self == Self::default()
    }

    fn schedule(&self, key: &str, exponent_key: &str, exponent: Option<f64>) -> Result<Schedule> {
        let positive = |name: &str, value: f64| {
            ensure!(
                (1e-30..=1e30).contains(&value),
                "{key}.{name}: must be positive (1e-30 to 1e30), not {value:?}"
            );
            Ok(value)
        };
        let pieces = match (self.constant, &self.pieces, self.scale, self.offset) {
            (None, None, Some(scale), Some(offset)) => {
                let exponent = exponent
                    .with_context(|| format!("{exponent_key}: missing; it is the exponent of {key}"))?;
                ensure!(
                    exponent > 0.0 && exponent <= 1.0,
                    "{exponent_key}: must be above 0 and at most 1, not {exponent}"
                );
                let (scale, offset) = (positive("scale", scale)?, positive("offset", offset)?);
                return Ok(Schedule::Diminishing { scale, offset, exponent });
            }
            (Some(size), None, None, None) => vec![(0, positive("constant", size)?)],
            (None, Some(pieces), None, None) => {
                let in_order = pieces.first().is_some_and(|p| p.from == 0)
                    && pieces.is_sorted_by(|a, b| a.from < b.from);
                ensure!(in_order, "{key}.pieces: `from` must start at 0 and rise");
                let checked = |(i, piece): (usize, &Piece)| {
                    Ok((piece.from, positive(&format!("pieces[{i}].size"), piece.size)?))
                };
                pieces.iter().enumerate().map(checked).collect::<Result<_>>()?
            }
            _ => bail!(
                "{key}: give just one of `constant`, `pieces`, or `scale` with `offset`; \
                 --set '{key}={{constant=0.01}}' replaces the whole table"
            ),
        };
        ensure!(
            exponent.is_none(),
            "{exponent_key}: only a diminishing {key} has an exponent; remove it (for sigma, [] does)"
        );
        Ok(Schedule::Piecewise(pieces))
    }
}
