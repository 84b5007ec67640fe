//! Esker's own types that hold state, listed once for saves, groups, snapshots and the hash.

use esker_ecs::prelude::*;
use esker_ecs::stable::StableId;
use esker_voxel::blocks::{BlockEntity, Blocks};
use esker_voxel::internal::{SavedEdits, register_snapshot_types};
#[cfg(feature = "save")]
use esker_voxel::volumes::VolumeMesh;
use esker_voxel::volumes::VoxelVolume;
use esker_voxel::{
    Anchor, ChunkCoord, LocalPos, MapSpawned, Npc, NpcIdCounter, Player, PrimaryMap, StreamingRange, WorldPos,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::registry::Role::{self, Accompanies, Defines};
use super::registry::{ComponentType, Registry, ResourceType, Uses};
use crate::api::body::{ExtraColliders, PhysicsBody};
use crate::api::character::{CharacterController, CharacterState};
use crate::api::debris::{Collapse, Debris, DebrisLimits, KeepWhole};
use crate::api::explosions::{Explosions, ImpactDamage};
use crate::api::fluids::Submerged;
use crate::api::gravity::{AlignWithGravity, GravitySource};
use crate::api::handles::{ChunkCollider, ColliderHandle, JointHandle, RigidBodyHandle};
use crate::api::joint::{HingeCenter, Joint};
use crate::api::materials::VoxelSurfaces;
use crate::api::motion::{ExternalForce, ExternalImpulse, PreviousPose, Rotation, Velocity};
use crate::api::options::{CollisionGroups, Damping, GravityScale, LockedAxes, NeverSleep, Projectile, Sensor};
use crate::api::settings::{PhysicsIsland, PhysicsOrigin, PhysicsSettings, TickCount};
use crate::api::status::{Buried, Frozen, Held, Sleeping, UncheckedSupport};
use crate::api::vehicle::{Vehicle, VehicleControls, VehicleState};
use crate::destruction::{TerrainCuts, VolumeCuts};
use crate::sync::{BuiltVolume, JointEndpoint};

/// The names are part of the save format: they never change, even if a type's does. The order is part of the hash.
pub(super) fn own_types() -> Registry {
    let mut registry = Registry::default();
    components(&mut registry);
    worked_out(&mut registry);
    resources(&mut registry);
    registry
}

/// Those that are saved.
fn components(registry: &mut Registry) {
    component::<PhysicsBody>(registry, "esker.PhysicsBody", Defines);
    component::<Joint>(registry, "esker.Joint", Defines);
    component::<Anchor>(registry, "esker.Anchor", Defines);
    component::<PrimaryMap>(registry, "esker.PrimaryMap", Defines);
    component::<Player>(registry, "esker.Player", Defines);
    component::<Npc>(registry, "esker.Npc", Defines);
    component::<BlockEntity>(registry, "esker.BlockEntity", Defines);
    component::<GravitySource>(registry, "esker.GravitySource", Defines);
    component::<MapSpawned>(registry, "esker.MapSpawned", Accompanies);
    component::<WorldPos>(registry, "esker.WorldPos", Accompanies);
    component::<LocalPos>(registry, "esker.LocalPos", Accompanies);
    component::<StreamingRange>(registry, "esker.StreamingRange", Accompanies);
    component::<Rotation>(registry, "esker.Rotation", Accompanies);
    component::<Velocity>(registry, "esker.Velocity", Accompanies);
    component::<PreviousPose>(registry, "esker.PreviousPose", Accompanies);
    component::<Sleeping>(registry, "esker.Sleeping", Accompanies);
    component::<UncheckedSupport>(registry, "esker.UncheckedSupport", Accompanies);
    component::<Submerged>(registry, "esker.Submerged", Accompanies);
    component::<ExternalForce>(registry, "esker.ExternalForce", Accompanies);
    component::<ExternalImpulse>(registry, "esker.ExternalImpulse", Accompanies);
    component::<ExtraColliders>(registry, "esker.ExtraColliders", Accompanies);
    component::<Damping>(registry, "esker.Damping", Accompanies);
    component::<GravityScale>(registry, "esker.GravityScale", Accompanies);
    component::<LockedAxes>(registry, "esker.LockedAxes", Accompanies);
    component::<CollisionGroups>(registry, "esker.CollisionGroups", Accompanies);
    component::<Sensor>(registry, "esker.Sensor", Accompanies);
    component::<Projectile>(registry, "esker.Projectile", Accompanies);
    component::<NeverSleep>(registry, "esker.NeverSleep", Accompanies);
    component::<CharacterController>(registry, "esker.CharacterController", Accompanies);
    component::<CharacterState>(registry, "esker.CharacterState", Accompanies);
    component::<AlignWithGravity>(registry, "esker.AlignWithGravity", Accompanies);
    component::<HingeCenter>(registry, "esker.HingeCenter", Accompanies);
    component::<Vehicle>(registry, "esker.Vehicle", Accompanies);
    component::<VehicleControls>(registry, "esker.VehicleControls", Accompanies);
    component::<VehicleState>(registry, "esker.VehicleState", Accompanies);
    component::<VoxelVolume>(registry, "esker.VoxelVolume", Defines);
    component::<SavedEdits>(registry, "esker.SavedEdits", Accompanies);
    component::<VolumeCuts>(registry, "esker.VolumeCuts", Accompanies);
    component::<KeepWhole>(registry, "esker.KeepWhole", Accompanies);
    component::<Debris>(registry, "esker.Debris", Accompanies);
    component::<ImpactDamage>(registry, "esker.ImpactDamage", Accompanies);
    registry.name_component(ComponentType::child_of("esker.ChildOf", Uses::SAVED | Uses::ROLLED_BACK | Uses::HASHED));
    // Its value differs from run to run, so it is not hashed.
    let id = ComponentType::new::<StableId>("esker.StableId", Uses::SAVED | Uses::ROLLED_BACK, Accompanies);
    registry.add_component::<StableId>(id);
    #[cfg(feature = "save")]
    {
        use super::save::{NeverPage, Paged, Unregistered};
        let uses = Uses::SAVED | Uses::ROLLED_BACK;
        registry.add_component::<NeverPage>(ComponentType::new::<NeverPage>("esker.NeverPage", uses, Accompanies));
        registry.add_component::<Paged>(ComponentType::new::<Paged>("esker.Paged", uses, Defines));
        registry.add_component::<Unregistered>(ComponentType::new::<Unregistered>("esker.Unregistered", uses, Defines));
    }
}

/// How many components an entity that is out of physics has which are worked out again when it is paged in.
#[cfg(feature = "save")]
pub(super) fn worked_out_count(world: &World, entity: Entity) -> usize {
    let own = world.entity(entity);
    let present = [
        own.contains::<Frozen>(),
        own.contains::<JointEndpoint>(),
        own.contains::<Children>(),
        own.contains::<BuiltVolume>(),
        own.contains::<VolumeMesh>(),
    ];
    present.into_iter().filter(|present| *present).count()
}

/// The components that a resume works out again, and so need no name.
fn worked_out(registry: &mut Registry) {
    let hashed = registry.hashed_mut();
    hashed.add_component::<ChunkCoord>();
    hashed.add_hierarchy();
    hashed.add_marker::<Frozen>();
    hashed.add_marker::<Held>();
    hashed.add_marker::<Buried>();
    let rolled_back = registry.rolled_back();
    register_snapshot_types(rolled_back);
    rolled_back
        .register_component::<RigidBodyHandle>()
        .register_component::<ColliderHandle>()
        .register_component::<ChunkCollider>()
        .register_component::<JointHandle>()
        .register_component::<JointEndpoint>()
        .register_component::<BuiltVolume>()
        .register_component::<Frozen>()
        .register_component::<Held>()
        .register_component::<Buried>();
    #[cfg(feature = "save")]
    rolled_back.register_component::<super::save::NeverSave>().register_component::<super::save::UnknownComponents>();
}

fn resources(registry: &mut Registry) {
    unnamed_resource::<TickCount>(registry);
    resource::<NpcIdCounter>(registry, "esker.NpcIdCounter");
    unnamed_resource::<PhysicsSettings>(registry);
    unnamed_resource::<PhysicsIsland>(registry);
    unnamed_resource::<VoxelSurfaces>(registry);
    unnamed_resource::<Collapse>(registry);
    unnamed_resource::<DebrisLimits>(registry);
    resource::<Explosions>(registry, "esker.Explosions");
    resource::<TerrainCuts>(registry, "esker.TerrainCuts");
    registry.rolled_back().register_resource::<PhysicsOrigin>();

    // The voxel layer's part of the hash covers it.
    let blocks = ResourceType::new::<Blocks>("esker.Blocks", Uses::SAVED | Uses::ROLLED_BACK);
    // Merged, so that a material which a later version of the game adds keeps its block.
    #[cfg(feature = "save")]
    let blocks = blocks.resumed_by(|bytes| {
        let saved: Blocks = super::encoding::decode(bytes)?;
        Ok(Box::new(move |world| world.resource_mut::<Blocks>().merge(&saved)))
    });
    registry.add_resource::<Blocks>(blocks);
}

fn component<T: Component + Clone + Serialize + DeserializeOwned>(registry: &mut Registry, name: &str, role: Role) {
    registry.add_component::<T>(ComponentType::new::<T>(name, Uses::SAVED | Uses::ROLLED_BACK | Uses::HASHED, role));
}

fn resource<R: Resource + Clone + Serialize + DeserializeOwned>(registry: &mut Registry, name: &str) {
    registry.add_resource::<R>(ResourceType::new::<R>(name, Uses::SAVED | Uses::ROLLED_BACK | Uses::HASHED));
}

/// One that is rolled back and hashed. A game may give it a name of its own, to save or replicate it.
fn unnamed_resource<R: Resource + Clone + Serialize>(registry: &mut Registry) {
    registry.rolled_back().register_resource::<R>();
    registry.hashed_mut().add_resource::<R>();
}
