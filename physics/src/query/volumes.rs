//! Finds the cells of volumes, also those that have no collider.

use esker_voxel::{VoxelPos, WorldPos};
use glam::Vec3;
use parry3d::math::Pose;
use parry3d::query::{Ray, ShapeCastOptions};
use parry3d::shape::Shape;

use super::casts::{Hit, VoxelHit};
use super::search::{Search, face_towards};
use crate::backend::{Firmness, Part, place};
use crate::geometry::{CellHit, Solid, VolumeCollider, VolumeShape};

/// A hit in a volume's frame: its distance, point and normal, and the cell.
type Local = (f32, Vec3, Vec3, Option<CellHit>);

impl Search<'_> {
    /// Visits a volume's collider, and the fluids and passable blocks that the filter wants.
    fn layers(&self, part: &Part, mut visit: impl FnMut(&VolumeShape)) {
        VolumeCollider::of(part.shape()).into_iter().for_each(|collider| visit(&collider.shape()));
        for (layer, shape) in self.backend.volume(part.id).into_iter().flat_map(|volume| volume.soft_layers()) {
            let wanted = if layer.firmness == Firmness::Fluid { self.filter.fluids } else { self.filter.passable };
            if wanted && layer.meets(self.filter.groups) {
                visit(shape);
            }
        }
    }

    fn first_in_volume(
        &self,
        part: &Part,
        origin: WorldPos,
        cast: impl Fn(&VolumeShape) -> Option<Local>,
    ) -> Option<Hit> {
        let mut first = None::<Local>;
        self.layers(part, |shape| {
            first = cast(shape).filter(|hit| first.is_none_or(|first| hit.0 < first.0)).or(first)
        });
        let (distance, point, normal, cell) = first?;
        let cell = cell.map(|CellHit { cell, material, face }| VoxelHit {
            position: VoxelPos::default() + cell,
            face: face.unwrap_or(face_towards(normal)),
            material,
        });
        let (point, normal) = (place(origin, part.pose * point), part.pose.rotation * normal);
        Some(Hit { entity: part.owner(), distance, point, normal, voxel: None, cell, extra_collider: None })
    }

    pub(super) fn ray_at_volume(&self, part: &Part, origin: WorldPos, direction: Vec3, limit: f32) -> Option<Hit> {
        let ray = Ray::new(Vec3::ZERO, direction).inverse_transform_by(&part.pose);
        self.first_in_volume(part, origin, |volume| {
            let (distance, hit) = volume.cast_ray(&ray, limit)?;
            Some((
                distance,
                ray.point_at(distance),
                hit.face.map_or(-ray.dir, |face| face.normal().as_vec3()),
                Some(hit),
            ))
        })
    }

    pub(super) fn cast_at_volume(
        &self,
        part: &Part,
        origin: WorldPos,
        (shape, pose): (&dyn Shape, &Pose),
        direction: Vec3,
        limit: f32,
    ) -> Option<Hit> {
        let (pose, direction) = (part.pose.inv_mul(pose), part.pose.rotation.inverse() * direction);
        self.first_in_volume(part, origin, |volume| {
            let hit = volume.cast(shape, &pose, direction, ShapeCastOptions::with_max_time_of_impact(limit))?;
            let normal = hit.normal1.normalize_or(-direction);
            Some((hit.time_of_impact, hit.witness1, normal, volume.cell_at(hit.witness1, normal)))
        })
    }

    pub(super) fn overlaps_part(&self, part: &Part, shape: &dyn Shape, pose: &Pose) -> bool {
        if !part.is_volume() {
            return part.overlaps(shape, pose);
        }
        let mut found = false;
        self.layers(part, |volume| found = found || volume.overlaps(shape, &pose.inv_mul(&part.pose)));
        found
    }
}
