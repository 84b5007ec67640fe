//! How one chunk differs from what the map or the source has, as a record that can be paged.

use super::encoding::edit_to_bytes;
use crate::grid::{BlockEdit, ChunkCoord, ChunkVoxelData, Paint, Shape, StableHash};
use crate::paging::{Place, Record, compress, decompress};

/// How one chunk differs from the active map, else the streaming source, else air. It shares the
/// chunk's storage, so it is cheap to make and can be encoded on another thread.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SavedChunk {
    pub(crate) content: Content,
    /// The edits that apply when the chunk is next loaded.
    pub(crate) waiting: Vec<BlockEdit>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Content {
    #[default]
    Unchanged,
    /// The active map has a chunk here, and it was unloaded.
    Unloaded,
    Voxels {
        data: ChunkVoxelData,
        in_map: bool,
    },
}

pub(crate) fn place_of(coord: ChunkCoord) -> Place {
    [coord.x, coord.y, coord.z]
}

pub(crate) fn coord_at([x, y, z]: Place) -> ChunkCoord {
    ChunkCoord::new(x, y, z)
}

impl SavedChunk {
    pub(crate) fn of(content: Content) -> Self {
        Self { content, waiting: Vec::new() }
    }

    /// Whether the [encoded](Record::encode) record is of a chunk that belongs to the map, and so is never streamed.
    pub fn belongs_to_map(encoded: &[u8]) -> bool {
        encoded.get(8) == Some(&1)
    }

    pub(crate) fn voxels(&self) -> Option<&ChunkVoxelData> {
        if let Content::Voxels { data, .. } = &self.content { Some(data) } else { None }
    }

    /// Its term in the sum that the terrain's hash is made of.
    pub(crate) fn weight(&self, coord: ChunkCoord) -> u64 {
        let voxels = self.voxels().map_or(0, |data| with_chunk(StableHash::new(), coord, data).finish());
        if self.waiting.is_empty() { voxels } else { voxels.wrapping_add(hash_edits(coord, &self.waiting).finish()) }
    }
}

impl Record for SavedChunk {
    type Item = BlockEdit;

    fn push(&mut self, edit: BlockEdit) {
        // Repeating an edit changes nothing, and must not grow the list.
        if self.waiting.last() != Some(&edit) {
            self.waiting.push(edit);
        }
    }

    fn into_items(self) -> Vec<BlockEdit> {
        self.waiting
    }

    fn is_empty(&self) -> bool {
        matches!(self.content, Content::Unchanged) && self.waiting.is_empty()
    }

    fn encode(&self, place: Place) -> Vec<u8> {
        let in_map = matches!(self.content, Content::Voxels { in_map: true, .. });
        [&self.weight(coord_at(place)).to_le_bytes()[..], &[in_map.into()], &compress(&self.to_bytes())].concat()
    }

    fn decode(bytes: &[u8]) -> Result<Self, String> {
        Self::from_bytes(&decompress(bytes.get(9..).unwrap_or_default())?).map_err(|error| error.to_string())
    }
}

pub(crate) fn with_chunk(hash: StableHash, coord: ChunkCoord, data: &ChunkVoxelData) -> StableHash {
    hash.with_point([coord.x, coord.y, coord.z]).with(data.content_hash())
}

fn hash_edits(coord: ChunkCoord, edits: &[BlockEdit]) -> StableHash {
    edits.iter().fold(StableHash::new().with_point([coord.x, coord.y, coord.z]), |hash, edit| {
        // A save resumes with the hash that it was made with, so that of a plain edit never changes.
        let BlockEdit { paint: Paint::Fill(edit), filter: None, cause: None } = edit else {
            return hash.with_bytes(&edit_to_bytes(edit));
        };
        let hash = hash.with(edit.voxel.0.into());
        match edit.shape {
            Shape::Box(a, b) => hash.with(0).with_point([a.x, a.y, a.z]).with_point([b.x, b.y, b.z]),
            Shape::Sphere { center: at, radius } => {
                hash.with(1).with_point([at.x, at.y, at.z]).with(radius.to_bits().into())
            }
        }
    })
}
