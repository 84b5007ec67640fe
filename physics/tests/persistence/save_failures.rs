//! Each way for a save to fail gives a clear error, and destroys nothing.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serializer;
use tempfile::{TempDir, tempdir};

use crate::child;
use crate::save_format::overwrite;
use crate::save_terrain::{with_hills, with_map};
use crate::saved_entities::*;
use crate::scene::*;

fn file(dir: impl AsRef<Path>) -> PathBuf {
    dir.as_ref().join("world.redb")
}

fn small_save(sim: Simulation) -> TempDir {
    let folder = tempdir().unwrap();
    let mut sim = create(sim, &folder);
    spawn_one_of_everything(sim.world_mut());
    run(&mut sim, 5);
    folder
}

/// Checks that the attempt leaves the file and the simulation's content as they were.
#[track_caller]
fn refusal(mut sim: Simulation, config: SaveConfig, dir: impl AsRef<Path>) -> SaveError {
    sim.world_mut().spawn((Tag(99), at(0.0, 90.0, 0.0), chest()));
    sim.edit(VoxelEdit::set(voxel(0, 80, 0), Voxel(9)));
    sim.tick();
    let state =
        |sim: &Simulation| (fs::read(file(&dir)).ok(), describe(sim), sim.voxel_hash(), sim.world().entity_count());
    let before = state(&sim);
    let error = sim.open_save(config).unwrap_err();
    assert!(state(&sim) == before, "something changed, with: {error}");
    assert_eq!(sim.durable_tick(), None);
    run(&mut sim, 1);
    error
}

#[test]
fn a_different_map_or_source_is_refused_by_name() {
    let (on_map, on_hills, on_nothing) = (small_save(with_map(1)), small_save(with_hills(1)), small_save(empty()));
    let mut moved = empty();
    moved.world_mut().trigger(plateau(1).at(voxel(1, 0, 0)));
    let hills = NoiseTerrain::new(1).identity();
    let cases = [
        (&on_map, with_map(2), "plateau"),
        (&on_map, moved, "plateau"),
        (&on_map, empty(), "no map"),
        (&on_nothing, with_map(1), "no map"),
        (&on_hills, with_hills(2), &hills),
        (&on_hills, empty(), "no streaming source"),
    ];
    for (folder, sim, named) in cases {
        let error = refusal(sim, config(folder), folder);
        assert!(matches!(error, SaveError::DifferentMap { .. }) && error.to_string().contains(named), "{error}");
    }
    assert_eq!(resume_in(with_map(1), &on_map).tick_count(), 5);
}

#[test]
fn no_save_is_made_for_a_map_that_fails_to_load() {
    let folder = tempdir().unwrap();
    let mut sim = empty();
    sim.world_mut().trigger(LoadPrimaryMap::file(folder.path().join("missing.vox")));
    assert!(matches!(sim.open_save(config(&folder)), Err(SaveError::MapNotLoaded { .. })));
    assert!(!file(&folder).exists());
}

#[test]
fn a_newer_version_is_refused() {
    let folder = small_save(empty());
    overwrite(&folder, "meta", b"version", &3u32.to_be_bytes());
    overwrite(&folder, "meta", b"header", b"of another shape");
    let error = refusal(empty(), config(&folder), &folder);
    assert!(matches!(error, SaveError::NewerVersion { found: 3, supported: 2, .. }), "{error}");

    // Each of redb's two commit slots starts with the version of its own format.
    let mut bytes = fs::read(file(&folder)).unwrap();
    (bytes[64], bytes[192]) = (9, 9);
    fs::write(file(&folder), bytes).unwrap();
    let error = refusal(empty(), config(&folder), &folder);
    assert!(matches!(error, SaveError::NewerVersion { found: 9, .. }), "{error}");
}

#[test]
fn a_truncated_or_foreign_file_is_refused() {
    let folder = small_save(with_floor());
    let whole = fs::read(file(&folder)).unwrap();
    fs::remove_file(file(&folder)).unwrap();
    drop(redb::Database::create(file(&folder)).unwrap());
    let other_database = fs::read(file(&folder)).unwrap();
    for bytes in
        [&[], &whole[..9], &whole[..400], &whole[..4096], &whole[..whole.len() / 2], &[7; 9000], &other_database[..]]
    {
        fs::write(file(&folder), bytes).unwrap();
        let error = refusal(empty(), config(&folder), &folder);
        assert!(matches!(error, SaveError::Damaged { .. }), "{} bytes: {error}", bytes.len());
    }
}

#[test]
fn a_flipped_bit_is_refused_or_harmless() {
    let (folder, unclosed) = (small_save(with_floor()), tempdir().unwrap());
    let mut sim = resume(&folder);
    run(&mut sim, 5);
    save(&mut sim);
    let as_if_killed = fs::read(file(&folder)).unwrap();
    sim.abandon_save();
    let expected = (10, describe(&sim), sim.voxel_hash());

    let (mut dice, mut refused) = (Dice(1), 0);
    for whole in [fs::read(file(&folder)).unwrap(), as_if_killed] {
        let used = Vec::from_iter((0..whole.len()).filter(|&at| whole[at] != 0));
        for round in 0..120 {
            let mut bytes = whole.clone();
            let at =
                if round % 3 == 0 { dice.below(320) as usize } else { used[dice.below(used.len() as u64) as usize] };
            bytes[at] ^= 1 << dice.below(8);
            fs::write(file(&unclosed), &bytes).unwrap();
            let mut sim = empty();
            match sim.open_save(config(&unclosed)) {
                Ok(_) => assert!(
                    (sim.tick_count(), describe(&sim), sim.voxel_hash()) == expected,
                    "byte {at} gives tick {}",
                    sim.tick_count()
                ),
                Err(SaveError::Damaged { .. }) => refused += 1,
                Err(SaveError::NewerVersion { .. }) if [64, 192].contains(&at) => refused += 1,
                Err(other) => panic!("byte {at}: {other}"),
            }
            sim.abandon_save();
        }
    }
    assert!(refused > 40, "{refused}");
}

#[test]
fn a_damaged_record_is_refused() {
    let cases: [(&str, &[u8], &[u8]); 6] = [
        ("chunks", &[0; 24], &[255, 255, 255, 255, 0]),
        ("chunks", &[0; 24], &[2, 0, 0, 0, 0x20, 1, 9]),
        ("chunks", &[0; 5], &[]),
        ("meta", b"queue", &[]),
        ("meta", b"header", &[0xc1]),
        ("component/tag", &[0; 15], &[1]),
    ];
    for (table, key, value) in cases {
        let folder = small_save(empty());
        overwrite(&folder, table, key, value);
        let error = refusal(empty(), config(&folder), &folder);
        assert!(matches!(error, SaveError::Damaged { .. }), "{error}");
    }
}

#[test]
fn a_value_of_another_type_is_refused_by_name() {
    let folder = small_save(with_map(1));
    let error = refusal(with_map(1), SaveConfig::new(&folder).component::<Grudges>("health"), &folder);
    assert!(matches!(&error, SaveError::Value { name, .. } if name == "health"), "{error}");
}

#[test]
fn a_value_that_cannot_be_encoded_holds_saves_back_until_it_is_mended() {
    #[derive(Component, Clone, Deserialize)]
    struct Moody(u8);

    impl Serialize for Moody {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            assert_ne!(self.0, 2, "a bug in the game");
            if self.0 == 0 { serializer.serialize_u8(0) } else { Err(serde::ser::Error::custom("not today")) }
        }
    }

    let folder = tempdir().unwrap();
    let mut sim = empty();
    sim.open_save(config(&folder).component::<Moody>("moody")).unwrap();
    let [mended, despawned] = [1, 2].map(|tag| sim.world_mut().spawn((Tag(tag), Moody(1))).id());
    for _ in 0..2 {
        sim.tick();
        let error = sim.close_save().unwrap_err().to_string();
        assert!(error.contains("moody") && error.contains("not today"), "{error}");
        sim.world_mut().entity_mut(mended).insert(Moody(0));
    }
    sim.world_mut().despawn(despawned);
    save(&mut sim);

    sim.world_mut().entity_mut(mended).insert((Tag(3), Moody(2)));
    sim.tick();
    assert!(sim.close_save().unwrap_err().to_string().contains("a bug in the game"));
    drop(sim);
    let resumed = resume(&folder);
    assert_eq!((resumed.tick_count(), describe(&resumed)), (2, vec!["Tag(1) ".to_owned()]));
}

#[test]
fn misuse_is_an_error() {
    let (folder, mut sim) = (tempdir().unwrap(), empty());
    assert_eq!(
        (sim.request_save().err(), sim.close_save().err()),
        (Some(SaveError::NotOpen), Some(SaveError::NotOpen))
    );
    for name in ["", "esker.WorldPos", "tag"] {
        assert!(matches!(sim.open_save(config(&folder).component::<Health>(name)), Err(SaveError::InvalidName { .. })));
    }
    let not_a_folder = folder.path().join("file");
    fs::write(&not_a_folder, "mine").unwrap();
    assert!(sim.open_save(config(&not_a_folder)).unwrap_err().to_string().contains("file"));
    assert_eq!(fs::read(&not_a_folder).unwrap(), b"mine");
    assert!(matches!(create(sim, &folder).open_save(config(&folder)), Err(SaveError::AlreadyOpen { .. })));
}

#[test]
fn a_second_process_is_refused_and_the_first_goes_on() {
    let refused = |dir: &Path| {
        assert!(matches!(empty().open_save(config(dir)), Err(SaveError::InUse { .. })));
        assert!(matches!(SaveInfo::read(dir), Err(SaveError::InUse { .. })));
    };
    if let Some(dir) = child::argument() {
        return refused(dir.as_ref());
    }
    let folder = small_save(empty());
    let mut sim = resume(&folder);
    refused(folder.path());
    child::run("save_failures::a_second_process_is_refused_and_the_first_goes_on", folder.path());
    run(&mut sim, 1);
    sim.close_save().unwrap();
    assert_eq!(resume(&folder).tick_count(), 6);
}

/// Permissions do not bind root, so the test runs in a child that gives that up.
#[cfg(unix)]
#[test]
fn a_read_only_folder_is_refused() {
    use std::os::unix::fs::PermissionsExt;

    const NOBODY: libc::uid_t = 65534;
    if child::argument().is_none() {
        return drop(child::run("save_failures::a_read_only_folder_is_refused", "unprivileged"));
    }
    // SAFETY: these calls take no pointers.
    assert!(unsafe { libc::geteuid() != 0 || libc::setuid(NOBODY) == 0 });
    let set_mode = |path: &Path, mode| fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
    let assert_refused = |dir: &Path| {
        let error = refusal(empty(), config(dir), dir);
        assert!(matches!(error, SaveError::ReadOnly { .. }), "{error}");
    };
    let (vacant, saved) = (tempdir().unwrap(), small_save(empty()));
    set_mode(vacant.path(), 0o555);
    assert_refused(vacant.path());
    assert_refused(&vacant.path().join("inner"));
    set_mode(&file(&saved), 0o444);
    assert_refused(saved.path());
    assert_eq!(SaveInfo::read(&saved).unwrap().unwrap().tick, 5);
    set_mode(&file(&saved), 0o644);
    assert_eq!(resume(&saved).tick_count(), 5);
}

/// A limit on the size of files, in a child, makes writes fail as they do on a full disk.
#[cfg(unix)]
#[test]
fn a_full_disk_keeps_the_last_save_and_the_next_one_catches_up() {
    fn limit_files_to(bytes: u64) {
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: `limit` outlives the calls, and ignoring a signal installs no handler.
        unsafe {
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
            assert_eq!(libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit), 0);
            limit.rlim_cur = limit.rlim_max.min(bytes as libc::rlim_t);
            assert_eq!(libc::setrlimit(libc::RLIMIT_FSIZE, &limit), 0);
        }
    }

    if child::argument().is_none() {
        return drop(child::run(
            "save_failures::a_full_disk_keeps_the_last_save_and_the_next_one_catches_up",
            "limited",
        ));
    }
    let (folder, copy) = (tempdir().unwrap(), tempdir().unwrap());
    limit_files_to(1000);
    assert!(matches!(refusal(empty(), config(&folder), &folder), SaveError::DiskFull { .. }));
    limit_files_to(u64::MAX);
    let mut sim = create(with_floor(), &folder);
    let mut events = sim.world_mut().message_cursor::<SaveEvent>();

    // Growing the file fails, then writing some of its pages, then writing any but the header.
    for share in [1.0, 0.5, 0.0] {
        run(&mut sim, 1);
        save(&mut sim);
        let (tick, durable) = (sim.tick_count(), (describe(&sim), sim.voxel_hash()));
        limit_files_to(((fs::metadata(file(&folder)).unwrap().len() as f64 * share) as u64).max(4096));
        for round in 0..2 {
            let tags = 20_000 * (tick + round)..20_000 * (tick + round + 1);
            sim.world_mut().spawn_batch(tags.map(Tag));
            sim.edit(VoxelEdit::set(voxel(40 * (tick + round) as i64, 0, 0), Voxel(2)));
            run(&mut sim, 1);
            let error = sim.close_save().unwrap_err();
            assert!(matches!(error, SaveError::DiskFull { .. }), "{error}");
            assert_eq!(sim.durable_tick(), Some(tick));
            assert!(matches!(empty().open_save(config(&folder)), Err(SaveError::InUse { .. })));
        }
        assert!(
            events
                .read(sim.world())
                .any(|event| matches!(event, SaveEvent::Failed { tick: failed, .. } if *failed == tick + 1))
        );
        limit_files_to(u64::MAX);
        fs::copy(file(&folder), file(&copy)).unwrap();
        let resumed = resume(&copy);
        assert!((describe(&resumed), resumed.voxel_hash()) == durable);
    }
    sim.close_save().unwrap();
    let resumed = resume(&folder);
    assert!((describe(&resumed), resumed.voxel_hash()) == (describe(&sim), sim.voxel_hash()));
}

#[test]
#[cfg(unix)]
fn a_save_whose_folder_or_file_has_gone_says_so_and_catches_up_when_it_is_back() {
    let parent = tempdir().unwrap();
    let (folder, aside) = (parent.path().join("save"), parent.path().join("aside"));
    for (moved, replaced) in [(folder.clone(), false), (folder.clone(), true), (file(&folder), false)] {
        let mut sim = create(empty(), &folder);
        fs::rename(&moved, &aside).unwrap();
        if replaced {
            drop(create(empty(), &folder));
        }
        sim.world_mut().spawn(Tag(1));
        sim.tick();
        assert!(sim.close_save().unwrap_err().to_string().contains("deleted, moved or replaced"));
        if replaced {
            fs::remove_dir_all(&folder).unwrap();
        }
        fs::rename(&aside, &moved).unwrap();
        sim.close_save().unwrap();
        assert_eq!(describe(&resume(&folder)), ["Tag(1) "]);
        fs::remove_dir_all(&folder).unwrap();
    }
}

#[test]
fn what_a_save_confirms_comes_back_and_what_would_not_is_refused() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Place {
        At(WorldPos),
        Named(String),
    }
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Home {
        door: WorldPos,
    }
    #[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(tag = "kind")]
    enum Order {
        Go {
            to: Place,
            #[serde(flatten)]
            home: Home,
        },
        Pay {
            amount: u128,
        },
    }

    let folder = tempdir().unwrap();
    let [mut first, mut second] = [empty(), empty()];
    let config = || config(&folder).component::<Order>("order");
    first.open_save(config()).unwrap();
    let worker = first.world_mut().spawn(Order::Pay { amount: 1 }).id();
    first.tick();
    let error = first.close_save().unwrap_err().to_string();
    assert!(error.contains("order") && error.contains("would not be read back"), "{error}");

    let order = Order::Go { to: Place::At(WorldPos::new(-1 << 70, 2, 3)), home: Home { door: at(4.0, 5.0, 6.0) } };
    first.world_mut().entity_mut(worker).insert(order.clone());
    first.close_save().unwrap();
    second.open_save(config()).unwrap();
    assert_eq!(Vec::from_iter(second.world().iter_component::<Order>().map(|(_, order)| order)), [&order]);
}
