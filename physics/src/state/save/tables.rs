//! A save's storage, with each value checked as it is read.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, PoisonError, RwLock};

use super::SaveError;
use super::format::*;
use super::storage::{Batch, Storage};
use crate::state::encoding::decode;

/// A table's keys and values, in key order.
pub(super) type Table = Vec<(Key, Vec<u8>)>;

pub(super) struct Tables {
    dir: PathBuf,
    /// Other threads may still refer to the tables when the save is closed, and must not keep the storage.
    storage: RwLock<Option<Arc<dyn Storage>>>,
    /// Whether the next commit replaces all that the storage holds, which meanwhile counts as empty.
    blank: AtomicBool,
}

impl Tables {
    pub fn new(dir: &Path, storage: Arc<dyn Storage>) -> Arc<Self> {
        Arc::new(Self { dir: dir.to_owned(), storage: RwLock::new(Some(storage)), blank: AtomicBool::new(false) })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn start_afresh(&self) {
        self.blank.store(true, SeqCst);
    }

    /// Waits for the reads that have begun.
    pub fn close(&self) {
        self.storage.write().unwrap_or_else(PoisonError::into_inner).take();
    }

    /// A database whose pages were not checked may panic on a damaged one.
    pub fn with<T>(&self, work: impl FnOnce(&dyn Storage) -> io::Result<T>) -> Result<T, SaveError> {
        let storage = self.storage.read().unwrap_or_else(PoisonError::into_inner);
        let storage = storage.as_deref().ok_or(SaveError::NotOpen)?;
        guarded(&self.dir, || work(storage))
    }

    fn read<T: Default>(&self, read: impl FnOnce(&dyn Storage) -> io::Result<T>) -> Result<T, SaveError> {
        if self.blank.load(SeqCst) { Ok(T::default()) } else { self.with(read) }
    }

    pub fn commit(&self, batch: &mut Batch) -> Result<(), SaveError> {
        batch.replaces_all = self.blank.load(SeqCst);
        self.with(|storage| storage.commit(batch))?;
        self.blank.store(false, SeqCst);
        Ok(())
    }

    pub fn names(&self) -> Result<Vec<String>, SaveError> {
        self.read(|storage| storage.tables())
    }

    /// The version of the format, and the header.
    pub fn header(&self) -> Result<(u32, Header), SaveError> {
        let version = self.get_raw(META_TABLE, VERSION_KEY)?.and_then(|bytes| bytes.try_into().ok());
        let header = match version.map(u32::from_be_bytes) {
            Some(found) if found > VERSION => {
                return Err(SaveError::NewerVersion { dir: self.dir.clone(), found, supported: VERSION });
            }
            Some(1) => self.get_raw(META_TABLE, HEADER_KEY)?.map(|bytes| (1, bytes)),
            Some(VERSION) => self.get(META_TABLE, HEADER_KEY)?.map(|bytes| (VERSION, bytes)),
            _ => None,
        };
        let (version, bytes) = header.ok_or_else(|| SaveError::damaged(&self.dir, "it is not an Esker save"))?;
        Ok((version, decode(&bytes).map_err(|error| self.damaged(META_TABLE, HEADER_KEY, &error))?))
    }

    /// A value with its checksum, unchecked.
    pub fn get_raw(&self, table: &str, key: &[u8]) -> Result<Option<Vec<u8>>, SaveError> {
        self.read(|storage| storage.get(table, key))
    }

    pub fn get(&self, table: &str, key: &[u8]) -> Result<Option<Vec<u8>>, SaveError> {
        self.get_raw(table, key)?.map(|sealed| self.unseal(table, key, &sealed).map(<[u8]>::to_vec)).transpose()
    }

    /// Visits each key and its unchecked value.
    pub fn scan_raw(&self, table: &str, mut visit: impl FnMut(&[u8], &[u8])) -> Result<(), SaveError> {
        self.read(|storage| {
            storage.scan(table, &mut |key, value| {
                visit(key, value);
                Ok(())
            })
        })
    }

    /// A whole table of a save of this version. Version 1 has no checksums.
    pub fn all(&self, table: &str, version: u32) -> Result<Table, SaveError> {
        let mut rows = Vec::new();
        self.scan_raw(table, |key, value| {
            let value = if version == 1 { Ok(value) } else { self.unseal(table, key, value) };
            rows.push(value.map(|value| (Key::from_slice(key), value.to_vec())));
        })?;
        rows.into_iter().collect()
    }

    pub fn unseal<'a>(&self, table: &str, key: &[u8], sealed: &'a [u8]) -> Result<&'a [u8], SaveError> {
        unseal(key, sealed).ok_or_else(|| self.damaged(table, key, "its checksum fails"))
    }

    pub fn damaged(&self, table: &str, key: &[u8], cause: &str) -> SaveError {
        SaveError::damaged(&self.dir, format!("{}: {cause}", describe(table, key)))
    }
}

/// Runs work on a storage, and survives its panics.
pub(super) fn guarded<T>(dir: &Path, work: impl FnOnce() -> io::Result<T>) -> Result<T, SaveError> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(outcome) => outcome.map_err(|error| SaveError::from_io(dir, &error)),
        Err(panic) => Err(SaveError::damaged(dir, format!("its storage panicked: {}", words_of(&*panic)))),
    }
}

pub(super) fn words_of(panic: &(dyn std::any::Any + Send)) -> &str {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    formatted.or_else(|| panic.downcast_ref::<&str>().copied()).unwrap_or("no message")
}
