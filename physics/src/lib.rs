//! An ECS, editable voxels and Rapier, kept in lockstep.
//!
//! Start with [`Simulation`]. This crate re-exports the ECS as [`ecs`] and the voxel layer as [`voxel`], and
//! [`prelude`] has what a game needs from all three.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod audit;
mod body;
mod character;
mod contacts;
mod error;
mod events;
mod handles;
mod joint;
mod lockstep;
mod materials;
mod motion;
mod options;
mod outlines;
mod persistence;
mod physics_world;
mod queries;
mod settings;
mod simulation;
mod stats;
mod status;
mod store;
mod terrain;

pub use esker_ecs as ecs;
pub use esker_voxel as voxel;
pub use exports::*;

mod exports {
    pub use crate::audit::{AuditReport, Fault, FaultKind, Subject};
    pub use crate::body::{ExtraCollider, ExtraColliders, PhysicsBody, PhysicsBodyType, PhysicsShape};
    pub use crate::character::{CharacterController, CharacterState};
    pub use crate::contacts::{Contact, Contacts};
    pub use crate::error::{InvalidValue, MAX_SPEED, PhysicsErrorEvent, Problem};
    pub use crate::events::{BurialEvent, CollisionEvent};
    pub use crate::handles::{ChunkCollider, ColliderHandle, JointHandle, RigidBodyHandle};
    pub use crate::joint::{Joint, JointKind, Motor};
    pub use crate::materials::{Surface, VoxelSurfaces};
    pub use crate::motion::{ExternalForce, ExternalImpulse, PreviousPose, Rotation, Velocity};
    pub use crate::options::{CollisionGroups, Damping, GravityScale, LockedAxes, NeverSleep, Projectile, Sensor};
    pub use crate::outlines::Outline;
    pub use crate::persistence::exports::*;
    pub use crate::physics_world::{IslandInfo, PhysicsWorld};
    pub use crate::queries::{Hit, HitFilter, VoxelHit};
    pub use crate::settings::{PhysicsIsland, PhysicsOrigin, PhysicsSettings, TickCount};
    pub use crate::simulation::{Simulation, Stage};
    pub use crate::stats::{StageTimes, Stats};
    pub use crate::status::{Buried, Frozen, Held, Sleeping};
}

/// Everything that a game needs, from all three layers: `use esker_physics::prelude::*;`.
pub mod prelude {
    pub use esker_voxel::prelude::*;

    pub use crate::exports::*;
}
