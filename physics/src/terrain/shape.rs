//! The shape of a chunk's collider, whose contents can be swapped without Rapier noticing.
//!
//! Replacing a collider or its shape wakes everything near it, and ends and restarts every contact. Swapping the
//! contents disturbs nobody, and the lockstep layer wakes only the bodies that the change concerns.

use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use glam::Vec3;
use parry3d::bounding_volume::{Aabb, BoundingSphere};
use parry3d::mass_properties::MassProperties;
use parry3d::query::{PointProjection, PointQuery, Ray, RayCast, RayIntersection};
use parry3d::shape::{FeatureId, Shape, ShapeType, TypedShape};

use super::Hull;

/// A whole chunk, in its own frame. Its collider always has these bounds, so a swap never moves it in the broad phase.
pub(crate) const CHUNK_BOX: Aabb = Aabb { mins: Vec3::ZERO, maxs: Vec3::splat(32.0) };

pub(crate) struct ChunkShape(RwLock<Arc<Hull>>);

impl ChunkShape {
    pub fn new(hull: Arc<Hull>) -> Self {
        Self(RwLock::new(hull))
    }

    pub fn of(shape: &dyn Shape) -> Option<&Self> {
        // The type tag is the cheaper test, and most shapes fail it.
        (shape.shape_type() == ShapeType::Custom).then(|| shape.as_shape()).flatten()
    }

    pub fn hull(&self) -> RwLockReadGuard<'_, Arc<Hull>> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn swap(&self, hull: Arc<Hull>) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = hull;
    }
}

impl RayCast for ChunkShape {
    fn cast_local_ray_and_get_normal(&self, ray: &Ray, max_time: f32, solid: bool) -> Option<RayIntersection> {
        self.hull().voxels.cast_local_ray_and_get_normal(ray, max_time, solid)
    }
}

impl PointQuery for ChunkShape {
    fn project_local_point(&self, point: Vec3, solid: bool) -> PointProjection {
        self.hull().voxels.project_local_point(point, solid)
    }

    fn project_local_point_and_get_feature(&self, point: Vec3) -> (PointProjection, FeatureId) {
        self.hull().voxels.project_local_point_and_get_feature(point)
    }
}

impl Shape for ChunkShape {
    fn compute_local_aabb(&self) -> Aabb {
        CHUNK_BOX
    }

    fn compute_local_bounding_sphere(&self) -> BoundingSphere {
        CHUNK_BOX.bounding_sphere()
    }

    fn clone_dyn(&self) -> Box<dyn Shape> {
        Box::new(Self::new(self.hull().clone()))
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
        1.0
    }

    fn ccd_angular_thickness(&self) -> f32 {
        std::f32::consts::FRAC_PI_2
    }
}
