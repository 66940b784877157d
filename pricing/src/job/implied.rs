//! The flat volatility at which a contract on one asset is worth a given price.

use super::{Engine, Job};
use crate::input::Faults;
use crate::math::inversion::{Inverse, LEAST_VOLATILITY, MOST_DOUBT, ROUNDING, Start, invert};
use crate::math::normal::exchange_value;
use crate::solvers::{Solution, Solver};
use crate::watch::Clock;
use crate::{
    Forecast, Implied, MAX_VOLATILITY, Method, Refusal, RefusalKind, Request, Right, Stopped, Volatility,
    Watch,
};

/// A checked query: which volatility gives this price?
pub struct ImpliedVolatility {
    /// At zero volatility.
    job: Job,
    /// In the trade's unit.
    price: f64,
}

impl ImpliedVolatility {
    /// The volatility of the request's one asset is a placeholder. Of CEV, `beta` stays.
    pub fn new(mut request: Request, price: f64) -> Result<Self, Refusal> {
        let mut faults = Faults::default();
        faults.number("price", price, 0.0..=1e30, "");
        if request.market.assets.len() > 1 {
            faults.invalid("market.assets", "must hold one asset: one price implies one volatility");
        }
        for (field, given) in
            [("barrier", request.contract.barrier.is_some()), ("note", request.contract.note.is_some())]
        {
            if given {
                faults.invalid(
                    format_args!("contract.{field}"),
                    "has no implied volatility: its price need not rise with the volatility",
                );
            }
        }
        if Method::SAMPLED.contains(&request.method) {
            faults.invalid("method", "must be auto, integral or pde: a sampled price is too noisy to invert");
        }
        for (field, given) in [
            ("settings", request.settings.fix_sampling()),
            ("greeks", request.greeks),
            ("risk", !request.risk.is_empty()),
            ("scenarios", !request.scenarios.is_empty()),
        ] {
            if given {
                faults.invalid(field, "would be ignored: it applies only to a price");
            }
        }
        faults.finish()?;
        for asset in &mut request.market.assets {
            asset.volatility = match asset.volatility {
                Volatility::Cev { beta, .. } => Volatility::Cev { volatility: 0.0, beta },
                _ => Volatility::Flat(0.0),
            };
        }
        let job = Job::new(request, usize::MAX)?;
        if matches!(job.route.engine, Engine::Sampled(_)) {
            let message = "must be positive: on a short asset, the price does not depend on the volatility";
            return Err(Refusal::new(RefusalKind::Invalid, "contract.weights", message.into()));
        }
        // Volatility then gives the asset a chance to survive, so a put can lose by it.
        if job.option().payoff.right == Right::Put
            && job.trade.market.discounted_forwards(job.trade.market.maturity)[0] == 0.0
        {
            let message = "exceed the asset's worth, so the put's price does not rise with the volatility";
            return Err(Refusal::new(RefusalKind::Invalid, "market.assets[0].dividends", message.into()));
        }
        Ok(Self { price: price / job.trade.unit, job })
    }

    /// What [`solve`](Self::solve) is predicted to cost. It runs on one thread.
    pub fn forecast(&self) -> Forecast {
        const PRICES: u32 = 5;
        let one = self.job_at(0.3).forecast(1);
        Forecast { time: (one.time * PRICES).min(self.job.request.accuracy.time_limit), ..one }
    }

    /// Refuses, at the field `price`, where no volatility gives the price or many do.
    pub fn solve(&self, watch: &Watch) -> Result<Result<Implied, Refusal>, Stopped> {
        let (option, unit, price) = (self.job.option(), self.job.trade.unit, self.price);
        let least = self.job.route.formula.expect("without volatility the value is certain");
        let (intrinsic, rounding) =
            (option.intrinsic(), if least > 0.0 { ROUNDING * least.max(1.0) } else { 0.0 });
        let refuse = |message: String| Ok(Err(Refusal::new(RefusalKind::Invalid, "price", message)));
        let shown = |value: f64| (value * unit) as f32;
        let floor = match least > intrinsic + rounding {
            true => format!("{}, the value at zero volatility", shown(least)),
            false => format!("the intrinsic value {}", shown(intrinsic)),
        };
        if price < intrinsic - rounding {
            return refuse(format!(
                "is below the intrinsic value {}, so no volatility gives it",
                shown(intrinsic)
            ));
        } else if price < least - rounding {
            return refuse(format!("is below {floor}, so no volatility gives it"));
        } else if self.job_at(1.0).option().is_certain() {
            return refuse(format!(
                "implies no unique volatility: at any, the contract is worth {}",
                shown(least)
            ));
        } else if price <= least + rounding {
            return refuse(format!(
                "equals {floor}, so the volatility is not unique: every small one gives it"
            ));
        }

        let clock = Clock::new(watch, self.job.request.accuracy.time_limit);
        let mut method = self.job.route.engine.method();
        let found = invert(price - least, self.european_start(least), MAX_VOLATILITY, |volatility, vega| {
            clock.check()?;
            let job = self.job_at(volatility);
            let least_width = if job.route.engine == Engine::Solver(Solver::Pde) { 1e-7 } else { 1e-11 };
            let asked = job.request.accuracy.width.map(|width| width / unit);
            let width = asked.unwrap_or((1e-4 * vega).max(least_width));
            let (Solution { value, error, .. }, used) = job.solve(|_| width, clock)?;
            method = used;
            Ok((value - least, error + rounding))
        })?;
        match found {
            Inverse::Above(excess) => refuse(format!(
                "is above {}, the value at the largest volatility, {MAX_VOLATILITY}",
                shown(least + excess)
            )),
            Inverse::Below => {
                refuse(format!("is too near {floor}: the volatility is under {LEAST_VOLATILITY}"))
            }
            Inverse::At { volatility, doubt, .. } if doubt > MOST_DOUBT => refuse(format!(
                "implies no unique volatility: about {volatility:.3}, vega is too small to tell one from another"
            )),
            Inverse::At { volatility, .. } => {
                Ok(Ok(Implied { volatility, method, warnings: self.job.warnings.clone() }))
            }
        }
    }

    fn job_at(&self, volatility: f64) -> Job {
        let Job { request, trade, memory_budget, .. } = &self.job;
        Job::routed(
            request.clone(),
            trade.in_market(trade.market.with_volatility_shifts(|_| volatility)),
            *memory_budget,
        )
    }

    /// Where a European option has the same time value.
    fn european_start(&self, least: f64) -> Start {
        let option = self.job.option();
        let time = option.market.maturity;
        // One that is exercised at once without volatility is judged by its spot.
        let (asset, strike) = match least > 0.0 && least <= option.intrinsic() {
            true => (option.market.assets[0].spot, option.payoff.strike),
            false => (option.market.discounted_forwards(time)[0], option.discounted_strike(time)),
        };
        let time_value = |volatility: f64, _| {
            Ok::<_, Stopped>((
                exchange_value(asset.min(strike), asset.max(strike), volatility * time.sqrt()),
                1e-3 * (self.price - least),
            ))
        };
        let plain = Start { volatility: 0.3, elasticity: 1.0 };
        match invert(self.price - least, plain, MAX_VOLATILITY, time_value) {
            Ok(Inverse::At { volatility, elasticity, .. }) => Start { volatility, elasticity },
            _ => plain,
        }
    }
}
