//! Which engine answers a request.

use super::Job;
use crate::contract::{Trade, Vanilla};
use crate::methods::SampledMethod;
use crate::solvers::{Solver, formula};
use crate::{Method, Refusal, RefusalKind, Request};

/// A method, with `auto` resolved.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Engine {
    Solver(Solver),
    Sampled(SampledMethod),
}

#[derive(Clone, Copy, Debug)]
pub struct Route {
    /// The value, where a formula gives it and the engine need not run.
    pub formula: Option<f64>,
    pub engine: Engine,
}

impl Engine {
    /// The sampled ones first, and then the solvers, the quicker first.
    pub const ALL: [Self; 6] = [
        Self::Sampled(SampledMethod::Ls),
        Self::Sampled(SampledMethod::Vf),
        Self::Sampled(SampledMethod::Wsm),
        Self::Sampled(SampledMethod::Qtm),
        Self::Solver(Solver::Integral),
        Self::Solver(Solver::Pde),
    ];

    pub fn method(self) -> Method {
        match self {
            Self::Sampled(method) => method.into(),
            Self::Solver(Solver::Integral) => Method::Integral,
            Self::Solver(Solver::Pde) => Method::Pde,
        }
    }

    fn named(method: Method) -> Option<Self> {
        Self::ALL.into_iter().find(|engine| engine.method() == method)
    }

    /// The input that keeps it from pricing the trade.
    pub fn obstacle(self, trade: &Trade) -> Option<&'static str> {
        match (self, trade.vanilla()) {
            (Self::Solver(solver), Some(option)) => solver.obstacle(option),
            (Self::Sampled(SampledMethod::Ls), _) | (Self::Sampled(_), Some(_)) => None,
            (_, None) => Some("a barrier or a note"),
        }
    }

    /// A solver where one can, and otherwise `ls`, whose rule is the best at a given effort.
    fn preferred(request: &Request, trade: &Trade) -> Self {
        let solves = |engine: &Self| matches!(engine, Self::Solver(_)) && engine.obstacle(trade).is_none();
        let solver = Self::ALL.into_iter().find(solves).filter(|_| !request.settings.fix_sampling());
        solver.unwrap_or(Self::Sampled(SampledMethod::Ls))
    }
}

/// Refuses a method that was asked for by name and cannot price the trade, and a trade that none can.
pub fn check(request: &Request, trade: &Trade) -> Result<(), Refusal> {
    if let Some(input) = Engine::named(request.method).and_then(|engine| engine.obstacle(trade)) {
        let able = Engine::preferred(request, trade).method().name();
        let message = format!(
            "{} cannot take {input}; auto chooses a method that can, which is {able}",
            request.method.name()
        );
        return Err(Refusal::new(RefusalKind::Invalid, "method", message));
    }
    if request.contract.exercise.is_american() && !trade.is_dense() {
        let message = "cannot be american: no bound on exercise between dates is known for this payoff";
        return Err(Refusal::new(RefusalKind::Invalid, "contract.exercise", message.into()));
    }
    Ok(())
}

impl Job {
    /// What `auto` takes. Only `pde` on two factors can be slower than sampling. Its default width is the narrower, so
    /// it then gives way only to a `width` that was asked for, or to the time limit.
    pub(super) fn recommended(&self) -> Engine {
        /// Nominal seconds within which no sampled price ends.
        const QUICK: f64 = 0.01;
        let (request, preferred) = (&self.request, Engine::preferred(&self.request, &self.trade));
        if preferred != Engine::Solver(Solver::Pde)
            || self.trade.market.factors() == 1
            || self.route.formula.is_some()
        {
            return preferred;
        }
        let (one, _) = Solver::Pde.cost(self.option(), self.typical_width().1, request.greeks);
        let seconds = one * self.prices_without_sampling() as f64;
        let allowed = if request.accuracy.width.is_some() {
            0.0
        } else {
            request.accuracy.time_limit.as_secs_f64() / 2.0
        };
        if seconds <= allowed.max(QUICK) {
            return preferred;
        }
        let planner = self.planner(SampledMethod::Ls);
        let cost = planner.check().is_ok().then(|| self.sampling_cost(&planner));
        match cost.is_some_and(|cost| cost.reaches_width && cost.seconds < seconds) {
            true => Engine::Sampled(SampledMethod::Ls),
            false => preferred,
        }
    }
}

impl Route {
    /// Whether the price is sampled, or is a basket that only sampling can take over from `integral`.
    pub fn may_sample(self, trade: &Trade) -> bool {
        self.formula.is_none()
            && (matches!(self.engine, Engine::Sampled(_))
                || Engine::Solver(Solver::Pde).obstacle(trade).is_some())
    }

    /// A method that was asked for by name runs even where a formula is known, unless nothing is left to chance.
    /// Without early exercise, `integral` is the formula.
    pub fn of(request: &Request, trade: &Trade) -> Self {
        let left_to_snell = request.method == Method::Auto && !request.settings.fix_sampling();
        let by_formula = |option: Vanilla| match request.method {
            _ if !left_to_snell && request.method != Method::Integral => None,
            _ if formula::is_black(option) => Some(option.european_on(&trade.market.assets[0])),
            // The limits take longer to compare than they could save here.
            _ if trade.market.assets.len() == 1 && Solver::Integral.obstacle(option).is_none() => None,
            _ => option.pinned_value(),
        };
        // A scenario may put the trade beyond the solver that was named, as by opening a second boundary.
        let named = Engine::named(request.method).filter(|engine| engine.obstacle(trade).is_none());
        Self {
            formula: trade.vanilla().and_then(|option| option.certain_value().or_else(|| by_formula(option))),
            engine: named.unwrap_or_else(|| Engine::preferred(request, trade)),
        }
    }
}
