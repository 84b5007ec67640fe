//! Esker's own components that hold state, listed once for saves, snapshots and the hash.

use esker_ecs::prelude::*;
use esker_voxel::blocks::BlockEntity;
use esker_voxel::{Anchor, LocalPos, MapSpawned, Npc, Player, PrimaryMap, StreamingRange, WorldPos};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::api::body::{ExtraColliders, PhysicsBody};
use crate::api::character::{CharacterController, CharacterState};
use crate::api::fluids::Submerged;
use crate::api::gravity::{AlignWithGravity, GravitySource};
use crate::api::joint::{HingeCenter, Joint};
use crate::api::motion::{ExternalForce, ExternalImpulse, PreviousPose, Rotation, Velocity};
use crate::api::options::{CollisionGroups, Damping, GravityScale, LockedAxes, NeverSleep, Projectile, Sensor};
use crate::api::status::{Sleeping, UncheckedSupport};
use crate::api::vehicle::{Vehicle, VehicleControls, VehicleState};

/// What a component means to a save.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// An entity that has it is saved.
    Defines,
    /// It is saved on an entity that is saved anyway.
    Accompanies,
}

/// Something that is done once for each type.
pub(super) trait Visitor {
    fn component<T: Component + Clone + Serialize + DeserializeOwned>(&mut self, name: &'static str, role: Role);
}

/// The names are part of the save format: they never change, even if a type's does.
pub(super) fn visit(visitor: &mut impl Visitor) {
    use Role::{Accompanies, Defines};
    visitor.component::<PhysicsBody>("esker.PhysicsBody", Defines);
    visitor.component::<Joint>("esker.Joint", Defines);
    visitor.component::<Anchor>("esker.Anchor", Defines);
    visitor.component::<PrimaryMap>("esker.PrimaryMap", Defines);
    visitor.component::<Player>("esker.Player", Defines);
    visitor.component::<Npc>("esker.Npc", Defines);
    visitor.component::<BlockEntity>("esker.BlockEntity", Defines);
    visitor.component::<GravitySource>("esker.GravitySource", Defines);
    visitor.component::<MapSpawned>("esker.MapSpawned", Accompanies);
    visitor.component::<WorldPos>("esker.WorldPos", Accompanies);
    visitor.component::<LocalPos>("esker.LocalPos", Accompanies);
    visitor.component::<StreamingRange>("esker.StreamingRange", Accompanies);
    visitor.component::<Rotation>("esker.Rotation", Accompanies);
    visitor.component::<Velocity>("esker.Velocity", Accompanies);
    visitor.component::<PreviousPose>("esker.PreviousPose", Accompanies);
    visitor.component::<Sleeping>("esker.Sleeping", Accompanies);
    visitor.component::<UncheckedSupport>("esker.UncheckedSupport", Accompanies);
    visitor.component::<Submerged>("esker.Submerged", Accompanies);
    visitor.component::<ExternalForce>("esker.ExternalForce", Accompanies);
    visitor.component::<ExternalImpulse>("esker.ExternalImpulse", Accompanies);
    visitor.component::<ExtraColliders>("esker.ExtraColliders", Accompanies);
    visitor.component::<Damping>("esker.Damping", Accompanies);
    visitor.component::<GravityScale>("esker.GravityScale", Accompanies);
    visitor.component::<LockedAxes>("esker.LockedAxes", Accompanies);
    visitor.component::<CollisionGroups>("esker.CollisionGroups", Accompanies);
    visitor.component::<Sensor>("esker.Sensor", Accompanies);
    visitor.component::<Projectile>("esker.Projectile", Accompanies);
    visitor.component::<NeverSleep>("esker.NeverSleep", Accompanies);
    visitor.component::<CharacterController>("esker.CharacterController", Accompanies);
    visitor.component::<CharacterState>("esker.CharacterState", Accompanies);
    visitor.component::<AlignWithGravity>("esker.AlignWithGravity", Accompanies);
    visitor.component::<HingeCenter>("esker.HingeCenter", Accompanies);
    visitor.component::<Vehicle>("esker.Vehicle", Accompanies);
    visitor.component::<VehicleControls>("esker.VehicleControls", Accompanies);
    visitor.component::<VehicleState>("esker.VehicleState", Accompanies);
}
