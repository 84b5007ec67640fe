//! Moves each character that is awake.

use super::{Tick, describe};
use crate::api::character::CharacterController;

pub(super) fn walk(tick: &mut Tick) {
    let characters = tick.backend.awake_characters();
    if !characters.is_empty() {
        tick.backend.list_colliders();
    }
    for id in characters {
        let entity = tick.backend.owner(id);
        let (controller, state) = describe::steering_or_idle(tick.world, entity);
        let Some(state) = tick.backend.walk(id, controller, state) else { continue };
        tick.put(entity, state);
        if controller.jump != 0.0 {
            tick.put(entity, CharacterController { jump: 0.0, ..controller });
        }
    }
}
