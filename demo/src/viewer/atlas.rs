//! Lays out one texture that colours all terrain.
//!
//! Each material in sight has a tile with a texel for each voxel of a chunk's side. The texels
//! differ a little in brightness, so that single voxels show within a merged quad.
//!
//! The renderer has no vertex colours, so a quad with ambient occlusion uses a second tile, which
//! darkens from its first row to its last. Each vertex's occlusion picks the row.

use std::collections::HashMap;

use esker_physics::prelude::*;
use glam::{UVec2, Vec2};

/// A tile's side in texels. A rim keeps the next tile from showing at a quad's edge.
pub const TILE: u32 = CHUNK_SIZE + 2;
/// Beyond this number squared, tiles are shared.
const TILES_ACROSS: u32 = 60;
/// The texture's side in texels.
pub const SIDE: u32 = TILE * TILES_ACROSS;
/// The share of its brightness that a voxel may lose by chance.
const GRAIN: f32 = 0.1;
/// The share that the darkest corner loses.
const DIMMING: f32 = 0.45;

/// A material, and whether the tile is the one for occlusion.
type Tile = (Voxel, bool);

#[derive(Default)]
pub struct Atlas {
    corners: HashMap<Tile, UVec2>,
    unpainted: Vec<Tile>,
    palette: Palette,
}

impl Atlas {
    /// The texture coordinates of each vertex.
    pub fn coordinates(&mut self, mesh: &ChunkMesh) -> Vec<Vec2> {
        let mut coordinates = Vec::with_capacity(mesh.positions().len());
        for (&quad, occlusion) in mesh.quads().iter().zip(mesh.occlusion().as_chunks::<4>().0) {
            let (axis, occluded) = (quad.face().normal().abs().max_position(), *occlusion != [0.0; 4]);
            let corner = self.corner((quad.material(), occluded)).as_vec2() + 1.0;
            coordinates.extend(mesh.corners(quad).into_iter().zip(occlusion).map(|(position, occlusion)| {
                let in_tile = if occluded {
                    Vec2::new(0.0, occlusion * CHUNK_SIZE as f32)
                } else {
                    Vec2::new(position[(axis + 1) % 3], position[(axis + 2) % 3])
                };
                (corner + in_tile) / SIDE as f32
            }));
        }
        coordinates
    }

    /// The corner and the RGBA texels of each tile that is new, or that another palette changes.
    pub fn tiles_to_paint(&mut self, palette: &Palette) -> Vec<(UVec2, Vec<u8>)> {
        if self.palette != *palette {
            self.palette = palette.clone();
            self.unpainted = self.corners.keys().copied().collect();
        }
        self.unpainted.drain(..).map(|tile| (self.corners[&tile], texels(palette.color(tile.0), tile.1))).collect()
    }

    fn corner(&mut self, tile: Tile) -> UVec2 {
        let next = self.corners.len() as u32;
        *self.corners.entry(tile).or_insert_with(|| {
            self.unpainted.push(tile);
            UVec2::new(next % TILES_ACROSS, next / TILES_ACROSS % TILES_ACROSS) * TILE
        })
    }
}

fn texels([red, green, blue, alpha]: [u8; 4], occluded: bool) -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(0);
    let texel = |index: u32| {
        let occlusion = ((index / TILE) as f32 - 1.0).max(0.0) / CHUNK_SIZE as f32;
        let brightness = if occluded { 1.0 - GRAIN / 2.0 - DIMMING * occlusion } else { 1.0 - GRAIN * rng.f32() };
        let shade = |channel: u8| (f32::from(channel) * brightness) as u8;
        [shade(red), shade(green), shade(blue), alpha]
    };
    (0..TILE * TILE).flat_map(texel).collect()
}
