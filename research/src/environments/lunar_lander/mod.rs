//! LunarLander-v3, discrete and without wind: do nothing (0), or fire the left (1), main (2) or right (3) engine.

mod scene;

use rand::RngExt;
use rand::rngs::ChaCha12Rng;

use super::{Environment, Shape, Step};
use scene::{FRAMES_PER_SECOND, HEIGHT, LEG_DOWN, PAD_HEIGHT, PIXEL, Scene, WIDTH};

/// Impulse per metre of the nozzle's offset.
const MAIN_POWER: f64 = 13.0;
const SIDE_POWER: f64 = 0.6;
/// By action.
const FUEL_COST: [f64; 4] = [0.0, 0.03, 0.3, 0.03];
/// Newtons, along each axis.
const LARGEST_FIRST_PUSH: f64 = 1000.0;

#[derive(Default)]
pub struct LunarLander {
    scene: Option<Scene>,
    state: [f64; 8],
}

impl LunarLander {
    /// `reset`, given its random draws.
    pub(super) fn launch(&mut self, heights: [f64; 12], push: [f64; 2]) {
        self.scene = Some(Scene::new(heights, push));
        self.fly(0, [0.0; 2]);
    }

    /// `step`, given its two draws from U(−1, 1).
    pub(super) fn fly(&mut self, action: usize, dispersion: [f64; 2]) -> Step {
        let scene = self.scene.as_mut().expect("an episode starts with a reset");
        fire(scene, action, dispersion.map(|draw| draw * PIXEL));
        scene.advance();
        let before = potential(std::mem::replace(&mut self.state, state_of(scene)));
        if scene.is_at_rest() {
            Step { reward: 100.0, terminated: true }
        } else if scene.has_crashed() || self.state[0].abs() >= 1.0 {
            Step { reward: -100.0, terminated: true }
        } else {
            Step { reward: potential(self.state) - before - FUEL_COST[action], terminated: false }
        }
    }
}

fn fire(scene: &mut Scene, action: usize, [along, across]: [f64; 2]) {
    let (sin, cos) = scene.hull().angle.sin_cos();
    let offset = |along: f64, across: f64| [sin * along - cos * across, -cos * along - sin * across];
    match action {
        0 => {}
        2 => {
            let nozzle = offset(4.0 * PIXEL + 2.0 * along, across);
            scene.kick(nozzle.map(|x| -x * MAIN_POWER), nozzle);
        }
        _ => {
            let nozzle = offset(along, 3.0 * across + (action as f64 - 2.0) * 12.0 * PIXEL);
            // Gymnasium's 17 against 14 makes the torque depend on the angle.
            let point = [nozzle[0] - sin * 17.0 * PIXEL, nozzle[1] + cos * 14.0 * PIXEL];
            scene.kick(nozzle.map(|x| -x * SIDE_POWER), point);
        }
    }
}

/// Position from the pad, velocity, angle, spin, and whether each leg touches.
fn state_of(scene: &Scene) -> [f64; 8] {
    let (hull, [left, right]) = (scene.hull(), scene.legs_touching());
    let (half_width, half_height) = (WIDTH / 2.0, HEIGHT / 2.0);
    [
        (hull.position[0] - half_width) / half_width,
        (hull.position[1] - (PAD_HEIGHT + LEG_DOWN)) / half_height,
        hull.velocity[0] * half_width / FRAMES_PER_SECOND,
        hull.velocity[1] * half_height / FRAMES_PER_SECOND,
        hull.angle,
        20.0 * hull.spin / FRAMES_PER_SECOND,
        left.into(),
        right.into(),
    ]
}

/// A step earns the rise in this.
fn potential([x, y, vx, vy, angle, _, left, right]: [f64; 8]) -> f64 {
    10.0 * (left + right) - 100.0 * (x.hypot(y) + vx.hypot(vy) + angle.abs())
}

impl Environment for LunarLander {
    fn shape(&self) -> Shape {
        Shape { inputs: 8, silent_inputs: 0, actions: 4, step_limit: 1000 }
    }

    fn reset(&mut self, random: &mut ChaCha12Rng) {
        let heights = std::array::from_fn(|_| random.random_range(0.0..HEIGHT / 2.0));
        self.launch(heights, std::array::from_fn(|_| LARGEST_FIRST_PUSH * random.random_range(-1.0..1.0)));
    }

    fn observe(&self, observation: &mut [f32]) {
        observation.copy_from_slice(&self.state.map(|x| x as f32));
    }

    fn step(&mut self, action: usize, random: &mut ChaCha12Rng) -> Step {
        self.fly(action, std::array::from_fn(|_| random.random_range(-1.0..1.0)))
    }
}
