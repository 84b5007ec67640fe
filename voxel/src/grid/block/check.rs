//! What a block's definition must satisfy.

use glam::Vec3;

use super::Block;
use crate::grid::voxel::Voxel;

/// The least that a box may measure on any axis, in cells.
const THINNEST: f32 = 0.001;

/// Why a definition was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("material {}: {field} {problem}", material.0)]
#[non_exhaustive]
pub struct InvalidBlock {
    /// The material that it was for.
    pub material: Voxel,
    /// The field at fault, such as `fluid.fill`.
    pub field: &'static str,
    /// What is wrong with it, in words.
    pub problem: String,
}

impl Block {
    pub(super) fn check(&self, material: Voxel) -> Result<(), InvalidBlock> {
        let refuse = |field, problem: String| Err(InvalidBlock { material, field, problem });
        if material == Voxel::AIR {
            return refuse("number", "is that of air, which cannot be defined".into());
        }
        if !(1..=Self::MAX_BOXES).contains(&self.boxes.len()) {
            return refuse("shape", format!("has {} boxes, outside 1 to {}", self.boxes.len(), Self::MAX_BOXES));
        }
        for &(min, max) in &self.boxes {
            if ![min, max].iter().all(|corner| (corner.cmpge(Vec3::ZERO) & corner.cmple(Vec3::ONE)).all()) {
                return refuse("shape", format!("has a box from {min} to {max}, which is not within 0 to 1"));
            }
            // The margin lets a box of just that thickness pass wherever rounding puts it.
            if (max - min).min_element() < THINNEST * 0.999 {
                let problem = format!("has a box from {min} to {max}, which must grow by {THINNEST} along each axis");
                return refuse("shape", problem);
            }
        }
        let mut ranges = vec![("density", self.density, 0.001, 1e5), ("hardness", self.hardness, 0.001, 1e9)];
        if let Some((friction, restitution)) = self.surface {
            ranges.extend([("surface.friction", friction, 0.0, 100.0), ("surface.restitution", restitution, 0.0, 1.0)]);
        }
        if let Some(fluid) = self.fluid {
            if !(self.passable && self.is_cube()) {
                return refuse("fluid", "needs a block that is passable and has no shape of its own".into());
            }
            ranges.extend([
                ("fluid.density", fluid.density, 0.001, 1e5),
                ("fluid.drag", fluid.drag, 0.0, 1e3),
                ("fluid.fill", fluid.fill, THINNEST, 1.0),
            ]);
        }
        match ranges.into_iter().find(|(_, value, min, max)| !(min..=max).contains(&value)) {
            Some((field, value, min, max)) => refuse(field, format!("is {value}, outside {min} to {max}")),
            None => Ok(()),
        }
    }
}
