//! The records that a save keeps of the terrain.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use esker_voxel::internal::paging::{Pages, Place, Read, Record, Resolved, Shelf, weight_of};
use esker_voxel::internal::{ChunkOutbox, SavedChunk, load_queued_edits, queued_edits_to_bytes, voxel_hash};
use esker_voxel::prelude::*;
use proptest::prelude::*;

use crate::scene::{GOLD, GROUND, ORIGIN, Plain, ROCK, Scene, at, seeded};

#[derive(Default)]
struct Records(Mutex<BTreeMap<Place, Arc<[u8]>>>);

impl Shelf for Records {
    fn get(&self, place: Place) -> Read {
        Ok(self.0.lock().unwrap().get(&place).cloned())
    }

    fn places(&self) -> Result<BTreeSet<Place>, String> {
        Ok(self.0.lock().unwrap().keys().copied().collect())
    }
}

/// A save in memory, for one scene.
pub struct Save {
    records: Arc<Records>,
    pages: Arc<Pages>,
    outbox: ChunkOutbox,
}

impl Default for Save {
    fn default() -> Self {
        let records = Arc::new(Records::default());
        let pages = Pages::new(records.clone(), 0);
        Self { outbox: ChunkOutbox::new(pages.latest()), records, pages }
    }
}

impl Save {
    /// Writes what changed, lets the scene page it out, and tells how many records that was.
    pub fn update(&mut self, scene: &mut Scene) -> usize {
        let rows = scene.pipeline.drain_saved_chunks(&mut scene.world, &mut self.outbox).unwrap().records;
        let written = BTreeMap::from_iter(rows.iter().map(|row| (row.place, row.revision)));
        self.pages.announce(written.keys().map(|place| (*place, self.records.get(*place))).collect());
        for (place, resolved) in rows.into_iter().map(|row| (row.place, row.resolve())) {
            match resolved {
                Resolved::Whole(Some(bytes)) => self.records.0.lock().unwrap().insert(place, bytes.into()),
                Resolved::Whole(None) => self.records.0.lock().unwrap().remove(&place),
                Resolved::Stranded(_) => panic!("{place:?} cannot be read"),
            };
        }
        let weight = self.records.0.lock().unwrap().values().map(|bytes| weight_of(bytes)).fold(0, u64::wrapping_add);
        let count = written.len();
        self.pages.confirm(written, weight);
        self.outbox.page_out(&mut scene.world);
        count
    }

    fn chunks(&self) -> Vec<(ChunkCoord, SavedChunk)> {
        let records = self.records.0.lock().unwrap();
        records
            .iter()
            .map(|(&[x, y, z], bytes)| (ChunkCoord::new(x, y, z), SavedChunk::decode(bytes).unwrap()))
            .collect()
    }

    pub fn open(&self, mut scene: Scene) -> Scene {
        scene.pipeline.load_saved_chunks(&mut scene.world, &self.chunks());
        scene
    }
}

#[test]
fn a_save_gets_only_what_differs_and_only_once() {
    let (mut scene, mut save) = (Scene::streamed(Plain), Save::default());
    let anchor = scene.anchor(0.0, 64.0);
    scene.settle();
    scene.edit(VoxelEdit::fill(at(-1, -1, 0), at(0, -1, 0), GOLD));
    assert_eq!([save.update(&mut scene), save.update(&mut scene)], [2, 0]);
    for x in [1000.0, 0.0] {
        scene.move_to(anchor, x);
        scene.settle();
        assert_eq!(save.update(&mut scene), 0);
    }
    scene.edit(VoxelEdit::set(at(-1, -1, 0), ROCK));
    assert_eq!(save.update(&mut scene), 1);
    assert_eq!(Vec::from_iter(save.chunks().iter().map(|(coord, _)| *coord)), [GROUND]);
    assert_eq!(Save::default().update(&mut scene), 1);
}

#[test]
fn a_maps_chunks_are_saved_only_where_they_differ_and_still_belong_to_it() {
    let with_map = || {
        let mut scene = Scene::new();
        scene.load_map(&[(GROUND, ROCK), (ORIGIN, ROCK), (ChunkCoord::new(5, 0, 0), ROCK)]);
        scene
    };
    let (mut scene, mut save) = (with_map(), Save::default());
    assert_eq!(save.update(&mut scene), 0);
    scene.edits().unload_chunk(GROUND);
    scene.edit(VoxelEdit::fill(at(0, 31, 0), at(0, 32, 0), GOLD));
    assert_eq!(save.update(&mut scene), 3);

    let mut opened = save.open(with_map());
    assert_eq!(opened.chunks(), scene.chunks());
    opened.world.trigger(UnloadPrimaryMap);
    opened.tick();
    save.update(&mut opened);
    assert!(opened.chunks().is_empty() && save.chunks().is_empty());
}

#[test]
fn edits_queued_for_the_next_tick_carry_over() {
    let (mut scene, mut opened) = (Scene::new(), Scene::new());
    scene.edits().insert_chunk(GROUND, ChunkVoxelData::uniform(ROCK));
    scene.edits().push(VoxelEdit::sphere(at(0, 0, 0), 3.5, GOLD));
    scene.edits().unload_chunk(ORIGIN);
    let bytes = queued_edits_to_bytes(&scene.world);
    assert_eq!(load_queued_edits(&mut opened.world, &bytes[..bytes.len() - 1]), Err(ChunkDecodeError::Truncated));
    assert!(opened.edits().is_empty());
    load_queued_edits(&mut opened.world, &bytes).unwrap();
    assert_eq!(opened.tick(), scene.tick());
}

#[test]
fn a_record_of_the_first_version_is_read_and_a_damaged_one_refused() {
    let point = [[3, 0, 0, 0, 0, 0, 0, 0], [0xff; 8], [0; 8]].concat();
    let voxels = [1, 2, 5, 0, 0, 0, 1, 0xff, 0xff, 1, 7];
    let bytes = [&voxels[..], &[9, 0, 1], &point, &1f32.to_le_bytes()].concat();
    assert_eq!(SavedChunk::from_bytes(&bytes).unwrap().to_bytes(), bytes);
    let mut scene = Scene::new();
    scene.pipeline.load_saved_chunks(&mut scene.world, &[(GROUND, SavedChunk::from_bytes(&bytes).unwrap())]);
    assert_eq!([3, 4, 5].map(|x| scene.voxel(at(x, -1, 0))), [GOLD, GOLD, Voxel(7)]);
    for length in (0..bytes.len()).filter(|&length| length != voxels.len()) {
        assert!(SavedChunk::from_bytes(&bytes[..length]).is_err());
    }
}

#[test]
fn the_hash_tells_terrains_apart_and_ignores_how_they_were_made() {
    let hash = |edits: &[(i64, Voxel)]| {
        let mut scene = Scene::new();
        for &(x, voxel) in edits {
            scene.edit(VoxelEdit::set(at(x, 0, 0), voxel));
        }
        voxel_hash(&scene.world)
    };
    let plain = hash(&[(0, ROCK), (40, GOLD)]);
    assert_eq!(plain, 0xf9cdc543f97cc58e);
    assert_eq!(plain, hash(&[(40, ROCK), (99, ROCK), (0, ROCK), (40, GOLD), (99, Voxel::AIR)]));
    assert_ne!(plain, hash(&[(0, GOLD), (40, ROCK)]));
    assert_ne!(plain, hash(&[(32, ROCK), (8, GOLD)]));
}

/// Something that a game does to a streamed world with an anchor.
pub type Action = (u8, i64, i64, u16);

pub fn actions(most: usize) -> impl Strategy<Value = Vec<Action>> {
    prop::collection::vec((0..12u8, 0..5i64, -1..1i64, 0..3u16), 1..most)
}

pub fn act(scene: &mut Scene, anchor: Entity, (action, x, y, material): Action) {
    let (coord, voxel) = (ChunkCoord::new(2 * x, y, 0), Voxel(material));
    match action {
        0 | 1 => scene.edits().push(VoxelEdit::set(coord.voxel(UVec3::ZERO), voxel)),
        2 => scene.edits().push(VoxelEdit::sphere(at(64 * x, 0, 16), 2.0, voxel)),
        3 => scene.edits().insert_chunk(coord, ChunkVoxelData::uniform(voxel)),
        4 => scene.edits().unload_chunk(coord),
        5 | 6 if scene.has(coord) => {
            scene.data_mut(coord).set(UVec3::ZERO, voxel);
            if action == 6 {
                scene.world.despawn(scene.entity(coord));
            }
        }
        7 | 8 => scene.move_to(anchor, 64.0 * x as f64),
        _ => scene.step(),
    }
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn a_save_kept_up_by_its_changes_opens_as_the_same_terrain(
        streams in any::<bool>(),
        has_map in any::<bool>(),
        rounds in prop::collection::vec(actions(12), 1..8),
    ) {
        let fresh = || {
            let mut scene = if streams { Scene::streamed(Plain) } else { Scene::new() };
            if has_map {
                scene.load_map(&[(GROUND, GOLD), (ChunkCoord::new(4, 0, 0), ROCK)]);
            }
            scene
        };
        let (mut scene, mut save) = (fresh(), Save::default());
        let anchor = scene.anchor(0.0, 8.0);
        for round in rounds {
            round.into_iter().for_each(|action| act(&mut scene, anchor, action));
            scene.step();
            save.update(&mut scene);
            prop_assert_eq!(voxel_hash(&save.open(fresh()).world), voxel_hash(&scene.world));
        }
        let [ours, theirs] = [scene, save.open(fresh())].map(|mut scene| {
            for x in 0..5 {
                scene.anchor(64.0 * f64::from(x), 20.0);
            }
            scene.settle();
            scene.assert_in_step();
            Vec::from_iter(scene.chunks().into_iter().filter(|(_, data)| !data.is_empty()))
        });
        prop_assert_eq!(ours, theirs);
    }
}
