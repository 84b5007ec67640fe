//! Mixed voxels as a solidity bitmask, a palette, and one bit plane for each bit of a palette slot.
//!
//! Everything works on rows of 32 cells along x, one `u32` a plane.

use std::sync::OnceLock;

use super::rows::{CELLS, ROWS, Rows};
use super::voxel::Voxel;

#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub material: Voxel,
    /// How many cells hold it. A slot with none is free for another material.
    pub cells: u16,
}

#[derive(Clone)]
pub(crate) struct Planes {
    pub(super) solid: Rows,
    pub(super) solid_count: u32,
    /// Solid materials, each at most once.
    pub(super) palette: Vec<Slot>,
    /// Plane `n` has bit `n` of each solid cell's slot, and zero for air.
    bits: Vec<Rows>,
    /// The content hash, once somebody has asked for it.
    pub(super) hash: OnceLock<u64>,
}

impl Planes {
    pub(super) fn filled(voxel: Voxel) -> Self {
        let solid = voxel.is_solid();
        Self {
            solid: [if solid { u32::MAX } else { 0 }; ROWS],
            solid_count: if solid { CELLS } else { 0 },
            palette: Vec::from_iter(solid.then_some(Slot { material: voxel, cells: CELLS as u16 })),
            bits: Vec::new(),
            hash: OnceLock::new(),
        }
    }

    pub(super) fn bits(&self) -> &[Rows] {
        &self.bits
    }

    pub(super) fn as_uniform(&self) -> Option<Voxel> {
        match self.solid_count {
            0 => Some(Voxel::AIR),
            CELLS => {
                let slot = self.palette[self.slot_at(0, 0)];
                (u32::from(slot.cells) == CELLS).then_some(slot.material)
            }
            _ => None,
        }
    }

    #[inline]
    pub(super) fn get(&self, row: usize, x: u32) -> Voxel {
        if self.solid[row] >> x & 1 == 0 {
            return Voxel::AIR;
        }
        self.palette[self.slot_at(row, x)].material
    }

    #[inline]
    pub(super) fn slot_at(&self, row: usize, x: u32) -> usize {
        self.bits.iter().rev().fold(0, |slot, plane| slot << 1 | (plane[row] >> x & 1) as usize)
    }

    /// The cells of `row` that hold `slot`.
    #[inline]
    pub(super) fn cells_of(&self, row: usize, slot: usize) -> u32 {
        self.bits.iter().enumerate().fold(self.solid[row], |cells, (bit, plane)| {
            cells & (plane[row] ^ ((slot >> bit & 1) as u32).wrapping_sub(1))
        })
    }

    pub(super) fn find(&self, material: Voxel) -> Option<usize> {
        self.palette.iter().position(|slot| slot.material == material)
    }

    /// The slot of a solid material, which is added if it is new.
    pub(super) fn slot_for(&mut self, material: Voxel) -> usize {
        if let Some(slot) = self.find(material) {
            return slot;
        }
        // While there is room, appending keeps older clones' palettes a prefix, for `diff`.
        let full = self.palette.len() == 1 << self.bits.len();
        if full && let Some(free) = self.palette.iter().position(|slot| slot.cells == 0) {
            self.palette[free].material = material;
            return free;
        }
        self.append(material)
    }

    /// Adds a solid material that the palette does not have.
    pub(super) fn append(&mut self, material: Voxel) -> usize {
        if self.palette.len() == 1 << self.bits.len() {
            self.bits.reserve_exact(1);
            self.bits.push([0; ROWS]);
        }
        self.palette.push(Slot { material, cells: 0 });
        self.palette.len() - 1
    }

    /// Turns `cells` of `row` into air.
    #[inline]
    pub(super) fn clear(&mut self, row: usize, cells: u32) {
        let cleared = cells & self.solid[row];
        let mut left = cleared;
        while left != 0 {
            let slot = self.slot_at(row, left.trailing_zeros());
            let same = self.cells_of(row, slot) & left;
            self.palette[slot].cells -= same.count_ones() as u16;
            self.solid_count -= same.count_ones();
            left &= !same;
        }
        self.solid[row] &= !cleared;
        for plane in &mut self.bits {
            plane[row] &= !cleared;
        }
    }

    /// Puts `slot` in `cells` of `row`, which are air.
    #[inline]
    pub(super) fn put(&mut self, row: usize, cells: u32, slot: usize) {
        debug_assert_eq!(self.solid[row] & cells, 0);
        let count = cells.count_ones();
        self.solid[row] |= cells;
        self.solid_count += count;
        self.palette[slot].cells += count as u16;
        for (bit, plane) in self.bits.iter_mut().enumerate() {
            plane[row] |= cells & ((slot >> bit & 1) as u32).wrapping_neg();
        }
    }

    /// The cells that do not hold `voxel`.
    pub(super) fn other_than(&self, voxel: Voxel) -> Rows {
        if !voxel.is_solid() {
            return self.solid;
        }
        let Some(slot) = self.find(voxel) else {
            return [u32::MAX; ROWS];
        };
        std::array::from_fn(|row| !self.cells_of(row, slot))
    }

    /// The cells whose material differs.
    pub(super) fn diff(&self, other: &Self) -> Rows {
        let mut differs: Rows = std::array::from_fn(|row| self.solid[row] ^ other.solid[row]);
        if self.palette.iter().zip(&other.palette).all(|(a, b)| a.material == b.material) {
            for bit in 0..self.bits.len().max(other.bits.len()) {
                let ours = self.bits.get(bit).unwrap_or(&[0; ROWS]);
                let theirs = other.bits.get(bit).unwrap_or(&[0; ROWS]);
                for row in 0..ROWS {
                    differs[row] |= ours[row] ^ theirs[row];
                }
            }
            return differs;
        }
        for (row, differs) in differs.iter_mut().enumerate() {
            let mut left = self.solid[row] & other.solid[row];
            while left != 0 {
                let x = left.trailing_zeros();
                let (ours, theirs) = (self.slot_at(row, x), other.slot_at(row, x));
                let pair = self.cells_of(row, ours) & other.cells_of(row, theirs);
                if self.palette[ours].material != other.palette[theirs].material {
                    *differs |= pair;
                }
                left &= !pair;
            }
        }
        differs
    }

    pub(super) fn heap_bytes(&self) -> usize {
        size_of::<Self>() + self.palette.capacity() * size_of::<Slot>() + self.bits.capacity() * size_of::<Rows>()
    }
}
