//! What a save says about itself.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::SaveError;
use super::check::{Depth, check};
use super::config::SMALL_BYTES;
use super::file::SaveFile;
use super::tables::{Tables, guarded};

/// What a save needs and how far it got, for a menu, or for choosing the map to load before opening it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SaveInfo {
    /// The tick count that it resumes at.
    pub tick: u64,
    /// The file or name of the map that was active.
    pub map: Option<PathBuf>,
    /// The [identity](esker_voxel::ChunkSource::identity) of the streaming source.
    pub source: Option<String>,
}

impl SaveInfo {
    /// Describes the save in the folder `dir`. Gives `None` if there is none. The pages of a small one are checked.
    ///
    /// # Errors
    /// If it is in use, damaged or of a newer version.
    pub fn read(dir: impl AsRef<Path>) -> Result<Option<Self>, SaveError> {
        open(dir.as_ref(), SMALL_BYTES)?.map(|tables| Self::of(&tables)).transpose()
    }

    /// The same, after checking every record and every page, however large the save is.
    /// [`Simulation::check_save`](crate::Simulation::check_save) checks one that is open.
    ///
    /// # Errors
    /// The same. [`SaveError::Damaged`] names the first few records that are.
    pub fn check(dir: impl AsRef<Path>) -> Result<Option<Self>, SaveError> {
        // The records come first, as a damaged page does not say which of them it holds.
        open(dir.as_ref(), 0)?.map(|tables| check(&tables, Depth::Content)).transpose()?;
        open(dir.as_ref(), u64::MAX)?.map(|tables| Self::of(&tables)).transpose()
    }

    fn of(tables: &Tables) -> Result<Self, SaveError> {
        let (_, header) = tables.header()?;
        Ok(Self { tick: header.tick, map: header.map.map(|map| map.path.into()), source: header.source })
    }
}

fn open(dir: &Path, small: u64) -> Result<Option<Arc<Tables>>, SaveError> {
    let file = guarded(dir, || SaveFile::peek(dir, small))?;
    Ok(file.exists().then(|| Tables::new(dir, Arc::new(file))))
}
