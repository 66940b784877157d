//! The fast gradients against libtorch's autograd in double precision, and against a task solved exactly.

use std::cell::RefCell;
use std::rc::Rc;

use anyhow::Result;
use rand::{RngExt, SeedableRng};
use tch::nn::{Adam, OptimizerConfig, VarStore};
use tch::{Device, Kind};

use super::network::{linear_part, matrix};
use super::*;
use crate::environments::{Environment, Shape, Simulator, Step, Task, VectorEnvironment};
use crate::policy_gradient::architecture::LEAST_DEVIATION;
use crate::policy_gradient::policy_file;
use crate::policy_gradient::rollout::Actor;
use crate::policy_gradient::stored::Plan;

const DISCOUNT: f64 = 0.9;
const WITH_BASELINES: [Method; 4] = [Method::A2c, Method::A2cPadded, Method::Evv, Method::Evm];

struct Trial {
    simulator: Simulator,
    policy: Architecture,
    learner: Learner,
    actor: Actor,
    random: ChaCha12Rng,
}

impl Trial {
    /// After a few updates, so that the baseline is the method's own.
    fn new(
        mut simulator: Simulator,
        method: Method,
        activation: Activation,
        dropout: &[f32],
        entropy: f64,
    ) -> Self {
        prepare_thread();
        let (shape, mut random) = (simulator.shape(), ChaCha12Rng::from_seed([0; 32]));
        // 70 and 9 units fill a group of strips, a single strip, and part of one.
        let policy = Architecture::of_policy(&simulator, &[70, 9], activation, dropout.into());
        let baseline = Architecture::new(shape, &[12], 1, activation);
        let mut learner = Learner::new(method, &policy, &baseline, DISCOUNT, entropy, &mut random);
        let mut actor = Actor::new(&policy, shape.step_limit);
        actor.load(learner.policy_weights());
        for _ in 0..10 {
            let rates = LearningRates { policy: 0.01, baseline: 0.01 };
            learner.update(actor.play(&mut simulator, 4, &mut random).unwrap(), rates);
            actor.load(learner.policy_weights());
        }
        Self { simulator, policy, learner, actor, random }
    }
}

fn chain() -> Simulator {
    Simulator::Single(Box::new(Chain::default()))
}

fn flat(parts: &[Tensor]) -> Tensor {
    Tensor::flatten_dense_tensors(parts).to_kind(Kind::Double)
}

fn gradient(value: &Tensor, weights: &[Tensor], keep_differentiable: bool) -> Tensor {
    flat(&Tensor::run_backward(&[value], weights, true, keep_differentiable))
}

fn in_double(network: &Trained) -> Vec<Tensor> {
    let leaf =
        |layer: &Weights| matrix(&layer.values, layer.outputs).to_kind(Kind::Double).set_requires_grad(true);
    network.layers.iter().map(leaf).collect()
}

fn forward(layers: &[Tensor], inputs: &Tensor, activation: Activation, masks: &[Tensor]) -> Tensor {
    let mut x = inputs.to_kind(Kind::Double);
    for (index, layer) in layers.iter().enumerate() {
        x = x.mm(&linear_part(layer)) + layer.get(-1);
        if index + 1 < layers.len() {
            x = if matches!(activation, Activation::Relu) { x.relu() } else { &x * x.softplus().tanh() };
        }
        if let Some(mask) = masks.get(index) {
            x = x.multiply(mask);
        }
    }
    x
}

fn assert_close(fast: &Tensor, reference: &Tensor, case: &str) {
    let error = ((fast - reference).norm() / reference.norm()).double_value(&[]);
    assert!(error < 1e-5, "{case}: relative error {error:e}");
}

/// Differentiates each episode with autograd, and then the objective through those gradients. `log_pi` takes the
/// policy's outputs, and gives each transition's `log π`.
fn assert_matches_autograd(
    mut trial: Trial,
    episodes: usize,
    log_pi: impl Fn(&Tensor, &Batch) -> Tensor,
    case: &str,
) {
    let batch = trial.actor.play(&mut trial.simulator, episodes, &mut trial.random).unwrap();
    let (learner, activation) = (&trial.learner, trial.policy.activation);
    let baseline = learner.baseline.as_ref().unwrap();
    let (theta, phi) = (in_double(&learner.policy), in_double(baseline));

    let inputs =
        |layer: usize| matrix(&batch.tapes[layer].inputs, batch.tapes[layer].input_width).slice(1, 0, -1, 1);
    let kept = |(layer, rate): (usize, &f32)| {
        inputs(layer + 1).ne(0.0).to_kind(Kind::Double) / f64::from(1.0 - rate)
    };
    let masks: Vec<_> = trial.policy.dropout.iter().enumerate().map(kept).collect();
    let log_pi = log_pi(&forward(&theta, &inputs(0), activation, &masks), batch);
    let values = forward(&phi, &inputs(0), activation, &[]).view(-1);

    let (mut start, mut gradients, mut squared_errors) = (0, Vec::new(), Vec::new());
    for &length in &batch.lengths {
        let rewards = &batch.rewards[start..start + length];
        let powers: Vec<f64> = (0..length).map(|t| DISCOUNT.powi(t as i32)).collect();
        let returns: Vec<f64> =
            (0..length).map(|t| rewards[t..].iter().zip(&powers).map(|(r, p)| r * p).sum()).collect();
        let [log_pi, values] = [&log_pi, &values].map(|all| all.narrow(0, start as i64, length as i64));
        let advantages = Tensor::from_slice(&returns) - values;
        gradients.push(gradient(&(Tensor::from_slice(&powers) * &advantages).dot(&log_pi), &theta, true));
        squared_errors.push(advantages.dot(&advantages));
        if learner.method == Method::A2cPadded {
            let shape =
                [(batch.lengths.iter().max().unwrap() - length) as i64, trial.policy.widths[0] as i64];
            let zeros = Tensor::zeros(shape, (Kind::Double, Device::Cpu));
            squared_errors.push(forward(&phi, &zeros, activation, &[]).square().sum(None));
        }
        start += length;
    }
    let (gradients, count) = (Tensor::stack(&gradients, 0), episodes as f64);
    let mean = gradients.mean_dim(0, false, None);
    let second_moment = gradients.square().sum(None) / count;
    let objective = match learner.method {
        Method::Evm => second_moment,
        Method::Evv => second_moment - mean.dot(&mean),
        _ => squared_errors.iter().sum::<Tensor>() / count,
    };
    let bonus = -log_pi.exp().dot(&log_pi) * learner.entropy / count;

    let (of_policy, of_baseline) = learner.gradients(batch);
    assert_close(&flat(&of_baseline.unwrap()), &gradient(&objective, &phi, false), case);
    assert_close(&-flat(&of_policy), &(mean + gradient(&bonus, &theta, false)), case);
}

#[test]
fn both_gradients_equal_double_backward() {
    let log_pi = |logits: &Tensor, batch: &Batch| {
        let actions = matrix(&batch.tapes[2].slopes, batch.tapes[2].output_width).argmax(1, true);
        logits.log_softmax(1, None).gather(1, &actions, false).view(-1)
    };
    for method in WITH_BASELINES {
        for activation in [Activation::Relu, Activation::Mish] {
            for dropout in [&[][..], &[0.5, 0.2]] {
                // Acrobot's long episodes are taken one by one, and the chain's short ones by pairs.
                for environment in [Task::Acrobot.build().unwrap(), chain()] {
                    let case = format!("{method}, {activation:?}, {dropout:?}, {:?}", environment.shape());
                    assert_matches_autograd(
                        Trial::new(environment, method, activation, dropout, 0.1),
                        3,
                        log_pi,
                        &case,
                    );
                }
            }
        }
    }
}

/// A point in the plane that each action moves, and that is paid for staying near zero. Episodes differ in length.
#[derive(Default)]
struct Drift {
    /// For each episode that goes on: its number, its steps left, and its point.
    running: Vec<(usize, usize, [f32; 2])>,
    /// The actions of each episode, end to end.
    taken: Rc<RefCell<Vec<Vec<f32>>>>,
}

impl VectorEnvironment for Drift {
    fn shape(&self) -> Shape {
        Shape { inputs: 2, silent_inputs: 0, actions: 2, step_limit: 100 }
    }

    fn is_continuous(&self) -> bool {
        true
    }

    fn reset(&mut self, seeds: &[u32]) -> Result<Vec<f32>> {
        *self.taken.borrow_mut() = vec![Vec::new(); seeds.len()];
        self.running =
            (0..seeds.len()).map(|episode| (episode, [40, 3, 150][episode % 3], [1.0, -0.5])).collect();
        Ok(self.running.iter().flat_map(|episode| episode.2).collect())
    }

    fn step(&mut self, actions: &[f32]) -> Result<(Vec<Step>, Vec<f32>)> {
        let mut steps = Vec::new();
        for ((episode, left, point), action) in self.running.iter_mut().zip(actions.chunks(2)) {
            self.taken.borrow_mut()[*episode].extend(action);
            (*left, *point) = (*left - 1, [0, 1].map(|axis| 0.9 * point[axis] + 0.3 * action[axis]));
            steps.push(Step { reward: -f64::from(point[0].hypot(point[1])), terminated: *left == 0 });
        }
        self.running.retain(|episode| episode.1 > 0);
        Ok((steps, self.running.iter().flat_map(|episode| episode.2).collect()))
    }

    fn cpu_seconds(&self) -> f64 {
        0.0
    }
}

/// The actions are those that the environment was given, so this also checks that episodes played side by side are
/// sorted out again.
#[test]
fn both_gradients_of_a_gaussian_policy_equal_double_backward() {
    for method in WITH_BASELINES {
        for activation in [Activation::Relu, Activation::Mish] {
            // Two episodes are taken by pairs of transitions, and six one by one.
            for episodes in [2, 6] {
                let drift = Drift::default();
                let taken = drift.taken.clone();
                let log_pi = |outputs: &Tensor, _: &Batch| {
                    let deviations = outputs.narrow(1, 2, 2).softplus() + f64::from(LEAST_DEVIATION);
                    let noise = (matrix(&taken.borrow().concat(), 2) - outputs.narrow(1, 0, 2)) / &deviations;
                    -(noise.square() / 2.0 + deviations.log()).sum_dim_intlist(1, false, None)
                };
                let trial =
                    Trial::new(Simulator::Vector(Box::new(drift)), method, activation, &[0.2, 0.1], 0.0);
                assert_matches_autograd(
                    trial,
                    episodes,
                    log_pi,
                    &format!("{method}, {activation:?}, {episodes}"),
                );
            }
        }
    }
}

#[test]
fn the_gaussian_bonus_has_the_gradient_of_the_entropy() {
    let simulator = Simulator::Vector(Box::new(Drift::default()));
    let mut trial = Trial::new(simulator, Method::Reinforce, Activation::Mish, &[], 0.0);
    let batch = trial.actor.play(&mut trial.simulator, 1500, &mut trial.random).unwrap();
    let fast = Scores::new(trial.learner.policy_weights(), batch)
        .combine(&Tensor::from_slice(&batch.entropy_weights));
    let (theta, states) =
        (in_double(&trial.learner.policy), matrix(&batch.tapes[0].inputs, 3).narrow(1, 0, 2));
    let deviations = forward(&theta, &states, Activation::Mish, &[]).narrow(1, 2, 2).softplus()
        + f64::from(LEAST_DEVIATION);
    let exact = gradient(&deviations.log().sum(None), &theta, false);
    // A transition's estimate has a relative noise of about 5, and there are 71,500.
    let error = ((flat(&fast) - &exact).norm() / exact.norm()).double_value(&[]);
    assert!(error < 0.08, "{error}");
}

#[test]
fn adam_follows_libtorchs() {
    let (mut random, store) = (ChaCha12Rng::from_seed([0; 32]), VarStore::new(Device::Cpu));
    let mut draw = || (0..64).map(|_| random.random_range(-1.0..1.0)).collect::<Vec<f32>>();
    let mut ours = Trained::new(vec![Weights { outputs: 8, values: draw() }]);
    let theirs = store.root().var_copy("weights", &matrix(&ours.layers[0].values, 8));
    let mut optimiser = Adam::default().build(&store, 0.01).unwrap();
    for _ in 0..100 {
        let slopes = matrix(&draw(), 8);
        optimiser.backward_step(&(&theirs * &slopes).sum(None));
        ours.descend(&vec![slopes], 0.01);
    }
    assert_close(&matrix(&ours.layers[0].values, 8), &theirs, "Adam");
}

/// Two states, two actions and three steps. It starts in state 0, and observes its state one-hot.
#[derive(Default)]
struct Chain(usize);

/// By state and action.
const REWARDS: [[f64; 2]; 2] = [[1.0, 0.0], [5.0, 2.0]];
const CHANCE_OF_STATE_1: [[f64; 2]; 2] = [[0.1, 0.5], [0.3, 0.9]];

impl Environment for Chain {
    fn shape(&self) -> Shape {
        Shape { inputs: 2, silent_inputs: 0, actions: 2, step_limit: 3 }
    }

    fn reset(&mut self, _: &mut ChaCha12Rng) {
        self.0 = 0;
    }

    fn observe(&self, observation: &mut [f32]) {
        observation.copy_from_slice(&[0, 1].map(|state| f32::from(state == self.0)));
    }

    fn step(&mut self, action: usize, random: &mut ChaCha12Rng) -> Step {
        let reward = REWARDS[self.0][action];
        self.0 = random.random_bool(CHANCE_OF_STATE_1[self.0][action]).into();
        Step { reward, terminated: false }
    }
}

/// `∇J`, through backward induction.
fn exact_gradient(trial: &Trial) -> Tensor {
    let (theta, options) = (in_double(&trial.learner.policy), (Kind::Double, Device::Cpu));
    let policy = forward(&theta, &Tensor::eye(2, options), trial.policy.activation, &[]).softmax(1, None);
    let [rewards, chance] = [REWARDS, CHANCE_OF_STATE_1].map(|table| Tensor::from_slice2(&table));
    let values = (0..3).fold(Tensor::zeros(2, options), |later, _| {
        let expected = later.get(0) + &chance * (later.get(1) - later.get(0));
        (&policy * (&rewards + expected * DISCOUNT)).sum_dim_intlist(1, false, None)
    });
    gradient(&values.get(0), &theta, false)
}

#[test]
fn all_four_estimators_are_unbiased() {
    const BATCHES: usize = 200;
    for method in Method::OF_THESIS {
        let mut trial = Trial::new(chain(), method, Activation::Mish, &[], 0.0);
        let exact = exact_gradient(&trial);
        let estimate = |_| {
            let batch = trial.actor.play(&mut trial.simulator, 200, &mut trial.random).unwrap();
            -flat(&trial.learner.gradients(batch).0)
        };
        let estimates = Tensor::stack(&(0..BATCHES).map(estimate).collect::<Vec<_>>(), 0);
        let errors = estimates.std_dim(0, true, false) / (BATCHES as f64).sqrt();
        let worst = ((estimates.mean_dim(0, false, None) - &exact).abs() / &errors).max().double_value(&[]);
        let noise = (errors.norm() / exact.norm()).double_value(&[]);
        assert!(
            worst < 4.0 && noise < 0.1,
            "{method}: {worst} standard errors, each {noise} of the gradient"
        );
    }
}

#[test]
fn dropout_drops_its_share_of_units() {
    let mut trial = Trial::new(chain(), Method::A2c, Activation::Mish, &[0.5, 0.2], 0.0);
    let batch = trial.actor.play(&mut trial.simulator, 1000, &mut trial.random).unwrap();
    for (tape, rate) in batch.tapes.iter().zip([0.5, 0.2]) {
        let count = tape.slopes.len() as f64;
        let share = tape.slopes.iter().filter(|&&slope| slope == 0.0).count() as f64 / count;
        assert!((share - rate).abs() < 4.0 * (rate * (1.0 - rate) / count).sqrt(), "{share}");
    }
}

#[test]
fn running_variance_is_the_mean_squared_distance_from_the_mean() {
    let mut variance = RunningVariance::default();
    for point in [[1.0, 10.0], [2.0, 10.0], [6.0, 13.0]] {
        variance.add(&point.map(|x| matrix(&[x], 1)).into());
    }
    assert!((variance.value() - (14.0 + 6.0) / 3.0).abs() < 1e-12);
}

#[test]
fn a_saved_policy_has_pytorchs_layout_and_reads_back() {
    let trial = Trial::new(chain(), Method::Evm, Activation::Relu, &[], 0.0);
    let (weights, file) = (trial.learner.policy_weights(), tempfile::NamedTempFile::new().unwrap());
    let plan = Plan {
        environment: Task::Cartpole,
        step_limit: 3,
        policy: trial.policy.clone(),
        variants: vec![],
        window_ends: vec![],
        measured_at: vec![],
        optimum: None,
    };
    let bytes = policy_file::encode(&plan, weights).unwrap();
    assert_eq!(policy_file::decode(&bytes, &trial.policy).unwrap(), weights);

    std::fs::write(&file, bytes).unwrap();
    let tensors: std::collections::HashMap<_, _> =
        Tensor::read_safetensors(&file).unwrap().into_iter().collect();
    let layer = &matrix(&weights[1].values, weights[1].outputs);
    assert!(
        tensors["layers.1.weight"].equal(&linear_part(layer).tr())
            && tensors["layers.1.bias"].equal(&layer.get(-1))
    );
}
