//! The tables, keys and values of a save. `docs/saves.md` describes them for readers of the file.

use esker_voxel::ChunkCoord;
use esker_voxel::internal::reading_message_pack;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// Raised when an older release would misread what is written.
pub(super) const VERSION: u32 = 1;

/// Starts the name of each of Esker's own types.
pub(super) const OWN_PREFIX: &str = "esker.";

pub(super) const META_TABLE: &str = "meta";
pub(super) const CHUNK_TABLE: &str = "chunks";
pub(super) const RESOURCE_TABLE: &str = "resources";
/// Starts the name of each component's table.
pub(super) const COMPONENT_PREFIX: &str = "component/";

pub(super) const VERSION_KEY: &[u8] = b"version";
pub(super) const HEADER_KEY: &[u8] = b"header";
pub(super) const QUEUE_KEY: &[u8] = b"queue";

pub(super) type Key = SmallVec<[u8; 24]>;

/// What an entity is called for as long as it is in the save: the run that first saved it, and its id in that run.
pub(super) type Name = (u64, u64);

/// A value's bytes, or why it has none.
pub(super) type Encoded = Result<Vec<u8>, String>;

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

/// MessagePack, with fields and variants by name, so that a type can gain either.
///
/// Serde can write values that it cannot read. One of those would make the whole save unreadable, so it is refused.
pub(super) fn encode<T: Serialize + DeserializeOwned>(value: &T) -> Encoded {
    let mut bytes = Vec::with_capacity(128);
    rmp_serde::encode::write_named(&mut bytes, value).map_err(|error| error.to_string())?;
    decode::<T>(&bytes).map_err(|error| format!("it would not be read back: {error}"))?;
    Ok(bytes)
}

pub(super) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    reading_message_pack(|| rmp_serde::from_slice(bytes)).map_err(|error| error.to_string())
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
