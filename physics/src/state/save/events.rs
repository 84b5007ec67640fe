//! Asking for a save, and learning when it is durable.

use std::sync::{Arc, OnceLock};

use esker_ecs::prelude::*;

use super::SaveError;

/// Written by a system to have the open save written at the end of this tick.
#[derive(Message, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SaveRequest;

/// How a save ended. It is written at the end of the first tick after the disk answers.
#[derive(Message, Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SaveEvent {
    /// The world is on disk as it was after this many ticks, or later.
    Durable {
        /// The tick count when the save was started.
        tick: u64,
    },
    /// The disk still holds the save before it. The next save includes what this one had.
    Failed {
        /// The tick count when the save was started.
        tick: u64,
        /// The cause.
        error: SaveError,
    },
}

/// A save that has been started, perhaps with a check, a backup or a compaction after it. Any thread may wait for it.
#[derive(Clone, Debug)]
pub struct SaveTicket {
    tick: u64,
    outcome: Arc<OnceLock<Result<(), SaveError>>>,
}

impl SaveTicket {
    pub(super) fn new(tick: u64) -> Self {
        Self { tick, outcome: Arc::default() }
    }

    /// The tick count of the state that it saves.
    pub fn tick(&self) -> u64 {
        self.tick
    }

    /// Whether the save is durable or has failed, or `None` while it is being written.
    pub fn outcome(&self) -> Option<Result<(), SaveError>> {
        self.outcome.get().cloned()
    }

    /// Blocks until the save is durable.
    ///
    /// # Errors
    /// If it could not be written.
    pub fn wait(&self) -> Result<(), SaveError> {
        self.outcome.wait().clone()
    }

    pub(super) fn finish(&self, outcome: Result<(), SaveError>) {
        self.outcome.get_or_init(|| outcome);
    }
}
