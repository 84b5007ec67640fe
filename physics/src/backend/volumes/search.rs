//! Asks the volumes that are bodies what is in their cells.

use esker_voxel::internal::Rows;
use esker_voxel::{CHUNK_SIZE, Voxel, VoxelPos, WorldPos};
use glam::{IVec3, Vec3};
use parry3d::bounding_volume::Aabb;

use super::VolumeBody;
use crate::arena::Id;
use crate::backend::{Backend, Layer, Part};
use crate::geometry::{CellHit, VolumeCollider, any_within};

impl VolumeBody {
    /// Some cells of the part `at` a coordinate, in the volume's frame.
    pub(super) fn in_metres(&self, at: IVec3, cells: &Aabb) -> Aabb {
        cells.translated((at * CHUNK_SIZE as i32).as_vec3()).scaled(Vec3::splat(self.voxels.voxel_size()))
    }

    /// Whether a region of the volume's frame touches one of these cells of the part `at` a coordinate.
    pub(super) fn touches(&self, at: IVec3, cells: &Rows, region: &Aabb) -> bool {
        let in_cells = region.scaled(Vec3::splat(self.voxels.voxel_size().recip()));
        any_within(cells, &in_cells.translated(-(at * CHUNK_SIZE as i32).as_vec3()))
    }

    /// Whether a region of the volume's frame touches a cell whose material passes `test`.
    fn has_in(&self, region: &Aabb, test: impl Fn(Voxel) -> bool) -> bool {
        let cell = |corner: Vec3| VoxelPos::default() + (corner / self.voxels.voxel_size()).floor().as_ivec3();
        self.census.keys().any(|material| test(*material))
            && self.voxels.parts_in([region.mins, region.maxs].map(cell)).into_iter().any(|coord| {
                let at = IVec3::from([coord.x, coord.y, coord.z].map(|axis| axis as i32));
                self.voxels.part(coord).is_some_and(|part| self.touches(at, &part.rows_where(&test), region))
            })
    }
}

impl Part<'_> {
    pub fn is_volume(&self) -> bool {
        VolumeCollider::of(self.shape()).is_some()
    }

    /// The cell of a volume at a point of its surface with this outward normal, both in the search's frame.
    pub fn cell_at(&self, point: Vec3, normal: Vec3) -> Option<CellHit> {
        let shape = VolumeCollider::of(self.shape())?.shape();
        shape.cell_at(self.pose.inverse_transform_point(point), self.pose.rotation.inverse() * normal)
    }
}

impl Backend {
    /// What the body is made of, if that is voxels.
    pub fn volume(&self, id: Id) -> Option<&VolumeBody> {
        self.objects[id].recipe.as_ref()?.desc.components().volume.map(|volume| &**volume)
    }

    /// Whether `region` reaches into a climbable cell of some volume, for the collider `own`.
    pub(in crate::backend) fn has_ladder_in(&self, origin: WorldPos, region: &Aabb, own: &Part) -> bool {
        let mut found = false;
        if self.in_use.volumes {
            self.find_in(origin, region, |part| {
                let Some(volume) = self.volume(part.id).filter(|_| part.is_volume() && part.meets(own.groups())) else {
                    return;
                };
                let climbable = |it| volume.block(it).is_climbable() && Layer::of(volume.block(it)).meets(own.groups());
                found = found || volume.has_in(&region.transform_by(&part.pose.inverse()), climbable);
            });
        }
        found
    }

    /// Whether a point of the collider `own` is inside a static volume that would stop it.
    pub(in crate::backend) fn is_in_static_volume(&self, origin: WorldPos, point: Vec3, own: &Part) -> bool {
        let holds = |part: Part| {
            VolumeCollider::of(part.shape())
                .is_some_and(|it| it.shape().contains(part.pose.inverse_transform_point(point)))
                && !part.is_sensor()
                && part.meets(own.groups())
        };
        let buries = |id: Id| {
            self.recipe(id).desc.is_static() && self.parts(id, origin).any(holds) && !self.joints.keep_apart(id, own.id)
        };
        let near = |bounds: &Aabb| bounds.contains_local_point(point);
        self.in_use.volumes && self.parked.immobile().find_map(origin, near, |id| buries(id).then_some(())).is_some()
    }

    /// Call it when a static volume has come, or is about to go: it may bury the bodies in its bounds, or free them.
    pub(in crate::backend) fn doubt_burials_in(&mut self, id: Id) {
        if self.volume(id).is_some() && self.recipe(id).desc.is_static() {
            let (origin, mut inside) = (self.view(id).origin, Vec::new());
            for volume in self.parts(id, origin).take(1) {
                self.find_in(origin, &volume.bounds(), |part| inside.push(self.objects.key(part.id)));
            }
            self.maybe_buried.append(&mut inside);
        }
    }
}
