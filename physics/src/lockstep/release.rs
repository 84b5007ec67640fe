//! Drains the journals of the handle components: the only place where anything leaves the physics world for good.

use esker_ecs::prelude::*;

use super::Tick;
use super::changes::Readers;
use crate::store::{Id, Key, Store, recycle};
use crate::{ChunkCollider, ColliderHandle, Frozen, JointHandle, RigidBodyHandle};

fn still_holds(world: &World, store: &Store, entity: Entity, key: Key) -> bool {
    match store.hull(key.id) {
        Some(_) => world.get(entity) == Some(&ChunkCollider(key)),
        None => world.get(entity) == Some(&RigidBodyHandle(key)) && world.get(entity) == Some(&ColliderHandle(key)),
    }
}

pub(super) fn drain(tick: &mut Tick, readers: &mut Readers) {
    readers.read_journals(tick.world, &mut tick.memory.pending);
    for (entity, was) in std::mem::take(&mut tick.memory.pending.thawed) {
        if tick.world.get(entity) != Some(&was) {
            tick.store.frozen.unfile(entity, was.at);
            tick.store.resettle_around(was.at);
        }
    }
    let objects = released_objects(tick);
    for &object in &objects {
        for joint in tick.store.joints.of(object).collect::<Vec<_>>() {
            let (owner, key) = (tick.store.joints.ties[joint].owner, tick.store.joints.ties.key(joint));
            if tick.world.get(owner) == Some(&JointHandle(key)) {
                tick.remove::<JointHandle>(owner);
            }
            tick.memory.pending.released_joints.push((owner, key));
            tick.memory.pending.joints.push((owner, false));
        }
    }
    readers.read_journals(tick.world, &mut tick.memory.pending);

    let mut loosened = Vec::new();
    for joint in released_joints(tick) {
        let ends = tick.store.remove_joint(joint);
        // A body's freezing is no change to the world, so it wakes nothing.
        if ends.iter().all(|end| tick.world.get::<Frozen>(tick.store.objects[*end].owner).is_none()) {
            loosened.extend(ends.map(|end| tick.store.objects.key(end)));
        }
    }
    tick.store.remove(&objects);
    for end in loosened {
        if tick.store.objects.get(end).is_some() {
            tick.store.wake(end.id);
        }
    }
}

/// A journal cannot report a handle that was overwritten in place, so the sight of a forged one checks them all.
fn released_objects(Tick { world, store, memory, .. }: &mut Tick) -> Vec<Id> {
    let mut released = std::mem::take(&mut memory.pending.released_objects);
    if released.iter().any(|(entity, key)| store.owned(*entity, *key).is_none()) {
        released = store.objects.iter().map(|(key, object)| (object.owner, key)).collect();
    }
    let ids = sorted_ids(released.iter().filter(|(entity, key)| !still_holds(world, store, *entity, *key)));
    recycle(&mut released);
    memory.pending.released_objects = released;
    ids
}

fn released_joints(Tick { world, store, memory, .. }: &mut Tick) -> Vec<Id> {
    let mut released = std::mem::take(&mut memory.pending.released_joints);
    let ties = &store.joints.ties;
    if released.iter().any(|(entity, key)| ties.get(*key).is_none_or(|tie| tie.owner != *entity)) {
        released = ties.iter().map(|(key, tie)| (tie.owner, key)).collect();
    }
    sorted_ids(released.iter().filter(|(entity, key)| world.get(*entity) != Some(&JointHandle(*key))))
}

fn sorted_ids<'a>(released: impl Iterator<Item = &'a (Entity, Key)>) -> Vec<Id> {
    let mut ids: Vec<Id> = released.map(|(_, key)| key.id).collect();
    ids.sort_unstable();
    ids.dedup();
    ids
}
