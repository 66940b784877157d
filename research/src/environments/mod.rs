//! Episodic tasks. Those built in have a finite set of actions, and all but the put follow Gymnasium and MiniGrid
//! step for step. Any other is played in Gymnasium itself.

mod acrobot;
mod bermudan_put;
mod cartpole;
mod gymnasium;
mod lunar_lander;
mod minigrid;
#[cfg(test)]
mod parity;

use anyhow::Result;
use rand::rngs::ChaCha12Rng;
use serde::{Deserialize, Serialize};

pub use bermudan_put::Put;

/// A Markov decision process. All its randomness comes from the stream that it is handed.
pub trait Environment {
    fn shape(&self) -> Shape;

    /// Starts an episode.
    fn reset(&mut self, random: &mut ChaCha12Rng);

    /// Overwrites all [`Shape::inputs`] numbers.
    fn observe(&self, observation: &mut [f32]);

    fn step(&mut self, action: usize, random: &mut ChaCha12Rng) -> Step;

    /// Drops whatever was drawn for later episodes, so that they depend on the stream alone.
    fn forget(&mut self) {}
}

/// Several episodes that advance together. All the randomness of each comes from its seed.
pub trait VectorEnvironment {
    fn shape(&self) -> Shape;

    /// Whether an action is [`Shape::actions`] real numbers, in place of the index of one of so many choices.
    fn is_continuous(&self) -> bool;

    /// Starts an episode for each seed, and gives their observations end to end.
    fn reset(&mut self, seeds: &[u32]) -> Result<Vec<f32>>;

    /// Takes an action for each episode that has not ended. Gives their steps, and the observations of those that go on.
    fn step(&mut self, actions: &[f32]) -> Result<(Vec<Step>, Vec<f32>)>;

    /// Spent so far in another process.
    fn cpu_seconds(&self) -> f64;
}

/// A task that is ready to be played.
pub enum Simulator {
    Single(Box<dyn Environment>),
    Vector(Box<dyn VectorEnvironment>),
}

impl Simulator {
    pub fn shape(&self) -> Shape {
        match self {
            Self::Single(environment) => environment.shape(),
            Self::Vector(environment) => environment.shape(),
        }
    }

    pub fn is_continuous(&self) -> bool {
        matches!(self, Self::Vector(environment) if environment.is_continuous())
    }

    /// See [`Environment::forget`].
    pub fn forget(&mut self) {
        if let Self::Single(environment) = self {
            environment.forget();
        }
    }

    /// See [`VectorEnvironment::cpu_seconds`].
    pub fn outside_cpu_seconds(&self) -> f64 {
        if let Self::Vector(environment) = self { environment.cpu_seconds() } else { 0.0 }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub inputs: usize,
    /// Further inputs that are zero in every state. Their weights would never act or learn, so they are left
    /// out, and count only in the scale of the initial weights.
    pub silent_inputs: usize,
    pub actions: usize,
    /// An episode is cut after this many steps.
    pub step_limit: usize,
}

impl Shape {
    /// The `step_limit` of a task that sets none.
    pub const NO_LIMIT: usize = 10_000_000;
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub reward: f64,
    pub terminated: bool,
}

/// The values of the key `environment`.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Task {
    Cartpole,
    Acrobot,
    LunarLander,
    GoToDoor,
    Unlock,
    BermudanPut(Put),
    /// An id, or a table of the arguments of `gymnasium.make`.
    Gymnasium(toml::Value),
}

impl Task {
    pub fn build(&self) -> Result<Simulator> {
        Ok(Simulator::Single(match self {
            Self::Cartpole => Box::new(cartpole::CartPole::default()),
            Self::Acrobot => Box::new(acrobot::Acrobot::default()),
            Self::LunarLander => Box::new(lunar_lander::LunarLander::default()),
            Self::GoToDoor => Box::new(minigrid::GoToDoor::default()),
            Self::Unlock => Box::new(minigrid::Unlock::default()),
            Self::BermudanPut(put) => Box::new(bermudan_put::Stopping::new(put)?),
            Self::Gymnasium(arguments) => {
                return Ok(Simulator::Vector(Box::new(gymnasium::Bridge::start(arguments)?)));
            }
        }))
    }

    /// The arguments that make this task in Gymnasium, if it is there.
    pub fn in_gymnasium(&self) -> Option<toml::Value> {
        let id = match self {
            Self::Cartpole => "CartPole-v1",
            Self::Acrobot => "Acrobot-v1",
            Self::LunarLander => "LunarLander-v3",
            Self::GoToDoor => "MiniGrid-GoToDoor-5x5-v0",
            Self::Unlock => "MiniGrid-Unlock-v0",
            Self::BermudanPut(_) => return None,
            Self::Gymnasium(toml::Value::String(id)) => id,
            Self::Gymnasium(table) => return Some(table.clone()),
        };
        Some(toml::Table::from_iter([("id".into(), id.into())]).into())
    }

    /// Where the inputs are only some of Gymnasium's flat observation, the place of each in it.
    pub fn kept_inputs(&self) -> Option<Vec<usize>> {
        match self {
            Self::GoToDoor => Some(minigrid::kept_inputs(&minigrid::GoToDoor::default().missions)),
            Self::Unlock => Some(minigrid::kept_inputs(&minigrid::Unlock::default().missions)),
            _ => None,
        }
    }

    /// A 95% interval for the best expected reward of any policy, where one can be computed.
    pub fn optimum(&self) -> Result<Option<(f64, f64)>> {
        match self {
            Self::BermudanPut(put) => put.certified_interval().map(Some),
            _ => Ok(None),
        }
    }
}
