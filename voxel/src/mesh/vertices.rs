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
            let [a, b, c, d] = occlusion(quad, parts);
            (if a + c >= b + d { [0, 1, 2, 0, 2, 3] } else { [1, 2, 3, 1, 3, 0] }).map(|corner| 4 * index + corner)
        };
        Self {
            positions: quads.iter().flat_map(|&quad| corners(quad, parts)).collect(),
            normals: quads.iter().flat_map(|quad| [quad.face().normal().as_vec3(); 4]).collect(),
            materials: quads.iter().flat_map(|quad| [quad.material(); 4]).collect(),
            indices: quads.iter().zip(0..).flat_map(triangles).collect(),
        }
    }
}

/// For each vertex in turn, whether it is at the far end of the two axes that the face lies along.
fn winding(face: Face) -> [[bool; 2]; 4] {
    match face {
        Face::PosX | Face::NegY | Face::PosZ => [[false, false], [true, false], [true, true], [false, true]],
        Face::NegX | Face::PosY | Face::NegZ => [[false, false], [false, true], [true, true], [true, false]],
    }
}

pub(super) fn corners(quad: Quad, parts: &[CellBox]) -> [Vec3; 4] {
    let (face, (min, max)) = (quad.face(), parts[quad.part()]);
    let (min, max) = (quad.cell().as_vec3() + min, (quad.cell() + quad.size() - 1).as_vec3() + max);
    winding(face).map(|ends| {
        let mut corner = if face as usize % 2 == 1 { max } else { min };
        for (axis, far) in axes_along(face).into_iter().zip(ends) {
            corner[axis] = if far { max[axis] } else { min[axis] };
        }
        corner
    })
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
