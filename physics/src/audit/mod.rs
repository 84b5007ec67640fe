//! Compares the ECS, the voxels and the physics world, both ways.

mod report;
mod volumes;

use ahash::{AHashMap, AHashSet};
use esker_ecs::prelude::*;
use esker_voxel::{ChunkIndex, ChunkVoxelData, Streaming, WorldPos};

pub use report::{AuditReport, Fault, FaultKind, Subject};

use crate::api::body::PhysicsBody;
use crate::api::handles::{ChunkCollider, ColliderHandle, JointHandle, RigidBodyHandle};
use crate::api::joint::Joint;
use crate::arena::Key;
use crate::backend::{Backend, BlockTable, JointDesc, Loaded, Stray};
use crate::geometry::GridCollider;
use crate::query::physics_world::PhysicsWorld;
use crate::sync::{Memory, describe};

struct Auditor<'a> {
    world: &'a World,
    backend: &'a Backend,
    memory: &'a Memory,
    faults: Vec<Fault>,
}

/// What the last tick has already noted for the next one is on schedule, and is no fault.
pub(crate) fn audit(world: &World, memory: &Memory) -> AuditReport {
    let pending = memory.pending();
    let mut auditor = Auditor { world, backend: &world.resource::<PhysicsWorld>().0, memory, faults: Vec::new() };
    auditor.rapier_to_objects();
    auditor.objects_to_entities();
    auditor.entities_to_objects();
    auditor.chunks(!pending.chunks.is_empty());
    auditor.volumes();
    auditor.searches_and_support();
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
        for (entity, stray) in self.backend.strays() {
            let subject = match stray {
                Stray::Body => Subject::Body,
                Stray::Collider => Subject::Collider,
                Stray::ChunkCollider => Subject::ChunkCollider,
                Stray::Joint => Subject::Joint,
            };
            self.expect(false, entity, subject, FaultKind::Unowned);
        }
    }

    /// These follow every link between objects, so they wait until the objects themselves are known to be there.
    fn searches_and_support(&mut self) {
        let backend = self.backend;
        if !backend.objects().all(|(_, key)| backend.is_backed(key.id)) {
            return;
        }
        for (entity, key) in backend.objects() {
            let subject = if backend.is_terrain(key.id) { Subject::ChunkCollider } else { Subject::Collider };
            self.expect(backend.is_listed(key.id), entity, subject, FaultKind::Unlisted);
        }
        for id in backend.hovering() {
            self.expect(false, backend.owner(id), Subject::Body, FaultKind::Unsupported);
        }
    }

    fn objects_to_entities(&mut self) {
        let (world, backend) = (self.world, self.backend);
        for (entity, key) in backend.objects() {
            if backend.is_terrain(key.id) {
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
        for (entity, key) in backend.joints() {
            self.expect(world.get(entity) == Some(&JointHandle(key)), entity, Subject::Joint, FaultKind::Unowned);
        }
    }

    /// Checks that a handle leads to the entity's own object.
    fn follow(&mut self, entity: Entity, key: Key, subject: Subject) -> bool {
        let owner = self.backend.owner_of(key).filter(|_| self.backend.is_backed(key.id));
        self.expect(owner.is_some(), entity, subject, FaultKind::Dangling)
            && self.expect(owner == Some(entity), entity, subject, FaultKind::Foreign)
    }

    fn entities_to_objects(&mut self) {
        let (world, backend) = (self.world, self.backend);
        for (entity, handle) in world.iter_component::<ColliderHandle>() {
            self.follow(entity, handle.0, Subject::Collider);
        }
        for (entity, handle) in world.iter_component::<RigidBodyHandle>() {
            let wanted = world.get::<WorldPos>(entity).filter(|_| world.get::<PhysicsBody>(entity).is_some());
            if self.follow(entity, handle.0, Subject::Body)
                && self.expect(wanted.is_some(), entity, Subject::Body, FaultKind::Unwanted)
            {
                let at = backend.motion(handle.0.id).map_or_else(|| backend.position(handle.0.id), |now| now.position);
                // A body that was refused a change has a last good size, which its entity no longer tells.
                let margin = describe::activation_margin(world, entity).max(backend.reach(handle.0.id) + 0.01);
                let inside = backend.coverage().body_zone(at, margin, true).is_some() || self.memory.is_outlier(entity);
                self.expect(inside, entity, Subject::Body, FaultKind::Unwanted);
                let near = wanted.and_then(|wanted| wanted.offset_from(at)).is_some_and(|error| error.length() < 0.005);
                self.expect(near, entity, Subject::Body, FaultKind::Differs);
            }
        }
        for (entity, _) in world.iter_component::<PhysicsBody>() {
            let inside = || {
                world.get(entity).is_some_and(|at| {
                    backend.coverage().body_zone(*at, describe::activation_margin(world, entity), false).is_some()
                })
            };
            let has = [world.get::<RigidBodyHandle>(entity).is_some(), world.get::<ColliderHandle>(entity).is_some()];
            if has != [true; 2] && inside() && describe::can_be_a_body(world, entity) {
                self.expect(has[0], entity, Subject::Body, FaultKind::Missing);
                self.expect(has[1], entity, Subject::Collider, FaultKind::Missing);
            }
        }
        for (entity, handle) in world.iter_component::<JointHandle>() {
            self.joint(entity, handle.0);
        }
        for (entity, joint) in world.iter_component::<Joint>() {
            let ready = joint.bodies.iter().all(|body| world.get::<RigidBodyHandle>(*body).is_some())
                && JointDesc::new(joint).is_ok()
                && !self.memory.is_crowded_out(entity);
            self.expect(
                !ready || world.get::<JointHandle>(entity).is_some(),
                entity,
                Subject::Joint,
                FaultKind::Missing,
            );
        }
    }

    fn joint(&mut self, entity: Entity, key: Key) {
        let owner = self.backend.joint_owner(key);
        if self.expect(owner.is_some(), entity, Subject::Joint, FaultKind::Dangling) {
            self.expect(self.backend.joint_is_backed(key.id), entity, Subject::Joint, FaultKind::Dangling);
            self.expect(owner == Some(entity), entity, Subject::Joint, FaultKind::Foreign);
            self.expect(self.world.get::<Joint>(entity).is_some(), entity, Subject::Joint, FaultKind::Unwanted);
        }
    }

    /// While some chunks' changes are `in_flight`, their neighbours are judged by the voxels that physics last saw.
    fn chunks(&mut self, in_flight: bool) {
        let (world, backend) = (self.world, self.backend);
        let streaming = world.resource::<Streaming>();
        let table = BlockTable::new(world.resource());
        let written = world.resource::<ChunkIndex>().iter().filter_map(|(chunk, entity)| {
            Some((chunk, Loaded::new(entity, world.get::<ChunkVoxelData>(entity)?, &table)))
        });
        let written: AHashMap<_, _> = written.collect();
        let seen = |chunk| backend.ground().chunks().get(&chunk);
        let beside = |chunk| if in_flight { seen(chunk) } else { written.get(&chunk) };
        let mut wanted = AHashSet::new();
        for (chunk, entity) in world.resource::<ChunkIndex>().iter() {
            let Some(own) = written.get(&chunk).filter(|_| backend.coverage().chunk_zone(chunk).is_some()) else {
                continue;
            };
            self.expect(
                seen(chunk).is_some_and(|seen| seen.is_like(own)),
                entity,
                Subject::ChunkCollider,
                FaultKind::Differs,
            );
            let Some(shape) = own.shape(chunk, &table, beside, |chunk| streaming.is_pending(chunk)) else { continue };
            wanted.insert(entity);
            let handle = world.get::<ChunkCollider>(entity);
            self.expect(handle.is_some(), entity, Subject::ChunkCollider, FaultKind::Missing);
            if let Some(key) =
                handle.map(|handle| handle.0).filter(|key| backend.owns(entity, *key) && backend.is_backed(key.id))
            {
                let found = backend.parts(key.id, chunk.corner());
                let found =
                    found.filter_map(|part| Some((part.groups(), GridCollider::of(part.shape())?.grid().clone())));
                let in_rapier = found.eq(shape.iter().cloned());
                let in_place = backend.position(key.id) == chunk.corner()
                    && backend.zone_of(key.id) == backend.coverage().chunk_zone(chunk);
                self.expect(in_rapier && in_place, entity, Subject::ChunkCollider, FaultKind::Differs);
            }
        }
        for (entity, handle) in world.iter_component::<ChunkCollider>() {
            self.follow(entity, handle.0, Subject::ChunkCollider);
            self.expect(wanted.contains(&entity), entity, Subject::ChunkCollider, FaultKind::Unwanted);
        }
    }
}
