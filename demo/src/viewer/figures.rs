//! Bodies as boxes, balls and cylinders, at their poses between two ticks.

use esker_physics::prelude::*;
use glam::Mat3;

use super::overlays::Overlay;
use super::sandbox::Sandbox;
use super::{Rgb, seen_from};

pub const ASLEEP: Rgb = [50, 90, 255];
pub const AWAKE: Rgb = [255, 150, 20];
pub const STOPPED: Rgb = [235, 235, 245];

/// A shape that is 1 m each way, and upright.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Solid {
    Cube,
    Ball,
    Cylinder,
}

#[derive(Clone, Copy, Debug)]
pub struct Figure {
    pub solid: Solid,
    /// From the eye.
    pub position: Vec3,
    /// Its scale, then its rotation.
    pub transform: Mat3,
    pub color: Rgb,
}

/// Where an entity is drawn, this far through the last tick.
pub fn pose(world: &World, entity: Entity, fraction: f32) -> Option<(WorldPos, Quat)> {
    let (now, rotation) = (*world.get::<WorldPos>(entity)?, world.get::<Rotation>(entity).copied().unwrap_or_default());
    Some(world.get::<PreviousPose>(entity).map_or((now, rotation.0), |pose| pose.interpolate(now, rotation, fraction)))
}

/// Every body but volumes and the explorer's own. A convex hull is shown as the box round it.
pub fn figures(sandbox: &Sandbox) -> Vec<Figure> {
    let (world, eye) = (sandbox.sim.world(), sandbox.eye());
    let mut figures = Vec::new();
    for (entity, body) in world.iter_component::<PhysicsBody>().filter(|&(entity, _)| entity != sandbox.explorer.entity)
    {
        let Some((center, rotation)) = pose(world, entity, sandbox.fraction) else { continue };
        let color = if sandbox.overlays.shows(Overlay::Sleepers) {
            color_of_state(world, entity)
        } else {
            color_of_kind(world, entity, &body.shape)
        };
        let mut add = |solid, offset: Vec3, size: Vec3| {
            let transform = Mat3::from_quat(rotation) * Mat3::from_diagonal(size);
            figures.push(Figure { solid, position: seen_from(eye, center) + rotation * offset, transform, color });
        };
        match body.shape {
            PhysicsShape::Cuboid { half_extents } => add(Solid::Cube, Vec3::ZERO, half_extents * 2.0),
            PhysicsShape::Sphere { radius } => add(Solid::Ball, Vec3::ZERO, Vec3::splat(radius * 2.0)),
            PhysicsShape::Capsule { half_height, radius } => {
                add(Solid::Cylinder, Vec3::ZERO, Vec3::new(radius, half_height, radius) * 2.0);
                for end in [-half_height, half_height] {
                    add(Solid::Ball, Vec3::Y * end, Vec3::splat(radius * 2.0));
                }
            }
            PhysicsShape::ConvexHull { ref points } => {
                let (min, max) =
                    points.iter().fold((Vec3::MAX, Vec3::MIN), |(min, max), &point| (min.min(point), max.max(point)));
                add(Solid::Cube, min.midpoint(max), max - min);
            }
            _ => {}
        }
    }
    figures
}

fn color_of_state(world: &World, entity: Entity) -> Rgb {
    if world.get::<Frozen>(entity).is_some()
        || world.get::<Held>(entity).is_some()
        || world.get::<Buried>(entity).is_some()
    {
        STOPPED
    } else if world.get::<Sleeping>(entity).is_some() {
        ASLEEP
    } else {
        AWAKE
    }
}

fn color_of_kind(world: &World, entity: Entity, shape: &PhysicsShape) -> Rgb {
    match shape {
        _ if world.get::<Player>(entity).is_some() => [40, 200, 220],
        _ if world.get::<Npc>(entity).is_some() => [200, 60, 170],
        PhysicsShape::Sphere { .. } => [220, 70, 60],
        PhysicsShape::Capsule { .. } => [150, 110, 220],
        _ => [230, 185, 80],
    }
}
