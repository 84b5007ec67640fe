//! Edits outlive the loading and unloading of their chunks.

use esker_voxel::internal::voxel_hash;
use esker_voxel::prelude::*;

use crate::scene::{GOLD, GROUND, Plain, ROCK, Scene, at};

fn settled() -> (Scene, Entity) {
    let mut scene = Scene::streamed(Plain);
    let anchor = scene.anchor(16.0, 20.0);
    scene.settle();
    (scene, anchor)
}

fn visit(scene: &mut Scene, anchor: Entity, x: f64) {
    scene.move_to(anchor, x);
    scene.settle();
}

#[test]
fn an_edited_chunk_that_unloads_comes_back_edited() {
    let (mut scene, anchor) = settled();
    let (dug, built, written) = (at(1, -1, 1), at(1, 5, 1), at(33, -31, 1));
    scene.edit(VoxelEdit::set(dug, Voxel::AIR));
    scene.edit(VoxelEdit::set(built, GOLD));
    scene.data_mut(written.chunk()).set(written.local(), GOLD);
    let hash = voxel_hash(&scene.world);
    for _ in 0..2 {
        visit(&mut scene, anchor, 1000.0);
        for pos in [dug, built, written] {
            assert!(!scene.has(pos.chunk()) && scene.streaming().is_pending(pos.chunk()));
        }
        assert_eq!(voxel_hash(&scene.world), hash);
        visit(&mut scene, anchor, 16.0);
        assert_eq!([dug, built, written, at(2, -1, 1)].map(|pos| scene.voxel(pos)), [Voxel::AIR, GOLD, GOLD, ROCK]);
    }
    scene.assert_in_step();
}

#[test]
fn a_chunk_written_to_and_despawned_in_one_tick_comes_back_edited() {
    let (mut scene, _) = settled();
    scene.data_mut(GROUND).set(UVec3::ZERO, GOLD);
    scene.world.despawn(scene.entity(GROUND));
    assert_eq!(scene.settle().loaded, [GROUND]);
    assert_eq!(scene.voxel(at(0, -32, 0)), GOLD);
}

#[test]
fn edits_to_a_chunk_that_is_not_loaded_apply_in_order_when_it_arrives() {
    let (mut scene, anchor) = settled();
    scene.edit(VoxelEdit::fill(at(0, -2, 16), at(1010, -2, 16), GOLD));
    assert_eq!(scene.voxel(at(5, -2, 16)), GOLD, "the loaded part does not wait");
    scene.edit(VoxelEdit::set(at(5, -2, 16), ROCK));
    scene.edit(VoxelEdit::sphere(at(1000, -2, 16), 1.0, Voxel::AIR));
    scene.edit(VoxelEdit::set(at(1000, -2, 16), Voxel(4)));
    assert!(!scene.has(at(1000, -2, 16).chunk()));

    visit(&mut scene, anchor, 1000.0);
    let row = [998, 999, 1000, 1011].map(|x| scene.voxel(at(x, -2, 16)));
    assert_eq!(row, [GOLD, Voxel::AIR, Voxel(4), ROCK]);
    scene.edit(VoxelEdit::set(at(6, -2, 16), Voxel::AIR));
    visit(&mut scene, anchor, 16.0);
    assert_eq!([4, 5, 6].map(|x| scene.voxel(at(x, -2, 16))), [GOLD, ROCK, Voxel::AIR]);
}

#[test]
fn an_inserted_chunk_supersedes_earlier_edits_and_outlives_streaming() {
    let (mut scene, anchor) = settled();
    let far = at(1000, -1, 16);
    scene.edits().push(VoxelEdit::set(far, Voxel::AIR));
    scene.edits().insert_chunk(far.chunk(), ChunkVoxelData::uniform(GOLD));
    scene.settle();
    assert_eq!(scene.voxel(far), GOLD);
    for x in [1000.0, 16.0, 1000.0] {
        visit(&mut scene, anchor, x);
    }
    assert_eq!(scene.voxel(far), GOLD);
}

#[test]
fn a_new_source_replaces_only_the_unedited_chunks() {
    let (mut scene, _) = settled();
    scene.edit(VoxelEdit::set(at(0, -1, 0), GOLD));
    let (edited, terrain, other) = (scene.chunks()[&GROUND].clone(), NoiseTerrain::new(2), ChunkCoord::new(1, -1, 0));
    scene.streaming().set_source(terrain);
    scene.settle();
    assert_eq!((&scene.chunks()[&GROUND], &scene.chunks()[&other]), (&edited, &terrain.generate(other)));

    scene.edit(VoxelEdit::set(at(5000, -1, 0), GOLD));
    scene.streaming().discard_edits();
    scene.settle();
    assert_eq!(scene.chunks()[&GROUND], terrain.generate(GROUND));
    assert_eq!(voxel_hash(&scene.world), voxel_hash(&Scene::streamed(terrain).world));
}

#[test]
fn clearing_the_source_leaves_every_edit_loaded_and_nothing_pending() {
    let (mut scene, anchor) = settled();
    scene.edit(VoxelEdit::set(at(0, -1, 0), GOLD));
    scene.edit(VoxelEdit::set(at(5000, -1, 0), GOLD));
    visit(&mut scene, anchor, 1000.0);
    scene.streaming().clear_source();
    scene.settle();
    assert_eq!([scene.voxel(at(0, -1, 0)), scene.voxel(at(5000, -1, 0))], [GOLD; 2]);
    assert_eq!(scene.chunks().len(), 2);
    assert!(!scene.streaming().is_pending(ChunkCoord::new(9, -1, 9)));
}

#[test]
fn the_active_map_lies_over_the_source_and_is_never_streamed_out() {
    let (mut scene, anchor) = settled();
    scene.load_map(&[(GROUND, GOLD)]);
    scene.edit(VoxelEdit::set(at(40, -1, 16), Voxel::AIR));
    visit(&mut scene, anchor, 1000.0);
    assert_eq!((scene.voxel(at(0, -1, 0)), scene.has(ChunkCoord::new(1, -1, 0))), (GOLD, false));

    visit(&mut scene, anchor, 16.0);
    scene.world.trigger(UnloadPrimaryMap);
    scene.settle();
    assert_eq!([scene.voxel(at(0, -1, 0)), scene.voxel(at(40, -1, 16))], [ROCK, Voxel::AIR]);
    scene.assert_in_step();
}

#[test]
fn an_unloaded_chunk_of_the_active_map_is_air_until_the_map_goes() {
    let (mut scene, _) = settled();
    scene.load_map(&[(GROUND, GOLD)]);
    scene.edits().unload_chunk(GROUND);
    scene.settle();
    assert!(!scene.has(GROUND) && !scene.streaming().is_pending(GROUND));
    scene.world.trigger(UnloadPrimaryMap);
    assert_eq!(scene.settle().loaded, [GROUND]);
}
