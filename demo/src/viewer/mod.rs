//! A window on a simulation: walk or fly, dig and build, and see what physics believes.
//!
//! Only `window` knows of the renderer. The rest decides what happens and what is shown, and is
//! tested without it. Everything is drawn relative to the eye, so that it is precise in `f32` anywhere in the world.

#![cfg_attr(not(feature = "viewer"), allow(dead_code))]

mod atlas;
mod explorer;
mod figures;
#[cfg(feature = "net")]
mod guest;
mod hud;
mod mesh_feed;
mod overlays;
mod pointer;
mod ride;
mod sandbox;
#[cfg(test)]
mod showpiece_tests;
#[cfg(test)]
mod tests;
#[cfg(feature = "viewer")]
mod window;

#[cfg(all(feature = "viewer", feature = "net"))]
pub use self::window::join::join;
#[cfg(feature = "viewer")]
pub use self::window::{view, view_showpiece};

/// Red, green and blue in sRGB.
type Rgb = [u8; 3];
