//! What a caller asks for, and the checks that stand between it and the mathematics.

mod chain;
mod contract;
mod curve;
mod exercise;
mod market;
mod options;
mod refusal;
mod scenario;
mod surface;
mod terms;
mod volatility;

pub use chain::{ChainRequest, Quote};
pub use contract::{Contract, Right, Underlying};
pub use curve::{Dividend, Point, Rate};
pub use exercise::Exercise;
pub use market::{Asset, Correlation, Market};
pub use options::{Accuracy, Basis, Mesh, Method, Rule, Settings};
pub(crate) use refusal::Faults;
pub use refusal::{FieldError, Refusal, RefusalKind};
pub use scenario::{AssetShift, MAX_SCENARIOS, Scenario};
pub(crate) use surface::LEAST_QUOTE;
pub use surface::{ImpliedSurface, MAX_SLICES};
pub use terms::{Barrier, BarrierKind, Note};
pub use volatility::{Diffusion, Heston, MAX_VOLATILITY, Surface, Volatility};

/// Most points of a curve or along one side of a surface, and most cash dividends of an asset.
pub const MAX_POINTS: usize = 1_000;
/// Most assets of one contract.
pub const MAX_ASSETS: usize = 500;
/// Most assets of a market from which contracts take theirs.
pub const MAX_MARKET_ASSETS: usize = 50_000;
/// Most exercise dates of a Bermudan contract, and most time steps.
pub const MAX_DATES: usize = 5_000;
/// Most steps that stand in for American exercise.
pub const MAX_EXERCISE_STEPS: usize = 80_000;
/// A Bermudan with more dates than this is treated like an American: on as many of them as the width needs.
pub const FEW_DATES: usize = 250;
/// Largest seed: every JSON parser holds integers up to here exactly.
pub const MAX_SEED: u64 = (1 << 53) - 1;

/// Years within which two times are the same: rounding in the caller's arithmetic.
pub(crate) const SAME_TIME: f64 = 1e-9;

const FRACTION: &str = "; this is a fraction, not percent (0.2 means 20%)";

/// A Greek beyond the usual five: `cross_gamma` and `correlation` by pair of assets, `vega_buckets` and `rho_buckets` by
/// point of a curve, and `yield` by asset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "wire", derive(serde::Serialize, serde::Deserialize, utoipa::ToSchema))]
#[cfg_attr(feature = "wire", serde(rename_all = "snake_case"))]
pub enum Risk {
    CrossGamma,
    Correlation,
    VegaBuckets,
    RhoBuckets,
    Yield,
}

/// One pricing question. [`Job::new`](crate::Job::new) checks it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    pub contract: Contract,
    pub market: Market,
    pub method: Method,
    pub accuracy: Accuracy,
    pub settings: Settings,
    pub seed: u64,
    /// Whether to give the Greeks too.
    pub greeks: bool,
    /// Further Greeks to give. Any of them implies `greeks`.
    pub risk: Vec<Risk>,
    /// Moves of the market under which to value the contract too.
    pub scenarios: Vec<Scenario>,
}

impl Request {
    /// The request for a price alone, with every choice left to Snell.
    pub fn new(contract: Contract, market: Market) -> Self {
        let (method, accuracy, settings) = Default::default();
        Self {
            contract,
            market,
            method,
            accuracy,
            settings,
            seed: 0,
            greeks: false,
            risk: vec![],
            scenarios: vec![],
        }
    }

    /// What small prices are small beside: the largest spot that the payoff uses, or a basket's size if that is less,
    /// times the notional; and the notional alone for a note or on performances.
    pub(crate) fn scale(&self) -> f64 {
        if self.contract.note.is_some() || self.contract.initial_fixings.is_some() {
            return self.contract.notional;
        }
        let weight = |i: usize| {
            if let Underlying::Basket(weights) = &self.contract.on { weights[i].abs() } else { 1.0 }
        };
        let holdings = self.market.assets.iter().enumerate().map(|(i, asset)| (asset.spot, weight(i)));
        let (largest, total) = holdings
            .filter(|(_, weight)| *weight > 0.0)
            .fold((0.0, 0.0), |(largest, total), (spot, weight)| (spot.max(largest), total + spot * weight));
        f64::min(largest, total) * self.contract.notional
    }

    /// Refuses with every fault that shows without arithmetic on the whole market.
    pub(crate) fn check(&self) -> Result<(), Refusal> {
        let mut faults = Faults::default();
        self.contract.check(&self.market.assets, &mut faults);
        self.market.check(self.contract.maturity, &mut faults);
        self.check_models(&mut faults);
        self.accuracy.check(&mut faults);
        self.settings.check(self, &mut faults);
        Scenario::check_places(&self.scenarios, &self.market, &mut faults);
        faults.count("seed", self.seed, 0..=MAX_SEED);
        faults.finish()?;
        Scenario::check_all(&self.scenarios)
    }

    /// Refuses an asset that cannot be priced within this contract.
    fn check_models(&self, faults: &mut Faults) {
        let Self { contract, market, .. } = self;
        let several = market.assets.len() > 1;
        let geometric = several && contract.on == Underlying::Geometric;
        for (i, asset) in market.assets.iter().enumerate().take(MAX_ASSETS) {
            let weight = match &contract.on {
                Underlying::Basket(weights) => weights.get(i).copied().unwrap_or(0.0),
                _ => 1.0,
            };
            let fault = match asset.volatility {
                _ if several && asset.volatility.factors() > 1 => "is for a market of one asset",
                Volatility::Heston(_) if weight < 0.0 => "needs a positive weight",
                Volatility::Cev { beta, .. } if beta > 1.0 && weight * contract.right.sign() > 0.0 => {
                    "has beta above 1, where the discounted price is no martingale and a payoff that rises with it has no one price"
                }
                Volatility::Curve(_) if geometric && self.greeks => {
                    "cannot give the Greeks of a geometric mean, which need flat volatilities"
                }
                _ if geometric && !asset.volatility.is_lognormal() => {
                    "cannot be part of a geometric mean, which is priced as one lognormal asset"
                }
                _ => "",
            };
            if !fault.is_empty() {
                faults.invalid(format_args!("market.assets[{i}].{}", asset.volatility.field()), fault);
            }
            if geometric && asset.dividends.iter().any(|dividend| dividend.counts(contract.maturity)) {
                faults.invalid(
                    format_args!("market.assets[{i}].dividends"),
                    "cannot be part of a geometric mean, which is priced as one lognormal asset; give a dividend_yield",
                );
            }
        }
    }
}
