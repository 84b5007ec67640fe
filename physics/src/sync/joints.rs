//! Gives each [`Joint`] a handle for as long as both its entities have bodies.

use std::collections::{BTreeMap, BTreeSet};

use esker_ecs::prelude::*;

use super::Tick;
use super::changes::merge;
use crate::api::error::report;
use crate::api::handles::{JointHandle, RigidBodyHandle};
use crate::api::joint::Joint;
use crate::api::status::Frozen;
use crate::arena::Id;
use crate::backend::JointDesc;
use crate::scratch::recycle;

/// Marks an entity that a joint names, so that its despawning is journalled even if it has no body.
#[derive(Component, Clone, PartialEq)]
pub(crate) struct JointEndpoint;

/// The entities that each joint names, whether or not they have bodies.
#[derive(Clone, Default)]
pub(super) struct JointRequests {
    by_joint: BTreeMap<Entity, [Entity; 2]>,
    /// Each named entity, with each joint that names it.
    by_body: BTreeSet<(Entity, u64)>,
    /// Joints with one end frozen. The other end is held, or it would drift off and be wrenched back later.
    stretched: BTreeSet<Entity>,
}

impl JointRequests {
    fn naming(&self, body: Entity) -> impl Iterator<Item = Entity> {
        self.by_body.range((body, u64::MIN)..=(body, u64::MAX)).map(|(_, joint)| Entity::from_bits(*joint))
    }

    /// Lists the joints to look at because `body` is being looked at.
    pub fn note_body(&self, body: Entity, joints: &mut Vec<(Entity, bool)>) {
        joints.extend(self.naming(body).map(|joint| (joint, false)));
    }

    pub fn any_stretched(&self) -> bool {
        !self.stretched.is_empty()
    }

    pub fn is_tied_to_frozen(&self, body: Entity) -> bool {
        self.any_stretched() && self.naming(body).any(|joint| self.stretched.contains(&joint))
    }
}

/// Records which entities a joint names. They are alive.
fn request(tick: &mut Tick, joint: Entity, bodies: Option<[Entity; 2]>) {
    if tick.memory.joints.by_joint.get(&joint) == bodies.as_ref() {
        return;
    }
    for body in tick.memory.joints.by_joint.remove(&joint).into_iter().flatten() {
        tick.memory.joints.by_body.remove(&(body, joint.to_bits()));
        if tick.memory.joints.naming(body).next().is_none() {
            tick.remove::<JointEndpoint>(body);
        }
    }
    tick.memory.joints.by_joint.extend(bodies.map(|bodies| (joint, bodies)));
    for body in bodies.into_iter().flatten() {
        tick.memory.joints.by_body.insert((body, joint.to_bits()));
        tick.put(body, JointEndpoint);
    }
}

pub(super) fn strip(tick: &mut Tick) {
    let mut list = std::mem::take(&mut tick.memory.pending.joints);
    merge(&mut list);
    for &(entity, _) in &list {
        let mut joint = tick.world.get::<Joint>(entity).copied();
        if joint.take_if(|joint| !joint.bodies.iter().all(|body| tick.world.contains(*body))).is_some() {
            tick.remove::<Joint>(entity);
        }
        request(tick, entity, joint.map(|joint| joint.bodies));
        let Some(handle) = tick.world.get::<JointHandle>(entity) else { continue };
        let own = tick.backend.joint_owner(handle.0) == Some(entity);
        let tied = own.then(|| tick.backend.joint_ends(handle.0.id));
        // A joint that is refused keeps its last good form.
        if !joint.zip(tied).is_some_and(|(joint, tied)| joint.bodies == tied || JointDesc::new(&joint).is_err()) {
            tick.remove::<JointHandle>(entity);
        }
    }
    tick.memory.pending.joints = list;
}

pub(super) fn apply(tick: &mut Tick) {
    let mut list = std::mem::take(&mut tick.memory.pending.joints);
    merge(&mut list);
    for &(entity, written) in &list {
        let joint = tick.world.get::<Joint>(entity).copied();
        let stretched =
            joint.is_some_and(|joint| joint.bodies.iter().any(|body| tick.world.get::<Frozen>(*body).is_some()));
        match stretched {
            true => _ = tick.memory.joints.stretched.insert(entity),
            false => tick.holds_changed |= tick.memory.joints.stretched.remove(&entity),
        }
        let handle = tick.world.get::<JointHandle>(entity).copied();
        if let Some(joint) = joint.filter(|_| written || handle.is_none()) {
            connect(tick, entity, &joint, handle, written);
        }
    }
    recycle(&mut list);
    tick.memory.pending.joints = list;
}

fn connect(tick: &mut Tick, entity: Entity, joint: &Joint, handle: Option<JointHandle>, written: bool) {
    let desc = match JointDesc::new(joint) {
        Ok(desc) => desc,
        Err(invalid) if written => return report(tick.world, entity, invalid),
        Err(_) => return,
    };
    let [Some(first), Some(second)] =
        joint.bodies.map(|body| tick.world.get::<RigidBodyHandle>(body).map(|handle| handle.0.id))
    else {
        return;
    };
    let ends: [Id; 2] = [first, second];
    // Bodies that are spawned asleep together with their joint, as from a save, stay asleep.
    if written && !ends.iter().all(|end| tick.backend.is_newly_asleep(*end) || !tick.backend.is_asleep(*end)) {
        ends.into_iter().for_each(|end| tick.backend.wake(end));
    }
    match handle {
        Some(handle) => tick.backend.update_joint(handle.0.id, desc),
        None => {
            let key = tick.backend.add_joint(entity, ends, desc);
            tick.world.entity_mut(entity).insert(JointHandle(key));
        }
    }
}
