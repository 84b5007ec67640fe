//! Reads the records of a paged table from the open save.

use std::collections::BTreeSet;
use std::sync::Arc;

use esker_voxel::internal::paging::{Place, Read, Shelf};

use super::SaveError;
use super::format::{INDEX_PREFIX, place_in, place_key};
use super::tables::Tables;

/// Which places of a cube of 8³ have a record. Without it, a record whose key is damaged would pass for none.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Mask(pub [u8; 64]);

impl Default for Mask {
    fn default() -> Self {
        Self([0; 64])
    }
}

pub(super) fn cube_of(place: Place) -> Place {
    place.map(|along| along >> 3)
}

impl Mask {
    pub fn read(tables: &Tables, table: &str, cube: Place) -> Result<Self, SaveError> {
        let (index, key) = (format!("{INDEX_PREFIX}{table}"), place_key(cube));
        let Some(bytes) = tables.get(&index, &key)? else { return Ok(Self::default()) };
        bytes.try_into().map(Self).map_err(|_| tables.damaged(&index, &key, "it has the wrong length"))
    }

    pub fn has(&self, [x, y, z]: Place) -> bool {
        self.0[(y & 7 | (z & 7) << 3) as usize] >> (x & 7) & 1 == 1
    }

    pub fn set(&mut self, [x, y, z]: Place, present: bool) {
        let byte = &mut self.0[(y & 7 | (z & 7) << 3) as usize];
        *byte = *byte & !(1 << (x & 7)) | u8::from(present) << (x & 7);
    }

    pub fn places(self, [x, y, z]: Place) -> impl Iterator<Item = Place> {
        (0..512)
            .map(move |n| [x << 3 | n & 7, y << 3 | n >> 3 & 7, z << 3 | n >> 6])
            .filter(move |place| self.has(*place))
    }
}

/// A paged table of the open save.
pub(super) struct OpenShelf {
    pub tables: Arc<Tables>,
    pub table: &'static str,
}

impl OpenShelf {
    pub fn record(&self, place: Place) -> Result<Option<Vec<u8>>, SaveError> {
        let key = place_key(place);
        let record = self.tables.get(self.table, &key)?;
        if record.is_none() && Mask::read(&self.tables, self.table, cube_of(place))?.has(place) {
            return Err(self.tables.damaged(self.table, &key, "it is missing"));
        }
        Ok(record)
    }
}

impl Shelf for OpenShelf {
    fn get(&self, place: Place) -> Read {
        self.record(place).map(|record| record.map(Arc::from)).map_err(|error| error.to_string())
    }

    fn places(&self) -> Result<BTreeSet<Place>, String> {
        let (index, mut places) = (format!("{INDEX_PREFIX}{}", self.table), BTreeSet::new());
        for (key, value) in self.tables.all(&index, super::format::VERSION).map_err(|error| error.to_string())? {
            let row = place_in(&key).zip(value.try_into().ok().map(Mask));
            let (cube, mask) =
                row.ok_or_else(|| self.tables.damaged(&index, &key, "it has the wrong length").to_string())?;
            places.extend(mask.places(cube));
        }
        Ok(places)
    }
}
