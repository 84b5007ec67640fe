//! The mirror, headless: what a game finds in Bevy's world after each frame.

mod client;
mod game;
mod links;
mod meshes;
mod messages;
mod model;
mod origin;
mod poses;
mod vox;
