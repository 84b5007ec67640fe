//! The resource that holds the simulation, and its clock.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};

use bevy_ecs::prelude::*;
use bevy_time::{Fixed, Time};

use crate::esker::{self, PhysicsSettings, Simulation, VoxelSettings};

/// The [`Simulation`], to which it dereferences. The default is an empty one with ambient occlusion.
///
/// Insert another, or assign to it, to change worlds. The Bevy entities of the old one are despawned.
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # use bevy_esker::prelude::*;
/// fn lay_a_floor(mut esker: ResMut<Esker>) {
///     esker.edit(VoxelEdit::fill(VoxelPos::new(-8, -1, -8), VoxelPos::new(7, -1, 7), Voxel(1)));
/// }
/// ```
#[derive(Resource)]
pub struct Esker {
    sim: Simulation,
    /// How far a client is through its last tick. Otherwise Bevy's fixed clock tells that.
    client_fraction: Option<f32>,
}

impl Default for Esker {
    fn default() -> Self {
        let mut sim = Simulation::default();
        sim.world_mut().resource_mut::<VoxelSettings>().ambient_occlusion = true;
        Self::new(sim)
    }
}

impl Esker {
    /// A simulation that the plugin ticks in `FixedUpdate`.
    pub fn new(sim: Simulation) -> Self {
        Self { sim, client_fraction: None }
    }

    /// A simulation that keeps a server's time. The plugin mirrors it, and leaves its ticks to [`Self::drive`].
    pub fn client(sim: Simulation) -> Self {
        Self { sim, client_fraction: Some(1.0) }
    }

    /// Lets `update` run the ticks that are due, and return the fraction of a tick that is left over, as
    /// `esker_net::Client::update` does. Call it once a frame, in `PreUpdate`.
    ///
    /// # Panics
    /// If this was not made by [`Self::client`], as the simulation would then be ticked twice.
    #[track_caller]
    pub fn drive(&mut self, update: impl FnOnce(&mut Simulation) -> f32) {
        assert!(self.is_client(), "Esker::drive needs a resource from Esker::client: the plugin ticks this one itself");
        self.client_fraction = Some(update(&mut self.sim));
    }

    pub(crate) fn is_client(&self) -> bool {
        self.client_fraction.is_some()
    }

    pub(crate) fn fraction(&self, time: &Time<Fixed>) -> f32 {
        self.client_fraction.unwrap_or_else(|| time.overstep_fraction())
    }
}

impl Deref for Esker {
    type Target = Simulation;

    fn deref(&self) -> &Simulation {
        &self.sim
    }
}

impl DerefMut for Esker {
    fn deref_mut(&mut self) -> &mut Simulation {
        &mut self.sim
    }
}

/// Marks the Esker world that is being mirrored. It is in that world, so a swap is noticed however it is made.
#[derive(esker::Resource, Clone, Copy, PartialEq)]
struct Attachment(u64);

/// State that holds for one Esker world only, such as its readers. The mutex is never locked: it makes them `Sync`.
pub(crate) struct PerWorld<T>(Option<(Attachment, Mutex<T>)>);

impl<T> Default for PerWorld<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> PerWorld<T> {
    pub fn is_for(&self, world: &esker::World) -> bool {
        self.0.as_ref().is_some_and(|(made_for, _)| world.get_resource() == Some(made_for))
    }

    /// The state for `world`, which is made if there is none.
    pub fn get(&mut self, world: &mut esker::World, make: impl FnOnce(&mut esker::World) -> T) -> &mut T {
        if !self.is_for(world) {
            self.0 = None;
        }
        let (_, state) = self.0.get_or_insert_with(|| (*world.resource(), Mutex::new(make(world))));
        state.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Starts to mirror a world, so that each [`PerWorld`] starts afresh, even if that world was mirrored before.
pub(crate) fn attach(world: &mut esker::World) {
    static ATTACHMENTS: AtomicU64 = AtomicU64::new(0);
    world.insert_resource(Attachment(ATTACHMENTS.fetch_add(1, Ordering::Relaxed)));
}

pub(crate) fn match_timestep(esker: Res<Esker>, mut time: ResMut<Time<Fixed>>) {
    let timestep = esker.world().resource::<PhysicsSettings>().timestep();
    if time.timestep() != timestep {
        time.set_timestep(timestep);
    }
}

pub(crate) fn tick(mut esker: ResMut<Esker>) {
    if !esker.is_client() {
        esker.tick();
    }
}
