//! The physics side of the lockstep: Rapier's worlds, the bodies that are set aside, and who touches whom.
//!
//! This is the only module that imports Rapier, and nothing here reads the ECS. An object knows its owner, and the
//! owner's handle component knows the object. No map leads from an entity to its object.

mod blocks;
mod bodies;
mod body_desc;
mod body_params;
mod buoyancy;
mod burial;
mod character_mass;
mod characters;
mod chunk_map;
mod chunks;
mod contact_graph;
mod contacts;
mod coverage;
mod frozen;
mod gentle;
mod gravity;
mod ground;
mod grouping;
mod immersion;
mod inspect;
mod joint_desc;
mod joint_watch;
mod joints;
mod kinematics;
mod layers;
mod life;
mod loads;
mod medium;
mod migration;
mod obstacles;
mod parked;
mod paths;
mod pipeline;
mod place_index;
mod prefetch;
mod probe;
mod projectiles;
mod proxies;
mod results;
mod search;
mod shapes;
mod sleep;
mod space;
mod spin;
mod step;
mod steps;
mod support;
mod surfaces;
mod threads;
mod tyres;
mod vehicles;
mod volumes;
mod waiting;
mod wake_parked;
mod walk;
mod writes;
mod zone;
mod zones;

use esker_ecs::prelude::Entity;
use glam::Vec3;
use rapier3d::prelude::IntegrationParameters;

pub(crate) use bodies::Motion;
pub(crate) use body_desc::{BodyComponents, BodyDesc, MAX_MOVING_REACH, Recipe};
pub(crate) use body_params::{BodyParams, within_limits};
pub(crate) use characters::Character;
pub(crate) use contact_graph::Touch;
pub(crate) use coverage::{Coverage, GROUP_SPAN};
pub(crate) use frozen::{FrozenBodies, FrozenBody, NEIGHBOUR_GAP};
pub(crate) use gravity::PlacedSource;
pub(crate) use ground::{Ground, Terrain, TerrainHit, chunk_shape};
pub(crate) use inspect::Stray;
pub(crate) use joint_desc::JointDesc;
pub(crate) use joint_watch::JointNews;
pub(crate) use layers::{BlockTable, ChunkShape, Firmness, Layer, Loaded};
pub(crate) use life::BodyState;
use life::{Object, Place};
pub(crate) use search::{Part, WITHIN_SIGHT};
pub(crate) use shapes::query_shape;
pub(crate) use space::{chunks_touching, chunks_within, distance, offset, place};
pub(crate) use threads::Threads;
pub(crate) use volumes::{Materials, VolumeBody};
pub(crate) use waiting::Wait;
pub(crate) use writes::BodyWrite;
pub(crate) use zone::ZoneId;
use zone::{Zone, id_in, owner_in};

use crate::arena::{Arena, Id, Key};
use crate::grouped::Grouped;

/// The features that a world has used. Each takes a pass over the awake bodies, which other worlds are spared.
#[derive(Clone, Copy, Default)]
struct InUse {
    loads: bool,
    gentle_drives: bool,
    watched_joints: bool,
    vehicles: bool,
    volumes: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Backend {
    objects: Arena<Object>,
    joints: joints::Joints,
    zones: zones::Zones,
    migration: migration::Migration,
    coverage: Coverage,
    parked: parked::ParkedBodies,
    proxies: proxies::Proxies,
    contact_graph: contact_graph::ContactGraph,
    ground: Ground,
    frozen: FrozenBodies,
    waiting: Grouped<Id, Wait>,
    /// How many objects are bodies.
    bodies: usize,
    /// How many things were looked at since this was last taken.
    examined: usize,
    gravity: Vec3,
    sources: gravity::Sources,
    load_round: u32,
    in_use: InUse,
    /// Bodies that may be inside terrain: new, moved by hand, or beside an edit.
    maybe_buried: Vec<Key>,
    /// Bodies whose state may not be the one that their markers show.
    state_changes: Vec<Key>,
    strikes: projectiles::Strikes,
    params: IntegrationParameters,
    sleep: sleep::SleepQueues,
}

impl Backend {
    /// The entity whose object `key` names, if that is still there.
    pub fn owner_of(&self, key: Key) -> Option<Entity> {
        self.objects.get(key).map(|object| object.owner)
    }

    pub fn owner(&self, id: Id) -> Entity {
        self.objects[id].owner
    }

    pub fn owns(&self, entity: Entity, key: Key) -> bool {
        self.owner_of(key) == Some(entity)
    }

    pub fn key(&self, id: Id) -> Key {
        self.objects.key(id)
    }

    /// Every body and chunk collider, with its owner.
    pub fn objects(&self) -> impl Iterator<Item = (Entity, Key)> {
        self.objects.iter().map(|(key, object)| (object.owner, key))
    }

    pub fn coverage(&self) -> &Coverage {
        &self.coverage
    }

    pub fn ground(&self) -> &Ground {
        &self.ground
    }

    pub fn ground_mut(&mut self) -> &mut Ground {
        &mut self.ground
    }

    /// The time that a step simulates, in seconds.
    pub fn timestep(&self) -> f32 {
        self.params.dt
    }

    pub fn set_timestep(&mut self, seconds: f32) {
        self.params.dt = seconds;
    }

    pub fn frozen(&self) -> &FrozenBodies {
        &self.frozen
    }

    /// Sets the world's gravity. A change wakes every body.
    pub fn set_gravity(&mut self, gravity: Vec3) {
        if std::mem::replace(&mut self.gravity, gravity) != gravity {
            self.wake_all();
        }
    }

    /// Whether any zone has work to do.
    pub fn is_busy(&self) -> bool {
        self.zones.busy().next().is_some()
    }

    /// Makes what was moved since the step findable.
    pub fn list_after_step(&mut self) {
        self.zones.list_disturbed(&self.params);
    }

    /// How many things were looked at since the last call.
    pub fn take_examined(&mut self) -> usize {
        std::mem::take(&mut self.examined)
    }

    fn zone(&self, zone: ZoneId) -> &Zone {
        self.zones.get(zone).expect("a zone outlives its objects")
    }

    /// The zone, which will step this tick even if nothing in it is awake.
    fn disturb_zone(&mut self, zone: ZoneId) -> &mut Zone {
        self.zones.disturb(zone)
    }
}
