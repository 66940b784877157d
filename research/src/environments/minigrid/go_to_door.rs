//! GoToDoor-5x5-v0: stand next to the door that the mission names, and say "done". Toggling gives up.

use rand::RngExt;
use rand::rngs::ChaCha12Rng;
use rand::seq::SliceRandom;

use super::mission::Missions;
use super::view::{self, Sight};
use super::world::{ACTIONS, Action, COLOURS, Colour, Latch, Point, Tile, World};
use crate::environments::{Environment, Shape, Step};

const ROOM: usize = 5;
const STEP_LIMIT: usize = 4 * ROOM * ROOM;
const DOORS: [Point; 4] = [[2, 0], [2, 4], [0, 2], [4, 2]];

pub struct GoToDoor {
    pub(in crate::environments) world: World,
    pub(in crate::environments) missions: Missions,
    pub(in crate::environments) target: Colour,
}

impl Default for GoToDoor {
    fn default() -> Self {
        let missions = Missions::new(&COLOURS.map(|colour| format!("go to the {colour} door")));
        Self { world: World::default(), missions, target: 0 }
    }
}

impl Environment for GoToDoor {
    fn shape(&self) -> Shape {
        super::shape(&self.missions, STEP_LIMIT)
    }

    fn reset(&mut self, random: &mut ChaCha12Rng) {
        let mut colours: [Colour; COLOURS.len()] = std::array::from_fn(|index| index as Colour);
        colours.shuffle(random);
        self.world = World::rooms(1, ROOM);
        for (door, colour) in DOORS.into_iter().zip(colours) {
            self.world.put(door, Tile::Door(colour, Latch::Closed));
        }
        self.world.place_agent(random);
        self.target = colours[random.random_range(0..DOORS.len())];
    }

    fn observe(&self, observation: &mut [f32]) {
        view::observe(
            &self.world,
            Sight::ThroughWalls,
            self.missions.encoding(self.target.into()),
            observation,
        );
    }

    fn step(&mut self, action: usize, _: &mut ChaCha12Rng) -> Step {
        let (world, action) = (&mut self.world, ACTIONS[action]);
        world.act(action);
        let is_target = |(ahead, right)| {
            world.tile(world.relative(ahead, right)) == Tile::Door(self.target, Latch::Closed)
        };
        let success = action == Action::Done && [(1, 0), (-1, 0), (0, 1), (0, -1)].into_iter().any(is_target);
        Step {
            reward: world.reward(success, STEP_LIMIT),
            terminated: matches!(action, Action::Toggle | Action::Done),
        }
    }
}
