//! Esker's demo, and the scenes that tests and benchmarks share.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

pub mod picture;
pub mod report;
pub mod scene;
pub mod summary;
#[cfg(any(test, feature = "viewer"))]
pub mod viewer;
