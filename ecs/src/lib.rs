//! A sparse-set ECS whose change detection costs what changed.
