//! Looks at the whole backend, for counts, the hash and the audit.

use esker_ecs::prelude::Entity;
use esker_voxel::WorldPos;
use glam::{Quat, Vec3};
use parry3d::bounding_volume::{Aabb, BoundingVolume};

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
        self.bodies > 0
    }

    pub fn body_count(&self) -> usize {
        self.zones.values().map(|zone| zone.movable_count()).sum::<usize>() + self.parked.len()
    }

    pub fn collider_count(&self) -> usize {
        let proxies = self.zones.values().flat_map(|zone| zone.proxied()).map(|id| self.view(id).colliders.len());
        let in_zones = self.zones.values().map(|zone| zone.colliders.len()).sum::<usize>() - proxies.sum::<usize>();
        in_zones + self.parked.collider_count()
    }

    pub fn awake_count(&self) -> usize {
        self.zones.busy().map(|(_, zone)| zone.awake_count()).sum()
    }

    pub fn parked_count(&self) -> usize {
        self.parked.sleepers().len()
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
        for (here, world) in self.zones.iter() {
            let is_body = |tag: u128, handle| match place(tag) {
                Some(&Place::Live { zone, body }) => (zone, body) == (here, handle),
                Some(Place::Parked { parked, .. }) => parked.is_immobile() && world.proxy(id_in(tag)) == Some(handle),
                _ => false,
            };
            for (_, body) in world.bodies.iter().filter(|(handle, body)| !is_body(body.user_data, *handle)) {
                strays.push((owner_in(body.user_data), Stray::Body));
            }
            for (handle, found) in world.colliders.iter() {
                let known = match place(found.user_data) {
                    Some(Place::Chunk { zone, colliders, .. }) => *zone == here && colliders.contains(&handle),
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
                let body = self
                    .zones
                    .get(*zone)
                    .filter(|world| !world.is_abandoned())
                    .and_then(|world| world.bodies.get(*body));
                body.is_some_and(|body| body.is_enabled() && !body.colliders().is_empty())
            }
            Place::Chunk { zone, colliders, .. } => self
                .zones
                .get(*zone)
                .is_some_and(|world| !world.is_abandoned() && colliders.iter().all(|it| world.colliders.contains(*it))),
            Place::Parked { parked, slot } => self.parked.holds(parked, *slot, id),
            Place::Nowhere => false,
        }
    }

    /// Whether a search finds each of the object's colliders, and its zone has proxies of what it overlaps.
    pub fn is_listed(&self, id: Id) -> bool {
        let (origin, zone) = (self.view(id).origin, self.zone_of(id).filter(|_| !self.is_terrain(id)));
        self.parts(id, origin).all(|part| {
            let (bounds, mut found, mut proxied) = (part.bounds(), false, true);
            self.find_in(origin, &Aabb::new(bounds.center(), bounds.center()), |other| {
                found |= std::ptr::eq(other.collider, part.collider);
            });
            if let Some(zone) = zone.map(|zone| self.zone(zone)).filter(|_| self.objects[id].scouted.is_some()) {
                let immobile = self.parked.immobile();
                immobile.find(
                    origin,
                    |other| other.intersects(&bounds),
                    |other| proxied &= zone.proxy(other).is_some(),
                );
            }
            found && proxied
        })
    }

    /// Whether Rapier has the joint, or has no need of it.
    pub fn joint_is_backed(&self, joint: Id) -> bool {
        let record = &self.joints.records[joint];
        let [a, b] = record.ends;
        let [first, second] = record.ends.map(|end| self.objects.contains(end).then(|| self.zone_of(end)));
        match record.live {
            Some((zone, handle)) => self.zones.get(zone).is_some_and(|world| world.joints.contains(handle)),
            None => first.zip(second).is_some_and(|zones| match zones {
                (Some(first), Some(second)) => first != second,
                (Some(zone), None) => !self.is_immobile(b) || !self.is_near(b, a, zone),
                (None, Some(zone)) => !self.is_immobile(a) || !self.is_near(a, b, zone),
                (None, None) => true,
            }),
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
    fn it_finds_a_collider_that_the_broad_phase_does_not() {
        let slip = |zone: &mut Zone| {
            let (_, collider) = zone.colliders.iter_mut().find(|(_, collider)| collider.parent().is_some()).unwrap();
            collider.set_translation_wrt_parent(Vec3::X * 9.0);
        };
        assert_eq!(faults_after(slip), [(Subject::Collider, FaultKind::Unlisted)]);
    }

    #[test]
    fn it_finds_sleepers_that_hang_from_nothing_but_each_other() {
        let doze = |zone: &mut Zone| zone.bodies.iter_mut().for_each(|(_, body)| body.sleep());
        assert_eq!(faults_after(doze), [(Subject::Body, FaultKind::Unsupported); 2]);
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
