//! Esker's demo, and the scenes that tests and benchmarks share.
