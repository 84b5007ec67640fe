//! The life of a body: its states, and the one function that makes each transition.
//!
//! ```text
//!                force_sleep, or the step          park
//!  create ─▶ Awake ─────────────────────▶ Asleep ─────▶ Parked ◀─ create, asleep
//!            │ ▲ ▲───────────────────────────┴── wake ────┘
//!  hold, bury│ │release
//!            ▼ │                     from any state: freeze ─▶ Frozen ─ thaw, then create
//!        Held, Buried                                remove ─▶ gone
//! ```
//!
//! Only an awake or asleep body is in a zone. The others, and static ones, are among the parked.
//! An object's [`Place`] is written in this file alone, and its [`BodyState`] is read from that.

use std::sync::Arc;

use esker_ecs::prelude::Entity;
use esker_voxel::WorldPos;
use glam::Quat;
use parry3d::math::Pose;
use rapier3d::prelude::{Collider, ColliderHandle, RigidBody, RigidBodyBuilder, RigidBodyHandle, RigidBodyType};
use smallvec::SmallVec;

use super::body_params::set_velocity;
use super::parked::Parked;
use super::place_index::Slot;
use super::proxies::Scouted;
use super::space::snap;
use super::zone::tag;
use super::{Backend, ChunkShape, FrozenBody, Motion, Recipe, Wait, ZoneId, offset};
use crate::api::motion::Velocity;
use crate::api::touch::Contact;
use crate::arena::{Id, Key};

/// Where a body with handles is in its life. A frozen body has no object, only an entry in the frozen index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BodyState {
    /// It never moves by itself.
    Static,
    Awake,
    /// Asleep, and still in Rapier with its warm contacts.
    Asleep,
    /// Asleep, and out of Rapier's sight.
    Parked,
    /// Fixed in place, with its velocity kept, until what it waits for is there.
    Held,
    /// Fixed in place inside terrain.
    Buried,
}

impl BodyState {
    pub fn is_asleep(self) -> bool {
        matches!(self, Self::Asleep | Self::Parked)
    }

    pub fn is_immobilized(self) -> bool {
        matches!(self, Self::Held | Self::Buried)
    }
}

/// Something that a handle component owns: a body with its colliders, or a chunk's collider.
#[derive(Clone)]
pub(super) struct Object {
    pub owner: Entity,
    place: Place,
    /// The last values of a body that passed their checks.
    pub recipe: Option<Arc<Recipe>>,
    /// How far its colliders extend from its centre.
    pub reach: f32,
    pub character: bool,
    pub vehicle: bool,
    pub joints: u32,
    /// For how long a position-based body has had nowhere to go, in seconds.
    pub idle: f32,
    /// The round of loads that it bears, or zero.
    pub loaded_in: u32,
    /// Where a gently driven body was when it was last about to sleep.
    pub milestone: Option<Box<Pose>>,
    /// Whether the owner has the `Sleeping` marker.
    pub marked_asleep: bool,
    /// Whether it was added asleep in this tick.
    pub newly_asleep: bool,
    /// Whether it sleeps because the user said so, and may therefore hang in mid-air.
    pub forced_asleep: bool,
    /// Whether it was in fluid when it was last awake, and so has the forces of that.
    pub wet: bool,
    pub scouted: Option<Scouted>,
}

impl Object {
    fn new(owner: Entity) -> Self {
        Self {
            owner,
            place: Place::Nowhere,
            recipe: None,
            reach: 0.0,
            character: false,
            vehicle: false,
            joints: 0,
            idle: 0.0,
            loaded_in: 0,
            milestone: None,
            marked_asleep: false,
            newly_asleep: false,
            forced_asleep: false,
            wet: false,
            scouted: None,
        }
    }

    pub fn place(&self) -> &Place {
        &self.place
    }
}

#[derive(Clone)]
pub(super) enum Place {
    /// A body that can move, in a zone's Rapier world.
    Live { zone: ZoneId, body: RigidBodyHandle },
    /// A body that sleeps or cannot move, out of Rapier's sight.
    Parked { parked: Arc<Parked>, slot: Slot },
    /// A chunk's colliders. `shape` is what they hold, kept here too so that a snapshot has it.
    Chunk { zone: ZoneId, colliders: Box<[ColliderHandle]>, shape: ChunkShape },
    /// Between two places, within one call.
    Nowhere,
}

/// What a body that was made a fixed one for a while gets back. Others still collide with it, and its joints hold.
#[derive(Clone, Copy)]
pub(super) struct Immobilized {
    state: BodyState,
    body_type: RigidBodyType,
    pub velocity: Velocity,
}

/// A body that is in no Rapier world, with the origin that its pose counts from.
#[derive(Clone)]
pub(super) struct DetachedBody {
    pub origin: WorldPos,
    pub body: RigidBody,
    pub colliders: Vec<Collider>,
}

impl DetachedBody {
    /// The same body in the same place, measured from another origin.
    pub fn moved_to(mut self, origin: WorldPos) -> Self {
        if let Some(shift) = self.origin.offset_from(origin).filter(|_| self.origin != origin) {
            let pose = *self.body.position();
            let translation = (pose.translation.as_dvec3() + shift).as_vec3();
            self.body.set_position(Pose::from_parts(translation, pose.rotation), false);
        }
        Self { origin, ..self }
    }
}

/// The origin of a body that belongs to no zone.
fn own_origin(position: WorldPos) -> WorldPos {
    snap(position, 128)
}

impl Backend {
    /// `None` for a chunk's collider.
    pub fn state(&self, id: Id) -> Option<BodyState> {
        Some(match &self.objects[id].place {
            Place::Live { zone, body } if self.zone(*zone).bodies[*body].is_sleeping() => BodyState::Asleep,
            Place::Live { .. } => BodyState::Awake,
            Place::Parked { parked, .. } => match &parked.immobilized {
                Some(immobilized) => immobilized.state,
                None if parked.is_immobile() => BodyState::Static,
                None => BodyState::Parked,
            },
            Place::Chunk { .. } | Place::Nowhere => return None,
        })
    }

    /// Adds a body. With `may_sleep`, one at rest is parked at once, because Rapier wakes a sleeper when it first finds
    /// its contacts.
    pub fn create(&mut self, owner: Entity, recipe: Arc<Recipe>, at: Motion, may_sleep: bool) -> Key {
        let zone = (!recipe.desc.is_static()).then(|| self.coverage.zone_for(at.position));
        let origin = zone.map_or_else(|| own_origin(at.position), |zone| self.zone(zone).origin);
        let pose = Pose::from_parts(offset(at.position, origin), at.rotation);
        let mut body = RigidBodyBuilder::new(recipe.desc.body_type()).pose(pose).build();
        recipe.params.apply(&mut body);
        self.in_use.gentle_drives |= recipe.params.may_drive_gently();
        set_velocity(&mut body, at.velocity);
        let asleep = may_sleep && zone.is_some() && !(recipe.params.never_sleep || body.is_moving());
        let object =
            Object { marked_asleep: asleep, newly_asleep: asleep, forced_asleep: asleep, ..Object::new(owner) };
        let key = self.objects.insert(Object { recipe: Some(recipe), ..object });
        self.bodies += 1;
        let mut detached = self.assemble(key.id, origin, body);
        if asleep {
            detached.body.sleep();
        }
        match zone.filter(|_| !asleep) {
            Some(zone) => self.put(key.id, zone, detached),
            None => self.put_aside(key.id, detached, Vec::new(), None),
        }
        key
    }

    /// Stops a body, which sleeps from the next step on unless its pile is moving.
    pub(super) fn force_sleep(&mut self, id: Id) {
        if let Place::Live { zone, body } = self.objects[id].place {
            self.disturb_zone(zone).force_sleep(body);
            self.objects[id].forced_asleep = true;
        }
    }

    /// Parks a body if it is asleep in Rapier, with every sleeper that its going would wake.
    pub fn park(&mut self, id: Id) {
        self.park_all(self.sleeping_pile(id));
    }

    /// Parks sleepers that leave no sleeping neighbour behind.
    pub(super) fn park_all(&mut self, sleepers: Vec<Id>) {
        self.examined += sleepers.len();
        self.unlink_joints(sleepers.iter().copied());
        let contacts: Vec<_> = sleepers.iter().map(|sleeper| self.contacts(*sleeper)).collect();
        for (sleeper, contacts) in sleepers.into_iter().zip(contacts) {
            let detached = self.take(sleeper);
            self.put_aside(sleeper, detached, contacts, None);
        }
    }

    /// Wakes a sleeper, with the pile that it is in.
    pub fn wake(&mut self, id: Id) {
        let mut open = Vec::new();
        let mut next = Some(id);
        while let Some(id) = next {
            if self.is_asleep(id) {
                if let Place::Live { zone, body } = self.objects[id].place {
                    let zone = self.disturb_zone(zone);
                    zone.activity.wake_up(&mut zone.bodies, body, true);
                } else {
                    let zone = self.coverage.zone_for(self.position(id));
                    let mut detached = self.take(id);
                    detached.body.wake_up(true);
                    self.put(id, zone, detached);
                }
                open.extend(self.partners(id));
            }
            next = open.pop();
        }
    }

    /// Fixes an awake body in place, keeping its velocity for later.
    pub(super) fn hold(&mut self, id: Id, cause: Wait) {
        self.immobilize(id, BodyState::Held);
        self.waiting.set(id, Some(cause));
    }

    /// Fixes an awake body in place, at rest.
    pub(super) fn bury(&mut self, id: Id) {
        self.immobilize(id, BodyState::Buried);
    }

    fn immobilize(&mut self, id: Id, state: BodyState) {
        let mut detached = self.take(id);
        let velocity = match state {
            BodyState::Held => Velocity { linear: detached.body.linvel(), angular: detached.body.angvel() },
            _ => Velocity::ZERO,
        };
        let immobilized = Immobilized { state, body_type: detached.body.body_type(), velocity };
        detached.body.set_body_type(RigidBodyType::Fixed, false);
        self.put_aside(id, detached, Vec::new(), Some(immobilized));
        self.contact_graph.doubt_all(id);
        self.state_changes.push(self.objects.key(id));
    }

    /// Lets a held or buried body move again, with those that were held for its sake.
    pub fn release(&mut self, id: Id) {
        let Some(&immobilized) = self.immobilized(id) else { return };
        let zone = self.coverage.zone_for(self.position(id));
        let mut detached = self.take(id);
        detached.body.set_body_type(immobilized.body_type, true);
        detached.body.set_linvel(immobilized.velocity.linear, true);
        detached.body.set_angvel(immobilized.velocity.angular, true);
        self.put(id, zone, detached);
        self.state_changes.push(self.objects.key(id));
        self.release_all(Wait::Leader(id));
    }

    /// Readies a body to be frozen where it is. Freezing it does not wake its neighbours: it will come back in the same
    /// place.
    pub fn prepare_freeze(&mut self, id: Id) {
        self.park(id);
        self.park_neighbours(id);
        self.end_touches(id);
    }

    /// Files an entity among the frozen. Its object, if it has one, goes with its handles.
    pub fn freeze(&mut self, entity: Entity, body: FrozenBody) {
        self.frozen.insert(entity, body);
    }

    /// Takes an entity out of the frozen, and gives back what was kept of it.
    pub fn thaw(&mut self, entity: Entity) -> Option<FrozenBody> {
        self.frozen.remove(entity)
    }

    /// Takes objects out for good, and wakes what they held up.
    pub fn remove(&mut self, doomed: &[Id]) {
        let mut shaken = Vec::new();
        for &id in doomed {
            let partners = self.end_touches(id).into_iter();
            if self.is_terrain(id) {
                // Whether a chunk's going wakes anyone depends on its voxels, not on its collider.
                self.take_chunk(id);
                partners.for_each(|partner| self.settle_later(partner, false));
            } else {
                match self.objects[id].place {
                    Place::Live { zone, body } => self.disturb_zone(zone).discard_body(body),
                    _ => drop(self.take(id)),
                }
                self.bodies -= 1;
                shaken.extend(partners.map(|partner| self.objects.key(partner)));
            }
            self.waiting.set(id, None);
            self.objects.remove(id);
        }
        doomed.iter().for_each(|id| self.release_all(Wait::Leader(*id)));
        for key in shaken {
            if self.objects.get(key).is_some() {
                self.wake(key.id);
            }
        }
    }

    pub(super) fn immobilized(&self, id: Id) -> Option<&Immobilized> {
        match &self.objects[id].place {
            Place::Parked { parked, .. } => parked.immobilized.as_deref(),
            _ => None,
        }
    }

    /// Makes an awake or static body anew from its recipe, with the motion that it has. A static one moves to `pose`.
    pub(super) fn rebuild(&mut self, id: Id, (position, rotation): (WorldPos, Quat)) {
        let DetachedBody { origin, body, .. } = self.take(id);
        let mut detached = self.assemble(id, origin, body);
        if detached.body.is_fixed() {
            detached.origin = own_origin(position);
            detached.body.set_position(Pose::from_parts(offset(position, detached.origin), rotation), false);
            self.put_aside(id, detached, Vec::new(), None);
        } else {
            self.put(id, self.coverage.zone_for(position), detached);
        }
        self.contact_graph.doubt_all(id);
    }

    /// Moves a body that is in another zone to this one. A sleeper is parked instead, which needs no zone.
    pub(super) fn move_body(&mut self, id: Id, to: ZoneId) {
        if self.zone_of(id).is_some_and(|zone| zone != to) {
            self.park(id);
            if self.zone_of(id).is_some() {
                let detached = self.take(id);
                self.put(id, to, detached);
            }
        }
    }

    fn assemble(&mut self, id: Id, origin: WorldPos, mut body: RigidBody) -> DetachedBody {
        let object = &mut self.objects[id];
        let desc = &object.recipe.as_ref().expect("a body has a recipe").desc;
        (object.reach, object.character) = (desc.reach(), desc.components().character);
        object.vehicle = desc.components().vehicle.is_some();
        self.in_use.vehicles |= object.vehicle;
        self.in_use.volumes |= desc.components().volume.is_some();
        body.set_body_type(desc.body_type(), true);
        body.user_data = tag(id, object.owner);
        DetachedBody { origin, colliders: desc.colliders(body.user_data), body }
    }

    fn put(&mut self, id: Id, zone: ZoneId, detached: DetachedBody) {
        // Rapier reports the contacts that it finds anew, but not those that it no longer finds.
        self.contact_graph.doubt_all(id);
        self.maybe_buried.push(self.objects.key(id));
        let character = self.objects[id].character;
        let world = self.disturb_zone(zone);
        world.has_characters |= character;
        let body = world.insert_body(detached.moved_to(world.origin));
        let object = &mut self.objects[id];
        (object.place, object.scouted) = (Place::Live { zone, body }, None);
        self.waiting.set(id, None);
        self.joints.relink_later(id);
    }

    fn put_aside(&mut self, id: Id, detached: DetachedBody, contacts: Vec<Contact>, held: Option<Immobilized>) {
        let parked = Arc::new(Parked { detached, contacts: contacts.into(), immobilized: held.map(Box::new) });
        if parked.is_immobile() {
            self.proxies.offer(self.objects.key(id));
            self.joints.relink_later(id);
        }
        let slot = self.parked.insert(id, &parked);
        self.objects[id].place = Place::Parked { parked, slot };
        self.doubt_burials_in(id);
    }

    /// Takes a body out of its zone, or from among the parked. Its touches stay in the contact graph.
    fn take(&mut self, id: Id) -> DetachedBody {
        self.unlink_joints([id]);
        if self.is_immobile(id) {
            // Rapier would wake the sleepers beside its proxies.
            self.park_neighbours(id);
            self.drop_proxies(id);
            self.doubt_burials_in(id);
        }
        match std::mem::replace(&mut self.objects[id].place, Place::Nowhere) {
            Place::Live { zone, body } => self.disturb_zone(zone).remove_body(body),
            Place::Parked { parked, slot } => {
                self.parked.remove(&parked, slot);
                Arc::unwrap_or_clone(parked).detached
            }
            Place::Chunk { .. } | Place::Nowhere => unreachable!("only a body is taken as one"),
        }
    }

    pub(super) fn copy_of(&self, id: Id) -> DetachedBody {
        match &self.objects[id].place {
            Place::Live { zone, body } => self.zone(*zone).copy_body(*body),
            Place::Parked { parked, .. } => parked.detached.clone(),
            Place::Chunk { .. } | Place::Nowhere => unreachable!("only a body is copied as one"),
        }
    }

    /// An object that is nowhere yet, for [`Self::put_chunk`].
    pub(super) fn new_object(&mut self, owner: Entity) -> Key {
        self.objects.insert(Object::new(owner))
    }

    pub(super) fn put_chunk(
        &mut self,
        id: Id,
        corner: WorldPos,
        zone: ZoneId,
        colliders: SmallVec<[Collider; 1]>,
        shape: ChunkShape,
    ) {
        let world = self.disturb_zone(zone);
        let insert = |mut collider: Collider| {
            collider.set_translation(offset(corner, world.origin));
            world.insert_collider(collider)
        };
        self.objects[id].place = Place::Chunk { zone, colliders: colliders.into_iter().map(insert).collect(), shape };
    }

    pub(super) fn take_chunk(&mut self, id: Id) -> (SmallVec<[Collider; 1]>, ChunkShape) {
        self.park_neighbours(id);
        match std::mem::replace(&mut self.objects[id].place, Place::Nowhere) {
            Place::Chunk { zone, colliders, shape } => {
                let zone = self.disturb_zone(zone);
                (colliders.iter().map(|collider| zone.remove_collider(*collider)).collect(), shape)
            }
            _ => unreachable!("only a chunk is taken as one"),
        }
    }

    /// Gives the chunk's colliders new contents, and so a new key. The new shape must have the same groups.
    pub(super) fn swap_shape(&mut self, id: Id, new: ChunkShape) -> Key {
        if let Place::Chunk { zone, colliders, shape } = &mut self.objects[id].place {
            let zone = self.zones.get(*zone).expect("a zone outlives its objects");
            colliders
                .iter()
                .zip(new.iter())
                .for_each(|(collider, (_, grid))| zone.chunk_shape(*collider).swap(grid.clone()));
            *shape = new;
        }
        self.objects.renew(id)
    }
}
