//! MiniGrid's Unlock-v0 and GoToDoor-5x5-v0, as seen through its `FlatObsWrapper`.

mod go_to_door;
mod mission;
mod unlock;
mod view;
pub(super) mod world;

pub use go_to_door::GoToDoor;
pub use unlock::Unlock;
#[cfg(test)]
pub(super) use view::VIEW_INPUTS;

use super::Shape;
use mission::Missions;

/// The places in the wrapper's observation of the inputs that are not always zero.
pub fn kept_inputs(missions: &Missions) -> Vec<usize> {
    (0..view::VIEW_INPUTS)
        .chain(missions.positions.iter().map(|position| view::VIEW_INPUTS + position))
        .collect()
}

fn shape(missions: &Missions, step_limit: usize) -> Shape {
    let live = missions.positions.len();
    Shape {
        inputs: view::VIEW_INPUTS + live,
        silent_inputs: mission::FLAT_INPUTS - live,
        actions: world::ACTIONS.len(),
        step_limit,
    }
}
