//! The components of a vehicle on ray-cast wheels.

use esker_ecs::prelude::*;
use esker_voxel::internal::setters;
use glam::{Quat, Vec3};
use serde::{Deserialize, Serialize};

use crate::api::character::Footing;
use crate::api::error::{Checked, MAX_MASS, in_range, no_longer_than};

const MAX_WHEELS: f32 = 64.0;

/// A wheel that hangs below its mount on a spring. It finds the ground with a ray, and has no solid collider.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Wheel {
    /// Where its centre is with the spring pressed in fully, in the body's frame.
    pub mount: Vec3,
    /// In metres, from 0.01 to 100.
    pub radius: f32,
    /// How far it drops below the mount, in metres, from 0.01 to 100. The default is 0.3.
    pub travel: f32,
    /// How often the body bounces on the springs each second, from 0.1 to 10, whatever its mass. The default is 1.5.
    pub frequency: f32,
    /// From 0, for a spring that bounces on, through 1, for one that does not overshoot, to 10. The default is 0.5.
    pub damping: f32,
    /// Multiplies the friction of the surface under it, from 0 to 100. The default is 1.4.
    pub grip: f32,
    /// How far full steering turns it, in radians, up to 1.5. It is negative for a rear wheel, and zero by default.
    /// On the inside of a bend it turns a little further, and on the outside less.
    pub max_steer: f32,
    /// The force with which it drives at full throttle, in newtons. The default is zero.
    pub drive_force: f32,
    /// The force with which it brakes, in newtons. The default is enough to lock it.
    pub brake_force: f32,
}

impl Wheel {
    /// A wheel that only rolls and brakes.
    pub fn new(mount: Vec3, radius: f32) -> Self {
        let (max_steer, drive_force, brake_force) = (0.0, 0.0, MAX_MASS);
        Self {
            mount,
            radius,
            travel: 0.3,
            frequency: 1.5,
            damping: 0.5,
            grip: 1.4,
            max_steer,
            drive_force,
            brake_force,
        }
    }

    setters!(mount: Vec3, radius: f32, travel: f32, frequency: f32, damping: f32, grip: f32);
    setters!(max_steer: f32, drive_force: f32, brake_force: f32);

    /// From the mount to the lowest point that it can reach.
    pub(crate) fn length(&self) -> f32 {
        self.travel + self.radius
    }

    fn check(&self) -> Checked {
        no_longer_than("Wheel.mount", self.mount, 256.0)?;
        let ranges = [
            ("Wheel.radius", self.radius, 0.01, 100.0),
            ("Wheel.travel", self.travel, 0.01, 100.0),
            ("Wheel.frequency", self.frequency, 0.1, 10.0),
            ("Wheel.damping", self.damping, 0.0, 10.0),
            ("Wheel.grip", self.grip, 0.0, 100.0),
            ("Wheel.max_steer", self.max_steer, -1.5, 1.5),
            ("Wheel.drive_force", self.drive_force, 0.0, MAX_MASS),
            ("Wheel.brake_force", self.brake_force, 0.0, MAX_MASS),
        ];
        ranges.into_iter().try_for_each(|(field, value, min, max)| in_range(field, value, min, max).map(drop))
    }
}

/// Puts a dynamic body on wheels. In its own frame it drives towards -z, with y up.
///
/// ```
/// use esker_physics::{prelude::*, vehicles::*};
///
/// let mut sim = Simulation::default();
/// sim.edit(VoxelEdit::fill(VoxelPos::new(-8, -1, -60), VoxelPos::new(7, -1, 7), Voxel(1)));
/// let wheel = |x, z| Wheel::new(Vec3::new(x, -0.2, z), 0.35).with_drive_force(1000.0);
/// let front = [-0.9, 0.9].map(|x| wheel(x, -1.4).with_max_steer(0.5));
/// let car = sim.world_mut().spawn((
///     WorldPos::from_meters(0.0, 0.8, 0.0),
///     PhysicsBody { mass: 1000.0, ..PhysicsBody::dynamic(PhysicsShape::cuboid(0.9, 0.3, 2.0)) },
///     Vehicle::new(front.into_iter().chain([wheel(-0.9, 1.4), wheel(0.9, 1.4)])),
///     VehicleControls::default().with_throttle(1.0),
/// )).id();
/// (0..120).for_each(|_| sim.tick());
/// assert!(sim.world().get::<VehicleState>(car).unwrap().speed > 7.0);
/// ```
#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Vehicle {
    /// From 1 to 64 of them.
    pub wheels: Vec<Wheel>,
}

impl Vehicle {
    /// A vehicle with these wheels.
    pub fn new(wheels: impl IntoIterator<Item = Wheel>) -> Self {
        Self { wheels: wheels.into_iter().collect() }
    }

    setters!(wheels: Vec<Wheel>);

    pub(crate) fn check(&self) -> Checked {
        in_range("Vehicle.wheels", self.wheels.len() as f32, 1.0, MAX_WHEELS)?;
        self.wheels.iter().try_for_each(Wheel::check)
    }
}

/// What the driver does. Without it, or while it is refused, a vehicle rolls freely.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct VehicleControls {
    /// From -1, for full reverse, to 1.
    pub throttle: f32,
    /// From -1, for full left, to 1.
    pub steering: f32,
    /// From 0 to 1.
    pub brake: f32,
}

impl VehicleControls {
    setters!(throttle: f32, steering: f32, brake: f32);

    pub(crate) fn checked(self) -> Checked<Self> {
        in_range("VehicleControls.throttle", self.throttle, -1.0, 1.0)?;
        in_range("VehicleControls.steering", self.steering, -1.0, 1.0)?;
        in_range("VehicleControls.brake", self.brake, 0.0, 1.0)?;
        Ok(self)
    }
}

/// What one wheel did in the last tick.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WheelState {
    /// Its centre, in the body's frame.
    pub center: Vec3,
    /// How it is steered and has rolled, in the body's frame. Its axle is along x.
    pub rotation: Quat,
    /// How far it has rolled forwards, in radians within one turn.
    pub rolled: f32,
    /// What it is on.
    pub footing: Option<Footing>,
    /// The force that it bears, in newtons.
    pub load: f32,
    /// Whether it is at the limit of its grip.
    pub skidding: bool,
}

/// What a vehicle did in the last tick. Every vehicle that has been awake has one.
#[derive(Component, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct VehicleState {
    /// Its forward speed as the tick began, in m/s.
    pub speed: f32,
    /// In the order of [`Vehicle::wheels`].
    pub wheels: Vec<WheelState>,
}
