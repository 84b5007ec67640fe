//! Rolling the voxel layer back.

use esker_voxel::ecs::internal::{SnapshotRegistry, WorldSnapshot};
use esker_voxel::internal::{VoxelSnapshot, register_snapshot_types, voxel_hash, voxel_state_hash};
use esker_voxel::prelude::*;
use proptest::prelude::*;

use crate::saves::{Save, act, actions};
use crate::scene::{GOLD, GROUND, ORIGIN, Plain, ROCK, Scene, at, seeded};

pub struct Snapshot(WorldSnapshot, VoxelSnapshot);

impl Snapshot {
    pub fn of(scene: &mut Scene) -> Self {
        let mut registry = SnapshotRegistry::default();
        register_snapshot_types(&mut registry);
        Self(registry.snapshot(&mut scene.world), scene.pipeline.snapshot(&mut scene.world))
    }

    pub fn restore(&self, scene: &mut Scene) {
        self.0.restore(&mut scene.world);
        scene.pipeline.restore(&mut scene.world, &self.1);
    }
}

#[test]
fn a_restore_shares_chunks_and_touches_only_those_that_changed() {
    let mut scene = Scene::new();
    scene.edit(VoxelEdit::fill(at(0, 0, 0), at(99, 9, 9), ROCK));
    let (before, snapshot) = (scene.chunks(), Snapshot::of(&mut scene));
    scene.edit(VoxelEdit::set(at(5, 9, 5), Voxel::AIR));
    snapshot.restore(&mut scene);
    scene.assert_in_step();
    assert!(scene.chunks().iter().all(|(coord, data)| data.shares_storage(&before[coord])));
    let log = scene.tick();
    assert_eq!((log.stamped, log.meshed), (vec![ORIGIN], vec![ORIGIN]));
}

#[test]
fn a_restore_brings_back_an_unloaded_map() {
    let mut scene = Scene::new();
    scene.load_map(&[(GROUND, GOLD)]);
    let (hash, snapshot) = (voxel_state_hash(&scene.world), Snapshot::of(&mut scene));
    scene.world.trigger(UnloadPrimaryMap);
    scene.load_map(&[(ORIGIN, ROCK)]);
    snapshot.restore(&mut scene);
    scene.tick();
    assert_eq!(voxel_state_hash(&scene.world), hash);
    scene.world.trigger(UnloadPrimaryMap);
    assert_eq!(scene.tick().unloaded, [GROUND]);
}

#[test]
fn a_move_just_before_a_snapshot_still_reaches_local_pos() {
    let mut scene = Scene::new();
    let entity = scene.world.spawn((WorldPos::ZERO, LocalPos::default())).id();
    scene.tick();
    scene.world.get_mut::<WorldPos>(entity).unwrap().x = 3000;
    let snapshot = Snapshot::of(&mut scene);
    scene.tick();
    snapshot.restore(&mut scene);
    scene.tick();
    assert_eq!(scene.world.get(entity), Some(&LocalPos(Vec3::X * 3.0)));
}

#[test]
fn background_loads_that_a_snapshot_caught_in_flight_are_made_again() {
    let mut scene = Scene::new();
    scene.streaming().set_source(Plain);
    scene.anchor(0.0, 64.0);
    scene.tick();
    let snapshot = Snapshot::of(&mut scene);
    scene.settle();
    let all = scene.chunks();
    snapshot.restore(&mut scene);
    assert!(scene.chunks().is_empty());
    scene.settle();
    assert_eq!(scene.chunks(), all);
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn after_a_restore_the_same_inputs_give_the_same_world_and_a_save_keeps_up(
        streams in any::<bool>(),
        before in actions(25),
        after in actions(25),
        detour in actions(25),
    ) {
        let fresh = || if streams { Scene::streamed(Plain) } else { Scene::new() };
        let (mut scene, mut save) = (fresh(), Save::default());
        scene.streaming().set_budget(2);
        let anchor = scene.anchor(0.0, 8.0);
        before.into_iter().for_each(|action| act(&mut scene, anchor, action));
        let snapshot = Snapshot::of(&mut scene);
        let run = |scene: &mut Scene| {
            scene.take_log();
            after.iter().for_each(|&action| act(scene, anchor, action));
            let mut log = scene.tick();
            scene.assert_in_step();
            // A restore stamps what it puts back.
            (log.stamped, log.meshed) = Default::default();
            (log, voxel_state_hash(&scene.world), Vec::from_iter(scene.world.resource::<ChunkIndex>().iter()))
        };
        let first = run(&mut scene);

        detour.into_iter().for_each(|action| act(&mut scene, anchor, action));
        scene.step();
        save.update(&mut scene);
        snapshot.restore(&mut scene);
        prop_assert_eq!(run(&mut scene), first);
        save.update(&mut scene);
        prop_assert_eq!(voxel_hash(&save.open(fresh()).world), voxel_hash(&scene.world));
    }
}

#[test]
fn an_anchor_that_moved_or_went_just_before_a_snapshot_is_followed_after_the_restore() {
    let mut scene = Scene::streamed(Plain);
    let [moved, gone] = [0.0, 500.0].map(|x| scene.anchor(x, 8.0));
    scene.settle();
    scene.move_to(moved, 1000.0);
    scene.world.despawn(gone);
    let snapshot = Snapshot::of(&mut scene);
    scene.settle();
    let expected = scene.chunks();
    snapshot.restore(&mut scene);
    scene.settle();
    assert!(scene.chunks() == expected && expected.keys().all(|coord| coord.x > 28));
}
