//! Which variant did best, and how sure that is: interquartile means and their paired differences, after
//! Agarwal, Schwarzer, Castro, Courville and Bellemare (2021).

use super::Scale;
use crate::statistics::{ByRun, ENOUGH_RUNS, Estimate, interquartile_mean, mean, pairs};

#[derive(Clone, Copy, PartialEq)]
pub enum Better {
    Higher,
    Lower,
}

/// The one number of each run by which variants are compared.
pub struct Scores {
    /// Such as "final reward".
    pub name: &'static str,
    pub better: Better,
    pub scale: Scale,
    /// Each variant's label and scores. One with no scores is not ranked.
    pub variants: Vec<(String, ByRun<f64>)>,
}

/// One variant against another, on the runs that both have.
pub struct Difference {
    pub pairs: usize,
    /// The first one's interquartile mean less the second one's.
    pub estimate: Estimate,
    /// The share of the pairs in which the first did better. A tie counts as half.
    pub wins: f64,
}

impl Difference {
    pub fn between(scores: [&ByRun<f64>; 2], better: Better) -> Option<Self> {
        let win = |&(own, other): &(f64, f64)| {
            if own == other { 0.5 } else { f64::from((own > other) == (better == Better::Higher)) }
        };
        let wins: Vec<f64> = pairs(scores).iter().map(win).collect();
        let estimate = Estimate::paired(scores, interquartile_mean, |own, other| own - other)?;
        Some(Self { pairs: wins.len(), estimate, wins: mean(&wins) })
    }

    /// Whether the interval rests on enough runs, and leaves out zero.
    pub fn is_clear(&self) -> bool {
        self.pairs >= ENOUGH_RUNS && self.estimate.interval.is_some_and(|(low, high)| low > 0.0 || high < 0.0)
    }

    /// The estimate, the share of wins, and whether it is clear.
    pub fn cells(difference: Option<&Self>) -> [String; 3] {
        let Some(own) = difference else { return [(); 3].map(|()| super::table::ABSENT.into()) };
        let verdict = if own.is_clear() { "yes" } else { "no" };
        [super::estimate(Some(own.estimate)), format!("{:.0}%", 100.0 * own.wins), verdict.into()]
    }
}

/// For a report whose bootstrap intervals rest on these numbers of runs.
pub fn few_runs_warning(mut runs: impl Iterator<Item = usize>) -> Option<String> {
    runs.any(|count| (2..ENOUGH_RUNS).contains(&count)).then(|| {
        format!(
            "With fewer than {ENOUGH_RUNS} runs a bootstrap interval is only the range of the runs, and holds the \
             truth far less often than 95%, so no difference counts as clear. Raise runs to add to this folder."
        )
    })
}
