//! Writes one paged table: its records, their index, and what older views need to go on reading it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use esker_voxel::internal::SavedChunk;
use esker_voxel::internal::paging::{Pages, Place, Record, Resolved, Row, weight_of};

use super::SaveError;
use super::format::*;
use super::shelves::{Mask, OpenShelf, cube_of};
use super::storage::Batch;
use super::tables::Tables;

/// What the tables beside a record say of it.
#[derive(Clone, Copy, Default)]
struct Outline {
    exists: bool,
    weight: u64,
    in_map: bool,
}

pub(super) struct PagedTable {
    pub shelf: Arc<OpenShelf>,
    pub pages: Arc<Pages>,
    /// The records that are in the batch, each with its revision, and what the last commit has at those places.
    after: BTreeMap<Place, (u64, Outline)>,
    before: BTreeMap<Place, Outline>,
    /// The places whose items wait in a table of their own.
    stranded: BTreeSet<Place>,
}

impl PagedTable {
    pub fn new(tables: &Arc<Tables>, table: &'static str, weight: u64) -> Self {
        let shelf = Arc::new(OpenShelf { tables: tables.clone(), table });
        let pages = Pages::new(shelf.clone(), weight);
        Self { shelf, pages, after: BTreeMap::new(), before: BTreeMap::new(), stranded: BTreeSet::new() }
    }

    /// The items that wait for records which could not be read.
    pub fn read_stranded<R: Record>(&mut self) -> Result<Vec<(Place, R)>, SaveError> {
        let (tables, waiting) = (&self.shelf.tables, self.beside(WAITING_PREFIX));
        let mut stranded = Vec::new();
        for (key, bytes) in tables.all(&waiting, VERSION)? {
            let place = place_in(&key).ok_or_else(|| tables.damaged(&waiting, &key, "its key has the wrong length"))?;
            stranded.push((place, R::decode(&bytes).map_err(|cause| tables.damaged(&waiting, &key, &cause))?));
            self.stranded.insert(place);
        }
        Ok(stranded)
    }

    pub fn absorb<R: Record>(&mut self, rows: Vec<Row<R>>, batch: &mut Batch) {
        for row in rows {
            let (place, revision) = (row.place, row.revision);
            let waiting = match row.resolve() {
                Resolved::Stranded(items) => items,
                Resolved::Whole(bytes) => {
                    self.after.insert(place, (revision, self.outline(bytes.as_deref())));
                    batch.put(self.shelf.table, place_key(place), bytes);
                    None
                }
            };
            if waiting.is_some() {
                self.stranded.insert(place);
            }
            if waiting.is_some() || self.stranded.remove(&place) {
                batch.put(&self.beside(WAITING_PREFIX), place_key(place), waiting);
            }
        }
    }

    /// Completes the batch, just before it is tried.
    pub fn prepare(&mut self, batch: &mut Batch) -> Result<(), SaveError> {
        self.announce(batch)?;
        let mut masks = BTreeMap::new();
        for (&place, (_, after)) in &self.after {
            let read = || Mask::read(&self.shelf.tables, self.shelf.table, cube_of(place));
            match masks.entry(cube_of(place)).or_insert_with(read) {
                Ok(mask) => mask.set(place, after.exists),
                // It stays as it is, so that no record which it listed passes for none.
                Err(SaveError::Damaged { .. }) => {}
                Err(error) => return Err(error.clone()),
            }
            if after.in_map || self.before[&place].in_map || batch.rows.contains_key(MAP_TABLE) && self.is_of_chunks() {
                batch.put(MAP_TABLE, place_key(place), after.in_map.then(Vec::new));
            }
        }
        let index = self.beside(INDEX_PREFIX);
        for (cube, mask) in masks.into_iter().filter_map(|(cube, mask)| Some((cube, mask.ok()?))) {
            batch.put(&index, place_key(cube), (mask != Mask::default()).then(|| mask.0.to_vec()));
        }
        Ok(())
    }

    /// The sum of the weights once the prepared batch is committed.
    pub fn weight(&self) -> u64 {
        let gain =
            |(place, (_, after)): (&Place, &(u64, Outline))| after.weight.wrapping_sub(self.before[place].weight);
        self.after.iter().map(gain).fold(self.pages.latest().weight(), u64::wrapping_add)
    }

    /// Call it once the prepared batch is durable.
    pub fn confirm(&mut self) {
        if !self.after.is_empty() {
            let weight = self.weight();
            self.before.clear();
            let after = std::mem::take(&mut self.after).into_iter();
            self.pages.confirm(after.map(|(place, (revision, _))| (place, revision)).collect(), weight);
        }
    }

    /// Reads the records that are about to be replaced, for the views that still need them.
    fn announce(&mut self, batch: &mut Batch) -> Result<(), SaveError> {
        let OpenShelf { tables, table } = &*self.shelf;
        let (mut outlines, mut records) = (Vec::new(), BTreeMap::new());
        for &place in self.after.keys().filter(|place| !self.before.contains_key(*place)) {
            let key = place_key(place);
            let raw = tables.get_raw(table, &key)?;
            let record = raw.as_ref().map(|raw| tables.unseal(table, &key, raw).map(Arc::from)).transpose();
            outlines.push((place, self.outline(raw.as_deref())));
            if record.is_err() {
                batch.put_raw(&self.beside(DAMAGED_PREFIX), key, raw);
            }
            records.insert(place, record.map_err(|error| error.to_string()));
        }
        self.before.extend(outlines);
        self.pages.announce(records);
        Ok(())
    }

    fn outline(&self, bytes: Option<&[u8]>) -> Outline {
        bytes.map_or_else(Outline::default, |bytes| Outline {
            exists: true,
            weight: weight_of(bytes),
            in_map: self.is_of_chunks() && SavedChunk::belongs_to_map(bytes),
        })
    }

    fn is_of_chunks(&self) -> bool {
        self.shelf.table == CHUNK_TABLE
    }

    fn beside(&self, prefix: &str) -> String {
        format!("{prefix}{}", self.shelf.table)
    }
}
