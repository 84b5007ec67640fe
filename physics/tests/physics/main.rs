//! What users of the lockstep layer may rely on.

mod audit;
mod bodies;
mod burial;
mod characters;
mod chunk_colliders;
mod collisions;
mod freezing;
mod invalid_values;
mod islands;
mod joints;
mod layout;
mod maps;
mod model;
mod observers;
mod options;
mod parking;
mod projectiles;
mod queries;
mod rig;
mod scaling;
mod seams;
mod sleep;
mod streaming;
mod ticks;
mod tunnelling;
#[cfg(feature = "save")]
mod writes;
