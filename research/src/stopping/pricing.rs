//! The option that an experiment prices, and one timed price.

use std::time::Duration;
use std::{fmt, thread};

use anyhow::{Result, anyhow};
use cpu_time::ThreadTime;
use rand::RngExt;
use rand::rngs::StdRng;
use serde::{Deserialize, Serialize};
use snell_pricing::{
    self as pricing, Asset, Contract, Correlation, Exercise, Job, MAX_SEED, Market, Rate, Request,
    Underlying, Valuation, Watch,
};

const MEMORY_BYTES: usize = 4 << 30;
/// The longest allowed, so that no result depends on the speed of the machine.
const TIME_LIMIT: Duration = Duration::from_secs(86_400);

/// The methods that sample.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    Wsm,
    Ls,
    Vf,
    Qtm,
}

impl From<Method> for pricing::Method {
    fn from(method: Method) -> Self {
        match method {
            Method::Wsm => Self::Wsm,
            Method::Ls => Self::Ls,
            Method::Vf => Self::Vf,
            Method::Qtm => Self::Qtm,
        }
    }
}

impl fmt::Display for Method {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(pricing::Method::from(*self).name())
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Right {
    Call,
    Put,
}

/// The table `option`: a call or put on the largest of equal, independent lognormal assets.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Terms {
    right: Right,
    spot: f64,
    strike: f64,
    /// In years.
    maturity: f64,
    rate: f64,
    volatility: f64,
    #[serde(default)]
    dividend_yield: f64,
}

impl Terms {
    pub fn request(&self, assets: usize, exercise: Exercise, method: Method) -> Request {
        let Self { spot, strike, maturity, rate, volatility, dividend_yield, .. } = *self;
        let right = match self.right {
            Right::Call => pricing::Right::Call,
            Right::Put => pricing::Right::Put,
        };
        let on = if assets > 1 { Underlying::Max } else { Underlying::Single };
        let market = Market {
            rate: Rate::Flat(rate),
            assets: vec![Asset::lognormal(spot, volatility, dividend_yield); assets],
            correlation: (assets > 1).then_some(Correlation::Uniform(0.0)),
        };
        let mut request = Request::new(Contract::new(right, on, strike, maturity, exercise), market);
        (request.method, request.accuracy.time_limit) = (method.into(), TIME_LIMIT);
        request
    }
}

/// Checks a request. A fault is named by the key of the configuration that it came from.
pub fn job(request: Request) -> Result<Job> {
    Job::new(request, MEMORY_BYTES).map_err(|refusal| {
        let fault = &refusal.errors[0];
        let key = match fault.field.rsplit('.').next().unwrap_or_default() {
            "degree" => "degrees".into(),
            name if name == "assets" || fault.field.starts_with("settings") => name.into(),
            name => format!("option.{name}"),
        };
        anyhow!("{key}: {}", fault.message)
    })
}

/// The valuation with a seed from `stream`, and the CPU seconds that it took on one thread.
pub fn price(request: &Request, stream: &mut StdRng) -> Result<(Valuation, f64)> {
    let mut seeded = request.clone();
    seeded.seed = stream.random_range(0..=MAX_SEED);
    let job = job(seeded)?;
    let timed = || {
        let clock = ThreadTime::now();
        Ok((job.price(&Watch::default())?, clock.elapsed().as_secs_f64()))
    };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    // A plain thread waits for the pool: one of the runner's would start other runs meanwhile.
    thread::scope(|scope| scope.spawn(|| pool.install(timed)).join()).expect("pricing does not panic")
}
