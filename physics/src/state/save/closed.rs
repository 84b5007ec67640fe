//! Reads the records of a paged table for a simulation that goes on after its save was closed.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use esker_voxel::internal::paging::{Place, Read, Shelf};

use super::SaveError;
use super::format::{HEADER_KEY, META_TABLE};
use super::shelves::OpenShelf;
use super::storage::Storage;
use super::tables::{Tables, guarded};

/// Opens a closed save's storage, for reading only.
pub(super) type Reopen = Arc<dyn Fn() -> io::Result<Arc<dyn Storage>> + Send + Sync>;

/// What stands for a table that is about to be closed: a copy in memory if it is small, else the storage itself.
pub(super) fn close(shelf: &OpenShelf, is_small: bool, reopen: &Reopen) -> Arc<dyn Shelf> {
    match is_small.then(|| shelf.places()) {
        Some(Ok(places)) => Arc::new(Copied(places.into_iter().map(|place| (place, shelf.get(place))).collect())),
        _ => Arc::new(Borrowed {
            dir: shelf.tables.dir().to_owned(),
            table: shelf.table,
            reopen: reopen.clone(),
            header: shelf.tables.get_raw(META_TABLE, HEADER_KEY),
        }),
    }
}

struct Copied(BTreeMap<Place, Read>);

impl Shelf for Copied {
    fn get(&self, place: Place) -> Read {
        self.0.get(&place).cloned().unwrap_or(Ok(None))
    }

    fn places(&self) -> Result<BTreeSet<Place>, String> {
        Ok(self.0.keys().copied().collect())
    }
}

/// It holds the storage only during a read, so that another simulation can open the save.
struct Borrowed {
    dir: PathBuf,
    table: &'static str,
    reopen: Reopen,
    /// As it was on closing. Any later commit gives the save another.
    header: Result<Option<Vec<u8>>, SaveError>,
}

impl Borrowed {
    fn read<T>(&self, read: impl FnOnce(&OpenShelf) -> Result<T, String>) -> Result<T, String> {
        let storage = guarded(&self.dir, &*self.reopen).map_err(|error| format!("it was closed, and {error}"))?;
        let shelf = OpenShelf { tables: Tables::new(&self.dir, storage), table: self.table };
        let value = read(&shelf)?;
        let is_unchanged = shelf.tables.get_raw(META_TABLE, HEADER_KEY) == self.header;
        is_unchanged
            .then_some(value)
            .ok_or_else(|| format!("the save in {} was closed, and has changed since", self.dir.display()))
    }
}

impl Shelf for Borrowed {
    fn get(&self, place: Place) -> Read {
        self.read(|shelf| shelf.get(place))
    }

    fn places(&self) -> Result<BTreeSet<Place>, String> {
        self.read(OpenShelf::places)
    }
}
