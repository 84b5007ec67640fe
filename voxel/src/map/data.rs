//! A whole map in memory, apart from any world.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use esker_ecs::prelude::*;
use glam::UVec3;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Palette;
use super::canvas::Canvas;
use crate::grid::{ChunkCoord, ChunkVoxelData, StableHash, Voxel, VoxelPos};
use crate::world::{ChunkIndex, ChunkSource, SourceError};

/// A whole map: its chunks, colours and spawns. Cloning it takes constant time.
///
/// ```
/// # use esker_voxel::prelude::*;
/// let floor = MapData::generate(ChunkCoord::new(0, -1, 0), ChunkCoord::new(1, -1, 1), |_| {
///     ChunkVoxelData::uniform(Voxel(1))
/// });
/// assert_eq!(floor.chunks().len(), 4);
/// assert_eq!(floor.voxel(VoxelPos::new(40, -1, 40)), Voxel(1));
/// ```
#[derive(Clone, Default)]
pub struct MapData(Arc<Contents>);

#[derive(Clone, Default)]
pub(super) struct Contents {
    pub chunks: BTreeMap<ChunkCoord, ChunkVoxelData>,
    pub palette: Palette,
    pub spawns: Vec<Spawn>,
    pub warnings: Vec<String>,
    pub files: Vec<PathBuf>,
    /// The material in each slot of MagicaVoxel's palette window, if the file reorders them.
    pub editor_order: Option<[u8; 256]>,
    /// What the first release read from the same file, if that differs.
    pub former: Option<MapData>,
    pub hash: OnceLock<u64>,
}

/// A place where a map puts an actor.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Spawn {
    /// The cell that the actor's feet are in, just above the ground.
    pub cell: VoxelPos,
    /// Who stands there.
    pub kind: SpawnKind,
}

/// The actor that a [`Spawn`] makes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum SpawnKind {
    /// The player.
    Player,
    /// A character that the game controls.
    Npc {
        /// The map's `enemy_type` property as text, whether it is a name or a number.
        enemy_type: Option<String>,
        /// The map's `respawn` property, false where it has none.
        respawn: bool,
    },
}

impl Spawn {
    crate::setters::setters!(cell: VoxelPos, kind: SpawnKind);

    /// An actor of this kind with its feet in `cell`.
    pub fn new(cell: VoxelPos, kind: SpawnKind) -> Self {
        Self { cell, kind }
    }
}

impl MapData {
    pub(super) fn new(contents: Contents) -> Self {
        Self(Arc::new(contents))
    }

    /// A map of these chunks. Of two at one coordinate, the later counts.
    pub fn from_chunks(chunks: impl IntoIterator<Item = (ChunkCoord, ChunkVoxelData)>) -> Self {
        Self::new(Contents { chunks: chunks.into_iter().collect(), ..Contents::default() })
    }

    /// A map of every chunk in the box with these two corners, made on the current rayon pool.
    pub fn generate(a: ChunkCoord, b: ChunkCoord, generator: impl Fn(ChunkCoord) -> ChunkVoxelData + Sync) -> Self {
        let coords: Vec<_> = chunks_between(a, b).collect();
        let chunks = coords.into_par_iter().map(|coord| (coord, generator(coord))).collect();
        Self::new(Contents { chunks, ..Contents::default() })
    }

    /// A map of the world's loaded chunks and its palette. It shares their voxels until either changes.
    pub fn from_world(world: &World) -> Self {
        let loaded = world.get_resource::<ChunkIndex>().into_iter().flat_map(|index| index.iter());
        let chunks = loaded.filter_map(|(coord, entity)| Some((coord, world.get::<ChunkVoxelData>(entity)?.clone())));
        Self::from_chunks(chunks).with_palette(world.get_resource::<Palette>().cloned().unwrap_or_default())
    }

    /// This map with other colours.
    #[must_use]
    pub fn with_palette(mut self, palette: Palette) -> Self {
        Arc::make_mut(&mut self.0).palette = palette;
        self
    }

    /// This map with other spawns.
    #[must_use]
    pub fn with_spawns(mut self, spawns: impl IntoIterator<Item = Spawn>) -> Self {
        let contents = Arc::make_mut(&mut self.0);
        contents.spawns = spawns.into_iter().collect();
        contents.former = contents.former.take().map(|former| former.with_spawns(contents.spawns.clone()));
        contents.hash = OnceLock::new();
        self
    }

    /// This map with its origin moved to `by`, or `None` if part of it would be out of range.
    ///
    /// A move to a [chunk's corner](ChunkCoord::voxel) shares the voxels. Any other copies them,
    /// and drops the chunks that are all air.
    pub fn translated(&self, by: VoxelPos) -> Option<Self> {
        if !self.chunks().keys().all(|coord| coord.is_valid()) {
            return None;
        }
        if by == VoxelPos::default() {
            return Some(self.clone());
        }
        let moved = |at: VoxelPos| {
            Some(VoxelPos::new(at.x.checked_add(by.x)?, at.y.checked_add(by.y)?, at.z.checked_add(by.z)?))
        };
        let chunks = if by.local() == UVec3::ZERO {
            let shared = self
                .chunks()
                .iter()
                .map(|(coord, chunk)| Some((moved(coord.voxel(UVec3::ZERO))?.chunk(), chunk.clone())));
            shared.collect::<Option<_>>()?
        } else {
            let mut canvas = Canvas::new();
            for (coord, chunk) in self.chunks() {
                for (cell, voxel) in chunk.solids() {
                    let at = moved(coord.voxel(cell))?;
                    canvas.set([at.x, at.y, at.z], voxel);
                }
            }
            canvas.finish(false)
        };
        let spawns = self.spawns().iter().map(|spawn| Some(Spawn::new(moved(spawn.cell)?, spawn.kind.clone())));
        Some(Self::new(Contents {
            chunks,
            spawns: spawns.collect::<Option<_>>()?,
            palette: self.0.palette.clone(),
            warnings: self.0.warnings.clone(),
            files: self.0.files.clone(),
            editor_order: self.0.editor_order,
            former: self.0.former.as_ref().and_then(|former| former.translated(by)),
            hash: OnceLock::new(),
        }))
    }

    /// The chunks, in coordinate order. A map from a file has none that is all air.
    pub fn chunks(&self) -> &BTreeMap<ChunkCoord, ChunkVoxelData> {
        &self.0.chunks
    }

    /// The colours of the materials.
    pub fn palette(&self) -> &Palette {
        &self.0.palette
    }

    /// The index that MagicaVoxel shows for a material, from 1 to 255.
    ///
    /// Dragging a colour in the editor's palette changes what it shows, and not the number in the file, which is the
    /// material. In a map from elsewhere the two are the same. It is `None` for air and for materials above 255.
    pub fn editor_index(&self, material: Voxel) -> Option<u8> {
        let number = u8::try_from(material.0).ok().filter(|&number| number != 0)?;
        let Some(order) = &self.0.editor_order else { return Some(number) };
        u8::try_from(order.iter().position(|&shown| shown == number)? + 1).ok()
    }

    pub(super) fn editor_order(&self) -> Option<&[u8; 256]> {
        self.0.editor_order.as_ref()
    }

    /// The [`content_hash`](Self::content_hash) that the first release gave the same file, which its saves hold.
    #[doc(hidden)]
    pub fn former_hash(&self) -> u64 {
        self.0.former.as_ref().unwrap_or(self).content_hash()
    }

    /// Where the actors start, in the file's order.
    pub fn spawns(&self) -> &[Spawn] {
        &self.0.spawns
    }

    /// What the reader could not honour, one line each and safe to log.
    pub fn warnings(&self) -> &[String] {
        &self.0.warnings
    }

    /// The map's file, then the tilesets and templates that it names, missing ones included, and any Tiled project.
    pub fn files(&self) -> &[PathBuf] {
        &self.0.files
    }

    /// The voxel at a position: air outside the map.
    pub fn voxel(&self, pos: VoxelPos) -> Voxel {
        self.chunks().get(&pos.chunk()).map_or(Voxel::AIR, |chunk| chunk.get(pos.local()))
    }

    /// The number of solid voxels.
    pub fn solid_count(&self) -> u64 {
        self.chunks().values().map(|chunk| u64::from(chunk.solid_count())).sum()
    }

    /// The lowest and highest corner cells of the box round the solid voxels, if there are any.
    pub fn bounds(&self) -> Option<(VoxelPos, VoxelPos)> {
        let (min, max) = solid_bounds(self.chunks().iter())?;
        Some((VoxelPos::new(min[0], min[1], min[2]), VoxelPos::new(max[0], max[1], max[2])))
    }

    /// A hash of the solid voxels and the spawns, the same on every platform and in every version.
    ///
    /// The file's name, format and colours do not count. The first call reads every voxel.
    pub fn content_hash(&self) -> u64 {
        *self.0.hash.get_or_init(|| {
            let place = |axes: [i64; 3]| axes.map(i64::cast_unsigned);
            let solid = || self.chunks().iter().filter(|(_, chunk)| !chunk.is_empty());
            let mut words = vec![solid().count() as u64];
            for (coord, chunk) in solid() {
                words.extend(place([coord.x, coord.y, coord.z]));
                words.push(chunk.content_hash());
            }
            for Spawn { cell, kind } in self.spawns() {
                words.extend(place([cell.x, cell.y, cell.z]));
                match kind {
                    SpawnKind::Player => words.push(0),
                    SpawnKind::Npc { enemy_type, respawn } => {
                        words.push(1 + u64::from(*respawn));
                        words.push(enemy_type.as_ref().map_or(0, |name| 1 + name.len() as u64));
                        words.extend(enemy_type.iter().flat_map(|name| name.bytes()).map(u64::from));
                    }
                }
            }
            words.into_iter().fold(StableHash::new(), StableHash::with).finish()
        })
    }
}

/// Streams a map's voxels, without its actors or its palette.
impl ChunkSource for MapData {
    fn load(&self, coord: ChunkCoord) -> Result<ChunkVoxelData, SourceError> {
        Ok(self.chunks().get(&coord).cloned().unwrap_or_default())
    }

    fn is_air(&self, coord: ChunkCoord) -> bool {
        self.chunks().get(&coord).is_none_or(ChunkVoxelData::is_empty)
    }

    fn identity(&self) -> String {
        format!("map {:016x}", self.content_hash())
    }

    fn former_identity(&self) -> String {
        self.0.former.as_ref().unwrap_or(self).identity()
    }
}

impl fmt::Debug for MapData {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MapData")
            .field("chunks", &self.chunks().len())
            .field("spawns", &self.spawns().len())
            .field("files", &self.files())
            .finish_non_exhaustive()
    }
}

/// Every coordinate of the box with these two corners, in order.
pub(super) fn chunks_between(a: ChunkCoord, b: ChunkCoord) -> impl Iterator<Item = ChunkCoord> {
    let span = |a: i64, b: i64| a.min(b)..=a.max(b);
    span(a.x, b.x)
        .flat_map(move |x| span(a.y, b.y).flat_map(move |y| span(a.z, b.z).map(move |z| ChunkCoord::new(x, y, z))))
}

/// The inclusive box round these chunks' solid voxels.
pub(super) fn solid_bounds<'a>(
    chunks: impl Iterator<Item = (&'a ChunkCoord, &'a ChunkVoxelData)>,
) -> Option<([i64; 3], [i64; 3])> {
    let (mut min, mut max) = ([i64::MAX; 3], [i64::MIN; 3]);
    for (coord, chunk) in chunks.filter(|(coord, chunk)| coord.is_valid() && !chunk.is_empty()) {
        let mut used = [0u32; 3];
        for (index, &row) in chunk.solid_rows().iter().enumerate().filter(|(_, row)| **row != 0) {
            used = [used[0] | row, used[1] | 1 << (index % 32), used[2] | 1 << (index / 32)];
        }
        for (axis, corner) in [coord.x * 32, coord.y * 32, coord.z * 32].into_iter().enumerate() {
            min[axis] = min[axis].min(corner + i64::from(used[axis].trailing_zeros()));
            max[axis] = max[axis].max(corner + i64::from(used[axis].ilog2()));
        }
    }
    (min[0] <= max[0]).then_some((min, max))
}
