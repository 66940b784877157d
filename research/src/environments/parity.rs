//! Replays the episodes that `scripts/record_traces.py` took from Gymnasium and MiniGrid.

use std::collections::BTreeSet;

use rand::SeedableRng;
use rand::rngs::ChaCha12Rng;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::acrobot::Acrobot;
use super::cartpole::CartPole;
use super::lunar_lander::LunarLander;
use super::minigrid::world::{Latch, Point, Tile, World};
use super::minigrid::{GoToDoor, Unlock, VIEW_INPUTS};
use super::{Environment, Step};

#[derive(Deserialize)]
struct Traces<Start, Seen> {
    inputs: usize,
    actions: usize,
    step_limit: usize,
    episodes: Vec<Episode<Start, Seen>>,
}

#[derive(Deserialize)]
struct Episode<Start, Seen> {
    start: Start,
    observation: Seen,
    steps: Vec<Recorded<Seen>>,
}

#[derive(Deserialize)]
struct Recorded<Seen> {
    action: usize,
    draws: Vec<f64>,
    observation: Seen,
    reward: f64,
    terminated: bool,
}

fn stream() -> ChaCha12Rng {
    ChaCha12Rng::from_seed([0; 32])
}

fn load<Start: DeserializeOwned, Seen: DeserializeOwned>(name: &str) -> Traces<Start, Seen> {
    let path = format!("{}/tests/traces/{name}.json", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

fn plain_step<Seen>(environment: &mut impl Environment, recorded: &Recorded<Seen>) -> Step {
    environment.step(recorded.action, &mut stream())
}

/// `distance` is from an observation to the recorded one. `tolerances` are for it and for the reward.
fn replay<E: Environment + Default, Start, Seen>(
    traces: Traces<Start, Seen>,
    begin: impl Fn(&mut E, &Start),
    advance: impl Fn(&mut E, &Recorded<Seen>) -> Step,
    distance: impl Fn(&E, &[f32], &Seen) -> f32,
    tolerances: (f32, f64),
) {
    let mut environment = E::default();
    let shape = environment.shape();
    assert_eq!(
        (shape.inputs + shape.silent_inputs, shape.actions, shape.step_limit),
        (traces.inputs, traces.actions, traces.step_limit)
    );
    assert!(traces.episodes.iter().flat_map(|episode| &episode.steps).any(|step| step.terminated));
    for (index, episode) in traces.episodes.iter().enumerate() {
        let compare = |environment: &E, seen: &Seen, time: usize| {
            let mut observation = vec![f32::NAN; shape.inputs];
            environment.observe(&mut observation);
            let gap = distance(environment, &observation, seen);
            assert!(gap <= tolerances.0, "episode {index}, step {time}: off by {gap}: {observation:?}");
        };
        begin(&mut environment, &episode.start);
        compare(&environment, &episode.observation, 0);
        for (time, recorded) in (1..).zip(&episode.steps) {
            let step = advance(&mut environment, recorded);
            compare(&environment, &recorded.observation, time);
            assert_eq!(step.terminated, recorded.terminated, "episode {index}, step {time}");
            assert!(
                (step.reward - recorded.reward).abs() <= tolerances.1,
                "episode {index}, step {time}: {step:?}"
            );
        }
    }
}

fn total_gap<E>(_: &E, observation: &[f32], recorded: &impl AsRef<[f32]>) -> f32 {
    observation.iter().zip(recorded.as_ref()).map(|(a, b)| (a - b).abs()).sum()
}

#[test]
fn cartpole_follows_gymnasium() {
    let begin = |cartpole: &mut CartPole, start: &[f64; 4]| cartpole.0 = *start;
    replay(load::<_, [f32; 4]>("cartpole"), begin, plain_step, total_gap, (1e-6, 0.0));
}

#[test]
fn acrobot_follows_gymnasium() {
    let begin = |acrobot: &mut Acrobot, start: &[f64; 4]| acrobot.0 = *start;
    replay(load::<_, [f32; 6]>("acrobot"), begin, plain_step, total_gap, (1e-5, 0.0));
}

#[test]
fn the_lander_follows_gymnasium() {
    let begin = |lander: &mut LunarLander, draws: &[f64; 16]| {
        lander.launch(draws[..12].try_into().unwrap(), [draws[12], draws[13]]);
    };
    let advance = |lander: &mut LunarLander, step: &Recorded<[f32; 8]>| {
        lander.fly(step.action, [step.draws[0], step.draws[1]])
    };
    // Box2D works in single precision, and the reward is 100 times a difference of observations.
    replay(load("lunar-lander"), begin, advance, total_gap, (1e-4, 1e-2));
}

#[derive(Deserialize)]
struct Layout {
    tiles: Vec<Vec<[u8; 3]>>,
    agent: Point,
    heading: usize,
    target: Option<u8>,
}

impl Layout {
    fn world(&self) -> World {
        let tile = |code: &[u8; 3]| match *code {
            [1, ..] => Tile::Empty,
            [2, ..] => Tile::Wall,
            [4, colour, latch] => {
                Tile::Door(colour, [Latch::Open, Latch::Closed, Latch::Locked][usize::from(latch)])
            }
            [5, colour, _] => Tile::Key(colour),
            _ => panic!("unknown tile {code:?}"),
        };
        let tiles = self.tiles.iter().map(|column| column.iter().map(tile).collect()).collect();
        World { tiles, agent: self.agent, heading: self.heading, ..World::default() }
    }
}

/// The view as digits, and the places of the mission's ones.
type Flat = (String, Vec<usize>);

fn flat_gap(positions: &[usize], observation: &[f32], recorded: &Flat) -> f32 {
    let (image, text) = observation.split_at(VIEW_INPUTS);
    let lit = positions.iter().zip(text).filter(|(_, value)| **value == 1.0).map(|(&position, _)| position);
    f32::from((image.iter().map(f32::to_string).collect(), lit.collect()) != *recorded)
}

#[test]
fn unlock_follows_minigrid() {
    let begin = |task: &mut Unlock, layout: &Layout| task.world = layout.world();
    let distance =
        |task: &Unlock, ours: &[f32], theirs: &Flat| flat_gap(&task.missions.positions, ours, theirs);
    replay(load("unlock"), begin, plain_step, distance, (0.0, 1e-12));
}

#[test]
fn go_to_door_follows_minigrid() {
    let begin = |task: &mut GoToDoor, layout: &Layout| {
        (task.world, task.target) = (layout.world(), layout.target.unwrap())
    };
    let distance =
        |task: &GoToDoor, ours: &[f32], theirs: &Flat| flat_gap(&task.missions.positions, ours, theirs);
    replay(load("go-to-door"), begin, plain_step, distance, (0.0, 1e-12));
}

/// The different starts of 60,000 resets, with colours ignored.
fn count_starts(mut reset: impl FnMut(&mut ChaCha12Rng) -> (Vec<Vec<Tile>>, Point, usize)) -> usize {
    let mut random = stream();
    let start = |_| {
        let (tiles, agent, heading) = reset(&mut random);
        let things = tiles
            .concat()
            .into_iter()
            .enumerate()
            .filter(|(_, tile)| matches!(tile, Tile::Key(_) | Tile::Door(..)));
        (things.map(|(place, _)| place).collect::<Vec<_>>(), agent, heading)
    };
    (0..60_000).map(start).collect::<BTreeSet<_>>().len()
}

#[test]
fn resets_reach_every_start_that_minigrid_allows() {
    let (mut unlock, mut go_to_door) = (Unlock::default(), GoToDoor::default());
    let starts = count_starts(|random| {
        unlock.reset(random);
        (std::mem::take(&mut unlock.world.tiles), unlock.world.agent, unlock.world.heading)
    });
    // For each of 4 doors: 16 keys, 15 tiles and 4 headings, less 48 ways to face the key and 15 to face the door.
    assert_eq!(starts, 4 * (16 * 15 * 4 - 48 - 15));
    let starts = count_starts(|random| {
        go_to_door.reset(random);
        (std::mem::take(&mut go_to_door.world.tiles), go_to_door.world.agent, go_to_door.world.heading)
    });
    assert_eq!(starts, 9 * 4);
}
