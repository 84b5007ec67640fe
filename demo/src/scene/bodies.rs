//! Boxes, balls and capsules that fall on the ground and go to sleep.

use std::collections::BTreeMap;
use std::f32::consts::FRAC_1_SQRT_2;

use esker_physics::prelude::*;
use fastrand::Rng;

use super::{Ground, by_position, signed};

/// Spawns bodies a little above random columns, clear of the terrain and of each other.
///
/// It gives fewer than `count` only if it finds no ground.
pub fn drop_bodies(sim: &mut Simulation, ground: &Ground, count: u32, rng: &mut Rng) -> Vec<Entity> {
    let mut stacked: BTreeMap<VoxelPos, f64> = BTreeMap::new();
    (0..count)
        .map_while(|index| {
            let top = ground.random_top(sim, rng)?;
            let height = stacked.entry(top).or_insert(1.0);
            *height += 1.0 + rng.f64();
            // No shape reaches past 0.47 m, so each stays within its column.
            let jitter = DVec3::new(f64::from(signed(rng)) * 0.02, *height, f64::from(signed(rng)) * 0.02);
            let (shape, rotation) = random_shape(index, rng);
            let damping = Damping { linear: 0.3, angular: 3.0 };
            Some(
                sim.world_mut()
                    .spawn((top.center().offset_by(jitter), PhysicsBody::dynamic(shape), Rotation(rotation), damping))
                    .id(),
            )
        })
        .collect()
}

fn random_shape(index: u32, rng: &mut Rng) -> (PhysicsShape, Quat) {
    // Square roots are the same on every platform, and sines are not.
    let yaw = |amount: f32| Quat::from_xyzw(0.0, amount, 0.0, 1.0).normalize();
    let size = 0.85 + 0.15 * rng.f32();
    match index % 3 {
        0 => (PhysicsShape::Cuboid { half_extents: Vec3::splat(0.38 * size) }, yaw(0.1 * signed(rng))),
        1 => (PhysicsShape::Sphere { radius: 0.45 * size }, Quat::IDENTITY),
        _ => {
            let lying = Quat::from_xyzw(0.0, 0.0, FRAC_1_SQRT_2, FRAC_1_SQRT_2);
            (PhysicsShape::Capsule { half_height: 0.2 * size, radius: 0.27 * size }, yaw(signed(rng)) * lying)
        }
    }
}

/// Every dropped body with its position, which leaves out players, the map's actors and debris.
pub fn dropped_bodies(sim: &Simulation) -> Vec<(Entity, WorldPos)> {
    let bodies = sim.world().iter_component::<PhysicsBody>();
    let dropped = |body: &PhysicsBody| body.body_type == PhysicsBodyType::Dynamic && body.shape != PhysicsShape::Voxels;
    by_position(sim, bodies.filter(|(_, body)| dropped(body)).map(|(entity, _)| entity))
}
