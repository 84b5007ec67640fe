//! Lifecycle observers that change the world in answer to what the tick itself inserts and removes.

use esker_physics::ecs::lifecycle::{Add, Remove};

use crate::rig::*;

#[test]
fn bodies_that_are_despawned_as_their_handles_come_or_go_leave_nothing_behind() {
    #[derive(Component)]
    struct Doomed;

    let mut rig = Rig::floor();
    rig.run(1);
    let before = rig.counts();
    rig.world_mut().add_observer(|on: On<Add<RigidBodyHandle>>, doomed: Query<&Doomed>, mut commands: Commands| {
        if doomed.contains(on.entity) {
            commands.entity(on.entity).despawn();
        }
    });
    rig.world_mut().add_observer(|on: On<Remove<RigidBodyHandle>>, mut commands: Commands| {
        commands.entity(on.entity).try_despawn();
    });
    let [doomed, other] = [0.0, 2.0].map(|x| rig.spawn([x, 0.4, 0.0], chest()));
    rig.insert(doomed, Doomed);
    rig.world_mut().spawn(Joint::new(doomed, other, JointKind::Rope { length: 3.0 }));
    rig.tick();
    assert!(!rig.world().contains(doomed));
    rig.remove::<PhysicsBody>(other);
    rig.tick();
    assert!(!rig.world().contains(other));
    rig.run(1);
    assert_eq!(rig.counts(), before);
}
