//! Esker's benchmarks and peer comparisons.

pub mod physics;
