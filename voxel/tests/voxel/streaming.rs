//! Which chunks load round anchors, and when.

use std::collections::BTreeSet;

use esker_voxel::internal::voxel_state_hash;
use esker_voxel::prelude::*;

use crate::scene::{GROUND, Log, Plain, ROCK, Scene, at};

/// From where [`Scene::anchor`] puts an anchor to the nearest point of a chunk.
fn distance(x: f64, coord: ChunkCoord) -> f64 {
    let low = coord.corner().offset_from(WorldPos::from_meters(x, 1.0, 16.0)).unwrap();
    DVec3::ZERO.clamp(low, low + 32.0).length()
}

fn ground_within(x: f64, range: f64) -> BTreeSet<ChunkCoord> {
    let home = (x / 32.0) as i64;
    let all = (-8..=8).flat_map(|x| (-8..0).flat_map(move |y| (-8..=8).map(move |z| ChunkCoord::new(home + x, y, z))));
    all.filter(|&coord| distance(x, coord) <= range).collect()
}

fn loaded(scene: &Scene) -> BTreeSet<ChunkCoord> {
    scene.chunks().into_keys().collect()
}

#[test]
fn chunks_load_nearest_first_within_the_budget() {
    let mut scene = Scene::streamed(Plain);
    scene.streaming().set_budget(5);
    scene.world.spawn((Anchor, WorldPos::from_meters(3.0, 1.0, 16.0)));
    let mut order = Vec::new();
    while !scene.streaming().is_settled() {
        let log = scene.tick();
        assert!((1..=5).contains(&log.loaded.len()));
        order.extend(log.loaded);
    }
    assert!(order.is_sorted_by_key(|&coord| distance(3.0, coord)));
    assert_eq!(loaded(&scene), ground_within(3.0, 136.0));
    scene.assert_in_step();
    assert_eq!(scene.tick(), Log::default());
}

#[test]
fn background_threads_load_the_same_chunks_within_the_budget() {
    let mut scene = Scene::new();
    scene.streaming().set_source(Plain);
    scene.streaming().set_budget(3);
    scene.anchor(3.0, 64.0);
    while !scene.streaming().is_settled() {
        assert!(scene.tick().loaded.len() <= 3);
    }
    assert_eq!(loaded(&scene), ground_within(3.0, 72.0));
}

#[test]
fn only_what_a_source_will_fill_is_pending() {
    let mut scene = Scene::new();
    assert!(!scene.streaming().is_pending(GROUND));
    scene.streaming().set_source(Plain);
    assert!(scene.streaming().is_pending(GROUND));
    assert!(!scene.streaming().is_pending(ChunkCoord::new(0, 0, 0)));
    assert!(!scene.streaming().is_pending(ChunkCoord::new(0, i64::MIN, 0)));
    scene.anchor(0.0, 16.0);
    scene.settle();
    assert!(!scene.streaming().is_pending(GROUND));
}

#[test]
fn pacing_over_a_chunk_border_loads_and_unloads_nothing() {
    let mut scene = Scene::streamed(Plain);
    let anchor = scene.anchor(31.0, 128.0);
    scene.settle();
    let mut lap = |reach: i32| {
        for step in (-reach..reach).chain((-reach..reach).rev()) {
            scene.move_to(anchor, 32.0 + f64::from(step));
            scene.step();
        }
        scene.settle()
    };
    assert_eq!([lap(4), lap(4)], [Log::default(), Log::default()]);
    // Longer strides load what they newly come near, once.
    assert_eq!(lap(15).unloaded, []);
    assert_eq!([lap(15), lap(15)], [Log::default(), Log::default()]);
}

#[test]
fn travel_loads_evenly_keeps_the_range_loaded_and_leaves_nothing_behind() {
    let mut scene = Scene::streamed(Plain);
    scene.world.resource_mut::<VoxelSettings>().meshing = false;
    let anchor = scene.anchor(0.0, 128.0);
    scene.settle();
    let mut x = 0.0;
    for _ in 0..1500 {
        x += 1.0 / 3.0;
        scene.move_to(anchor, x);
        let log = scene.tick();
        assert!(log.loaded.len() <= 4 && log.unloaded.len() <= 4, "a burst at {x}");
    }
    scene.settle();
    assert!(loaded(&scene).is_superset(&ground_within(x, 128.0)));
    assert!(loaded(&scene).is_subset(&ground_within(x, 176.0)));
    assert_eq!(crate::saves::Save::default().update(&mut scene), 0);

    scene.world.despawn(anchor);
    scene.settle();
    assert!(scene.chunks().is_empty());
}

#[test]
fn anchors_that_move_alike_do_not_get_their_surface_chunks_all_at_once() {
    let mut scene = Scene::streamed(Plain);
    scene.world.resource_mut::<VoxelSettings>().meshing = false;
    let anchors = Vec::from_iter((0..16).map(|n| scene.anchor(f64::from(n) * 1e6, 128.0)));
    scene.settle();
    for _ in 0..300 {
        for &anchor in &anchors {
            scene.world.get_mut::<WorldPos>(anchor).unwrap().x += 333;
        }
        let surface = scene.tick().loaded.iter().filter(|coord| coord.y == -1).count();
        assert!(surface <= anchors.len() / 2, "{surface} surface chunks in a tick");
    }
}

#[test]
fn a_teleport_loads_the_new_ground_before_the_old_backlog() {
    let mut scene = Scene::streamed(Plain);
    scene.streaming().set_budget(1);
    let anchor = scene.anchor(16.0, 128.0);
    scene.tick();
    scene.move_to(anchor, 1e15 + 16.0);
    assert_eq!(scene.tick().loaded, [at(1_000_000_000_000_016, -1, 16).chunk()]);
    scene.settle();
    assert_eq!(loaded(&scene), ground_within(1e15 + 16.0, 136.0));
}

#[test]
fn each_anchor_is_told_of_the_loaded_chunks_in_its_own_range() {
    let mut scene = Scene::streamed(Plain);
    let of = |events: &[(Entity, ChunkCoord)], anchor| {
        BTreeSet::from_iter(events.iter().filter(|event| event.0 == anchor).map(|event| event.1))
    };
    let wide = scene.anchor(0.0, 64.0);
    assert_eq!(of(&scene.settle().entered, wide), ground_within(0.0, 72.0));

    let narrow = scene.anchor(10.0, 16.0);
    let log = scene.tick();
    assert_eq!((of(&log.entered, narrow), log.loaded), (ground_within(10.0, 24.0), vec![]));

    scene.world.entity_mut(wide).remove::<Anchor>();
    let log = scene.settle();
    assert_eq!((of(&log.left, wide), of(&log.left, narrow)), (ground_within(0.0, 72.0), BTreeSet::new()));
    assert_eq!(loaded(&scene), ground_within(10.0, 24.0));

    let sky = at(10, 5, 16);
    assert_eq!(scene.edit(VoxelEdit::set(sky, ROCK)).entered, [(narrow, sky.chunk())]);
    scene.edits().unload_chunk(GROUND);
    assert_eq!(scene.tick().left, [(narrow, GROUND)]);
    assert_eq!(scene.tick().entered, [(narrow, GROUND)]);
}

#[test]
fn without_a_source_anchors_are_told_of_chunks_and_unload_none() {
    let mut scene = Scene::new();
    scene.edit(VoxelEdit::set(at(0, -1, 0), ROCK));
    let anchor = scene.anchor(0.0, 32.0);
    assert_eq!(scene.tick().entered, [(anchor, GROUND)]);
    scene.move_to(anchor, 500.0);
    assert_eq!(scene.settle().left, [(anchor, GROUND)]);
    assert!(scene.has(GROUND));
}

#[test]
fn a_range_can_grow_and_shrink() {
    let mut scene = Scene::streamed(Plain);
    let anchor = scene.anchor(0.0, 10.0);
    for (range, reach) in [(10.0, 18.0), (100.0, 108.0), (20.0, 60.0)] {
        scene.world.entity_mut(anchor).insert(StreamingRange(range));
        scene.settle();
        assert_eq!(loaded(&scene), ground_within(0.0, reach));
    }
}

#[test]
fn a_bad_range_or_position_gives_one_error_and_keeps_the_chunks() {
    let mut scene = Scene::streamed(Plain);
    let anchor = scene.anchor(0.0, 20.0);
    scene.settle();
    let before = loaded(&scene);
    for range in [f32::NAN, -1.0, 1e9] {
        scene.world.entity_mut(anchor).insert(StreamingRange(range));
        assert!(matches!(scene.settle().errors[..], [VoxelErrorEvent::InvalidRange { .. }]));
        scene.move_to(anchor, 1.0);
        assert_eq!(scene.tick(), Log::default());
    }
    scene.move_to(anchor, f64::NAN);
    assert!(matches!(scene.settle().errors[..], [VoxelErrorEvent::AnchorOutOfRange { .. }]));
    assert_eq!((scene.tick(), loaded(&scene)), (Log::default(), before));
}

#[test]
fn an_anchor_in_the_corner_of_the_world_loads_what_there_is() {
    let mut scene = Scene::streamed(NoiseTerrain::new(1));
    let corner = at(i64::MAX, 0, i64::MIN);
    let anchor = scene.world.spawn((Anchor, corner.center(), StreamingRange(40.0))).id();
    assert_eq!(scene.settle().errors, []);
    assert!(scene.has(corner.chunk()));
    *scene.world.get_mut(anchor).unwrap() = at(i64::MIN, i64::MIN, i64::MAX).center();
    scene.settle();
    assert!(!scene.has(corner.chunk()) && !scene.chunks().is_empty());
}

#[test]
fn streaming_in_step_repeats_at_any_thread_count() {
    let run = || {
        let mut scene = Scene::streamed(NoiseTerrain::new(9));
        let anchors = [scene.anchor(0.0, 40.0), scene.anchor(1e6, 40.0)];
        let ticks = (0..60).map(|tick| {
            scene.move_to(anchors[0], f64::from(3 * tick));
            scene.move_to(anchors[1], 1e6 - f64::from(2 * tick));
            let log = scene.edit(VoxelEdit::sphere(at(i64::from(4 * tick), 0, 16), 3.0, Voxel::AIR));
            (log, voxel_state_hash(&scene.world))
        });
        Vec::from_iter(ticks)
    };
    let on = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(run);
    let alone = on(1);
    assert_ne!(alone[0].1, alone[59].1);
    assert!(alone == on(2) && alone == on(7));
}

#[test]
fn an_anchor_is_looked_at_only_when_it_is_written_to() {
    let mut scene = Scene::streamed(Plain);
    let [idle, walker] = [0.0, 5000.0].map(|x| scene.anchor(x, 8.0));
    scene.settle();
    scene.world.get_mut::<WorldPos>(idle).unwrap().bypass_change_detection().x = 1_000_000;
    scene.move_to(walker, 6000.0);
    let log = scene.settle();
    assert!(!log.left.is_empty() && log.left.iter().all(|&(anchor, _)| anchor == walker));
}

#[test]
fn an_anchor_that_loses_its_range_takes_the_default_and_one_that_loses_its_position_lets_go() {
    let mut scene = Scene::streamed(Plain);
    let anchor = scene.anchor(0.0, 8.0);
    scene.settle();
    scene.world.entity_mut(anchor).remove::<StreamingRange>();
    scene.settle();
    assert!(scene.has(ChunkCoord::new(3, -1, 0)));
    scene.world.entity_mut(anchor).remove::<WorldPos>();
    scene.settle();
    assert!(scene.chunks().is_empty());
}
