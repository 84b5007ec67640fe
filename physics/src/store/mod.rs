//! The physics side of the lockstep: Rapier's worlds, the parked sleepers, and who touches whom.
//!
//! Nothing here reads the ECS. An object knows its owner, and the owner's handle component knows the object. No map
//! leads from an entity to its object.

mod arena;
mod bodies;
mod chunks;
mod contacts;
mod coverage;
mod frozen;
mod ground;
mod island;
mod joints;
mod ledger;
mod lot;
mod meetings;
mod migration;
mod pins;
mod scratch;
mod search;
mod sleep;
mod space;
mod step;
mod support;
mod threads;
mod walk;

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_ecs::prelude::Entity;
use rapier3d::prelude as rapier;

pub(crate) use arena::{Arena, Id, Key};
pub(crate) use bodies::{Make, Stowed, collider_builder, combine};
pub(crate) use coverage::Coverage;
pub(crate) use island::{Island, IslandId, id_in, owner_in};
pub(crate) use ledger::Touch;
pub(crate) use pins::PinReason;
pub(crate) use scratch::recycle;
pub(crate) use search::{Part, WITHIN_SIGHT};
pub(crate) use space::{chunks_touching, chunks_within, offset, place};
pub(crate) use threads::Threads;
pub(crate) use walk::Walker;

use crate::terrain::Hull;

/// Something that a handle component owns: a body with its colliders, or a chunk's collider.
#[derive(Clone)]
pub(crate) struct Object {
    pub owner: Entity,
    pub place: Place,
    /// How far its colliders extend from its centre.
    pub reach: f32,
    /// Whether the owner has the `Sleeping` marker.
    pub marked_asleep: bool,
    /// Whether it was added asleep in this tick.
    newly_asleep: bool,
    pub character: bool,
    /// Whether it is parked on ground that has yet to load, whose arrival is therefore no change to it.
    pub awaiting_ground: bool,
}

impl Object {
    fn new(owner: Entity) -> Self {
        Self {
            owner,
            place: Place::Nowhere,
            reach: 0.0,
            marked_asleep: false,
            newly_asleep: false,
            character: false,
            awaiting_ground: false,
        }
    }
}

#[derive(Clone)]
pub(crate) enum Place {
    /// A body in an island's Rapier world.
    Live { island: IslandId, body: rapier::RigidBodyHandle },
    /// A sleeping body, out of Rapier's sight.
    Parked { parked: Arc<lot::Parked>, leaf: u32 },
    /// A chunk's collider. `hull` is what its shape holds, kept here too so that a snapshot has it.
    Chunk { island: IslandId, collider: rapier::ColliderHandle, hull: Arc<Hull> },
    /// Between two places, within one call.
    Nowhere,
}

#[derive(Clone, Default)]
pub(crate) struct Store {
    pub objects: Arena<Object>,
    pub joints: joints::Joints,
    pub islands: BTreeMap<IslandId, Island>,
    pub coverage: Coverage,
    pub lot: lot::Lot,
    pub ledger: ledger::Ledger,
    pub ground: ground::Ground,
    pub frozen: frozen::FrozenIndex,
    pub pins: BTreeMap<Id, pins::Pin>,
    /// Bodies that may be inside terrain: new, moved by hand, or beside an edit.
    pub maybe_buried: Vec<Key>,
    pub params: rapier::IntegrationParameters,
    sleep: sleep::SleepQueues,
}

impl Store {
    /// The object that `key` names, if it is live and belongs to `entity`.
    pub fn owned(&self, entity: Entity, key: Key) -> Option<&Object> {
        self.objects.get(key).filter(|object| object.owner == entity)
    }

    pub fn has_bodies(&self) -> bool {
        self.lot.len() > 0 || self.islands.values().any(|island| !island.bodies.is_empty())
    }

    pub fn island(&self, island: IslandId) -> &Island {
        &self.islands[&island]
    }

    /// The island, which will step this tick even if nothing in it is awake.
    fn disturb_island(&mut self, island: IslandId) -> &mut Island {
        let island = self.islands.get_mut(&island).expect("an island outlives its objects");
        island.disturbed = true;
        island
    }

    /// Takes objects out for good, and wakes what they held up.
    pub fn remove(&mut self, doomed: &[Id]) {
        let mut shaken = Vec::new();
        for &id in doomed {
            let partners = self.end_touches(id).into_iter();
            match self.objects[id].place {
                // Whether a chunk's going wakes anyone depends on its voxels, not on its collider.
                Place::Chunk { .. } => {
                    self.take_chunk(id);
                    partners.for_each(|partner| self.settle_later(partner, false));
                }
                _ => {
                    self.discard_body(id);
                    shaken.extend(partners.map(|partner| self.objects.key(partner)));
                }
            }
            self.objects.remove(id);
        }
        for key in shaken {
            if self.objects.get(key).is_some() {
                self.wake(key.id);
            }
        }
    }

    /// A copy that shares the chunks' hulls, and reinstates them in the shapes that it shares with this store.
    pub fn reinstated(&self) -> Self {
        for (_, object) in self.objects.iter() {
            if let Place::Chunk { island, collider, hull } = &object.place {
                self.island(*island).chunk_shape(*collider).swap(hull.clone());
            }
        }
        self.clone()
    }
}
