//! Prices American and Bermudan options with an interval that holds the price.
//!
//! A [`Job`] checks a [`Request`]. Pricing it fits an exercise rule by regression, a stochastic mesh or a
//! quantization tree, and bounds the value from below and above until the interval is as narrow as asked. On one
//! asset, an integral equation or finite differences do without sampling.
//! The work runs on the current rayon pool, and gives the same bits on any number of threads.
//!
//! ```
//! use snell_pricing::*;
//!
//! let contract = Contract::new(Right::Put, Underlying::Single, 100.0, 3.0, Exercise::ANY_TIME);
//! let assets = vec![Asset::lognormal(100.0, 0.2, 0.0)];
//! let request = Request::new(contract, Market { rate: Rate::Flat(0.08), assets, correlation: None });
//!
//! let memory_budget = 1 << 30;
//! let valuation = Job::new(request, memory_budget)?.price(&Watch::default())?;
//! assert!(valuation.interval.low < 6.9322 && 6.9322 < valuation.interval.high);
//! assert!(valuation.interval.width() < 0.07);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | For | Use |
//! |---|---|
//! | A narrower interval, or more time | [`Request::accuracy`]; check [`Valuation::converged`] |
//! | Greeks and moved markets | [`Request::greeks`], [`Request::scenarios`] |
//! | Curves, cash dividends, skew | [`Rate`], [`Asset::dividends`], [`Volatility`] |
//! | Implied volatilities by strike | [`ImpliedSurface`] |
//! | A model of your own | [`Diffusion`] |
//! | Exercise or hold | [`Job::fit_rule`] |
//! | The volatility that gives a price | [`ImpliedVolatility`]; for many quotes, [`Chain`] |
//! | The cost in advance | [`Job::forecast`], [`Job::compare`] |
//! | Progress and cancellation | [`Watch`] |
//!
//! Without optimisation the vector kernels are far too slow for the default time limit. Build with `--release`,
//! or add this to your `Cargo.toml`:
//!
//! ```toml
//! [profile.dev.package."*"]
//! opt-level = 3
//! ```

mod basis;
mod bounds;
mod chain;
mod contract;
mod input;
mod job;
mod market;
mod math;
mod methods;
mod model;
mod outcome;
mod paths;
mod planner;
mod regression;
mod risk;
pub mod simd;
pub mod simulator;
mod solvers;
mod surface;
mod timeline;
mod watch;

pub use chain::Chain;
pub use input::*;
pub use job::{ExerciseRule, ImpliedVolatility, Job};
pub use outcome::*;
pub use planner::calibrate;
pub use surface::Slice;
pub use watch::{Phase, Stopped, Watch};
