//! Makes the markers `Sleeping`, `Held` and `Buried` show each body's state.

use esker_ecs::prelude::*;

use super::changes::DirtyFlags;
use super::{Tick, writeback};
use crate::api::events::BurialEvent;
use crate::api::status::{Buried, Held, Sleeping, UncheckedSupport};
use crate::backend::BodyState;

pub(super) fn update(tick: &mut Tick) {
    for (id, state) in tick.backend.take_state_changes() {
        let entity = tick.backend.owner(id);
        set(tick, entity, Sleeping, state.is_asleep());
        set(tick, entity, UncheckedSupport, tick.backend.awaits_ground(id));
        if state == BodyState::Awake {
            let kept = tick.memory.outliers.members(entity);
            tick.memory.pending.bodies.extend(kept.map(|outlier| (outlier, DirtyFlags::empty())));
        }
        set(tick, entity, Held, state == BodyState::Held);
        if set(tick, entity, Buried, state == BodyState::Buried) {
            tick.world.write_message(BurialEvent { entity, buried: state == BodyState::Buried });
        }
        // An awake body's motion has just been written.
        if state.is_asleep() || state.is_immobilized() {
            writeback::write_motion(tick, id);
        }
        if state.is_immobilized() {
            writeback::forget_previous_pose(tick, entity);
        }
    }
}

/// Returns whether the marker came or went.
fn set<C: Component>(tick: &mut Tick, entity: Entity, marker: C, wanted: bool) -> bool {
    let changed = tick.world.get::<C>(entity).is_some() != wanted;
    if changed && wanted {
        tick.world.entity_mut(entity).insert(marker);
    } else if changed {
        tick.remove::<C>(entity);
    }
    changed
}
