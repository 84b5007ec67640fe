//! Lays out one texture that colours all terrain.
//!
//! Each material in sight has a tile with a texel for each voxel of a chunk's side. The texels
//! differ a little in brightness, so that single voxels show within a merged quad.

use std::collections::HashMap;

use esker_physics::prelude::*;
use glam::{UVec2, Vec2};

/// A tile's side in texels. A rim keeps the next tile from showing at a quad's edge.
pub const TILE: u32 = CHUNK_SIZE + 2;
/// Materials beyond this number squared share tiles.
const TILES_ACROSS: u32 = 60;
/// The texture's side in texels.
pub const SIDE: u32 = TILE * TILES_ACROSS;

#[derive(Default)]
pub struct Atlas {
    corners: HashMap<Voxel, UVec2>,
    unpainted: Vec<Voxel>,
    palette: Palette,
}

impl Atlas {
    /// The texture coordinates of each vertex.
    pub fn coordinates(&mut self, mesh: &ChunkMesh) -> Vec<Vec2> {
        let vertices = mesh.positions().iter().zip(mesh.normals()).zip(mesh.materials());
        let coordinates = vertices.map(|((position, normal), &material)| {
            let axis = normal.abs().max_position();
            let in_face = Vec2::new(position[(axis + 1) % 3], position[(axis + 2) % 3]);
            (self.corner(material).as_vec2() + 1.0 + in_face) / SIDE as f32
        });
        coordinates.collect()
    }

    /// The corner and the RGBA texels of each tile that is new, or that another palette changes.
    pub fn tiles_to_paint(&mut self, palette: &Palette) -> Vec<(UVec2, Vec<u8>)> {
        if self.palette != *palette {
            self.palette = palette.clone();
            self.unpainted = self.corners.keys().copied().collect();
        }
        self.unpainted.drain(..).map(|material| (self.corners[&material], texels(palette.color(material)))).collect()
    }

    fn corner(&mut self, material: Voxel) -> UVec2 {
        let next = self.corners.len() as u32;
        *self.corners.entry(material).or_insert_with(|| {
            self.unpainted.push(material);
            UVec2::new(next % TILES_ACROSS, next / TILES_ACROSS % TILES_ACROSS) * TILE
        })
    }
}

fn texels([red, green, blue, _]: [u8; 4]) -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(0);
    let texel = |_| {
        let brightness = 1.0 - 0.1 * rng.f32();
        let shade = |channel: u8| (f32::from(channel) * brightness) as u8;
        [shade(red), shade(green), shade(blue), u8::MAX]
    };
    (0..TILE * TILE).flat_map(texel).collect()
}
