//! Steers a car or a ship, and finds the place behind it to watch from.

use esker_physics::prelude::*;
use esker_physics::vehicles::{VehicleControls, VehicleState};

use super::figures::pose;
use crate::scene::showpiece::{Craft, Helm};

/// Above this speed, in m/s, a car steers less, so that a key does not roll it.
const FULL_LOCK_BELOW: f32 = 7.0;

pub struct Ride {
    entity: Entity,
    craft: Craft,
}

impl Ride {
    pub fn on(world: &World, entity: Entity) -> Option<Self> {
        Some(Self { entity, craft: *world.get(entity)? })
    }

    pub fn craft(&self) -> Entity {
        self.entity
    }

    /// `wish` is rightward, upward and forward. For a car, upward is the brake.
    pub fn steer(&self, world: &mut World, wish: Vec3) {
        let speed = world.get::<VehicleState>(self.entity).map_or(0.0, |state| state.speed.abs());
        if let Some(mut controls) = world.get_mut::<VehicleControls>(self.entity) {
            let (lock, coasts_slowly) = (FULL_LOCK_BELOW / speed.max(FULL_LOCK_BELOW), wish.z == 0.0 && speed < 1.0);
            let brake = f32::from(wish.y > 0.0 || coasts_slowly);
            controls.set_if_neq(controls.with_throttle(wish.z).with_steering(wish.x * lock).with_brake(brake));
        }
        if let Some(mut helm) = world.get_mut::<Helm>(self.entity) {
            helm.set_if_neq(Helm(wish));
        }
    }

    /// Leaves a car with its brake on, and a ship hovering.
    pub fn end(self, world: &mut World) {
        let is_car = world.get::<VehicleControls>(self.entity).is_some();
        self.steer(world, Vec3::Y * f32::from(is_car));
    }

    /// Puts it the right way up, a little higher, and at rest.
    pub fn right(world: &mut World, entity: Entity) -> Option<()> {
        let course = Self::on(world, entity)?.course(world, 1.0).unwrap_or_default();
        let above = world.get::<WorldPos>(entity)?.offset_by(DVec3::Y * 2.0);
        world.entity_mut(entity).insert((above, Rotation(course), Velocity::ZERO));
        Some(())
    }

    /// The turn about y that takes -z to where it heads, unless it stands on end.
    pub fn course(&self, world: &World, fraction: f32) -> Option<Quat> {
        let back = pose(world, self.entity, fraction)?.1 * Vec3::Z;
        (back.y.abs() < 0.95).then(|| Quat::from_rotation_y(back.x.atan2(back.z)))
    }

    pub fn exit(&self, world: &World) -> Option<WorldPos> {
        let (position, rotation) = pose(world, self.entity, 1.0)?;
        let upright = if (rotation * Vec3::Y).y > 0.7 { rotation } else { Quat::IDENTITY };
        Some(position.offset_by((upright * self.craft.exit).into()))
    }

    /// An eye in the direction `back` from the craft, short of any terrain that would hide it.
    pub fn watch(&self, sim: &Simulation, back: Vec3, fraction: f32) -> Option<WorldPos> {
        let far = self.craft.watched_from;
        let above = pose(sim.world(), self.entity, fraction)?.0.offset_by(DVec3::Y * f64::from(far) / 6.0);
        let wall = sim.physics().cast_ray(above, back, far, HitFilter::default().without_bodies());
        Some(above.offset_by((back * wall.map_or(far, |hit| 0.9 * hit.distance)).into()))
    }
}
