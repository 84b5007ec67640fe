//! The tables, keys and values of a save. `docs/saves.md` describes them for readers of the file.

use esker_voxel::ChunkCoord;
use esker_voxel::internal::paging::Place;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use twox_hash::XxHash3_64;

use crate::state::encoding::Name;

/// Raised when an older release would misread what is written.
pub(super) const VERSION: u32 = 2;

pub(super) const META_TABLE: &str = "meta";
pub(super) const CHUNK_TABLE: &str = "chunks";
/// The chunks that belong to the map, and so are read on opening.
pub(super) const MAP_TABLE: &str = "map";
pub(super) const SKY_TABLE: &str = "sky";
/// The paged entities of each region, and the region of each.
pub(super) const REGION_TABLE: &str = "regions";
pub(super) const ID_TABLE: &str = "ids";
pub(super) const PAGED_TABLES: [&str; 3] = [CHUNK_TABLE, REGION_TABLE, ID_TABLE];
/// Before a paged table's name: which records it has, what waits for those that cannot be read, and the damaged ones
/// that the game replaced.
pub(super) const INDEX_PREFIX: &str = "index/";
pub(super) const WAITING_PREFIX: &str = "waiting/";
pub(super) const DAMAGED_PREFIX: &str = "damaged/";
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
    /// The sum of the weights of the chunks' records.
    #[serde(default)]
    pub weight: u64,
    /// Whether the table of built sky is for an earlier source.
    #[serde(default)]
    pub sky_stale: bool,
    /// Whether any entity may be paged.
    #[serde(default)]
    pub pages_entities: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct MapIdentity {
    /// Only for messages: a map may be moved or renamed.
    pub path: String,
    pub hash: u64,
}

/// Appends the checksum of a key and its value.
pub(super) fn seal(key: &[u8], mut value: Vec<u8>) -> Vec<u8> {
    value.extend(checksum(key, &value));
    value
}

/// The value without its checksum, if that is right.
pub(super) fn unseal<'a>(key: &[u8], sealed: &'a [u8]) -> Option<&'a [u8]> {
    sealed.split_last_chunk().filter(|(value, sum)| checksum(key, value) == **sum).map(|(value, _)| value)
}

fn checksum(key: &[u8], value: &[u8]) -> [u8; 8] {
    XxHash3_64::oneshot_with_seed(XxHash3_64::oneshot(key), value).to_le_bytes()
}

/// A record, in words.
pub(super) fn describe(table: &str, key: &[u8]) -> String {
    match (place_in(key), name_in(key)) {
        (Some([x, y, z]), _) if table == CHUNK_TABLE => format!("the chunk at {}", ChunkCoord::new(x, y, z)),
        (Some(place), _) => format!("the record at {place:?} in the table {table:?}"),
        (_, Some(name)) if table.starts_with(COMPONENT_PREFIX) => format!("the entity {name:?} in the table {table:?}"),
        _ => format!("the record \"{}\" in the table {table:?}", key.escape_ascii()),
    }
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

pub(super) fn place_key(place: Place) -> Key {
    key_of(place.map(i64::cast_unsigned))
}

pub(super) fn place_in(key: &[u8]) -> Option<Place> {
    Some(words_in(key)?.map(u64::cast_signed))
}

pub(super) fn component_table(name: &str) -> std::sync::Arc<str> {
    format!("{COMPONENT_PREFIX}{name}").into()
}
