//! Explosions, and the collapse that follows them.

use esker_physics::prelude::*;
use esker_physics::volumes::{Collapse, DebrisLimits, Explosion, Explosions};
use fastrand::Rng;

use super::{Ground, level, signed};

/// How far from its target a blast's aim starts, in radii.
const RANGE: f32 = 8.0;

/// Five voxels, and at least a metre.
fn radius(world: &World) -> f32 {
    (5.0 * level(world).map_or(1.0, |(_, volume)| volume.voxel_size())).max(1.0)
}

/// Queues an explosion. From then on, whatever is cut loose falls.
///
/// # Errors
/// If the centre is outside the world.
pub fn explode(world: &mut World, center: WorldPos) -> Result<(), InvalidValue> {
    let explosion = Explosion::new(center, radius(world));
    set_off(world, explosion)
}

pub(super) fn set_off(world: &mut World, explosion: Explosion) -> Result<(), InvalidValue> {
    world.insert_resource(Collapse::default());
    world.insert_resource(DebrisLimits::default().with_max_pieces(500));
    world.resource_mut::<Explosions>().push(explosion)
}

/// The first thing on a slanting line to a random top, so that walls and trunks are hit as well as roofs.
pub(super) fn random_target(sim: &Simulation, ground: &Ground, rng: &mut Rng) -> Option<WorldPos> {
    let top = ground.random_top(sim, rng)?.center();
    let (direction, range) = (Vec3::new(signed(rng), -0.3, signed(rng)).normalize(), RANGE * radius(sim.world()));
    let hit = sim.physics().cast_ray(
        top.offset_by((direction * -range).into()),
        direction,
        2.0 * range,
        HitFilter::default(),
    );
    Some(hit.filter(|hit| hit.distance > 0.0).map_or(top, |hit| hit.point))
}
