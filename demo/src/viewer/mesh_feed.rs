//! Says which chunk meshes a renderer must drop and upload, however many ticks a frame holds.

use esker_physics::prelude::*;

type Gone = RemovedComponents<'static, 'static, ChunkMesh>;
type Fresh = Query<
    'static,
    'static,
    (Entity, &'static ChunkCoord, &'static ChunkMesh),
    Or<(Changed<ChunkMesh>, Changed<ChunkCoord>)>,
>;

pub enum MeshChange {
    Drop(Entity),
    /// Replaces what the entity had.
    Upload(Entity, ChunkCoord, ChunkMesh),
}

pub struct MeshFeed(SystemState<(Gone, Fresh)>);

impl MeshFeed {
    pub fn new(world: &mut World) -> Self {
        Self(SystemState::new(world))
    }

    /// What changed since the last call, in the order in which to apply it.
    pub fn changes(&mut self, world: &mut World) -> Vec<MeshChange> {
        let (mut gone, fresh) = self.0.get_mut(world);
        let fresh = fresh.iter().map(|(entity, &coord, mesh)| {
            if mesh.is_empty() { MeshChange::Drop(entity) } else { MeshChange::Upload(entity, coord, mesh.clone()) }
        });
        gone.read().map(MeshChange::Drop).chain(fresh).collect()
    }
}
