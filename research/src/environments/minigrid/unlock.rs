//! Unlock-v0: fetch the key, and open the door to the next room.

use rand::RngExt;
use rand::rngs::ChaCha12Rng;

use super::mission::Missions;
use super::view::{self, Sight};
use super::world::{ACTIONS, COLOURS, Latch, Tile, World};
use crate::environments::{Environment, Shape, Step};

const ROOM: usize = 6;
const STEP_LIMIT: usize = 8 * ROOM * ROOM;

pub struct Unlock {
    pub(in crate::environments) world: World,
    pub(in crate::environments) missions: Missions,
}

impl Default for Unlock {
    fn default() -> Self {
        Self { world: World::default(), missions: Missions::new(&["open the door"]) }
    }
}

impl Environment for Unlock {
    fn shape(&self) -> Shape {
        super::shape(&self.missions, STEP_LIMIT)
    }

    fn reset(&mut self, random: &mut ChaCha12Rng) {
        let mut world = World::rooms(2, ROOM);
        let (colour, wall) = (random.random_range(0..COLOURS.len() as u8), ROOM as i32 - 1);
        world.put([wall, random.random_range(1..wall)], Tile::Door(colour, Latch::Locked));
        world.put(world.empty_point(random), Tile::Key(colour));
        world.place_agent(random);
        while !matches!(world.front(), Tile::Empty | Tile::Wall) {
            world.place_agent(random);
        }
        self.world = world;
    }

    fn observe(&self, observation: &mut [f32]) {
        view::observe(&self.world, Sight::Blocked, self.missions.encoding(0), observation);
    }

    fn step(&mut self, action: usize, _: &mut ChaCha12Rng) -> Step {
        self.world.act(ACTIONS[action]);
        let opened = matches!(self.world.front(), Tile::Door(_, Latch::Open));
        Step { reward: self.world.reward(opened, STEP_LIMIT), terminated: opened }
    }
}
