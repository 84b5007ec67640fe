//! Blocks in physics: shapes, groups, fluids and ladders.

mod characters;
mod floating;
mod model;
mod persistence;
mod queries;
#[allow(dead_code, reason = "the tests of the core use the rest")]
#[path = "../physics/rig.rs"]
mod rig;
mod scene;
mod shapes;
