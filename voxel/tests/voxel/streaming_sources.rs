//! Sources that are slow, fail, panic, or are made from other things.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, RwLock};

use esker_voxel::prelude::*;

use crate::scene::{GOLD, GROUND, ORIGIN, Plain, ROCK, Scene, at};

/// [`Plain`], after a check that may fail, panic or block.
struct Checked<F>(F);

impl<F: Fn(ChunkCoord) -> Result<(), SourceError> + Send + Sync + 'static> ChunkSource for Checked<F> {
    fn load(&self, coord: ChunkCoord) -> Result<ChunkVoxelData, SourceError> {
        self.0(coord).and_then(|()| Plain.load(coord))
    }

    fn is_air(&self, coord: ChunkCoord) -> bool {
        Plain.is_air(coord)
    }

    fn identity(&self) -> String {
        Plain.identity()
    }
}

#[test]
fn a_source_that_fails_or_panics_names_the_chunk_and_the_rest_goes_on() {
    for (in_step, panics) in [(true, true), (true, false), (false, true), (false, false)] {
        let broken = Arc::new(AtomicBool::new(true));
        let switch = Arc::clone(&broken);
        let mut scene = Scene::streamed(Checked(move |coord| {
            let fails = coord == GROUND && switch.load(Ordering::SeqCst);
            assert!(!(fails && panics), "the disk is on fire");
            if fails { Err("the disk is on fire".into()) } else { Ok(()) }
        }));
        scene.streaming().set_in_step(in_step);
        let anchor = scene.anchor(16.0, 20.0);
        scene.edits().push(VoxelEdit::set(at(0, -1, 0), GOLD));
        let errors = scene.settle().errors;
        assert!(
            matches!(&errors[..], [VoxelErrorEvent::SourceFailed { coord: GROUND, detail, .. }] if detail.contains("on fire"))
        );
        assert!(scene.streaming().is_pending(GROUND) && scene.has(ChunkCoord::new(1, -1, 0)));
        assert_eq!(Vec::from_iter(scene.streaming().failed()), [GROUND]);

        scene.move_to(anchor, 26.0);
        assert_eq!(scene.settle().errors, [], "nobody asked for a retry");
        scene.streaming().retry(GROUND);
        assert_eq!(scene.settle().errors.len(), 1);
        broken.store(false, Ordering::SeqCst);
        scene.streaming().retry_all();
        assert_eq!(scene.settle().loaded, [GROUND]);
        assert_eq!((scene.voxel(at(0, -1, 0)), scene.streaming().failed().count()), (GOLD, 0));

        broken.store(true, Ordering::SeqCst);
        scene.edits().unload_chunk(GROUND);
        scene.settle();
        assert_eq!(scene.voxel(at(0, -1, 0)), GOLD, "an edited chunk needs no source");
    }
}

#[test]
fn a_panic_while_telling_air_is_reported_too() {
    struct Unsure;
    impl ChunkSource for Unsure {
        fn load(&self, coord: ChunkCoord) -> Result<ChunkVoxelData, SourceError> {
            Plain.load(coord)
        }
        fn is_air(&self, _: ChunkCoord) -> bool {
            panic!("no idea")
        }
        fn identity(&self) -> String {
            "unsure".into()
        }
    }
    let mut scene = Scene::streamed(Unsure);
    scene.anchor(16.0, 0.0);
    assert_eq!(scene.settle().errors.len(), 2);
    assert!(scene.streaming().is_pending(ORIGIN));
}

#[test]
fn ticks_and_edits_go_on_while_the_source_blocks() {
    let gate = Arc::new(RwLock::new(()));
    let (closed, passage) = (gate.write().unwrap(), Arc::clone(&gate));
    let mut scene = Scene::new();
    scene.streaming().set_source(Checked(move |_| {
        assert!(rayon::current_thread_index().is_none());
        drop(passage.read());
        Ok(())
    }));
    let anchor = scene.anchor(16.0, 64.0);
    scene.tick();
    let log = scene.edit(VoxelEdit::fill(at(0, 0, 0), at(99, 0, 0), GOLD));
    assert_eq!((log.meshed.len(), scene.has(GROUND)), (4, false));

    scene.move_to(anchor, 5000.0);
    scene.edits().insert_chunk(GROUND, ChunkVoxelData::uniform(GOLD));
    scene.tick();
    drop(closed);
    let log = scene.settle();
    assert!(log.errors.is_empty() && log.loaded.iter().all(|coord| coord.x > 100));
    assert_eq!([scene.voxel(at(0, -1, 0)), scene.voxel(at(5000, -1, 0))], [GOLD, ROCK]);
}

#[test]
fn switching_modes_and_sources_in_flight_loses_and_mixes_nothing() {
    let mut scene = Scene::new();
    scene.streaming().set_source(Plain);
    scene.anchor(16.0, 100.0);
    scene.tick();
    let terrain = NoiseTerrain::new(4);
    scene.streaming().set_source(terrain);
    scene.tick();
    scene.streaming().set_threads(1);
    scene.tick();
    scene.streaming().set_in_step(true);
    scene.settle();
    let mut reference = Scene::streamed(terrain);
    reference.anchor(16.0, 100.0);
    reference.settle();
    assert_eq!(scene.chunks(), reference.chunks());
}

#[test]
fn a_map_streams_and_what_lies_outside_it_is_never_pending() {
    let map = |voxel| MapData::from_chunks([(GROUND, ChunkVoxelData::uniform(voxel))]);
    assert_ne!(map(ROCK).identity(), map(GOLD).identity());
    let mut scene = Scene::streamed(Arc::new(map(GOLD)));
    scene.anchor(0.0, 128.0);
    assert_eq!(scene.settle().loaded, [GROUND]);
    assert!(!scene.streaming().is_pending(ChunkCoord::new(50, -1, 0)));
}

#[test]
fn a_shifted_source_gives_the_same_chunks_elsewhere() {
    let (terrain, by) = (NoiseTerrain::new(6), ChunkCoord::new(1 << 50, 3, -7));
    let shifted = ShiftedSource::new(terrain, by);
    assert_eq!(shifted.load(by).unwrap(), terrain.generate(ORIGIN));
    assert!(!shifted.is_air(by) && shifted.is_air(by.checked_offset(IVec3::Y).unwrap()));
    assert!(shifted.is_air(at(i64::MIN, 0, 0).chunk()));
    assert_ne!(shifted.identity(), terrain.identity());
}
