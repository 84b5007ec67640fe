//! No code: only the manifest counts. Nothing depends on this crate, so it affects only builds of the whole workspace.
