//! Saves, snapshots and determinism, as a user of the library sees them.

mod child;
mod determinism;
mod groups;
mod registry;
mod scene;
mod snapshots;

#[cfg(feature = "save")]
mod disk;
#[cfg(feature = "save")]
mod paged_chunks;
#[cfg(feature = "save")]
mod paged_entities;
#[cfg(feature = "save")]
mod paging_model;
#[cfg(feature = "save")]
mod save_chores;
#[cfg(feature = "save")]
mod save_failures;
#[cfg(feature = "save")]
mod save_format;
#[cfg(feature = "save")]
mod save_kills;
#[cfg(feature = "save")]
mod save_terrain;
#[cfg(feature = "save")]
mod save_timing;
#[cfg(feature = "save")]
mod saved_entities;
