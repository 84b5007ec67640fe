//! Expands quads into the arrays that a renderer uploads.

use glam::{Vec2, Vec3};

use super::quad::{Quad, axes_along};
use crate::grid::{CHUNK_SIZE, CellBox, Face, Voxel};

pub(super) struct Vertices {
    pub positions: Vec<Vec3>,
    pub normals: Vec<Vec3>,
    pub materials: Vec<Voxel>,
    pub indices: Vec<u32>,
}

impl Vertices {
    pub fn of(quads: &[Quad], parts: &[CellBox]) -> Self {
        let triangles = |(&quad, index): (&Quad, u32)| {
            // The darker pair of corners makes the diagonal, so that a shadow has one shape however it is turned.
            let flipped = quad.occlusion() != [0; 4] && {
                let [a, b, c, d] = occlusion(quad, parts);
                a + c < b + d
            };
            (if flipped { [1, 2, 3, 1, 3, 0] } else { [0, 1, 2, 0, 2, 3] }).map(|corner| 4 * index + corner)
        };
        Self {
            positions: flatten(quads.iter().map(|&quad| corners(quad, parts))),
            normals: flatten(quads.iter().map(|quad| [quad.face().normal().as_vec3(); 4])),
            materials: flatten(quads.iter().map(|quad| [quad.material(); 4])),
            indices: flatten(quads.iter().zip(0..quads.len() as u32).map(triangles)),
        }
    }
}

/// Writes whole arrays, where `flat_map` would check the capacity for each item.
pub(super) fn flatten<T, const N: usize>(arrays: impl Iterator<Item = [T; N]>) -> Vec<T> {
    Vec::from_iter(arrays).into_flattened()
}

/// For each vertex in turn, whether it is at the far end of the two axes that the face lies along.
fn winding(face: Face) -> [[bool; 2]; 4] {
    match face {
        Face::PosX | Face::NegY | Face::PosZ => [[false, false], [true, false], [true, true], [false, true]],
        Face::NegX | Face::PosY | Face::NegZ => [[false, false], [false, true], [true, true], [true, false]],
    }
}

/// In the order of [`winding`], written out because that is several times faster than indexing by axis.
#[inline]
pub(super) fn corners(quad: Quad, parts: &[CellBox]) -> [Vec3; 4] {
    let (min, max) = parts[quad.part()];
    let [x, y, z] = (quad.cell().as_ivec3().as_vec3() + min).to_array();
    let [far_x, far_y, far_z] = ((quad.cell() + quad.size() - 1).as_ivec3().as_vec3() + max).to_array();
    let at = Vec3::new;
    match quad.face() {
        Face::NegX => [at(x, y, z), at(x, y, far_z), at(x, far_y, far_z), at(x, far_y, z)],
        Face::PosX => [at(far_x, y, z), at(far_x, far_y, z), at(far_x, far_y, far_z), at(far_x, y, far_z)],
        Face::NegY => [at(x, y, z), at(far_x, y, z), at(far_x, y, far_z), at(x, y, far_z)],
        Face::PosY => [at(x, far_y, z), at(x, far_y, far_z), at(far_x, far_y, far_z), at(far_x, far_y, z)],
        Face::NegZ => [at(x, y, z), at(x, far_y, z), at(far_x, far_y, z), at(far_x, y, z)],
        Face::PosZ => [at(x, y, far_z), at(far_x, y, far_z), at(far_x, far_y, far_z), at(x, far_y, far_z)],
    }
}

/// A quad has the occlusion at the corners of its cells. A part of a cell takes what lies between them.
pub(super) fn occlusion(quad: Quad, parts: &[CellBox]) -> [f32; 4] {
    let [a, b, c, d] = quad.occlusion().map(f32::from);
    let ((min, max), axes) = (parts[quad.part()], axes_along(quad.face()));
    winding(quad.face()).map(|ends| {
        let [u, v] = [0, 1].map(|n| if ends[n] { max[axes[n]] } else { min[axes[n]] });
        ((a + (b - a) * u) * (1.0 - v) + (c + (d - c) * u) * v) / 3.0
    })
}

pub(super) fn uvs(quad: Quad, parts: &[CellBox]) -> [Vec2; 4] {
    corners(quad, parts).map(|at| {
        let back = CHUNK_SIZE as f32 - at;
        match quad.face() {
            Face::NegX => Vec2::new(at.z, back.y),
            Face::PosX => Vec2::new(back.z, back.y),
            Face::NegY => Vec2::new(at.x, back.z),
            Face::PosY => Vec2::new(at.x, at.z),
            Face::NegZ => Vec2::new(back.x, back.y),
            Face::PosZ => Vec2::new(at.x, back.y),
        }
    })
}
