//! Characters who wander over the terrain and dig as they go.

use esker_physics::prelude::*;
use fastrand::Rng;

use super::{by_position, signed};

const RADIUS: f32 = 0.4;
/// Ticks between the holes that each player leaves behind.
const DIG_EVERY: u64 = 20;

pub(super) fn spawn(world: &mut World, feet: VoxelPos, speed: f32, rng: &mut Rng) {
    let half_height = ACTOR_HEIGHT / 2.0;
    let at = feet.corner().offset_by(DVec3::new(0.5, f64::from(half_height) + 0.02, 0.5));
    let body = PhysicsBody::kinematic(PhysicsShape::Capsule { half_height: half_height - RADIUS, radius: RADIUS });
    let heading = Vec3::new(signed(rng), 0.0, signed(rng)).normalize_or(Vec3::X);
    world.spawn((at, body, CharacterController::walking(heading * speed), Anchor, Player));
}

/// Every walking player with its position.
pub fn players(sim: &Simulation) -> Vec<(Entity, WorldPos)> {
    by_position(sim, sim.world().iter_component::<Anchor>().map(|(entity, _)| entity))
}

/// Turns each player a little, digs behind it now and then, and digs through what blocks it.
pub(super) fn steer(sim: &mut Simulation, speed: f32, tick: u64, rng: &mut Rng) {
    for (index, (player, at)) in (0..).zip(players(sim)) {
        let Some(mut controller) = sim.world_mut().get_mut::<CharacterController>(player) else {
            continue;
        };
        let was = controller.walk.normalize_or(Vec3::X);
        let heading = (was + was.cross(Vec3::Y) * 0.03 * signed(rng)).normalize();
        controller.walk = heading * speed;

        let state = sim.world().get::<CharacterState>(player).copied().unwrap_or_default();
        let cell = |ahead: f32, up: f32| at.offset_by((heading * ahead + Vec3::Y * up).into()).voxel();
        if state.blocked
            && let Some(centre) = cell(1.0, 1.5)
        {
            sim.edit(VoxelEdit::sphere(centre, 1.8, Voxel::AIR));
        }
        if state.grounded
            && (tick + index).is_multiple_of(DIG_EVERY)
            && let Some(behind) = cell(-2.0, -ACTOR_HEIGHT / 2.0 - 0.5)
        {
            sim.edit(VoxelEdit::set(behind, Voxel::AIR));
        }
    }
}
