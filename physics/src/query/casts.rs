//! The plain ray cast, shape cast and overlap test, with their filter and their results.

use esker_ecs::prelude::*;
use esker_voxel::blocks::Block;
use esker_voxel::{Face, Voxel, VoxelPos, WorldPos};
use glam::{Quat, Vec3};

use super::physics_world::PhysicsWorld;
use crate::api::body::PhysicsShape;
use crate::api::options::{CollisionGroups, Sensor};
use crate::backend::{Firmness, Layer, Part};

/// What a query may find. The default is solid terrain and all solid colliders.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct HitFilter {
    pub(super) excluded: Option<Entity>,
    pub(super) groups: CollisionGroups,
    pub(super) passable: bool,
    pub(super) fluids: bool,
    sensors: bool,
    no_terrain: bool,
    pub(super) no_bodies: bool,
}

impl HitFilter {
    /// Leaves out one entity, such as the one that is looking. [`PhysicsWorld::search`] can leave out several.
    #[must_use]
    pub fn excluding(self, entity: Entity) -> Self {
        Self { excluded: Some(entity), ..self }
    }

    /// Finds only what a body in these groups would meet.
    #[must_use]
    pub fn with_groups(self, groups: CollisionGroups) -> Self {
        Self { groups, ..self }
    }

    /// Finds sensors too.
    #[must_use]
    pub fn with_sensors(self) -> Self {
        Self { sensors: true, ..self }
    }

    /// Finds [fluids](crate::blocks::Block::fluid) too. A ray that starts in one hits it at once.
    #[must_use]
    pub fn with_fluids(self) -> Self {
        Self { fluids: true, ..self }
    }

    /// Finds [passable](crate::blocks::Block::passable) blocks too, by the shape that they are drawn in. Fluids are not
    /// among them.
    #[must_use]
    pub fn with_passable_blocks(self) -> Self {
        Self { passable: true, ..self }
    }

    /// Leaves out the terrain. A volume is a body.
    #[must_use]
    pub fn without_terrain(self) -> Self {
        Self { no_terrain: true, ..self }
    }

    /// Leaves out every body.
    #[must_use]
    pub fn without_bodies(self) -> Self {
        Self { no_bodies: true, ..self }
    }

    /// Whether it finds the entity's main collider, for a query that is answered without colliders.
    #[doc(hidden)]
    pub fn admits_body(&self, entity: EntityRef) -> bool {
        let groups = entity.get::<CollisionGroups>().copied().unwrap_or_default();
        !self.no_bodies
            && self.excluded != Some(entity.id())
            && (self.sensors || !entity.contains::<Sensor>())
            && groups.memberships & self.groups.filter != 0
            && groups.filter & self.groups.memberships != 0
    }

    /// The same for a block.
    #[doc(hidden)]
    pub fn admits_block(&self, block: &Block) -> bool {
        let layer = Layer::of(block);
        layer.meets(self.groups)
            && match layer.firmness {
                Firmness::Solid => true,
                Firmness::Passable => self.passable,
                Firmness::Fluid => self.fluids,
            }
    }

    pub(super) fn admits_kind_of(&self, part: &Part) -> bool {
        !(if part.is_terrain() { self.no_terrain } else { self.no_bodies })
            && (self.sensors || !part.is_sensor())
            && part.meets(self.groups)
    }

    pub(super) fn admits_terrain(&self) -> bool {
        !self.no_terrain && self.groups.meets_terrain()
    }
}

/// The first thing that a ray or a shape meets.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// The body, or the chunk.
    pub entity: Entity,
    /// How far the ray or the shape went, in metres. It is zero if it started inside.
    pub distance: f32,
    /// The point on what was hit.
    pub point: WorldPos,
    /// The outward normal there.
    pub normal: Vec3,
    /// The voxel, if terrain was hit.
    pub voxel: Option<VoxelHit>,
    /// The voxel, if a [volume](crate::volumes::VoxelVolume) was hit. Its position and its face are the volume's own.
    pub cell: Option<VoxelHit>,
    /// The index of the collider in the body's [`ExtraColliders`](crate::ExtraColliders), if it was one of those.
    pub extra_collider: Option<usize>,
}

/// The voxel of a [`Hit`] on terrain or on a volume.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct VoxelHit {
    /// Where it is.
    pub position: VoxelPos,
    /// The face that was hit. It is an open one, unless the cast started inside the solid.
    pub face: Face,
    /// What it is made of.
    pub material: Voxel,
}

impl VoxelHit {
    /// The cell in front of the face, where a player would build.
    pub fn adjacent(&self) -> VoxelPos {
        self.position.checked_offset(self.face.normal()).unwrap_or(self.position)
    }
}

/// Queries find what is inside the islands. One with an invalid argument finds nothing, and logs a warning naming it.
///
/// A ray or a shape that leaves a surface, or runs along it, does not hit it.
impl PhysicsWorld {
    /// The first thing within `max_distance` metres along a ray. `direction` may have any length but zero.
    ///
    /// ```
    /// use esker_physics::prelude::*;
    ///
    /// let mut sim = Simulation::default();
    /// sim.edit(VoxelEdit::set(VoxelPos::new(0, 0, 0), Voxel(3)));
    /// sim.tick();
    /// let eye = WorldPos::from_meters(0.5, 5.0, 0.5);
    /// let hit = sim.physics().cast_ray(eye, Vec3::NEG_Y, 10.0, HitFilter::default()).unwrap();
    /// let voxel = hit.voxel.unwrap();
    /// assert_eq!((voxel.position, voxel.face, voxel.material), (VoxelPos::new(0, 0, 0), Face::PosY, Voxel(3)));
    /// ```
    pub fn cast_ray(&self, origin: WorldPos, direction: Vec3, max_distance: f32, filter: HitFilter) -> Option<Hit> {
        self.search(filter).cast_ray(origin, direction, max_distance)
    }

    /// The first thing that a shape meets as it moves `max_distance` metres from `origin`.
    pub fn cast_shape(
        &self,
        shape: &PhysicsShape,
        origin: WorldPos,
        rotation: Quat,
        direction: Vec3,
        max_distance: f32,
        filter: HitFilter,
    ) -> Option<Hit> {
        self.search(filter).cast_shape(shape, origin, rotation, direction, max_distance)
    }

    /// The bodies and chunks that a shape overlaps, in order of entity.
    pub fn overlaps(&self, shape: &PhysicsShape, position: WorldPos, rotation: Quat, filter: HitFilter) -> Vec<Entity> {
        let mut found: Vec<_> =
            self.search(filter).overlaps(shape, position, rotation).iter().map(|found| found.entity).collect();
        found.dedup();
        found
    }
}
