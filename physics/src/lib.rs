//! An ECS, editable voxels and Rapier, kept in lockstep.
