//! The voxel layer's part of a tick.

use esker_ecs::internal::SnapshotRegistry;
use esker_ecs::prelude::*;

use crate::grid::{Blocks, ChunkCoord, ChunkVoxelData, WorldPos};
use crate::local_pos::{CameraRes, LocalPos, LocalPosStage, StalePositions};
use crate::map::MapStage;
use crate::mesh::{ChunkMesh, MeshCounts, MeshStage, VolumeMesh, VolumeMeshStage};
use crate::saving::{ChunkOutbox, ChunkRows};
use crate::streaming::{Anchor, StreamingProgress, StreamingRange, StreamingStage};
use crate::ties::{BlockEntities, BlockEntity, TieProgress, TieStage};
use crate::world::{
    Reconciler, SavedChunk, Streaming, Unedited, VoxelEdits, VoxelSettings, WorldState, edits, load_record,
};

/// Runs the voxel layer on one world. Neither half of a tick allocates when nothing changed.
pub struct VoxelPipeline {
    chunks: Reconciler,
    map: MapStage,
    streaming: StreamingStage,
    ties: TieStage,
    local_pos: LocalPosStage,
    meshes: MeshStage,
    volume_meshes: VolumeMeshStage,
}

/// The voxel layer's own state at one moment. It shares every chunk's storage.
#[derive(Clone)]
pub struct VoxelSnapshot {
    chunks: WorldState,
    streaming: StreamingProgress,
    ties: TieProgress,
    local_pos: StalePositions,
    meshes: MeshStage,
}

/// Registers every type of this crate that [`VoxelSnapshot`] does not cover.
pub fn register_snapshot_types(registry: &mut SnapshotRegistry) {
    registry
        .register_component::<Anchor>()
        .register_component::<BlockEntity>()
        .register_component::<ChunkCoord>()
        .register_component::<ChunkMesh>()
        .register_component::<ChunkVoxelData>()
        .register_component::<LocalPos>()
        .register_component::<StreamingRange>()
        .register_component::<VolumeMesh>()
        .register_component::<WorldPos>()
        .register_resource::<BlockEntities>()
        .register_resource::<Blocks>()
        .register_resource::<CameraRes>()
        .register_resource::<MeshCounts>()
        .register_resource::<Unedited>()
        .register_resource::<VoxelEdits>()
        .register_resource::<VoxelSettings>();
    crate::map::register_snapshot_types(registry);
}

impl VoxelPipeline {
    /// Gives `world` the voxel layer's resources, observers and readers.
    pub fn new(world: &mut World) -> Self {
        world.init_resource::<VoxelSettings>();
        world.init_resource::<VoxelEdits>();
        world.init_resource::<MeshCounts>();
        Self {
            chunks: Reconciler::new(world),
            streaming: StreamingStage::new(world),
            ties: TieStage::new(world),
            local_pos: LocalPosStage::new(world),
            meshes: MeshStage::default(),
            volume_meshes: VolumeMeshStage::new(world),
            map: MapStage::new(world),
        }
    }

    /// Map requests, then streaming, then edits. Afterwards [`ChunkIndex`](crate::ChunkIndex) agrees with the entities.
    pub fn update_terrain(&mut self, world: &mut World) {
        self.chunks.run(world);
        self.map.run(world);
        self.chunks.run(world);
        self.streaming.run(world);
        edits::apply_queued(world);
        self.chunks.run(world);
        self.chunks.follow_blocks(world);
        self.streaming.announce(world);
        self.ties.run(world);
    }

    /// Takes in what was written to chunks since [`Self::update_terrain`], for the same tick's physics.
    pub fn take_in_writes(&mut self, world: &mut World) {
        self.chunks.run(world);
        self.ties.run(world);
    }

    /// The places with no chunk that may have become pending, or stopped being so, in the last update of the terrain.
    pub fn vacant(&self) -> &[ChunkCoord] {
        &self.streaming.vacant
    }

    /// `LocalPos` and meshes, which take in what was done since the terrain's update.
    pub fn update_derived(&mut self, world: &mut World) {
        self.chunks.run(world);
        self.chunks.follow_blocks(world);
        self.local_pos.run(world);
        self.meshes.run(world, world.resource::<CameraRes>().world_origin);
        self.volume_meshes.run(world);
    }

    /// Takes the state that the ECS's snapshot of the same moment lacks. The run is not affected.
    pub fn snapshot(&mut self, world: &mut World) -> VoxelSnapshot {
        VoxelSnapshot {
            chunks: self.chunks.snapshot(world),
            streaming: self.streaming.snapshot(world),
            ties: self.ties.snapshot(world),
            local_pos: self.local_pos.snapshot(world),
            meshes: self.meshes.clone(),
        }
    }

    /// Call it straight after the ECS's snapshot of the same moment is restored.
    pub fn restore(&mut self, world: &mut World, snapshot: &VoxelSnapshot) {
        self.chunks.restore(world, &snapshot.chunks);
        self.streaming.restore(world, &snapshot.streaming);
        self.ties.restore(world, &snapshot.ties);
        self.meshes.clone_from(&snapshot.meshes);
        self.local_pos.restore(world, &snapshot.local_pos);
    }

    /// What a save must write since the last call.
    ///
    /// # Errors
    /// If the chunks that another save holds for this world cannot be listed.
    pub fn drain_saved_chunks(&mut self, world: &mut World, outbox: &mut ChunkOutbox) -> Result<ChunkRows, String> {
        self.chunks.run(world);
        outbox.drain(world)
    }

    /// Takes in what was done to chunks, and tells whether anything is kept for those that are not loaded.
    pub fn keeps_edits(&mut self, world: &mut World) -> bool {
        self.chunks.run(world);
        let kept = &world.resource::<Streaming>().kept().records;
        kept.base().is_some() || kept.changed().next().is_some()
    }

    /// Puts a save's records into a world that has the save's streaming source and active map, and no edits.
    pub fn load_saved_chunks(&mut self, world: &mut World, records: &[(ChunkCoord, SavedChunk)]) {
        self.chunks.run(world);
        self.streaming.follow_source(world);
        records.iter().for_each(|(coord, saved)| load_record(world, *coord, saved.clone()));
        self.chunks.run(world);
    }

    /// Takes in the tied entities that came or went since [`Self::update_terrain`].
    pub fn follow_ties(&mut self, world: &mut World) {
        self.ties.run(world);
    }

    /// Makes streaming look again at each chunk in range, after [`ChunkOutbox::resume`].
    pub fn look_again(&mut self, world: &World) {
        self.streaming.requeue_all(world);
    }
}
