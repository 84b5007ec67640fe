//! What a save holds of the terrain and the map.

use tempfile::tempdir;

use crate::save_format::{rows_in, stored_bytes};
use crate::saved_entities::*;
use crate::scene::*;

pub fn with_map(material: u16) -> Simulation {
    let mut sim = empty();
    sim.world_mut().trigger(plateau(material));
    sim
}

pub fn with_hills(seed: u64) -> Simulation {
    let mut sim = empty();
    sim.world_mut().resource_mut::<Streaming>().set_source(NoiseTerrain::new(seed));
    sim
}

#[test]
fn only_chunks_that_differ_from_their_source_are_stored_and_compressed() {
    let folder = tempdir().unwrap();
    let mut sim = create(with_hills(1), &folder);
    sim.world_mut().spawn((Anchor, StreamingRange(40.0), WorldPos::ZERO));
    run(&mut sim, 10);
    let undone = voxel(-5, -5, -5);
    let original = sim.voxel(undone);
    sim.edit(VoxelEdit::set(undone, Voxel(77)));
    sim.edit(VoxelEdit::set(voxel(5, 5, 5), Voxel(77)));
    run(&mut sim, 1);
    save(&mut sim);
    sim.edit(VoxelEdit::set(undone, original));
    run(&mut sim, 1);
    sim.close_save().unwrap();

    assert!(sim.world().resource::<ChunkIndex>().len() > 10);
    assert_eq!(rows_in(&folder, "chunks"), 1);
    let plain = chunk_at(sim.world(), ChunkCoord::new(0, 0, 0)).unwrap().to_bytes().len();
    assert!(stored_bytes(&folder, "chunks") < plain, "{} of {plain}", stored_bytes(&folder, "chunks"));
}

#[test]
fn edits_come_back_whether_they_were_loaded_streamed_out_waiting_or_queued() {
    let folder = tempdir().unwrap();
    let places = [voxel(0, 5, 0), voxel(500, 5, 0), voxel(-900, 5, 0), voxel(503, 5, 0)];
    let mut sim = create(with_hills(1), &folder);
    let anchor = sim.world_mut().spawn((Tag(0), Anchor, StreamingRange(8.0), places[0].center())).id();
    run(&mut sim, 3);
    places[..3].iter().for_each(|place| sim.edit(VoxelEdit::set(*place, Voxel(77))));
    run(&mut sim, 1);
    sim.world_mut().entity_mut(anchor).insert(places[1].center());
    run(&mut sim, 3);
    sim.edit(VoxelEdit::set(places[3], Voxel(77)));
    drop(sim);

    for _ in 0..2 {
        let mut sim = resume_in(with_hills(1), &folder);
        for place in places {
            let anchor = tagged(&sim, 0);
            sim.world_mut().entity_mut(anchor).insert(place.center());
            run(&mut sim, 3);
            assert_eq!(sim.voxel(place), Voxel(77));
        }
    }
}

#[test]
fn resuming_undoes_the_edits_that_the_simulation_had() {
    let folder = tempdir().unwrap();
    let mut sim = create(game_world(1), &folder);
    sim.edit(VoxelEdit::set(voxel(3, 63, 3), Voxel::AIR));
    run(&mut sim, 1);
    sim.close_save().unwrap();
    let hash = sim.voxel_hash();

    sim.world_mut().spawn((Anchor, StreamingRange(40.0), WorldPos::ZERO));
    run(&mut sim, 10);
    for place in [voxel(4, 63, 4), voxel(40, 63, 4), voxel(0, 200, 0), voxel(1, 1, 1), voxel(900, 1, 1)] {
        sim.edit(VoxelEdit::set(place, Voxel(77)));
    }
    run(&mut sim, 1);
    let mut sim = resume_in(sim, &folder);
    assert_eq!((sim.tick_count(), sim.voxel_hash()), (1, hash));
    run(&mut sim, 2);
    drop(sim);
    assert_eq!(resume_in(game_world(1), &folder).voxel_hash(), hash);
}

#[test]
fn a_maps_actors_come_back_once_and_go_with_the_map() {
    let folder = tempdir().unwrap();
    let mut sim = create(with_map(1), &folder);
    sim.world_mut().trigger(ReloadPrimaryMap);
    run(&mut sim, 1);
    let world = sim.world_mut();
    let root = world.resource::<ActiveMap>().root().unwrap();
    let (player, npc) =
        (world.iter_component::<Player>().next().unwrap().0, world.iter_component::<Npc>().next().unwrap().0);
    world.entity_mut(player).insert(CharacterController::walking(Vec3::X));
    world.entity_mut(npc).remove::<(PhysicsBody, CharacterController)>();
    world.entity_mut(root).insert(Health(50));
    world.spawn((Tag(1), ChildOf(root)));
    sim.edit(VoxelEdit::set(voxel(20, 63, 20), Voxel::AIR));
    sim.edit(VoxelEdit::set(voxel(20, 99, 20), Voxel(2)));
    run(&mut sim, 20);
    sim.close_save().unwrap();

    drop(resume_in(with_map(1), &folder));
    let mut resumed = resume_in(with_map(1), &folder);
    assert_eq!((describe(&resumed), resumed.voxel_hash()), (describe(&sim), sim.voxel_hash()));
    let root = resumed.world().resource::<ActiveMap>().root().unwrap();
    assert_eq!((resumed.world().get(root), count::<PrimaryMap>(&resumed)), (Some(&Health(50)), 1));
    assert_eq!(resumed.world_mut().resource_mut::<NpcIdCounter>().allocate(), 2);

    resumed.world_mut().trigger(UnloadPrimaryMap);
    run(&mut resumed, 1);
    assert_eq!(resumed.world().entity_count(), 0);
    drop(resumed);
    assert_eq!(resume_in(empty(), &folder).world().entity_count(), 0);
}

#[test]
fn a_killed_npc_stays_dead() {
    let folder = tempdir().unwrap();
    let mut sim = create(with_map(1), &folder);
    let npc = sim.world().iter_component::<Npc>().next().unwrap().0;
    sim.world_mut().despawn(npc);
    drop(sim);
    let resumed = resume_in(with_map(1), &folder);
    assert_eq!((count::<Player>(&resumed), count::<Npc>(&resumed)), (1, 0));
}

#[cfg(feature = "vox")]
#[test]
fn a_map_file_is_known_by_its_content_and_not_its_path() {
    let folder = tempdir().unwrap();
    let (dir, paths) = (folder.path().join("save"), ["a.vox", "b.vox"].map(|name| folder.path().join(name)));
    let map = MapData::from_chunks([(ChunkCoord::new(0, 0, 0), ChunkVoxelData::uniform(Voxel(1)))]);
    let loading = |path| {
        map.write_vox(path).unwrap();
        let mut sim = empty();
        sim.world_mut().trigger(LoadPrimaryMap::file(path));
        sim
    };
    assert_eq!(SaveInfo::read(&dir), Ok(None));
    run(&mut create(loading(&paths[0]), &dir), 4);
    let info = SaveInfo::read(&dir).unwrap().unwrap();
    assert_eq!((info.tick, info.map.as_ref(), info.source), (4, Some(&paths[0]), None));
    assert_eq!(resume_in(loading(&paths[1]), &dir).tick_count(), 4);
}

#[test]
fn sky_beside_the_map_that_was_built_in_and_cleared_is_still_the_maps_after_a_resume() {
    let start = || {
        let mut sim = with_map(1);
        let far_rock = [(ChunkCoord::new(9, 0, 0), ChunkVoxelData::uniform(Voxel(1)))];
        sim.world_mut().resource_mut::<Streaming>().set_source(MapData::from_chunks(far_rock));
        sim
    };
    let (folder, cell) = (tempdir().unwrap(), voxel(20, 70, 20));
    let mut sim = create(start(), &folder);
    sim.world_mut().spawn((Anchor, StreamingRange(40.0), cell.center()));
    for material in [Voxel(2), Voxel::AIR] {
        sim.edit(VoxelEdit::set(cell, material));
        run(&mut sim, 1);
    }
    sim.close_save().unwrap();

    let mut sim = resume_in(start(), &folder);
    sim.edit(VoxelEdit::set(cell, Voxel(2)));
    run(&mut sim, 2);
    assert_eq!(sim.voxel(cell), Voxel(2));
    sim.world_mut().trigger(ReloadPrimaryMap);
    run(&mut sim, 2);
    assert_eq!(sim.voxel(cell), Voxel::AIR);
}
