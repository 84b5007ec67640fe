//! A world with the voxel pipeline, and a record of the messages that it sends.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use esker_voxel::blocks::{BlockGoneEvent, MeshVoxels};
use esker_voxel::internal::VoxelPipeline;
use esker_voxel::prelude::*;
use proptest::test_runner::{Config, RngSeed};

pub const ROCK: Voxel = Voxel(1);
pub const GOLD: Voxel = Voxel(9);
pub const ORIGIN: ChunkCoord = ChunkCoord::new(0, 0, 0);
/// The chunk of [`Plain`] under zero.
pub const GROUND: ChunkCoord = ChunkCoord::new(0, -1, 0);

pub fn at(x: i64, y: i64, z: i64) -> VoxelPos {
    VoxelPos::new(x, y, z)
}

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

pub fn cells() -> impl Iterator<Item = UVec3> {
    (0..32768).map(|n| UVec3::new(n % 32, n / 32 % 32, n / 1024))
}

/// Rock below y = 0, and air above.
pub struct Plain;

impl ChunkSource for Plain {
    fn load(&self, _: ChunkCoord) -> Result<ChunkVoxelData, SourceError> {
        Ok(ChunkVoxelData::uniform(ROCK))
    }

    fn is_air(&self, coord: ChunkCoord) -> bool {
        coord.y >= 0
    }

    fn identity(&self) -> String {
        "plain".into()
    }
}

#[derive(Resource, Default, Debug, PartialEq)]
pub struct Log {
    pub loaded: Vec<ChunkCoord>,
    pub unloaded: Vec<ChunkCoord>,
    pub changed: Vec<VoxelChangedEvent>,
    pub entered: Vec<(Entity, ChunkCoord)>,
    pub left: Vec<(Entity, ChunkCoord)>,
    pub gone: Vec<BlockGoneEvent>,
    pub errors: Vec<VoxelErrorEvent>,
    /// The chunks that a `Changed<ChunkVoxelData>` system saw.
    pub stamped: Vec<ChunkCoord>,
    /// The chunks that a `Changed<ChunkMesh>` system saw.
    pub meshed: Vec<ChunkCoord>,
}

fn log_chunks(
    mut log: ResMut<Log>,
    mut loaded: MessageReader<ChunkLoadedEvent>,
    mut unloaded: MessageReader<ChunkUnloadedEvent>,
    mut changed: MessageReader<VoxelChangedEvent>,
    mut errors: MessageReader<VoxelErrorEvent>,
    mut gone: MessageReader<BlockGoneEvent>,
) {
    log.gone.extend(gone.read());
    log.loaded.extend(loaded.read().map(|event| event.coord));
    log.unloaded.extend(unloaded.read().map(|event| event.coord));
    log.changed.extend(changed.read().cloned());
    log.errors.extend(errors.read().cloned());
}

fn log_ranges(
    mut log: ResMut<Log>,
    mut entered: MessageReader<ChunkEnteredRangeEvent>,
    mut left: MessageReader<ChunkLeftRangeEvent>,
) {
    log.entered.extend(entered.read().map(|event| (event.anchor, event.coord)));
    log.left.extend(left.read().map(|event| (event.anchor, event.coord)));
}

fn log_stamps(
    mut log: ResMut<Log>,
    stamped: Query<&ChunkCoord, Changed<ChunkVoxelData>>,
    meshed: Query<&ChunkCoord, Changed<ChunkMesh>>,
) {
    log.stamped.extend(stamped.iter().copied());
    log.meshed.extend(meshed.iter().copied());
    log.stamped.sort();
    log.meshed.sort();
}

pub struct Scene {
    pub world: World,
    pub pipeline: VoxelPipeline,
    logger: Schedule,
}

impl Scene {
    pub fn new() -> Self {
        let mut world = World::new();
        let pipeline = VoxelPipeline::new(&mut world);
        world.insert_resource(Log::default());
        let mut logger = Schedule::default();
        logger.add_systems((log_chunks, log_ranges, log_stamps));
        logger.run(&mut world);
        Self { world, pipeline, logger }
    }

    /// A scene that streams from `source` in step.
    pub fn streamed(source: impl ChunkSource) -> Self {
        let mut scene = Self::new();
        scene.streaming().set_source(source);
        scene.streaming().set_in_step(true);
        scene
    }

    /// Runs a tick, and gives what was logged since the last.
    pub fn tick(&mut self) -> Log {
        self.step();
        self.take_log()
    }

    /// Ticks until streaming has nothing left to do.
    pub fn settle(&mut self) -> Log {
        self.tick_until(|scene| scene.world.resource::<Streaming>().is_settled())
    }

    pub fn tick_until(&mut self, done: impl Fn(&Self) -> bool) -> Log {
        let start = Instant::now();
        self.step();
        while !done(self) {
            assert!(start.elapsed() < Duration::from_secs(300), "the scene is stuck");
            std::thread::yield_now();
            self.step();
        }
        self.take_log()
    }

    pub fn step(&mut self) {
        self.pipeline.update_terrain(&mut self.world);
        self.pipeline.update_derived(&mut self.world);
        self.logger.run(&mut self.world);
    }

    pub fn take_log(&mut self) -> Log {
        std::mem::take(&mut *self.world.resource_mut::<Log>())
    }

    pub fn edits(&mut self) -> Mut<'_, VoxelEdits> {
        self.world.resource_mut()
    }

    pub fn streaming(&mut self) -> Mut<'_, Streaming> {
        self.world.resource_mut()
    }

    pub fn edit(&mut self, edit: VoxelEdit) -> Log {
        self.edits().push(edit);
        self.tick()
    }

    pub fn voxel(&self, pos: VoxelPos) -> Voxel {
        voxel_at(&self.world, pos)
    }

    pub fn has(&self, coord: ChunkCoord) -> bool {
        chunk_at(&self.world, coord).is_some()
    }

    pub fn entity(&self, coord: ChunkCoord) -> Entity {
        self.world.resource::<ChunkIndex>().get(coord).expect("the chunk is loaded")
    }

    pub fn data_mut(&mut self, coord: ChunkCoord) -> Mut<'_, ChunkVoxelData> {
        self.world.get_mut(self.entity(coord)).unwrap()
    }

    pub fn chunks(&self) -> BTreeMap<ChunkCoord, ChunkVoxelData> {
        let index = self.world.resource::<ChunkIndex>().iter();
        index.map(|(coord, _)| (coord, chunk_at(&self.world, coord).unwrap().clone())).collect()
    }

    pub fn anchor(&mut self, x: f64, range: f32) -> Entity {
        self.world.spawn((Anchor, WorldPos::from_meters(x, 1.0, 16.0), StreamingRange(range))).id()
    }

    pub fn move_to(&mut self, anchor: Entity, x: f64) {
        *self.world.get_mut(anchor).unwrap() = WorldPos::from_meters(x, 1.0, 16.0);
    }

    /// Makes a map of these chunks the active one.
    pub fn load_map(&mut self, chunks: &[(ChunkCoord, Voxel)]) -> Log {
        let chunks = chunks.iter().map(|&(coord, voxel)| (coord, ChunkVoxelData::uniform(voxel)));
        let map = MapData::from_chunks(chunks);
        self.world.trigger(LoadPrimaryMap::data("test", map));
        self.tick_until(|scene| matches!(scene.world.resource::<MapStatus>(), MapStatus::Active { .. }))
    }

    /// The index agrees with the entities, and each mesh with the voxels.
    pub fn assert_in_step(&mut self) {
        let mut chunks = self.world.query::<(Entity, &ChunkCoord, &ChunkVoxelData)>();
        let mut entities = Vec::from_iter(chunks.iter(&self.world).map(|(entity, &at, _)| (at, entity)));
        entities.sort();
        assert_eq!(entities, Vec::from_iter(self.world.resource::<ChunkIndex>().iter()));

        let meshing = self.world.resource::<VoxelSettings>().meshing;
        let meshes = self.world.query::<&ChunkMesh>().iter(&self.world).count();
        assert_eq!(meshes, if meshing { entities.len() } else { 0 });
        let (blocks, settings) = (self.world.resource(), self.world.resource::<VoxelSettings>());
        let drawn = BTreeMap::from_iter(entities.iter().filter(|_| meshing).map(|&(coord, entity)| {
            let level = self.world.get::<ChunkMesh>(entity).unwrap().level();
            (coord, MeshVoxels::at_level(self.world.get(entity).unwrap(), level, blocks))
        }));
        for (coord, entity) in entities.into_iter().filter(|_| meshing) {
            let around = |offset| drawn.get(&coord.checked_offset(offset)?).cloned();
            let fresh = ChunkMesh::of_blocks(blocks, settings.ambient_occlusion, around);
            assert_eq!(self.world.get(entity), Some(&fresh), "the mesh of {coord}");
        }
    }
}
