//! Why a map file was refused: the file, the place in it and the cause.

use std::fmt;
use std::path::{Path, PathBuf};

/// A map file that could not be read or written.
///
/// It prints as `file: place: cause` on one line. Control characters from the file are escaped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct MapFileError(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: MapFileErrorKind,
    file: PathBuf,
    place: Option<MapPlace>,
    cause: String,
}

/// The kind of a [`MapFileError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MapFileErrorKind {
    /// The path is empty, or does not lead to a regular file.
    InvalidPath,
    /// The operating system refused to read or write the file.
    Io,
    /// The content is in a format, version or encoding that this build does not handle.
    Unsupported,
    /// The content breaks the rules of its format.
    Damaged,
    /// The map is past one of its [`MapLimits`](super::MapLimits), or does not fit the format.
    TooLarge,
}

/// Where in a file a fault is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MapPlace {
    /// An offset from the start of a binary file.
    Byte(u64),
    /// A line of a text file.
    Line {
        /// Counted from 1.
        line: u64,
        /// The name of the layer that the line belongs to.
        layer: Option<String>,
    },
}

impl MapFileError {
    /// What kind of fault this is.
    pub fn kind(&self) -> MapFileErrorKind {
        self.0.kind
    }

    /// The file at fault: the map, or a tileset or template that it uses.
    pub fn file(&self) -> &Path {
        &self.0.file
    }

    /// Where the fault is, unless it concerns the whole file.
    pub fn place(&self) -> Option<&MapPlace> {
        self.0.place.as_ref()
    }

    /// What is wrong, in words.
    pub fn cause(&self) -> &str {
        &self.0.cause
    }

    pub(super) fn new(kind: MapFileErrorKind, cause: impl fmt::Display) -> Self {
        let cause = printable(&cause.to_string());
        Self(Box::new(Details { kind, file: PathBuf::new(), place: None, cause }))
    }

    pub(super) fn damaged(cause: impl fmt::Display) -> Self {
        Self::new(MapFileErrorKind::Damaged, cause)
    }

    pub(super) fn unsupported(cause: impl fmt::Display) -> Self {
        Self::new(MapFileErrorKind::Unsupported, cause)
    }

    // Each of the following keeps what is set already: the innermost caller knows best.

    pub(super) fn in_file(mut self, file: &Path) -> Self {
        if self.0.file.as_os_str().is_empty() {
            self.0.file = file.to_owned();
        }
        self
    }

    pub(super) fn at_byte(mut self, offset: usize) -> Self {
        self.0.place.get_or_insert(MapPlace::Byte(offset as u64));
        self
    }

    pub(super) fn at_line(mut self, line: u64) -> Self {
        self.0.place.get_or_insert(MapPlace::Line { line, layer: None });
        self
    }

    pub(super) fn in_layer(mut self, name: &str) -> Self {
        // An error that names its file comes from a tileset or template, which has no layers.
        if self.0.file.as_os_str().is_empty()
            && let Some(MapPlace::Line { layer, .. }) = &mut self.0.place
        {
            layer.get_or_insert_with(|| name.to_owned());
        }
        self
    }
}

impl fmt::Display for MapFileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", printable_path(self.file()))?;
        if let Some(place) = self.place() {
            write!(f, "{place}: ")?;
        }
        f.write_str(self.cause())
    }
}

impl fmt::Display for MapPlace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Byte(offset) => write!(f, "byte {offset}"),
            Self::Line { line, layer: None } => write!(f, "line {line}"),
            Self::Line { line, layer: Some(name) } => write!(f, "line {line}, layer \"{}\"", printable(name)),
        }
    }
}

/// Makes text safe for one line of a log: a map must not forge entries or steer a terminal.
pub(super) fn printable(text: &str) -> String {
    const LONGEST: usize = 1000;
    let mut safe = String::new();
    for (count, c) in text.chars().enumerate() {
        if count == LONGEST {
            safe.push('…');
            break;
        }
        let separates_or_reorders = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if c.is_control() || separates_or_reorders {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}

pub(super) fn printable_path(path: &Path) -> String {
    printable(&path.to_string_lossy())
}
