//! Why a save could not be opened or written.

use std::io;
use std::path::{Path, PathBuf};

use super::file::NewerFile;

/// Why a save could not be opened or written. The last durable save is intact after each of these.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SaveError {
    /// There is no room for the save. The next one tries again, with everything since the last that succeeded.
    #[error("there is no room for the save in {}: {detail}", .dir.display())]
    #[non_exhaustive]
    DiskFull {
        /// The save's folder.
        dir: PathBuf,
        /// What the system said.
        detail: String,
    },
    /// The folder or the file may not be written.
    #[error("the save in {} cannot be written, as it is read-only: {detail}", .dir.display())]
    #[non_exhaustive]
    ReadOnly {
        /// The save's folder.
        dir: PathBuf,
        /// What the system said.
        detail: String,
    },
    /// Another process, or another simulation in this one, has the save open.
    #[error("the save in {} is in use by another process or simulation", .dir.display())]
    #[non_exhaustive]
    InUse {
        /// The save's folder.
        dir: PathBuf,
    },
    /// The file is damaged, or is not a save.
    #[error("the save in {} is damaged: {detail}", .dir.display())]
    #[non_exhaustive]
    Damaged {
        /// The save's folder.
        dir: PathBuf,
        /// What is wrong with it.
        detail: String,
    },
    /// A later release of Esker wrote it.
    #[error("the save in {} has format version {found}, and this program reads up to version {supported}", .dir.display())]
    #[non_exhaustive]
    NewerVersion {
        /// The save's folder.
        dir: PathBuf,
        /// The save's version, or that of the database's own format.
        found: u32,
        /// The newest that this release reads.
        supported: u32,
    },
    /// The save's edits belong to another map or streaming source than the simulation has.
    #[error("the save in {} was made with {saved}, but this world has {current}", .dir.display())]
    #[non_exhaustive]
    DifferentMap {
        /// The save's folder.
        dir: PathBuf,
        /// The map or source that the save needs.
        saved: String,
        /// The one that the simulation has.
        current: String,
    },
    /// The map that had been requested failed to load. A `MapError` says why.
    #[error("the save is not opened, as the map {} failed to load", .map.display())]
    #[non_exhaustive]
    MapNotLoaded {
        /// The map's file or name.
        map: PathBuf,
    },
    /// A stored value does not fit the type that is registered under its name, or a value refuses to be serialized, or
    /// would not be read back.
    #[error("{name:?} in the save in {} {detail}", .dir.display())]
    #[non_exhaustive]
    Value {
        /// The save's folder.
        dir: PathBuf,
        /// The name that the type is registered under.
        name: String,
        /// Whether it was being read or written, and what serde said.
        detail: String,
    },
    /// A registered name is empty, is used twice, or starts with `esker.`.
    #[error("a type cannot be saved under the name {name:?}: {reason}")]
    #[non_exhaustive]
    InvalidName {
        /// The name.
        name: String,
        /// What is wrong with it.
        reason: &'static str,
    },
    /// The simulation has a save open already.
    #[error("the save in {} is open already", .dir.display())]
    #[non_exhaustive]
    AlreadyOpen {
        /// The folder of the save that is open.
        dir: PathBuf,
    },
    /// The simulation has no save open.
    #[error("no save is open")]
    NotOpen,
    /// A panic stopped the last tick halfway, so there is no whole tick to save.
    #[error("the last tick was cut short by a panic, and is not saved")]
    UnfinishedTick,
    /// Any other failure of the file system.
    #[error("the save in {} cannot be used: {detail}", .dir.display())]
    #[non_exhaustive]
    Io {
        /// The save's folder.
        dir: PathBuf,
        /// What the system said.
        detail: String,
    },
}

impl SaveError {
    pub(super) fn damaged(dir: &Path, detail: impl ToString) -> Self {
        Self::Damaged { dir: dir.to_owned(), detail: detail.to_string() }
    }

    pub(super) fn from_io(dir: &Path, error: &io::Error) -> Self {
        use io::ErrorKind::*;
        let (dir, detail) = (dir.to_owned(), error.to_string());
        if let Some(&NewerFile { found, supported }) = error.get_ref().and_then(|inner| inner.downcast_ref()) {
            return Self::NewerVersion { dir, found, supported };
        }
        match error.kind() {
            ResourceBusy => Self::InUse { dir },
            StorageFull | QuotaExceeded | FileTooLarge => Self::DiskFull { dir, detail },
            PermissionDenied | ReadOnlyFilesystem => Self::ReadOnly { dir, detail },
            InvalidData | UnexpectedEof => Self::Damaged { dir, detail },
            _ => Self::Io { dir, detail },
        }
    }
}
