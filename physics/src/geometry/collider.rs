//! A grid as one of parry's shapes, whose contents can be swapped without Rapier noticing.
//!
//! Replacing a collider or its shape wakes everything near it, and ends and restarts every contact. Swapping the
//! contents disturbs nobody, and the sync layer wakes only the bodies that the change concerns.

use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use glam::{IVec3, Vec3};
use parry3d::bounding_volume::{Aabb, BoundingSphere};
use parry3d::mass_properties::MassProperties;
use parry3d::query::{PointProjection, PointQuery, Ray, RayCast, RayIntersection};
use parry3d::shape::{FeatureId, Shape, ShapeType, TypedShape};

use super::cast::crossing;
use super::grid::GridShape;
use super::ray::Lattice;
use super::solid::Solid;

pub(crate) struct GridCollider {
    grid: RwLock<Arc<GridShape>>,
    /// Those of all its cells, full or not, so that a swap never moves it in the broad phase.
    bounds: Aabb,
}

impl GridCollider {
    pub fn new(grid: Arc<GridShape>) -> Self {
        Self { bounds: grid.bounds(), grid: RwLock::new(grid) }
    }

    #[inline]
    pub fn of(shape: &dyn Shape) -> Option<&Self> {
        // The type tag is the cheaper test, and most shapes fail it.
        (shape.shape_type() == ShapeType::Custom).then(|| shape.as_shape()).flatten()
    }

    pub fn grid(&self) -> RwLockReadGuard<'_, Arc<GridShape>> {
        self.grid.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// The new grid must have the same cell size.
    pub fn swap(&self, grid: Arc<GridShape>) {
        *self.grid.write().unwrap_or_else(PoisonError::into_inner) = grid;
    }
}

/// This sees the one part alone. A [`Lattice`] of the whole grid also knows what a ray along a border grazes.
impl RayCast for GridCollider {
    fn cast_local_ray_and_get_normal(&self, ray: &Ray, max_time: f32, _solid: bool) -> Option<RayIntersection> {
        let (_, exit) = crossing(&self.bounds, &Aabb::new(ray.origin, ray.origin), ray.dir)?;
        let (grid, direction) = (self.grid(), ray.dir.try_normalize()?);
        let size = f64::from(grid.cell_size());
        let speed = f64::from(ray.dir.length()) / size;
        let alone = Lattice(|part| (part == IVec3::ZERO).then(|| grid.cells()));
        let hit = alone.cast_ray(
            ray.origin.as_dvec3() / size,
            direction.as_dvec3(),
            0.0,
            f64::from(exit.min(max_time)) * speed,
        )?;
        let normal = hit.face.map_or(-direction, |face| face.normal().as_vec3());
        Some(RayIntersection::new((hit.distance / speed) as f32, normal, FeatureId::Unknown))
    }
}

impl PointQuery for GridCollider {
    fn project_local_point(&self, point: Vec3, _solid: bool) -> PointProjection {
        self.grid().project(point)
    }

    fn project_local_point_and_get_feature(&self, point: Vec3) -> (PointProjection, FeatureId) {
        (self.project_local_point(point, true), FeatureId::Unknown)
    }
}

impl Shape for GridCollider {
    fn compute_local_aabb(&self) -> Aabb {
        self.bounds
    }

    fn compute_local_bounding_sphere(&self) -> BoundingSphere {
        self.bounds.bounding_sphere()
    }

    fn clone_dyn(&self) -> Box<dyn Shape> {
        Box::new(Self::new(self.grid().clone()))
    }

    fn scale_dyn(&self, _scale: Vec3, _subdivisions: u32) -> Option<Box<dyn Shape>> {
        None
    }

    fn mass_properties(&self, _density: f32) -> MassProperties {
        MassProperties::default()
    }

    fn shape_type(&self) -> ShapeType {
        ShapeType::Custom
    }

    fn as_typed_shape(&self) -> TypedShape<'_> {
        TypedShape::Custom(self)
    }

    fn ccd_thickness(&self) -> f32 {
        self.grid().cell_size()
    }

    fn ccd_angular_thickness(&self) -> f32 {
        std::f32::consts::FRAC_PI_2
    }
}
