//! Forecasts: nominal seconds turned into this machine's, beside what theory says.

use std::time::Duration;

use super::{Engine, Job};
use crate::planner::{CostEstimate, ProblemSize, seconds_here};
use crate::solvers::Solver;
use crate::{Forecast, Method};

/// Nominal seconds of a search's first fits and samples, whose blocks are few and cold.
const START: f64 = 0.03;

/// Nominal seconds and bytes of a formula.
const FORMULA: (f64, usize) = (2e-6, 1 << 14);

impl Job {
    /// What [`price`](Self::price) is predicted to cost on `threads` threads.
    pub fn forecast(&self, threads: usize) -> Forecast {
        self.forecast_by(self.route.engine, threads)
    }

    /// What [`fit_rule`](Self::fit_rule) is predicted to cost on `threads` threads.
    pub fn forecast_rule(&self, threads: usize) -> Forecast {
        let (engine, option) = (self.route.engine, self.trade.vanilla());
        let (width, relative_width) = self.typical_width();
        let (seconds, bytes) = match (engine, option) {
            (_, Some(option)) if option.is_certain() => FORMULA,
            (Engine::Sampled(method), _) => {
                let (_, costs) =
                    self.planner(method).rule_effort(self.request.accuracy.time_limit.as_secs_f64());
                // States that the rule has not seen take another.
                return self.scaled(engine, CostEstimate::fixed(costs.fit, 2 * costs.bytes), width, threads);
            }
            (Engine::Solver(Solver::Pde), Some(option)) => Solver::Pde.cost(option, relative_width, false),
            // It fits nothing, and prices each state as it comes.
            _ => FORMULA,
        };
        self.scaled(engine, CostEstimate::fixed(seconds, bytes), width, 1)
    }

    /// The method that `auto` takes, and a forecast for each method that can price the contract.
    pub fn compare(&self, threads: usize) -> (Method, Vec<Forecast>) {
        let able = Engine::ALL.into_iter().filter(|engine| engine.obstacle(&self.trade).is_none());
        (self.recommended().method(), able.map(|engine| self.forecast_by(engine, threads)).collect())
    }

    fn forecast_by(&self, engine: Engine, threads: usize) -> Forecast {
        let (request, has_formula) = (&self.request, self.route.formula.is_some());
        if let (Engine::Sampled(method), false) = (engine, has_formula) {
            let planner = self.planner(method);
            let (alone, width) = (self.price_cost(&planner), planner.goal.width(self.pilot().value()));
            // The width needs only the price to end within its share of the time.
            let of_share = CostEstimate { seconds: alone.seconds / self.share_of_price(), ..alone };
            let [whole, of_share] =
                [self.with_risk_cost(alone), of_share].map(|cost| self.scaled(engine, cost, width, threads));
            return Forecast { reachable: of_share.reachable, ..whole };
        }
        // With more volatility, the formula may no longer hold.
        let wildest =
            request.scenarios.iter().max_by(|a, b| a.volatility_shift.total_cmp(&b.volatility_shift));
        if let Some(moved) =
            wildest.filter(|_| has_formula).and_then(|wildest| self.under(wildest, request.method).ok())
        {
            let one = moved.forecast_by(engine, threads);
            return Forecast {
                time: (one.time * request.scenarios.len() as u32).min(request.accuracy.time_limit),
                ..one
            };
        }
        let (width, relative_width) = self.typical_width();
        let (seconds, bytes) = match (engine, self.trade.vanilla().filter(|_| !has_formula)) {
            (Engine::Solver(solver), Some(option)) => solver.cost(option, relative_width, request.greeks),
            _ => FORMULA,
        };
        self.scaled(
            engine,
            CostEstimate::fixed(seconds * self.prices_without_sampling() as f64, bytes),
            width,
            1,
        )
    }

    /// A deterministic method's width for an option at the money: in the trade's unit, and as a share of the value.
    pub(super) fn typical_width(&self) -> (f64, f64) {
        let value = (0.4 * self.trade.market.typical_deviation(0.0)).clamp(1e-6, 1.0);
        (self.numerical_width(value), self.numerical_width(value) / value)
    }

    fn scaled(&self, engine: Engine, cost: CostEstimate, width: f64, threads: usize) -> Forecast {
        let (request, method) = (&self.request, engine.method());
        let (exercise, maturity) = (&request.contract.exercise, request.contract.maturity);
        let size = ProblemSize {
            epsilon: (width * self.trade.unit / request.scale()).clamp(1e-30, 0.5),
            assets: request.market.assets.len() as f64,
            dates: (!exercise.is_american()).then(|| exercise.times(maturity, 1).len() as f64),
            maturity: maturity.max(1e-9),
            smoothness: request.settings.smoothness.unwrap_or(1.0),
        };
        let scalar = if method.is_deterministic() { cost.seconds } else { cost.seconds.min(START) };
        let (seconds, limit) =
            (seconds_here(cost.seconds - scalar, scalar, threads), request.accuracy.time_limit.as_secs_f64());
        Forecast {
            method,
            semitractability_index: size.index(method),
            semitractable: size.index(method) == Some(0.0),
            log10_work_bound: size.log10_work(method),
            time: Duration::from_secs_f64(seconds.min(limit)),
            bytes: cost.bytes + threads * cost.bytes_per_thread,
            most_bytes: cost.most_bytes + threads * cost.bytes_per_thread,
            reachable: cost.reaches_width && seconds <= limit,
        }
    }
}
