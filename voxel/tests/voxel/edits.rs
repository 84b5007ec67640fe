//! Queued edits, and what they tell systems.

use std::collections::BTreeMap;

use esker_voxel::prelude::*;
use proptest::prelude::*;

use crate::scene::{GOLD, Log, ORIGIN, ROCK, Scene, at, seeded};

fn solid_count(scene: &Scene) -> u32 {
    scene.chunks().values().map(ChunkVoxelData::solid_count).sum()
}

#[test]
fn an_edit_waits_for_the_next_tick_and_creates_the_chunks_that_it_builds_in() {
    let mut scene = Scene::new();
    scene.edits().push(VoxelEdit::fill(at(7, -1, 7), at(-8, -1, -8), ROCK));
    assert_eq!(scene.voxel(at(0, -1, 0)), Voxel::AIR);
    let log = scene.tick();
    assert_eq!((log.loaded.len(), log.changed.len(), solid_count(&scene)), (4, 4, 256));
    assert_eq!((scene.voxel(at(-8, -1, 7)), scene.voxel(at(-9, -1, 7))), (ROCK, Voxel::AIR));
}

#[test]
fn systems_queue_edits_and_read_voxels() {
    let mut scene = Scene::new();
    let mut schedule = Schedule::default();
    schedule.add_systems(|terrain: Terrain, mut edits: ResMut<VoxelEdits>| {
        let top = (30..).find(|&y| !terrain.voxel(at(0, y, 0)).is_solid()).unwrap();
        edits.push(VoxelEdit::set(at(0, top, 0), ROCK));
    });
    for _ in 0..4 {
        schedule.run(&mut scene.world);
        scene.tick();
    }
    assert_eq!((scene.voxel(at(0, 33, 0)), solid_count(&scene)), (ROCK, 4));
}

#[test]
fn many_edits_to_a_chunk_give_one_message_with_their_net_effect() {
    let mut scene = Scene::new();
    scene.edit(VoxelEdit::fill(at(0, 0, 0), at(9, 0, 9), ROCK));
    for (x, voxel) in [(1, GOLD), (2, GOLD), (3, GOLD), (2, ROCK), (3, Voxel::AIR)] {
        scene.edits().push(VoxelEdit::set(at(x, 0, 0), voxel));
    }
    let log = scene.tick();
    assert_eq!((log.changed.len(), log.stamped, log.meshed), (1, vec![ORIGIN], vec![ORIGIN]));
    let changes = Vec::from_iter(log.changed[0].changes());
    assert_eq!(changes, [(at(1, 0, 0), ROCK, GOLD), (at(3, 0, 0), ROCK, Voxel::AIR)]);
}

#[test]
fn an_edit_that_changes_nothing_stamps_nothing() {
    let mut scene = Scene::new();
    let ball = VoxelEdit::sphere(at(0, 0, 0), 70.0, ROCK);
    scene.edit(ball);
    for edit in [ball, VoxelEdit::set(at(69, 0, 0), ROCK), VoxelEdit::set(at(69, 31, 0), Voxel::AIR)] {
        assert_eq!(scene.edit(edit), Log::default());
    }
    let same = ChunkVoxelData::from_bytes(&scene.chunks()[&ORIGIN].to_bytes()).unwrap();
    scene.edits().insert_chunk(ORIGIN, same);
    assert_eq!(scene.tick(), Log::default());
}

#[test]
fn digging_in_empty_space_creates_nothing() {
    let mut scene = Scene::new();
    assert_eq!(scene.edit(VoxelEdit::sphere(at(0, 0, 0), 40.0, Voxel::AIR)), Log::default());
    assert!(scene.chunks().is_empty());
}

#[test]
fn a_sphere_creates_only_the_chunks_that_it_reaches() {
    let mut scene = Scene::new();
    scene.edit(VoxelEdit::sphere(at(16, 16, 16), 18.0, ROCK));
    assert_eq!(scene.chunks().len(), 7);
}

#[test]
fn a_large_sphere_holds_exactly_the_voxels_within_its_radius() {
    let mut scene = Scene::new();
    scene.edit(VoxelEdit::sphere(at(3, -5, 9), 60.5, ROCK));
    let squares = || (-61..=61).map(|n: i32| n * n);
    let distances = squares().flat_map(|x| squares().flat_map(move |y| squares().map(move |z| x + y + z)));
    assert_eq!(solid_count(&scene) as usize, distances.filter(|&d| f64::from(d) <= 60.5 * 60.5).count());
    assert_eq!(scene.chunks()[&ORIGIN].as_uniform(), Some(ROCK));
}

#[test]
fn an_edit_that_cannot_be_made_gives_an_error_and_changes_nothing() {
    let mut scene = Scene::new();
    scene.edit(VoxelEdit::set(at(0, 0, 0), GOLD));
    let mut refusal = |edit| {
        let mut log = scene.edit(edit);
        let error = log.errors.pop().expect("an error");
        assert_eq!(log, Log::default());
        error
    };
    let (min, max) = (at(i64::MIN, i64::MIN, i64::MIN), at(i64::MAX, i64::MAX, i64::MAX));
    for edit in [
        VoxelEdit::fill(min, max, ROCK),
        VoxelEdit::fill(min, max, Voxel::AIR),
        VoxelEdit::fill(at(0, 0, 0), at(32 * 65_536, 0, 0), ROCK),
        VoxelEdit::sphere(at(0, 0, 0), 1e4, ROCK),
        VoxelEdit::sphere(at(0, 0, 0), f32::MAX, ROCK),
    ] {
        assert!(matches!(refusal(edit), VoxelErrorEvent::EditTooLarge { limit: 65_536, .. }));
    }
    for radius in [f32::NAN, f32::INFINITY, -1.0] {
        let error = refusal(VoxelEdit::sphere(at(0, 0, 0), radius, ROCK));
        assert!(matches!(error, VoxelErrorEvent::InvalidRadius { .. }));
    }
    for end in [min, max] {
        assert!(matches!(refusal(VoxelEdit::sphere(end, 1.0, ROCK)), VoxelErrorEvent::EditOutOfRange { .. }));
    }
}

#[test]
fn the_limit_on_an_edit_is_a_setting_and_spares_the_other_edits() {
    let mut scene = Scene::new();
    scene.world.resource_mut::<VoxelSettings>().max_edit_chunks = 2;
    scene.edits().push(VoxelEdit::fill(at(0, 0, 0), at(64, 0, 0), GOLD));
    let log = scene.edit(VoxelEdit::fill(at(0, 1, 0), at(63, 1, 0), ROCK));
    assert_eq!(solid_count(&scene), 64);
    let expected = "the fill from (0, 0, 0) to (64, 0, 0) spans 3 chunks, over the limit of 2; nothing was changed";
    assert_eq!(log.errors[0].to_string(), expected);
}

#[test]
fn the_last_voxels_of_the_world_can_be_edited() {
    let mut scene = Scene::new();
    let corner = at(i64::MAX, i64::MIN, i64::MAX);
    scene.edit(VoxelEdit::set(corner, ROCK));
    scene.edit(VoxelEdit::sphere(at(i64::MIN + 1, i64::MAX - 1, 0), 1.0, GOLD));
    assert_eq!((scene.voxel(corner), solid_count(&scene)), (ROCK, 8));
    scene.assert_in_step();
}

fn position() -> impl Strategy<Value = VoxelPos> {
    (-12..12i64, 24..40i64, -40..-24i64).prop_map(|(x, y, z)| at(x, y, z))
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn edits_match_writing_each_voxel_in_turn(
        edits in prop::collection::vec((position(), position(), prop::option::of(0.0..9.0f32), 0..5u16, any::<bool>()), 1..10),
    ) {
        let (mut scene, mut model) = (Scene::new(), BTreeMap::new());
        for (a, b, radius, material, tick) in edits {
            let voxel = Voxel(material);
            let between = |n: i64, a: i64, b: i64| a.min(b) <= n && n <= a.max(b);
            let covers = |p: VoxelPos| match radius {
                Some(r) => ((p.x - a.x).pow(2) + (p.y - a.y).pow(2) + (p.z - a.z).pow(2)) as f64 <= f64::from(r).powi(2),
                None => between(p.x, a.x, b.x) && between(p.y, a.y, b.y) && between(p.z, a.z, b.z),
            };
            let space = (-22..22).flat_map(|x| (14..50).flat_map(move |y| (-50..-14).map(move |z| at(x, y, z))));
            model.extend(space.filter(|&pos| covers(pos)).map(|pos| (pos, voxel)));
            scene.edits().push(radius.map_or(VoxelEdit::fill(a, b, voxel), |r| VoxelEdit::sphere(a, r, voxel)));
            if tick {
                scene.step();
            }
        }
        let mut replica = BTreeMap::new();
        for (pos, old, new) in scene.tick().changed.iter().flat_map(VoxelChangedEvent::changes) {
            prop_assert_ne!(old, new);
            prop_assert_eq!(replica.insert(pos, new).unwrap_or_default(), old);
        }
        scene.assert_in_step();
        replica.retain(|_, voxel| voxel.is_solid());
        model.retain(|_, voxel| voxel.is_solid());
        prop_assert_eq!(solid_count(&scene) as usize, model.len());
        prop_assert!(replica == model);
        prop_assert!(model.iter().all(|(&pos, &voxel)| scene.voxel(pos) == voxel));
    }
}
