//! An ECS, editable voxels and Rapier, kept in lockstep.
//!
//! Start with [`Simulation`]. This crate re-exports the ECS as [`ecs`] and the voxel layer as [`voxel`], and
//! [`prelude`] has what a game needs from all three.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod api;
mod arena;
mod audit;
mod backend;
pub mod blocks;
mod destruction;
mod geometry;
mod grouped;
mod query;
mod scratch;
mod shared_list;
mod simulation;
mod state;
mod sync;

pub use esker_ecs as ecs;
pub use esker_voxel as voxel;
pub use exports::*;
#[cfg(feature = "save")]
#[doc(hidden)]
pub use state::shard;

/// Queries that leave out several entities, take a predicate, cast many rays at once, or tell unloaded ground from air.
///
/// Start with [`PhysicsWorld::search`].
pub mod queries {
    pub use crate::query::search::{Overlap, RayQuery, Search};
    pub use crate::query::unknown::UnknownGround;
}

/// Planets, stations and other gravity that depends on the place.
///
/// [`PhysicsWorld::gravity_at`] tells the sum at a point.
pub mod gravity {
    pub use crate::api::gravity::{AlignWithGravity, GravitySource};
}

/// The types that are saved, rolled back, hashed or replicated; ids that last; and groups of entities as bytes.
///
/// Start with [`Simulation::register_component`] and [`Simulation::export`].
pub mod registry {
    pub use esker_ecs::stable::StableId;

    pub use crate::state::registry_exports::*;
}

/// Worlds larger than memory: entities that leave it for the open save, and the storage that a save is kept in.
///
/// Start with [`SaveConfig::page_entities`], [`Simulation::find_entity`] and [`SaveConfig::with_storage`].
#[cfg(feature = "save")]
pub mod paging {
    pub use crate::state::paging_exports::*;
}

/// The events of joints.
pub mod joints {
    pub use crate::api::joint::JointBrokeEvent;
}

/// What a character stands on, and its move as a pure function: [`PhysicsWorld::move_character`].
pub mod movement {
    pub use crate::api::character::Footing;
    pub use crate::query::movement::Mover;
}

/// Cars and other bodies on ray-cast wheels.
pub mod vehicles {
    pub use crate::api::vehicle::{Vehicle, VehicleControls, VehicleState, Wheel, WheelState};
}

/// Bodies made of voxels, and what breaks them: cuts, collapse, explosions and impacts.
///
/// Start with [`VoxelVolume`](volumes::VoxelVolume) and [`PhysicsShape::Voxels`].
pub mod volumes {
    pub use esker_voxel::volumes::*;

    pub use crate::api::debris::{
        Collapse, CrumbEvent, Debris, DebrisLimits, KeepWhole, Piece, VolumeGoneEvent, VolumeSplitEvent,
    };
    pub use crate::api::explosions::{Explosion, Explosions, ImpactDamage};
}

mod exports {
    pub use crate::api::body::{ExtraCollider, ExtraColliders, PhysicsBody, PhysicsBodyType, PhysicsShape};
    pub use crate::api::character::{CharacterController, CharacterState};
    pub use crate::api::error::{InvalidValue, MAX_SPEED, PhysicsErrorEvent, Problem};
    pub use crate::api::events::{BurialEvent, CollisionEvent};
    pub use crate::api::handles::{ChunkCollider, ColliderHandle, JointHandle, RigidBodyHandle};
    pub use crate::api::joint::{Joint, JointKind, Motor};
    pub use crate::api::materials::{Surface, VoxelSurfaces};
    pub use crate::api::motion::{ExternalForce, ExternalImpulse, PreviousPose, Rotation, Velocity};
    pub use crate::api::options::{CollisionGroups, Damping, GravityScale, LockedAxes, NeverSleep, Projectile, Sensor};
    pub use crate::api::settings::{PhysicsIsland, PhysicsOrigin, PhysicsSettings, TickCount};
    pub use crate::api::stats::{StageTimes, Stats};
    pub use crate::api::status::{Buried, Frozen, Held, Sleeping};
    pub use crate::api::touch::Contact;
    pub use crate::audit::{AuditReport, Fault, FaultKind, Subject};
    pub use crate::query::casts::{Hit, HitFilter, VoxelHit};
    pub use crate::query::contacts::Contacts;
    pub use crate::query::outlines::Outline;
    pub use crate::query::physics_world::{IslandInfo, PhysicsWorld};
    pub use crate::simulation::{Simulation, Stage};
    pub use crate::state::exports::*;
}

/// Everything that a game needs, from all three layers: `use esker_physics::prelude::*;`.
pub mod prelude {
    pub use esker_voxel::prelude::*;

    pub use crate::exports::*;
}
