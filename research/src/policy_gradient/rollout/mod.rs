//! Plays episodes outside libtorch, whose cost for each call dwarfs one step of a small network.

mod batch;
mod dense;
mod head;

use anyhow::{Result, ensure};
use rand::RngExt;
use rand::rngs::ChaCha12Rng;

use super::architecture::{Architecture, Head, Weights};
use crate::environments::{Environment, Simulator, VectorEnvironment};
pub use batch::{Batch, Tape};
use dense::Dense;

pub const DIVERGED: &str = "training has diverged; lower `learning_rate`";

/// A copy of the policy that samples actions, and keeps what differentiating them needs.
pub struct Actor {
    architecture: Architecture,
    step_limit: usize,
    layers: Vec<Dense>,
    batch: Batch,
    /// Those sampled for the coming step, end to end.
    actions: Vec<f32>,
}

impl Actor {
    /// It can play once it has [`load`](Self::load)ed weights.
    pub fn new(architecture: &Architecture, step_limit: usize) -> Self {
        let layers: Vec<_> =
            architecture.layers().map(|(inputs, outputs)| Dense::new(inputs, outputs)).collect();
        Self {
            architecture: architecture.clone(),
            step_limit,
            batch: Batch::new(architecture),
            layers,
            actions: Vec::new(),
        }
    }

    pub fn load(&mut self, weights: &[Weights]) {
        self.layers.iter_mut().zip(weights).for_each(|(layer, weights)| layer.load(weights));
    }

    pub fn play(
        &mut self,
        simulator: &mut Simulator,
        episodes: usize,
        random: &mut ChaCha12Rng,
    ) -> Result<&Batch> {
        self.batch.clear();
        match simulator {
            Simulator::Single(environment) => {
                (0..episodes).try_for_each(|_| self.play_one(&mut **environment, random))?
            }
            Simulator::Vector(environment) => self.play_together(&mut **environment, episodes, random)?,
        }
        Ok(&self.batch)
    }

    fn play_one(&mut self, environment: &mut dyn Environment, random: &mut ChaCha12Rng) -> Result<()> {
        environment.reset(random);
        let mut length = 0;
        while length < self.step_limit {
            environment.observe(self.batch.tapes[0].push_input());
            self.actions.clear();
            self.act(random)?;
            let step = environment.step(self.actions[0] as usize, random);
            self.batch.rewards.push(step.reward);
            length += 1;
            if step.terminated {
                break;
            }
        }
        self.batch.lengths.push(length);
        Ok(())
    }

    fn play_together(
        &mut self,
        environment: &mut dyn VectorEnvironment,
        episodes: usize,
        random: &mut ChaCha12Rng,
    ) -> Result<()> {
        let mut observations =
            environment.reset(&(0..episodes).map(|_| random.random()).collect::<Vec<_>>())?;
        let (mut running, mut owners): (Vec<usize>, _) = ((0..episodes).collect(), Vec::new());
        for _ in 0..self.step_limit {
            self.actions.clear();
            for observation in observations.chunks(self.architecture.widths[0]) {
                self.batch.tapes[0].push_input().copy_from_slice(observation);
                self.act(random)?;
            }
            let (steps, next) = environment.step(&self.actions)?;
            self.batch.rewards.extend(steps.iter().map(|step| step.reward));
            owners.extend(&running);
            running = running
                .into_iter()
                .zip(steps)
                .filter(|(_, step)| !step.terminated)
                .map(|(episode, _)| episode)
                .collect();
            observations = next;
            if running.is_empty() {
                break;
            }
        }
        self.batch.sort_by_episode(&owners);
        Ok(())
    }

    /// Adds to `actions` one for the observation that ends the first tape.
    fn act(&mut self, random: &mut ChaCha12Rng) -> Result<()> {
        let (last, hidden) = self.layers.split_last_mut().expect("a network has an output layer");
        for (index, layer) in hidden.iter_mut().enumerate() {
            let [tape, next] = self.batch.tapes.get_disjoint_mut([index, index + 1])?;
            layer.apply(tape.last_input());
            let (outputs, slopes) = (next.push_input(), tape.push_slopes());
            layer.activate(self.architecture.activation, outputs, slopes);
            if let Some(&rate) = self.architecture.dropout.get(index) {
                drop_units(rate, outputs, slopes, random);
            }
        }
        let tape = &mut self.batch.tapes[hidden.len()];
        last.apply(tape.last_input());
        ensure!(last.sums().all(f32::is_finite), "the policy's output is not finite: {DIVERGED}");
        let (outputs, slopes, actions) = (last.sums(), tape.push_slopes(), &mut self.actions);
        self.batch.entropy_weights.push(match self.architecture.head {
            Head::Categorical => head::categorical(outputs, slopes, actions, random),
            Head::Gaussian => head::gaussian(outputs, slopes, actions, random),
        });
        Ok(())
    }
}

/// The mask goes into the slopes too, so an action is differentiated with the mask that chose it.
fn drop_units(rate: f32, outputs: &mut [f32], slopes: &mut [f32], random: &mut ChaCha12Rng) {
    let boost = (1.0 - rate).recip();
    for (output, slope) in outputs.iter_mut().zip(slopes) {
        let scale = f32::from(random.random::<f32>() >= rate) * boost;
        *output *= scale;
        *slope *= scale;
    }
}
