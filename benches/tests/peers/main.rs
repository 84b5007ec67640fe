//! Esker's ECS against its peers: the same behaviour, and the same work in the benchmarks.

mod bevy_parity;
mod same_work;
