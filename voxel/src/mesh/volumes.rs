//! Keeps a mesh for each part of each volume.

use std::fmt;

use ahash::AHashMap;
use esker_ecs::prelude::*;
use glam::IVec3;
use rayon::prelude::*;

use super::stale::Influence;
use super::{ChunkMesh, MeshVoxels};
use crate::grid::{Block, Blocks, ChunkCoord};
use crate::volume::{PartTree, VoxelVolume, part_coord};
use crate::world::VoxelSettings;

/// The surface of a [`VoxelVolume`], as one mesh for each of its parts.
///
/// While [meshing](crate::VoxelSettings::meshing) is on, each entity with a volume has one, which is changed only when
/// a part's mesh is. A vertex `p` of the part at `coord` is `(32 * coord + p) * voxel_size` metres from the entity.
#[derive(Component, Clone)]
pub struct VolumeMesh {
    parts: PartTree<ChunkMesh>,
    /// What it was built from.
    volume: VoxelVolume,
    style: Style,
}

#[derive(Clone)]
struct Style {
    blocks: Blocks,
    occlusion: bool,
}

impl Style {
    fn is(&self, other: &Self) -> bool {
        self.occlusion == other.occlusion && self.blocks.shares_storage(&other.blocks)
    }
}

impl VolumeMesh {
    /// The side of a voxel, in metres.
    pub fn voxel_size(&self) -> f32 {
        self.volume.voxel_size()
    }

    /// The mesh of each part that has anything to draw.
    pub fn parts(&self) -> impl Iterator<Item = (ChunkCoord, &ChunkMesh)> {
        self.parts.iter().map(|(at, mesh)| (part_coord(at), mesh))
    }

    /// The parts that draw something else than in an `older` clone, each with its mesh or with none. What the two
    /// share takes no time.
    pub fn changes_since(&self, older: &Self) -> impl Iterator<Item = (ChunkCoord, Option<&ChunkMesh>)> + use<'_> {
        let changed = self.parts.differences(&older.parts, PartialEq::eq);
        changed.into_iter().map(|at| (part_coord(at), self.parts.get(at)))
    }

    fn updated(&self, volume: &VoxelVolume, style: &Style) -> Self {
        let part = |at: IVec3| volume.part(part_coord(at));
        let restyled = style.occlusion != self.style.occlusion
            || !style.is(&self.style) && !style.blocks.differing(&self.style.blocks, Block::looks_like).is_empty();
        let mut stale = volume.differences(&self.volume);
        if restyled {
            stale.extend(volume.differences(&VoxelVolume::new(0.0)));
        } else if self.volume.solid_count() > 0 {
            for at in stale.clone() {
                let [old, new] = [&self.volume, volume].map(|it| it.part(part_coord(at)).map(MeshVoxels::from));
                let (old, new) = (old.unwrap_or_default(), new.unwrap_or_default());
                let changed = old.voxels.diff_rows(&new.voxels);
                let influence = Influence::of([&old, &new], &changed, None, &style.blocks, style.occlusion);
                stale.extend(influence.reached(|offset| part(at + offset)).map(|offset| at + offset));
            }
        }
        stale.sort_unstable_by_key(|at| at.to_array());
        stale.dedup();
        let mesh = |at: &IVec3| {
            let around = |offset| part(at + offset).map(MeshVoxels::from);
            part(*at).map(|_| ChunkMesh::of_blocks(&style.blocks, style.occlusion, around)).filter(|it| !it.is_empty())
        };
        let mut parts = self.parts.clone();
        for (at, mesh) in stale.iter().zip(stale.par_iter().map(mesh).collect::<Vec<_>>()) {
            if parts.get(*at) != mesh.as_ref() {
                parts.set(*at, mesh.map(|mesh| (mesh, ())));
            }
        }
        Self { parts, volume: volume.clone(), style: style.clone() }
    }
}

impl fmt::Debug for VolumeMesh {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.parts()).finish()
    }
}

type Changes =
    (Query<'static, 'static, Entity, Changed<VoxelVolume>>, RemovedComponents<'static, 'static, VoxelVolume>);

pub(crate) struct VolumeMeshStage {
    changes: SystemState<Changes>,
    /// That of the last run, unless meshing was off. Each mesh knows its own, so a restore needs no care.
    style: Option<Style>,
}

impl VolumeMeshStage {
    pub(crate) fn new(world: &mut World) -> Self {
        Self { changes: SystemState::new(world), style: None }
    }

    pub(crate) fn run(&mut self, world: &mut World) {
        let (written, mut removed) = self.changes.get(world);
        let mut entities = Vec::from_iter(written.iter().chain(removed.read()));
        let (settings, blocks) = (world.resource::<VoxelSettings>(), world.resource::<Blocks>());
        let occlusion = settings.ambient_occlusion;
        let is_current = |style: &Style| style.occlusion == occlusion && style.blocks.shares_storage(blocks);
        if self.style.as_ref().map(is_current) != settings.meshing.then_some(true) {
            self.style = settings.meshing.then(|| Style { blocks: blocks.clone(), occlusion });
            entities.extend(world.iter_component::<VoxelVolume>().map(|(entity, _)| entity));
        }
        // Copies of one volume share their meshes too.
        let mut built = None::<AHashMap<_, VolumeMesh>>;
        for entity in entities {
            let old = world.get::<VolumeMesh>(entity);
            let Some((volume, style)) = world.get::<VoxelVolume>(entity).zip(self.style.as_ref()) else {
                if old.is_some() {
                    world.entity_mut(entity).remove::<VolumeMesh>();
                }
                continue;
            };
            let blank =
                || VolumeMesh { parts: PartTree::default(), volume: VoxelVolume::new(0.0), style: style.clone() };
            let new = match old {
                Some(old) => old.updated(volume, style),
                None => {
                    let copies = built.get_or_insert_default().entry(volume.identity());
                    copies.or_insert_with(|| blank().updated(volume, style)).clone()
                }
            };
            let look = |mesh: &VolumeMesh| (mesh.parts.identity(), mesh.voxel_size().to_bits());
            match world.get_mut::<VolumeMesh>(entity) {
                Some(mut old) if look(&old) == look(&new) => *old.bypass_change_detection() = new,
                _ => _ = world.entity_mut(entity).insert(new),
            }
        }
    }
}
