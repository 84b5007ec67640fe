//! The active map, and the files that it comes from.
