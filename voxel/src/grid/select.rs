//! Finds the cells of a chunk whose material passes a test, asking once for each material.

use std::ops::Deref;

use super::chunk::{ChunkVoxelData, Repr};
use super::planes::Planes;
use super::rows::{NO_CELLS, Rows};
use super::voxel::Voxel;

/// Up to this many materials are each looked for in every row. With more, each row is asked what it holds.
const FEW: usize = 8;

/// Some of the solid cells of a chunk.
pub(crate) struct Selection<'a>(Kind<'a>);

enum Kind<'a> {
    Whole(&'a Rows),
    /// The cells that hold one of `slots`, or if `inverted`, the solid cells that do not.
    Few {
        planes: &'a Planes,
        slots: Vec<usize>,
        inverted: bool,
    },
    Many {
        planes: &'a Planes,
        passes: Vec<bool>,
    },
}

/// Rows that are small to pass round, which a `Cow` of them is not.
pub(crate) enum Mask<'a> {
    Borrowed(&'a Rows),
    Owned(Box<Rows>),
}

impl Deref for Mask<'_> {
    type Target = Rows;

    #[inline]
    fn deref(&self) -> &Rows {
        match self {
            Self::Borrowed(rows) => rows,
            Self::Owned(rows) => rows,
        }
    }
}

/// A copy that is made on the heap, and never passes through the stack.
pub(crate) fn boxed(rows: &Rows) -> Box<Rows> {
    rows.to_vec().try_into().expect("the length is the same")
}

impl ChunkVoxelData {
    /// The cells whose material passes `test`, laid out as in [`solid_rows`](Self::solid_rows). Air never passes.
    pub fn rows_where(&self, test: impl Fn(Voxel) -> bool) -> [u32; 1024] {
        *self.select(test).rows()
    }

    /// Each material that some cell holds, apart from air, in no order.
    pub fn materials(&self) -> impl Iterator<Item = Voxel> + '_ {
        let palette = self.planes().map_or(&[][..], |planes| &planes.palette);
        let mixed = palette.iter().filter(|slot| slot.cells > 0).map(|slot| slot.material);
        mixed.chain(self.as_uniform().filter(|voxel| voxel.is_solid()))
    }

    /// Visits each material of each row `among` some cells, apart from air, with the row and the cells that hold it.
    #[doc(hidden)]
    pub fn for_each_solid_row(&self, among: &[u32; 1024], mut visit: impl FnMut(Voxel, usize, u32)) {
        for (row, (solid, wanted)) in self.solid_rows().iter().zip(among).enumerate().filter(|(_, it)| *it.1 != 0) {
            self.materials_in(row, solid & wanted).for_each(|(material, cells)| visit(material, row, cells));
        }
    }

    pub(crate) fn select(&self, test: impl Fn(Voxel) -> bool) -> Selection<'_> {
        let (passed, all) = self.materials().fold((0, 0), |(passed, all), m| (passed + usize::from(test(m)), all + 1));
        let inverted = 2 * passed > all;
        Selection(match self.planes() {
            _ if passed == 0 => Kind::Whole(&NO_CELLS),
            Some(planes) if passed.min(all - passed) > FEW => {
                Kind::Many { planes, passes: planes.palette.iter().map(|slot| test(slot.material)).collect() }
            }
            Some(planes) if passed < all => {
                let used = planes.palette.iter().enumerate().filter(|(_, slot)| slot.cells > 0);
                let slots = used.filter(|(_, slot)| test(slot.material) != inverted).map(|(index, _)| index).collect();
                Kind::Few { planes, slots, inverted }
            }
            _ => Kind::Whole(self.solid_rows()),
        })
    }

    /// Adds for x, y and z the cells that hold another solid material than the next cell along that axis. It says
    /// nothing of air, or of the last cell on the axis.
    pub(crate) fn add_material_borders(&self, borders: &mut [Rows; 3]) {
        for plane in self.planes().map_or(&[][..], Planes::bits) {
            borders[0].iter_mut().zip(plane).for_each(|(border, row)| *border |= row ^ row >> 1);
            for (axis, step) in [(1, 1), (2, 32)] {
                let pairs = plane.iter().zip(&plane[step..]);
                borders[axis].iter_mut().zip(pairs).for_each(|(border, (row, next))| *border |= row ^ next);
            }
        }
    }

    fn planes(&self) -> Option<&Planes> {
        match &self.0 {
            Repr::Uniform(_) => None,
            Repr::Mixed(planes) => Some(planes),
        }
    }
}

impl<'a> Selection<'a> {
    pub(crate) fn of(rows: &'a Rows) -> Self {
        Self(Kind::Whole(rows))
    }

    pub(crate) fn is_empty(&self) -> bool {
        matches!(self.0, Kind::Whole(rows) if std::ptr::eq(rows, &NO_CELLS))
    }

    #[inline]
    pub(crate) fn row(&self, row: usize) -> u32 {
        match &self.0 {
            Kind::Whole(rows) => rows[row],
            Kind::Few { planes, slots, inverted } => {
                let flip = if *inverted { planes.solid[row] } else { 0 };
                slots.iter().fold(flip, |cells, &slot| cells ^ planes.cells_of(row, slot))
            }
            Kind::Many { planes, passes } => {
                let (mut left, mut cells) = (planes.solid[row], 0);
                while left != 0 {
                    let slot = planes.slot_at(row, left.trailing_zeros());
                    let same = planes.cells_of(row, slot);
                    cells |= if passes[slot] { same } else { 0 };
                    left &= !same;
                }
                cells
            }
        }
    }

    pub(crate) fn rows(&self) -> Mask<'a> {
        match &self.0 {
            Kind::Whole(rows) => Mask::Borrowed(rows),
            Kind::Few { planes, slots, inverted } => {
                let mut rows = boxed(if *inverted { &planes.solid } else { &NO_CELLS });
                for &slot in slots {
                    // Pieces of this size stay in vector registers while the planes are applied.
                    for (piece, cells) in rows.as_chunks_mut::<32>().0.iter_mut().enumerate() {
                        let mut holding: [u32; 32] = planes.solid.as_chunks().0[piece];
                        for (bit, plane) in planes.bits().iter().enumerate() {
                            let (flip, plane) =
                                (((slot >> bit & 1) as u32).wrapping_sub(1), &plane.as_chunks::<32>().0[piece]);
                            holding.iter_mut().zip(plane).for_each(|(cells, plane)| *cells &= plane ^ flip);
                        }
                        cells.iter_mut().zip(holding).for_each(|(cells, holding)| *cells ^= holding);
                    }
                }
                Mask::Owned(rows)
            }
            Kind::Many { .. } => Mask::Owned(Box::new(std::array::from_fn(|row| self.row(row)))),
        }
    }
}
