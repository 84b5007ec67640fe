//! Finds what the wheels of vehicles stand on, and loads each awake vehicle with their forces.

use std::f32::consts::TAU;

use esker_voxel::WorldPos;
use glam::{Quat, Vec3};
use parry3d::bounding_volume::Aabb;
// Unlike the standard library's, these functions follow the `enhanced-determinism` feature.
use rapier3d::na::ComplexField;

use super::tyres::{Patch, Tyre, solve};
use super::{Backend, Part, Touch, id_in, place};
use crate::api::character::Footing;
use crate::api::materials::VoxelSurfaces;
use crate::api::touch::Contact;
use crate::api::vehicle::{VehicleControls, VehicleState, Wheel, WheelState};
use crate::arena::Id;

/// Ground that is steeper than this, as a cosine from a vehicle's up, is a wall to its wheels.
const STEEPEST: f32 = 0.2;

/// Where a wheel's ray meets a part.
#[derive(Clone, Copy)]
struct Tread<'a> {
    distance: f32,
    point: Vec3,
    normal: Vec3,
    part: Part<'a>,
}

impl Backend {
    fn wheels(&self, id: Id) -> &[Wheel] {
        let vehicle = self.objects[id].recipe.as_ref().and_then(|recipe| recipe.desc.components().vehicle);
        vehicle.map_or(&[], |vehicle| &vehicle.wheels)
    }

    fn tread<'a>(&self, chassis: &Part, wheel: &Wheel, part: &Part<'a>) -> Option<Tread<'a>> {
        let (mount, down) = (chassis.pose * wheel.mount, chassis.pose.rotation * Vec3::NEG_Y);
        let meets = part.id != chassis.id
            && !part.is_sensor()
            && part.meets(chassis.groups())
            && !self.joints.keep_apart(chassis.id, part.id);
        let (distance, normal) = meets.then(|| part.probe(mount, down, wheel.length()))??;
        (distance > 0.0 && -normal.dot(down) > STEEPEST).then(|| Tread {
            distance,
            point: mount + down * distance,
            normal,
            part: *part,
        })
    }

    fn first_tread(&self, origin: WorldPos, chassis: &Part, wheel: &Wheel) -> Option<Tread<'_>> {
        let (mount, down) = (chassis.pose * wheel.mount, chassis.pose.rotation * Vec3::NEG_Y);
        let cast = |part: &_, _| self.tread(chassis, wheel, part).map(|tread| (tread.distance, tread));
        self.first_hit(origin, &Aabb::new(mount, mount), down, wheel.length(), cast)
    }

    /// Visits the places where the wheels of either object are on the other, as contacts of `a`.
    pub(super) fn wheel_contacts(&self, a: Id, b: Id, mut visit: impl FnMut(Contact)) {
        for (vehicle, ground, side) in [(a, b, 1.0), (b, a, -1.0)].into_iter().filter(|_| self.in_use.vehicles) {
            for wheel in self.wheels(vehicle) {
                let origin = self.view(vehicle).origin;
                let Some(chassis) = self.parts(vehicle, origin).next() else { continue };
                for tread in self.parts(ground, origin).filter_map(|part| self.tread(&chassis, wheel, &part)) {
                    let (point, normal) = (place(origin, tread.point), tread.normal * side);
                    visit(Contact { other: self.owner(b), point, normal, depth: 0.0, impulse: 0.0 });
                }
            }
        }
    }

    pub(super) fn wheels_touch(&self, a: Id, b: Id) -> bool {
        let mut any = false;
        self.wheel_contacts(a, b, |_| any = true);
        any
    }

    /// Rapier does not know that wheels touch. So a vehicle that stirs wakes its ground here, and ground its vehicles.
    pub fn wake_through_wheels(&mut self) {
        if !self.in_use.vehicles {
            return;
        }
        let awake = self.zones.busy().flat_map(|(_, zone)| zone.awake().map(|body| &zone.bodies[body]));
        let stirring =
            awake.filter(|body| body.activation().time_since_can_sleep == 0.0).map(|body| id_in(body.user_data));
        let pairs = stirring.flat_map(|id| self.contact_graph.partners(Touch::Solid, id).map(move |other| [id, other]));
        let wheeled = pairs.filter(|pair| self.is_asleep(pair[1]) && pair.iter().any(|id| self.objects[*id].vehicle));
        Vec::from_iter(wheeled).into_iter().for_each(|[_, sleeper]| self.wake(sleeper));
    }

    /// In order.
    pub fn awake_vehicles(&self) -> Vec<Id> {
        let awake = self.in_use.vehicles.then(|| self.awake_bodies()).into_iter().flatten();
        let mut vehicles: Vec<Id> = awake.filter(|id| self.objects[*id].vehicle).collect();
        vehicles.sort_unstable();
        vehicles
    }

    /// Loads an awake vehicle, and what it stands on, for the coming step. [`Self::list_colliders`] comes first.
    pub fn drive(&mut self, id: Id, controls: VehicleControls, surfaces: &VoxelSurfaces, state: &mut VehicleState) {
        let Some((origin, body)) = self.body(id) else { return };
        let Some(chassis) = self.parts(id, origin).next() else { return };
        let (wheels, dt) = (self.wheels(id), self.params.dt);
        let share = body.mass() / wheels.len() as f32;
        state.speed = body.linvel().dot(body.rotation() * Vec3::NEG_Z);
        state.wheels.resize(wheels.len(), WheelState::default());

        let steer = |wheel: &Wheel| turn(Vec3::NEG_Y, steering_angle(wheels, wheel, controls.steering));
        let treads: Vec<Option<Tread>> = wheels.iter().map(|wheel| self.first_tread(origin, &chassis, wheel)).collect();
        let tyre = |(wheel, tread): (&Wheel, &Option<Tread>)| {
            let Tread { distance, point, normal, part } = (*tread)?;
            let axle = body.rotation() * (steer(wheel) * Vec3::X);
            let friction = self.friction_at(&part, origin, point, normal, surfaces) * wheel.grip;
            let ground = self.velocity_at(&part, point);
            let axes = normal.cross(axle).try_normalize().map(|forward| [normal, forward.cross(normal), forward])?;
            let patch =
                Patch { lever: chassis.lever(point), axes, pressed: wheel.length() - distance, friction, ground };
            Some(Tyre::new(wheel, share, controls, patch))
        };
        let mut tyres: Vec<Option<Tyre>> = wheels.iter().zip(&treads).map(tyre).collect();
        solve(body, self.pull(id), dt, &mut tyres);

        let (mut force, mut torque, mut grounds) = (Vec3::ZERO, Vec3::ZERO, Vec::new());
        for (((wheel, tread), tyre), shown) in wheels.iter().zip(&treads).zip(&tyres).zip(&mut state.wheels) {
            let speed = tyre.as_ref().map_or(state.speed, Tyre::rolling_speed);
            let rolled = Some((shown.rolled + speed * dt / wheel.radius).rem_euclid(TAU)).filter(|it| it.is_finite());
            *shown = WheelState {
                center: wheel.mount - Vec3::Y * tread.map_or(wheel.travel, |it| (it.distance - wheel.radius).max(0.0)),
                rotation: steer(wheel) * turn(Vec3::NEG_X, rolled.unwrap_or(0.0)),
                rolled: rolled.unwrap_or(0.0),
                footing: tread.and_then(|it| Footing::at(&it.part, origin, it.point, it.normal)),
                load: tyre.as_ref().map_or(0.0, |tyre| tyre.load(dt)),
                skidding: tyre.as_ref().is_some_and(Tyre::is_skidding),
            };
            if let Some((Tread { part, point, .. }, tyre)) = tread.zip(tyre.as_ref()) {
                force += tyre.force(dt);
                torque += chassis.lever(point).cross(tyre.force(dt));
                grounds.push((part.id, part.dynamic_body().map(|_| (part.lever(point), -tyre.force(dt)))));
            }
        }
        self.load(id, force, torque);
        if controls.throttle != 0.0 {
            self.body_mut(id).into_iter().for_each(|body| body.wake_up(true));
        }
        for (ground, reaction) in grounds {
            self.note_strike(Touch::Solid, id, ground);
            reaction.into_iter().for_each(|(lever, force)| self.bear(ground, lever, force, share));
        }
    }

    fn friction_at(&self, part: &Part, origin: WorldPos, point: Vec3, normal: Vec3, surfaces: &VoxelSurfaces) -> f32 {
        let material = match Footing::at(part, origin, point, normal) {
            Some(Footing::Voxel(cell)) => Some(self.ground.cursor().voxel(cell)),
            _ => part.cell_at(point, normal).map(|hit| hit.material),
        };
        let surface = material.and_then(|material| surfaces.in_force(material, self.ground.blocks()));
        surface.map_or(part.collider.friction(), |surface| surface.friction)
    }
}

/// An inner wheel turns further than an outer one, so that both roll round one point in line with the unsteered wheels.
fn steering_angle(wheels: &[Wheel], wheel: &Wheel, steering: f32) -> f32 {
    let angle = wheel.max_steer * steering;
    if angle == 0.0 {
        return 0.0;
    }
    let any_fixed = wheels.iter().any(|other| other.max_steer == 0.0);
    let pivots = || wheels.iter().filter(|other| other.max_steer == 0.0 || !any_fixed).map(|other| other.mount);
    let arm = wheel.mount - pivots().sum::<Vec3>() / pivots().count() as f32;
    let slope = ComplexField::tan(angle);
    let shrink = if arm.z.abs() < 0.01 { 1.0 } else { (1.0 + arm.x * slope / arm.z).max(0.1) };
    ComplexField::atan(slope / shrink)
}

fn turn(axis: Vec3, angle: f32) -> Quat {
    let (sin, cos) = ComplexField::sin_cos(angle / 2.0);
    Quat::from_vec4((axis * sin).extend(cos))
}
