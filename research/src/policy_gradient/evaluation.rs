//! What a trained policy earns on fresh episodes.

use std::fs;

use anyhow::{Context, Result, ensure};
use rand::SeedableRng;
use rand::rngs::ChaCha12Rng;

use super::rollout::Actor;
use super::stored::Plan;
use super::{PolicyGradient, policy_file};
use crate::environments::Simulator;
use crate::report::{Table, estimate, setting};
use crate::runner::{Experiment, Seed, Store};
use crate::statistics::Estimate;

/// The mean total reward of an episode. The policy samples its actions, and drops units, as in training.
pub(super) fn policy_value(
    actor: &mut Actor,
    simulator: &mut Simulator,
    episodes: usize,
    random: &mut ChaCha12Rng,
) -> Result<Estimate> {
    simulator.forget();
    let totals = (0..episodes).map(|_| Ok(actor.play(simulator, 1, random)?.totals().sum()));
    Ok(Estimate::mean(&totals.collect::<Result<Vec<f64>>>()?))
}

/// A row for each policy that `store` holds.
pub fn evaluate(store: &Store, episodes: usize, seed: Seed) -> Result<Table> {
    let (manifest, mut rows) = (store.manifest(), Vec::new());
    let kind = &manifest.experiment;
    ensure!(kind == PolicyGradient::NAME, "the folder holds a {kind} experiment, which has no policies");
    for (index, point) in manifest.points.iter().enumerate() {
        let plan: Plan = store.plan(index)?;
        let (mut simulator, mut actor) =
            (plan.environment.build()?, Actor::new(&plan.policy, plan.step_limit));
        for id in manifest.runs_of(index) {
            if !store.has_finished(id)? {
                continue;
            }
            let path = store.path_of(id, policy_file::EXTENSION);
            let mut value = || {
                actor.load(&policy_file::decode(&fs::read(&path)?, &plan.policy)?);
                let mut random = ChaCha12Rng::from_rng(&mut seed.for_evaluation(id.run));
                policy_value(&mut actor, &mut simulator, episodes, &mut random)
            };
            let value = value().with_context(|| format!("cannot evaluate {}", path.display()))?;
            let variant = plan.variants[id.variant - manifest.variants_of(index).start];
            let own = [variant.to_string(), id.run.to_string(), estimate(Some(value))];
            rows.push(point.swept.0.iter().map(|(_, value)| setting(value)).chain(own).collect());
        }
    }
    ensure!(!rows.is_empty(), "no run has finished, so there is no policy yet");
    let keys = manifest.points[0].swept.0.iter().map(|(key, _)| key.as_str());
    Ok(Table::new(keys.chain(["variant", "run", "mean reward"]), rows))
}
