//! Gives each [`Joint`] a handle for as long as both its entities have bodies.

use esker_ecs::prelude::*;
use esker_voxel::ChunkCoord;
use imbl::{OrdMap, OrdSet};

use super::bodies::own_body;
use super::changes::merge;
use super::{Tick, frozen};
use crate::api::error::{InvalidValue, Problem, report};
use crate::api::handles::JointHandle;
use crate::api::joint::{HingeCenter, Joint};
use crate::api::status::{Frozen, Sleeping};
use crate::backend::{JointDesc, JointNews};
use crate::scratch::recycle;

/// Marks an entity that a joint names, so that its despawning is journalled even if it has no body.
#[derive(Component, Clone, PartialEq)]
pub(crate) struct JointEndpoint;

/// The entities that each joint names, whether or not they have bodies.
#[derive(Clone, Default)]
pub(super) struct JointRequests {
    /// Those of its component, and of its last good form if they differ.
    by_joint: OrdMap<Entity, Vec<Entity>>,
    /// The last form of each joint that passed its checks.
    good: OrdMap<Entity, JointDesc>,
    /// Joints whose component is not that form.
    refused: OrdSet<Entity>,
    /// Each named entity, with each joint that names it.
    by_body: OrdSet<(Entity, u64)>,
    /// Joints with one end frozen. The other end is held, or it would drift off and be wrenched back later.
    stretched: OrdSet<Entity>,
    /// Joints that found no room on a body. Each tries again when it, or one of its bodies, is written.
    crowded_out: OrdSet<Entity>,
}

impl JointRequests {
    pub fn naming(&self, body: Entity) -> impl Iterator<Item = Entity> {
        self.by_body.range((body, u64::MIN)..=(body, u64::MAX)).map(|(_, joint)| Entity::from_bits(*joint))
    }

    /// Lists the joints to look at because `body` is being looked at.
    pub fn note_body(&self, body: Entity, joints: &mut Vec<(Entity, bool)>) {
        joints.extend(self.naming(body).map(|joint| (joint, false)));
    }

    pub fn ends(&self, joint: Entity) -> Option<[Entity; 2]> {
        self.good(joint).map(|good| good.joint().bodies)
    }

    /// The entities that good joints tie to this one.
    pub fn partners(&self, body: Entity) -> impl Iterator<Item = Entity> {
        let ends = self.naming(body).filter_map(|joint| self.ends(joint)).filter(move |ends| ends.contains(&body));
        ends.flatten().filter(move |end| *end != body)
    }

    pub fn good(&self, joint: Entity) -> Option<&JointDesc> {
        self.good.get(&joint)
    }

    pub fn refused(&self) -> impl Iterator<Item = Entity> {
        self.refused.iter().copied()
    }

    pub fn is_crowded_out(&self, joint: Entity) -> bool {
        self.crowded_out.contains(&joint)
    }

    pub fn any_stretched(&self) -> bool {
        !self.stretched.is_empty()
    }

    pub fn is_tied_to_frozen(&self, body: Entity) -> bool {
        let ties_it =
            |joint| self.stretched.contains(&joint) && self.ends(joint).is_some_and(|ends| ends.contains(&body));
        self.any_stretched() && self.naming(body).any(ties_it)
    }
}

/// Records which entities a joint names. They are alive.
fn request(tick: &mut Tick, joint: Entity, bodies: Vec<Entity>) {
    if tick.memory.joints.by_joint.get(&joint).map_or(bodies.is_empty(), |known| *known == bodies) {
        return;
    }
    for body in tick.memory.joints.by_joint.remove(&joint).into_iter().flatten() {
        tick.memory.joints.by_body.remove(&(body, joint.to_bits()));
        tick.news.joint_ends.push(body);
        if tick.memory.joints.naming(body).next().is_none() {
            tick.remove::<JointEndpoint>(body);
        }
    }
    for &body in &bodies {
        tick.memory.joints.by_body.insert((body, joint.to_bits()));
        tick.put(body, JointEndpoint);
    }
    tick.memory.joints.by_joint.extend((!bodies.is_empty()).then_some((joint, bodies)));
}

/// Checks the joints that the user wrote. One that is refused keeps its last good form.
pub(super) fn take_writes(tick: &mut Tick) {
    let list = std::mem::take(&mut tick.memory.pending.joints);
    for &(entity, _) in list.iter().filter(|(_, written)| *written) {
        if let Some(text) = hopeless_end(tick, entity) {
            report(tick.world, entity, InvalidValue { field: "Joint.bodies", problem: Problem::Mismatch(text) });
        }
        let before = tick.memory.joints.ends(entity);
        if before.is_some() && before != tick.world.get::<Joint>(entity).map(|joint| joint.bodies) {
            tick.remove::<HingeCenter>(entity);
        }
        let requests = &mut tick.memory.joints;
        match tick.world.get::<Joint>(entity).map(JointDesc::new) {
            Some(Ok(desc)) => {
                requests.good.insert(entity, desc);
                requests.refused.remove(&entity);
            }
            _ => _ = requests.refused.insert(entity),
        }
        update_request(tick, entity);
    }
    tick.memory.pending.joints = list;
}

/// Why an end that the entity's joint newly names can never be a body.
fn hopeless_end(tick: &Tick, entity: Entity) -> Option<&'static str> {
    let ends = tick.world.get::<Joint>(entity)?.bodies;
    if tick.memory.joints.ends(entity) == Some(ends) {
        None
    } else if ends.iter().any(|end| !tick.world.contains(*end)) {
        Some("names an entity that does not exist")
    } else {
        ends.iter()
            .any(|end| tick.world.get::<ChunkCoord>(*end).is_some())
            .then_some("names a chunk: use a static body")
    }
}

/// Drops what names an entity that is gone, and records whom the joint names now.
fn update_request(tick: &mut Tick, entity: Entity) {
    let names_the_gone = |world: &World, joint: &Joint| !joint.bodies.iter().all(|body| world.contains(*body));
    if tick.world.get::<Joint>(entity).is_some_and(|joint| names_the_gone(tick.world, joint)) {
        tick.remove::<Joint>(entity);
    }
    let (written, requests) = (tick.world.get::<Joint>(entity), &mut tick.memory.joints);
    if written.is_none() || requests.good(entity).is_some_and(|good| names_the_gone(tick.world, good.joint())) {
        requests.good.remove(&entity);
        requests.crowded_out.remove(&entity);
        requests.refused.remove(&entity);
    }
    let mut bodies: Vec<Entity> =
        requests.ends(entity).into_iter().chain(written.map(|joint| joint.bodies)).flatten().collect();
    bodies.sort_unstable();
    bodies.dedup();
    if !requests.good(entity).is_some_and(JointDesc::counts_turns) {
        tick.remove::<HingeCenter>(entity);
    }
    request(tick, entity, bodies);
}

pub(super) fn strip(tick: &mut Tick) {
    let mut list = std::mem::take(&mut tick.memory.pending.joints);
    merge(&mut list);
    for &(entity, _) in &list {
        update_request(tick, entity);
        let Some(handle) = tick.world.get::<JointHandle>(entity) else { continue };
        let tied = (tick.backend.joint_owner(handle.0) == Some(entity)).then(|| tick.backend.joint_ends(handle.0.id));
        if tied.is_none() || tied != tick.memory.joints.ends(entity) {
            tick.remove::<JointHandle>(entity);
        }
    }
    tick.memory.pending.joints = list;
}

pub(super) fn apply(tick: &mut Tick) {
    let mut list = std::mem::take(&mut tick.memory.pending.joints);
    merge(&mut list);
    tick.examined += list.len();
    for &(entity, mut written) in &list {
        if let Some(Err(invalid)) = tick.world.get::<Joint>(entity).filter(|_| written).map(JointDesc::new) {
            report(tick.world, entity, invalid);
            written = false;
        }
        let ends = tick.memory.joints.ends(entity);
        tick.news.joint_ends.extend(ends.into_iter().flatten());
        match ends.is_some_and(|ends| ends.iter().any(|end| tick.world.get::<Frozen>(*end).is_some())) {
            true => tick.memory.joints.stretched.insert(entity),
            false => tick.memory.joints.stretched.remove(&entity),
        };
        let Some(ends) = ends else { continue };
        // Bodies that are spawned asleep together with their joint, as from a save, stay asleep.
        if written && ends.iter().any(|end| slept_before(tick, *end)) {
            ends.into_iter().for_each(|end| frozen::wake(tick, end));
        }
        connect(tick, entity, ends, written);
    }
    recycle(&mut list);
    tick.memory.pending.joints = list;
}

/// Whether the entity is asleep, live or frozen, and was a body before this tick.
fn slept_before(tick: &Tick, entity: Entity) -> bool {
    match own_body(tick.world, tick.backend, entity) {
        Some(id) => {
            tick.backend.is_asleep(id)
                && (!tick.backend.is_newly_asleep(id)
                    || tick.thawed.contains_key(&entity) && !tick.newly_frozen.contains(&entity))
        }
        None => {
            tick.world.get::<Frozen>(entity).and(tick.world.get::<Sleeping>(entity)).is_some()
                && !tick.newly_frozen.contains(&entity)
        }
    }
}

fn connect(tick: &mut Tick, entity: Entity, ends: [Entity; 2], written: bool) {
    let [Some(first), Some(second)] = ends.map(|end| own_body(tick.world, tick.backend, end)) else { return };
    let desc = || tick.memory.joints.good[&entity].clone();
    match tick.world.get::<JointHandle>(entity) {
        Some(handle) if written => tick.backend.update_joint(handle.0.id, desc()),
        Some(_) => {}
        None => {
            if let Err(invalid) = [first, second].into_iter().try_for_each(|end| tick.backend.check_room_for_joint(end))
            {
                if tick.memory.joints.crowded_out.insert(entity).is_none() {
                    report(tick.world, entity, invalid);
                }
                return;
            }
            let center = tick.world.get::<HingeCenter>(entity).map(|center| center.0);
            let key = tick.backend.add_joint(entity, [first, second], desc(), center);
            tick.memory.joints.crowded_out.remove(&entity);
            tick.world.entity_mut(entity).insert(JointHandle(key));
        }
    }
}

/// After the step. Returns whether a joint lost its handle.
pub(super) fn take_news(tick: &mut Tick, news: JointNews) -> bool {
    news.turned.into_iter().for_each(|(entity, center)| tick.put(entity, HingeCenter(center)));
    for event in &news.broken {
        tick.remove::<Joint>(event.entity);
        tick.remove::<JointHandle>(event.entity);
        update_request(tick, event.entity);
        tick.world.write_message(*event);
    }
    !news.broken.is_empty()
}
