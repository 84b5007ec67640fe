//! Opens a map file, tells its format from its content, and hands it to that format's reader.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use super::data::{Contents, MapData};
use super::error::{MapFileError, MapFileErrorKind, printable};
use super::limits::{Limit, MapLimits};

const MOST_WARNINGS: usize = 100;
/// How much of a file tells its format.
const HEAD_BYTES: usize = 4096;

impl MapData {
    /// Reads a `.vox`, `.tmx` or `.tmj` file, with the tilesets and templates that it names.
    ///
    /// # Errors
    /// If the file is missing, damaged, in another format or past a limit.
    pub fn from_file(path: impl AsRef<Path>, limits: &MapLimits) -> Result<Self, MapFileError> {
        Reading::new(limits, None).file(path.as_ref())
    }

    /// Reads a map from memory. `name` appears in errors.
    ///
    /// No file is opened, so external tilesets and templates count as missing.
    ///
    /// # Errors
    /// If the content is damaged, in another format or past a limit.
    pub fn from_bytes(name: impl AsRef<Path>, bytes: &[u8], limits: &MapLimits) -> Result<Self, MapFileError> {
        limits
            .check(Limit::FileBytes, bytes.len() as u64)
            .and_then(|()| Reading::new(limits, None).parse(bytes))
            .map_err(|error| error.in_file(name.as_ref()))
    }
}

/// A file's length and time just before it was read, which tell whether it was saved since.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct FileStamp {
    pub path: PathBuf,
    found: Option<(u64, Option<SystemTime>)>,
    /// A hash of its bytes, once they have been read. It holds within this process.
    pub content: Option<u64>,
}

impl FileStamp {
    fn of(path: &Path) -> Self {
        let found = std::fs::metadata(path).ok().map(|file| (file.len(), file.modified().ok()));
        Self { path: path.to_owned(), found, content: None }
    }

    #[cfg(feature = "watch")]
    pub fn is_stale(&self) -> bool {
        self.found != Self::of(&self.path).found
    }
}

/// What the format readers share while one map is read.
pub(super) struct Reading<'a> {
    pub limits: &'a MapLimits,
    /// Present on a loader thread, and set once nobody wants the result.
    cancelled: Option<&'a AtomicBool>,
    /// Every file asked for, the map first. It is empty for a map in memory.
    pub files: Vec<FileStamp>,
    bytes_read: u64,
    /// Whether to read as the first release did, and whether that could give another map.
    as_first_release: bool,
    corrected: bool,
    warnings: Vec<String>,
}

impl<'a> Reading<'a> {
    pub fn new(limits: &'a MapLimits, cancelled: Option<&'a AtomicBool>) -> Self {
        Self {
            limits,
            cancelled,
            files: Vec::new(),
            bytes_read: 0,
            as_first_release: false,
            corrected: false,
            warnings: Vec::new(),
        }
    }

    pub fn file(&mut self, path: &Path) -> Result<MapData, MapFileError> {
        self.load(path).and_then(|bytes| self.parse(&bytes)).map_err(|error| error.in_file(path))
    }

    /// The bytes of a map, tileset or template. A large foreign file is refused unread.
    pub fn load(&mut self, path: &Path) -> Result<Vec<u8>, MapFileError> {
        self.files.push(FileStamp::of(path));
        // Asked before opening, since opening a pipe waits for a writer.
        let metadata = std::fs::metadata(path).map_err(io_error)?;
        if !metadata.is_file() {
            return Err(MapFileError::new(MapFileErrorKind::InvalidPath, "it is not a regular file"));
        }
        self.limits.check(Limit::FileBytes, self.bytes_read.saturating_add(metadata.len()))?;

        // The file may grow while it is read, so the limit bounds the read too.
        let allowance = (self.limits.file_bytes - self.bytes_read).saturating_add(1);
        let mut file = File::open(path).map_err(io_error)?.take(allowance);
        let mut bytes = Vec::new();
        file.by_ref().take(HEAD_BYTES as u64).read_to_end(&mut bytes).map_err(io_error)?;
        Format::of(&bytes)?;
        let rest = usize::try_from(metadata.len()).unwrap_or(usize::MAX).saturating_sub(bytes.len());
        bytes.try_reserve_exact(rest).map_err(|error| io_error(error.into()))?;
        file.read_to_end(&mut bytes).map_err(io_error)?;
        self.bytes_read += bytes.len() as u64;
        self.limits.check(Limit::FileBytes, self.bytes_read)?;
        let content = ahash::RandomState::with_seeds(1, 2, 3, 4).hash_one(&bytes);
        self.files.last_mut().expect("the file was listed above").content = Some(content);
        Ok(bytes)
    }

    fn parse(&mut self, bytes: &[u8]) -> Result<MapData, MapFileError> {
        let contents: Result<Contents, _> = match Format::of(bytes)? {
            #[cfg(feature = "vox")]
            Format::Vox => super::vox::read(bytes, self),
            #[cfg(not(feature = "vox"))]
            Format::Vox => Err(MapFileError::unsupported("reading MagicaVoxel files needs the cargo feature `vox`")),
            #[cfg(feature = "tiled")]
            Format::Tiled => super::tiled::read(bytes, self),
            #[cfg(not(feature = "tiled"))]
            Format::Tiled => Err(MapFileError::unsupported("reading Tiled maps needs the cargo feature `tiled`")),
        };
        let contents = contents?;
        Ok(MapData::new(Contents {
            former: (self.corrected && !self.as_first_release).then(|| self.former(bytes, &contents)).flatten(),
            warnings: std::mem::take(&mut self.warnings),
            files: self.files.iter().map(|stamp| stamp.path.clone()).collect(),
            ..contents
        }))
    }

    /// Call it where the first release read a file wrongly. It tells whether to read it rightly.
    pub fn corrects(&mut self) -> bool {
        self.corrected = true;
        !self.as_first_release
    }

    /// What the first release made of the file, if that is another map. Its saves know the map by that.
    fn former(&self, bytes: &[u8], now: &Contents) -> Option<MapData> {
        let files = self.files.iter().take(1).cloned().collect();
        let former =
            Self { as_first_release: true, files, ..Self::new(self.limits, self.cancelled) }.parse(bytes).ok()?;
        let same_voxels = *former.chunks() == now.chunks;
        let shared = || MapData::from_chunks(now.chunks.clone()).with_spawns(former.spawns().to_vec());
        if same_voxels { (former.spawns() != now.spawns).then(shared) } else { Some(former) }
    }

    pub fn warn(&mut self, warning: impl std::fmt::Display) {
        match self.warnings.len() {
            ..MOST_WARNINGS => self.warnings.push(printable(&warning.to_string())),
            MOST_WARNINGS => self.warnings.push("further warnings are left out".to_owned()),
            _ => {}
        }
    }

    pub fn stop_if_cancelled(&self) -> Result<(), MapFileError> {
        match self.cancelled {
            Some(flag) if flag.load(Ordering::Relaxed) => {
                Err(MapFileError::new(MapFileErrorKind::Io, "the load was cancelled"))
            }
            _ => Ok(()),
        }
    }

    /// A loader thread keeps off rayon, where its work would hold up a tick.
    pub fn may_use_rayon(&self) -> bool {
        self.cancelled.is_none()
    }
}

pub(super) fn io_error(error: io::Error) -> MapFileError {
    use io::ErrorKind::{InvalidFilename, InvalidInput, NotADirectory, NotFound};
    let kind = match error.kind() {
        NotFound | NotADirectory | InvalidInput | InvalidFilename => MapFileErrorKind::InvalidPath,
        _ => MapFileErrorKind::Io,
    };
    MapFileError::new(kind, error)
}

enum Format {
    Vox,
    Tiled,
}

impl Format {
    fn of(bytes: &[u8]) -> Result<Self, MapFileError> {
        if bytes.is_empty() {
            return Err(MapFileError::damaged("the file is empty").at_byte(0));
        }
        if bytes.starts_with(b"VOX ") {
            return Ok(Self::Vox);
        }
        // Byte-order marks, and the zero halves of UTF-16, come before the first character too.
        let skipped = |byte: &u8| byte.is_ascii_whitespace() || matches!(byte, 0 | 0xef | 0xbb | 0xbf | 0xfe | 0xff);
        match bytes.iter().take(HEAD_BYTES).find(|byte| !skipped(byte)) {
            Some(b'<' | b'{') => Ok(Self::Tiled),
            _ => {
                let start = bytes[..bytes.len().min(8)].escape_ascii();
                let cause = format!("it is not a MagicaVoxel or Tiled file: it starts with \"{start}\"");
                Err(MapFileError::unsupported(cause).at_byte(0))
            }
        }
    }
}
