//! Finds single cells of a volume: along a ray, under a point, and at its middle.

use std::cell::Cell;

use esker_voxel::{Face, Voxel};
use glam::{DVec3, IVec3, Vec3};
use parry3d::bounding_volume::{Aabb, BoundingVolume};
use parry3d::query::Ray;

use super::VolumeShape;
use crate::geometry::cast::{ROUNDING, crossing};
use crate::geometry::cells::Cells;
use crate::geometry::mask::SIDE;
use crate::geometry::ray::Lattice;
use crate::geometry::solid::Solid;

#[derive(Clone, Copy, Debug)]
pub(crate) struct CellHit {
    pub cell: IVec3,
    pub material: Voxel,
    /// The open face. There is none inside the solid.
    pub face: Option<Face>,
}

impl VolumeShape {
    fn lattice<'a>(&'a self) -> Lattice<impl Fn(IVec3) -> Option<&'a Cells>> {
        Lattice(|part| self.cells(part))
    }

    fn in_cells(&self, point: Vec3) -> DVec3 {
        point.as_dvec3() / f64::from(self.cell_size)
    }

    fn hit(&self, cell: IVec3, face: Option<Face>) -> Option<CellHit> {
        Some(CellHit { cell, material: self.cells(cell >> 5)?.material(cell), face })
    }

    pub fn contains(&self, point: Vec3) -> bool {
        self.bounds().contains_local_point(point) && self.lattice().contains(self.in_cells(point))
    }

    /// The first hit of a ray with a unit direction, and its distance.
    pub fn cast_ray(&self, ray: &Ray, limit: f32) -> Option<(f32, CellHit)> {
        let (from, to) =
            crossing(&self.bounds().loosened(self.cell_size), &Aabb::new(ray.origin, ray.origin), ray.dir)?;
        let (size, direction) = (f64::from(self.cell_size), ray.dir.as_dvec3().try_normalize()?);
        let [from, to] = [from, to.min(limit)].map(|distance| f64::from(distance) / size);
        let cast =
            |origin: Vec3| self.lattice().cast_ray(self.in_cells(origin), direction, from, to).filter(|_| from <= to);
        let mut hit = cast(ray.origin)?;
        // A ray from a point that was rounded into the surface is as one from the surface.
        if hit.face.is_none()
            && let Some(face) = self.face_at(ray.origin, ray.dir, ROUNDING)
            && face.1.normal().as_vec3().dot(ray.dir) > -1e-3
        {
            hit = cast(ray.origin + face.1.normal().as_vec3() * ROUNDING)?;
        }
        Some(((hit.distance * size) as f32, self.hit(hit.cell, hit.face)?))
    }

    fn face_at(&self, point: Vec3, normal: Vec3, reach: f32) -> Option<(IVec3, Face)> {
        self.lattice().face_at(self.in_cells(point), normal.as_dvec3(), f64::from(reach / self.cell_size))
    }

    /// The cell at a point of the surface with this outward normal, or at a point inside the solid.
    pub fn cell_at(&self, point: Vec3, normal: Vec3) -> Option<CellHit> {
        match [ROUNDING / 5.0, 3.0 * ROUNDING].into_iter().find_map(|reach| self.face_at(point, normal, reach)) {
            Some((cell, face)) => self.hit(cell, Some(face)),
            None => self.hit(self.in_cells(point).floor().as_ivec3(), None).filter(|_| self.contains(point)),
        }
    }

    /// A point well inside the solid, near the middle of its bounds. A ring's centre of mass would not do.
    pub fn core(&self) -> Vec3 {
        *self.core.get_or_init(|| self.find_core().unwrap_or_default())
    }

    fn find_core(&self) -> Option<Vec3> {
        let (middle, least, mut nearest) = (self.bounds().center(), Cell::new(f32::MAX), None);
        let distance = |bounds: &Aabb| middle.distance_squared(middle.clamp(bounds.mins, bounds.maxs));
        self.parts.find(
            |extent| distance(&extent.bounds) < least.get(),
            |at, part, extent| {
                least.set(distance(&extent.bounds));
                nearest = Some((at, part.grid.cells()));
            },
        );
        let (at, cells) = nearest?;
        let wanted =
            ((middle / self.cell_size).floor().as_ivec3() - at * SIDE).clamp(IVec3::ZERO, IVec3::splat(SIDE - 1));
        let rows = (0..).zip(cells.occupied_rows()).filter(|(_, row)| **row != 0).map(|(index, row)| {
            let [up, down] = [(row >> wanted.x).trailing_zeros(), (row << (31 - wanted.x)).leading_zeros()];
            IVec3::new(wanted.x + if up <= down { up as i32 } else { -(down as i32) }, index % SIDE, index / SIDE)
        });
        let cell = rows.min_by_key(|cell| cell.distance_squared(wanted))?;
        Some(((at * SIDE + cell).as_vec3() + cells.boxes(cell).first()?.center()) * self.cell_size)
    }
}
