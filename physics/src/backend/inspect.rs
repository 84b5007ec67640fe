//! Looks at the whole backend, for counts, the hash and the audit.

use esker_ecs::prelude::Entity;
use esker_voxel::WorldPos;
use glam::{Quat, Vec3};

use super::chunks::is_terrain;
use super::{Backend, Object, Place, id_in, owner_in};
use crate::arena::Id;

/// Something in Rapier that no object knows of.
pub(crate) enum Stray {
    Body,
    Collider,
    ChunkCollider,
    Joint,
}

impl Backend {
    pub fn has_bodies(&self) -> bool {
        self.parked.len() > 0 || self.zones.values().any(|zone| !zone.bodies.is_empty())
    }

    pub fn body_count(&self) -> usize {
        self.zones.values().map(|zone| zone.bodies.len()).sum::<usize>() + self.parked.len()
    }

    pub fn collider_count(&self) -> usize {
        self.zones.values().map(|zone| zone.colliders.len()).sum::<usize>() + self.parked.collider_count()
    }

    pub fn awake_count(&self) -> usize {
        self.zones.values().map(|zone| zone.awake_count()).sum()
    }

    pub fn parked_count(&self) -> usize {
        self.parked.len()
    }

    pub fn frozen_count(&self) -> usize {
        self.frozen.len()
    }

    pub fn zone_count(&self) -> usize {
        self.zones.len()
    }

    /// A body's origin, translation, rotation and two velocities, with every bit that Rapier has of them.
    pub fn exact_motion(&self, id: Id) -> Option<(WorldPos, Vec3, Quat, Vec3, Vec3)> {
        let (origin, body) = self.body(id)?;
        Some((origin, body.translation(), *body.rotation(), body.linvel(), body.angvel()))
    }

    /// What Rapier has that no object knows of, each with the entity that it was made for.
    pub fn strays(&self) -> Vec<(Entity, Stray)> {
        let place = |tag: u128| {
            let object = self.objects.contains(id_in(tag)).then(|| &self.objects[id_in(tag)]);
            object.filter(|object| object.owner == owner_in(tag)).map(Object::place)
        };
        let mut strays = Vec::new();
        for (&here, world) in &self.zones {
            let is_body = |tag: u128, handle| matches!(place(tag), Some(&Place::Live { zone, body, .. }) if (zone, body) == (here, handle));
            for (_, body) in world.bodies.iter().filter(|(handle, body)| !is_body(body.user_data, *handle)) {
                strays.push((owner_in(body.user_data), Stray::Body));
            }
            for (handle, found) in world.colliders.iter() {
                let known = match place(found.user_data) {
                    Some(&Place::Chunk { zone, collider, .. }) => (zone, collider) == (here, handle),
                    _ => found.parent().is_some_and(|parent| is_body(found.user_data, parent)),
                };
                let stray = if is_terrain(found) { Stray::ChunkCollider } else { Stray::Collider };
                strays.extend((!known).then_some((owner_in(found.user_data), stray)));
            }
            for (handle, joint) in world.joints.iter() {
                let (id, records) = (id_in(joint.data.user_data), &self.joints.records);
                let known = records.contains(id) && records[id].live == Some((here, handle));
                strays.extend((!known).then_some((owner_in(joint.data.user_data), Stray::Joint)));
            }
        }
        strays
    }

    /// Whether Rapier, or the index of parked bodies, has what the object says it has.
    pub fn is_backed(&self, id: Id) -> bool {
        match self.objects[id].place() {
            Place::Live { zone, body, .. } => {
                let body = self.zones.get(zone).and_then(|world| world.bodies.get(*body));
                body.is_some_and(|body| body.is_enabled() && !body.colliders().is_empty())
            }
            Place::Chunk { zone, collider, .. } => {
                self.zones.get(zone).is_some_and(|world| world.colliders.contains(*collider))
            }
            Place::Parked { parked, leaf } => self.parked.holds(parked, *leaf, id),
            Place::Nowhere => false,
        }
    }

    /// Whether Rapier has the joint, or has no need of it.
    pub fn joint_is_backed(&self, joint: Id) -> bool {
        let record = &self.joints.records[joint];
        let [first, second] = record.ends.map(|end| self.objects.contains(end).then(|| self.zone_of(end)));
        match record.live {
            Some((zone, handle)) => self.zones.get(&zone).is_some_and(|world| world.joints.contains(handle)),
            None => first.zip(second).is_some_and(|(first, second)| first.is_none() || first != second),
        }
    }
}

/// Faults that only code inside this crate can plant.
#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use rapier3d::prelude as rapier;

    use super::*;
    use crate::backend::Zone;
    use crate::prelude::*;

    fn faults_after(plant: impl FnOnce(&mut Zone)) -> Vec<(Subject, FaultKind)> {
        let mut sim = Simulation::default();
        sim.edit(VoxelEdit::fill(VoxelPos::new(1, 1, 1), VoxelPos::new(4, 1, 4), Voxel(1)));
        let ball = || PhysicsBody::dynamic(PhysicsShape::Sphere { radius: 0.3 });
        let [first, second] =
            [2.0, 3.0].map(|x| sim.world_mut().spawn((WorldPos::from_meters(x, 5.0, 2.0), ball())).id());
        sim.world_mut().spawn(Joint::new(first, second, JointKind::Rope { length: 2.0 }));
        sim.tick();
        assert!(sim.audit().is_clean());
        plant(sim.world_mut().resource_mut::<PhysicsWorld>().0.zones.values_mut().next().unwrap());
        sim.audit().faults().iter().map(|fault| (fault.subject, fault.kind)).collect()
    }

    #[test]
    fn it_finds_what_rapier_has_and_no_object_knows_of() {
        let stray_body = |zone: &mut Zone| {
            let copy = zone.bodies.iter().next().unwrap().1.clone();
            zone.bodies.insert(copy);
        };
        let stray_collider = |zone: &mut Zone| {
            let copy = zone.colliders.iter().find(|(_, collider)| collider.parent().is_some()).unwrap().1.clone();
            zone.colliders.insert(copy);
        };
        let stray_joint = |zone: &mut Zone| {
            let copy = zone.joints.iter().next().unwrap().1.clone();
            zone.joints.insert(copy.body1(), copy.body2(), copy.data, false);
        };
        assert_eq!(faults_after(stray_body), [(Subject::Body, FaultKind::Unowned)]);
        assert_eq!(faults_after(stray_collider), [(Subject::Collider, FaultKind::Unowned)]);
        assert_eq!(faults_after(stray_joint), [(Subject::Joint, FaultKind::Unowned)]);
    }

    #[test]
    fn it_finds_handles_whose_objects_rapier_has_lost() {
        assert!(
            faults_after(|zone| zone.bodies = rapier::RigidBodySet::new())
                .contains(&(Subject::Body, FaultKind::Dangling))
        );
        assert_eq!(
            faults_after(|zone| zone.joints = rapier::ImpulseJointSet::new()),
            [(Subject::Joint, FaultKind::Dangling)]
        );
    }

    #[test]
    fn it_finds_a_shape_that_lacks_one_of_its_voxels() {
        let chip = |zone: &mut Zone| {
            let shape = zone
                .colliders
                .iter()
                .find_map(|(_, collider)| crate::geometry::GridCollider::of(collider.shape()))
                .unwrap();
            let mut voxels = shape.grid().cells().voxels().clone();
            assert!(voxels.set(UVec3::new(2, 1, 2), Voxel::AIR));
            let cells = crate::geometry::Cells::cubes(voxels);
            shape
                .swap(Arc::new(super::super::chunk_shape(ChunkCoord::default(), &cells, |_| None, |_| false).unwrap()));
        };
        assert_eq!(faults_after(chip), [(Subject::ChunkCollider, FaultKind::Differs)]);
    }
}
