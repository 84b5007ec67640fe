//! The parts of Esker's demo that its binary and its tests share.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

#[cfg(doctest)]
mod manual;
#[cfg(feature = "net")]
pub mod net;
pub mod picture;
pub mod report;
pub mod scene;
pub mod summary;
#[cfg(any(test, feature = "viewer"))]
pub mod viewer;
