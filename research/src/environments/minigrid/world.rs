//! The grid, the agent and what its actions do. `x` runs right and `y` down.

use rand::RngExt;
use rand::rngs::ChaCha12Rng;

pub const COLOURS: [&str; 6] = ["red", "green", "blue", "purple", "yellow", "grey"];
/// Right, down, left and up.
const HEADINGS: [Point; 4] = [[1, 0], [0, 1], [-1, 0], [0, -1]];

pub type Point = [i32; 2];
/// An index into [`COLOURS`].
pub type Colour = u8;

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Left,
    Right,
    Forward,
    PickUp,
    Drop,
    Toggle,
    Done,
}

pub const ACTIONS: [Action; 7] = [
    Action::Left,
    Action::Right,
    Action::Forward,
    Action::PickUp,
    Action::Drop,
    Action::Toggle,
    Action::Done,
];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Tile {
    #[default]
    Empty,
    Wall,
    Key(Colour),
    Door(Colour, Latch),
}

/// In the order of MiniGrid's codes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Latch {
    Open,
    Closed,
    Locked,
}

#[derive(Default)]
pub struct World {
    /// By `x`, then `y`.
    pub tiles: Vec<Vec<Tile>>,
    pub agent: Point,
    /// An index into [`HEADINGS`].
    pub heading: usize,
    pub carried: Tile,
    pub steps: usize,
}

impl World {
    /// A row of square rooms, `size` tiles across with their walls, which neighbours share.
    pub fn rooms(count: usize, size: usize) -> Self {
        let tile = |x: usize, y: usize| {
            if x.is_multiple_of(size - 1) || y.is_multiple_of(size - 1) { Tile::Wall } else { Tile::Empty }
        };
        let tiles = (0..=count * (size - 1)).map(|x| (0..size).map(|y| tile(x, y)).collect()).collect();
        Self { tiles, ..Self::default() }
    }

    /// Beyond the grid is wall.
    pub fn tile(&self, [x, y]: Point) -> Tile {
        self.tiles.get(x as usize).and_then(|column| column.get(y as usize)).copied().unwrap_or(Tile::Wall)
    }

    pub fn put(&mut self, [x, y]: Point, tile: Tile) {
        self.tiles[x as usize][y as usize] = tile;
    }

    /// Uniform over the empty tiles of the first room.
    pub fn empty_point(&self, random: &mut ChaCha12Rng) -> Point {
        loop {
            let point = [(); 2].map(|()| random.random_range(0..self.tiles[0].len() as i32));
            if self.tile(point) == Tile::Empty {
                return point;
            }
        }
    }

    pub fn place_agent(&mut self, random: &mut ChaCha12Rng) {
        self.agent = self.empty_point(random);
        self.heading = random.random_range(0..HEADINGS.len());
    }

    /// The point so many tiles ahead of the agent and to its right.
    pub fn relative(&self, ahead: i32, right: i32) -> Point {
        let ([x, y], [dx, dy]) = (self.agent, HEADINGS[self.heading]);
        [x + ahead * dx - right * dy, y + ahead * dy + right * dx]
    }

    pub fn front(&self) -> Tile {
        self.tile(self.relative(1, 0))
    }

    pub fn act(&mut self, action: Action) {
        self.steps += 1;
        let (ahead, front) = (self.relative(1, 0), self.front());
        match (action, front, self.carried) {
            (Action::Left, ..) => self.heading = (self.heading + 3) % 4,
            (Action::Right, ..) => self.heading = (self.heading + 1) % 4,
            (Action::Forward, Tile::Empty | Tile::Door(_, Latch::Open), _) => self.agent = ahead,
            (Action::PickUp, Tile::Key(_), Tile::Empty) | (Action::Drop, Tile::Empty, Tile::Key(_)) => {
                self.put(ahead, self.carried);
                self.carried = front;
            }
            (Action::Toggle, Tile::Door(colour, latch), carried) => {
                let latch = match latch {
                    Latch::Locked if carried != Tile::Key(colour) => Latch::Locked,
                    Latch::Locked | Latch::Closed => Latch::Open,
                    Latch::Open => Latch::Closed,
                };
                self.put(ahead, Tile::Door(colour, latch));
            }
            _ => {}
        }
    }

    /// Success earns `1 − 0.9 · steps / limit`, and anything else nothing.
    pub fn reward(&self, success: bool, step_limit: usize) -> f64 {
        if success { 1.0 - 0.9 * self.steps as f64 / step_limit as f64 } else { 0.0 }
    }
}
