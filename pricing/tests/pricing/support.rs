//! Contracts and assertions that the tests share.

use std::time::Duration;

use snell_pricing::*;

/// A value with some of its fields changed.
macro_rules! amend {
    ($base:expr, $($field:ident = $value:expr),+) => {{
        let ($($field,)+) = ($($value,)+);
        let mut amended = $base;
        $(amended.$field = $field;)+
        amended
    }};
}
pub(crate) use amend;

pub const METHODS: [Method; 4] = [Method::Ls, Method::Vf, Method::Wsm, Method::Qtm];
pub const MEMORY: usize = 1 << 30;

pub fn asset(spot: f64, volatility: f64, dividend_yield: f64) -> Asset {
    Asset::lognormal(spot, volatility, dividend_yield)
}

/// Independent assets. The confidence is high, so that a sound interval fails in no test, and so is the time limit.
pub fn request(
    right: Right,
    on: Underlying,
    strike: f64,
    maturity: f64,
    exercise: Exercise,
    rate: f64,
    assets: Vec<Asset>,
) -> Request {
    let correlation = (assets.len() > 1).then_some(Correlation::Uniform(0.0));
    let mut request = Request::new(
        Contract::new(right, on, strike, maturity, exercise),
        Market { rate: Rate::Flat(rate), assets, correlation },
    );
    request.accuracy = Accuracy { width: None, confidence: 0.9999, time_limit: Duration::from_secs(120) };
    request
}

pub fn single(
    right: Right,
    strike: f64,
    maturity: f64,
    exercise: Exercise,
    rate: f64,
    asset: Asset,
) -> Request {
    request(right, Underlying::Single, strike, maturity, exercise, rate, vec![asset])
}

/// The put of Belomestny, Kaledin and Schoenmakers.
pub fn put(exercise: Exercise) -> Request {
    single(Right::Put, 100.0, 3.0, exercise, 0.08, asset(100.0, 0.2, 0.0))
}

/// The max-call of Broadie and Glasserman, with nine dates.
pub fn max_call(assets: usize) -> Request {
    request(
        Right::Call,
        Underlying::Max,
        100.0,
        3.0,
        Exercise::Count(9),
        0.05,
        vec![asset(100.0, 0.2, 0.1); assets],
    )
}

pub trait Adjust {
    fn by(self, method: Method) -> Self;
    fn within(self, width: f64) -> Self;
    fn correlated(self, rho: f64) -> Self;
    fn with(self, settings: Settings) -> Self;
}

impl Adjust for Request {
    fn by(self, method: Method) -> Self {
        amend!(self, method = method)
    }

    fn within(self, width: f64) -> Self {
        amend!(self, accuracy = Accuracy { width: Some(width), ..self.accuracy })
    }

    fn correlated(self, rho: f64) -> Self {
        amend!(self, market = Market { correlation: Some(Correlation::Uniform(rho)), ..self.market.clone() })
    }

    fn with(self, settings: Settings) -> Self {
        amend!(self, settings = settings)
    }
}

/// Small, fixed samples.
pub fn quick(training_paths: usize) -> Settings {
    Settings {
        training_paths: Some(training_paths),
        test_paths: Some(4096),
        outer_paths: Some(64),
        inner_paths: Some(32),
        ..Settings::default()
    }
}

/// Prices, and checks what holds of every valuation.
#[track_caller]
pub fn price(request: &Request) -> Valuation {
    let valuation = Job::new(request.clone(), MEMORY).unwrap().price(&Watch::default()).unwrap();
    let Interval { low, high, .. } = valuation.interval;
    assert!(
        0.0 <= low && low <= valuation.price && valuation.price <= high && high.is_finite(),
        "{valuation:?}"
    );
    for bound in [valuation.lower_bound, valuation.upper_bound].into_iter().flatten() {
        assert!(bound.value.is_finite() && bound.std_error.is_finite(), "{valuation:?}");
    }
    assert!(valuation.converged || !valuation.warnings.is_empty(), "{valuation:?}");
    valuation
}

/// Of scenarios that all have a price: each change with its bias.
pub fn changes(valuation: &Valuation) -> Vec<Greek> {
    valuation
        .scenarios
        .iter()
        .map(|value| value.as_ref().unwrap())
        .map(|value| Greek { bias: value.bias, ..value.change.into() })
        .collect()
}

/// The interval reaches the width asked for, and holds a value that is known to within `tolerance`.
#[track_caller]
pub fn assert_holds(request: &Request, value: f64, tolerance: f64) -> Valuation {
    let valuation = price(request);
    let Interval { low, high, .. } = valuation.interval;
    assert!(low - tolerance <= value && value <= high + tolerance, "{value} is outside {valuation:?}");
    assert!(valuation.converged && high - low <= request.accuracy.width.unwrap_or(f64::MAX), "{valuation:?}");
    valuation
}
