//! Measures how much of a body is in which fluid.

use esker_voxel::blocks::Fluid;
use esker_voxel::{Voxel, VoxelPos, WorldPos};
use glam::{IVec3, Vec2, Vec3, Vec3Swizzles};
use parry3d::bounding_volume::Aabb;
use smallvec::SmallVec;

use super::blocks::Cursor;
use super::{Backend, Layer, Part, offset, place};
use crate::api::fluids::Submerged;
use crate::api::options::CollisionGroups;
use crate::arena::Id;
use crate::geometry::{Displaced, Immersed};

/// Under a wider collider, the fluid is looked at in this many columns along each axis.
const MOST_COLUMNS: i32 = 8;
/// How far above a body the surface is looked for, in cells.
const SOUNDING: i32 = 64;
/// Less than this share of a body is the overlap of one that rests on the bank.
const DRY: f32 = 1e-6;

/// What a body displaces. Places are measured from the body's own position.
#[derive(Clone, Copy, Default)]
pub(super) struct Immersion {
    /// The displaced fluid, with every volume weighed by its density: `volume` is a mass.
    pub fluid: Displaced,
    /// The force of drag at a speed of 1 m/s.
    pub drag: f32,
    /// The share of the body's volume that is in fluid.
    pub fraction: f32,
    /// The most that any one span held: its volume, its material, and the cell of its top.
    most: (f32, Voxel, VoxelPos),
    /// The height of the body's lowest point.
    bottom: f32,
}

/// One fluid between two heights of a column.
#[derive(Clone, Copy)]
struct Span {
    heights: [f32; 2],
    fluid: Fluid,
    material: Voxel,
    top: VoxelPos,
}

type Column = SmallVec<[Span; 2]>;

impl Backend {
    /// `None` if the body is dry. Sensors displace nothing.
    pub(super) fn immersion(&self, id: Id) -> Option<Immersion> {
        self.immersion_lowered(id, 0.0)
    }

    /// As it would be if the body were lower by this many metres.
    pub(super) fn immersion_lowered(&self, id: Id, lower: f32) -> Option<Immersion> {
        let (origin, body) = self.body(id).filter(|_| self.ground.has_had_fluids())?;
        self.immersion_of(|| self.parts(id, origin), origin, body.translation(), lower)
    }

    /// For the parts of a body whose position is `center`, all in the frame at `origin`.
    pub(super) fn immersion_of<'a, P: Iterator<Item = Part<'a>>>(
        &self,
        parts: impl Fn() -> P,
        origin: WorldPos,
        center: Vec3,
        lower: f32,
    ) -> Option<Immersion> {
        let base = place(origin, center).voxel()?;
        // The body's position within its cell, without the rounding to millimetres.
        let within = (center.as_dvec3() - base.corner().offset_from(origin)?).as_vec3() - Vec3::Y * lower;
        let solid = || {
            let parts = parts().filter(|part| !part.is_sensor());
            parts.map(|part| Part { pose: part.pose.append_translation(-center), ..part })
        };
        let (mut immersion, mut cursor) =
            (Immersion { bottom: f32::MAX, ..Immersion::default() }, self.ground.cursor());
        for part in solid() {
            let bounds = part.bounds();
            immersion.bottom = immersion.bottom.min(bounds.mins.y);
            if self.ground.has_fluid_in(base.corner(), &bounds.translated(within)) {
                immersion.add(&part, &columns(&mut cursor, base, within, &bounds, part.groups()));
            }
        }
        if immersion.fraction <= 0.0 {
            return None;
        }
        let volume: f32 = solid().map(|part| part.shape().mass_properties(1.0).mass()).sum();
        immersion.fraction = (immersion.fraction / volume).min(1.0);
        (immersion.fraction > DRY).then_some(immersion)
    }

    /// For a body that has just come out: no lift and no drag, but the waterline that it would fall back on within a step.
    pub(super) fn skim(&self, id: Id) -> Option<Immersion> {
        let below = self.immersion_lowered(id, 2.0 * self.gravity_on(id).length() * self.params.dt * self.params.dt)?;
        Some(Immersion {
            fluid: Displaced { waterline: below.fluid.waterline, ..Displaced::default() },
            ..Immersion::default()
        })
    }

    /// What the game is told of a body's immersion.
    pub(super) fn describe(&self, position: WorldPos, immersion: &Immersion) -> Submerged {
        let (blocks, (_, material, mut top), mut cursor) = (self.ground.blocks(), immersion.most, self.ground.cursor());
        let mut fill = 1.0;
        for above in (0..SOUNDING).map_while(|up| immersion.most.2.checked_offset(IVec3::Y * (up + 1))) {
            let next = cursor.voxel(above);
            fill = blocks.fill_under(cursor.voxel(top), next);
            if fill < 1.0 || blocks.get(next).as_fluid().is_none() {
                break;
            }
            top = above;
        }
        let depth = offset(top.corner(), position).y + fill - immersion.bottom;
        Submerged { material, fraction: immersion.fraction, depth: depth.max(0.0) }
    }
}

impl Immersion {
    /// Until all parts are added, `fraction` is a volume.
    fn add(&mut self, part: &Part, columns: &[([Vec2; 2], Column)]) {
        let alike = |a: &Span, b: &Span| a.heights == b.heights && a.fluid.is_same_as(&b.fluid);
        let first = &columns[0].1;
        let level = columns
            .iter()
            .all(|(_, spans)| spans.len() == first.len() && spans.iter().zip(first).all(|(a, b)| alike(a, b)));
        let mut shape = Immersed::new(part.shape(), part.pose);
        for (corners, spans) in &columns[..if level { 1 } else { columns.len() }] {
            for span in spans {
                let [under, below] = span.heights.map(|height| shape.below(height, (!level).then_some(*corners)));
                let (Displaced { volume, moment, waterline }, density) = (below - under, span.fluid.density);
                self.fluid = self.fluid
                    + Displaced { volume: volume * density, moment: moment * density, waterline: waterline * density };
                self.drag += volume * density * span.fluid.drag;
                self.fraction += volume;
                if volume > self.most.0 {
                    self.most = (volume, span.material, span.top);
                }
            }
        }
    }
}

/// The fluid round a collider with these `bounds`, which count from the point that is `within` the cell `base`.
fn columns(
    cursor: &mut Cursor,
    base: VoxelPos,
    within: Vec3,
    bounds: &Aabb,
    groups: CollisionGroups,
) -> SmallVec<[([Vec2; 2], Column); 9]> {
    let [first, last] = [bounds.mins, bounds.maxs].map(|corner| (corner + within).floor().as_ivec3());
    let strips = |axis: usize| {
        let (start, cells) = (first[axis], last[axis] - first[axis] + 1);
        let count = cells.min(MOST_COLUMNS);
        (0..count).map(move |strip| [strip, strip + 1].map(|edge| start + edge * cells / count))
    };
    let column = |(x, z): ([i32; 2], [i32; 2])| {
        let (blocks, mut spans) = (cursor.blocks(), Column::new());
        let cell = |y: i32| base.checked_offset(IVec3::new((x[0] + x[1]) >> 1, y, (z[0] + z[1]) >> 1));
        let mut above = cell(last.y + 1).map_or(Voxel::AIR, |cell| cursor.voxel(cell));
        for (y, top) in (first.y..=last.y).rev().filter_map(|y| Some((y, cell(y)?))) {
            let (material, floor) = (cursor.voxel(top), y as f32 - within.y);
            let block = blocks.get(material);
            if let Some(&fluid) = block.as_fluid().filter(|_| Layer::of(block).meets(groups)) {
                let ceiling = (y as f32 + blocks.fill_under(material, above)) - within.y;
                match spans.last_mut() {
                    Some(span) if span.heights[0] == ceiling && span.fluid.is_same_as(&fluid) => {
                        span.heights[0] = floor
                    }
                    _ => spans.push(Span { heights: [floor, ceiling], fluid, material, top }),
                }
            }
            above = material;
        }
        ([0, 1].map(|end| Vec2::new(x[end] as f32, z[end] as f32) - within.xz()), spans)
    };
    strips(0).flat_map(|x| strips(2).map(move |z| (x, z))).map(column).collect()
}
