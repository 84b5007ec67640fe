//! Chunks as entities, and the index that follows them.

use std::collections::BTreeSet;

use esker_voxel::prelude::*;
use proptest::prelude::*;

use crate::scene::{GOLD, Log, ORIGIN, ROCK, Scene, at, seeded};

const EAST: ChunkCoord = ChunkCoord::new(1, 0, 0);

fn with_rock() -> Scene {
    let mut scene = Scene::new();
    scene.edits().insert_chunk(ORIGIN, ChunkVoxelData::uniform(ROCK));
    assert_eq!(scene.tick().loaded, [ORIGIN]);
    scene
}

#[test]
fn an_idle_tick_tells_nothing() {
    assert_eq!(with_rock().tick(), Log::default());
}

#[test]
fn unloading_despawns_the_chunk_and_says_so() {
    let mut scene = with_rock();
    let entity = scene.entity(ORIGIN);
    scene.edits().unload_chunk(ORIGIN);
    scene.edits().unload_chunk(EAST);
    assert_eq!(scene.tick().unloaded, [ORIGIN]);
    assert!(scene.world.get::<ChunkCoord>(entity).is_none() && scene.chunks().is_empty());
}

#[test]
fn loading_a_loaded_chunk_replaces_its_voxels() {
    let mut scene = with_rock();
    let entity = scene.entity(ORIGIN);
    scene.edits().insert_chunk(ORIGIN, ChunkVoxelData::uniform(GOLD));
    let log = scene.tick();
    assert_eq!((log.loaded.len(), log.changed.len()), (0, 1));
    assert_eq!((scene.entity(ORIGIN), scene.voxel(at(1, 1, 1))), (entity, GOLD));
}

#[test]
fn loads_and_unloads_in_one_tick_apply_in_order() {
    let mut scene = with_rock();
    scene.edits().unload_chunk(ORIGIN);
    scene.edits().insert_chunk(ORIGIN, ChunkVoxelData::uniform(GOLD));
    scene.edits().insert_chunk(EAST, ChunkVoxelData::uniform(GOLD));
    scene.edits().unload_chunk(EAST);
    scene.tick();
    assert_eq!(Vec::from_iter(scene.chunks()), [(ORIGIN, ChunkVoxelData::uniform(GOLD))]);
    scene.assert_in_step();
}

#[test]
fn writing_to_the_component_is_told_like_an_edit() {
    let mut scene = with_rock();
    scene.data_mut(ORIGIN).set(UVec3::ONE, GOLD);
    assert_eq!(Vec::from_iter(scene.tick().changed[0].changes()), [(at(1, 1, 1), ROCK, GOLD)]);
}

#[test]
fn a_chunk_spawned_over_another_takes_its_place() {
    let mut scene = with_rock();
    let newer = scene.world.spawn((ORIGIN, ChunkVoxelData::uniform(GOLD))).id();
    let log = scene.tick();
    assert_eq!((log.unloaded, log.loaded, scene.entity(ORIGIN)), (vec![ORIGIN], vec![ORIGIN], newer));
    scene.assert_in_step();
}

#[test]
fn two_chunks_can_swap_coordinates() {
    let mut scene = with_rock();
    let gold = scene.world.spawn((EAST, ChunkVoxelData::uniform(GOLD))).id();
    scene.tick();
    *scene.world.get_mut(scene.entity(ORIGIN)).unwrap() = EAST;
    *scene.world.get_mut(gold).unwrap() = ORIGIN;
    scene.tick();
    assert_eq!((scene.voxel(at(0, 0, 0)), scene.voxel(at(32, 0, 0))), (GOLD, ROCK));
    scene.assert_in_step();
}

#[test]
fn a_chunk_past_the_edge_of_the_world_gives_an_error() {
    let mut scene = Scene::new();
    let beyond = ChunkCoord::new(i64::MAX, 0, 0);
    scene.edits().insert_chunk(beyond, ChunkVoxelData::uniform(ROCK));
    scene.world.spawn((beyond, ChunkVoxelData::uniform(ROCK)));
    let errors = scene.tick().errors;
    assert_eq!(errors.len(), 2);
    assert!(
        errors.iter().all(|error| matches!(error, VoxelErrorEvent::ChunkOutOfRange { coord, .. } if *coord == beyond))
    );
    assert!(scene.chunks().is_empty());
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn the_index_and_the_meshes_follow_anything_done_to_chunk_entities(
        actions in prop::collection::vec((0..13u8, 0..3i64, 0..3u16, any::<prop::sample::Index>()), 1..50),
    ) {
        let mut scene = Scene::new();
        let mut entities = vec![scene.world.spawn(LocalPos::default()).id()];
        let mut told = BTreeSet::new();
        for (action, x, material, pick) in actions {
            let (coord, data) = (ChunkCoord::new(x, 0, 0), ChunkVoxelData::uniform(Voxel(material)));
            let entity = *pick.get(&entities);
            let alive = scene.world.get_entity(entity).is_ok();
            match action {
                0 | 1 => entities.push(scene.world.spawn((coord, data)).id()),
                2 if alive => entities.push(scene.world.spawn((coord, data, ChildOf(entity))).id()),
                3 if alive => drop(scene.world.despawn(entity)),
                4 if alive => drop(scene.world.entity_mut(entity).insert(coord)),
                5 if alive => drop(scene.world.entity_mut(entity).insert(data)),
                6 if alive => drop(scene.world.entity_mut(entity).remove::<ChunkCoord>()),
                7 if alive => drop(scene.world.entity_mut(entity).remove::<ChunkVoxelData>()),
                8 => scene.edits().insert_chunk(coord, data),
                9 => scene.edits().unload_chunk(coord),
                10 => scene.edits().push(VoxelEdit::set(at(32 * x, 3, 3), Voxel(material))),
                _ => {
                    let log = scene.tick();
                    scene.assert_in_step();
                    for coord in log.loaded.into_iter().chain(log.unloaded) {
                        if !told.remove(&coord) {
                            told.insert(coord);
                        }
                    }
                    prop_assert!(told.iter().eq(scene.chunks().keys()));
                    entities.extend(told.iter().map(|&coord| scene.entity(coord)));
                }
            }
        }
    }
}
