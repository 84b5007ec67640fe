//! The stored format, and a save of each version that every later release must open.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use esker_physics::registry::StableId;
use redb::{Database, ReadableDatabase, ReadableTable, TableDefinition};
use tempfile::tempdir;
use twox_hash::XxHash3_64;

use crate::child;
use crate::disk::flat;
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

fn version_of(dir: impl AsRef<Path>) -> u32 {
    let (_, version) = rows(dir, "meta").into_iter().find(|(key, _)| key == b"version").unwrap();
    u32::from_be_bytes(version.try_into().unwrap())
}

const PAGED_ID: StableId = StableId::from_bits(5 << 64 | 9);
const PAGING_TICKS: u64 = 40;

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
    furnish(fixture_ground())
}

fn furnish(mut sim: Simulation) -> Simulation {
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
    let mut sim = fixture_ground();
    sim.open_save(config(&folder).page_entities()).unwrap();
    sim.world_mut().spawn((PAGED_ID, Health(77), at(9e5, 5.0, 0.0), chest()));
    sim.world_mut().resource_mut::<PhysicsIsland>().set_center(at(0.0, 9e6, 0.0)).unwrap();
    run(&mut sim, PAGING_TICKS);
    drop(furnish(sim));
    assert_eq!(rows_in(&folder, "regions"), 1);
    let fixture = fixture(version_of(&folder));
    // A fixture is never replaced: saves like it exist.
    if std::env::var_os("ESKER_BLESS").is_some() && !fixture.exists() {
        std::fs::copy(folder.path().join("world.redb"), &fixture).unwrap();
        Database::open(&fixture).unwrap().compact(redb::CompactionMode::Maximum).unwrap();
    }
    assert!(fixture.exists(), "run this test with ESKER_BLESS=1 to make {fixture:?}");
}

#[test]
fn a_save_of_version_1_opens_and_is_then_of_version_2() {
    let folder = tempdir().unwrap();
    std::fs::copy(fixture(1), folder.path().join("world.redb")).unwrap();
    assert_eq!(SaveInfo::check(&folder).unwrap().unwrap().tick, 4);
    assert!(flat().open_save(config(&folder)).is_err());
    assert_eq!(version_of(&folder), 1);
    resume_in(fixture_ground(), &folder).abandon_save();
    assert_eq!(version_of(&folder), 2);
    assert_is_the_fixture(folder.path(), 1);

    std::fs::copy(fixture(1), folder.path().join("world.redb")).unwrap();
    assert_is_the_fixture(folder.path(), 1);
}

#[test]
fn a_save_of_version_2_opens() {
    let folder = tempdir().unwrap();
    std::fs::copy(fixture(2), folder.path().join("world.redb")).unwrap();
    assert_is_the_fixture(folder.path(), 2);
    let mut sim = resume_in(fixture_ground(), &folder);
    let paged = sim.find_entity(PAGED_ID).unwrap().unwrap();
    assert_eq!((sim.world().get(paged), sim.world().get(paged)), (Some(&Health(77)), Some(&at(9e5, 5.0, 0.0))));
}

#[test]
fn a_kill_during_the_migration_leaves_one_version_or_the_other() {
    if let Some(dir) = child::argument() {
        let mut sim = fixture_ground();
        println!("\nopening");
        let start = Instant::now();
        sim.open_save(config(dir)).unwrap();
        println!("took {}", start.elapsed().as_micros());
        return sim.abandon_save();
    }
    let test = "save_format::a_kill_during_the_migration_leaves_one_version_or_the_other";
    let old_save = || {
        let folder = tempdir().unwrap();
        std::fs::copy(fixture(1), folder.path().join("world.redb")).unwrap();
        folder
    };
    let printed = child::run(test, old_save().path());
    let micros: u64 = printed.lines().find_map(|line| line.strip_prefix("took ")?.parse().ok()).unwrap();
    for share in 0..30 {
        let folder = old_save();
        let mut child = child::command(test, folder.path()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap() == "opening"));
        std::thread::sleep(Duration::from_micros(micros * share / 25));
        child.kill().unwrap();
        child.wait().unwrap();
        assert_is_the_fixture(folder.path(), 1);
    }
}

/// The fixture of version 2 has had a few more ticks, in which an entity was paged.
fn assert_is_the_fixture(folder: &Path, version: u32) {
    let (mut sim, expected) = (resume_in(fixture_ground(), folder), fixture_world());
    let tick = if version == 1 { 4 } else { 4 + PAGING_TICKS };
    assert_eq!(
        (sim.tick_count(), describe(&sim), sim.voxel_hash()),
        (tick, describe(&expected), expected.voxel_hash())
    );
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
    assert_eq!(resume_in(fixture_ground(), folder).tick_count(), tick + 5);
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
    let checksum = XxHash3_64::oneshot_with_seed(XxHash3_64::oneshot(&name), &value).to_le_bytes();
    assert_eq!(rows(&folder, "component/esker.Damping"), [(name, [&value[..], &checksum].concat())]);
}
