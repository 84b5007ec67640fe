//! Materials that are more than opaque cubes: water, glass, slabs, stairs and ladders.
//!
//! [`Blocks`] gives each material a [`Block`], and physics and meshes follow it.
//!
//! ```
//! use esker_physics::{blocks::*, prelude::*};
//!
//! const WATER: Voxel = Voxel(2);
//! let mut sim = Simulation::default();
//! sim.world_mut().resource_mut::<Blocks>().set(WATER, Block::fluid(1000.0))?;
//! sim.edit(VoxelEdit::fill(VoxelPos::new(-4, -4, -4), VoxelPos::new(3, -1, 3), WATER));
//! let plank = PhysicsShape::Cuboid { half_extents: Vec3::new(1.0, 0.125, 1.0) };
//! let raft = sim.world_mut().spawn((WorldPos::ZERO, PhysicsBody { mass: 600.0, ..PhysicsBody::dynamic(plank) })).id();
//! (0..300).for_each(|_| sim.tick());
//! assert!((sim.world().get::<Submerged>(raft).unwrap().fraction - 0.6).abs() < 0.01);
//! # Ok::<(), InvalidBlock>(())
//! ```

pub use esker_voxel::blocks::*;

pub use crate::api::fluids::{FluidEvent, Submerged};
