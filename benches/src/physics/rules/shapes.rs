//! The plain route from voxels to parry's shapes, which every peer takes.

use std::collections::BTreeMap;

use rapier3d::math::{IVector, Vector};
use rapier3d::parry::shape::Voxels;

use super::land::{Chunk, SIDE};

/// The steps to the six chunks that share a face with one.
pub const FACES: [IVector; 6] = [IVector::X, IVector::Y, IVector::Z, IVector::NEG_X, IVector::NEG_Y, IVector::NEG_Z];

/// A shape for each chunk from `Voxels::new`, with `combine_voxel_states` once over each face that two of them share.
pub fn joined_shapes<'a>(chunks: impl IntoIterator<Item = &'a Chunk>) -> Vec<Voxels> {
    let mut shapes: Vec<Voxels> = Vec::new();
    let mut built = BTreeMap::new();
    for chunk in chunks {
        let mut shape = Voxels::new(Vector::ONE, &chunk.solids());
        for face in FACES {
            if let Some(&neighbour) = built.get(&(chunk.coord + face).to_array()) {
                shape.combine_voxel_states(&mut shapes[neighbour], face * SIDE);
            }
        }
        built.insert(chunk.coord.to_array(), shapes.len());
        shapes.push(shape);
    }
    shapes
}
