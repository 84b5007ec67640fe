//! Records that leave memory once a save has them, and that snapshots can still return to.
//!
//! What a place holds is its entry in an [`Overlay`] if it has one, else its record in the overlay's base: a [`View`] of
//! the save's [`Pages`] at one commit. An overlay is cheap to clone, and a snapshot holds one. The [`Outbox`], which is
//! not rolled back, hands entries to the save, and drops each from the overlay once it is durable.

mod outbox;
mod overlay;
mod pages;
mod record;

pub use outbox::{Outbox, Resolved, Row};
pub use overlay::{Fetched, Head, Overlay};
pub use pages::{Pages, Place, Read, Shelf, View};
pub use record::{Record, compress, decompress, weight_of};
