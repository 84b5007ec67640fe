//! The routes from voxels to parry's shapes that a peer can take.

use std::collections::BTreeMap;

use rapier3d::math::{IVector, Pose, Vector};
use rapier3d::parry::shape::{SharedShape, TriMeshFlags, Voxels};
use serde::{Deserialize, Serialize};

use super::land::{Chunk, SIDE, split};

/// What a peer makes of the terrain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Terrain {
    /// Parry's `Voxels` for each chunk.
    Voxels,
    /// A compound of merged boxes for each chunk.
    Compounds,
    /// The same boxes, each a collider of its own. Sliding bodies catch on their seams.
    Cuboids,
    /// A mesh of merged faces for each chunk, with its inner edges smoothed.
    Meshes,
    /// No terrain, but one flat cuboid with its top at zero: the least that any ground can cost.
    Flat,
}

impl Terrain {
    /// The colliders, each with its place.
    pub fn shapes(self, chunks: &[Chunk]) -> Vec<(Vector, SharedShape)> {
        let by_coord: BTreeMap<_, _> = chunks.iter().map(|chunk| (chunk.coord.to_array(), chunk)).collect();
        // What lies outside the scene counts as rock, as no body gets there.
        let is_air = |chunk: &Chunk, cell: IVector| {
            let (step, local) = split(cell);
            by_coord.get(&(chunk.coord + step).to_array()).is_some_and(|chunk| !chunk.get(local))
        };
        let cuboids = |chunk: &Chunk| {
            let boxes = merged(chunk.clone(), |cell| FACES.iter().any(|face| is_air(chunk, cell + face)));
            boxes.into_iter().map(|(low, size)| {
                let half = size.as_vec3() / 2.0;
                (low.as_vec3() + half, SharedShape::cuboid(half.x, half.y, half.z))
            })
        };
        let compound = |chunk: &Chunk| {
            let parts: Vec<_> = cuboids(chunk).map(|(at, shape)| (Pose::from_translation(at), shape)).collect();
            (!parts.is_empty()).then(|| (chunk.corner(), SharedShape::compound(parts)))
        };
        let each = chunks.iter();
        match self {
            Self::Voxels => {
                each.map(Chunk::corner).zip(joined_shapes(chunks).into_iter().map(SharedShape::new)).collect()
            }
            Self::Compounds => each.filter_map(compound).collect(),
            Self::Cuboids => {
                each.flat_map(|chunk| cuboids(chunk).map(|(at, shape)| (chunk.corner() + at, shape))).collect()
            }
            Self::Meshes => {
                each.filter_map(|chunk| Some((chunk.corner(), mesh(chunk, |cell| is_air(chunk, cell))?))).collect()
            }
            Self::Flat => vec![(Vector::NEG_Y, SharedShape::cuboid(256.0, 1.0, 256.0))],
        }
    }
}

/// Boxes of solid cells, as a corner and a size, that cover every cell which is `wanted`.
pub(super) fn merged(mut left: Chunk, wanted: impl Fn(IVector) -> bool) -> Vec<(IVector, IVector)> {
    let cells = |low: IVector, size: IVector| {
        (0..size.element_product())
            .map(move |n| low + IVector::new(n % size.x, n / size.x % size.y, n / size.x / size.y))
    };
    let mut boxes = Vec::new();
    for seed in left.solids() {
        if !left.get(seed) || !wanted(seed) {
            continue;
        }
        let (mut low, mut size) = (seed, IVector::ONE);
        for way in [IVector::X, IVector::NEG_X, IVector::Z, IVector::NEG_Z, IVector::Y, IVector::NEG_Y] {
            let side = size * (1 - way.abs()) + way.abs();
            let beyond = |low: IVector, size: IVector| low + size * way.max(IVector::ZERO) + way.min(IVector::ZERO);
            while cells(beyond(low, size), side).all(|cell| split(cell).0 == IVector::ZERO && left.get(cell)) {
                (low, size) = (low + way.min(IVector::ZERO), size + way.abs());
            }
        }
        cells(low, size).for_each(|cell| left.set(cell, false));
        boxes.push((low, size));
    }
    boxes
}

fn mesh(chunk: &Chunk, is_air: impl Fn(IVector) -> bool) -> Option<SharedShape> {
    let (mut corners, mut triangles) = (Vec::new(), Vec::new());
    for face in FACES {
        let mut open = chunk.clone();
        chunk.solids().into_iter().for_each(|cell| open.set(cell, is_air(cell + face)));
        for (low, size) in merged(open, |_| true) {
            let start = low + face.max(IVector::ZERO);
            let [u, v] = [IVector::new(face.z, face.x, face.y), IVector::new(face.y, face.z, face.x)]
                .map(|way| way.abs() * size);
            let (u, v, first) =
                if face.element_sum() > 0 { (u, v, corners.len() as u32) } else { (v, u, corners.len() as u32) };
            corners.extend([start, start + u, start + u + v, start + v].map(|corner| corner.as_vec3()));
            triangles.extend([[first, first + 1, first + 2], [first, first + 2, first + 3]]);
        }
    }
    SharedShape::trimesh_with_flags(corners, triangles, TriMeshFlags::FIX_INTERNAL_EDGES).ok()
}

/// The steps to the six chunks that share a face with one.
pub const FACES: [IVector; 6] = [IVector::X, IVector::Y, IVector::Z, IVector::NEG_X, IVector::NEG_Y, IVector::NEG_Z];

/// A shape for each chunk from `Voxels::new`, joined to its neighbours.
pub fn joined_shapes<'a>(chunks: impl IntoIterator<Item = &'a Chunk>) -> Vec<Voxels> {
    join(chunks.into_iter().map(|chunk| (chunk, Voxels::new(Vector::ONE, &chunk.solids()))))
}

/// Calls `combine_voxel_states` once over each face that two of the chunks share.
pub fn join<'a>(chunks: impl IntoIterator<Item = (&'a Chunk, Voxels)>) -> Vec<Voxels> {
    let mut shapes: Vec<Voxels> = Vec::new();
    let mut built = BTreeMap::new();
    for (chunk, mut shape) in chunks {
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
