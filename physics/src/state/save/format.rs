//! The tables, keys and values of a save. `docs/saves.md` describes them for readers of the file.

use esker_voxel::ChunkCoord;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::state::encoding::Name;

/// Raised when an older release would misread what is written.
pub(super) const VERSION: u32 = 1;

pub(super) const META_TABLE: &str = "meta";
pub(super) const CHUNK_TABLE: &str = "chunks";
pub(super) const RESOURCE_TABLE: &str = "resources";
/// Starts the name of each component's table.
pub(super) const COMPONENT_PREFIX: &str = "component/";

pub(super) const VERSION_KEY: &[u8] = b"version";
pub(super) const HEADER_KEY: &[u8] = b"header";
pub(super) const QUEUE_KEY: &[u8] = b"queue";

pub(super) type Key = SmallVec<[u8; 24]>;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Header {
    pub tick: u64,
    /// Counts the runs that have written to the save.
    pub run: u64,
    pub map: Option<MapIdentity>,
    pub source: Option<String>,
    /// Whether changes that no tick had taken in yet may have left a sleeper without support.
    pub unsettled: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct MapIdentity {
    /// Only for messages: a map may be moved or renamed.
    pub path: String,
    pub hash: u64,
}

pub(super) fn compress(bytes: &[u8]) -> Vec<u8> {
    lz4_flex::block::compress_prepend_size(bytes)
}

pub(super) fn decompress(bytes: &[u8]) -> Result<Vec<u8>, String> {
    let (size, block) = lz4_flex::block::uncompressed_size(bytes).map_err(|error| error.to_string())?;
    // A byte of LZ4 stands for at most 255.
    if size / 255 > block.len() {
        return Err(format!("{} compressed bytes claim to hold {size}", block.len()));
    }
    lz4_flex::block::decompress(block, size).map_err(|error| error.to_string())
}

fn key_of<const N: usize>(words: [u64; N]) -> Key {
    Key::from_slice(words.map(u64::to_be_bytes).as_flattened())
}

fn words_in<const N: usize>(key: &[u8]) -> Option<[u64; N]> {
    let (words, []) = key.as_chunks() else { return None };
    Some(<[[u8; 8]; N]>::try_from(words).ok()?.map(u64::from_be_bytes))
}

pub(super) fn entity_key(name: Name) -> Key {
    key_of(name.into())
}

pub(super) fn name_in(key: &[u8]) -> Option<Name> {
    words_in::<2>(key).map(Name::from)
}

pub(super) fn chunk_key(coord: ChunkCoord) -> Key {
    key_of([coord.x, coord.y, coord.z].map(i64::cast_unsigned))
}

pub(super) fn coord_in(key: &[u8]) -> Option<ChunkCoord> {
    let [x, y, z] = words_in(key)?.map(u64::cast_signed);
    Some(ChunkCoord::new(x, y, z))
}

pub(super) fn component_table(name: &str) -> std::sync::Arc<str> {
    format!("{COMPONENT_PREFIX}{name}").into()
}
