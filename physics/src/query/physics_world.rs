//! The resource that answers for Rapier.

use esker_ecs::prelude::*;
use esker_voxel::WorldPos;
use glam::Vec3;

use crate::api::body::PhysicsBodyType;
use crate::api::handles::{ColliderHandle, JointHandle, RigidBodyHandle};
use crate::arena::{Id, Key};
use crate::backend::{Backend, BodyDesc, offset};

/// What physics believes, across all islands and whether or not a body is parked.
///
/// It answers ray casts, shape casts and overlap tests, in world coordinates and with entities. After a tick, and in
/// the systems that run after physics, it knows of that tick's edits and spawns.
#[derive(Resource)]
pub struct PhysicsWorld(pub(crate) Backend);

/// One physics island.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct IslandInfo {
    /// The point that its Rapier world measures from.
    pub origin: WorldPos,
    /// The middle of each sphere that it covers.
    pub centers: Vec<WorldPos>,
}

impl PhysicsWorld {
    /// The number of rigid bodies. Frozen bodies have none, and chunks need none.
    pub fn body_count(&self) -> usize {
        self.0.body_count()
    }

    /// The number of colliders, of bodies and of chunks.
    pub fn collider_count(&self) -> usize {
        self.0.collider_count()
    }

    /// The number of joints that have both their bodies.
    pub fn joint_count(&self) -> usize {
        self.0.joint_count()
    }

    fn live(&self, key: Key) -> Option<Id> {
        self.0.owner_of(key).map(|_| key.id)
    }

    /// Whether the handle is live.
    pub fn contains_body(&self, handle: RigidBodyHandle) -> bool {
        self.live(handle.0).is_some()
    }

    /// Whether the handle is live.
    pub fn contains_collider(&self, handle: ColliderHandle) -> bool {
        self.live(handle.0).is_some()
    }

    /// Whether the handle is live.
    pub fn contains_joint(&self, handle: JointHandle) -> bool {
        self.0.joint_owner(handle.0).is_some()
    }

    /// Where the body is.
    pub fn body_position(&self, handle: RigidBodyHandle) -> Option<WorldPos> {
        self.live(handle.0).map(|id| self.0.position(id))
    }

    /// The mass of a dynamic body in kilograms, with that of its extra colliders. A volume's follows its voxels.
    pub fn body_mass(&self, handle: RigidBodyHandle) -> Option<f32> {
        self.dynamic(handle).map(|desc| desc.components().total_mass())
    }

    /// A dynamic body's centre of mass in its own frame: in metres from its `WorldPos`, before its `Rotation`.
    ///
    /// Its `Velocity` is that of this point, and an `ExternalForce` acts here.
    pub fn body_center_of_mass(&self, handle: RigidBodyHandle) -> Option<Vec3> {
        self.dynamic(handle).map(BodyDesc::center_of_mass)
    }

    fn dynamic(&self, handle: RigidBodyHandle) -> Option<&BodyDesc> {
        let desc = &self.0.recipe(self.live(handle.0)?).desc;
        (desc.components().body.body_type == PhysicsBodyType::Dynamic).then_some(desc)
    }

    /// Where the collider is: a body's centre, or a chunk's lowest corner.
    pub fn collider_position(&self, handle: ColliderHandle) -> Option<WorldPos> {
        self.live(handle.0).map(|id| self.0.position(id))
    }

    /// Where the collider is relative to its island's origin, as Rapier sees it.
    pub fn collider_translation(&self, handle: ColliderHandle) -> Option<Vec3> {
        let (id, at) = (self.live(handle.0)?, self.collider_position(handle)?);
        Some(offset(at, self.0.zone_origin(self.0.zone_of(id).unwrap_or_else(|| self.0.coverage().zone_for(at)))))
    }

    /// The body that the collider is attached to. A chunk's collider has none.
    pub fn collider_parent(&self, handle: ColliderHandle) -> Option<RigidBodyHandle> {
        (!self.0.is_terrain(self.live(handle.0)?)).then_some(RigidBodyHandle(handle.0))
    }

    /// How many colliders are attached to the body.
    pub fn attached_collider_count(&self, handle: RigidBodyHandle) -> Option<usize> {
        self.live(handle.0).map(|id| self.0.parts(id, self.0.position(id)).count())
    }

    /// The gravity at a point, in m/s²: the world's, and that of every [source](crate::gravity::GravitySource) as the
    /// last tick began.
    pub fn gravity_at(&self, point: WorldPos) -> Vec3 {
        self.0.gravity_at(point, None)
    }

    /// The islands, oldest first.
    pub fn islands(&self) -> impl Iterator<Item = IslandInfo> {
        self.0.zone_layouts().map(|(origin, centers)| IslandInfo { origin, centers })
    }
}
