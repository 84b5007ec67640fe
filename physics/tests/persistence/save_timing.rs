//! When saves happen, what they cost, and how the caller learns of them.

use std::sync::Mutex;
use std::thread::{self, ThreadId};

use serde::Serializer;
use tempfile::tempdir;

use crate::saved_entities::*;
use crate::scene::*;

fn saved_tick(dir: impl AsRef<std::path::Path>) -> u64 {
    SaveInfo::read(dir).unwrap().unwrap().tick
}

#[test]
fn a_periodic_save_is_announced_once_it_is_durable() {
    let folder = tempdir().unwrap();
    let mut sim = empty();
    let mut events = sim.world_mut().message_cursor::<SaveEvent>();
    assert_eq!(sim.durable_tick(), None);
    sim.open_save(config(&folder).every(10)).unwrap();
    for expected in [10, 20] {
        run(&mut sim, 9);
        assert_eq!(sim.durable_tick(), Some(expected - 10));
        run(&mut sim, 1);
        while sim.durable_tick() != Some(expected) {
            thread::yield_now();
        }
    }
    run(&mut sim, 1);
    assert!(events.read(sim.world()).cloned().eq([0, 10, 20].map(|tick| SaveEvent::Durable { tick })));
    sim.abandon_save();
    assert_eq!(saved_tick(&folder), 20);
}

#[test]
fn a_system_can_request_a_save() {
    let folder = tempdir().unwrap();
    let mut sim = create(empty(), &folder);
    let mut events = sim.world_mut().message_cursor::<SaveEvent>();
    sim.add_systems(Stage::BeforePhysics, |tick: Res<TickCount>, mut requests: MessageWriter<SaveRequest>| {
        if tick.get() == 4 {
            requests.write(SaveRequest);
        }
    });
    run(&mut sim, 9);
    sim.abandon_save();
    assert_eq!((saved_tick(&folder), events.read(sim.world()).last()), (5, Some(&SaveEvent::Durable { tick: 5 })));
}

#[test]
fn a_save_holds_the_tick_that_it_was_requested_at() {
    let folder = tempdir().unwrap();
    let mut sim = create(with_floor(), &folder);
    let body = sim.world_mut().spawn((Tag(1), at(0.0, 9.0, 0.0), chest())).id();
    run(&mut sim, 3);
    let (ticket, expected) = (sim.request_save().unwrap(), (describe(&sim), sim.voxel_hash()));
    sim.world_mut().entity_mut(body).insert(Tag(2));
    sim.edit(VoxelEdit::set(voxel(0, -1, 0), Voxel::AIR));
    run(&mut sim, 3);
    assert_eq!((ticket.tick(), ticket.wait(), ticket.outcome()), (3, Ok(()), Some(Ok(()))));
    sim.abandon_save();
    let resumed = resume(&folder);
    assert_eq!((describe(&resumed), resumed.voxel_hash()), expected);
}

#[test]
fn dropping_the_simulation_saves_unless_a_panic_does_it() {
    let folder = tempdir().unwrap();
    run(&mut create(empty(), &folder), 3);
    assert_eq!(saved_tick(&folder), 3);

    let mut sim = resume(&folder);
    sim.add_systems(Stage::AfterPhysics, |tick: Res<TickCount>| assert!(tick.get() < 6, "a bug in the game"));
    assert!(thread::spawn(move || run(&mut sim, 9)).join().is_err());
    assert_eq!(saved_tick(&folder), 3);
}

#[test]
fn a_tick_that_a_caught_panic_cut_short_is_not_saved() {
    let folder = tempdir().unwrap();
    let mut sim = create(empty(), &folder);
    sim.add_systems(Stage::AfterPhysics, |tick: Res<TickCount>| assert!(tick.get() < 6, "a bug in the game"));
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| run(&mut sim, 9))).is_err());
    assert_eq!(sim.close_save(), Err(SaveError::UnfinishedTick));
    drop(sim);
    assert_eq!(saved_tick(&folder), 0);
}

#[test]
fn only_what_changed_is_encoded_and_never_on_the_ticks_thread() {
    static ENCODED: Mutex<Vec<ThreadId>> = Mutex::new(Vec::new());

    #[derive(Component, Resource, Clone, Deserialize)]
    struct Counted;

    impl Serialize for Counted {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            ENCODED.lock().unwrap().push(thread::current().id());
            serializer.serialize_unit_struct("Counted")
        }
    }

    let encoded_by_a_save = |sim: &mut Simulation| {
        save(sim);
        let threads = std::mem::take(&mut *ENCODED.lock().unwrap());
        assert!(!threads.contains(&thread::current().id()));
        threads.len()
    };
    let folder = tempdir().unwrap();
    let config = config(&folder).component::<Counted>("counted").resource::<Counted>("counted");
    let mut sim = empty();
    sim.open_save(config.clone()).unwrap();
    let entities = Vec::from_iter(sim.world_mut().spawn_batch((0..1000).map(|_| Counted)));
    sim.world_mut().insert_resource(Counted);
    assert_eq!(encoded_by_a_save(&mut sim), 1001);
    assert_eq!(encoded_by_a_save(&mut sim), 0);
    sim.world_mut().get_mut::<Counted>(entities[5]).unwrap().set_changed();
    sim.world_mut().entity_mut(entities[6]).insert(Health(1));
    assert_eq!(encoded_by_a_save(&mut sim), 1);
    drop(sim);

    let mut resumed = empty();
    resumed.open_save(config).unwrap();
    assert_eq!(encoded_by_a_save(&mut resumed), 1, "the resource alone");
}

#[test]
fn a_slow_disk_neither_stops_the_ticks_nor_builds_a_queue() {
    static DISK: Mutex<()> = Mutex::new(());

    #[derive(Resource, Clone, Deserialize)]
    struct Slow;

    impl Serialize for Slow {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            drop(DISK.lock());
            serializer.serialize_unit_struct("Slow")
        }
    }

    let folder = tempdir().unwrap();
    let mut sim = empty();
    let mut events = sim.world_mut().message_cursor::<SaveEvent>();
    sim.open_save(config(&folder).every(1).resource::<Slow>("slow")).unwrap();
    let stalled = DISK.lock();
    sim.world_mut().insert_resource(Slow);
    run(&mut sim, 50);
    assert_eq!(sim.durable_tick(), Some(0));
    drop(stalled);
    sim.close_save().unwrap();
    assert!(events.read(sim.world()).cloned().eq([0, 1, 50].map(|tick| SaveEvent::Durable { tick })));
}

#[test]
fn journals_do_not_grow_between_rare_saves() {
    let folder = tempdir().unwrap();
    let mut sim = create(empty(), &folder);
    for tick in 0..1000 {
        let entity = sim.world_mut().spawn(Tag(tick)).id();
        sim.world_mut().despawn(entity);
        sim.tick();
        assert!(sim.stats().journal_entries <= 70);
    }
}
