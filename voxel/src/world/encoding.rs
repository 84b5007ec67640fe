//! The bytes of a chunk's record and of the edit queue. All numbers are little-endian.
//!
//! | Item | Bytes |
//! |---|---|
//! | record | version (1); `u8` kind: 0 unchanged, 1 unloaded, 2 voxels, 3 voxels in the map; for 2 and 3, *voxels*; then *edits* to the end |
//! | queue | version (1); then to the end: 0 and *edit*, or 1, *point* and *voxels* (insert), or 2 and *point* (unload) |
//! | edit | `u16` material; `u8` kind, plus 16 with a *filter* and 32 with a cause; *point*; for kind 0 (box) a *point*, for 1 (sphere) an `f32` radius, for 2 (stamp) and 3 (stamp with air) three `u32` of size and the *voxels* of each chunk; any *filter*; any `u64` cause |
//! | filter | `u8` 0 to replace or 1 to spare; `u32` count; that many `u16` materials |
//! | voxels | `u32` length, then what [`ChunkVoxelData::to_bytes`] gives |
//! | point | three `i64` |

use esker_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::edits::{Request, VoxelEdits};
use super::saved::{Content, SavedChunk};
use crate::grid::ChunkDecodeError::{self, Damaged, Truncated, UnknownVersion};
use crate::grid::{BlockEdit, ChunkCoord, ChunkVoxelData, Filter, Paint, Shape, Stamp, Voxel, VoxelEdit, VoxelPos};

const VERSION: u8 = 1;
const HAS_FILTER: u8 = 16;
const HAS_CAUSE: u8 = 32;

impl SavedChunk {
    /// The record as bytes, which later releases can read. They compress well.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = Writer(vec![VERSION]);
        match &self.content {
            Content::Unchanged => out.0.push(0),
            Content::Unloaded => out.0.push(1),
            Content::Voxels { data, in_map } => {
                out.0.push(2 + u8::from(*in_map));
                out.voxels(data);
            }
        }
        self.waiting.iter().for_each(|edit| out.edit(edit));
        out.0
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ChunkDecodeError> {
        let mut input = Reader::open(bytes)?;
        let content = match input.take()? {
            [0] => Content::Unchanged,
            [1] => Content::Unloaded,
            [kind @ (2 | 3)] => Content::Voxels { data: input.voxels()?, in_map: kind == 3 },
            _ => return Err(Damaged("a record is of no known kind")),
        };
        Ok(Self { content, waiting: input.rest(Reader::edit)? })
    }
}

/// What [`VoxelEdits`] holds for the next tick.
pub fn queued_edits_to_bytes(world: &World) -> Vec<u8> {
    let mut out = Writer(vec![VERSION]);
    for request in world.resource::<VoxelEdits>().requests() {
        match request {
            Request::Edit(edit) => {
                out.0.push(0);
                out.edit(edit);
            }
            Request::Insert(coord, data) => {
                out.0.push(1);
                out.point([coord.x, coord.y, coord.z]);
                out.voxels(data);
            }
            Request::Unload(coord) => {
                out.0.push(2);
                out.point([coord.x, coord.y, coord.z]);
            }
        }
    }
    out.0
}

/// Queues what [`queued_edits_to_bytes`] wrote, ahead of what is queued. An error queues nothing.
pub fn load_queued_edits(world: &mut World, bytes: &[u8]) -> Result<(), ChunkDecodeError> {
    let requests = Reader::open(bytes)?.rest(|input| match input.take()? {
        [0] => Ok(Request::Edit(input.edit()?)),
        [1] => Ok(Request::Insert(input.point(ChunkCoord::new)?, input.voxels()?)),
        [2] => Ok(Request::Unload(input.point(ChunkCoord::new)?)),
        _ => Err(Damaged("a queued change is of no known kind")),
    })?;
    world.resource_mut::<VoxelEdits>().prepend(requests);
    Ok(())
}

/// Edits of an entity's volume that a save caught before their tick. For serde it is a version (1), then *edits*.
#[derive(Component, Clone, Default, Serialize, Deserialize)]
#[serde(try_from = "Vec<u8>", into = "Vec<u8>")]
pub struct SavedEdits(pub Vec<BlockEdit>);

impl From<SavedEdits> for Vec<u8> {
    fn from(edits: SavedEdits) -> Self {
        let mut out = Writer(vec![VERSION]);
        edits.0.iter().for_each(|edit| out.edit(edit));
        out.0
    }
}

impl TryFrom<Vec<u8>> for SavedEdits {
    type Error = ChunkDecodeError;

    fn try_from(bytes: Vec<u8>) -> Result<Self, ChunkDecodeError> {
        Reader::open(&bytes)?.rest(Reader::edit).map(Self)
    }
}

struct Writer(Vec<u8>);

impl Writer {
    fn point(&mut self, axes: [i64; 3]) {
        self.0.extend(axes.map(i64::to_le_bytes).as_flattened());
    }

    fn voxels(&mut self, data: &ChunkVoxelData) {
        let bytes = data.to_bytes();
        self.0.extend((bytes.len() as u32).to_le_bytes());
        self.0.extend(bytes);
    }

    fn edit(&mut self, edit: &BlockEdit) {
        let (voxel, kind, first) = match &edit.paint {
            Paint::Fill(VoxelEdit { shape: Shape::Box(first, _), voxel }) => (*voxel, 0, first),
            Paint::Fill(VoxelEdit { shape: Shape::Sphere { center, .. }, voxel }) => (*voxel, 1, center),
            Paint::Stamp(at, stamp) => (Voxel::AIR, 2 + u8::from(stamp.writes_air()), at),
        };
        self.0.extend(voxel.0.to_le_bytes());
        self.0.push(kind + edit.filter.as_ref().map_or(0, |_| HAS_FILTER) + edit.cause.map_or(0, |_| HAS_CAUSE));
        self.point([first.x, first.y, first.z]);
        match &edit.paint {
            Paint::Fill(VoxelEdit { shape: Shape::Box(_, last), .. }) => self.point([last.x, last.y, last.z]),
            Paint::Fill(VoxelEdit { shape: Shape::Sphere { radius, .. }, .. }) => self.0.extend(radius.to_le_bytes()),
            Paint::Stamp(_, stamp) => {
                self.0.extend(stamp.size().to_array().map(u32::to_le_bytes).as_flattened());
                stamp.chunks().iter().for_each(|chunk| self.voxels(chunk));
            }
        }
        if let Some(filter) = &edit.filter {
            self.0.push(filter.spared.into());
            self.0.extend((filter.listed.len() as u32).to_le_bytes());
            self.0.extend(filter.listed.iter().flat_map(|material| material.0.to_le_bytes()));
        }
        self.0.extend(edit.cause.iter().flat_map(|cause| cause.to_le_bytes()));
    }
}

/// The bytes of one edit.
pub(crate) fn edit_to_bytes(edit: &BlockEdit) -> Vec<u8> {
    let mut out = Writer(Vec::new());
    out.edit(edit);
    out.0
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn open(bytes: &'a [u8]) -> Result<Self, ChunkDecodeError> {
        let mut input = Self(bytes);
        match input.take()? {
            [VERSION] => Ok(input),
            [other] => Err(UnknownVersion(other)),
        }
    }

    fn take<const N: usize>(&mut self) -> Result<[u8; N], ChunkDecodeError> {
        let (taken, rest) = self.0.split_first_chunk().ok_or(Truncated)?;
        self.0 = rest;
        Ok(*taken)
    }

    fn rest<T>(mut self, item: impl Fn(&mut Self) -> Result<T, ChunkDecodeError>) -> Result<Vec<T>, ChunkDecodeError> {
        std::iter::from_fn(|| (!self.0.is_empty()).then(|| item(&mut self))).collect()
    }

    fn point<T>(&mut self, new: fn(i64, i64, i64) -> T) -> Result<T, ChunkDecodeError> {
        let mut axis = || self.take().map(i64::from_le_bytes);
        Ok(new(axis()?, axis()?, axis()?))
    }

    fn voxels(&mut self) -> Result<ChunkVoxelData, ChunkDecodeError> {
        let length = u32::from_le_bytes(self.take()?) as usize;
        ChunkVoxelData::from_bytes(self.0.split_off(..length).ok_or(Truncated)?)
    }

    fn material(&mut self) -> Result<Voxel, ChunkDecodeError> {
        self.take().map(u16::from_le_bytes).map(Voxel)
    }

    fn edit(&mut self) -> Result<BlockEdit, ChunkDecodeError> {
        let (voxel, [kind], first) = (self.material()?, self.take()?, self.point(VoxelPos::new)?);
        let paint = match kind & !(HAS_FILTER | HAS_CAUSE) {
            0 => Paint::Fill(VoxelEdit::fill(first, self.point(VoxelPos::new)?, voxel)),
            1 => Paint::Fill(VoxelEdit::sphere(first, f32::from_le_bytes(self.take()?), voxel)),
            kind @ (2 | 3) => Paint::Stamp(first, self.stamp(kind == 3)?),
            _ => return Err(Damaged("an edit is of no known shape")),
        };
        let filter = (kind & HAS_FILTER != 0).then(|| self.filter()).transpose()?;
        let cause = (kind & HAS_CAUSE != 0).then(|| self.take().map(u64::from_le_bytes)).transpose()?;
        Ok(BlockEdit { paint, filter, cause })
    }

    fn stamp(&mut self, writes_air: bool) -> Result<Stamp, ChunkDecodeError> {
        let mut axis = || self.take().map(u32::from_le_bytes);
        let size = glam::UVec3::new(axis()?, axis()?, axis()?);
        let count = Stamp::chunk_count(size).map_err(|_| Damaged("a stamp is empty or too large"))?;
        Ok(Stamp::from_chunks(size, (0..count).map(|_| self.voxels()).collect::<Result<_, _>>()?, writes_air))
    }

    fn filter(&mut self) -> Result<Filter, ChunkDecodeError> {
        let [spared @ (0 | 1)] = self.take()? else { return Err(Damaged("a filter is of no known kind")) };
        let listed: Result<Vec<_>, _> = (0..u32::from_le_bytes(self.take()?)).map(|_| self.material()).collect();
        Ok(Filter::new(listed?, spared == 1))
    }
}
