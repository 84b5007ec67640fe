//! Map files and the active map.
