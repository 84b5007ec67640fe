//! Map files and the active map.

mod bad_files;
mod fixtures;
mod map_data;
mod tiled;
mod tiled_spawns;
mod vox;
mod vox_writing;
