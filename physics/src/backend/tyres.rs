//! Solves for the forces of a vehicle's springs and tyres together, so that they are stable and hold it on a slope.

use std::f32::consts::TAU;

use glam::{Vec2, Vec3};
use rapier3d::prelude::RigidBody;

use super::kinematics::mobility;
use crate::api::vehicle::{VehicleControls, Wheel};

/// For each wheel on the ground.
const ITERATIONS: f32 = 10.0;
/// The share of its load with which a wheel resists rolling.
const ROLLING_RESISTANCE: f32 = 0.015;
/// How many times stiffer a spring is past the end of its travel.
const BUMP_STOP: f32 = 10.0;

/// Where a wheel is on the ground.
#[derive(Clone, Copy)]
pub(super) struct Patch {
    /// From the vehicle's centre of mass.
    pub lever: Vec3,
    /// Up from the ground, to the right and forwards.
    pub axes: [Vec3; 3],
    /// How far the spring is pressed in.
    pub pressed: f32,
    pub friction: f32,
    /// The velocity of the ground.
    pub ground: Vec3,
}

pub(super) struct Tyre {
    patch: Patch,
    /// The spring's force as it is now, its stiffness and its damping.
    spring: (f32, f32, f32),
    drive: f32,
    brake: f32,
    /// Along each axis of the patch.
    impulses: Vec3,
    speed: f32,
    skidding: bool,
}

impl Tyre {
    /// For a wheel that carries `mass`.
    pub fn new(wheel: &Wheel, mass: f32, controls: VehicleControls, patch: Patch) -> Self {
        let (rate, past) = (TAU * wheel.frequency, (patch.pressed - wheel.travel).max(0.0));
        let (stiffness, damping) = (mass * rate * rate, 2.0 * mass * rate * wheel.damping);
        let hardness = if past > 0.0 { 1.0 + BUMP_STOP } else { 1.0 };
        Self {
            patch,
            spring: (stiffness * (patch.pressed + BUMP_STOP * past), stiffness * hardness, damping),
            drive: wheel.drive_force * controls.throttle,
            brake: wheel.brake_force * controls.brake,
            impulses: Vec3::ZERO,
            speed: 0.0,
            skidding: false,
        }
    }

    pub fn force(&self, dt: f32) -> Vec3 {
        (0..3).map(|axis| self.patch.axes[axis] * self.impulses[axis]).sum::<Vec3>() / dt
    }

    pub fn load(&self, dt: f32) -> f32 {
        self.impulses.x / dt
    }

    pub fn is_skidding(&self) -> bool {
        self.skidding
    }

    /// How fast its rim moves. A locked wheel's does not.
    pub fn rolling_speed(&self) -> f32 {
        if self.skidding && self.brake > self.drive.abs() { 0.0 } else { self.speed }
    }

    /// The impulses that it should have, if its point moves like this along each axis and gives way like this.
    fn wanted(&mut self, speeds: Vec3, give: Vec3, dt: f32) -> Vec3 {
        let (force, stiffness, damping) = self.spring;
        let softness = dt * (damping + dt * stiffness);
        let up = self.impulses.x + (dt * force - softness * speeds.x - self.impulses.x) / (1.0 + softness * give.x);
        let stopping = self.impulses - speeds / give.max(Vec3::splat(1e-20));
        let (up, drive) = (up.max(0.0), self.drive * dt);
        let (drag, grip) = (self.brake * dt + ROLLING_RESISTANCE * up, self.patch.friction * up);
        let along = Vec2::new(stopping.y, stopping.z.clamp(drive - drag, drive + drag));
        (self.speed, self.skidding) = (speeds.z, along.length() > grip);
        let along = along.clamp_length_max(grip);
        Vec3::new(up, along.x, along.y)
    }
}

/// `pull` is the acceleration that the body has without its wheels.
pub(super) fn solve(body: &RigidBody, pull: Vec3, dt: f32, tyres: &mut [Option<Tyre>]) {
    let properties = body.mass_properties();
    let (mut linear, mut angular) = (body.linvel() + pull * dt, body.angvel());
    // All wheels are solved from the same velocity, so that left and right get the same forces.
    let part = 1.0 / (tyres.iter().flatten().count() as f32).max(2.0);
    let give = |Patch { lever, axes, .. }| Vec3::from_array(axes.map(|axis| mobility(body, lever, axis)));
    let mut tyres: Vec<(Vec3, &mut Tyre)> = tyres.iter_mut().flatten().map(|tyre| (give(tyre.patch), tyre)).collect();
    for _ in 0..(ITERATIONS / part) as usize {
        let (before, spin) = (linear, angular);
        for (give, tyre) in &mut tyres {
            let Patch { lever, axes, ground, .. } = tyre.patch;
            let velocity = before + spin.cross(lever) - ground;
            let speeds = Vec3::from_array(axes.map(|axis| velocity.dot(axis)));
            let change = (tyre.wanted(speeds, *give, dt) - tyre.impulses) * part;
            let impulse = axes[0] * change.x + axes[1] * change.y + axes[2] * change.z;
            tyre.impulses += change;
            linear += impulse * properties.effective_inv_mass;
            angular += properties.effective_world_inv_inertia * lever.cross(impulse);
        }
    }
}
