//! Bodies made of voxels, and what breaks them.

mod blasts;
mod bodies;
mod collapse;
mod contacts;
mod limits;
#[cfg(feature = "save")]
mod model;
mod persistence;
mod queries;
#[allow(dead_code, reason = "the tests of the core use the rest")]
#[path = "../physics/rig.rs"]
mod rig;
mod scene;
mod splitting;
