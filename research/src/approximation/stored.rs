//! What is written to disk. Every later release must read it: add only fields that have a default.

use serde::{Deserialize, Serialize};

/// Everything that is known before a run. Each curve has an entry for each of `steps`.
#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub steps: Vec<u64>,
    /// Slopes are fitted from this step on.
    pub fit_from: u64,
    pub notes: Vec<String>,
    /// One for each algorithm.
    pub problems: Vec<Theory>,
    pub variants: Vec<Variant>,
}

#[derive(Serialize, Deserialize)]
pub struct Theory {
    pub algorithm: Option<String>,
    pub constants: Vec<Named<f64>>,
    /// Lists of rows; a vector is one row.
    pub matrices: Vec<Named<Vec<Vec<f64>>>>,
    /// `Iₖ`. It ends early if it overflows, and so does `transient`.
    pub leading_term: Vec<f64>,
    /// `‖Πⱼ(I − βⱼΔ)(θ₀ − θ*)‖²`: what is left of the start.
    pub transient: Vec<f64>,
}

#[derive(Serialize, Deserialize)]
pub struct Named<T> {
    pub name: String,
    pub value: T,
}

#[derive(Serialize, Deserialize)]
pub struct Variant {
    /// An index into `Plan::problems`.
    pub problem: usize,
    pub sigma: Option<f64>,
    pub beta: Vec<f64>,
    pub gamma: Option<Vec<f64>>,
    pub checks: Vec<Check>,
}

#[derive(Serialize, Deserialize)]
pub struct Check {
    pub assumption: String,
    pub condition: String,
    pub holds: bool,
    pub margin: Option<Margin>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Margin {
    /// The side that should be larger, over the other.
    Ratio(f64),
    /// The side that should be larger, less the other.
    Difference(f64),
}

/// One run's squared errors at `Plan::steps`, for as long as it has not diverged.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    /// `‖θₖ − θ*‖²`
    pub theta_error: Vec<f64>,
    /// `‖wₖ − w*‖²`; empty where there is no w, and so is `tracking_error`.
    pub w_error: Vec<f64>,
    /// `‖wₖ − A₂₂⁻¹(b₂ − A₂₁θₖ)‖²`
    pub tracking_error: Vec<f64>,
    /// The projected Bellman error of `θₖ`. This and the next four are empty but for temporal differences.
    pub bellman_error: Vec<f64>,
    /// `‖Φθₖ − v‖²`; empty where the true value `v` does not exist.
    pub value_error: Vec<f64>,
    /// The same three errors of the mean of `θ₀, …, θₖ`.
    pub averaged_theta_error: Vec<f64>,
    pub averaged_bellman_error: Vec<f64>,
    pub averaged_value_error: Vec<f64>,
    /// In the coordinates of the configuration; empty if the run diverged.
    pub final_theta: Vec<f64>,
    pub final_averaged_theta: Vec<f64>,
    /// The step at which divergence was seen.
    pub diverged_at: Option<u64>,
}
