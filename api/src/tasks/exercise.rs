//! Deciding between exercise and holding, with a rule that is fitted once.

use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use snell_pricing::{ExerciseRule, State, Watch};

use super::rule_cache::{RuleCache, RuleKey};
use super::{CheckedJob, Demand, Limits, Observer, Task};
use crate::wire::reply::ExerciseReply;
use crate::wire::request::ExerciseRequest;
use crate::wire::{ApiError, json};

/// What the slowest rule takes to decide on one state.
const TIME_A_STATE: Duration = Duration::from_micros(10);

pub struct ExerciseTask {
    checked: CheckedJob,
    states: Vec<State>,
    cache: Arc<RuleCache<ExerciseRule>>,
    key: RuleKey,
    observer: &'static dyn Observer,
}

impl ExerciseTask {
    /// Callers share no rules, since a hit would tell one what another trades.
    pub fn read(
        body: &[u8],
        limits: Limits,
        cache: Arc<RuleCache<ExerciseRule>>,
        caller: impl Debug,
        observer: &'static dyn Observer,
    ) -> Result<Self, ApiError> {
        let (resolved, states) = json::read::<ExerciseRequest>(body)?.resolve()?;
        let key = RuleKey::new(&(caller, &resolved.request));
        let checked = CheckedJob::new(resolved, limits)?;
        checked.job.check_states(&states)?;
        Ok(Self { checked, states, cache, key, observer })
    }

    fn fit(&self, watch: &Watch) -> Result<Arc<ExerciseRule>, ApiError> {
        let rule = Arc::new(self.checked.job.fit_rule(watch)?);
        let held = self.cache.insert(self.key.clone(), Arc::clone(&rule), rule.bytes());
        self.observer.rule_fitted(held);
        Ok(rule)
    }
}

impl Task for ExerciseTask {
    /// JSON: many decisions take too long to write on an HTTP worker.
    type Output = Vec<u8>;

    fn demand(&self, threads: usize) -> Demand {
        let fit = match self.cache.get(&self.key) {
            Some(rule) if rule.is_fitted() => Demand::default(),
            _ => self.checked.job.forecast_rule(threads).into(),
        };
        Demand { time: fit.time + TIME_A_STATE * self.states.len() as u32, ..fit }
    }

    fn time_limit(&self) -> Duration {
        self.checked.time_limit
    }

    fn waiting_bytes(&self) -> usize {
        self.checked.waiting_bytes + self.key.bytes()
    }

    fn run(&self, watch: &Watch) -> Result<Vec<u8>, ApiError> {
        let kept = self.cache.get(&self.key);
        let cached = kept.is_some();
        self.observer.rule_sought(cached);
        let rule = kept.map_or_else(|| self.fit(watch), Ok)?;
        let decisions = rule.decide(&self.states, watch)?;
        let warnings = self.checked.job.warnings().to_vec();
        json::write(&ExerciseReply::new(decisions, &rule, warnings, self.checked.seed, cached))
    }
}
