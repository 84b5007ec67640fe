//! Esker's benchmarks and peer comparisons.
