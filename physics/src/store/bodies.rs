//! Puts bodies into islands, takes them out again, and reaches them wherever they are.

use std::sync::Arc;

use esker_ecs::prelude::Entity;
use esker_voxel::WorldPos;
use parry3d::math::Pose;
use rapier3d::prelude::*;

use super::island::tag;
use super::{Id, IslandId, Key, Object, Place, Store, Touch, place};
use crate::Surface;

/// The checked form of what a body is made of.
pub(crate) struct Make {
    pub body_type: RigidBodyType,
    /// The main collider is first.
    pub colliders: Vec<Collider>,
    pub reach: f32,
    pub character: bool,
}

/// A body that is in no Rapier world, with the origin that its pose counts from.
#[derive(Clone)]
pub(crate) struct Stowed {
    pub origin: WorldPos,
    pub body: RigidBody,
    pub colliders: Vec<Collider>,
}

const FRICTION_RULE: CoefficientCombineRule = CoefficientCombineRule::GeometricMean;
const RESTITUTION_RULE: CoefficientCombineRule = CoefficientCombineRule::Max;

/// The rules let either side make a contact slippery or bouncy. An average would give ice half a crate's grip.
pub(crate) fn collider_builder(shape: SharedShape, surface: Surface) -> ColliderBuilder {
    ColliderBuilder::new(shape)
        .friction(surface.friction)
        .friction_combine_rule(FRICTION_RULE)
        .restitution(surface.restitution)
        .restitution_combine_rule(RESTITUTION_RULE)
        .active_events(ActiveEvents::COLLISION_EVENTS)
}

/// The surface of a contact between a collider and `surface`.
pub(crate) fn combine(surface: Surface, collider: &Collider) -> Surface {
    Surface::new(
        CoefficientCombineRule::combine(surface.friction, collider.friction(), FRICTION_RULE, FRICTION_RULE),
        CoefficientCombineRule::combine(
            surface.restitution,
            collider.restitution(),
            RESTITUTION_RULE,
            RESTITUTION_RULE,
        ),
    )
}

impl Store {
    /// The body and the origin that its pose counts from, or `None` for a chunk.
    pub fn body(&self, id: Id) -> Option<(WorldPos, &RigidBody)> {
        match &self.objects[id].place {
            Place::Live { island, body } => {
                Some(self.island(*island)).map(|island| (island.origin, &island.bodies[*body]))
            }
            Place::Parked { parked, .. } => Some((parked.stowed.origin, &parked.stowed.body)),
            Place::Chunk { .. } | Place::Nowhere => None,
        }
    }

    /// The body, if it is in an island.
    pub fn body_mut(&mut self, id: Id) -> Option<&mut RigidBody> {
        let Place::Live { island, body } = self.objects[id].place else { return None };
        Some(&mut self.disturb_island(island).bodies[body])
    }

    /// A body's centre, or a chunk's lowest corner.
    pub fn position(&self, id: Id) -> WorldPos {
        let view = self.view(id);
        place(view.origin, view.body.map_or_else(|| view.colliders[0].translation(), RigidBody::translation))
    }

    pub fn island_of(&self, id: Id) -> Option<IslandId> {
        match self.objects[id].place {
            Place::Live { island, .. } | Place::Chunk { island, .. } => Some(island),
            Place::Parked { .. } | Place::Nowhere => None,
        }
    }

    /// Adds a body whose pose counts from the island's origin. One that is `asleep` is parked at once, because Rapier
    /// wakes a sleeper when it first finds its contacts.
    pub fn add_body(&mut self, owner: Entity, island: IslandId, body: RigidBody, make: Make, asleep: bool) -> Key {
        let key = self.objects.insert(Object { marked_asleep: asleep, newly_asleep: asleep, ..Object::new(owner) });
        let mut stowed = self.assemble(key.id, self.island(island).origin, body, make);
        if asleep {
            stowed.body.sleep();
            self.put_in_lot(key.id, stowed, Vec::new());
        } else {
            self.put(key.id, island, stowed);
        }
        key
    }

    /// Gives a body in an island another type and other colliders. Its motion stays.
    pub fn remake(&mut self, id: Id, make: Make) {
        let Some(island) = self.island_of(id) else { return };
        let Stowed { origin, body, .. } = self.take(id);
        let stowed = self.assemble(id, origin, body, make);
        self.put(id, island, stowed);
        self.ledger.doubt_all(id);
    }

    fn assemble(&mut self, id: Id, origin: WorldPos, mut body: RigidBody, mut make: Make) -> Stowed {
        let object = &mut self.objects[id];
        (object.reach, object.character) = (make.reach, make.character);
        body.set_body_type(make.body_type, true);
        body.user_data = tag(id, object.owner);
        make.colliders.iter_mut().for_each(|collider| collider.user_data = body.user_data);
        Stowed { origin, body, colliders: make.colliders }
    }

    /// Moves a body that is in another island to this one. A sleeper is parked instead, which needs no island.
    pub fn move_body(&mut self, id: Id, to: IslandId) {
        if self.island_of(id).is_some_and(|island| island != to) {
            self.park(id);
            if self.island_of(id).is_some() {
                let stowed = self.take(id);
                self.put(id, to, stowed);
            }
        }
    }

    pub fn teleport(&mut self, id: Id, pose: Pose) {
        if let Place::Live { island, body } = self.objects[id].place {
            self.disturb_island(island).teleport(body, pose);
            self.ledger.doubt_all(id);
            self.maybe_buried.push(self.objects.key(id));
        }
    }

    pub(super) fn put(&mut self, id: Id, island: IslandId, mut stowed: Stowed) {
        let origin = self.island(island).origin;
        if let Some(shift) = stowed.origin.offset_from(origin).filter(|_| stowed.origin != origin) {
            let pose = *stowed.body.position();
            let translation = (pose.translation.as_dvec3() + shift).as_vec3();
            stowed.body.set_position(Pose::from_parts(translation, pose.rotation), false);
        }
        // Rapier reports the contacts that it finds anew, but not those that it no longer finds.
        if !stowed.body.is_fixed() {
            self.ledger.doubt_all(id);
            self.maybe_buried.push(self.objects.key(id));
        }
        let character = self.objects[id].character;
        let world = self.disturb_island(island);
        world.has_characters |= character;
        let body = world.insert_body(stowed);
        self.objects[id].place = Place::Live { island, body };
        self.objects[id].awaiting_ground = false;
        self.joints.relink_later(id);
    }

    /// Takes a body out of its island or the lot. Its touches stay in the ledger.
    pub(super) fn take(&mut self, id: Id) -> Stowed {
        self.loosen(id);
        match std::mem::replace(&mut self.objects[id].place, Place::Nowhere) {
            Place::Live { island, body } => self.disturb_island(island).remove_body(body),
            Place::Parked { parked, leaf } => {
                self.lot.remove(&parked, leaf);
                Arc::unwrap_or_clone(parked).stowed
            }
            Place::Chunk { .. } | Place::Nowhere => unreachable!("only a body is taken as one"),
        }
    }

    pub(super) fn discard_body(&mut self, id: Id) {
        self.pins.remove(&id);
        match self.objects[id].place {
            Place::Live { island, body } => {
                self.loosen(id);
                self.disturb_island(island).discard_body(body);
            }
            _ => _ = self.take(id),
        }
    }

    /// Readies a body to leave its place without Rapier waking what is beside it.
    fn loosen(&mut self, id: Id) {
        self.unlink_joints(id);
        if self.body(id).is_some_and(|(_, body)| body.is_fixed()) {
            self.park_neighbours(id);
        }
    }

    /// Readies a body for a write: it, and whatever rests on it or hangs from it, is awake and free to move.
    pub fn disturb(&mut self, id: Id) {
        self.unpin(id);
        self.wake(id);
        match self.body_mut(id) {
            Some(body) if !body.is_fixed() => body.wake_up(true),
            _ => {
                let partners = self.ledger.partners(Touch::Solid, id).chain(self.joints.partners(id));
                partners.collect::<Vec<_>>().into_iter().for_each(|partner| self.wake(partner));
            }
        }
    }

    /// Makes Rapier work out a body's contacts from scratch, instead of reusing those of the last step.
    pub fn forget_contacts(&mut self, id: Id) {
        if let Place::Live { island, body } = self.objects[id].place {
            let island = self.disturb_island(island);
            for handle in island.bodies[body].colliders() {
                let collider = &mut island.colliders[*handle];
                collider.set_shape(collider.shared_shape().clone());
            }
        }
    }
}
