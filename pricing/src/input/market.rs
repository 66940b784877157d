//! The market: a rate and correlated assets.

use super::curve::{check_dividends, check_rate, check_zero_rates};
use super::{
    Dividend, FRACTION, Faults, MAX_ASSETS, MAX_MARKET_ASSETS, Point, Rate, Refusal, SAME_TIME, Volatility,
};

/// An asset that earns the rate, less what it pays out.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Asset {
    pub spot: f64,
    pub volatility: Volatility,
    /// q, continuously compounded.
    pub dividend_yield: f64,
    /// In place of `dividend_yield` unless it is empty: zero yields, as in [`Rate::Curve`].
    pub yield_curve: Vec<Point>,
    /// In any order. Those after the maturity change nothing, and those until now are in the spot already.
    pub dividends: Vec<Dividend>,
    /// Whether the spot is a futures price. It then has no drift, no yield and no dividends, and stays fixed in rho.
    pub future: bool,
}

impl Asset {
    /// `dS = (r − q) S dt + σ S dW`, where a volatility of `0.2` means 20%.
    pub fn lognormal(spot: f64, volatility: f64, dividend_yield: f64) -> Self {
        Self { dividend_yield, ..Self::new(spot, Volatility::Flat(volatility)) }
    }

    /// A share that pays nothing.
    pub fn new(spot: f64, volatility: Volatility) -> Self {
        Self { spot, volatility, dividend_yield: 0.0, yield_curve: vec![], dividends: vec![], future: false }
    }
}

/// Correlation of the assets' Brownian motions. It may be singular.
#[derive(Clone, Debug, PartialEq)]
pub enum Correlation {
    /// The same for every pair.
    Uniform(f64),
    /// A row an asset.
    Matrix(Vec<Vec<f64>>),
}

/// Everything that the price depends on besides the contract.
#[derive(Clone, Debug)]
pub struct Market {
    pub rate: Rate,
    pub assets: Vec<Asset>,
    /// Needed for two or more assets.
    pub correlation: Option<Correlation>,
}

impl Market {
    /// Refuses what is wrong whatever the contract. Contracts may take some of the assets, so the market may
    /// lack a correlation.
    pub fn check_alone(&self) -> Result<(), Refusal> {
        let mut faults = Faults::default();
        self.check_quotes(0.0, MAX_MARKET_ASSETS, &mut faults);
        faults.finish()
    }

    /// What the reply should say of curves that end before the maturity.
    pub(crate) fn extrapolations(&self, maturity: f64) -> Vec<String> {
        let short = |points: &[Point]| points.last().is_some_and(|last| last.time < maturity - SAME_TIME);
        let mut warnings = vec![];
        if matches!(&self.rate, Rate::Curve(points) if short(points)) {
            warnings
                .push("market.rate_curve ends before the maturity, so its last forward rate goes on".into());
        }
        if let Some(i) = self.assets.iter().position(|asset| short(&asset.yield_curve)) {
            warnings.push(format!(
                "market.assets[{i}].yield_curve ends before the maturity, so its last forward yield goes on"
            ));
        }
        let ends = |asset: &Asset| matches!(&asset.volatility, Volatility::Curve(points) if short(points));
        if let Some(i) = self.assets.iter().position(ends) {
            warnings.push(format!(
                "market.assets[{i}].volatility_curve ends before the maturity, so its last volatility goes on"
            ));
        }
        warnings
    }

    pub(super) fn check(&self, maturity: f64, faults: &mut Faults) {
        self.check_quotes(maturity, MAX_ASSETS, faults);
        let count = self.assets.len();
        if self.correlation.is_none() && (2..=MAX_ASSETS).contains(&count) {
            let message = format_args!("is needed for {count} assets: one number, or correlation_matrix");
            faults.invalid("market.correlation", message);
        }
    }

    fn check_quotes(&self, maturity: f64, most_assets: usize, faults: &mut Faults) {
        self.rate.check(maturity, faults);
        let count = self.assets.len();
        if count == 0 {
            return faults.invalid("market.assets", "needs at least one asset");
        }
        if count > most_assets {
            return faults.past_limit(
                "market.assets",
                format_args!("has {count} assets, past the limit of {most_assets}"),
            );
        }
        for (i, asset) in self.assets.iter().enumerate() {
            faults.number(format_args!("market.assets[{i}].spot"), asset.spot, 1e-15..=1e15, "");
            asset.volatility.check(i, maturity, faults);
            for (name, given) in [
                ("dividend_yield", asset.dividend_yield != 0.0),
                ("yield_curve", !asset.yield_curve.is_empty()),
                ("dividends", !asset.dividends.is_empty()),
            ] {
                if asset.future && given {
                    faults.invalid(
                        format_args!("market.assets[{i}].{name}"),
                        "contradicts future: a futures price has no drift",
                    );
                }
            }
            if !asset.yield_curve.is_empty() {
                let field = format_args!("market.assets[{i}].yield_curve");
                check_zero_rates(&field, &asset.yield_curve, maturity, faults);
                if asset.dividend_yield != 0.0 {
                    faults.invalid(field, "contradicts dividend_yield: give one");
                }
            }
            check_dividends(i, &asset.dividends, faults);
            check_rate(
                &format_args!("market.assets[{i}].dividend_yield"),
                asset.dividend_yield,
                maturity,
                faults,
            );
        }
        self.check_correlation(faults);
    }

    pub(super) fn check_correlation(&self, faults: &mut Faults) {
        let count = self.assets.len();
        match &self.correlation {
            None => {}
            Some(Correlation::Uniform(rho)) => {
                faults.number("market.correlation", *rho, -1.0..=1.0, FRACTION)
            }
            Some(Correlation::Matrix(rows)) => check_matrix(rows, count, faults),
        }
    }
}

/// Shape, range and symmetry. Eigenvalues are checked where the matrix is factored.
fn check_matrix(rows: &[Vec<f64>], count: usize, faults: &mut Faults) {
    const FIELD: &str = "market.correlation_matrix";
    // Estimated matrices come with rounding in their last digits.
    const ROUNDING: f64 = 1e-9;
    if rows.len() != count {
        return faults.invalid(FIELD, format_args!("has {} rows for {count} assets", rows.len()));
    }
    if let Some(i) = rows.iter().position(|row| row.len() != count) {
        let message = format_args!("has {} entries for {count} assets", rows[i].len());
        return faults.invalid(format_args!("{FIELD}[{i}]"), message);
    }
    for (i, row) in rows.iter().enumerate() {
        for (j, &rho) in row.iter().enumerate() {
            let field = format_args!("{FIELD}[{i}][{j}]");
            if !(-1.0 - ROUNDING..=1.0 + ROUNDING).contains(&rho) {
                faults.number(field, rho, -1.0..=1.0, FRACTION);
            } else if i == j && rho < 1.0 - ROUNDING {
                faults.invalid(field, format_args!("is on the diagonal and must be 1, not {rho}"));
            } else if j < i && (rho - rows[j][i]).abs() > ROUNDING {
                faults.invalid(
                    field,
                    format_args!(
                        "is {rho}, but the matrix must be symmetric and [{j}][{i}] is {}",
                        rows[j][i]
                    ),
                );
            }
        }
    }
}
