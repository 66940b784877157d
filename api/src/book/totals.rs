//! The sums over a revalued book, for people to read.

use std::fmt::{self, Display};

use super::outcome::Outcome;
use super::tail::Tail;
use crate::text::printable;
use crate::wire::reply::Sums;
use crate::wire::request::Scenarios;

#[derive(Default)]
pub struct Totals {
    priced: usize,
    failed: usize,
    unconverged: usize,
    warned: usize,
    sums: Sums,
    /// Of the scenarios; and the confidence of their value at risk.
    labels: Vec<String>,
    confidence: f64,
    /// With every position at the worse end of its interval, and at the better.
    range: (f64, f64),
    /// By place in the market: the name, and delta, gamma and vega if a trade has Greeks on it.
    by_asset: Vec<(String, Option<[f64; 3]>)>,
    /// Rho and theta.
    overall: Option<[f64; 2]>,
}

impl Totals {
    pub(super) fn new(names: &[Option<&str>], scenarios: &Scenarios, confidence: f64) -> Self {
        let names =
            (1..).zip(names).map(|(number, name)| name.map_or_else(|| format!("asset {number}"), printable));
        let labels: Vec<_> = scenarios.labels().map(|label| printable(&label)).collect();
        Self {
            by_asset: names.map(|name| (name, None)).collect(),
            sums: Sums::zero(labels.len()),
            labels,
            confidence,
            ..Self::default()
        }
    }

    pub fn is_partial(&self) -> bool {
        self.failed > 0 || !self.sums.gaps.is_empty()
    }

    /// Call it in the book's order, so that the sums do not depend on the threads.
    pub fn add(&mut self, outcome: &Outcome) {
        let Ok(valued) = &outcome.valued else {
            self.failed += 1;
            return;
        };
        let quantity = valued.position.quantity;
        let (at_low, at_high) = (quantity * valued.low, quantity * valued.high);
        self.priced += 1;
        self.unconverged += usize::from(!valued.converged);
        self.warned += usize::from(!valued.warnings.is_empty());
        self.sums.add(&valued.sums);
        self.range = (self.range.0 + at_low.min(at_high), self.range.1 + at_low.max(at_high));

        let Some(greeks) = &valued.greeks else { return };
        for (i, &place) in valued.position.assets.iter().enumerate() {
            let sums = self.by_asset[place].1.get_or_insert_default();
            for (sum, list) in sums.iter_mut().zip([&greeks.delta, &greeks.gamma, &greeks.vega]) {
                *sum += quantity * list[i].value;
            }
        }
        for (sum, greek) in self.overall.get_or_insert_default().iter_mut().zip([&greeks.rho, &greeks.theta])
        {
            *sum += quantity * greek.value;
        }
    }
}

impl Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "trades       {} priced", self.priced)?;
        for (count, what) in [
            (self.failed, "failed and left out"),
            (self.unconverged, "not converged"),
            (self.warned, "with warnings"),
        ] {
            if count > 0 {
                write!(f, ", {count} {what}")?;
            }
        }
        // Whoever picks out one line must not take a part of the book for the whole.
        let label = |what| {
            format!("{:12} ", format!("{} {what}", if self.failed == 0 { "total" } else { "partial" }))
        };
        let [value, low, high] = [self.sums.value, self.range.0, self.range.1].map(Amount);
        writeln!(f, "\n{}{value}, between {low} and {high}", label("value"))?;
        if !self.labels.is_empty() {
            let Tail { value_at_risk, expected_shortfall, worst } =
                Tail::of(&self.sums.changes, self.confidence);
            let label = |what| {
                format!("{:12} ", format!("{}{what}", if self.is_partial() { "partial " } else { "" }))
            };
            let percent = (1e8 * self.confidence).round() / 1e6;
            writeln!(
                f,
                "{}{}, a loss at {percent}% over {} scenarios",
                label("VaR"),
                Amount(value_at_risk),
                self.labels.len()
            )?;
            writeln!(f, "{}{}, the mean loss beyond that share", label("ES"), Amount(expected_shortfall))?;
            let loss = Amount(0.0 - self.sums.changes[worst]);
            writeln!(f, "{}{loss}, the loss in {}", label("worst"), self.labels[worst])?;
        }

        let Some([rho, theta]) = self.overall else { return Ok(()) };
        writeln!(f, "{}{}\n{}{}", label("rho"), Amount(rho), label("theta"), Amount(theta))?;
        writeln!(f, "{:12} {:>14} {:>14} {:>14}", "asset", "delta", "gamma", "vega")?;
        for (name, sums) in &self.by_asset {
            if let Some([delta, gamma, vega]) = sums.map(|sums| sums.map(Amount)) {
                writeln!(f, "{name:12} {delta:>14} {gamma:>14} {vega:>14}")?;
            }
        }
        Ok(())
    }
}

/// With two decimal places, or more where that leaves fewer than six digits.
struct Amount(f64);

impl Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let places = if self.0 == 0.0 { 2.0 } else { (5.0 - self.0.abs().log10().floor()).clamp(2.0, 12.0) };
        f.pad(&format!("{:.*}", places as usize, self.0))
    }
}
