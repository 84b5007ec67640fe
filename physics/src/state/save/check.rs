//! Checks every record of a save.

use std::collections::{BTreeMap, BTreeSet};

use esker_voxel::internal::SavedChunk;
use esker_voxel::internal::paging::{Place, Record, decompress};

use super::SaveError;
use super::format::*;
use super::pager::Items;
use super::shelves::{Mask, cube_of};
use super::tables::Tables;

/// An error names this many records, and counts the rest.
const NAMED: usize = 8;

/// How far a check goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Depth {
    Checksums,
    /// Paged records are decoded too.
    Content,
}

#[derive(Default)]
struct Faults {
    named: Vec<String>,
    count: usize,
}

impl Faults {
    fn add(&mut self, table: &str, key: &[u8], cause: &str) {
        self.count += 1;
        if self.named.len() < NAMED {
            self.named.push(format!("{}: {cause}", describe(table, key)));
        }
    }
}

pub(super) fn check(tables: &Tables, depth: Depth) -> Result<(), SaveError> {
    let ((version, _), mut faults) = (tables.header()?, Faults::default());
    let mut names = BTreeSet::from_iter(tables.names()?);
    // One that has gone must still be compared with its index.
    names.extend(PAGED_TABLES.map(String::from));
    for table in names.iter().filter(|table| !table.starts_with(DAMAGED_PREFIX)) {
        let is_paged = version > 1 && PAGED_TABLES.contains(&table.as_str());
        let mut found = BTreeMap::<Place, Mask>::new();
        tables.scan_raw(table, |key, value| {
            let is_bare = version == 1 || table == META_TABLE && key == VERSION_KEY;
            let value = if is_bare { Some(value) } else { unseal(key, value) };
            let outcome = value.ok_or_else(|| "its checksum fails".to_owned());
            if let Err(cause) =
                outcome.and_then(|value| if depth == Depth::Content { decode(table, version, value) } else { Ok(()) })
            {
                faults.add(table, key, &cause);
            }
            if let Some(place) = place_in(key).filter(|_| is_paged) {
                found.entry(cube_of(place)).or_default().set(place, true);
            }
        })?;
        if is_paged {
            check_index(tables, table, found, &mut faults)?;
        }
    }
    match faults.count {
        0 => Ok(()),
        1..=NAMED => Err(SaveError::damaged(tables.dir(), faults.named.join("; "))),
        count => {
            Err(SaveError::damaged(tables.dir(), format!("{}; and {} more", faults.named.join("; "), count - NAMED)))
        }
    }
}

fn decode(table: &str, version: u32, value: &[u8]) -> Result<(), String> {
    match table {
        CHUNK_TABLE if version == 1 => {
            SavedChunk::from_bytes(&decompress(value)?).map(drop).map_err(|error| error.to_string())
        }
        CHUNK_TABLE => SavedChunk::decode(value).map(drop),
        REGION_TABLE | ID_TABLE => Items::decode(value).map(drop),
        _ => Ok(()),
    }
}

/// Compares the records that were `found` with those that the index lists.
fn check_index(
    tables: &Tables,
    table: &str,
    mut found: BTreeMap<Place, Mask>,
    faults: &mut Faults,
) -> Result<(), SaveError> {
    let mut compare = |cube, listed: Mask, found: Mask| {
        if listed != found {
            listed
                .places(cube)
                .filter(|place| !found.has(*place))
                .for_each(|place| faults.add(table, &place_key(place), "it is missing"));
            found
                .places(cube)
                .filter(|place| !listed.has(*place))
                .for_each(|place| faults.add(table, &place_key(place), "the index lacks it"));
        }
    };
    tables.scan_raw(&format!("{INDEX_PREFIX}{table}"), |key, value| {
        let Some(cube) = place_in(key) else { return };
        let found = found.remove(&cube).unwrap_or_default();
        unseal(key, value)
            .and_then(|bytes| bytes.try_into().ok())
            .into_iter()
            .for_each(|listed| compare(cube, Mask(listed), found));
    })?;
    found.into_iter().for_each(|(cube, found)| compare(cube, Mask::default(), found));
    Ok(())
}
