//! One run: the loop that all methods share, what is measured along it, and its checkpoint.

use anyhow::{Context, Result, ensure};
use cpu_time::ThreadTime;
use rand::SeedableRng;
use rand::rngs::{ChaCha12Rng, StdRng};
use serde::{Deserialize, Serialize};

use super::learning::{self, Learner, RunningVariance};
use super::rollout::{Actor, DIVERGED};
use super::settings::Settings;
use super::stored::{GradientVariance, Plan, Record, Variant};
use super::{evaluation, policy_file};
use crate::environments::Simulator;
use crate::statistics::mean;

/// All that a run carries from one epoch to the next. Nothing in it depends on how many epochs are to come, so a
/// run that goes on from it equals one that never stopped. Only the release that wrote it reads it.
#[derive(Serialize, Deserialize)]
pub struct Checkpoint {
    learner: Learner,
    epochs: Vec<Epoch>,
    /// At each multiple of `measure_every`.
    variances: Vec<GradientVariance>,
    /// How far the streams for playing and for measuring have been read.
    positions: [u128; 2],
}

#[derive(Serialize, Deserialize)]
struct Epoch {
    /// Of its episodes' total rewards: the mean, and the mean square.
    moments: [f64; 2],
    /// Since the start of training, like `cpu_seconds`.
    transitions: u64,
    cpu_seconds: f64,
}

pub fn train(
    settings: &Settings,
    plan: &Plan,
    variant: Variant,
    mut stream: StdRng,
    checkpoint: Option<Checkpoint>,
    tick: &dyn Fn(u64),
) -> Result<Record> {
    learning::prepare_thread();
    // With streams of their own, all methods start from one policy, and measuring does not change training.
    let [mut initialising, mut playing, mut measuring, mut evaluating] =
        [(); 4].map(|()| ChaCha12Rng::from_rng(&mut stream));
    let mut simulator = plan.environment.build()?;
    let mut state = checkpoint.filter(|state| state.epochs.len() <= settings.epochs).unwrap_or_else(|| {
        let (baseline, Settings { discount, entropy, .. }) = (settings.baseline(simulator.shape()), settings);
        let learner =
            Learner::new(variant.method, &plan.policy, &baseline, *discount, *entropy, &mut initialising);
        Checkpoint { learner, epochs: Vec::new(), variances: Vec::new(), positions: [0; 2] }
    });
    playing.set_word_pos(state.positions[0]);
    measuring.set_word_pos(state.positions[1]);
    tick(state.epochs.len() as u64);

    let mut actor = Actor::new(&plan.policy, plan.step_limit);
    actor.load(state.learner.policy_weights());
    for epoch in state.epochs.len() + 1..=settings.epochs {
        let mut advance = || {
            simulator.forget();
            let (clock, outside) = (ThreadTime::now(), simulator.outside_cpu_seconds());
            let batch = actor.play(&mut simulator, variant.trajectories, &mut playing)?;
            state.learner.update(batch, settings.learning_rates(epoch));
            let moments =
                [1, 2].map(|order| mean(&batch.totals().map(|total| total.powi(order)).collect::<Vec<_>>()));
            let (transitions, cpu_seconds) =
                state.epochs.last().map_or((0, 0.0), |last| (last.transitions, last.cpu_seconds));
            let transitions = transitions + batch.rewards.len() as u64;
            actor.load(state.learner.policy_weights());
            let cpu_seconds =
                cpu_seconds + clock.elapsed().as_secs_f64() + simulator.outside_cpu_seconds() - outside;
            state.epochs.push(Epoch { moments, transitions, cpu_seconds });
            if epoch.is_multiple_of(settings.measure_every) {
                state.variances.push(measure(
                    settings,
                    &state.learner,
                    &mut actor,
                    &mut simulator,
                    &mut measuring,
                )?);
            }
            anyhow::Ok(())
        };
        advance().with_context(|| format!("epoch {epoch}"))?;
        tick(1);
    }
    state.positions = [&playing, &measuring].map(ChaCha12Rng::get_word_pos);

    // What follows belongs to the last epoch alone, and stays out of the checkpoint.
    let mut record = by_windows(&state.epochs, &plan.window_ends);
    record.variances = state.variances.clone();
    if !settings.epochs.is_multiple_of(settings.measure_every) {
        record.variances.push(measure(settings, &state.learner, &mut actor, &mut simulator, &mut measuring)?);
    }
    record.policy_value =
        evaluation::policy_value(&mut actor, &mut simulator, settings.evaluation_episodes, &mut evaluating)?
            .value;
    record.policy = policy_file::encode(plan, state.learner.policy_weights())?;
    record.checkpoint = postcard::to_allocvec(&state)?;
    Ok(record)
}

fn by_windows(epochs: &[Epoch], ends: &[usize]) -> Record {
    let (mut record, mut start) = (Record::default(), 0);
    for &end in ends {
        let average = |value: fn([f64; 2]) -> f64| {
            mean(&epochs[start..end].iter().map(|epoch| value(epoch.moments)).collect::<Vec<_>>())
        };
        record.reward_moments.push([average(|[mean, _]| mean), average(|[_, square]| square)]);
        record.epoch_reward_squares.push(average(|[mean, _]| mean * mean));
        Epoch { transitions: record.transitions, cpu_seconds: record.cpu_seconds, .. } = epochs[end - 1];
        record.window_transitions.push(record.transitions);
        record.window_cpu_seconds.push(record.cpu_seconds);
        start = end;
    }
    record
}

fn measure(
    settings: &Settings,
    learner: &Learner,
    actor: &mut Actor,
    simulator: &mut Simulator,
    random: &mut ChaCha12Rng,
) -> Result<GradientVariance> {
    simulator.forget();
    let mut spreads: [RunningVariance; 2] = Default::default();
    for _ in 0..settings.measure_episodes {
        let gradients = learner.with_and_without_baseline(actor.play(simulator, 1, random)?);
        spreads.iter_mut().zip(gradients).for_each(|(spread, gradient)| spread.add(&gradient));
    }
    let [with_baseline, without_baseline] = spreads.map(|spread| spread.value());
    ensure!((with_baseline + without_baseline).is_finite(), "the gradient is not finite: {DIVERGED}");
    Ok(GradientVariance { with_baseline, without_baseline })
}
