//! Where streamed chunks come from.

use std::any::Any;
use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use crate::grid::{ChunkCoord, ChunkVoxelData};

/// Why a [`ChunkSource`] could not give a chunk. Any error converts to it with `?`, and a string
/// with `into()`.
pub type SourceError = Box<dyn Error + Send + Sync>;

/// Gives the chunks of a world on demand: a generator, a file or a database.
///
/// A source gives the same voxels each time that it is asked for a chunk, as Esker keeps only the
/// chunks that differ from it.
///
/// ```
/// # use esker_voxel::prelude::*;
/// struct Plain;
///
/// impl ChunkSource for Plain {
///     fn load(&self, _: ChunkCoord) -> Result<ChunkVoxelData, SourceError> {
///         Ok(ChunkVoxelData::uniform(Voxel(1)))
///     }
///
///     fn is_air(&self, coord: ChunkCoord) -> bool {
///         coord.y >= 0
///     }
///
///     fn identity(&self) -> String {
///         "plain v1".into()
///     }
/// }
/// ```
pub trait ChunkSource: Send + Sync + 'static {
    /// The voxels of one chunk. It is called on several threads at once, and may block.
    ///
    /// # Errors
    /// An error, like a panic, gives a [`VoxelErrorEvent`](crate::VoxelErrorEvent) and leaves the
    /// chunk pending.
    fn load(&self, coord: ChunkCoord) -> Result<ChunkVoxelData, SourceError>;

    /// Whether the chunk is certainly all air, as is anything outside the source's bounds. Such a
    /// chunk is never loaded and never pending. This is called on the tick's thread: keep it cheap.
    fn is_air(&self, coord: ChunkCoord) -> bool {
        let _ = coord;
        false
    }

    /// Names this source and its parameters, so that a save can refuse a different world. It is
    /// the same in every run, and changes whenever the chunks would.
    fn identity(&self) -> String;

    /// The identity that the first release gave the same source, which its saves hold.
    #[doc(hidden)]
    fn former_identity(&self) -> String {
        self.identity()
    }
}

macro_rules! forward_source {
    ($($pointer:ident),*) => {$(
        impl<S: ChunkSource + ?Sized> ChunkSource for $pointer<S> {
            fn load(&self, coord: ChunkCoord) -> Result<ChunkVoxelData, SourceError> {
                S::load(self, coord)
            }

            fn is_air(&self, coord: ChunkCoord) -> bool {
                S::is_air(self, coord)
            }

            fn identity(&self) -> String {
                S::identity(self)
            }

            fn former_identity(&self) -> String {
                S::former_identity(self)
            }
        }
    )*};
}

forward_source!(Arc, Box);

/// Another source, moved by a whole number of chunks.
#[derive(Clone, Debug)]
pub struct ShiftedSource<S> {
    source: S,
    by: ChunkCoord,
}

impl<S: ChunkSource> ShiftedSource<S> {
    /// Puts the chunk that `source` has at zero at `by`.
    pub fn new(source: S, by: ChunkCoord) -> Self {
        Self { source, by }
    }

    fn shifted(&self, identity: String) -> String {
        if self.by == ChunkCoord::default() { identity } else { format!("{identity}, shifted by {} chunks", self.by) }
    }

    fn unshift(&self, coord: ChunkCoord) -> Option<ChunkCoord> {
        let inner = ChunkCoord::new(
            coord.x.checked_sub(self.by.x)?,
            coord.y.checked_sub(self.by.y)?,
            coord.z.checked_sub(self.by.z)?,
        );
        inner.is_valid().then_some(inner)
    }
}

impl<S: ChunkSource> ChunkSource for ShiftedSource<S> {
    fn load(&self, coord: ChunkCoord) -> Result<ChunkVoxelData, SourceError> {
        self.unshift(coord).map_or(Ok(ChunkVoxelData::default()), |inner| self.source.load(inner))
    }

    fn is_air(&self, coord: ChunkCoord) -> bool {
        self.unshift(coord).is_none_or(|inner| self.source.is_air(inner))
    }

    fn identity(&self) -> String {
        self.shifted(self.source.identity())
    }

    fn former_identity(&self) -> String {
        self.shifted(self.source.former_identity())
    }
}

/// A chunk, or what went wrong in words.
pub(crate) type Loaded = Result<ChunkVoxelData, String>;

/// Asks `source` for a chunk, and survives its panics.
pub(crate) fn load(source: &dyn ChunkSource, coord: ChunkCoord) -> Loaded {
    let attempt = || {
        if source.is_air(coord) {
            return Ok(ChunkVoxelData::default());
        }
        source.load(coord).map_err(|error| {
            let causes = std::iter::successors(error.source(), |&cause| cause.source());
            causes.fold(error.to_string(), |text, cause| format!("{text}: {cause}"))
        })
    };
    catch_unwind(AssertUnwindSafe(attempt)).unwrap_or_else(|panic| Err(describe(&*panic)))
}

/// A panic counts as "not certain": loading the chunk then meets it again, and reports it.
pub(super) fn is_air(source: &dyn ChunkSource, coord: ChunkCoord) -> bool {
    catch_unwind(AssertUnwindSafe(|| source.is_air(coord))).unwrap_or(false)
}

fn describe(panic: &(dyn Any + Send)) -> String {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    match formatted.or_else(|| panic.downcast_ref::<&str>().copied()) {
        Some(message) => format!("it panicked: {message}"),
        None => "it panicked".into(),
    }
}
