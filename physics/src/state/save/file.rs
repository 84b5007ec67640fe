//! The default storage: a redb file in a folder, beside a lock.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{PoisonError, RwLock, RwLockWriteGuard};

use redb::{
    CompactionMode, Database, DatabaseError, ReadOnlyDatabase, ReadTransaction, ReadableDatabase, ReadableTable,
    TableDefinition, TableError, TableHandle, WriteTransaction,
};
use same_file::Handle;

use super::storage::{Batch, Storage, Visit};

const FILE: &str = "world.redb";
/// A file is built under this name, so that `FILE` never exists without a whole tick in it.
const UNFINISHED: &str = "world.redb.new";
const LOCK: &str = "lock";

/// The system caches the file too, and can give that memory back.
const CACHE_BYTES: usize = 2 << 20;

/// The file was written in this version of redb's own format, which is later than this release's.
#[derive(Debug, thiserror::Error)]
#[error("the file has version {found} of redb's format")]
pub(super) struct NewerFile {
    pub found: u32,
    pub supported: u32,
}

enum State {
    /// The first commit makes the file.
    Missing,
    /// Reading a save that was closed properly does not touch it.
    Reading(ReadOnlyDatabase),
    Writing(Database),
    /// After a failure redb refuses to go on, so the file is opened again when it is next needed.
    Closed,
}

pub(super) struct SaveFile {
    dir: PathBuf,
    /// Up to this many bytes, every page is checked on opening.
    small: u64,
    state: RwLock<State>,
    lock: Option<Lock>,
}

/// Outlasts the database's own lock, which lapses whenever the file is opened again.
struct Lock(File);

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child process that is being started shares the descriptor.
        _ = self.0.unlock();
    }
}

impl Lock {
    fn take(dir: &Path) -> io::Result<Self> {
        fs::create_dir_all(dir)?;
        // Windows cannot lock a file that is open for appending only.
        let file = File::options().create(true).write(true).truncate(false).open(dir.join(LOCK))?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => Err(io::ErrorKind::ResourceBusy.into()),
            Err(TryLockError::Error(error)) if error.kind() != io::ErrorKind::Unsupported => Err(error),
            _ => Ok(Self(file)),
        }
    }
}

impl SaveFile {
    /// Takes the right to write to the folder, which is made if need be, and opens any save in it.
    pub fn lock(dir: &Path, small: u64) -> io::Result<Self> {
        let lock = Some(Lock::take(dir)?);
        Ok(Self { lock, ..Self::peek(dir, small)? })
    }

    /// Opens any save in the folder, for reading only.
    pub fn peek(dir: &Path, small: u64) -> io::Result<Self> {
        // The working directory may change while the save is open.
        let dir: PathBuf = std::path::absolute(dir.join("."))?.components().collect();
        let (path, mut builder) = (dir.join(FILE), builder());
        let mut state = State::Missing;
        if fs::exists(&path)? {
            builder.set_check_integrity_on_open(fs::metadata(&path)?.len() <= small);
            state = match builder.open_read_only(&path) {
                // Its writer was killed.
                Err(DatabaseError::RepairAborted) => State::Writing(builder.open(&path).map_err(to_io)?),
                opened => State::Reading(opened.map_err(to_io)?),
            };
        }
        Ok(Self { dir, small, state: RwLock::new(state), lock: None })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn exists(&self) -> bool {
        !matches!(*self.state.read().unwrap_or_else(PoisonError::into_inner), State::Missing)
    }

    /// Opens the file for writing, if there is one.
    pub fn adopt(&self) -> io::Result<()> {
        if matches!(*self.state.read().unwrap_or_else(PoisonError::into_inner), State::Missing | State::Writing(_)) {
            return Ok(());
        }
        let mut state = self.state_mut();
        if !matches!(*state, State::Writing(_)) {
            *state = State::Closed;
            *state = State::Writing(builder().open(self.dir.join(FILE)).map_err(to_io)?);
        }
        Ok(())
    }

    /// Makes the file a compact copy of `source`, which may be this one. A kill leaves the old file or the new.
    pub fn fill_from(&self, source: &dyn Storage) -> io::Result<()> {
        self.replace(|database| {
            let transaction = self.begin(database, source.size()?).map_err(to_io)?;
            for name in source.tables()? {
                let mut table = transaction.open_table(definition(&name)).map_err(to_io)?;
                source.scan(&name, &mut |key, value| table.insert(key, value).map(drop).map_err(to_io))?;
            }
            transaction.commit().map_err(to_io)?;
            database.compact(CompactionMode::Maximum).map(drop).map_err(to_io)
        })
    }

    fn replace(&self, fill: impl FnOnce(&mut Database) -> io::Result<()>) -> io::Result<()> {
        let unfinished = self.dir.join(UNFINISHED);
        let build = || {
            File::create(&unfinished)?;
            let mut database = builder().create(&unfinished).map_err(to_io)?;
            fill(&mut database)?;
            database.close().map_err(to_io)?;
            let mut state = self.state_mut();
            // Windows cannot replace a file that is open.
            if !matches!(*state, State::Missing) {
                *state = State::Closed;
            }
            fs::rename(&unfinished, self.dir.join(FILE)).inspect(|()| *state = State::Closed)
        };
        build().inspect_err(|_| _ = fs::remove_file(&unfinished))?;
        sync_folder(&self.dir)?;
        // The folder may be new too. Its parent need not be readable.
        _ = self.dir.parent().map(sync_folder);
        self.adopt()
    }

    fn begin(&self, database: &Database, size: u64) -> Result<WriteTransaction, redb::Error> {
        let mut transaction = database.begin_write()?;
        // With one phase, damage to the last commit looks like a crash during it, and the one before is used in silence.
        transaction.set_two_phase_commit(true);
        // Otherwise the next opening after a kill reads the whole file.
        transaction.set_quick_repair(size > self.small);
        Ok(transaction)
    }

    fn write(&self, database: &Database, batch: &Batch, size: u64) -> Result<(), redb::Error> {
        let transaction = self.begin(database, size)?;
        if batch.replaces_all() {
            Vec::from_iter(transaction.list_tables()?)
                .into_iter()
                .try_for_each(|table| transaction.delete_table(table).map(drop))?;
        }
        for (name, rows) in batch.tables() {
            let mut table = transaction.open_table(definition(name))?;
            for (key, value) in rows {
                match value {
                    Some(value) => table.insert(key, value)?,
                    None => table.remove(key)?,
                };
            }
        }
        Ok(transaction.commit()?)
    }

    fn update(&self, batch: &Batch) -> io::Result<()> {
        self.adopt()?;
        let outcome = match &*self.state.read().unwrap_or_else(PoisonError::into_inner) {
            State::Writing(database) => self.write(database, batch, self.size()?),
            _ => unreachable!("only the thread that commits closes the file"),
        };
        outcome.map_err(to_io).inspect_err(|_| *self.state_mut() = State::Closed)
    }

    /// A table or a file that does not exist gives the default.
    fn read<T: Default>(&self, read: impl FnOnce(ReadTransaction) -> Result<T, redb::Error>) -> io::Result<T> {
        let state = self.state.read().unwrap_or_else(PoisonError::into_inner);
        let transaction = match &*state {
            State::Missing => return Ok(T::default()),
            State::Reading(database) => database.begin_read(),
            State::Writing(database) => database.begin_read(),
            State::Closed => {
                drop(state);
                return self.adopt().and_then(|()| self.read(read));
            }
        };
        read(transaction.map_err(to_io)?).map_err(to_io)
    }

    /// The system goes on accepting writes to an open file that was deleted, though nobody can read them.
    fn check_in_place(&self) -> io::Result<()> {
        let is_in_place = || {
            let Some(Lock(lock)) = &self.lock else { return Ok(false) };
            let is_ours = Handle::from_path(self.dir.join(LOCK))? == Handle::from_file(lock.try_clone()?)?;
            Ok(is_ours && (!self.exists() || fs::exists(self.dir.join(FILE))?))
        };
        match is_in_place() {
            Ok(true) => Ok(()),
            Err(error) if io::Error::kind(&error) != io::ErrorKind::NotFound => Err(error),
            _ => Err(io::Error::other("its folder or a file in it was deleted, moved or replaced while it was open")),
        }
    }

    fn state_mut(&self) -> RwLockWriteGuard<'_, State> {
        self.state.write().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Storage for SaveFile {
    fn tables(&self) -> io::Result<Vec<String>> {
        self.read(|transaction| Ok(transaction.list_tables()?.map(|table| table.name().to_owned()).collect()))
    }

    fn get(&self, table: &str, key: &[u8]) -> io::Result<Option<Vec<u8>>> {
        self.read(|transaction| match transaction.open_table(definition(table)) {
            Err(TableError::TableDoesNotExist(_)) => Ok(None),
            table => Ok(table?.get(key)?.map(|value| value.value().to_vec())),
        })
    }

    fn scan(&self, table: &str, visit: &mut Visit) -> io::Result<()> {
        self.read(|transaction| match transaction.open_table(definition(table)) {
            Err(TableError::TableDoesNotExist(_)) => Ok(()),
            table => table?.iter()?.try_for_each(|row| {
                let (key, value) = row?;
                visit(key.value(), value.value()).map_err(redb::Error::Io)
            }),
        })
    }

    fn commit(&self, batch: &Batch) -> io::Result<()> {
        self.check_in_place()?;
        match self.exists() {
            true => self.update(batch)?,
            false => self.replace(|database| self.write(database, batch, 0).map_err(to_io))?,
        }
        self.check_in_place()
    }

    fn size(&self) -> io::Result<u64> {
        Ok(fs::metadata(self.dir.join(FILE))?.len())
    }

    fn compact(&self) -> io::Result<()> {
        self.check_in_place()?;
        self.fill_from(self)
    }
}

fn to_io(error: impl Into<redb::Error>) -> io::Error {
    use redb::Error::*;
    let damaged = |detail| io::Error::new(io::ErrorKind::InvalidData, detail);
    match error.into() {
        Io(error) => error,
        DatabaseAlreadyOpen | LockProtocolMismatch => io::ErrorKind::ResourceBusy.into(),
        Corrupted(detail) => newer_file(&detail).map_or_else(|| damaged(detail), io::Error::other),
        error @ (UpgradeRequired(_) | TableTypeMismatch(_) | TableIsMultimap(_)) => damaged(error.to_string()),
        error => io::Error::other(error.to_string()),
    }
}

/// redb tells of a later version of its format only in the words of a corruption.
fn newer_file(detail: &str) -> Option<NewerFile> {
    let (supported, found) = detail.strip_prefix("Expected file format version <= ")?.split_once(", found ")?;
    Some(NewerFile { found: found.parse().ok()?, supported: supported.parse().ok()? })
        .filter(|file| file.found > file.supported)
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
