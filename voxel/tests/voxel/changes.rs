//! The list of changes, as the colliders read it.

use std::collections::BTreeMap;

use esker_voxel::internal::{LoadedChunk, follow_changes, has_changes, take_changes};
use esker_voxel::prelude::*;
use proptest::prelude::*;

use crate::saves::{act, actions};
use crate::scene::{GOLD, GROUND, ORIGIN, Plain, ROCK, Scene, at, seeded};
use crate::snapshots::Snapshot;

/// A copy of the terrain that learns of nothing but through the list.
#[derive(Clone, Default)]
struct Mirror(BTreeMap<ChunkCoord, LoadedChunk>);

impl Mirror {
    fn catch_up(&mut self, scene: &mut Scene) {
        scene.pipeline.update_terrain(&mut scene.world);
        let changes = take_changes(&mut scene.world).chunks;
        assert!(changes.is_sorted_by(|a, b| a.coord < b.coord));
        for change in changes {
            assert_eq!(self.0.remove(&change.coord), change.before);
            let voxels = |chunk: &Option<LoadedChunk>| chunk.clone().map(|chunk| chunk.voxels).unwrap_or_default();
            assert_eq!(*change.cells(), voxels(&change.before).diff_rows(&voxels(&change.after)));
            self.0.extend(change.after.map(|chunk| (change.coord, chunk)));
        }
        assert!(self.0.keys().eq(scene.chunks().keys()));
        for (coord, data) in scene.chunks() {
            assert!(self.0[&coord].entity == scene.entity(coord) && self.0[&coord].voxels.shares_storage(&data));
        }
        scene.pipeline.update_derived(&mut scene.world);
    }
}

fn followed(mut scene: Scene) -> Scene {
    follow_changes(&mut scene.world);
    scene
}

#[test]
fn every_way_to_change_a_chunk_is_listed() {
    let (mut scene, mut mirror) = (followed(Scene::new()), Mirror::default());
    let ways: [fn(&mut Scene); 8] = [
        |scene| scene.edits().push(VoxelEdit::fill(at(0, -1, 0), at(3, 3, 3), ROCK)),
        |scene| _ = scene.data_mut(ORIGIN).set(UVec3::ONE, GOLD),
        |scene| *scene.data_mut(ORIGIN) = ChunkVoxelData::uniform(GOLD),
        |scene| _ = scene.world.spawn((ORIGIN, ChunkVoxelData::uniform(ROCK))),
        |scene| scene.world.get_mut::<ChunkCoord>(scene.entity(ORIGIN)).unwrap().x = 4,
        |scene| _ = scene.world.despawn(scene.entity(GROUND)),
        |scene| scene.edits().insert_chunk(GROUND, ChunkVoxelData::uniform(ROCK)),
        |scene| scene.edits().unload_chunk(GROUND),
    ];
    for way in ways {
        way(&mut scene);
        scene.step();
        assert!(has_changes(&scene.world));
        mirror.catch_up(&mut scene);
        assert!(!has_changes(&scene.world));
    }
}

#[test]
fn an_edit_that_is_undone_before_a_reader_looks_changes_no_cell() {
    let mut scene = followed(Scene::new());
    scene.edit(VoxelEdit::set(at(0, 0, 0), ROCK));
    take_changes(&mut scene.world);
    scene.edit(VoxelEdit::set(at(1, 0, 0), GOLD));
    scene.edit(VoxelEdit::set(at(1, 0, 0), Voxel::AIR));
    assert_eq!(Vec::from_iter(take_changes(&mut scene.world).chunks.iter().map(|change| change.is_edit())), [false]);
}

#[test]
fn a_place_that_turns_pending_is_listed_as_vacant() {
    let mut scene = followed(Scene::streamed(Plain));
    scene.edits().insert_chunk(GROUND, ChunkVoxelData::uniform(GOLD));
    scene.tick();
    assert_eq!(take_changes(&mut scene.world).vacant, []);
    scene.edits().unload_chunk(GROUND);
    scene.tick();
    assert_eq!(take_changes(&mut scene.world).vacant, [GROUND]);
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn a_reader_stays_true_however_seldom_it_looks_and_across_a_restore(
        streams in any::<bool>(),
        rounds in prop::collection::vec(actions(8), 6),
    ) {
        let mut scene = followed(if streams { Scene::streamed(Plain) } else { Scene::new() });
        let (anchor, mut mirror, mut taken) = (scene.anchor(0.0, 8.0), Mirror::default(), None);
        for (round, actions) in rounds.into_iter().enumerate() {
            actions.into_iter().for_each(|action| act(&mut scene, anchor, action));
            if round == 1 {
                taken = Some((Snapshot::of(&mut scene), mirror.clone()));
            } else if let Some((snapshot, earlier)) = taken.as_ref().filter(|_| round % 2 == 1) {
                snapshot.restore(&mut scene);
                mirror = earlier.clone();
            }
            mirror.catch_up(&mut scene);
            scene.assert_in_step();
        }
    }
}
