//! What every entrant is asked to do, and how it is checked.
//!
//! The `engines` crate compiles this module too, so it depends on Rapier, rayon and serde alone.

pub mod bodies;
pub mod dispatcher;
pub mod edits;
pub mod engine;
pub mod land;
pub mod rubble;
pub mod scene;
pub mod serve;
pub mod shapes;
