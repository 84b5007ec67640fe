//! Ids that name one entity for good: across saves, restores and processes.

use std::fmt;
use std::hash::{BuildHasher, RandomState};

use ahash::AHashMap;
use serde::{Deserialize, Serialize};

use crate::bundle::Target;
use crate::storage::{BLOCK, Stamp, Tick, bits};
use crate::{Component, Entity, World};

/// Names one entity for good. An [`Entity`] does not: a resumed save has others, and a restore reuses them.
///
/// [`World::stable_id`] makes one, and [`World::entity_with_id`] finds its entity. Like a UUID, it is never made twice,
/// not even in a replay, so results that must repeat should not depend on its value. An id of the game's own choosing
/// can be inserted like any component. One that another live entity has is refused with a warning.
///
/// ```
/// # use esker_ecs::prelude::*;
/// let (mut server, mut client) = (World::new(), World::new());
/// let orc = server.spawn_empty().id();
/// let id = server.stable_id(orc).unwrap();
///
/// let replica = client.spawn(id).id();
/// assert_eq!(client.entity_with_id(id), Some(replica));
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct StableId(u64, u64);

impl StableId {
    /// The id as one number. The ids that one world makes share their high half, and their low half counts up.
    pub const fn to_bits(self) -> u128 {
        (self.0 as u128) << 64 | self.1 as u128
    }

    /// The inverse of [`to_bits`](Self::to_bits). Ids whose high half is `u64::MAX` stand for entities that do not
    /// exist, and cannot be inserted.
    pub const fn from_bits(bits: u128) -> Self {
        Self((bits >> 64) as u64, bits as u64)
    }
}

impl fmt::Display for StableId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}-{:x}", self.0, self.1)
    }
}

impl fmt::Debug for StableId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Component for StableId {
    const MUTABLE: bool = false;

    fn cloner() -> Option<fn(&Self) -> Self> {
        Some(Self::clone)
    }

    fn before_insert(&self, Target { world, entity }: &mut Target<'_>) -> bool {
        if self.0 == u64::MAX {
            tracing::warn!("{entity} cannot have the stable id {self}, which stands for no entity");
            return false;
        }
        if let Some(other) = world.entity_with_id(*self).filter(|other| other != entity) {
            tracing::warn!("{entity} cannot have the stable id {self}, as {other} has it");
            return false;
        }
        file(world, *self, *entity);
        true
    }
}

/// Where a world's ids come from, and who has them. No restore winds it back.
pub(crate) struct StableIds {
    next: StableId,
    /// The last entity to be given each id. It may have lost it since.
    holders: AHashMap<StableId, Entity>,
}

impl Default for StableIds {
    fn default() -> Self {
        // The standard hasher's keys are random, and differ with each call.
        Self { next: StableId(RandomState::new().hash_one(()) >> 1, 0), holders: AHashMap::new() }
    }
}

impl World {
    /// The entity's [`StableId`], which is made if it has none. Gives `None` if the entity does not exist.
    pub fn stable_id(&mut self, entity: Entity) -> Option<StableId> {
        if let Some(id) = self.get(entity) {
            return Some(*id);
        }
        let id = self.stable_ids.next;
        self.stable_ids.next.1 += 1;
        self.get_entity_mut(entity).ok()?.insert(id);
        Some(id)
    }

    /// The live entity that has this [`StableId`]. It takes constant time.
    pub fn entity_with_id(&self, id: StableId) -> Option<Entity> {
        self.stable_ids.holders.get(&id).copied().filter(|holder| self.get(*holder) == Some(&id))
    }
}

/// Despawning does not tell the index, which instead drops what is stale whenever that is half of it.
fn file(world: &mut World, id: StableId, entity: Entity) {
    let column = world.columns.get::<StableId>();
    let holders = &mut world.stable_ids.holders;
    if let Some(column) = column.filter(|column| holders.len() > 2 * column.set.len() + 64) {
        holders.retain(|id, holder| column.get(*holder) == Some(id));
        holders.shrink_to(2 * column.set.len());
    }
    holders.insert(id, entity);
}

fn given_since(world: &mut World, since: Tick) -> Vec<(Entity, StableId)> {
    let mut given = Vec::new();
    if let Some(column) = world.column_mut::<StableId>() {
        let (entities, ids) = (column.set.entities(), &column.store.values);
        let note = |slot: usize| given.push((entities[slot], *ids[slot].read()));
        column.stamps.get_mut().each_since(Stamp::Changed, entities.len(), since, note);
    }
    given
}

/// The ids that were given after a snapshot to entities that are older. They outlast a restore, as their entities do.
pub(crate) fn given_to_elders(world: &mut World, taken: Tick) -> Vec<(Entity, StableId)> {
    let mut given = given_since(world, taken);
    // Another timeline may have used the same `Entity`, but a component from before the snapshot proves the age.
    given.retain(|&(entity, _)| {
        let columns = world.columns.erased();
        let mut held = bits(world.entities.columns(entity)).flat_map(|id| columns.iter().skip(id).step_by(BLOCK));
        held.any(|column| {
            column.set.slot(entity).is_some_and(|slot| !column.stamps.read().is_since(Stamp::Added, slot, taken))
        })
    });
    given
}

/// Files the ids that a restore wrote at `now`, and gives `late` back to those that it left without one.
pub(crate) fn after_restore(world: &mut World, now: Tick, late: Vec<(Entity, StableId)>) {
    given_since(world, now - 1).into_iter().for_each(|(entity, id)| file(world, id, entity));
    for (entity, id) in late {
        if world.contains(entity) && world.get::<StableId>(entity).is_none() && world.entity_with_id(id).is_none() {
            file(world, id, entity);
            let now = world.now();
            let (column_id, column) = world.columns.register::<StableId>();
            world.entities.note_column(entity, column_id.0);
            column.insert(entity, id, now);
        }
    }
}
