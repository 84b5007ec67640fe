//! Characters, forces, joints, gravity and vehicles, as a player would judge them.

mod drives;
mod everyday;
mod gravity;
mod mass;
#[allow(dead_code, reason = "the tests of the core use the rest")]
#[path = "../physics/rig.rs"]
mod rig;
mod scene;
mod vehicles;
mod walking;
