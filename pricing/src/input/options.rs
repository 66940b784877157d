//! How to price: the method, the accuracy wanted, and settings that fix what Snell would choose.

use std::time::Duration;

use super::{Asset, Exercise, FEW_DATES, Faults, MAX_DATES, MAX_EXERCISE_STEPS, Request};

/// How to price. Four methods sample: `wsm` is the weighted stochastic mesh, `ls` Longstaff–Schwartz, `vf`
/// regression on values, `qtm` a quantization tree. Two are deterministic, for one asset: `integral` solves for
/// the exercise boundary in a flat market, and `pde` takes finite differences. `auto` takes the quickest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "wire", derive(serde::Serialize, serde::Deserialize, utoipa::ToSchema))]
#[cfg_attr(feature = "wire", serde(rename_all = "snake_case"))]
pub enum Method {
    #[default]
    Auto,
    Wsm,
    Ls,
    Vf,
    Qtm,
    Integral,
    Pde,
}

impl Method {
    /// The methods that sample paths.
    pub const SAMPLED: [Self; 4] = [Self::Ls, Self::Vf, Self::Wsm, Self::Qtm];
    /// The methods that sample nothing, the quicker first.
    pub const DETERMINISTIC: [Self; 2] = [Self::Integral, Self::Pde];

    pub(crate) fn is_deterministic(self) -> bool {
        Self::DETERMINISTIC.contains(&self)
    }

    /// The name that requests use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Wsm => "wsm",
            Self::Ls => "ls",
            Self::Vf => "vf",
            Self::Qtm => "qtm",
            Self::Integral => "integral",
            Self::Pde => "pde",
        }
    }
}

/// Regressors of `ls` and `vf`: `tailored` to the payoff, or every plain `polynomial` of the spots up to `degree`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "wire", derive(serde::Serialize, serde::Deserialize, utoipa::ToSchema))]
#[cfg_attr(feature = "wire", serde(rename_all = "snake_case"))]
pub enum Basis {
    #[default]
    Tailored,
    Polynomial,
}

/// How `wsm` decides between its nodes: by the `nearest_neighbour` nodes, or by the mesh's own `kernel`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "wire", derive(serde::Serialize, serde::Deserialize, utoipa::ToSchema))]
#[cfg_attr(feature = "wire", serde(rename_all = "snake_case"))]
pub enum Rule {
    #[default]
    NearestNeighbour,
    Kernel,
}

/// The estimator of `wsm`: `controlled` by the fitted martingale, or the published `plain` one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "wire", derive(serde::Serialize, serde::Deserialize, utoipa::ToSchema))]
#[cfg_attr(feature = "wire", serde(rename_all = "snake_case"))]
pub enum Mesh {
    #[default]
    Controlled,
    Plain,
}

/// When to stop working.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Accuracy {
    /// Of the interval, in price units. For a sampled method `None` is 0.1% of the price (0.25% for American
    /// exercise), with a floor for small prices. For a deterministic one it is 0.01% of the price, and
    /// at least 1e-7 of the spot.
    pub width: Option<f64>,
    /// Probability that the interval holds the price, 0.5 to 0.999999.
    pub confidence: f64,
    pub time_limit: Duration,
}

impl Default for Accuracy {
    fn default() -> Self {
        Self { width: None, confidence: 0.95, time_limit: Duration::from_secs(10) }
    }
}

impl Accuracy {
    pub(super) fn check(&self, faults: &mut Faults) {
        if let Some(width) = self.width.filter(|width| !(width.is_finite() && *width > 0.0)) {
            faults.invalid("accuracy.width", format_args!("must be above 0, not {width}"));
        }
        faults.number(
            "accuracy.confidence",
            self.confidence,
            0.5..=0.999_999,
            "; this is a fraction, not percent",
        );
        faults.count("accuracy.time_limit_ms", self.time_limit.as_millis(), 1..=86_400_000);
    }
}

/// Fixes what would otherwise be chosen. A reply gives these as resolved.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Settings {
    /// Paths that fit the rule (for `wsm`, the nodes of the mesh), 32 to 10⁷.
    pub training_paths: Option<usize>,
    /// Paths of the lower bound, 32 to 10¹⁰.
    pub test_paths: Option<usize>,
    /// Outer paths of the upper bound, 32 to 10⁸.
    pub outer_paths: Option<usize>,
    /// Most inner paths from one date of an outer path, 1 to 10⁵.
    pub inner_paths: Option<usize>,
    /// Even steps that stand in for American exercise, 1 to 80,000. Of more than 250 Bermudan dates, about
    /// this many are kept.
    pub exercise_steps: Option<usize>,
    /// The least number of steps of a path until the maturity, where the model's steps are not exact, 1 to 5,000.
    pub time_steps: Option<usize>,
    /// Of the basis of `ls` and `vf`, 1 to 8. Given without `basis`, it means plain polynomials.
    pub degree: Option<usize>,
    pub basis: Option<Basis>,
    /// Mean number of cells a date of `qtm`, 2 to 8,192.
    pub grid_size: Option<usize>,
    /// Nodes that the nearest-neighbour rule of `wsm` averages, 1 to 4,096 and at most `training_paths`.
    pub neighbours: Option<usize>,
    /// Of the ball about today's spots outside which the plain mesh sets values to zero, in price units.
    pub truncation_radius: Option<f64>,
    /// Has the plain mesh of one asset draw and weigh its nodes by the series for the transition density, cut
    /// after this order, 0 to 8.
    pub density_order: Option<usize>,
    pub rule: Option<Rule>,
    pub mesh: Option<Mesh>,
    /// `false` skips the upper bound.
    pub upper_bound: Option<bool>,
    /// α of the regression methods' work bound, 0.01 to 1,000.
    pub smoothness: Option<f64>,
}

impl Settings {
    pub(crate) fn resolved_basis(&self) -> Basis {
        self.basis.unwrap_or(self.degree.map_or(Basis::Tailored, |_| Basis::Polynomial))
    }

    /// Whether any setting speaks of sampling.
    pub(crate) fn fix_sampling(&self) -> bool {
        Self { smoothness: None, ..*self } != Self::default()
    }

    pub(super) fn check(&self, request: &Request, faults: &mut Faults) {
        for (name, value, range) in [
            ("training_paths", self.training_paths, 32..=10_000_000),
            ("test_paths", self.test_paths, 32..=10_000_000_000),
            ("outer_paths", self.outer_paths, 32..=100_000_000),
            ("inner_paths", self.inner_paths, 1..=100_000),
            ("exercise_steps", self.exercise_steps, 1..=MAX_EXERCISE_STEPS),
            ("time_steps", self.time_steps, 1..=MAX_DATES),
            ("degree", self.degree, 1..=8),
            ("density_order", self.density_order, 0..=8),
            ("grid_size", self.grid_size, 2..=8_192),
            ("neighbours", self.neighbours, 1..=self.training_paths.unwrap_or(usize::MAX).min(4_096)),
        ] {
            if let Some(value) = value {
                faults.count(format_args!("settings.{name}"), value, range);
            }
        }
        if let Some(radius) = self.truncation_radius {
            faults.number("settings.truncation_radius", radius, 1e-15..=1e30, "");
        }
        if let Some(smoothness) = self.smoothness {
            faults.number("settings.smoothness", smoothness, 0.01..=1000.0, "");
        }
        self.check_that_all_apply(request, faults);
    }

    fn check_that_all_apply(&self, request: &Request, faults: &mut Faults) {
        if !self.fix_sampling() {
            return;
        }
        let (method, exercise) = (request.method, &request.contract.decisions());
        let stepped = (
            request.market.assets.iter().any(|asset| !asset.volatility.is_lognormal()),
            "cev, local_volatility and heston, whose steps are not exact",
        );
        let regression = (matches!(method, Method::Ls | Method::Vf), "method ls or vf");
        let wsm = (method == Method::Wsm, "method wsm");
        let decides = wsm.0 && *exercise != Exercise::European;
        let neighbours = (
            decides && self.rule != Some(Rule::Kernel),
            "method wsm with rule nearest_neighbour and early exercise",
        );
        let plain_mesh =
            (decides && self.mesh == Some(Mesh::Plain), "method wsm with mesh plain and early exercise");
        let is_line = |asset: &Asset| asset.volatility.factors() == 1;
        let series = (
            plain_mesh.0 && stepped.0 && matches!(&request.market.assets[..], [asset] if is_line(asset)),
            "method wsm with mesh plain and early exercise, on one asset with cev or local_volatility",
        );
        let dense_owner = format!("American exercise, or more than {FEW_DATES} dates");
        let dual = (
            self.upper_bound != Some(false) && *exercise != Exercise::European,
            "the upper bound of a Bermudan or American contract",
        );
        let sampled = (!method.is_deterministic(), "the sampled methods ls, vf, wsm and qtm");
        for (name, given, own) in [
            ("training_paths", self.training_paths.is_some(), sampled),
            ("test_paths", self.test_paths.is_some(), sampled),
            ("upper_bound", self.upper_bound.is_some(), sampled),
            ("time_steps", self.time_steps.is_some(), stepped),
            ("degree", self.degree.is_some(), regression),
            ("basis", self.basis.is_some(), regression),
            ("grid_size", self.grid_size.is_some(), (method == Method::Qtm, "method qtm")),
            ("mesh", self.mesh.is_some(), wsm),
            ("rule", self.rule.is_some(), wsm),
            ("neighbours", self.neighbours.is_some(), neighbours),
            ("truncation_radius", self.truncation_radius.is_some(), plain_mesh),
            ("density_order", self.density_order.is_some(), series),
            ("outer_paths", self.outer_paths.is_some(), dual),
            ("inner_paths", self.inner_paths.is_some(), dual),
            ("exercise_steps", self.exercise_steps.is_some(), (exercise.is_dense(), dense_owner.as_str())),
        ] {
            let (applies, owner) = if sampled.0 { own } else { sampled };
            if given && !applies {
                faults.invalid(
                    format_args!("settings.{name}"),
                    format_args!("would be ignored: it applies only to {owner}"),
                );
            }
        }
    }
}
