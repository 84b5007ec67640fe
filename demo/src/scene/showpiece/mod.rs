//! Ready-made scenes, each of which shows one thing that a player can do.

mod lighthouse;
mod planet;
mod ship;
mod yard;

use esker_physics::prelude::*;

pub use self::lighthouse::Lighthouse;
pub use self::ship::Helm;
use super::{Shore, lakes, materials};

/// The name of a scene.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Showpiece {
    /// Swim and dive in a lake, among things that float and sink
    Swim,
    /// Drive a car over ramps, and through cones, barrels and crates
    Drive,
    /// Fly an airship made of voxels, and walk on its deck
    Fly,
    /// Blow up a boathouse and a lighthouse
    Blast,
    /// Walk round a small planet
    Planet,
}

/// A scene that is ready to play.
pub struct Staged {
    /// Its world, in which no time has passed.
    pub sim: Simulation,
    /// The request that loaded its terrain.
    pub map: LoadPrimaryMap,
    /// Where the player begins.
    pub start: Start,
}

/// Where a player begins.
#[derive(Clone, Copy, Debug)]
pub enum Start {
    /// In the air.
    Flying(Viewpoint),
    /// On foot, or in the water.
    Walking(Viewpoint),
    /// At the controls of this entity, which has a [`Craft`].
    Aboard(Entity),
}

/// An eye, and the way that it looks.
#[derive(Clone, Copy, Debug)]
pub struct Viewpoint {
    /// Where it is.
    pub eye: WorldPos,
    /// The line of sight.
    pub direction: Vec3,
}

impl Viewpoint {
    fn towards(eye: WorldPos, target: WorldPos) -> Self {
        Self { eye, direction: (target - eye).normalize_or(Vec3::NEG_Z) }
    }
}

/// Marks a body that a player can steer. Its front is towards -z.
#[derive(Component, Clone, Copy, Debug)]
pub struct Craft {
    /// From how far behind it is watched, in metres.
    pub watched_from: f32,
    /// Where the middle of a player who lets go of it stands, in its own frame.
    pub exit: Vec3,
}

impl Showpiece {
    /// All five, in the order that the window goes through them.
    pub const ALL: [Self; 5] = [Self::Swim, Self::Drive, Self::Fly, Self::Blast, Self::Planet];

    /// The one after this, or else the first.
    pub fn next(self) -> Self {
        Self::ALL[(self as usize + 1) % Self::ALL.len()]
    }

    /// Builds it.
    pub fn stage(self) -> Staged {
        let mut sim = Simulation::default();
        let map = match self {
            Self::Swim | Self::Fly | Self::Blast => lakes::lakes(0),
            Self::Drive => yard::map(),
            Self::Planet => planet::map(),
        };
        materials::define_blocks(&mut sim.world_mut().resource_mut());
        sim.world_mut().resource_mut::<MapSettings>().load_in_step = true;
        sim.world_mut().trigger(map.clone());
        sim.sync();
        let start = match self {
            Self::Swim => {
                let shore = Lighthouse::build(sim.world_mut(), Shore::of(0)).shore();
                scatter_flotsam(sim.world_mut(), shore);
                Start::Walking(Viewpoint::towards(shore.at(4.0, 0.4, 24.0), shore.at(-2.0, 1.0, 0.0)))
            }
            Self::Drive => Start::Aboard(yard::furnish(sim.world_mut())),
            Self::Fly => {
                let shore = Lighthouse::build(sim.world_mut(), Shore::of(0)).shore();
                Start::Aboard(ship::launch(&mut sim, shore.at(12.0, 7.0, 26.0), shore.rotation))
            }
            Self::Blast => Start::Flying(Lighthouse::build(sim.world_mut(), Shore::of(0)).viewpoint()),
            Self::Planet => Start::Walking(planet::furnish(sim.world_mut())),
        };
        sim.sync();
        Staged { sim, map, start }
    }
}

/// One of each convex shape in turn, each about a metre across, with its volume in m³.
fn prop(index: usize) -> (PhysicsShape, f32) {
    let gem = Vec3::AXES.into_iter().flat_map(|axis| [axis * 0.7, axis * -0.7]);
    match index % 6 {
        0 => (PhysicsShape::cuboid(0.45, 0.45, 0.45), 0.73),
        1 => (PhysicsShape::sphere(0.5), 0.52),
        2 => (PhysicsShape::cylinder(0.55, 0.4), 0.55),
        3 => (PhysicsShape::cone(0.55, 0.5), 0.29),
        4 => (PhysicsShape::capsule(0.35, 0.3), 0.31),
        _ => (PhysicsShape::convex_hull(gem), 0.46),
    }
}

/// Every fifth thing is denser than water, and sinks.
fn scatter_flotsam(world: &mut World, shore: Shore) {
    for index in 0..18 {
        let ((shape, volume), density) = (prop(index), if index % 5 == 4 { 1500.0 } else { 300.0 });
        let at = shore.at((index % 6) as f32 * 2.5 - 4.0, 1.0, 12.0 + (index / 6) as f32 * 3.0 + (index % 2) as f32);
        world.spawn((at, PhysicsBody { mass: volume * density, ..PhysicsBody::dynamic(shape) }));
    }
}
