//! How a volume touches and overlaps any other shape. Poses are the volume's, in the other shape's frame.

use std::cell::Cell;
use std::sync::{Arc, RwLockReadGuard};

use glam::{IVec3, Vec3};
use parry3d::bounding_volume::{Aabb, BoundingVolume};
use parry3d::math::Pose;
use parry3d::query::ContactManifold;
use parry3d::shape::Shape;

use super::boxes::Boxes;
use super::tree::{Crossing, Node, Placed, any_pair};
use super::{VolumeCollider, VolumeShape, thickness};
use crate::geometry::cast::GRAZE;
use crate::geometry::collider::GridCollider;
use crate::geometry::contacts::Points;
use crate::geometry::convex::{Convex, core_point};
use crate::geometry::grid::GridShape;
use crate::geometry::manifolds;
use crate::geometry::ray::Lattice;
use crate::geometry::solid::Solid;

/// Normals within 11° share a manifold.
const ALIKE: f32 = 0.9816;

/// Any shape, by how it is met.
pub(in crate::geometry) enum Other<'a> {
    Grid(RwLockReadGuard<'a, Arc<GridShape>>),
    Volume(RwLockReadGuard<'a, Arc<VolumeShape>>),
    Convex(&'a dyn Shape),
}

impl VolumeShape {
    /// Whether it overlaps a shape, in whose frame it has this pose.
    pub fn overlaps(&self, shape: &dyn Shape, pose: &Pose) -> bool {
        Other::of(shape).overlaps(self, pose)
    }

    /// Whether `test` passes for the surface of a part that is within `margin` of the other side's root.
    #[inline]
    fn any_part_near(
        &self,
        crossing: &Crossing,
        other: &Placed,
        margin: f32,
        mut test: impl FnMut(&Placed) -> bool,
    ) -> bool {
        let passed = Cell::new(false);
        self.parts.find(
            |extent| !passed.get() && crossing.place(&[Node::around(&extent.bounds)]).is_within(other, margin),
            |_, part, _| {
                let surface = Some(part.surface()).filter(|tree| !tree.is_empty()).map(|tree| crossing.place(tree));
                passed.set(surface.is_some_and(|surface| surface.is_within(other, margin) && test(&surface)));
            },
        );
        passed.get()
    }
}

impl<'a> Other<'a> {
    #[inline]
    pub fn of(shape: &'a dyn Shape) -> Self {
        let grid = GridCollider::of(shape).map(|grid| Self::Grid(grid.grid()));
        grid.or_else(|| Some(Self::Volume(VolumeCollider::of(shape)?.shape()))).unwrap_or(Self::Convex(shape))
    }

    /// About the least that any of it measures.
    pub(super) fn thickness(&self) -> f32 {
        match self {
            Self::Grid(grid) => thickness(grid.cell_size(), grid.cells().has_shapes()),
            Self::Volume(volume) => volume.thickness(),
            Self::Convex(shape) => 2.0 * shape.ccd_thickness(),
        }
    }

    /// The shape in the volume's frame, if it is convex and not a box.
    fn rounded(&self, pose: &Pose) -> Option<Convex<'a>> {
        match self {
            Self::Convex(shape) if shape.as_cuboid().is_none() => Convex::new(*shape, &pose.inverse()),
            _ => None,
        }
    }

    /// Whether `test` passes for one of its boxes and a patch of the volume. A convex shape has the box round it.
    fn any_boxes(
        &self,
        volume: &VolumeShape,
        crossings: &[Crossing; 2],
        margin: f32,
        mut test: impl FnMut(&Placed, &Placed) -> bool,
    ) -> bool {
        let mut meets = |ours: &Placed| {
            volume.any_part_near(&crossings[1], ours, margin, |part| any_pair(crossings, ours, part, margin, &mut test))
        };
        let whole = [Node::around(&volume.bounds())];
        let whole = crossings[1].place(&whole);
        match self {
            Self::Volume(own) => own.any_part_near(&crossings[0], &whole, margin, meets),
            Self::Convex(shape) => meets(&crossings[0].place(&[Node::around(&shape.compute_local_aabb())])),
            Self::Grid(grid) => {
                let region = Aabb::from_half_extents(whole.center.into(), whole.half.into()).loosened(margin.max(0.0));
                let mut passed = false;
                grid.surface_patches(&region, |patch| {
                    passed = passed || meets(&crossings[0].place(&[Node::of(&patch)]))
                });
                passed
            }
        }
    }

    /// Whether `test` passes for the gap between it and some patch of the volume. Gaps above `margin` may be left out.
    pub(super) fn any_gap(
        &self,
        volume: &VolumeShape,
        pose: &Pose,
        margin: f32,
        mut test: impl FnMut(f32) -> bool,
    ) -> bool {
        let crossings = Crossing::both(pose);
        let (boxes, rounded) = (Boxes::new(&crossings), self.rounded(pose));
        self.any_boxes(volume, &crossings, margin, |ours, patch| {
            test(rounded.map_or_else(|| boxes.gap(ours, patch), |shape| shape.separation(&patch.root().patch()).gap))
        })
    }

    /// Where it touches the volume, taken as boxes.
    pub(super) fn points(&self, volume: &VolumeShape, pose: &Pose, margin: f32) -> Points {
        let (crossings, cell, mut points) =
            (Crossing::both(pose), self.thickness().min(volume.thickness()), Points::new());
        let mut boxes = None;
        self.any_boxes(volume, &crossings, margin, |ours, patch| {
            boxes.get_or_insert_with(|| Boxes::new(&crossings)).touch(ours, patch, margin, cell, &mut points);
            false
        });
        points
    }

    /// Brings a pair's manifolds up to date. The volume is the pair's second unless `flipped`.
    pub fn update_manifolds<M: Default, C: Default + Copy>(
        &self,
        volume: &VolumeShape,
        pose: &Pose,
        margin: f32,
        flipped: bool,
        manifolds: &mut Vec<ContactManifold<M, C>>,
    ) {
        match self.rounded(pose) {
            Some(shape) => manifolds::update(volume, &shape, &pose.inverse(), margin, !flipped, manifolds),
            None => manifolds::gather(&mut self.points(volume, pose, margin), ALIKE, pose, margin, flipped, manifolds),
        }
    }

    /// Touching is not enough.
    fn overlaps(&self, volume: &VolumeShape, pose: &Pose) -> bool {
        // If their surfaces do not cross, one may still lie inside the other.
        let holds = |core: Vec3| volume.contains(pose.inverse_transform_point(core));
        let encloses = || match self {
            Self::Convex(shape) => holds(core_point(*shape)),
            Self::Volume(own) => own.contains(pose * volume.core()) || !own.is_empty() && holds(own.core()),
            Self::Grid(grid) => Lattice(|part| (part == IVec3::ZERO).then(|| grid.cells()))
                .contains((pose * volume.core() / grid.cell_size()).as_dvec3()),
        };
        !volume.is_empty() && (self.any_gap(volume, pose, 0.0, |gap| gap < -GRAZE / 10.0) || encloses())
    }
}
