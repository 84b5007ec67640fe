//! A chunk's surface as quads and triangles.
//!
//! Only `stage`, `levels` and `volumes` know of a world. The rest meshes any 32³ cells of any grid.

mod around;
mod detail;
mod faces;
mod levels;
mod mesher;
mod occlusion;
mod parts;
mod quad;
mod stage;
mod stale;
mod vertices;
mod volumes;

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, LazyLock, OnceLock};

use around::Around;
pub use detail::MeshVoxels;
use esker_ecs::prelude::*;
use glam::{IVec3, Vec2, Vec3};
pub use quad::Quad;
pub use stage::MeshCounts;
pub(crate) use stage::MeshStage;
use vertices::{Vertices, flatten};
pub use volumes::VolumeMesh;
pub(crate) use volumes::VolumeMeshStage;

use crate::grid::{Appearance, Blocks, CellBox, ChunkVoxelData, Face, Voxel, WHOLE_CELL};

/// The faces of a mesh that are drawn in one pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Layer {
    /// Drawn first.
    Opaque,
    /// Drawn next, discarding the texture's holes.
    Cutout,
    /// Drawn last, and blended.
    Transparent,
}

impl Layer {
    /// All three, in the order that they are drawn.
    pub const ALL: [Self; 3] = [Self::Opaque, Self::Cutout, Self::Transparent];

    fn of(appearance: Appearance) -> Self {
        match appearance {
            Appearance::Opaque => Self::Opaque,
            Appearance::Cutout => Self::Cutout,
            Appearance::Transparent | Appearance::Invisible => Self::Transparent,
        }
    }
}

/// The faces of a chunk that can be seen, merged into greedy quads of one material each.
///
/// While [meshing](crate::VoxelSettings::meshing) is on, every chunk has one, which may be empty. It is rebuilt when
/// the chunk's voxels change, or when a neighbour changes in a way that it can show. A neighbour that is not loaded
/// counts as air.
///
/// Each quad has four vertices and six indices, and they are in the order of their [`Layer`]s. The mesh holds compact
/// [`Quad`]s, and makes its vertex arrays when they are first read. Clones share both.
#[derive(Component, Clone)]
pub struct ChunkMesh(Arc<Surface>);

struct Surface {
    quads: Box<[Quad]>,
    /// Where each layer starts in `quads`, and where the last ends.
    starts: [usize; 4],
    parts: Box<[CellBox]>,
    level: u8,
    vertices: OnceLock<Vertices>,
    uvs: OnceLock<Vec<Vec2>>,
    occlusion: OnceLock<Vec<f32>>,
}

impl Surface {
    fn new(layers: [Vec<Quad>; 3], parts: Box<[CellBox]>, level: u8) -> Self {
        Self {
            starts: std::array::from_fn(|layer| layers[..layer].iter().map(Vec::len).sum()),
            quads: layers.concat().into(),
            parts,
            level,
            vertices: OnceLock::new(),
            uvs: OnceLock::new(),
            occlusion: OnceLock::new(),
        }
    }
}

impl Default for ChunkMesh {
    fn default() -> Self {
        Self(Arc::new(Surface::new(Default::default(), [WHOLE_CELL].into(), 0)))
    }
}

impl ChunkMesh {
    /// Meshes `data` as opaque cubes. `neighbour` gives the chunk beyond each face, or `None` for air.
    pub fn build<'a>(data: &ChunkVoxelData, neighbour: impl FnMut(Face) -> Option<&'a ChunkVoxelData>) -> Self {
        static CUBES: LazyLock<Blocks> = LazyLock::new(Blocks::default);
        let neighbours = Face::ALL.map(neighbour);
        Self::of_blocks(&CUBES, false, |offset| match Face::ALL.iter().position(|face| face.normal() == offset) {
            Some(face) => neighbours[face].map(MeshVoxels::from),
            None => Some(data.into()),
        })
    }

    /// Meshes 32³ cells of any grid as `blocks` defines them, with ambient `occlusion` or without.
    ///
    /// `chunk` gives those cells for an offset of zero, and their neighbours for offsets from -1 to 1 on each axis.
    /// `None` is air. Meshes that are given the same for each chunk fit together, whatever the levels of detail.
    ///
    /// ```
    /// # use esker_voxel::{blocks::*, prelude::*};
    /// let mut blocks = Blocks::default();
    /// blocks.set(Voxel(2), Block::fluid(1000.0))?;
    /// let pond = ChunkVoxelData::from_fn(|cell| Voxel([1, 2, 0][cell.y.min(2) as usize]));
    /// let mesh = ChunkMesh::of_blocks(&blocks, true, |offset| (offset.y == 0).then(|| MeshVoxels::from(&pond)));
    /// // The bed's top and bottom, and the water's surface.
    /// assert_eq!(Layer::ALL.map(|layer| mesh.layer_quads(layer).len()), [2, 0, 1]);
    /// # Ok::<(), InvalidBlock>(())
    /// ```
    pub fn of_blocks(blocks: &Blocks, occlusion: bool, chunk: impl FnMut(IVec3) -> Option<MeshVoxels>) -> Self {
        Self(Arc::new(mesher::mesh(&Around::new(blocks, occlusion, chunk), occlusion)))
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

    /// Each vertex's texture coordinates, from 0 to 32. They grow by 1 a cell, so a repeating texture tiles over a
    /// merged quad. Seen from outside, u runs to the right and v down, and side faces are upright.
    pub fn uvs(&self) -> &[Vec2] {
        self.0.uvs.get_or_init(|| flatten(self.quads().iter().map(|&quad| vertices::uvs(quad, self.parts()))))
    }

    /// Each vertex's ambient occlusion, from 0 in the open to 1 in a corner between two walls. It is 0 unless
    /// [`VoxelSettings::ambient_occlusion`](crate::VoxelSettings) is on.
    pub fn occlusion(&self) -> &[f32] {
        let of_quad = |&quad| vertices::occlusion(quad, self.parts());
        self.0.occlusion.get_or_init(|| flatten(self.quads().iter().map(of_quad)))
    }

    /// Three vertices for each triangle of every layer, anticlockwise when seen from outside.
    pub fn indices(&self) -> &[u32] {
        &self.vertices().indices
    }

    /// The part of [`indices`](Self::indices) that draws one layer.
    pub fn layer_indices(&self, layer: Layer) -> &[u32] {
        let quads = self.range(layer);
        &self.indices()[6 * quads.start..6 * quads.end]
    }

    /// Every quad. Quad `n` has the vertices from `4 * n` on.
    pub fn quads(&self) -> &[Quad] {
        &self.0.quads
    }

    /// The quads of one layer, in the order of their faces.
    pub fn layer_quads(&self, layer: Layer) -> &[Quad] {
        &self.quads()[self.range(layer)]
    }

    /// The boxes within a cell that [`Quad::part`] refers to, each as its lowest and highest corner. A quad is a face
    /// of the box that reaches from the lowest corner in its first cell to the highest in its last.
    ///
    /// There are at most 4,096. In a chunk that would need more, the most similar one stands in.
    pub fn parts(&self) -> &[(Vec3, Vec3)] {
        &self.0.parts
    }

    /// The four positions of one of this mesh's quads, without making the vertex arrays.
    ///
    /// # Panics
    /// It may, for a quad of another mesh.
    pub fn corners(&self, quad: Quad) -> [Vec3; 4] {
        vertices::corners(quad, self.parts())
    }

    /// Its [level of detail](MeshVoxels::at_level), where 0 is full detail.
    pub fn level(&self) -> u8 {
        self.0.level
    }

    /// How many quads there are.
    pub fn quad_count(&self) -> usize {
        self.0.quads.len()
    }

    /// Whether there is nothing to draw.
    pub fn is_empty(&self) -> bool {
        self.0.quads.is_empty()
    }

    fn range(&self, layer: Layer) -> Range<usize> {
        self.0.starts[layer as usize]..self.0.starts[layer as usize + 1]
    }

    fn vertices(&self) -> &Vertices {
        self.0.vertices.get_or_init(|| Vertices::of(self.quads(), self.parts()))
    }
}

impl PartialEq for ChunkMesh {
    /// Whether the two draw the same.
    fn eq(&self, other: &Self) -> bool {
        let alike = |(&ours, &theirs): (&Quad, &Quad)| {
            let rest = |quad: Quad| (quad.cell(), quad.size(), quad.face(), quad.material(), quad.occlusion());
            rest(ours) == rest(theirs) && self.parts()[ours.part()] == other.parts()[theirs.part()]
        };
        Arc::ptr_eq(&self.0, &other.0)
            || self.0.starts == other.0.starts && self.quads().iter().zip(other.quads()).all(alike)
    }
}

impl Eq for ChunkMesh {}

impl fmt::Debug for ChunkMesh {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ChunkMesh").field("quad_count", &self.quad_count()).finish()
    }
}
