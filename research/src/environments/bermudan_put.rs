//! Optimal stopping as a task: at each exercise date, hold (0) or exercise (1) a put on `snell-pricing`'s paths.

use std::num::NonZeroUsize;

use anyhow::{Context, Result, anyhow};
use rand::rngs::ChaCha12Rng;
use serde::{Deserialize, Serialize};
use snell_pricing::simulator::{Simulator, Visit};
use snell_pricing::{
    Asset, Contract, Exercise, Job, MAX_DATES, Market, Rate, Request, Right, Underlying, Watch,
};

use super::{Environment, Shape, Step};
use crate::runner::values::{ensure_within, whole};

const KEY: &str = "environment.bermudan-put";
const PRICING_MEMORY_BYTES: usize = 1 << 30;

/// A put on one lognormal asset without dividends, exercisable on `dates` even dates after today.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Put {
    spot: f64,
    strike: f64,
    /// In years.
    maturity: f64,
    rate: f64,
    volatility: f64,
    #[serde(deserialize_with = "whole")]
    dates: usize,
}

impl Put {
    fn job(&self) -> Result<Job> {
        let Self { spot, strike, maturity, rate, volatility, dates } = *self;
        // The observation divides by these three, so they must not be zero as they may in pricing.
        ensure_within(&format!("{KEY}.strike"), strike, 1e-6..=1e9)?;
        ensure_within(&format!("{KEY}.maturity"), maturity, 1e-6..=100.0)?;
        ensure_within(&format!("{KEY}.volatility"), volatility, 1e-6..=5.0)?;
        ensure_within(&format!("{KEY}.dates"), dates, 1..=MAX_DATES)?;
        let exercise = Exercise::Count(dates);
        let contract = Contract::new(Right::Put, Underlying::Single, strike, maturity, exercise);
        let assets = vec![Asset::lognormal(spot, volatility, 0.0)];
        Job::new(
            Request::new(contract, Market { rate: Rate::Flat(rate), assets, correlation: None }),
            PRICING_MEMORY_BYTES,
        )
        .map_err(|refusal| {
            let fault = &refusal.errors[0];
            anyhow!("{KEY}.{}: {}", fault.field.rsplit('.').next().unwrap_or_default(), fault.message)
        })
    }

    pub(super) fn certified_interval(&self) -> Result<(f64, f64)> {
        let interval = self.job()?.price(&Watch::default()).context("cannot price the put")?.interval;
        Ok((interval.low, interval.high))
    }
}

/// The reward is the payoff discounted to today. At the maturity the put is exercised whatever the action.
pub struct Stopping {
    put: Put,
    simulator: Simulator,
    /// The last is the episode's path; the others wait their turn.
    paths: Vec<Vec<Visit>>,
    date: usize,
}

impl Stopping {
    pub fn new(put: &Put) -> Result<Self> {
        Ok(Self {
            put: *put,
            simulator: Simulator::new(&put.job()?, NonZeroUsize::MIN),
            paths: Vec::new(),
            date: 0,
        })
    }

    fn visit(&self) -> Visit {
        self.paths.last().expect("an episode starts with a reset")[self.date]
    }
}

impl Environment for Stopping {
    fn shape(&self) -> Shape {
        Shape { inputs: 2, silent_inputs: 0, actions: 2, step_limit: self.put.dates }
    }

    fn reset(&mut self, random: &mut ChaCha12Rng) {
        self.paths.pop();
        if self.paths.is_empty() {
            self.paths = self.simulator.paths(random);
        }
        self.date = 0;
    }

    /// `t/T` and `ln(S/K) / σ√T`
    fn observe(&self, observation: &mut [f32]) {
        let (Put { strike, maturity, volatility, .. }, visit) = (self.put, self.visit());
        let moneyness = (visit.underlying / strike).ln() / (volatility * maturity.sqrt());
        observation.copy_from_slice(&[(visit.time / maturity) as f32, moneyness as f32]);
    }

    fn step(&mut self, action: usize, _: &mut ChaCha12Rng) -> Step {
        if action == 1 || self.date + 1 == self.put.dates {
            return Step { reward: self.visit().discounted_payoff, terminated: true };
        }
        self.date += 1;
        Step { reward: 0.0, terminated: false }
    }

    fn forget(&mut self) {
        self.paths.clear();
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;
    use crate::statistics::Estimate;

    #[test]
    fn holding_to_the_maturity_earns_the_european_price() {
        let black_scholes = 3.8443;
        let put = Put { spot: 36.0, strike: 40.0, maturity: 1.0, rate: 0.06, volatility: 0.2, dates: 5 };
        let (mut stopping, mut random) = (Stopping::new(&put).unwrap(), ChaCha12Rng::from_seed([0; 32]));
        let episode = |_| {
            stopping.reset(&mut random);
            let reward: f64 = (0..5).map(|_| stopping.step(0, &mut random).reward).sum();
            let payoff = (40.0 - stopping.visit().underlying).max(0.0);
            assert!((reward - payoff * (-0.06f64).exp()).abs() < 1e-4);
            reward
        };
        let Estimate { value, interval } = Estimate::mean(&(0..200_000).map(episode).collect::<Vec<f64>>());
        let width = interval.map(|(low, high)| high - low).unwrap();
        assert!((value - black_scholes).abs() < width && width < 0.05, "{value} ± {width}");
    }
}
