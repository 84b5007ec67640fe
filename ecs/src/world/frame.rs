//! Housekeeping for whoever runs a world in frames.

use crate::World;

/// Drops the messages that have no reader and are from before the last frame, and gives back unused memory.
pub fn start_frame(world: &mut World) {
    world.channels.erased_mut().for_each(|channel| channel.expire());
    world.columns.erased_mut().for_each(|column| column.trim_slack());
    world.entities.trim_slack();
}
