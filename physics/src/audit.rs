//! Compares the ECS, the voxels and the physics world, both ways.

use std::fmt;

use ahash::AHashSet;
use esker_ecs::prelude::*;
use esker_voxel::{ChunkIndex, ChunkVoxelData, Streaming, WorldPos, chunk_at};

use crate::lockstep::{Pending, can_be_a_body, joint_data, slack};
use crate::store::{Key, Place, Store, id_in, owner_in};
use crate::terrain::{ChunkShape, Solids};
use crate::{ChunkCollider, ColliderHandle, Joint, JointHandle, PhysicsBody, PhysicsWorld, RigidBodyHandle};

/// The kind of thing that a [`Fault`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Subject {
    /// A rigid body.
    Body,
    /// A collider of a body.
    Collider,
    /// The collider of a chunk.
    ChunkCollider,
    /// A joint.
    Joint,
}

/// How the stores disagree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
#[non_exhaustive]
pub enum FaultKind {
    /// Physics has it, and no entity has its handle.
    #[error("is in the physics world with no owner")]
    Unowned,
    /// The entity's handle points at nothing.
    #[error("has a handle that points at nothing")]
    Dangling,
    /// The entity's handle points at someone else's object.
    #[error("has a handle that points at someone else's")]
    Foreign,
    /// The entity should have one, and has none.
    #[error("is missing")]
    Missing,
    /// The entity has one, and should have none.
    #[error("should not exist")]
    Unwanted,
    /// It is not where, or what, its entity's position or voxels say.
    #[error("differs from its entity")]
    Differs,
}

/// One disagreement between the stores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
#[error("the {subject:?} of entity {entity} {kind}")]
#[non_exhaustive]
pub struct Fault {
    /// The entity that has the handle, or that the object was made for.
    pub entity: Entity,
    /// What it is about.
    pub subject: Subject,
    /// What is wrong.
    pub kind: FaultKind,
}

/// The result of [`Simulation::audit`](crate::Simulation::audit). It prints one fault a line.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AuditReport(Vec<Fault>);

impl AuditReport {
    /// Whether no fault was found.
    pub fn is_clean(&self) -> bool {
        self.0.is_empty()
    }

    /// The faults, in order of entity.
    pub fn faults(&self) -> &[Fault] {
        &self.0
    }
}

impl fmt::Display for AuditReport {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_clean() {
            return out.write_str("no faults");
        }
        out.write_str(&self.0.iter().map(Fault::to_string).collect::<Vec<_>>().join("\n"))
    }
}

struct Auditor<'a> {
    world: &'a World,
    store: &'a Store,
    faults: Vec<Fault>,
}

/// What the last tick has already noted for the next one is on schedule, and is no fault.
pub(crate) fn audit(world: &World, pending: &Pending) -> AuditReport {
    let mut auditor = Auditor { world, store: &world.resource::<PhysicsWorld>().0, faults: Vec::new() };
    auditor.rapier_to_objects();
    auditor.objects_to_entities();
    auditor.entities_to_objects();
    auditor.chunks(!pending.chunks.is_empty());
    let noted =
        pending.bodies.iter().map(|(entity, _)| *entity).chain(pending.joints.iter().map(|(entity, _)| *entity));
    let noted: AHashSet<Entity> = noted.chain(pending.chunks.iter().copied()).collect();
    let mut faults = auditor.faults;
    faults.retain(|fault| !noted.contains(&fault.entity));
    faults.sort_unstable();
    faults.dedup();
    AuditReport(faults)
}

impl Auditor<'_> {
    fn expect(&mut self, holds: bool, entity: Entity, subject: Subject, kind: FaultKind) -> bool {
        self.faults.extend((!holds).then_some(Fault { entity, subject, kind }));
        holds
    }

    fn rapier_to_objects(&mut self) {
        let store = self.store;
        let place = |tag: u128| {
            store
                .objects
                .contains(id_in(tag))
                .then(|| &store.objects[id_in(tag)])
                .filter(|object| object.owner == owner_in(tag))
                .map(|object| &object.place)
        };
        for (&here, world) in &store.islands {
            for (handle, body) in world.bodies.iter() {
                let known = matches!(place(body.user_data), Some(&Place::Live { island, body }) if (island, body) == (here, handle));
                self.expect(known, owner_in(body.user_data), Subject::Body, FaultKind::Unowned);
            }
            for (handle, collider) in world.colliders.iter() {
                let known = match place(collider.user_data) {
                    Some(&Place::Live { island, body }) => island == here && collider.parent() == Some(body),
                    Some(&Place::Chunk { island, collider, .. }) => (island, collider) == (here, handle),
                    _ => false,
                };
                let subject =
                    if ChunkShape::of(collider.shape()).is_some() { Subject::ChunkCollider } else { Subject::Collider };
                self.expect(known, owner_in(collider.user_data), subject, FaultKind::Unowned);
            }
            for (handle, joint) in world.joints.iter() {
                let (id, ties) = (id_in(joint.data.user_data), &store.joints.ties);
                let known = ties.contains(id) && ties[id].live == Some((here, handle));
                self.expect(known, owner_in(joint.data.user_data), Subject::Joint, FaultKind::Unowned);
            }
        }
    }

    /// Whether Rapier, or the lot, has what the object says it has.
    fn is_backed(&self, key: Key) -> bool {
        let islands = &self.store.islands;
        match &self.store.objects[key.id].place {
            Place::Live { island, body } => islands
                .get(island)
                .and_then(|world| world.bodies.get(*body))
                .is_some_and(|body| body.is_enabled() && !body.colliders().is_empty()),
            Place::Chunk { island, collider, .. } => {
                islands.get(island).is_some_and(|world| world.colliders.contains(*collider))
            }
            Place::Parked { parked, leaf } => self.store.lot.holds(parked, *leaf, key.id),
            Place::Nowhere => false,
        }
    }

    fn objects_to_entities(&mut self) {
        let (world, store) = (self.world, self.store);
        for (key, object) in store.objects.iter() {
            let entity = object.owner;
            if store.hull(key.id).is_some() {
                self.expect(
                    world.get(entity) == Some(&ChunkCollider(key)),
                    entity,
                    Subject::ChunkCollider,
                    FaultKind::Unowned,
                );
            } else {
                self.expect(
                    world.get(entity) == Some(&RigidBodyHandle(key)),
                    entity,
                    Subject::Body,
                    FaultKind::Unowned,
                );
                self.expect(
                    world.get(entity) == Some(&ColliderHandle(key)),
                    entity,
                    Subject::Collider,
                    FaultKind::Unowned,
                );
            }
        }
        for (key, tie) in store.joints.ties.iter() {
            self.expect(world.get(tie.owner) == Some(&JointHandle(key)), tie.owner, Subject::Joint, FaultKind::Unowned);
        }
    }

    /// Checks that a handle leads to the entity's own object.
    fn follow(&mut self, entity: Entity, key: Key, subject: Subject) -> bool {
        let owner = self.store.objects.get(key).filter(|_| self.is_backed(key)).map(|object| object.owner);
        self.expect(owner.is_some(), entity, subject, FaultKind::Dangling)
            && self.expect(owner == Some(entity), entity, subject, FaultKind::Foreign)
    }

    fn entities_to_objects(&mut self) {
        let (world, store) = (self.world, self.store);
        for (entity, handle) in world.iter_component::<ColliderHandle>() {
            self.follow(entity, handle.0, Subject::Collider);
        }
        for (entity, handle) in world.iter_component::<RigidBodyHandle>() {
            let wanted = world.get::<WorldPos>(entity).filter(|_| world.get::<PhysicsBody>(entity).is_some());
            if self.follow(entity, handle.0, Subject::Body)
                && self.expect(wanted.is_some(), entity, Subject::Body, FaultKind::Unwanted)
            {
                let at = store.position(handle.0.id);
                let inside = store.coverage.body_island(at, store.objects[handle.0.id].reach + 0.01, true).is_some();
                // A body that was refused a change has a last good size, which its entity no longer tells.
                let inside = inside
                    || world
                        .get(entity)
                        .is_some_and(|body| store.coverage.body_island(at, slack(world, entity, body), true).is_some());
                self.expect(inside, entity, Subject::Body, FaultKind::Unwanted);
                let near = wanted.and_then(|wanted| wanted.offset_from(at)).is_some_and(|error| error.length() < 0.005);
                self.expect(near, entity, Subject::Body, FaultKind::Differs);
            }
        }
        for (entity, body) in world.iter_component::<PhysicsBody>() {
            let inside = || {
                world
                    .get(entity)
                    .is_some_and(|at| store.coverage.body_island(*at, slack(world, entity, body), false).is_some())
            };
            let has = [world.get::<RigidBodyHandle>(entity).is_some(), world.get::<ColliderHandle>(entity).is_some()];
            if has != [true; 2] && inside() && can_be_a_body(world, entity, body) {
                self.expect(has[0], entity, Subject::Body, FaultKind::Missing);
                self.expect(has[1], entity, Subject::Collider, FaultKind::Missing);
            }
        }
        for (entity, handle) in world.iter_component::<JointHandle>() {
            self.joint(entity, handle.0);
        }
        for (entity, joint) in world.iter_component::<Joint>() {
            let ready = joint.bodies.iter().all(|body| world.get::<RigidBodyHandle>(*body).is_some())
                && joint_data(joint).is_ok();
            self.expect(
                !ready || world.get::<JointHandle>(entity).is_some(),
                entity,
                Subject::Joint,
                FaultKind::Missing,
            );
        }
    }

    fn joint(&mut self, entity: Entity, key: Key) {
        let store = self.store;
        let Some(tie) = store.joints.ties.get(key) else {
            self.expect(false, entity, Subject::Joint, FaultKind::Dangling);
            return;
        };
        let [first, second] = tie.ends.map(|end| store.objects.contains(end).then(|| store.island_of(end)));
        let backed = match tie.live {
            Some((island, handle)) => store.islands.get(&island).is_some_and(|world| world.joints.contains(handle)),
            None => first.zip(second).is_some_and(|(first, second)| first.is_none() || first != second),
        };
        self.expect(backed, entity, Subject::Joint, FaultKind::Dangling);
        self.expect(tie.owner == entity, entity, Subject::Joint, FaultKind::Foreign);
        self.expect(self.world.get::<Joint>(entity).is_some(), entity, Subject::Joint, FaultKind::Unwanted);
    }

    /// While some chunks' changes are `in_flight`, their neighbours are judged by the voxels that physics last saw.
    fn chunks(&mut self, in_flight: bool) {
        let (world, store) = (self.world, self.store);
        let streaming = world.resource::<Streaming>();
        let voxels = |chunk| {
            if in_flight {
                store.ground.chunks().get(&chunk).map(|loaded| &loaded.data)
            } else {
                chunk_at(world, chunk)
            }
        };
        let mut wanted = AHashSet::new();
        for (chunk, entity) in world.resource::<ChunkIndex>().iter() {
            let Some(data) = world
                .get::<ChunkVoxelData>(entity)
                .filter(|data| !data.is_empty() && store.coverage.chunk_island(chunk).is_some())
            else {
                continue;
            };
            let solids = Solids::among(chunk, data, voxels, |chunk| streaming.is_pending(chunk));
            if solids.padded().exposed().count() == 0 {
                continue;
            }
            wanted.insert(entity);
            let handle = world.get::<ChunkCollider>(entity);
            self.expect(handle.is_some(), entity, Subject::ChunkCollider, FaultKind::Missing);
            if let Some(key) =
                handle.map(|handle| handle.0).filter(|key| store.owned(entity, *key).is_some() && self.is_backed(*key))
            {
                let in_rapier = ChunkShape::of(store.view(key.id).colliders[0].shape())
                    .is_some_and(|shape| shape.hull().matches(&solids));
                let in_place = store.position(key.id) == chunk.corner()
                    && store.island_of(key.id) == store.coverage.chunk_island(chunk);
                self.expect(in_rapier && in_place, entity, Subject::ChunkCollider, FaultKind::Differs);
            }
        }
        for (entity, handle) in world.iter_component::<ChunkCollider>() {
            self.follow(entity, handle.0, Subject::ChunkCollider);
            self.expect(wanted.contains(&entity), entity, Subject::ChunkCollider, FaultKind::Unwanted);
        }
    }
}

/// Faults that only code inside this crate can plant.
#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use rapier3d::prelude as rapier;

    use super::*;
    use crate::prelude::*;
    use crate::store::Island;

    fn faults_after(plant: impl FnOnce(&mut Island)) -> Vec<(Subject, FaultKind)> {
        let mut sim = Simulation::default();
        sim.edit(VoxelEdit::fill(VoxelPos::new(1, 1, 1), VoxelPos::new(4, 1, 4), Voxel(1)));
        let ball = || PhysicsBody::dynamic(PhysicsShape::Sphere { radius: 0.3 });
        let [first, second] =
            [2.0, 3.0].map(|x| sim.world_mut().spawn((WorldPos::from_meters(x, 5.0, 2.0), ball())).id());
        sim.world_mut().spawn(Joint::new(first, second, JointKind::Rope { length: 2.0 }));
        sim.tick();
        assert!(sim.audit().is_clean());
        plant(sim.world_mut().resource_mut::<PhysicsWorld>().0.islands.values_mut().next().unwrap());
        sim.audit().faults().iter().map(|fault| (fault.subject, fault.kind)).collect()
    }

    #[test]
    fn it_finds_what_rapier_has_and_no_object_knows_of() {
        let stray_body = |island: &mut Island| {
            let copy = island.bodies.iter().next().unwrap().1.clone();
            island.bodies.insert(copy);
        };
        let stray_collider = |island: &mut Island| {
            let copy = island.colliders.iter().find(|(_, collider)| collider.parent().is_some()).unwrap().1.clone();
            island.colliders.insert(copy);
        };
        let stray_joint = |island: &mut Island| {
            let copy = island.joints.iter().next().unwrap().1.clone();
            island.joints.insert(copy.body1(), copy.body2(), copy.data, false);
        };
        assert_eq!(faults_after(stray_body), [(Subject::Body, FaultKind::Unowned)]);
        assert_eq!(faults_after(stray_collider), [(Subject::Collider, FaultKind::Unowned)]);
        assert_eq!(faults_after(stray_joint), [(Subject::Joint, FaultKind::Unowned)]);
    }

    #[test]
    fn it_finds_handles_whose_objects_rapier_has_lost() {
        assert!(
            faults_after(|island| island.bodies = rapier::RigidBodySet::new())
                .contains(&(Subject::Body, FaultKind::Dangling))
        );
        assert_eq!(
            faults_after(|island| island.joints = rapier::ImpulseJointSet::new()),
            [(Subject::Joint, FaultKind::Dangling)]
        );
    }

    #[test]
    fn it_finds_a_shape_that_lacks_one_of_its_voxels() {
        let chip = |island: &mut Island| {
            let shape = island.colliders.iter().find_map(|(_, collider)| ChunkShape::of(collider.shape())).unwrap();
            let mut hull = crate::terrain::Hull::build(shape.hull().solids.clone(), None).unwrap();
            hull.voxels.set_voxel(IVec3::new(2, 1, 2), false);
            shape.swap(Arc::new(hull));
        };
        assert_eq!(faults_after(chip), [(Subject::ChunkCollider, FaultKind::Differs)]);
    }
}
