//! When a contract may be stopped, and the checks of any list of its times.

use super::{FEW_DATES, Faults, MAX_DATES, SAME_TIME};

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

/// The times must rise and, if they are `to_maturity`, end there.
pub(super) fn check_times(list: &str, times: &[f64], maturity: f64, to_maturity: bool, faults: &mut Faults) {
    if times.len() > MAX_DATES {
        return faults
            .past_limit(list, format_args!("has {} times, past the limit of {MAX_DATES}", times.len()));
    }
    for (i, &time) in times.iter().enumerate() {
        let field = format_args!("{list}[{i}]");
        if !(0.0..=maturity + SAME_TIME).contains(&time) {
            faults.invalid(field, format_args!("must be between 0 and the maturity {maturity}, not {time}"));
        } else if i > 0 && time <= times[i - 1] {
            faults.invalid(field, format_args!("must come after the time before it, {}", times[i - 1]));
        }
    }
    match times.last().filter(|_| to_maturity) {
        None if to_maturity => faults.invalid(list, "needs at least one time"),
        Some(last) if *last < maturity - SAME_TIME => faults.invalid(
            list,
            format_args!("ends at {last}, before the maturity {maturity}: add the maturity, or shorten it"),
        ),
        _ => {}
    }
}
