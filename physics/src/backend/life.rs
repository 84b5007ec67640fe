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
//! An object's [`Place`] is written in this file alone, and its [`BodyState`] is read from that.

use std::sync::Arc;

use esker_ecs::prelude::Entity;
use esker_voxel::WorldPos;
use parry3d::math::Pose;
use rapier3d::prelude::{Collider, ColliderHandle, RigidBody, RigidBodyBuilder, RigidBodyHandle, RigidBodyType};

use super::body_params::set_velocity;
use super::parked::Parked;
use super::zone::tag;
use super::{Backend, BodyDesc, BodyParams, Motion, Touch, ZoneId, offset};
use crate::api::motion::Velocity;
use crate::api::touch::Contact;
use crate::arena::{Id, Key};
use crate::geometry::GridShape;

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
    /// How far its colliders extend from its centre.
    pub reach: f32,
    pub character: bool,
    /// Whether the owner has the `Sleeping` marker.
    pub marked_asleep: bool,
    /// Whether it was added asleep in this tick.
    pub newly_asleep: bool,
    /// Whether it is parked on ground that has yet to load, whose arrival is therefore no change to it.
    pub awaiting_ground: bool,
}

impl Object {
    fn new(owner: Entity) -> Self {
        Self {
            owner,
            place: Place::Nowhere,
            reach: 0.0,
            character: false,
            marked_asleep: false,
            newly_asleep: false,
            awaiting_ground: false,
        }
    }

    pub fn place(&self) -> &Place {
        &self.place
    }
}

#[derive(Clone)]
pub(super) enum Place {
    /// A body in a zone's Rapier world.
    Live { zone: ZoneId, body: RigidBodyHandle, immobilized: Option<Box<Immobilized>> },
    /// A sleeping body, out of Rapier's sight.
    Parked { parked: Arc<Parked>, leaf: u32 },
    /// A grid's collider. `grid` is what its shape holds, kept here too so that a snapshot has it.
    Chunk { zone: ZoneId, collider: ColliderHandle, grid: Arc<GridShape> },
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

impl Backend {
    /// `None` for a chunk's collider.
    pub fn state(&self, id: Id) -> Option<BodyState> {
        Some(match &self.objects[id].place {
            Place::Live { immobilized: Some(immobilized), .. } => immobilized.state,
            Place::Live { zone, body, .. } => match &self.zone(*zone).bodies[*body] {
                body if body.is_fixed() => BodyState::Static,
                body if body.is_sleeping() => BodyState::Asleep,
                _ => BodyState::Awake,
            },
            Place::Parked { .. } => BodyState::Parked,
            Place::Chunk { .. } | Place::Nowhere => return None,
        })
    }

    /// Adds a body. With `may_sleep`, one at rest is parked at once, because Rapier wakes a sleeper when it first finds
    /// its contacts.
    pub fn create(&mut self, owner: Entity, desc: &BodyDesc, params: BodyParams, at: Motion, may_sleep: bool) -> Key {
        let (zone, _) = self.coverage.nearest(at.position);
        let origin = self.zone(zone).origin;
        let pose = Pose::from_parts(offset(at.position, origin), at.rotation);
        let mut body = RigidBodyBuilder::new(desc.body_type()).pose(pose).build();
        params.apply(&mut body);
        set_velocity(&mut body, at.velocity);
        let asleep = may_sleep && !(params.never_sleep || desc.is_static() || body.is_moving());
        let key = self.objects.insert(Object { marked_asleep: asleep, newly_asleep: asleep, ..Object::new(owner) });
        let mut detached = self.assemble(key.id, origin, body, desc);
        if asleep {
            detached.body.sleep();
            self.put_aside(key.id, detached, Vec::new());
        } else {
            self.put(key.id, zone, detached, None);
        }
        key
    }

    /// Stops a body, which sleeps from the next step on unless its pile is moving.
    pub(super) fn force_sleep(&mut self, id: Id) {
        if let Place::Live { zone, body, .. } = self.objects[id].place {
            self.disturb_zone(zone).force_sleep(body);
        }
    }

    /// Parks a body if it is asleep in Rapier, with every sleeper that its going would wake.
    pub fn park(&mut self, id: Id) {
        let pile: Vec<_> = self.sleeping_pile(id).into_iter().map(|member| (member, self.contacts(member))).collect();
        for (member, contacts) in pile {
            let detached = self.take(member);
            self.put_aside(member, detached, contacts);
        }
    }

    /// Wakes a sleeper, with the pile that it is in.
    pub fn wake(&mut self, id: Id) {
        let mut open = Vec::new();
        let mut next = Some(id);
        while let Some(id) = next {
            if self.is_asleep(id) {
                if let Place::Live { zone, body, .. } = self.objects[id].place {
                    let zone = self.disturb_zone(zone);
                    zone.activity.wake_up(&mut zone.bodies, body, true);
                } else {
                    let (zone, _) = self.coverage.nearest(self.position(id));
                    let mut detached = self.take(id);
                    detached.body.wake_up(true);
                    self.put(id, zone, detached, None);
                }
                open.extend(self.contact_graph.partners(Touch::Solid, id).chain(self.joints.partners(id)));
            }
            next = open.pop();
        }
    }

    /// Fixes a body in place, keeping its velocity for later.
    pub fn hold(&mut self, id: Id) {
        self.immobilize(id, BodyState::Held);
        self.held.insert(id);
    }

    /// Fixes a body in place, at rest.
    pub(super) fn bury(&mut self, id: Id) {
        self.immobilize(id, BodyState::Buried);
    }

    fn immobilize(&mut self, id: Id, state: BodyState) {
        let Some(zone) = self.zone_of(id) else { return };
        let mut detached = self.take(id);
        let velocity = match state {
            BodyState::Held => Velocity { linear: detached.body.linvel(), angular: detached.body.angvel() },
            _ => Velocity::ZERO,
        };
        let immobilized = Immobilized { state, body_type: detached.body.body_type(), velocity };
        // Changing the type of a body that is in Rapier leaves it in the list of awake ones.
        detached.body.set_body_type(RigidBodyType::Fixed, false);
        self.put(id, zone, detached, Some(Box::new(immobilized)));
        self.contact_graph.doubt_all(id);
        self.state_changes.push(self.objects.key(id));
    }

    /// Lets a held or buried body move again.
    pub fn release(&mut self, id: Id) {
        let (Some(&immobilized), Some(zone)) = (self.immobilized(id), self.zone_of(id)) else { return };
        self.held.remove(&id);
        let mut detached = self.take(id);
        detached.body.set_body_type(immobilized.body_type, true);
        detached.body.set_linvel(immobilized.velocity.linear, true);
        detached.body.set_angvel(immobilized.velocity.angular, true);
        self.put(id, zone, detached, None);
        self.state_changes.push(self.objects.key(id));
    }

    /// Readies a body to be frozen where it is. Freezing it does not wake its neighbours: it will come back in the same
    /// place.
    pub fn prepare_freeze(&mut self, id: Id) {
        self.park(id);
        self.park_neighbours(id);
        self.end_touches(id);
    }

    /// Files an entity among the frozen. Its object, if it has one, goes with its handles.
    pub fn freeze(&mut self, entity: Entity, at: WorldPos, activation_margin: f32) {
        self.frozen.file(entity, at, activation_margin);
    }

    /// Takes an entity out of the frozen index, and checks the sleepers that may have rested on it.
    pub fn thaw(&mut self, entity: Entity, at: WorldPos) {
        self.frozen.unfile(entity, at);
        self.resettle_around(at);
    }

    /// Takes objects out for good, and wakes what they held up.
    pub fn remove(&mut self, doomed: &[Id]) {
        let mut shaken = Vec::new();
        for &id in doomed {
            let partners = self.end_touches(id).into_iter();
            match self.objects[id].place {
                // Whether a chunk's going wakes anyone depends on its voxels, not on its collider.
                Place::Chunk { .. } => {
                    self.take_chunk(id);
                    partners.for_each(|partner| self.settle_later(partner, false));
                }
                Place::Live { zone, body, .. } => {
                    self.held.remove(&id);
                    self.loosen(id);
                    self.disturb_zone(zone).discard_body(body);
                    shaken.extend(partners.map(|partner| self.objects.key(partner)));
                }
                _ => {
                    self.take(id);
                    shaken.extend(partners.map(|partner| self.objects.key(partner)));
                }
            }
            self.objects.remove(id);
        }
        for key in shaken {
            if self.objects.get(key).is_some() {
                self.wake(key.id);
            }
        }
    }

    pub(super) fn immobilized(&self, id: Id) -> Option<&Immobilized> {
        match &self.objects[id].place {
            Place::Live { immobilized, .. } => immobilized.as_deref(),
            _ => None,
        }
    }

    /// Gives a body in a zone another type and other colliders. Its motion stays.
    pub(super) fn rebuild(&mut self, id: Id, desc: &BodyDesc) {
        let Some(zone) = self.zone_of(id) else { return };
        let DetachedBody { origin, body, .. } = self.take(id);
        let detached = self.assemble(id, origin, body, desc);
        self.put(id, zone, detached, None);
        self.contact_graph.doubt_all(id);
    }

    /// Moves a body that is in another zone to this one. A sleeper is parked instead, which needs no zone.
    pub(super) fn move_body(&mut self, id: Id, to: ZoneId) {
        if self.zone_of(id).is_some_and(|zone| zone != to) {
            self.park(id);
            if self.zone_of(id).is_some() {
                let immobilized = self.immobilized(id).copied().map(Box::new);
                let detached = self.take(id);
                self.put(id, to, detached, immobilized);
            }
        }
    }

    fn assemble(&mut self, id: Id, origin: WorldPos, mut body: RigidBody, desc: &BodyDesc) -> DetachedBody {
        let object = &mut self.objects[id];
        (object.reach, object.character) = (desc.reach(), desc.components().character);
        body.set_body_type(desc.body_type(), true);
        body.user_data = tag(id, object.owner);
        DetachedBody { origin, colliders: desc.colliders(body.user_data), body }
    }

    fn put(&mut self, id: Id, zone: ZoneId, mut detached: DetachedBody, immobilized: Option<Box<Immobilized>>) {
        let origin = self.zone(zone).origin;
        if let Some(shift) = detached.origin.offset_from(origin).filter(|_| detached.origin != origin) {
            let pose = *detached.body.position();
            let translation = (pose.translation.as_dvec3() + shift).as_vec3();
            detached.body.set_position(Pose::from_parts(translation, pose.rotation), false);
        }
        // Rapier reports the contacts that it finds anew, but not those that it no longer finds.
        if !detached.body.is_fixed() {
            self.contact_graph.doubt_all(id);
            self.maybe_buried.push(self.objects.key(id));
        }
        let character = self.objects[id].character;
        let world = self.disturb_zone(zone);
        world.has_characters |= character;
        let body = world.insert_body(detached);
        self.objects[id].place = Place::Live { zone, body, immobilized };
        self.objects[id].awaiting_ground = false;
        self.joints.relink_later(id);
    }

    fn put_aside(&mut self, id: Id, detached: DetachedBody, mut contacts: Vec<Contact>) {
        contacts.shrink_to_fit();
        let parked = Arc::new(Parked { detached, contacts });
        let leaf = self.parked.insert(id, &parked);
        self.objects[id].place = Place::Parked { parked, leaf };
    }

    /// Takes a body out of its zone, or from among the parked. Its touches stay in the contact graph.
    fn take(&mut self, id: Id) -> DetachedBody {
        self.loosen(id);
        match std::mem::replace(&mut self.objects[id].place, Place::Nowhere) {
            Place::Live { zone, body, .. } => self.disturb_zone(zone).remove_body(body),
            Place::Parked { parked, leaf } => {
                self.parked.remove(&parked, leaf);
                Arc::unwrap_or_clone(parked).detached
            }
            Place::Chunk { .. } | Place::Nowhere => unreachable!("only a body is taken as one"),
        }
    }

    /// Readies a body to leave its place without Rapier waking what is beside it.
    fn loosen(&mut self, id: Id) {
        self.unlink_joints(id);
        if self.body(id).is_some_and(|(_, body)| body.is_fixed()) {
            self.park_neighbours(id);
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
        mut collider: Collider,
        grid: Arc<GridShape>,
    ) {
        let world = self.disturb_zone(zone);
        collider.set_translation(offset(corner, world.origin));
        let collider = world.insert_collider(collider);
        self.objects[id].place = Place::Chunk { zone, collider, grid };
    }

    pub(super) fn take_chunk(&mut self, id: Id) -> (Collider, Arc<GridShape>) {
        self.park_neighbours(id);
        match std::mem::replace(&mut self.objects[id].place, Place::Nowhere) {
            Place::Chunk { zone, collider, grid } => (self.disturb_zone(zone).remove_collider(collider), grid),
            _ => unreachable!("only a chunk is taken as one"),
        }
    }

    /// Gives the chunk's collider new contents, and so a new key.
    pub fn swap_grid(&mut self, id: Id, new: Arc<GridShape>) -> Key {
        if let Place::Chunk { zone, collider, grid } = &mut self.objects[id].place {
            self.zones[zone].chunk_shape(*collider).swap(new.clone());
            *grid = new;
        }
        self.objects.renew(id)
    }
}
