//! A chunk's surface as triangles.

mod greedy;
mod stage;

use std::fmt;
use std::sync::{Arc, OnceLock};

use esker_ecs::prelude::*;
use glam::{U8Vec3, Vec3};

use greedy::Quad;
pub use stage::MeshCounts;
pub(crate) use stage::update_meshes;

use crate::grid::{ChunkVoxelData, Face, Voxel};

/// The faces of a chunk that meet air, merged into greedy quads of one material each.
///
/// While [meshing](crate::VoxelSettings::meshing) is on, every chunk has one, which may be empty.
/// It is rebuilt when the chunk's voxels change, or when a neighbour's solidity changes at their
/// border. A neighbour that is not loaded counts as air.
///
/// Each quad has four vertices and six indices. The mesh holds compact quads, and makes its vertex
/// arrays when one of them is first read. Clones share both.
#[derive(Component, Clone, Default)]
pub struct ChunkMesh(Arc<Surface>);

#[derive(Default)]
struct Surface {
    quads: Vec<Quad>,
    vertices: OnceLock<Vertices>,
}

struct Vertices {
    positions: Vec<Vec3>,
    normals: Vec<Vec3>,
    materials: Vec<Voxel>,
    indices: Vec<u32>,
}

impl ChunkMesh {
    /// Meshes `data`. `neighbour` gives the chunk beyond each face, or `None` for air.
    pub fn build<'a>(data: &ChunkVoxelData, mut neighbour: impl FnMut(Face) -> Option<&'a ChunkVoxelData>) -> Self {
        let neighbours = Face::ALL.map(|face| neighbour(face).map_or(&[0; 1024], ChunkVoxelData::solid_rows));
        Self(Arc::new(Surface { quads: greedy::quads(data, neighbours), vertices: OnceLock::new() }))
    }

    /// Each vertex's position, in metres from the chunk's lowest corner.
    pub fn positions(&self) -> &[Vec3] {
        &self.vertices().positions
    }

    /// Each vertex's outward unit normal.
    pub fn normals(&self) -> &[Vec3] {
        &self.vertices().normals
    }

    /// Each vertex's material.
    pub fn materials(&self) -> &[Voxel] {
        &self.vertices().materials
    }

    /// Three vertices for each triangle, anticlockwise when seen from outside.
    pub fn indices(&self) -> &[u32] {
        &self.vertices().indices
    }

    /// How many quads there are.
    pub fn quad_count(&self) -> usize {
        self.0.quads.len()
    }

    /// Whether there is nothing to draw.
    pub fn is_empty(&self) -> bool {
        self.0.quads.is_empty()
    }

    fn vertices(&self) -> &Vertices {
        self.0.vertices.get_or_init(|| {
            let quads = &self.0.quads;
            let firsts = (0..quads.len() as u32).map(|quad| 4 * quad);
            Vertices {
                positions: quads.iter().flat_map(corners).collect(),
                normals: quads.iter().flat_map(|quad| [quad.face.normal().as_vec3(); 4]).collect(),
                materials: quads.iter().flat_map(|quad| [quad.material; 4]).collect(),
                indices: firsts.flat_map(|first| [0, 1, 2, 0, 2, 3].map(|n| first + n)).collect(),
            }
        })
    }
}

fn corners(quad: &Quad) -> [Vec3; 4] {
    let (min, size) = (U8Vec3::from(quad.min).as_vec3(), U8Vec3::from(quad.size).as_vec3());
    let axis = quad.face as usize / 2;
    let (u, v) = (size * Vec3::AXES[(axis + 1) % 3], size * Vec3::AXES[(axis + 2) % 3]);
    if quad.face.normal()[axis] > 0 {
        let min = min + Vec3::AXES[axis];
        [min, min + u, min + u + v, min + v]
    } else {
        [min, min + v, min + u + v, min + u]
    }
}

impl PartialEq for ChunkMesh {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0.quads == other.0.quads
    }
}

impl Eq for ChunkMesh {}

impl fmt::Debug for ChunkMesh {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ChunkMesh").field("quad_count", &self.quad_count()).finish()
    }
}
