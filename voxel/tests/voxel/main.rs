//! The voxel layer, driven as a simulation drives it.

mod chunks;
mod coordinates;
mod edits;
mod local_pos;
mod meshing;
mod noise;
mod saves;
mod scene;
mod snapshots;
mod storage;
mod streaming;
mod streaming_edits;
mod streaming_sources;
