//! What a save needs of the place where it is kept.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use super::format::Key;

/// Keeps a save: named tables, whose keys and values are bytes. The default is a redb file in a folder, and
/// [`SaveConfig::with_storage`](super::SaveConfig::with_storage) takes another.
///
/// Several threads read at once, also during a commit, but commits come one at a time. Esker checks each value itself.
/// Whoever makes the storage sees to it that one simulation uses it at a time.
///
/// An error of the kind `StorageFull`, `PermissionDenied`, `ResourceBusy` or `InvalidData` becomes the
/// [`SaveError`](super::SaveError) `DiskFull`, `ReadOnly`, `InUse` or `Damaged`.
pub trait Storage: Send + Sync + 'static {
    /// The name of each table. There is none until the first commit.
    fn tables(&self) -> io::Result<Vec<String>>;

    /// One value. A table that does not exist is empty.
    fn get(&self, table: &str, key: &[u8]) -> io::Result<Option<Vec<u8>>>;

    /// Shows `visit` each key of a table with its value, in the order of the keys, until that fails.
    fn scan(&self, table: &str, visit: &mut Visit) -> io::Result<()>;

    /// Makes all of the changes or none, even if the process is killed. After `Ok` they are durable.
    fn commit(&self, batch: &Batch) -> io::Result<()>;

    /// About how many bytes it takes up.
    fn size(&self) -> io::Result<u64>;

    /// Gives back the room that nothing uses. No commit is made meanwhile.
    fn compact(&self) -> io::Result<()> {
        Ok(())
    }
}

/// Takes a key and its value.
pub type Visit<'a> = dyn FnMut(&[u8], &[u8]) -> io::Result<()> + 'a;

/// The changes of one commit.
#[derive(Debug, Default)]
pub struct Batch {
    pub(super) replaces_all: bool,
    pub(super) rows: BTreeMap<Arc<str>, BTreeMap<Key, Option<Vec<u8>>>>,
}

impl Batch {
    /// Whether every table is emptied first.
    pub fn replaces_all(&self) -> bool {
        self.replaces_all
    }

    /// Each table that changes, with each key that does and its value. `None` deletes any that there is.
    pub fn tables(&self) -> impl Iterator<Item = (&str, impl Iterator<Item = (&[u8], Option<&[u8]>)>)> {
        self.rows.iter().map(|(name, rows)| (&**name, rows.iter().map(|(key, value)| (&key[..], value.as_deref()))))
    }

    /// Stores the bytes as they are.
    pub(super) fn put_raw(&mut self, table: &str, key: Key, value: Option<Vec<u8>>) {
        match self.rows.get_mut(table) {
            Some(rows) => _ = rows.insert(key, value),
            None => _ = self.rows.insert(table.into(), BTreeMap::from([(key, value)])),
        }
    }

    /// Stores them with their checksum.
    pub(super) fn put(&mut self, table: &str, key: Key, value: Option<Vec<u8>>) {
        let sealed = value.map(|value| super::format::seal(&key, value));
        self.put_raw(table, key, sealed);
    }
}
