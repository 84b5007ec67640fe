//! A world with the voxel pipeline, a folder of maps, and a record of what its observers and log saw.

use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, Once};
use std::time::{Duration, Instant};

use esker_voxel::internal::VoxelPipeline;
use esker_voxel::map::*;
use esker_voxel::prelude::*;

use crate::fixtures::*;

#[derive(Clone, Debug, PartialEq)]
pub enum Seen {
    Loaded(PathBuf),
    Reloaded(PathBuf),
    Unloaded(PathBuf),
    Error(MapError),
}

pub struct Game {
    pub world: World,
    pipeline: VoxelPipeline,
    seen: Arc<Mutex<Vec<Seen>>>,
    folder: tempfile::TempDir,
}

thread_local!(static LOG: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });

/// Keeps each test's log apart, since each has a thread of its own.
struct ThreadLog;

impl std::io::Write for ThreadLog {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        LOG.with_borrow_mut(|log| log.write(bytes))
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

impl Game {
    pub fn new() -> Self {
        static SUBSCRIBE: Once = Once::new();
        SUBSCRIBE.call_once(|| {
            tracing_subscriber::fmt().with_max_level(tracing::Level::WARN).with_writer(|| ThreadLog).init()
        });
        LOG.take();

        let mut world = World::new();
        let pipeline = VoxelPipeline::new(&mut world);
        let seen = Arc::new(Mutex::new(Vec::new()));
        let [loads, unloads, errors] = [(); 3].map(|()| Arc::clone(&seen));
        world.add_observer(move |on: On<PrimaryMapLoaded>| {
            let kind = if on.event().reloaded { Seen::Reloaded } else { Seen::Loaded };
            loads.lock().unwrap().push(kind(on.event().path.clone()));
        });
        world.add_observer(move |on: On<PrimaryMapUnloaded>| {
            unloads.lock().unwrap().push(Seen::Unloaded(on.event().path.clone()))
        });
        world.add_observer(move |on: On<MapError>| errors.lock().unwrap().push(Seen::Error(on.event().clone())));
        Self { world, pipeline, seen, folder: tempfile::tempdir().unwrap() }
    }

    /// A game whose active map is a file with this content.
    pub fn playing(content: impl AsRef<[u8]>) -> (Self, PathBuf) {
        let mut game = Self::new();
        let path = game.save("map", content);
        game.load(&path);
        (game, path)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn save(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    pub fn load(&mut self, path: &PathBuf) {
        self.world.trigger(LoadPrimaryMap::file(path));
        assert_eq!(self.answer(), [Seen::Loaded(path.clone())]);
    }

    pub fn settings(&mut self, change: impl FnOnce(&mut MapSettings)) {
        change(&mut self.world.resource_mut::<MapSettings>());
    }

    pub fn tick(&mut self) {
        self.pipeline.update_terrain(&mut self.world);
        self.pipeline.update_derived(&mut self.world);
    }

    /// The events since the last call.
    pub fn seen(&mut self) -> Vec<Seen> {
        std::mem::take(&mut self.seen.lock().unwrap())
    }

    /// Ticks until there are events, and gives them.
    pub fn answer(&mut self) -> Vec<Seen> {
        let seen = self.events_within(Duration::from_secs(150));
        assert!(!seen.is_empty(), "no event came");
        seen
    }

    /// Ticks until there are events or the time is up.
    pub fn events_within(&mut self, patience: Duration) -> Vec<Seen> {
        let start = Instant::now();
        loop {
            self.tick();
            let seen = self.seen();
            if !seen.is_empty() || start.elapsed() > patience {
                return seen;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    /// The warnings logged since the last call.
    pub fn warnings(&self) -> Vec<String> {
        String::from_utf8(LOG.take()).unwrap().lines().map(str::to_owned).collect()
    }

    pub fn status(&self) -> MapStatus {
        self.world.resource::<MapStatus>().clone()
    }

    pub fn root(&self) -> Entity {
        self.world.resource::<ActiveMap>().root().unwrap()
    }

    pub fn cells(&self) -> Cells {
        cells(&MapData::from_world(&self.world))
    }

    pub fn chunk(&self, x: i64) -> Option<Entity> {
        self.world.resource::<ChunkIndex>().get(ChunkCoord::new(x, 0, 0))
    }

    pub fn edit(&mut self, x: i64, material: u16) {
        self.world.resource_mut::<VoxelEdits>().push(VoxelEdit::set(VoxelPos::new(x, 0, 0), Voxel(material)));
        self.tick();
    }

    pub fn all<T: Component>(&mut self) -> Vec<Entity> {
        self.world.query_filtered::<Entity, With<T>>().iter(&self.world).collect()
    }

    pub fn npc_ids(&mut self) -> Vec<u64> {
        self.all::<Npc>().into_iter().map(|npc| self.world.get::<Npc>(npc).unwrap().id).collect()
    }

    pub fn exists(&self, entity: Entity) -> bool {
        self.world.get_entity(entity).is_ok()
    }
}

/// A Tiled map with one voxel of each material, a chunk apart along x, and a player and an NPC on the first.
pub fn row_map(materials: &[u16]) -> String {
    let pieces = materials
        .iter()
        .enumerate()
        .map(|(index, id)| format!(r#"<chunk x="{}" y="0" width="1" height="1">{id}</chunk>"#, 32 * index));
    let actors = r#"<objectgroup><object class="PlayerSpawn"/><object class="SpawnPoint"/></objectgroup>"#;
    tmx(&format!(r#"<layer><data encoding="csv">{}</data></layer>{actors}"#, pieces.collect::<String>()))
}

/// The voxels of [`row_map`].
pub fn row_cells(materials: &[u16]) -> Cells {
    (0..).zip(materials).map(|(index, &material)| ([32 * index, 0, 0], material)).collect()
}
