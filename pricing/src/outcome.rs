//! What pricing returns. Money is in the currency of the spots.

use std::time::Duration;

use crate::{Method, Refusal, Settings};

/// A sample mean with its standard error.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Estimate {
    pub value: f64,
    pub std_error: f64,
}

impl Estimate {
    pub(crate) fn times(self, factor: f64) -> Self {
        Self { value: self.value * factor, std_error: self.std_error * factor.abs() }
    }
}

/// A derivative of the price.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Greek {
    pub value: f64,
    /// Of sampling alone, so zero where nothing was sampled.
    pub std_error: f64,
    /// An estimate of how far, to either side, endless sampling would still be off, or `pde` is. It is never negative.
    pub bias: f64,
}

impl Greek {
    pub(crate) fn sure(value: f64) -> Self {
        Self { value, ..Self::default() }
    }

    /// From coarser grids and from finer ones, whose difference is its bias.
    pub(crate) fn on_grids([coarse, fine]: [f64; 2]) -> Self {
        Self { value: fine, std_error: 0.0, bias: (fine - coarse).abs() }
    }

    pub(crate) fn times(self, factor: f64) -> Self {
        Self {
            value: self.value * factor,
            std_error: self.std_error * factor.abs(),
            bias: self.bias * factor.abs(),
        }
    }

    /// The errors add up, since they may come from the same paths.
    pub(crate) fn plus(self, other: Self) -> Self {
        let Self { value, std_error, bias } = other;
        Self { value: self.value + value, std_error: self.std_error + std_error, bias: self.bias + bias }
    }
}

impl From<Estimate> for Greek {
    fn from(Estimate { value, std_error }: Estimate) -> Self {
        Self { value, std_error, bias: 0.0 }
    }
}

/// Derivatives of the price. Lists are by asset, and each optional one is there where its [`Risk`](crate::Risk) is asked for.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Greeks {
    /// Per unit of spot.
    pub delta: Vec<Greek>,
    /// Of each asset's delta, per unit of its own spot.
    pub gamma: Vec<Greek>,
    /// Per 1.00 added to each of the asset's quoted volatilities.
    pub vega: Vec<Greek>,
    /// Per 1.00 added to every zero rate.
    pub rho: Greek,
    /// Per year that passes, with the spots and dates still. Forward rates and variances stay at their dates, so curves
    /// roll down.
    pub theta: Greek,
    /// Of the row's delta, per unit of the column's spot. Its diagonal is `gamma`.
    pub cross_gamma: Option<Vec<Vec<Greek>>>,
    /// Per 1.00 added to the correlation of a pair, in both its entries. The diagonal is zero.
    pub correlation: Option<Vec<Vec<Greek>>>,
    /// By asset, and then by point of its curve or slice of its surface. Any other volatility is one bucket.
    pub vega_buckets: Option<Vec<Vec<Greek>>>,
    /// By point of the rate curve. A flat rate is one bucket.
    pub rho_buckets: Option<Vec<Greek>>,
    /// Per 1.00 added to the asset's yield. A future has none, and gets zero.
    pub dividend_yield: Option<Vec<Greek>>,
}

/// The contract's value under a [`Scenario`](crate::Scenario).
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ScenarioValue {
    pub price: f64,
    /// From the price in today's market. Where it is sampled, both markets take the same random numbers.
    pub change: Estimate,
    /// An estimate of how far the change may be off besides sampling: by a rule, a grid or an interpolation.
    pub bias: f64,
}

/// What stands behind an interval: sampling at a confidence (`statistical`), the error estimate of a
/// deterministic method (`numerical`), or a formula (`exact`).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "wire", derive(serde::Serialize, serde::Deserialize, utoipa::ToSchema))]
#[cfg_attr(feature = "wire", serde(rename_all = "snake_case"))]
pub enum IntervalKind {
    Statistical,
    Numerical,
    Exact,
}

/// Holds the value of the contract as requested, with at least this confidence.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
    pub confidence: f64,
    pub kind: IntervalKind,
}

impl Interval {
    pub fn width(&self) -> f64 {
        self.high - self.low
    }
}

/// Wall-clock time by phase, pilots included.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Timings {
    pub fit: Duration,
    pub lower: Duration,
    pub upper: Duration,
}

/// The answer to a [`Request`](crate::Request). Every number is finite.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Valuation {
    /// Best estimate; always inside `interval`.
    pub price: f64,
    pub interval: Interval,
    /// What the fitted rule earns on fresh paths. Absent where nothing was sampled.
    pub lower_bound: Option<Estimate>,
    /// The dual bound, with the allowance for American exercise. Absent where it was not sampled.
    pub upper_bound: Option<Estimate>,
    /// The method's own, biased estimate from its training paths.
    pub in_sample_estimate: Option<f64>,
    /// Where they were asked for.
    pub greeks: Option<Greeks>,
    /// One for each of the request's, as far as the time limit allowed. A scenario that leaves no valid market, such as a
    /// negative volatility, fails alone, as does one that had no time while a later one had.
    pub scenarios: Vec<Result<ScenarioValue, Refusal>>,
    /// Whether the width was reached, on enough time steps and with all that was asked for. If not, `warnings` says why.
    pub converged: bool,
    pub warnings: Vec<String>,
    /// As resolved: with `settings` and the seed, it gives the same bits again.
    pub method: Method,
    pub settings: Settings,
    pub timings: Timings,
}

/// What a method is predicted to cost on this machine, beside what theory says of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Forecast {
    pub method: Method,
    /// `None` where it is infinite, and for the methods that take one asset only.
    pub semitractability_index: Option<f64>,
    /// Whether the index is zero.
    pub semitractable: bool,
    /// log₁₀ of the published bound on operations, with its unknown constants set to 1.
    pub log10_work_bound: f64,
    /// Wall-clock time, at most the time limit.
    pub time: Duration,
    /// Peak memory.
    pub bytes: usize,
    /// Memory that the work does not go past, even where it proves harder than predicted.
    pub most_bytes: usize,
    /// Whether the width is predicted to be reached within the time limit.
    pub reachable: bool,
}

/// The flat volatility at which a contract is worth a given price.
#[derive(Clone, Debug, PartialEq)]
pub struct Implied {
    pub volatility: f64,
    /// The method that priced the contract.
    pub method: Method,
    pub warnings: Vec<String>,
}

/// What the quotes of a [`Chain`](crate::Chain) imply.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ChainValuation {
    /// In the order of the request.
    pub quotes: Vec<ImpliedQuote>,
    /// Empty unless it was to be fitted. The quotes' volatilities are then under this curve.
    pub yield_curve: Vec<crate::Point>,
    /// Empty unless it was to be fitted.
    pub volatility_surface: Vec<crate::Slice>,
    pub warnings: Vec<String>,
}

/// Whether a quote's mid implies a volatility (`ok`), or why not: it is under the value at zero volatility
/// (`below_floor`) or over that at 1,000% (`above_cap`), many volatilities give it (`no_vega`), no time is left
/// (`expired`), or the quote is faulty (`invalid`).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "wire", derive(serde::Serialize, utoipa::ToSchema))]
#[cfg_attr(feature = "wire", serde(rename_all = "snake_case"))]
pub enum QuoteStatus {
    Ok,
    BelowFloor,
    AboveCap,
    NoVega,
    Expired,
    Invalid,
}

impl QuoteStatus {
    pub const ALL: [Self; 6] =
        [Self::Ok, Self::BelowFloor, Self::AboveCap, Self::NoVega, Self::Expired, Self::Invalid];

    pub fn name(self) -> &'static str {
        ["ok", "below_floor", "above_cap", "no_vega", "expired", "invalid"][self as usize]
    }
}

/// The flat volatilities of one quote, where its prices imply any.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ImpliedQuote {
    pub status: QuoteStatus,
    /// Of the mid, as are `delta` and `vega`.
    pub volatility: Option<f64>,
    pub bid_volatility: Option<f64>,
    pub ask_volatility: Option<f64>,
    pub delta: Option<f64>,
    pub vega: Option<f64>,
    /// Whether to exercise today.
    pub exercise: bool,
}

impl ImpliedQuote {
    /// Without any volatility.
    pub fn new(status: QuoteStatus) -> Self {
        let [volatility, bid_volatility, ask_volatility, delta, vega] = [None; 5];
        Self { status, volatility, bid_volatility, ask_volatility, delta, vega, exercise: false }
    }
}

/// A moment at which the holder may have to decide.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct State {
    /// In years from now.
    pub time: f64,
    /// One an asset.
    pub spots: Vec<f64>,
    /// The variance then, for a Heston asset and no other.
    pub variance: Option<f64>,
    /// With a barrier: whether it has been touched by then. An observation at that very time is applied.
    pub touched: Option<bool>,
    /// For a note with memory: the coupons that are still missed after that time's payment.
    pub missed_coupons: Option<usize>,
}

impl State {
    pub fn new(time: f64, spots: Vec<f64>) -> Self {
        Self { time, spots, variance: None, touched: None, missed_coupons: None }
    }

    pub fn with_variance(self, variance: f64) -> Self {
        Self { variance: Some(variance), ..self }
    }
}

/// Exercise or hold, with both values as of the state's time. They are the holder's, so a note's issuer calls where the
/// payoff is the smaller.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Decision {
    pub exercise: bool,
    pub payoff: f64,
    pub continuation: f64,
}
