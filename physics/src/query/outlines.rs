//! Colliders as line segments, for drawing what physics believes.

use esker_ecs::prelude::*;
use esker_voxel::WorldPos;
use glam::Vec3;
use parry3d::bounding_volume::Aabb;
use parry3d::shape::{Shape, TypedShape};

use super::physics_world::PhysicsWorld;
use crate::geometry::{GridCollider, VolumeCollider};

/// Segments in a full circle.
const ROUNDNESS: u32 = 16;

/// The edges of one collider.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Outline {
    /// The body or chunk that has the collider.
    pub entity: Entity,
    /// Whether the collider is a sensor.
    pub sensor: bool,
    /// The ends of each segment, in metres from the centre that was asked for.
    pub lines: Vec<[Vec3; 2]>,
}

impl PhysicsWorld {
    /// The outline of every collider that comes within about `range` metres of `center`. Of a volume, it has only
    /// the parts that do.
    pub fn outlines(&self, center: WorldPos, range: f32) -> Vec<Outline> {
        let mut outlines = Vec::new();
        let region = Aabb::from_half_extents(Vec3::ZERO, Vec3::splat(range));
        self.0.find_in(center, &region, |part| {
            let near = |volume: &VolumeCollider| volume.shape().outline(&region.transform_by(&part.pose.inverse()));
            let lines = VolumeCollider::of(part.shape())
                .map_or_else(|| edges(part.shape()), near)
                .into_iter()
                .map(|ends| ends.map(|end| part.pose * end))
                .collect();
            outlines.push(Outline { entity: part.owner(), sensor: part.is_sensor(), lines });
        });
        outlines
    }
}

fn edges(shape: &dyn Shape) -> Vec<[Vec3; 2]> {
    let (points, segments) = match shape.as_typed_shape() {
        TypedShape::Ball(ball) => ball.to_outline(ROUNDNESS),
        TypedShape::Cuboid(cuboid) => cuboid.to_outline(),
        TypedShape::Capsule(capsule) => capsule.to_outline(ROUNDNESS),
        TypedShape::Cylinder(cylinder) => cylinder.to_outline(ROUNDNESS),
        TypedShape::Cone(cone) => cone.to_outline(ROUNDNESS),
        TypedShape::ConvexPolyhedron(hull) => {
            let sides = hull.edges_adj_to_face().iter().map(|edge| hull.edges()[*edge as usize].vertices);
            let mut sides: Vec<[u32; 2]> = sides.collect();
            sides.sort_unstable();
            sides.dedup();
            (hull.points().to_vec(), sides)
        }
        _ => return GridCollider::of(shape).map(|grid| grid.grid().outline()).unwrap_or_default(),
    };
    segments.into_iter().map(|ends| ends.map(|end| points[end as usize])).collect()
}
