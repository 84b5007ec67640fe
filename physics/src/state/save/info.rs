//! What a save says about itself.

use std::path::{Path, PathBuf};

use super::SaveError;
use super::file::Reader;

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
    /// Checks the save in the folder `dir` and describes it. Gives `None` if there is none.
    ///
    /// # Errors
    /// If it is in use, damaged or of a newer version.
    pub fn read(dir: impl AsRef<Path>) -> Result<Option<Self>, SaveError> {
        let header = Reader::open(dir.as_ref())?.map(|reader| reader.header()).transpose()?;
        Ok(header.map(|header| Self {
            tick: header.tick,
            map: header.map.map(|map| map.path.into()),
            source: header.source,
        }))
    }
}
