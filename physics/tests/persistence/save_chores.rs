//! Checking, copying and compacting a save.

use std::fs;

use tempfile::tempdir;

use crate::disk::*;
use crate::save_format::overwrite;
use crate::saved_entities::{config, describe};
use crate::scene::*;

/// Edits that wait for this many chunks, each of which makes a record.
fn dig(sim: &mut Simulation, chunks: i64) {
    (0..chunks).for_each(|n| sim.edit(VoxelEdit::set(voxel(1000 + 32 * n, -1, 0), Voxel(2 + n as u16))));
    run(sim, 1);
}

#[test]
fn a_backup_holds_the_tick_that_it_was_asked_at_and_replaces_no_save() {
    let (folder, backup) = (tempdir().unwrap(), tempdir().unwrap());
    let mut sim = opened(config(&folder).every(1).page_entities());
    sim.world_mut().spawn((Tag(1), at(5000.0, 0.4, 16.0), chest()));
    dig(&mut sim, 100);
    go(&mut sim, 16.0);
    let (ticket, expected) = (sim.back_up_save(&backup).unwrap(), (sim.tick_count(), describe(&sim), sim.voxel_hash()));
    (1..20).for_each(|n| dig(&mut sim, 100 + n));
    ticket.wait().unwrap();
    assert!(sim.back_up_save(&backup).unwrap().wait().unwrap_err().to_string().contains("does not replace"));
    assert!(matches!(sim.back_up_save(&folder).unwrap().wait(), Err(SaveError::InUse { .. })));

    let mut copy = opened(config(&backup));
    assert_eq!((copy.tick_count(), describe(&copy), copy.voxel_hash()), expected);
    go(&mut copy, 5000.0);
    assert_eq!(count::<Tag>(&copy), 1);
}

#[test]
fn compacting_gives_room_back_and_keeps_what_snapshots_need() {
    let folder = tempdir().unwrap();
    let size = || fs::metadata(folder.path().join("world.redb")).unwrap().len();
    let mut sim = opened(config(&folder));
    dig(&mut sim, 3);
    let crowd = Vec::from_iter(sim.world_mut().spawn_batch((0..50_000).map(Tag)));
    page_out(&mut sim);
    crowd.iter().skip(1).for_each(|entity| _ = sim.world_mut().despawn(*entity));
    let (earlier, hash) = (sim.snapshot(), sim.voxel_hash());
    sim.edit(VoxelEdit::set(voxel(1000, -1, 0), Voxel(77)));
    run(&mut sim, 1);
    page_out(&mut sim);
    let before = size();
    sim.compact_save().unwrap().wait().unwrap();
    assert!(size() < before / 2, "{} of {before}", size());

    sim.restore(&earlier).unwrap();
    sim.close_save().unwrap();
    let resumed = opened(config(&folder));
    assert_eq!((resumed.voxel_hash(), count::<Tag>(&resumed)), (hash, 1));
}

#[test]
fn the_full_check_names_damaged_records_and_counts_the_rest() {
    let folder = tempdir().unwrap();
    assert_eq!(SaveInfo::check(&folder), Ok(None));
    dig(&mut opened(config(&folder)), 3);
    assert_eq!(SaveInfo::check(&folder).unwrap().unwrap().tick, 1);
    (0..10_u8).for_each(|n| overwrite(&folder, "resources", &[b'a' + n], b"not sealed"));
    let error = SaveInfo::check(&folder).unwrap_err().to_string();
    assert!(error.contains("\"a\" in the table \"resources\"") && error.contains("and 2 more"), "{error}");
}

#[test]
fn a_flipped_bit_in_a_large_save_is_reported_or_harmless() {
    let (folder, mut dice, mut reported) = (tempdir().unwrap(), Dice(2), 0);
    let (path, large) = (folder.path().join("world.redb"), || config(&folder).small_up_to(0));
    let mut sim = opened(large());
    sim.world_mut().spawn(Tag(1));
    dig(&mut sim, 4);
    drop(sim);
    let whole = fs::read(&path).unwrap();
    // The first chunk's key and its neighbours are in one page.
    let page = whole
        .chunks(4096)
        .position(|page| page.windows(16).any(|key| key == [31, u64::MAX].map(u64::to_be_bytes).as_flattened()))
        .unwrap();
    let used = Vec::from_iter((page * 4096..(page + 1) * 4096).filter(|at| whole[*at] != 0));
    for _ in 0..60 {
        let mut bytes = whole.clone();
        bytes[used[dice.below(used.len() as u64) as usize]] ^= 1 << dice.below(8);
        fs::write(&path, bytes).unwrap();
        let mut sim = flat();
        if sim.open_save(large()).is_err() {
            continue;
        }
        for n in 0..4 {
            let place = voxel(1000 + 32 * n, -1, 0);
            jump(&mut sim, place.x as f64);
            run(&mut sim, 2);
            let failed = sim.world().resource::<Streaming>().failed().any(|coord| coord == place.chunk());
            assert!(failed || sim.voxel(place) == Voxel(2 + n as u16));
            reported += u32::from(failed);
        }
        sim.abandon_save();
    }
    assert!(reported > 30, "{reported}");
}
