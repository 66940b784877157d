//! Environments that are played in Gymnasium, and saved policies that are played there.

use std::process::Command;

use crate::program::{CRATE, PYTHON, Program, numbers};

const BRIEFLY: &str =
    "--set runs=1 --set epochs=2 --set trajectories=2 --set measure_episodes=2 --set evaluation_episodes=2";

/// A user's own module. The reward is 1 for the one right action, whose numbers do not start at 0.
const OWN: &str = r#"
import gymnasium
import numpy as np
from gymnasium import spaces

class Guess(gymnasium.Env):
    observation_space = spaces.Dict({"hint": spaces.Discrete(2), "noise": spaces.Box(0, 1, (2, 2))})
    action_space = spaces.MultiDiscrete([2, 3], start=[5, -1])

    def __init__(self, fault=""):
        print("environments may print")
        self.fault = fault
        if fault == "text":
            self.action_space = spaces.Text(5)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.hint = int(self.np_random.integers(2))
        self.seen = {"hint": self.hint, "noise": self.np_random.random((2, 2), np.float32)}
        return self.seen, {}

    def step(self, action):
        assert action in self.action_space
        if self.fault == "raise":
            raise ValueError("no such move")
        if self.fault == "exit":
            raise SystemExit(3)
        reward = np.nan if self.fault == "nan" else list(action) == [5 + self.hint, 1]
        return self.seen, float(reward), True, False, {}

gymnasium.register("Guess-v0", Guess)
"#;

/// The mean reward of a saved policy in Gymnasium, and its standard error. The file is first moved away from its folder.
fn played(program: &Program, policy: &str, episodes: u32) -> (f64, f64) {
    std::fs::copy(program.path(policy), program.path("alone.safetensors")).unwrap();
    let output = Command::new(PYTHON)
        .args([
            &format!("{CRATE}/../scripts/play_policy.py"),
            "alone.safetensors",
            &format!("--episodes={episodes}"),
        ])
        .env("PYTHONPATH", ".")
        .current_dir(program.path(""))
        .output()
        .unwrap();
    let text = String::from_utf8([output.stderr, output.stdout].concat()).unwrap();
    let figures: Vec<f64> = text.split([' ', ',', '\n']).filter_map(|word| word.parse().ok()).collect();
    let (true, &[.., mean, error]) = (output.status.success(), &figures[..]) else { panic!("{text}") };
    (mean, error)
}

#[test]
fn evm_improves_on_pendulum_and_its_gaussian_policy_plays_from_its_file() {
    let program = Program::new();
    let short = "--set runs=1 --set methods=evm --set epochs=300 --set measure_episodes=2";
    program.succeeds(&format!("run pendulum {short} --set evaluation_episodes=400 --out trained"));
    program.succeeds(&format!(
        "run pendulum {BRIEFLY} --set methods=evm --set evaluation_episodes=400 --out fresh"
    ));
    let [before, after] =
        ["fresh", "trained"].map(|folder| numbers(&program.summary(folder), "policy_value")[0]);
    let (mean, error) = played(&program, "trained/runs/0-0.safetensors", 400);
    let error = error * 2f64.sqrt();
    assert!(
        after > before + 4.0 * error && (mean - after).abs() < 4.0 * error,
        "{before}, {after}, {mean} ± {error}"
    );
}

#[test]
fn a_saved_minigrid_policy_earns_the_same_in_gymnasium() {
    let program = Program::new();
    let short = "--set runs=1 --set methods=a2c --set trajectories=20 --set epochs=600 --set entropy=0";
    program.succeeds(&format!("run go-to-door {short} --set evaluation_episodes=5000 --out out"));
    let [first, value] =
        ["first_reward", "policy_value"].map(|column| numbers(&program.summary("out"), column)[0]);
    let (mean, error) = played(&program, "out/runs/0-0.safetensors", 800);
    assert!(
        (mean - value).abs() < 4.0 * error && value > first + 8.0 * error,
        "{first}, {value}, {mean} ± {error}"
    );
}

#[test]
fn cartpole_is_learnt_through_the_bridge() {
    let program = Program::new();
    let short =
        "--set runs=1 --set methods=evm --set trajectories=4 --set epochs=80 --set measure_episodes=2";
    let bridged = "--set environment={gymnasium='CartPole-v1'} --set evaluation_episodes=20";
    let printed = program.succeeds(&format!("run $EXAMPLES/small-policy.toml {short} {bridged} --out out"));
    assert!(printed.contains("4–32–2. Episodes last at most 500 steps"), "{printed}");
    assert!(numbers(&program.summary("out"), "policy_value")[0] > 70.0, "{printed}");
}

#[test]
fn other_spaces_are_flattened() {
    let program = Program::new();
    for (id, widths) in [("FrozenLake-v1", "16–128–4."), ("MiniGrid-Empty-5x5-v0", "2835–128–7.")] {
        let printed = program.succeeds(&format!(
            "run unlock {BRIEFLY} --set methods=evv --set environment={{gymnasium='{id}'}} --out {id}"
        ));
        assert!(printed.contains(widths), "{printed}");
    }
}

#[test]
fn a_users_own_environment_is_learnt_and_its_faults_are_named() {
    let program = Program::new();
    program.write("own.py", OWN);
    let own = |arguments: &str| {
        let environment = format!("--set environment={{gymnasium={{id='own:Guess-v0'{arguments}}}}}");
        format!(
            "run $EXAMPLES/small-policy.toml --set runs=1 --set methods=a2c --set trajectories=8 {environment}"
        )
    };
    program.succeeds(&format!("{} --set step_limit=1 --out out", own("")));
    assert!(numbers(&program.summary("out"), "policy_value")[0] > 0.9);
    assert!(played(&program, "out/runs/0-0.safetensors", 100).0 > 0.9);

    program.refuses(&format!("{} --out endless", own("")), "step_limit: missing");
    for (fault, message) in [
        ("text", "its actions must be real numbers"),
        ("raise", "epoch 1: environment.gymnasium: ValueError: no such move"),
        ("exit", "the Python process has stopped"),
        ("nan", "a reward is not a number"),
    ] {
        program.refuses(
            &format!("{} --set step_limit=1 --out {fault}", own(&format!(",fault='{fault}'"))),
            message,
        );
    }
}

#[test]
fn a_bad_id_or_interpreter_is_refused_before_anything_is_written() {
    let program = Program::new();
    program
        .refuses("run pendulum --set environment.gymnasium=Pendulm-v1 --out out", "`Pendulm` doesn't exist");
    program.refuses(
        "run pendulum --set environment.gymnasium=3 --out out",
        "environment.gymnasium: must be an id",
    );
    let output = program.command("run pendulum --out out").env("SNELL_PYTHON", "./absent").output().unwrap();
    assert!(
        String::from_utf8_lossy(&output.stderr).contains("set SNELL_PYTHON to a Python that has Gymnasium")
    );
    assert!(!program.path("out").exists());
}
