//! Bodies and wheels as simple solids, at their poses between two ticks.

use std::f32::consts::{FRAC_PI_2, TAU};

use esker_physics::prelude::*;
use esker_physics::vehicles::{Vehicle, VehicleState};
use glam::Mat3;

use super::Rgb;
use super::overlays::Overlay;
use super::sandbox::Sandbox;

pub const ASLEEP: Rgb = [50, 90, 255];
pub const AWAKE: Rgb = [255, 150, 20];
pub const STOPPED: Rgb = [235, 235, 245];
const TYRE: Rgb = [40, 40, 44];
const HUB: Rgb = [200, 200, 205];

/// A shape that is 1 m each way and upright, or a hull at its own size.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Solid {
    Cube,
    Ball,
    Cylinder,
    Cone,
    /// The bits of its points, so that bodies of one shape share a mesh.
    Hull(Vec<[u32; 3]>),
}

impl Solid {
    /// The faces of a cone or a hull, anticlockwise from outside. The renderer has meshes for the rest.
    pub fn triangles(&self) -> Vec<[Vec3; 3]> {
        let rim = |step: u8| Quat::from_rotation_y(f32::from(step) * TAU / 24.0) * Vec3::new(0.5, -0.5, 0.0);
        let points = match self {
            Self::Hull(points) => Vec::from_iter(points.iter().map(|bits| Vec3::from(bits.map(f32::from_bits)))),
            Self::Cone => (0..24).map(rim).chain([Vec3::Y / 2.0]).collect(),
            Self::Cube | Self::Ball | Self::Cylinder => return Vec::new(),
        };
        // Points that physics refuses give no hull.
        let (corners, faces) = parry3d::transformation::try_convex_hull(&points).unwrap_or_default();
        faces.into_iter().map(|face| face.map(|index| corners[index as usize])).collect()
    }
}

#[derive(Clone, Debug)]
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

/// Every solid collider and wheel, but for volumes and the explorer's own body.
pub fn figures(sandbox: &Sandbox) -> Vec<Figure> {
    let (world, eye) = (sandbox.sim.world(), sandbox.eye());
    let mut figures = Vec::new();
    for (entity, body) in world.iter_component::<PhysicsBody>().filter(|&(entity, _)| entity != sandbox.explorer.entity)
    {
        let Some((center, rotation)) = pose(world, entity, sandbox.fraction) else { continue };
        let state = sandbox.overlays.shows(Overlay::Sleepers).then(|| color_of_state(world, entity));
        let mut add = |shape: &PhysicsShape, offset: Vec3, turn: Quat, color: Option<Rgb>| {
            let color = state.or(color).unwrap_or_else(|| color_of_kind(world, entity, shape));
            figures.extend(solids(shape).into_iter().map(|(solid, lift, size)| Figure {
                solid,
                position: (center - eye) + rotation * (offset + turn * Vec3::Y * lift),
                transform: Mat3::from_quat(rotation * turn) * Mat3::from_diagonal(size),
                color,
            }));
        };
        add(&body.shape, Vec3::ZERO, Quat::IDENTITY, None);
        for extra in world.get::<ExtraColliders>(entity).iter().flat_map(|it| &it.0).filter(|it| !it.sensor) {
            add(&extra.shape, extra.offset, extra.rotation, None);
        }
        let vehicle = world.get::<Vehicle>(entity).zip(world.get::<VehicleState>(entity));
        for (wheel, state) in vehicle.iter().flat_map(|(vehicle, state)| vehicle.wheels.iter().zip(&state.wheels)) {
            // The hub shows how the wheel rolls.
            let (radius, turn) = (wheel.radius, state.rotation * Quat::from_rotation_z(FRAC_PI_2));
            add(&PhysicsShape::cylinder(0.35 * radius, radius), state.center, turn, Some(TYRE));
            add(&PhysicsShape::cuboid(0.6 * radius, 0.4 * radius, 0.2 * radius), state.center, turn, Some(HUB));
        }
    }
    figures
}

/// What a shape is made of, each with its height over the shape's centre and its scale.
fn solids(shape: &PhysicsShape) -> Vec<(Solid, f32, Vec3)> {
    let upright = |half_height, radius| Vec3::new(radius, half_height, radius) * 2.0;
    match *shape {
        PhysicsShape::Cuboid { half_extents } => vec![(Solid::Cube, 0.0, half_extents * 2.0)],
        PhysicsShape::Sphere { radius } => vec![(Solid::Ball, 0.0, upright(radius, radius))],
        PhysicsShape::Cylinder { half_height, radius } => vec![(Solid::Cylinder, 0.0, upright(half_height, radius))],
        PhysicsShape::Cone { half_height, radius } => vec![(Solid::Cone, 0.0, upright(half_height, radius))],
        PhysicsShape::Capsule { half_height, radius } => vec![
            (Solid::Cylinder, 0.0, upright(half_height, radius)),
            (Solid::Ball, -half_height, upright(radius, radius)),
            (Solid::Ball, half_height, upright(radius, radius)),
        ],
        PhysicsShape::ConvexHull { ref points } => {
            vec![(Solid::Hull(points.iter().map(|point| point.to_array().map(f32::to_bits)).collect()), 0.0, Vec3::ONE)]
        }
        _ => Vec::new(),
    }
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
        PhysicsShape::Cylinder { .. } => [60, 130, 220],
        PhysicsShape::Cone { .. } => [250, 120, 30],
        PhysicsShape::ConvexHull { .. } => [70, 200, 170],
        _ => [230, 185, 80],
    }
}
