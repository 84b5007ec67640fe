//! An airship made of voxels, and the system that flies it.

use esker_physics::prelude::*;
use esker_physics::volumes::{Debris, VoxelVolume};

use super::Craft;
use crate::scene::materials::{BEAM, BLUE_CANVAS, CANVAS, PALE_PLANK, PLANK};

const VOXEL: f32 = 0.25;
/// Forwards and upwards in m/s, and round in rad/s.
const SPEED: f32 = 12.0;
const CLIMB: f32 = 5.0;
const TURN: f32 = 0.7;

/// What a ship's pilot asks for: to turn right, to climb and to go forwards, each from -1 to 1.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
pub struct Helm(pub Vec3);

pub(super) fn launch(sim: &mut Simulation, position: WorldPos, rotation: Quat) -> Entity {
    let mut hull = VoxelVolume::new(VOXEL);
    for cell in (-13..13).flat_map(|x| (-7..36).flat_map(move |y| (-34..34).map(move |z| IVec3::new(x, y, z)))) {
        if let Some(voxel) = voxel(cell.as_vec3() + 0.5) {
            let edit = VoxelEdit::set(VoxelPos::new(cell.x.into(), cell.y.into(), cell.z.into()), voxel);
            hull.apply(edit).expect("the ship is small");
        }
    }
    sim.add_systems(Stage::BeforePhysics, (fly, drop_wreckage));
    let body = (PhysicsBody::dynamic(PhysicsShape::Voxels), hull, GravityScale(0.0));
    let craft = Craft { watched_from: 20.0, exit: Vec3::Y };
    sim.world_mut().spawn((position, Rotation(rotation), body, craft, Helm::default())).id()
}

/// A boat with its deck at zero, which hangs from a balloon with fins. Lengths are in voxels.
fn voxel(at: Vec3) -> Option<Voxel> {
    let in_hull = |inset: f32| (at.with_y(at.y.min(0.0)) / (Vec3::new(9.0, 7.0, 24.0) - inset)).length() < 1.0;
    let in_balloon = ((at - Vec3::Y * 24.0) / Vec3::new(11.0, 10.0, 30.0)).length() < 1.0;
    let is_fin = at.z > 20.0 && at.x.abs().min((at.y - 24.0).abs()) < 1.0;
    let fin_reach = at.x.abs().max((at.y - 24.0).abs());
    match at.y {
        ..0.0 if in_hull(0.0) => Some(if at.y > -1.0 && at.x.abs() as i32 % 4 < 2 { PALE_PLANK } else { PLANK }),
        0.0..3.0 if in_hull(0.0) && !in_hull(1.6) => Some(BEAM),
        _ if in_balloon => Some(if at.z.abs() as i32 / 5 % 2 == 1 { BLUE_CANVAS } else { CANVAS }),
        0.0..24.0 if at.x.abs() == 5.5 && at.z.abs() == 13.5 => Some(BEAM),
        _ => (is_fin && fin_reach < at.z - 18.0 && fin_reach < 11.0).then_some(BLUE_CANVAS),
    }
}

/// Eases each ship towards the velocity that its pilot asks for, and leans it into its turns.
fn fly(mut ships: Query<(&Helm, &Rotation, &mut Velocity)>) {
    for (&Helm(wish), &Rotation(rotation), mut velocity) in &mut ships {
        let ahead = (rotation * Vec3::NEG_Z).with_y(0.0).normalize_or_zero();
        let upright = (Vec3::Y + ahead.cross(Vec3::Y) * 0.15 * wish.x).normalize();
        let spin = Vec3::NEG_Y * TURN * wish.x + (rotation * Vec3::Y).cross(upright) * 3.0;
        velocity.linear = velocity.linear.lerp(ahead * SPEED * wish.z + Vec3::Y * CLIMB * wish.y, 0.03);
        velocity.angular = velocity.angular.lerp(spin, 0.1);
    }
}

/// A piece has its source's `GravityScale`, but no engine.
fn drop_wreckage(mut commands: Commands, pieces: Query<Entity, (Added<Debris>, With<GravityScale>)>) {
    for piece in &pieces {
        commands.entity(piece).remove::<GravityScale>();
    }
}
