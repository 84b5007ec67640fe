//! The voxel layer, driven as a simulation drives it.

mod block_edits;
mod block_meshes;
mod blocks;
mod changes;
mod chunks;
mod coordinates;
mod deserializing;
mod edits;
mod layout;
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
mod volumes;
