//! The stored format, and a save of each version that every later release must open.

use std::path::{Path, PathBuf};

use redb::{Database, ReadableDatabase, ReadableTable, TableDefinition};
use tempfile::tempdir;

use crate::saved_entities::*;
use crate::scene::*;

fn table(name: &str) -> TableDefinition<'_, &'static [u8], &'static [u8]> {
    TableDefinition::new(name)
}

fn rows(dir: impl AsRef<Path>, name: &str) -> Vec<(Vec<u8>, Vec<u8>)> {
    let database = Database::open(dir.as_ref().join("world.redb")).unwrap();
    let table = database.begin_read().unwrap().open_table(table(name)).unwrap();
    table
        .iter()
        .unwrap()
        .map(Result::unwrap)
        .map(|(key, value)| (key.value().to_vec(), value.value().to_vec()))
        .collect()
}

pub fn rows_in(dir: impl AsRef<Path>, table: &str) -> usize {
    rows(dir, table).len()
}

pub fn stored_bytes(dir: impl AsRef<Path>, table: &str) -> usize {
    rows(dir, table).iter().map(|(_, value)| value.len()).sum()
}

pub fn overwrite(dir: impl AsRef<Path>, name: &str, key: &[u8], value: &[u8]) {
    let database = Database::open(dir.as_ref().join("world.redb")).unwrap();
    let transaction = database.begin_write().unwrap();
    transaction.open_table(table(name)).unwrap().insert(key, value).unwrap();
    transaction.commit().unwrap();
}

struct Bedrock;

impl ChunkSource for Bedrock {
    fn load(&self, _: ChunkCoord) -> Result<ChunkVoxelData, SourceError> {
        Ok(ChunkVoxelData::uniform(Voxel(3)))
    }

    fn is_air(&self, coord: ChunkCoord) -> bool {
        coord.y != -1
    }

    fn identity(&self) -> String {
        "bedrock".into()
    }
}

fn fixture_ground() -> Simulation {
    let mut sim = crate::save_terrain::with_map(5);
    sim.world_mut().resource_mut::<Streaming>().set_source(Bedrock);
    sim
}

/// What the fixture holds. Nothing in it comes from a step, so tuning the physics does not change it.
fn fixture_world() -> Simulation {
    let mut sim = fixture_ground();
    sim.world_mut().resource_mut::<PhysicsIsland>().set_center(at(0.0, 9e6, 0.0)).unwrap();
    run(&mut sim, 3);
    sim.edit(VoxelEdit::sphere(voxel(16, 63, 16), 3.0, Voxel::AIR));
    sim.edit(VoxelEdit::fill(voxel(-3, 10, -3), voxel(-2, 11, -2), Voxel(300)));
    sim.edit(VoxelEdit::sphere(voxel(500, -9, 16), 2.0, Voxel(7)));
    sim.edit(VoxelEdit::set(voxel(1, -1, 1), Voxel(8)));
    sim.world_mut().resource_mut::<VoxelEdits>().unload_chunk(ChunkCoord::new(1, 1, 0));
    run(&mut sim, 1);
    sim.edit(VoxelEdit::set(voxel(2, 20, 2), Voxel(9)));
    spawn_one_of_everything(sim.world_mut());
    let [first, second] = [1, 2].map(|tag| tagged(&sim, tag));
    sim.world_mut().entity_mut(first).insert(Grudges { worst: Some(second), by_enemy: [(second, 7)].into() });
    sim.world_mut().insert_resource(Leader(second));
    sim
}

fn fixture(version: u32) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/persistence/fixtures/version-{version}.redb"))
}

#[test]
fn the_current_version_has_a_fixture() {
    let folder = tempdir().unwrap();
    drop(create(fixture_world(), &folder));
    let (_, version) = rows(&folder, "meta").into_iter().find(|(key, _)| key == b"version").unwrap();
    let fixture = fixture(u32::from_be_bytes(version.try_into().unwrap()));
    // A fixture is never replaced: saves like it exist.
    if std::env::var_os("ESKER_BLESS").is_some() && !fixture.exists() {
        std::fs::copy(folder.path().join("world.redb"), &fixture).unwrap();
        Database::open(&fixture).unwrap().compact(redb::CompactionMode::Maximum).unwrap();
    }
    assert!(fixture.exists(), "run this test with ESKER_BLESS=1 to make {fixture:?}");
}

#[test]
fn a_save_of_version_1_opens() {
    let folder = tempdir().unwrap();
    std::fs::copy(fixture(1), folder.path().join("world.redb")).unwrap();
    let (mut sim, expected) = (resume_in(fixture_ground(), &folder), fixture_world());
    assert_eq!((sim.tick_count(), describe(&sim), sim.voxel_hash()), (4, describe(&expected), expected.voxel_hash()));
    let (world, second) = (sim.world(), tagged(&sim, 2));
    assert_eq!(world.get(tagged(&sim, 1)), Some(&Grudges { worst: Some(second), by_enemy: [(second, 7)].into() }));
    assert_eq!((world.resource::<Leader>().0, world.resource::<NpcIdCounter>().issued()), (second, 1));

    run(&mut sim, 5);
    let places = [
        voxel(16, 62, 16),
        voxel(3, 63, 3),
        voxel(40, 63, 3),
        voxel(-3, 10, -3),
        voxel(1, -1, 1),
        voxel(2, -1, 2),
        voxel(2, 20, 2),
    ];
    assert_eq!(places.map(|place| sim.voxel(place).0), [0, 5, 0, 300, 8, 3, 9]);
    sim.close_save().unwrap();
    assert_eq!(resume_in(fixture_ground(), &folder).tick_count(), 9);
}

#[test]
fn a_type_can_gain_fields_and_variants() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    enum OldMood {
        Calm,
    }
    #[derive(Component, Clone, Serialize, Deserialize)]
    struct Old {
        mood: OldMood,
        dropped: u8,
    }
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    enum NewMood {
        Angry(f32),
        Calm,
    }
    #[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct New {
        #[serde(default)]
        added: u8,
        mood: NewMood,
    }

    let folder = tempdir().unwrap();
    let mut sim = empty();
    sim.world_mut().spawn(Old { mood: OldMood::Calm, dropped: 1 });
    sim.open_save(SaveConfig::new(&folder).component::<Old>("mind")).unwrap();
    drop(sim);
    let mut sim = empty();
    sim.open_save(SaveConfig::new(&folder).component::<New>("mind")).unwrap();
    assert_eq!(sim.world().iter_component::<New>().next().unwrap().1, &New { added: 0, mood: NewMood::Calm });
}

#[test]
fn a_component_is_stored_as_documented() {
    let folder = tempdir().unwrap();
    let mut sim = empty();
    sim.world_mut().spawn_empty();
    sim.world_mut().spawn((Tag(5), Damping { linear: 1.0, angular: -0.0 }));
    drop(create(sim, &folder));
    let name = [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 1].to_vec();
    let value = b"\x82\xa6linear\xca\x3f\x80\0\0\xa7angular\xca\x80\0\0\0".to_vec();
    assert_eq!(rows(&folder, "component/esker.Damping"), [(name, value)]);
}
