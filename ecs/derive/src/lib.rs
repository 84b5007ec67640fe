//! Derive macros for esker-ecs.
