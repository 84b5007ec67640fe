//! Rebuilds the meshes that went stale, in parallel.

use std::fmt;

use esker_ecs::prelude::*;
use rayon::prelude::*;

use super::ChunkMesh;
use super::detail::MeshVoxels;
use super::levels::Levels;
use super::stale::Influence;
use crate::grid::{Blocks, ChunkCoord, ChunkVoxelData, WorldPos};
use crate::world::{ChangeList, ChunkChange, ChunkIndex, ChunkRecords, Reader, VoxelSettings};

/// What meshing did in the last tick. It displays as `Changed: 1 chunk, skipped: 24`.
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MeshCounts {
    /// The chunks that were meshed.
    pub changed: usize,
    /// The loaded chunks that were not.
    pub skipped: usize,
}

impl fmt::Display for MeshCounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = if self.changed == 1 { "" } else { "s" };
        write!(f, "Changed: {} chunk{plural}, skipped: {}", self.changed, self.skipped)
    }
}

/// What the meshes were built with. A snapshot holds it, as it holds the meshes.
#[derive(Clone, Default)]
pub(crate) struct MeshStage {
    occlusion: bool,
    levels: Levels,
}

/// A place that may draw something else than before.
struct Redraw {
    coord: ChunkCoord,
    change: Option<ChunkChange>,
}

impl MeshStage {
    /// The index must be in step with the chunk entities.
    pub(crate) fn run(&mut self, world: &mut World, camera: WorldPos) {
        let settings = world.resource::<VoxelSettings>();
        let (meshing, occlusion, reach) = (settings.meshing, settings.ambient_occlusion, settings.detail_distance);
        let mut redraws = read_changes(world);
        let switched = meshing != world.resource::<ChangeList>().is_followed_by(Reader::Meshes);
        if switched {
            world.resource_mut::<ChangeList>().set_following(Reader::Meshes, meshing);
            self.levels = Levels::default();
            for (_, entity) in world.resource::<ChunkIndex>().iter().filter(|_| !meshing) {
                world.entity_mut(entity).remove::<ChunkMesh>();
            }
        }
        let mut changed = 0;
        if meshing {
            let all = (std::mem::replace(&mut self.occlusion, occlusion) != occlusion) | switched;
            if self.levels.follow(reach.map(|reach| (camera, reach))) {
                self.add_other_levels(world, &mut redraws);
            }
            if all || !redraws.is_empty() {
                let mut stale = self.redraw(world, &redraws);
                if all {
                    stale = world.resource::<ChunkIndex>().iter().map(|(coord, _)| coord).collect();
                }
                changed = self.rebuild(world, stale);
            }
        }
        let skipped = world.resource::<ChunkIndex>().len() - changed;
        world.resource_mut::<MeshCounts>().set_if_neq(MeshCounts { changed, skipped });
    }

    /// Adds the chunks that are to be drawn at another level. `redraws` is in coordinate order.
    fn add_other_levels(&self, world: &World, redraws: &mut Vec<Redraw>) {
        let coords = world.resource::<ChunkRecords>().iter().map(|(coord, _)| coord);
        let coords = coords.filter(|&coord| self.levels.wanted(coord) != self.levels.current(coord));
        let others = coords.filter(|coord| redraws.binary_search_by_key(coord, |redraw| redraw.coord).is_err());
        redraws.extend(Vec::from_iter(others.map(|coord| Redraw { coord, change: None })));
    }

    /// Takes in what each place draws now, and gives the places whose mesh that can change.
    fn redraw(&mut self, world: &World, redraws: &[Redraw]) -> Vec<ChunkCoord> {
        let (records, blocks) = (world.resource::<ChunkRecords>(), world.resource::<Blocks>());
        let draw = |redraw: &Redraw| {
            Some(MeshVoxels::at_level(records.get(redraw.coord)?.seen(), self.levels.wanted(redraw.coord), blocks))
        };
        let drawn: Vec<_> = if redraws.iter().any(|redraw| self.levels.wanted(redraw.coord) > 0) {
            redraws.par_iter().map(draw).collect()
        } else {
            redraws.iter().map(draw).collect()
        };
        let replace = |(redraw, new): (&Redraw, &Option<MeshVoxels>)| {
            let full = match &redraw.change {
                Some(change) => change.before.as_ref().map(|chunk| &chunk.voxels),
                None => records.get(redraw.coord).map(|record| record.seen()),
            };
            let old = self.levels.coarse(redraw.coord).cloned().or(full.map(MeshVoxels::from));
            self.levels.set(redraw.coord, new.as_ref());
            old.unwrap_or_default()
        };
        let before = Vec::from_iter(redraws.iter().zip(&drawn).map(replace));

        // Whatever is new here is meshed anyway, which spares a whole map's chunks looking at each other.
        let mut stale =
            Vec::from_iter(redraws.iter().filter(|redraw| redraw.needs_a_mesh()).map(|redraw| redraw.coord));
        stale.sort_unstable();
        let known = stale.len();
        for ((Redraw { coord, change }, old), new) in redraws.iter().zip(before).zip(drawn) {
            let new = new.unwrap_or_default();
            let differing;
            let changed = match change {
                Some(change) if old.level == 0 && new.level == 0 => change.cells(),
                _ if old.level != new.level => &[u32::MAX; 1024],
                _ => {
                    differing = old.voxels.diff_rows(&new.voxels);
                    &differing
                }
            };
            let redefined = change.as_ref().and_then(ChunkChange::redefined);
            let redefined = redefined.map(|cells| if old.level.max(new.level) > 0 { &[u32::MAX; 1024] } else { cells });
            if redefined.is_none() && *changed == [0; 1024] {
                continue;
            }
            let unknown =
                |offset| coord.checked_offset(offset).filter(|next| stale[..known].binary_search(next).is_err());
            let influence = Influence::of([&old, &new], changed, redefined, blocks, self.occlusion);
            let reached = Vec::from_iter(influence.reached(|offset| self.voxels(records, unknown(offset)?)));
            stale.extend(reached.into_iter().filter_map(|offset| coord.checked_offset(offset)).chain([*coord]));
        }
        stale
    }

    fn voxels<'a>(&'a self, records: &'a ChunkRecords, coord: ChunkCoord) -> Option<&'a ChunkVoxelData> {
        self.levels.coarse(coord).map(|chunk| &chunk.voxels).or_else(|| Some(records.get(coord)?.seen()))
    }

    fn rebuild(&self, world: &mut World, mut stale: Vec<ChunkCoord>) -> usize {
        stale.sort_unstable();
        stale.dedup();
        let (index, records) = (world.resource::<ChunkIndex>(), world.resource::<ChunkRecords>());
        let blocks = world.resource::<Blocks>();
        let drawn = |coord| self.levels.coarse(coord).cloned().or_else(|| Some(records.get(coord)?.seen().into()));
        let chunks = Vec::from_iter(stale.into_iter().filter_map(|coord| Some((coord, index.get(coord)?))));
        let mesh = |&(coord, entity): &(ChunkCoord, Entity)| {
            (entity, ChunkMesh::of_blocks(blocks, self.occlusion, |offset| drawn(coord.checked_offset(offset)?)))
        };
        for (entity, mesh) in chunks.par_iter().map(mesh).collect::<Vec<_>>() {
            world.entity_mut(entity).insert(mesh);
        }
        chunks.len()
    }
}

impl Redraw {
    fn needs_a_mesh(&self) -> bool {
        self.change.as_ref().is_some_and(|change| entities(change)[0] != entities(change)[1])
    }
}

fn entities(change: &ChunkChange) -> [Option<Entity>; 2] {
    [&change.before, &change.after].map(|chunk| chunk.as_ref().map(|chunk| chunk.entity))
}

/// Takes the mesh from each entity that is no longer the chunk that it was, and gives the places that changed.
fn read_changes(world: &mut World) -> Vec<Redraw> {
    let mut redraws = Vec::new();
    for change in world.resource_mut::<ChangeList>().read_net(Reader::Meshes).chunks {
        let [before, after] = entities(&change);
        if let Some(former) = before.filter(|&entity| before != after && world.get::<ChunkMesh>(entity).is_some()) {
            world.entity_mut(former).remove::<ChunkMesh>();
        }
        if before != after || change.is_edit() {
            redraws.push(Redraw { coord: change.coord, change: Some(change) });
        }
    }
    redraws
}
