//! Esker's benchmarks and peer comparisons.

pub mod ecs;
pub mod physics;
