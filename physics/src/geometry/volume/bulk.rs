//! How much space a volume takes up, and how much of that lies below a level.

use std::iter::Sum;

use glam::{Mat3, Vec2, Vec3, Vec3Swizzles};
use parry3d::bounding_volume::Aabb;
use parry3d::math::Pose;
use parry3d::shape::Cuboid;

use super::{Part, VolumeShape};
use crate::geometry::displacement::{Displaced, Immersed};
use crate::geometry::solid::Solid;

/// Some space, in the volume's frame.
#[derive(Clone, Copy, Default)]
pub(super) struct Bulk {
    pub volume: f32,
    /// Its centre times its volume.
    pub moment: Vec3,
}

/// The boxes that fill a part.
pub(super) struct Filling {
    boxes: Box<[Aabb]>,
    whole: Bulk,
}

impl Bulk {
    fn of(filled: &Aabb) -> Self {
        Self { volume: filled.volume(), moment: filled.center() * filled.volume() }
    }
}

impl Sum for Bulk {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |sum, one| Self { volume: sum.volume + one.volume, moment: sum.moment + one.moment })
    }
}

impl Part {
    fn filling(&self) -> &Filling {
        self.filling.get_or_init(|| {
            let mut boxes = Vec::new();
            self.grid.solid_boxes(&self.grid.bounds(), |patch| boxes.push(self.placed(patch).bounds()));
            Filling { whole: boxes.iter().map(Bulk::of).sum(), boxes: boxes.into() }
        })
    }
}

impl VolumeShape {
    pub(super) fn bulk(&self) -> Bulk {
        *self.bulk.get_or_init(|| self.parts.iter().map(|(_, part)| part.filling().whole).sum())
    }

    /// As [`Immersed::below`]. Only the boxes that the level or the column cuts are clipped.
    pub(in crate::geometry) fn below(&self, pose: &Pose, level: f32, column: Option<[Vec2; 2]>) -> Displaced {
        let ([low, high], spread) = (column.unwrap_or([Vec2::MIN, Vec2::MAX]), Mat3::from_quat(pose.rotation).abs());
        // Whether any of a box is wet, and whether all of it is.
        let wet = |local: &Aabb| {
            let (center, half) = (pose * local.center(), spread * local.half_extents());
            let within = |a: Vec3, b: Vec3| a.y < level && a.xz().cmplt(high).all() && b.xz().cmpgt(low).all();
            (within(center - half, center + half), within(center + half, center - half))
        };
        let (mut cut, mut sunk) = (Displaced::default(), Vec::new());
        self.parts.find(
            |extent| wet(&extent.bounds).0,
            |_, part, extent| {
                if wet(&extent.bounds).1 {
                    return sunk.push(part.filling().whole);
                }
                for filled in &part.filling().boxes {
                    match wet(filled) {
                        (_, true) => sunk.push(Bulk::of(filled)),
                        (true, false) => {
                            let shape = Cuboid::new(filled.half_extents());
                            cut = cut
                                + Immersed::new(&shape, pose.prepend_translation(filled.center())).below(level, column);
                        }
                        (false, false) => {}
                    }
                }
            },
        );
        let Bulk { volume, moment } = sunk.into_iter().sum();
        cut + Displaced { volume, moment: pose.rotation * moment + pose.translation * volume, waterline: 0.0 }
    }
}
