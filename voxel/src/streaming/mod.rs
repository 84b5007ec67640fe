//! Loads chunks round each anchor, and unloads those that no anchor is near.

mod anchor;
mod follow;
mod interest;
mod loader;
mod noise;
mod stage;

pub use anchor::{Anchor, StreamingRange};
pub use noise::NoiseTerrain;
pub(crate) use stage::{StreamingProgress, StreamingStage};
