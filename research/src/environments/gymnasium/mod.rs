//! Any Gymnasium environment, in a Python process that steps all episodes with one exchange. `bridge.py` is that
//! process, and describes the messages.

use std::env;
use std::io::{self, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;

use super::{Shape, Step, VectorEnvironment};

const KEY: &str = "environment.gymnasium";
/// Names the Python interpreter that has Gymnasium.
const PYTHON: &str = "SNELL_PYTHON";

pub struct Bridge {
    process: Child,
    replies: BufReader<ChildStdout>,
    spaces: Spaces,
    /// The episodes that have not ended.
    running: usize,
    cpu_seconds: f64,
}

#[derive(Default, Deserialize)]
struct Spaces {
    inputs: usize,
    actions: usize,
    is_continuous: bool,
    step_limit: Option<usize>,
}

impl Bridge {
    /// `arguments` is an id, or a table of the arguments of `gymnasium.make`.
    pub fn start(arguments: &toml::Value) -> Result<Self> {
        ensure!(
            arguments.get("id").unwrap_or(arguments).is_str(),
            "{KEY}: must be an id such as \"Pendulum-v1\", or a table with an `id`, not {arguments}"
        );
        let python = env::var_os(PYTHON).unwrap_or("python3".into());
        let mut process = Command::new(&python)
            .args(["-c", include_str!("bridge.py"), &serde_json::to_string(arguments)?])
            // Runs are what goes in parallel.
            .env("OMP_NUM_THREADS", "1")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .with_context(|| {
                format!("{KEY}: cannot start {python:?}; set {PYTHON} to a Python that has Gymnasium")
            })?;
        let replies = BufReader::new(process.stdout.take().expect("it is piped"));
        let mut bridge = Self { process, replies, spaces: Spaces::default(), running: 0, cpu_seconds: 0.0 };
        bridge.spaces = serde_json::from_slice(&bridge.receive().context(KEY)?).context(KEY)?;
        ensure!(
            bridge.spaces.inputs > 0 && bridge.spaces.actions > 0,
            "{KEY}: it has no observations or no actions"
        );
        Ok(bridge)
    }

    fn receive(&mut self) -> Result<Vec<u8>> {
        let mut length = [0; 4];
        self.replies.read_exact(&mut length).map_err(stopped)?;
        let length = i32::from_ne_bytes(length);
        let mut content = vec![0; length.unsigned_abs() as usize];
        self.replies.read_exact(&mut content).map_err(stopped)?;
        ensure!(length >= 0, "{}", String::from_utf8_lossy(&content));
        Ok(content)
    }

    /// Sends one request. Its reply has a step for each episode that was running, unless it is a reset.
    fn exchange(&mut self, is_reset: bool, entries: Vec<[u8; 4]>) -> Result<(Vec<Step>, Vec<f32>)> {
        let header = [u32::from(is_reset), entries.len() as u32].map(u32::to_ne_bytes);
        let requests = self.process.stdin.as_mut().expect("it is piped");
        requests.write_all([&header[..], &entries].concat().as_flattened()).map_err(stopped)?;
        let reply = self.receive()?;
        let stepped = if is_reset { 0 } else { self.running };
        let (doubles, singles) = reply.split_at(8 * (1 + 2 * stepped));
        let doubles: Vec<f64> =
            doubles.as_chunks().0.iter().map(|&bytes| f64::from_ne_bytes(bytes)).collect();
        let observations: Vec<f32> =
            singles.as_chunks().0.iter().map(|&bytes| f32::from_ne_bytes(bytes)).collect();
        let step = |&[reward, end]: &[f64; 2]| Step { reward, terminated: end != 0.0 };
        let steps: Vec<Step> = doubles[1..].as_chunks().0.iter().map(step).collect();
        self.cpu_seconds = doubles[0];
        self.running =
            if is_reset { entries.len() } else { steps.iter().filter(|step| !step.terminated).count() };
        ensure!(
            observations.len() == self.running * self.spaces.inputs,
            "an observation does not fit its space"
        );
        ensure!(observations.iter().all(|x| x.is_finite()), "an observation is not finite");
        // Training sums and squares rewards in single precision.
        ensure!(steps.iter().all(|step| step.reward.abs() <= 1e12), "a reward is not a number within ±1e12");
        Ok((steps, observations))
    }
}

fn stopped(error: io::Error) -> anyhow::Error {
    anyhow!("the Python process has stopped ({error})")
}

impl VectorEnvironment for Bridge {
    fn shape(&self) -> Shape {
        let Spaces { inputs, actions, step_limit, .. } = self.spaces;
        Shape { inputs, silent_inputs: 0, actions, step_limit: step_limit.unwrap_or(Shape::NO_LIMIT) }
    }

    fn is_continuous(&self) -> bool {
        self.spaces.is_continuous
    }

    fn reset(&mut self, seeds: &[u32]) -> Result<Vec<f32>> {
        Ok(self.exchange(true, seeds.iter().map(|seed| seed.to_ne_bytes()).collect()).context(KEY)?.1)
    }

    fn step(&mut self, actions: &[f32]) -> Result<(Vec<Step>, Vec<f32>)> {
        self.exchange(false, actions.iter().map(|entry| entry.to_ne_bytes()).collect()).context(KEY)
    }

    fn cpu_seconds(&self) -> f64 {
        self.cpu_seconds
    }
}

impl Drop for Bridge {
    /// Waiting closes the process's input, at which it closes its environments and ends.
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}
