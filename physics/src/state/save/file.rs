//! The save's folder: its lock, and the redb file that is read whole and written in transactions.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use redb::{
    Database, DatabaseError, ReadableDatabase, ReadableTable, ReadableTableMetadata, TableDefinition, TableHandle,
};
use same_file::Handle;

use super::SaveError;
use super::format::{COMPONENT_PREFIX, HEADER_KEY, Header, Key, META_TABLE, VERSION, VERSION_KEY};

const FILE: &str = "world.redb";
/// A save is built under this name, so that `FILE` never exists without a whole tick in it.
const UNFINISHED: &str = "world.redb.new";
const LOCK: &str = "lock";

/// The file is read once, so the cache only has to hold the pages that are being rewritten.
const CACHE_BYTES: usize = 32 << 20;

/// A table's keys and values, in key order.
pub(super) type Table = Vec<(Key, Vec<u8>)>;

/// What one transaction does.
#[derive(Default)]
pub(super) struct Changes {
    /// Entities to delete from every component's table, before the rest.
    pub gone: BTreeSet<Key>,
    /// By table and key. `None` deletes.
    pub rows: BTreeMap<Arc<str>, BTreeMap<Key, Option<Vec<u8>>>>,
}

/// A save that is open for reading. Reading a save that was closed properly does not touch it.
pub(super) struct Reader {
    dir: PathBuf,
    database: Box<dyn ReadableDatabase>,
}

impl Reader {
    /// Checks every page. Gives `None` if there is no save.
    pub fn open(dir: &Path) -> Result<Option<Self>, SaveError> {
        let path = dir.join(FILE);
        if !fs::exists(&path).map_err(|error| SaveError::from_io(dir, &error))? {
            return Ok(None);
        }
        let mut builder = builder();
        builder.set_check_integrity_on_open(true);
        let database: Result<Box<dyn ReadableDatabase>, _> = match builder.open_read_only(&path) {
            // Its writer was killed.
            Err(DatabaseError::RepairAborted) => builder.open(&path).map(|database| Box::new(database) as _),
            opened => opened.map(|database| Box::new(database) as _),
        };
        let database = database.map_err(|error| SaveError::from_redb(dir, error.into()))?;
        Ok(Some(Self { dir: dir.to_owned(), database }))
    }

    pub fn header(&self) -> Result<Header, SaveError> {
        let meta = self.tables(|name| name == META_TABLE)?.remove(META_TABLE).unwrap_or_default();
        let entry = |key: &[u8]| meta.iter().find(|row| *row.0 == *key).map(|row| &row.1[..]);
        let version = entry(VERSION_KEY).and_then(|bytes| bytes.try_into().ok()).map(u32::from_be_bytes);
        match (version, entry(HEADER_KEY)) {
            (Some(found), _) if found > VERSION => {
                Err(SaveError::NewerVersion { dir: self.dir.clone(), found, supported: VERSION })
            }
            (Some(VERSION), Some(header)) => crate::state::encoding::decode(header)
                .map_err(|error| SaveError::damaged(&self.dir, format!("its header: {error}"))),
            _ => Err(SaveError::damaged(&self.dir, format!("{FILE} is not an Esker save"))),
        }
    }

    pub fn tables(&self, wanted: impl Fn(&str) -> bool) -> Result<BTreeMap<String, Table>, SaveError> {
        let read = || {
            let transaction = self.database.begin_read()?;
            let mut tables = BTreeMap::new();
            for handle in transaction.list_tables()?.filter(|handle| wanted(handle.name())) {
                let table = transaction.open_table(definition(handle.name()))?;
                let rows = table
                    .iter()?
                    .map(|row| row.map(|(key, value)| (Key::from_slice(key.value()), value.value().to_vec())));
                tables.insert(handle.name().to_owned(), rows.collect::<Result<Table, _>>()?);
            }
            Ok(tables)
        };
        read().map_err(|error| SaveError::from_redb(&self.dir, error))
    }
}

/// The right to write to a save.
pub(super) struct SaveFile {
    dir: PathBuf,
    exists: bool,
    /// Closed after a failure, as redb refuses to go on.
    database: Option<Database>,
    lock: Lock,
}

/// Outlasts the database's own lock, which lapses whenever the file is opened again.
struct Lock(File);

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child process that is being started shares the descriptor.
        _ = self.0.unlock();
    }
}

impl SaveFile {
    pub fn lock(dir: &Path) -> Result<Self, SaveError> {
        let open = || {
            fs::create_dir_all(dir)?;
            // The working directory may change while the save is open.
            let absolute = std::path::absolute(dir.join("."))?;
            // Windows cannot lock a file that is open for appending only.
            Ok((absolute, File::options().create(true).write(true).truncate(false).open(dir.join(LOCK))?))
        };
        let (absolute, lock) = open().map_err(|error: io::Error| SaveError::from_io(dir, &error))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => Err(SaveError::InUse { dir: dir.to_owned() }),
            Err(TryLockError::Error(error)) if error.kind() != io::ErrorKind::Unsupported => {
                Err(SaveError::from_io(dir, &error))
            }
            _ => Ok(Self { dir: absolute.components().collect(), exists: false, database: None, lock: Lock(lock) }),
        }
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Goes on with the save that is there. Otherwise the first commit makes one.
    pub fn adopt(&mut self) -> Result<(), SaveError> {
        self.exists = true;
        self.database = Some(self.take_database().map_err(|error| SaveError::from_redb(&self.dir, error))?);
        Ok(())
    }

    /// When this returns `Ok`, the changes are durable. Otherwise the file has all of them or none.
    pub fn commit(&mut self, changes: &Changes) -> Result<(), SaveError> {
        self.check_in_place()?;
        let outcome = if self.exists { self.update(changes) } else { self.create(changes) };
        outcome.map_err(|error| SaveError::from_redb(&self.dir, error))?;
        self.check_in_place()
    }

    /// The system goes on accepting writes to an open file that was deleted, though nobody can read them.
    fn check_in_place(&self) -> Result<(), SaveError> {
        let is_in_place = || {
            let is_ours = Handle::from_path(self.dir.join(LOCK))? == Handle::from_file(self.lock.0.try_clone()?)?;
            Ok(is_ours && (!self.exists || fs::exists(self.dir.join(FILE))?))
        };
        match is_in_place() {
            Ok(true) => Ok(()),
            Err(error) if io::Error::kind(&error) != io::ErrorKind::NotFound => {
                Err(SaveError::from_io(&self.dir, &error))
            }
            _ => Err(SaveError::Io {
                dir: self.dir.clone(),
                detail: "its folder or a file in it was deleted, moved or replaced while it was open".to_owned(),
            }),
        }
    }

    fn take_database(&mut self) -> Result<Database, redb::Error> {
        Ok(self.database.take().map_or_else(|| builder().open(self.dir.join(FILE)), Ok)?)
    }

    fn update(&mut self, changes: &Changes) -> Result<(), redb::Error> {
        let database = self.take_database()?;
        write(&database, changes)?;
        self.database = Some(database);
        Ok(())
    }

    fn create(&mut self, changes: &Changes) -> Result<(), redb::Error> {
        let unfinished = self.dir.join(UNFINISHED);
        let build = || {
            File::create(&unfinished)?;
            let database = builder().create(&unfinished)?;
            write(&database, changes)?;
            database.close()?;
            Ok(fs::rename(&unfinished, self.dir.join(FILE))?)
        };
        build().inspect_err(|_: &redb::Error| _ = fs::remove_file(&unfinished))?;
        self.exists = true;
        sync_folder(&self.dir)?;
        // The folder may be new too. Its parent need not be readable.
        _ = self.dir.parent().map(sync_folder);
        self.database = Some(self.take_database()?);
        Ok(())
    }
}

/// Makes a folder's entries durable, where the system has a way to.
fn sync_folder(dir: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(dir)?.sync_all() } else { Ok(()) }
}

fn builder() -> redb::Builder {
    let mut builder = Database::builder();
    builder.set_cache_size(CACHE_BYTES);
    builder
}

fn definition(name: &str) -> TableDefinition<'_, &'static [u8], &'static [u8]> {
    TableDefinition::new(name)
}

fn write(database: &Database, changes: &Changes) -> Result<(), redb::Error> {
    let mut transaction = database.begin_write()?;
    // With one phase, damage to the last commit looks like a crash during it, and the one before is used in silence.
    transaction.set_two_phase_commit(true);
    if !changes.gone.is_empty() {
        let handles = Vec::from_iter(transaction.list_tables()?);
        for handle in handles.iter().filter(|handle| handle.name().starts_with(COMPONENT_PREFIX)) {
            let mut table = transaction.open_table(definition(handle.name()))?;
            if !table.is_empty()? {
                changes.gone.iter().try_for_each(|key| table.remove(&key[..]).map(drop))?;
            }
        }
    }
    for (name, rows) in &changes.rows {
        let mut table = transaction.open_table(definition(name))?;
        for (key, value) in rows {
            match value {
                Some(value) => table.insert(&key[..], &value[..])?,
                None => table.remove(&key[..])?,
            };
        }
    }
    Ok(transaction.commit()?)
}
