//! Keeping the state of a simulation: on disk, in memory, and as one hash.

mod catalog;
mod encoding;
mod group;
mod hash;
mod packet;
mod registry;
#[cfg(feature = "save")]
mod save;
#[cfg(feature = "save")]
pub mod shard;
mod snapshot;

use esker_ecs::prelude::*;
use esker_ecs::stable::StableId;

use crate::simulation::Simulation;

pub(crate) mod exports {
    #[cfg(feature = "save")]
    pub use super::save::{NeverSave, SaveConfig, SaveError, SaveEvent, SaveInfo, SaveRequest, SaveStart, SaveTicket};
    pub use super::snapshot::{RestoreError, Snapshot};
}

#[cfg(feature = "save")]
pub(crate) mod paging_exports {
    pub use super::save::{Batch, NeverPage, PageError, PageEvent, PageRequest, Paged, Storage, Visit};
}

pub(crate) mod registry_exports {
    pub use super::group::GroupError;
    pub use super::registry::{
        ComponentType, ComponentWatch, Registry, RegistryError, ResourceType, ResourceWatch, Uses, ValueError,
    };
}

pub(crate) struct Persistence {
    registry: registry::Registry,
    #[cfg(feature = "save")]
    saves: save::Saves,
}

impl Persistence {
    pub fn new(_: &mut World) -> Self {
        Self {
            registry: catalog::own_types(),
            #[cfg(feature = "save")]
            saves: save::Saves::default(),
        }
    }

    #[cfg(feature = "save")]
    fn is_paged(&mut self, id: StableId) -> bool {
        self.saves.is_paged(id)
    }

    #[cfg(not(feature = "save"))]
    fn is_paged(&mut self, _: StableId) -> bool {
        false
    }
}

/// Brings in the entities that anchors have come near, and with `time_passes` pages far ones out.
#[cfg_attr(not(feature = "save"), expect(unused_variables))]
pub(crate) fn page(sim: &mut Simulation, time_passes: bool) {
    #[cfg(feature = "save")]
    if save::page(sim, time_passes) {
        sim.voxels.get_mut().follow_ties(&mut sim.world);
    }
}

/// Notes that the world is not a whole tick until [`after_tick`].
#[cfg_attr(not(feature = "save"), expect(unused_variables))]
pub(crate) fn before_tick(sim: &mut Simulation) {
    #[cfg(feature = "save")]
    save::before_tick(sim);
}

/// Starts a save if one is due, and tells of those that finished.
#[cfg_attr(not(feature = "save"), expect(unused_variables))]
pub(crate) fn after_tick(sim: &mut Simulation) {
    #[cfg(feature = "save")]
    save::after_tick(sim);
}
