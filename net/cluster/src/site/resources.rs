//! The saved resources. Each node has its own, and those of the node that holds the commons are stored.

use std::any::TypeId;

use esker_physics::prelude::*;
use esker_physics::registry::{ResourceType, Uses};
use esker_physics::shard;

use super::{Changes, entity_or_stand_in};
use crate::error::{ClusterError, Result};
use crate::protocol::content::{Key, Layer};
use crate::protocol::records::encode;
use crate::region::Region;

/// Work that is queued for a node's next tick. It is for places that another node does not have.
const QUEUES: [&str; 2] = ["esker.Explosions", "esker.TerrainCuts"];

/// Which resources are meant.
#[derive(Clone, Copy)]
pub(super) enum Share {
    None,
    /// Those that go with the commons.
    Shared,
    /// Those, and the count of NPCs, which each node then takes on by itself.
    AtStart,
    All,
}

impl Share {
    fn has(self, kind: &ResourceType) -> bool {
        match self {
            Self::None => false,
            Self::Shared => Self::AtStart.has(kind) && kind.type_id() != TypeId::of::<NpcIdCounter>(),
            Self::AtStart => !QUEUES.contains(&kind.name()),
            Self::All => true,
        }
    }
}

pub(super) struct Resources {
    kinds: Vec<ResourceType>,
    /// The entities that they referred to at the last capture, in order.
    referred: Vec<Entity>,
}

impl Resources {
    pub fn new(sim: &Simulation) -> Self {
        Self { kinds: sim.registry().resources(Uses::SAVED), referred: Vec::new() }
    }

    pub fn refer_to(&self, entity: Entity) -> bool {
        self.referred.binary_search(&entity).is_ok()
    }

    pub fn capture(&mut self, sim: &mut Simulation, share: Share, changes: &mut Changes) {
        self.referred.clear();
        for kind in &self.kinds {
            match shard::pack_resource(sim.world_mut(), kind).map(Option::unzip) {
                Ok((bytes, referred)) => {
                    self.referred.extend(referred.into_iter().flatten());
                    let item = || (Region::COMMONS, Key::Resource(kind.name().into()), bytes.map(From::from));
                    changes.items.extend(share.has(kind).then(item));
                }
                Err(error) => changes.faults.push(error.to_string()),
            }
        }
        self.referred.sort_unstable();
    }

    pub fn load(&self, sim: &mut Simulation, share: Share, layer: &Layer) -> Result<()> {
        for (key, value) in &layer.items {
            if let (Key::Resource(name), Some(bytes)) = (key, value)
                && let Some(kind) = self.kinds.iter().find(|kind| kind.name() == name && share.has(kind))
            {
                let loaded = shard::unpack_resource(sim.world_mut(), kind, bytes, entity_or_stand_in);
                loaded.map_err(|error| ClusterError::Damaged(error.to_string()))?;
            }
        }
        Ok(())
    }
}

/// Makes `first` the id of the next NPC.
pub(crate) fn number_npcs_from(world: &mut World, first: u64) {
    if let Ok(counter) = postcard::from_bytes::<NpcIdCounter>(&encode(&first)) {
        world.insert_resource(counter);
    }
}

/// Moves the count past every NPC that there is.
pub(crate) fn renumber_npcs(world: &mut World) {
    let next = world.iter_component::<Npc>().map(|(_, npc)| npc.id.saturating_add(1));
    number_npcs_from(world, next.fold(world.resource::<NpcIdCounter>().issued(), u64::max));
}
