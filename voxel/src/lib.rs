//! Editable voxel chunks, meshing, map files and streaming for Esker.

#![forbid(unsafe_code)]

pub mod map;
