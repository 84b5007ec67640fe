//! Edited chunks leave memory once they are durable, and come back as they were.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use crate::disk::*;
use crate::scene::*;

const GOLD: Voxel = Voxel(9);
const AWAY: f64 = 5000.0;

/// An edit of the ground, one of the sky, and one that waits at x = 1,000. The anchor ends up far from all.
fn edited(config: SaveConfig) -> Simulation {
    let mut sim = opened(config);
    go(&mut sim, 16.0);
    [voxel(3, -1, 3), voxel(3, 5, 3), voxel(1000, -1, 3)].into_iter().for_each(|at| sim.edit(VoxelEdit::set(at, GOLD)));
    run(&mut sim, 1);
    go(&mut sim, AWAY);
    sim
}

#[track_caller]
fn assert_edited(sim: &mut Simulation) {
    go(sim, 16.0);
    assert_eq!([voxel(3, -1, 3), voxel(3, 5, 3), voxel(4, -1, 3)].map(|at| sim.voxel(at)), [GOLD, GOLD, ROCK]);
    go(sim, 1000.0);
    assert_eq!(sim.voxel(voxel(1000, -1, 3)), GOLD);
}

#[test]
fn a_durable_chunk_is_read_back_from_the_save_and_never_on_the_ticks_thread() {
    let disk = Arc::new(Disk::default());
    let mut sim = edited(disk.config());
    let hash = sim.voxel_hash();
    page_out(&mut sim);
    assert_eq!((disk.rows("chunks"), sim.voxel_hash()), (3, hash));
    assert!(sim.world().resource::<Streaming>().is_pending(ChunkCoord::new(0, 0, 0)));
    streaming(&mut sim).set_in_step(false);
    disk.take_reads("chunks");
    assert_edited(&mut sim);
    assert_eq!(disk.take_reads("chunks"), [0, 3]);
}

#[test]
fn a_chunk_stays_in_memory_for_as_long_as_the_disk_is_full() {
    let disk = Arc::new(Disk::default());
    let mut sim = edited(disk.config());
    disk.full.store(true, SeqCst);
    assert!(matches!(sim.request_save().unwrap().wait(), Err(SaveError::DiskFull { .. })));
    assert_edited(&mut sim);
    disk.full.store(false, SeqCst);
    drop(sim);
    assert_edited(&mut opened(disk.config()));
}

#[test]
fn opening_a_large_save_reads_no_chunk_and_edits_wait_without_reading_one() {
    let disk = Arc::new(Disk::default());
    drop(edited(disk.config()));
    disk.take_reads("chunks");
    let mut sim = opened(disk.config().small_up_to(0));
    sim.edit(VoxelEdit::set(voxel(5, 5, 5), GOLD));
    run(&mut sim, 5);
    assert_eq!(disk.take_reads("chunks"), [0, 0]);
    page_out(&mut sim);
    assert_edited(&mut sim);
    go(&mut sim, 16.0);
    assert_eq!(sim.voxel(voxel(5, 5, 5)), GOLD);
}

#[test]
fn sky_that_is_built_in_out_of_range_unloads_with_or_without_a_map() {
    for has_map in [false, true] {
        let mut sim = flat();
        if has_map {
            sim.world_mut().trigger(plateau(5));
        }
        go(&mut sim, 16.0);
        sim.edit(VoxelEdit::set(voxel(3000, 5, 3), GOLD));
        run(&mut sim, 30);
        let coord = voxel(3000, 5, 3).chunk();
        assert!(chunk_at(sim.world(), coord).is_none() && sim.world().resource::<Streaming>().is_pending(coord));
        sim.world_mut().spawn((Anchor, at(3000.0, 0.0, 0.0)));
        run(&mut sim, 30);
        assert_eq!(sim.voxel(voxel(3000, 5, 3)), GOLD);
    }
}

#[test]
fn clearing_the_source_loads_what_is_paged_and_discarding_edits_deletes_it() {
    let disk = Arc::new(Disk::default());
    let mut sim = edited(disk.config());
    page_out(&mut sim);
    let (paged, hash) = (sim.snapshot(), sim.voxel_hash());
    streaming(&mut sim).clear_source();
    run(&mut sim, 1);
    let places = [voxel(3, -1, 3), voxel(4, -1, 3), voxel(3, 5, 3), voxel(1000, -1, 3), voxel(1001, -1, 3)];
    assert_eq!(places.map(|at| sim.voxel(at)), [GOLD, ROCK, GOLD, GOLD, Voxel::AIR]);
    page_out(&mut sim);

    sim.restore(&paged).unwrap();
    streaming(&mut sim).discard_edits();
    run(&mut sim, 1);
    assert_eq!(sim.voxel_hash(), flat().voxel_hash());
    page_out(&mut sim);
    assert_eq!([disk.rows("chunks"), disk.rows("sky"), disk.rows("index/chunks")], [0; 3]);

    sim.restore(&paged).unwrap();
    assert_eq!(sim.voxel_hash(), hash);
    drop(sim);
    assert_edited(&mut opened(disk.config()));
}

#[test]
fn a_small_save_returns_to_memory_when_it_is_closed_and_a_large_one_is_read_until_it_changes() {
    let (disk, folder) = (Arc::new(Disk::default()), tempfile::tempdir().unwrap());
    let large = || SaveConfig::new(&folder).small_up_to(0);
    let mut sim = edited(disk.config());
    sim.close_save().unwrap();
    disk.tables.lock().unwrap().clear();
    sim.open_save(large()).unwrap();
    sim.close_save().unwrap();
    let closed = sim.snapshot();
    assert_edited(&mut sim);
    assert_edited(&mut opened(large()));

    sim.restore(&closed).unwrap();
    let mut errors = sim.world_mut().message_cursor::<VoxelErrorEvent>();
    go(&mut sim, 16.0);
    assert!(sim.world().resource::<Streaming>().is_pending(ChunkCoord::new(0, -1, 0)));
    assert!(errors.read(sim.world()).next().unwrap().to_string().contains("has changed since"));
    assert!(sim.open_save(disk.config()).unwrap_err().to_string().contains("has changed since"));
    assert_eq!(sim.open_save(large()), Ok(SaveStart::Resumed));
    assert_edited(&mut sim);
}

#[test]
fn a_damaged_record_is_named_stays_pending_and_is_never_overwritten() {
    let disk = Arc::new(Disk::default());
    drop(edited(disk.config()));
    disk.damage("chunks");
    let (damaged, ground) = (disk.tables.lock().unwrap()["chunks"].clone(), ChunkCoord::new(0, -1, 0));
    let names_it = |text: String| text.contains(&format!("the chunk at {ground}: its checksum fails"));
    assert!(names_it(flat().open_save(disk.config()).unwrap_err().to_string()));

    for round in 0..2 {
        let mut sim = opened(disk.config().small_up_to(0));
        let mut errors = sim.world_mut().message_cursor::<VoxelErrorEvent>();
        let body = sim.world_mut().spawn((NeverSave, at(9.0, 0.6, 9.0), chest())).id();
        sim.edit(VoxelEdit::set(voxel(6 + round, -1, 6), GOLD));
        go(&mut sim, 16.0);
        assert!(errors.read(sim.world()).any(|error| names_it(error.to_string())));
        assert!(sim.world().resource::<Streaming>().failed().any(|coord| coord == ground));
        assert!(sim.world().get::<Held>(body).is_some());
        assert!(names_it(sim.check_save().unwrap().wait().unwrap_err().to_string()));
        sim.close_save().unwrap();
        assert_eq!(disk.tables.lock().unwrap()["chunks"], damaged);
    }

    let replaced = disk.copy();
    let mut sim = opened(replaced.config().small_up_to(0));
    sim.world_mut().resource_mut::<VoxelEdits>().insert_chunk(ground, ChunkVoxelData::uniform(GOLD));
    run(&mut sim, 1);
    page_out(&mut sim);
    let kept = replaced.tables.lock().unwrap()["damaged/chunks"].clone().pop_first().unwrap();
    assert_eq!(damaged[&kept.0], kept.1);

    disk.damage("chunks");
    let mut sim = opened(disk.config());
    run(&mut sim, 5);
    assert_eq!([6, 7].map(|x| sim.voxel(voxel(x, -1, 6))), [GOLD; 2], "the edits that waited meanwhile");
    assert_edited(&mut sim);
    page_out(&mut sim);
    assert_eq!(disk.rows("waiting/chunks"), 0);
}

#[test]
fn a_record_that_has_gone_missing_does_not_pass_for_unedited_ground() {
    let disk = Arc::new(Disk::default());
    drop(edited(disk.config()));
    disk.tables.lock().unwrap().remove("chunks");
    let mut sim = opened(disk.config().small_up_to(0));
    let mut errors = sim.world_mut().message_cursor::<VoxelErrorEvent>();
    go(&mut sim, 16.0);
    assert_eq!(errors.read(sim.world()).filter(|error| error.to_string().contains("it is missing")).count(), 2);
    sim.abandon_save();
    assert!(matches!(flat().open_save(disk.config()), Err(SaveError::Damaged { .. })));
}

#[test]
fn paged_ground_that_a_new_source_has_as_air_still_comes_back() {
    for ticks_before_the_save in [0, 1] {
        let (disk, mut resumed) = (Arc::new(Disk::default()), flat());
        let mut sim = edited(disk.config());
        page_out(&mut sim);
        [&mut sim, &mut resumed].into_iter().for_each(|sim| streaming(sim).set_source(Layer(-3)));
        (0..ticks_before_the_save).for_each(|_| sim.tick());
        sim.request_save().unwrap().wait().unwrap();
        resumed.open_save(disk.copy().config()).unwrap();
        [sim, resumed].iter_mut().for_each(assert_edited);
    }
}
