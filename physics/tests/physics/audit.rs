//! The audit finds the faults that can be planted from outside. Those inside Rapier are planted by the crate's own tests.

use crate::rig::*;

struct Scene {
    body: Entity,
    other: Entity,
    joint: Entity,
    chunk: Entity,
}

fn faults_after(plant: impl FnOnce(&mut Rig, &Scene)) -> Vec<(Subject, FaultKind)> {
    let mut rig = Rig::floor();
    let [body, other] = [0.0, 2.0].map(|x| rig.spawn([x, 0.4, 0.0], chest()));
    let joint = rig.world_mut().spawn(Joint::new(body, other, JointKind::Rope { length: 3.0 })).id();
    rig.run(2);
    let scene = Scene { body, other, joint, chunk: rig.chunk([5, -1, 5]) };
    plant(&mut rig, &scene);
    let faults = rig.audit().faults().iter().map(|fault| (fault.subject, fault.kind)).collect();
    rig.run(1);
    faults
}

#[test]
fn it_finds_objects_with_no_owner() {
    assert!(
        faults_after(|rig, scene| rig.despawn(scene.body))
            .starts_with(&[(Subject::Body, FaultKind::Unowned), (Subject::Collider, FaultKind::Unowned)])
    );
    assert_eq!(faults_after(|rig, scene| rig.despawn(scene.joint)), [(Subject::Joint, FaultKind::Unowned)]);
    assert!(
        faults_after(|rig, scene| rig.despawn(scene.chunk)).contains(&(Subject::ChunkCollider, FaultKind::Unowned))
    );
}

#[test]
fn it_finds_handles_that_point_at_nothing_or_at_someone_elses() {
    let stale = |rig: &mut Rig, scene: &Scene| {
        let old: RigidBodyHandle = rig.of(scene.body);
        rig.remove::<RigidBodyHandle>(scene.body);
        rig.run(1);
        rig.insert(scene.body, old);
    };
    assert!(faults_after(stale).contains(&(Subject::Body, FaultKind::Dangling)));
    assert!(
        faults_after(|rig, scene| rig.insert(scene.body, rig.of::<ColliderHandle>(scene.other)))
            .contains(&(Subject::Collider, FaultKind::Foreign))
    );
    assert!(
        faults_after(|rig, scene| rig.insert(scene.body, rig.of::<JointHandle>(scene.joint)))
            .contains(&(Subject::Joint, FaultKind::Foreign))
    );
}

#[test]
fn it_finds_what_should_have_handles_and_has_none() {
    assert!(faults_after(|rig, _| _ = rig.spawn([9.0; 3], chest())).contains(&(Subject::Body, FaultKind::Missing)));
    assert!(
        faults_after(|rig, scene| rig.remove::<ChunkCollider>(scene.chunk))
            .contains(&(Subject::ChunkCollider, FaultKind::Missing))
    );
    assert!(
        faults_after(|rig, scene| rig.remove::<JointHandle>(scene.joint))
            .contains(&(Subject::Joint, FaultKind::Missing))
    );
}

#[test]
fn it_finds_what_has_handles_and_should_have_none() {
    assert_eq!(
        faults_after(|rig, scene| rig.remove::<PhysicsBody>(scene.body)),
        [(Subject::Body, FaultKind::Unwanted)]
    );
}

#[test]
fn it_finds_a_collider_that_differs_from_its_voxels_and_a_body_that_is_elsewhere() {
    let dig = |rig: &mut Rig, scene: &Scene| {
        _ = rig.edit_of::<ChunkVoxelData>(scene.chunk).set(UVec3::new(5, 31, 5), Voxel::AIR)
    };
    assert_eq!(faults_after(dig), [(Subject::ChunkCollider, FaultKind::Differs)]);
    assert_eq!(faults_after(|rig, scene| rig.teleport(scene.body, [1.0; 3])), [(Subject::Body, FaultKind::Differs)]);
}
