//! Floats the awake bodies, and makes `Submerged` and its events say what each body is in.

use esker_ecs::prelude::*;
use esker_voxel::blocks::Blocks;
use esker_voxel::{Streaming, WorldPos};
use glam::Vec3;
use parry3d::bounding_volume::Aabb;

use super::Tick;
use super::bodies::own_body;
use crate::api::body::PhysicsBody;
use crate::api::fluids::{FluidEvent, Submerged};
use crate::api::status::Frozen;
use crate::backend::{BodyState, chunks_touching};

/// For the bodies that were written to, came or went. Those that are awake are left to [`float`].
pub(super) fn review(tick: &mut Tick, entities: impl Iterator<Item = Entity>) {
    let floats = tick.backend.ground().has_had_fluids();
    if !floats && tick.world.iter_component::<Submerged>().next().is_none() {
        return;
    }
    for entity in entities {
        let Some(id) = own_body(tick.world, tick.backend, entity) else {
            if tick.world.get::<Frozen>(entity).is_none() {
                show(tick.world, entity, None);
            }
            continue;
        };
        // What a body is in is not known while its ground is still to come.
        let (at, reach) = (tick.backend.position(id), Vec3::splat(tick.backend.reach(id)));
        let mut chunks = chunks_touching(at, &Aabb::new(-reach, reach));
        let known = tick.backend.state(id) == Some(BodyState::Static)
            || !tick.memory.map_loading && !chunks.any(|chunk| tick.world.resource::<Streaming>().is_pending(chunk));
        if known && !(floats && tick.backend.state(id) == Some(BodyState::Awake)) {
            show(tick.world, entity, tick.backend.submerged(id));
        }
    }
}

/// Call it while the entities that are no bodies any more are still listed.
pub(super) fn forget_former_bodies(tick: &mut Tick) {
    if tick.world.iter_component::<Submerged>().next().is_some() {
        for &(entity, _) in &tick.memory.pending.bodies {
            if tick.world.get::<PhysicsBody>(entity).is_none() || tick.world.get::<WorldPos>(entity).is_none() {
                show(tick.world, entity, None);
            }
        }
    }
}

pub(super) fn float(tick: &mut Tick) {
    if tick.backend.ground().has_had_fluids() {
        tick.backend.float_bodies(|entity, submerged| show(tick.world, entity, submerged));
    }
}

fn show(world: &mut World, entity: Entity, now: Option<Submerged>) {
    let before = world.get::<Submerged>(entity).copied();
    if before == now {
        return;
    }
    let fluid = |submerged: Option<Submerged>| world.resource::<Blocks>().get(submerged?.material).as_fluid().copied();
    if !fluid(before).zip(fluid(now)).is_some_and(|(old, new)| old.is_same_as(&new)) {
        let events = [(before, false), (now, true)].into_iter();
        world.write_message_batch(
            events.filter_map(|(it, entered)| Some(FluidEvent { entity, material: it?.material, entered })),
        );
    }
    match (now, world.get_mut::<Submerged>(entity)) {
        (Some(now), Some(mut shown)) => *shown = now,
        (Some(now), None) => _ = world.entity_mut(entity).insert(now),
        (None, _) => _ = world.entity_mut(entity).remove::<Submerged>(),
    }
}
