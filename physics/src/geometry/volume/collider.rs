//! A volume as one of parry's shapes. As with a chunk, its contents can be swapped without Rapier noticing.

use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use glam::{Mat3A, Vec3, Vec3A};
use parry3d::bounding_volume::{Aabb, BoundingSphere};
use parry3d::mass_properties::MassProperties;
use parry3d::math::Pose;
use parry3d::query::{PointProjection, PointQuery, Ray, RayCast, RayIntersection};
use parry3d::shape::{FeatureId, Shape, ShapeType, TypedShape};

use super::VolumeShape;
use super::tree::{self, Node};
use crate::geometry::mask::SIDE;
use crate::geometry::solid::Solid;

pub(crate) struct VolumeCollider {
    shape: RwLock<Arc<VolumeShape>>,
    bounds: Aabb,
    /// A few boxes that hold a small shape more tightly at any rotation, so that a pile has fewer pairs.
    wrapping: Vec<Node>,
}

impl VolumeCollider {
    /// `bounds` must hold the shape. If they are wider than it, any other that they hold may be swapped in.
    pub fn new(shape: Arc<VolumeShape>, bounds: Aabb) -> Self {
        let mut wrapping = Vec::new();
        if bounds == shape.bounds() && bounds.extents().max_element() <= SIDE as f32 * shape.cell_size() {
            shape.parts.iter().for_each(|(_, part)| tree::level(part.surface(), 3, &mut wrapping));
        }
        Self { shape: RwLock::new(shape), bounds, wrapping }
    }

    #[inline]
    pub fn of(shape: &dyn Shape) -> Option<&Self> {
        (shape.shape_type() == ShapeType::Custom).then(|| shape.as_shape()).flatten()
    }

    pub fn shape(&self) -> RwLockReadGuard<'_, Arc<VolumeShape>> {
        self.shape.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn swap(&self, shape: Arc<VolumeShape>) {
        *self.shape.write().unwrap_or_else(PoisonError::into_inner) = shape;
    }
}

impl RayCast for VolumeCollider {
    fn cast_local_ray_and_get_normal(&self, ray: &Ray, max_time: f32, _solid: bool) -> Option<RayIntersection> {
        let (direction, speed) = ray.dir.normalize_and_length();
        let (distance, hit) = self.shape().cast_ray(&Ray::new(ray.origin, direction), max_time * speed)?;
        let normal = hit.face.map_or(-direction, |face| face.normal().as_vec3());
        Some(RayIntersection::new(distance / speed, normal, FeatureId::Unknown))
    }
}

impl PointQuery for VolumeCollider {
    fn project_local_point(&self, point: Vec3, _solid: bool) -> PointProjection {
        self.shape().project(point)
    }

    fn project_local_point_and_get_feature(&self, point: Vec3) -> (PointProjection, FeatureId) {
        (self.project_local_point(point, true), FeatureId::Unknown)
    }
}

impl Shape for VolumeCollider {
    fn compute_local_aabb(&self) -> Aabb {
        self.bounds
    }

    fn compute_aabb(&self, pose: &Pose) -> Aabb {
        if self.wrapping.is_empty() {
            return self.bounds.transform_by(pose);
        }
        let (turn, mut low, mut high) = (Mat3A::from_quat(pose.rotation), Vec3A::MAX, Vec3A::MIN);
        for (center, half) in self.wrapping.iter().map(|node| (turn * node.center, turn.abs() * node.half)) {
            (low, high) = (low.min(center - half), high.max(center + half));
        }
        Aabb::new(low.into(), high.into()).translated(pose.translation)
    }

    fn compute_local_bounding_sphere(&self) -> BoundingSphere {
        self.bounds.bounding_sphere()
    }

    fn clone_dyn(&self) -> Box<dyn Shape> {
        Box::new(Self::new(self.shape().clone(), self.bounds))
    }

    fn scale_dyn(&self, _scale: Vec3, _subdivisions: u32) -> Option<Box<dyn Shape>> {
        None
    }

    /// These tell fluids what it displaces, and have no inertia. A body's own come from its blocks.
    fn mass_properties(&self, density: f32) -> MassProperties {
        let bulk = self.shape().bulk();
        MassProperties::new(bulk.moment / bulk.volume.max(f32::MIN_POSITIVE), bulk.volume * density, Vec3::ZERO)
    }

    fn shape_type(&self) -> ShapeType {
        ShapeType::Custom
    }

    fn as_typed_shape(&self) -> TypedShape<'_> {
        TypedShape::Custom(self)
    }

    fn ccd_thickness(&self) -> f32 {
        self.shape().cell_size()
    }

    fn ccd_angular_thickness(&self) -> f32 {
        std::f32::consts::FRAC_PI_2
    }
}
