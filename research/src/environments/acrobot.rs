//! Acrobot-v1: swing a two-link chain up with a torque of −1, 0 or 1 at its elbow. Each step short of that costs 1.

use std::f64::consts::{PI, TAU};

use rand::RngExt;
use rand::rngs::ChaCha12Rng;

use super::{Environment, Shape, Step};

const GRAVITY: f64 = 9.8;
/// Seconds.
const TIME_STEP: f64 = 0.2;
/// Radians a second, at the shoulder and at the elbow.
const TOP_SPEEDS: [f64; 2] = [4.0 * PI, 9.0 * PI];

/// `θ₁, θ₂, θ̇₁, θ̇₂`: the upper link from hanging down, and the lower link from the upper.
type State = [f64; 4];

#[derive(Default)]
pub struct Acrobot(pub(super) State);

/// The equations of motion for links of unit mass, length and inertia, with their centres of mass halfway.
fn derivative([shoulder, elbow, shoulder_speed, elbow_speed]: State, torque: f64) -> State {
    let (sin, cos) = elbow.sin_cos();
    let (d1, d2) = (3.5 + cos, 1.25 + 0.5 * cos);
    let phi2 = 0.5 * GRAVITY * (shoulder + elbow).sin();
    let phi1 =
        1.5 * GRAVITY * shoulder.sin() + phi2 - sin * elbow_speed * (0.5 * elbow_speed + shoulder_speed);
    let elbow_rate =
        (torque + d2 / d1 * phi1 - 0.5 * shoulder_speed.powi(2) * sin - phi2) / (1.25 - d2 * d2 / d1);
    [shoulder_speed, elbow_speed, -(d2 * elbow_rate + phi1) / d1, elbow_rate]
}

fn runge_kutta(state: State, torque: f64) -> State {
    let ahead = |time: f64, slope: State| std::array::from_fn(|i| state[i] + time * slope[i]);
    let k1 = derivative(state, torque);
    let k2 = derivative(ahead(TIME_STEP / 2.0, k1), torque);
    let k3 = derivative(ahead(TIME_STEP / 2.0, k2), torque);
    let k4 = derivative(ahead(TIME_STEP, k3), torque);
    ahead(TIME_STEP / 6.0, std::array::from_fn(|i| k1[i] + 2.0 * (k2[i] + k3[i]) + k4[i]))
}

impl Environment for Acrobot {
    fn shape(&self) -> Shape {
        Shape { inputs: 6, silent_inputs: 0, actions: 3, step_limit: 500 }
    }

    fn reset(&mut self, random: &mut ChaCha12Rng) {
        self.0 = std::array::from_fn(|_| random.random_range(-0.1..0.1));
    }

    fn observe(&self, observation: &mut [f32]) {
        let [(sin1, cos1), (sin2, cos2)] = [self.0[0].sin_cos(), self.0[1].sin_cos()];
        observation.copy_from_slice(&[cos1, sin1, cos2, sin2, self.0[2], self.0[3]].map(|x| x as f32));
    }

    fn step(&mut self, action: usize, _: &mut ChaCha12Rng) -> Step {
        let next = runge_kutta(self.0, action as f64 - 1.0);
        for (joint, top) in TOP_SPEEDS.into_iter().enumerate() {
            self.0[joint] = (next[joint] + PI).rem_euclid(TAU) - PI;
            self.0[joint + 2] = next[joint + 2].clamp(-top, top);
        }
        let tip_height = -self.0[0].cos() - (self.0[0] + self.0[1]).cos();
        let terminated = tip_height > 1.0;
        Step { reward: if terminated { 0.0 } else { -1.0 }, terminated }
    }
}
