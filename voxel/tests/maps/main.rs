//! Map files and the active map.

mod bad_files;
mod fixtures;
mod game;
mod lifecycle;
mod map_data;
mod reloading;
mod scenarios;
mod tiled;
mod tiled_spawns;
mod vox;
mod vox_writing;
mod watching;
