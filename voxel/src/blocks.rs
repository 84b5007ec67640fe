//! Materials that are more than opaque cubes: their definitions, their meshes, richer edits, and entities tied to cells.

pub use crate::grid::{Appearance, Block, BlockEdit, Blocks, Fluid, InvalidBlock, InvalidStamp, Stamp};
pub use crate::mesh::{Layer, MeshVoxels, Quad};
pub use crate::ties::{BlockEntities, BlockEntity, BlockGoneEvent};
