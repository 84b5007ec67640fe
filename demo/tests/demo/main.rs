//! The demo, from its command line and through its scenes.

mod check;
mod cluster;
mod command;
mod inspect;
mod lakes;
mod maps_in_physics;
mod net;
mod picture;
mod run;
mod tour;
