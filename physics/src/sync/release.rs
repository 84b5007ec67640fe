//! Drains the journals of the handle components: the only place where anything leaves the physics world for good.

use esker_ecs::prelude::*;

use super::Tick;
use super::changes::Readers;
use crate::api::handles::{ChunkCollider, ColliderHandle, JointHandle, RigidBodyHandle};
use crate::api::status::Frozen;
use crate::arena::{Id, Key};
use crate::backend::Backend;
use crate::scratch::recycle;

fn still_holds(world: &World, backend: &Backend, entity: Entity, key: Key) -> bool {
    if backend.is_terrain(key.id) {
        world.get(entity) == Some(&ChunkCollider(key))
    } else {
        world.get(entity) == Some(&RigidBodyHandle(key)) && world.get(entity) == Some(&ColliderHandle(key))
    }
}

pub(super) fn drain(tick: &mut Tick, readers: &mut Readers) {
    readers.read_journals(tick.world, &mut tick.memory.pending);
    for entity in std::mem::take(&mut tick.memory.pending.thawed) {
        if tick.world.get::<Frozen>(entity).is_none() {
            tick.thawed.extend(tick.backend.thaw(entity).and_then(|body| Some((entity, body.recipe?))));
        }
    }
    let objects = released_objects(tick);
    for &object in &objects {
        for (owner, key) in tick.backend.joints_of(object).collect::<Vec<_>>() {
            if tick.world.get(owner) == Some(&JointHandle(key)) {
                tick.remove::<JointHandle>(owner);
            }
            tick.memory.pending.released_joints.push((owner, key));
            tick.memory.pending.joints.push((owner, false));
        }
    }
    readers.read_journals(tick.world, &mut tick.memory.pending);

    let mut loosened = Vec::new();
    let joints = released_joints(tick);
    for ends in tick.backend.remove_joints(joints) {
        // Freezing a body does not wake its partner: it will come back in the same place.
        if ends.iter().all(|end| tick.world.get::<Frozen>(tick.backend.owner(*end)).is_none()) {
            loosened.extend(ends.map(|end| tick.backend.key(end)));
        }
    }
    tick.backend.remove(&objects);
    for end in loosened {
        if tick.backend.owner_of(end).is_some() {
            tick.backend.wake(end.id);
        }
    }
}

/// A journal cannot report a handle that was overwritten in place, so the sight of a forged one checks them all.
fn released_objects(Tick { world, backend, memory, .. }: &mut Tick) -> Vec<Id> {
    let mut released = std::mem::take(&mut memory.pending.released_objects);
    if released.iter().any(|(entity, key)| !backend.owns(*entity, *key)) {
        released = backend.objects().collect();
    }
    let ids = sorted_ids(released.iter().filter(|(entity, key)| !still_holds(world, backend, *entity, *key)));
    recycle(&mut released);
    memory.pending.released_objects = released;
    ids
}

fn released_joints(Tick { world, backend, memory, .. }: &mut Tick) -> Vec<Id> {
    let mut released = std::mem::take(&mut memory.pending.released_joints);
    if released.iter().any(|(entity, key)| backend.joint_owner(*key) != Some(*entity)) {
        released = backend.joints().collect();
    }
    sorted_ids(released.iter().filter(|(entity, key)| world.get(*entity) != Some(&JointHandle(*key))))
}

fn sorted_ids<'a>(released: impl Iterator<Item = &'a (Entity, Key)>) -> Vec<Id> {
    let mut ids: Vec<Id> = released.map(|(_, key)| key.id).collect();
    ids.sort_unstable();
    ids.dedup();
    ids
}
