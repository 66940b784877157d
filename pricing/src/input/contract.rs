//! The option: what it pays, and when it may be exercised.

use super::{FEW_DATES, Faults, MAX_DATES, SAME_TIME};

/// Whether the holder receives `underlying − strike` (call) or `strike − underlying` (put).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "wire", derive(serde::Serialize, serde::Deserialize, utoipa::ToSchema))]
#[cfg_attr(feature = "wire", serde(rename_all = "snake_case"))]
pub enum Right {
    Call,
    Put,
}

impl Right {
    /// The `±` of `max(±(f(S) − K), 0)`.
    pub(crate) fn sign(self) -> f64 {
        match self {
            Self::Call => 1.0,
            Self::Put => -1.0,
        }
    }
}

/// The `f(S)` that is compared with the strike.
#[derive(Clone, Debug, PartialEq)]
pub enum Underlying {
    /// The market's only asset.
    Single,
    Max,
    Min,
    Geometric,
    /// `Σ wᵢSᵢ`, one weight an asset. A negative weight makes a spread.
    Basket(Vec<f64>),
}

/// When the holder may exercise.
#[derive(Clone, Debug, PartialEq)]
pub enum Exercise {
    /// At any time from `from`, in years, on.
    American { from: f64 },
    /// At maturity.
    European,
    /// Bermudan, at `kT/n` for `k = 1..n`.
    Count(usize),
    /// Bermudan, at these rising times in years. The last is the maturity; 0 is now.
    Times(Vec<f64>),
}

impl Exercise {
    /// American, with exercise now included.
    pub const ANY_TIME: Self = Self::American { from: 0.0 };

    pub(crate) fn is_american(&self) -> bool {
        matches!(self, Self::American { .. })
    }

    /// The times of a Bermudan or European contract, rising; for an American, the ends of `steps` even steps.
    pub(crate) fn times(&self, maturity: f64, steps: usize) -> Vec<f64> {
        // Counted back from the maturity, which the last one then is exactly.
        let even = |from: f64, first: usize, count: usize| {
            (first..=count)
                .map(|k| {
                    if k == 0 {
                        from
                    } else {
                        maturity - (maturity - from) * (count - k) as f64 / count as f64
                    }
                })
                .collect()
        };
        match self {
            Self::American { from } => even(from.min(maturity), 0, if *from < maturity { steps } else { 0 }),
            Self::European => vec![maturity],
            Self::Count(count) => even(0.0, 1, *count),
            Self::Times(times) => {
                times.iter().map(|&time| if time < maturity - SAME_TIME { time } else { maturity }).collect()
            }
        }
    }

    /// The first time of exercise.
    pub(crate) fn first(&self, maturity: f64) -> f64 {
        match self {
            Self::American { from } => *from,
            Self::European => maturity,
            Self::Count(count) => maturity / *count as f64,
            Self::Times(times) => times[0],
        }
    }

    /// What is left of it at `time`, which becomes now.
    pub(crate) fn seen_from(&self, time: f64, maturity: f64) -> Self {
        match self {
            Self::American { from } => Self::American { from: (from - time).max(0.0) },
            Self::European => Self::European,
            _ => {
                let waits = self.times(maturity, 1).into_iter().map(|date| date - time);
                Self::Times(
                    waits
                        .filter(|wait| *wait > -SAME_TIME)
                        .map(|wait| if wait < SAME_TIME { 0.0 } else { wait })
                        .collect(),
                )
            }
        }
    }

    /// Whether fewer dates and an allowance stand in for all the chances to exercise.
    pub(crate) fn is_dense(&self) -> bool {
        match self {
            Self::American { .. } => true,
            Self::European => false,
            Self::Count(count) => *count > FEW_DATES,
            Self::Times(times) => times.len() > FEW_DATES,
        }
    }
}

/// An option that pays `max(±(f(S) − K), 0)` when exercised.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Contract {
    pub right: Right,
    pub on: Underlying,
    /// In the currency of the spots. It may be negative on a basket with a negative weight.
    pub strike: f64,
    /// In years.
    pub maturity: f64,
    pub exercise: Exercise,
}

impl Contract {
    /// With no further terms.
    pub fn new(right: Right, on: Underlying, strike: f64, maturity: f64, exercise: Exercise) -> Self {
        Self { right, on, strike, maturity, exercise }
    }

    pub(super) fn check(&self, assets: usize, faults: &mut Faults) {
        match &self.on {
            Underlying::Basket(weights) if weights.iter().any(|weight| *weight < 0.0) => {
                faults.number("contract.strike", self.strike, -1e15..=1e15, "");
            }
            _ => {
                let hint = if self.strike < 0.0 {
                    "; only a basket with a negative weight takes a negative one"
                } else {
                    ""
                };
                faults.number("contract.strike", self.strike, 0.0..=1e15, hint);
            }
        }
        faults.number("contract.maturity", self.maturity, 0.0..=100.0, "; it is in years");
        match &self.on {
            Underlying::Single if assets > 1 => faults.invalid(
                "contract.on",
                format_args!("is needed for {assets} assets: max, min, geometric or basket"),
            ),
            Underlying::Basket(weights) => check_weights(weights, assets, faults),
            _ => {}
        }
        match &self.exercise {
            Exercise::Count(count) => faults.count("contract.exercise_count", *count, 1..=MAX_DATES),
            Exercise::Times(times) => check_times(times, self.maturity, faults),
            Exercise::American { from } if !(0.0..=self.maturity).contains(from) => faults.invalid(
                "contract.exercise_from",
                format_args!("must be between 0 and the maturity {}, not {from}", self.maturity),
            ),
            Exercise::American { .. } | Exercise::European => {}
        }
    }
}

fn check_weights(weights: &[f64], assets: usize, faults: &mut Faults) {
    if weights.len() != assets {
        return faults
            .invalid("contract.weights", format_args!("has {} weights for {assets} assets", weights.len()));
    }
    for (i, &weight) in weights.iter().enumerate() {
        faults.number(format_args!("contract.weights[{i}]"), weight, -1e15..=1e15, "");
    }
    if weights.iter().all(|&weight| weight == 0.0) {
        faults.invalid("contract.weights", "are all zero, so the basket holds nothing");
    }
}

fn check_times(times: &[f64], maturity: f64, faults: &mut Faults) {
    const FIELD: &str = "contract.exercise_times";
    let Some(&last) = times.last() else {
        return faults.invalid(FIELD, "needs at least one time");
    };
    if times.len() > MAX_DATES {
        return faults
            .past_limit(FIELD, format_args!("has {} times, past the limit of {MAX_DATES}", times.len()));
    }
    for (i, &time) in times.iter().enumerate() {
        let field = format_args!("{FIELD}[{i}]");
        if !(0.0..=maturity + SAME_TIME).contains(&time) {
            faults.invalid(field, format_args!("must be between 0 and the maturity {maturity}, not {time}"));
        } else if i > 0 && time <= times[i - 1] {
            faults.invalid(field, format_args!("must come after the time before it, {}", times[i - 1]));
        }
    }
    if last < maturity - SAME_TIME {
        faults.invalid(
            FIELD,
            format_args!("ends at {last}, before the maturity {maturity}: add the maturity, or shorten it"),
        );
    }
}
