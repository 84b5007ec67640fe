//! Drives each vehicle that is awake.

use super::{Tick, describe};
use crate::api::materials::VoxelSurfaces;
use crate::api::vehicle::VehicleState;

pub(super) fn drive(tick: &mut Tick) {
    let vehicles = tick.backend.awake_vehicles();
    if !vehicles.is_empty() {
        tick.backend.list_colliders();
    }
    for id in vehicles {
        let entity = tick.backend.owner(id);
        let controls = describe::controls(tick.world, entity).unwrap_or_default();
        let mut state = tick.world.get::<VehicleState>(entity).cloned().unwrap_or_default();
        tick.backend.drive(id, controls, tick.world.resource::<VoxelSurfaces>(), &mut state);
        tick.put(entity, state);
    }
}
