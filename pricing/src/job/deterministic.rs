//! The routes that sample nothing: a formula, `integral` and `pde`.

use super::{Engine, Job};
use crate::contract::Vanilla;
use crate::methods::SampledMethod;
use crate::solvers::{Solution, Solver, Wanted, formula};
use crate::watch::Clock;
use crate::{Interval, IntervalKind, Method, Risk, Stopped, Timings, Valuation, Watch};

/// The default width is the larger of these shares of the price, for each factor, and of the largest spot.
const SHARE_OF_PRICE: f64 = 1e-4;
const SHARE_OF_SPOT: f64 = 1e-7;

impl Job {
    pub(super) fn option(&self) -> Vanilla<'_> {
        self.trade.vanilla().expect("only a vanilla takes a formula or a solver")
    }

    /// The width wanted of a deterministic method if this is the value, both in the trade's unit.
    pub(super) fn numerical_width(&self, value: f64) -> f64 {
        self.request.accuracy.width.map_or(self.default_width(value), |width| width / self.trade.unit)
    }

    fn default_width(&self, value: f64) -> f64 {
        let market = &self.trade.market;
        let spot = market.assets.iter().map(|asset| asset.spot).fold(0.0, f64::max);
        (SHARE_OF_PRICE * market.factors().min(2) as f64 * value).max(SHARE_OF_SPOT * spot)
    }

    pub(super) fn price_without_sampling(&self, watch: &Watch) -> Result<Valuation, Stopped> {
        let (request, trade) = (&self.request, &self.trade);
        let clock = Clock::new(watch, request.accuracy.time_limit.mul_f64(0.99));
        let (solution, method) = self.solve(|value| self.numerical_width(value), clock)?;
        watch.check()?;
        if method == Method::Integral
            && !self.is_certified(&solution)
            && self.planner(SampledMethod::Ls).check().is_ok()
        {
            let mut valuation = self.price_by_sampling(SampledMethod::Ls, watch)?;
            valuation.warnings.extend(self.note_of_another_method(valuation.method));
            return Ok(valuation);
        }
        let Solution { value, error, .. } = solution;
        let converged = self.route.formula.is_some() || 2.0 * error <= self.numerical_width(value);
        let mut warnings = vec![];
        if request.settings.fix_sampling() {
            warnings.push(
                "the value is known exactly, so nothing was sampled and the settings had no effect".into(),
            );
        }
        warnings.extend(self.note_of_another_method(method));
        if !converged {
            let cause = match clock.check() {
                Ok(()) => format!("it is finer than {} can certify", method.name()),
                Err(_) => "the time limit passed".into(),
            };
            let width = self.numerical_width(value) * trade.unit;
            warnings.push(format!("the width {width:.3e} was not reached: {cause}"));
        }
        let mut valuation = Valuation {
            price: value * trade.unit,
            interval: Interval {
                low: (value - error).max(self.option().intrinsic()).min(value) * trade.unit,
                high: (value + error) * trade.unit,
                confidence: request.accuracy.confidence,
                kind: if self.route.formula.is_some() {
                    IntervalKind::Exact
                } else {
                    IntervalKind::Numerical
                },
            },
            lower_bound: None,
            upper_bound: None,
            in_sample_estimate: None,
            greeks: self.with_risk(solution, clock)?,
            scenarios: vec![],
            converged,
            warnings,
            method,
            settings: request.settings,
            timings: Timings::default(),
        };
        self.add_scenarios_without_sampling(&mut valuation, watch, clock)?;
        super::report::note_what_is_missing(request, &mut valuation);
        Ok(valuation)
    }

    /// Where `integral` misses even the default width, its error estimate is in doubt, and another method takes over.
    fn is_certified(&self, solution: &Solution) -> bool {
        2.0 * solution.error <= self.default_width(solution.value)
    }

    fn note_of_another_method(&self, used: Method) -> Option<String> {
        (self.request.method == Method::Integral && used != Method::Integral)
            .then(|| format!("integral could not certify its result, so {} gave the price", used.name()))
    }

    /// With the method that repeats it. The solution is not certified where only sampling could take over.
    pub(super) fn solve(
        &self,
        width: impl Fn(f64) -> f64,
        clock: Clock,
    ) -> Result<(Solution, Method), Stopped> {
        let (option, greeks) = (self.option(), self.request.greeks);
        if let Some(value) = self.route.formula {
            let sensitivities = greeks.then(|| formula::sensitivities(option, value));
            return Ok((Solution::new(value, 0.0, sensitivities), self.request.method));
        }
        let wanted = Wanted {
            greeks,
            by_yield: self.trade.is_geometric_mean(),
            by_pair: self.request.risk.contains(&Risk::Correlation),
        };
        let narrower = |value| width(value).min(self.default_width(value));
        if self.route.engine == Engine::Solver(Solver::Integral)
            && let Some(solution) = Solver::Integral.solve(option, narrower, wanted, clock)?
            && (self.is_certified(&solution) || Solver::Pde.obstacle(option).is_some())
        {
            return Ok((solution, Method::Integral));
        }
        Ok((Solver::Pde.solve(option, width, wanted, clock)?.expect("pde always answers"), Method::Pde))
    }
}
