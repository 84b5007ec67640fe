//! Covers the solid cells in part of a chunk with a few boxes, for tests that need no contact normals.

use std::ops::ControlFlow;

use glam::{IVec3, Vec3};
use parry3d::bounding_volume::Aabb;
use parry3d::shape::Cuboid;

use super::solids::{Rows, cells_in};

/// Visits boxes, as a centre and a shape, that together fill the solid cells touching `region`, until `visit` breaks.
pub(crate) fn solid_boxes(
    rows: &Rows,
    region: &Aabb,
    mut visit: impl FnMut(Vec3, Cuboid) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let Some((first, last, span)) = cells_in(region) else { return ControlFlow::Continue(()) };
    for y in first.y..=last.y {
        let mut left = [0u32; 32];
        for z in first.z..=last.z {
            left[z as usize] = rows[(y + 32 * z) as usize] & span;
        }
        for z in first.z as usize..=last.z as usize {
            while left[z] != 0 {
                let x = left[z].trailing_zeros();
                let width = (left[z] >> x).trailing_ones();
                let run = (u32::MAX >> (32 - width)) << x;
                let depth = left[z..].iter_mut().take_while(|row| **row & run == run).map(|row| *row &= !run).count();
                let half = IVec3::new(width as i32, 1, depth as i32).as_vec3() / 2.0;
                visit(IVec3::new(x as i32, y, z as i32).as_vec3() + half, Cuboid::new(half))?;
            }
        }
    }
    ControlFlow::Continue(())
}
