//! CartPole-v1: push a cart left (0) or right (1) to keep a pole upright. Each step earns 1.

use rand::RngExt;
use rand::rngs::ChaCha12Rng;

use super::{Environment, Shape, Step};

// In SI units.
const GRAVITY: f64 = 9.8;
const POLE_MASS: f64 = 0.1;
const TOTAL_MASS: f64 = 1.1;
const HALF_POLE: f64 = 0.5;
const PUSH: f64 = 10.0;
const TIME_STEP: f64 = 0.02;
const TRACK_END: f64 = 2.4;
const FALLEN: f64 = 12f64.to_radians();

/// Position, velocity, angle and angular velocity.
#[derive(Default)]
pub struct CartPole(pub(super) [f64; 4]);

impl Environment for CartPole {
    fn shape(&self) -> Shape {
        Shape { inputs: 4, silent_inputs: 0, actions: 2, step_limit: 500 }
    }

    fn reset(&mut self, random: &mut ChaCha12Rng) {
        self.0 = std::array::from_fn(|_| random.random_range(-0.05..0.05));
    }

    fn observe(&self, observation: &mut [f32]) {
        observation.copy_from_slice(&self.0.map(|x| x as f32));
    }

    fn step(&mut self, action: usize, _: &mut ChaCha12Rng) -> Step {
        let [_, velocity, angle, spin] = self.0;
        let (sin, cos) = angle.sin_cos();
        let force = if action == 1 { PUSH } else { -PUSH };
        let drive = (force + POLE_MASS * HALF_POLE * spin * spin * sin) / TOTAL_MASS;
        let angular =
            (GRAVITY * sin - cos * drive) / (HALF_POLE * (4.0 / 3.0 - POLE_MASS * cos * cos / TOTAL_MASS));
        let linear = drive - POLE_MASS * HALF_POLE * angular * cos / TOTAL_MASS;
        for (x, rate) in self.0.iter_mut().zip([velocity, linear, spin, angular]) {
            *x += TIME_STEP * rate;
        }
        Step { reward: 1.0, terminated: self.0[0].abs() > TRACK_END || self.0[2].abs() > FALLEN }
    }
}
