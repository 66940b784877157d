//! A checked request, the route that it takes, and what can be done with it.

mod deterministic;
mod exercise;
mod forecast;
mod implied;
mod report;
mod risk;
mod route;
mod sampled;
mod scenarios;

use std::sync::OnceLock;

pub use exercise::ExerciseRule;
pub use implied::ImpliedVolatility;
use route::{Engine, Route};

use crate::contract::Trade;
use crate::market::{check_surfaces, repair_rounding};
use crate::methods::SampledMethod;
use crate::planner::{Pilot, Planner};
use crate::risk::greeks;
use crate::{Method, Refusal, Request, SAME_TIME, Stopped, Valuation, Watch};

/// A request that has passed every check. Its work runs on the current rayon pool.
pub struct Job {
    pub(crate) request: Request,
    pub(crate) trade: Trade,
    route: Route,
    warnings: Vec<String>,
    memory_budget: usize,
    pilot: OnceLock<Box<Pilot>>,
}

impl Job {
    /// Checks the request, and refuses it if the least work that it asks for needs more than `memory_budget` bytes.
    /// Work that Snell chooses stays within the budget.
    pub fn new(mut request: Request, memory_budget: usize) -> Result<Self, Refusal> {
        request.greeks |= !request.risk.is_empty();
        request.check()?;
        let mut warnings = request.market.extrapolations(request.contract.maturity);
        warnings.extend(check_surfaces(&request.market, request.contract.maturity)?);
        let trade = Trade::new(&request.contract, &request.market).or_else(|refusal| {
            let market = &mut request.market;
            let repaired = market.correlation.as_ref().and_then(|given| repair_rounding(given, market.assets.len()));
            let Some((correlation, change)) = repaired else { return Err(refusal) };
            warnings.push(format!(
                "{} is not a possible correlation, so the nearest one within its rounding was taken; no entry moved by more than {change:.1e}",
                refusal.errors[0].field
            ));
            market.correlation = Some(correlation);
            Trade::new(&request.contract, &request.market)
        })?;
        route::check(&request, &trade)?;
        let job = Self { warnings, ..Self::routed(request, trade, memory_budget) };
        // A scenario may take the trade beyond its formula.
        if let Engine::Sampled(method) = job.route.engine
            && (job.route.formula.is_none()
                || !job.request.scenarios.is_empty() && job.trade.market.maturity > SAME_TIME)
        {
            job.planner(method).check()?;
        }
        if job.route.may_sample(&job.trade) {
            greeks::check(&job.request, &job.trade, memory_budget)?;
        }
        Ok(job)
    }

    fn routed(request: Request, trade: Trade, memory_budget: usize) -> Self {
        let mut job = Self {
            route: Route::of(&request, &trade),
            request,
            trade,
            warnings: vec![],
            memory_budget,
            pilot: OnceLock::new(),
        };
        if job.request.method == Method::Auto {
            job.route.engine = job.recommended();
        }
        job
    }

    /// Prices. At the time limit it returns the interval reached so far, so the only error is [`Stopped::Cancelled`].
    pub fn price(&self, watch: &Watch) -> Result<Valuation, Stopped> {
        let mut valuation = match self.route {
            Route { formula: None, engine: Engine::Sampled(method) } => {
                // From within the pool, since each parallel loop would otherwise wait for a thread to wake.
                rayon::scope(|_| self.price_by_sampling(method, watch))?
            }
            _ => self.price_without_sampling(watch)?,
        };
        valuation.warnings.extend_from_slice(&self.warnings);
        Ok(valuation)
    }

    /// What to know of the request itself, such as a curve that ends early. A [`Valuation`] repeats these.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn planner(&self, method: SampledMethod) -> Planner<'_> {
        Planner::new(&self.request, &self.trade, method, self.memory_budget)
    }

    fn pilot(&self) -> &Pilot {
        // Not `get_or_init`: the pilot's own tasks could take up other work that waits for it.
        if self.pilot.get().is_none() {
            let _ = self.pilot.set(Pilot::run(&self.trade).into());
        }
        self.pilot.wait()
    }
}
